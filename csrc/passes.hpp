// Fused passes over a block of rows: scores, then a step per row, then the transposed product,
// with each tile read from memory once.
//
// Coefficients and sums are (n_columns + 1) x width. Per-row arrays start at the block's first row.
#pragma once

#include <functional>

#include "loss.hpp"
#include "matrix.hpp"

namespace fc {

// Given the scores of a block's rows [offset, offset + count), returns the factors to combine those
// rows by. It may overwrite the scores to make them.
using RowStep = std::function<const double*(Index offset, Index count, double* scores)>;

// Either half is skipped if `theta` or `sums` is null. Scores are kept if `scores` is not null.
struct Sweep {
    const Matrix& matrix;
    Index first, width;
    const double* theta;
    double* scores;
    RowStep step;
    double* sums;

    void over(Index count) const {
        std::visit(
            [&](const auto& storage) {
                const Index quarter = storage.wants_four_tiles(width) ? count / 4 : 0;
                if constexpr (is_dense<std::decay_t<decltype(storage)>>) side_by_side<4>(storage, 0, quarter);
                side_by_side<1>(storage, 4 * quarter, count - 4 * quarter);
            },
            matrix.storage);
    }

    // Goes through `Tiles` consecutive stretches of `length` rows together, a tile from each at a time.
    template <int Tiles, class Storage>
    void side_by_side(const Storage& storage, Index start, Index length) const {
        const Index height = std::min(storage.tile_rows(width), length), last = matrix.n_columns * width;
        std::vector<double> scratch, passing_scores(scores ? 0 : Tiles * height * width);
        for (Index done = 0; done < length; done += height) {
            const Index count = std::min(height, length - done);
            Tile tiles[Tiles];
            double* tile_scores[Tiles];
            const double* factors[Tiles];
            for (int t = 0; t < Tiles; ++t) {
                const Index offset = start + t * length + done;
                tiles[t] = {matrix.selection, first + offset, count, length - done};
                tile_scores[t] = scores ? scores + offset * width : passing_scores.data() + t * height * width;
                storage.open(tiles[t], width, scratch);
                for (Index k = 0; theta && k < width; ++k) {
                    const double intercept = matrix.constant * theta[last + k];
                    for (Index i = 0; i < count; ++i) tile_scores[t][i * width + k] = intercept;
                }
            }
            if (theta) storage.template add_scores<Tiles>(tiles, theta, width, tile_scores, scratch.data());
            if (!sums) continue;
            for (int t = 0; t < Tiles; ++t) {
                factors[t] = step(tiles[t].first - first, count, tile_scores[t]);
                for (Index k = 0; k < width; ++k) {
                    double total = 0;
                    for (Index i = 0; i < count; ++i) total += factors[t][i * width + k];
                    sums[last + k] += matrix.constant * total;
                }
            }
            storage.template add_combination<Tiles>(tiles, factors, width, sums, scratch.data());
        }
    }
};

// scores = X theta
inline void multiply(const Matrix& matrix, Index first, Index count, Index width, const double* theta,
                     double* scores) {
    Sweep{matrix, first, width, theta, scores, nullptr, nullptr}.over(count);
}

// sums += X' duals
inline void combine(const Matrix& matrix, Index first, Index count, Index width, const double* duals,
                    double* sums) {
    const auto given = [&](Index offset, Index, const double*) { return duals + offset * width; };
    Sweep{matrix, first, width, nullptr, nullptr, given, sums}.over(count);
}

// Returns the summed loss at theta, fills in scores and duals, and adds X' duals to sums.
inline double loss_and_gradient(const Matrix& matrix, const Loss& loss, Index first, Index count,
                                const double* theta, double* scores, double* duals, double* sums) {
    double value = 0;
    const auto differentiate = [&](Index offset, Index rows, const double* tile_scores) {
        double* tile_duals = duals + offset * loss.width;
        value += evaluate(loss, first + offset, rows, tile_scores, tile_duals, nullptr);
        return tile_duals;
    };
    Sweep{matrix, first, loss.width, theta, scores, differentiate, sums}.over(count);
    return value;
}

// sums += X' H X direction, where H holds the rows' Hessians.
inline void hessian_product(const Matrix& matrix, Index first, Index count, Index width,
                            const double* curvature, const double* direction, double* sums) {
    const auto bend_tile = [&](Index offset, Index rows, double* change) {
        bend(curvature + offset * width, rows, width, change, change);
        return change;
    };
    Sweep{matrix, first, width, direction, nullptr, bend_tile, sums}.over(count);
}

}  // namespace fc
