// Fused passes over a block of rows: scores, then a step per row, then the transposed product,
// with each tile read from memory once.
//
// Coefficients and sums are (n_columns + 1) x width. Per-row arrays start at the block's first row.
#pragma once

#include <functional>

#include "loss.hpp"
#include "matrix.hpp"

namespace fc {

// Turns the scores of rows [offset, offset + count) of a block into the factors to combine them by.
using RowStep = std::function<const double*(Index offset, Index count, const double* scores)>;

// Either half is skipped if `theta` or `sums` is null. Scores are kept if `scores` is not null.
inline void sweep(const Matrix& matrix, Index first, Index count, Index width, const double* theta,
                  double* scores, const RowStep& step, double* sums) {
    const Index last = matrix.n_columns * width;
    std::visit(
        [&](const auto& storage) {
            const Index height = storage.tile_rows(width);
            std::vector<double> scratch, passing_scores(scores ? 0 : height * width);
            for (Index offset = 0; offset < count; offset += height) {
                const Tile tile{matrix.selection, first + offset, std::min(height, count - offset), count - offset};
                double* tile_scores = scores ? scores + offset * width : passing_scores.data();
                storage.open(tile, width, scratch);
                if (theta) {
                    for (Index k = 0; k < width; ++k)
                        for (Index i = 0; i < tile.count; ++i)
                            tile_scores[i * width + k] = matrix.constant * theta[last + k];
                    storage.add_scores(tile, theta, width, tile_scores, scratch.data());
                }
                if (!sums) continue;
                const double* factors = step(offset, tile.count, tile_scores);
                storage.add_combination(tile, factors, width, sums, scratch.data());
                for (Index k = 0; k < width; ++k) {
                    double total = 0;
                    for (Index i = 0; i < tile.count; ++i) total += factors[i * width + k];
                    sums[last + k] += matrix.constant * total;
                }
            }
        },
        matrix.storage);
}

// scores = X theta
inline void multiply(const Matrix& matrix, Index first, Index count, Index width, const double* theta,
                     double* scores) {
    sweep(matrix, first, count, width, theta, scores, nullptr, nullptr);
}

// sums += X' duals
inline void combine(const Matrix& matrix, Index first, Index count, Index width, const double* duals,
                    double* sums) {
    const auto given = [&](Index offset, Index, const double*) { return duals + offset * width; };
    sweep(matrix, first, count, width, nullptr, nullptr, given, sums);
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
    sweep(matrix, first, count, loss.width, theta, scores, differentiate, sums);
    return value;
}

// sums += X' H X direction, where H holds the rows' Hessians.
inline void hessian_product(const Matrix& matrix, Index first, Index count, Index width,
                            const double* curvature, const double* direction, double* sums) {
    std::vector<double> bent;
    const auto bend_tile = [&](Index offset, Index rows, const double* change) {
        bent.resize(rows * width);
        bend(curvature + offset * width, rows, width, change, bent.data());
        return bent.data();
    };
    sweep(matrix, first, count, width, direction, nullptr, bend_tile, sums);
}

}  // namespace fc
