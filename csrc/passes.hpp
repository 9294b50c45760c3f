// Fused passes over a block of rows: scores, then a step per row, then the transposed product,
// with each tile read from memory once.
//
// Coefficients and sums are (n_columns + 1) x width. Per-row arrays start at the block's first row.
#pragma once

#include <numeric>

#include "loss.hpp"
#include "row_pass.hpp"

namespace fc {

// The first half is skipped if `theta` is null, and the second if `sums` is.
struct Sweep {
    const Matrix& matrix;
    Index first, count, width;
    const double* theta;
    double* sums;

    void with(const RowStep& step) const {
        std::visit([&](const auto& storage) { over(storage, step); }, matrix.storage);
    }

    template <class Real>
    void over(const Dense<Real>& X, const RowStep& step) const {
        if (!RowPass<Real>::suits(X, width)) return by_tiles(X, step);
        RowPass<Real>(matrix, X, width, theta, sums).over(first, count, step);
    }

    template <class Real, class Integer>
    void over(const Sparse<Real, Integer>& X, const RowStep& step) const {
        by_tiles(X, step);
    }

    template <class Storage>
    void by_tiles(const Storage& storage, const RowStep& step) const {
        const Index height = std::min(storage.tile_rows(width), count), last = matrix.n_columns * width;
        std::vector<double> scratch, values(height * width);
        std::vector<Index> places(height);
        for (Index done = 0; done < count; done += height) {
            const Tile tile{matrix.selection, first + done, std::min(height, count - done), count - done};
            storage.open(tile, width, scratch);
            for (Index k = 0; theta && k < width; ++k) {
                const double intercept = matrix.constant * theta[last + k];
                for (Index i = 0; i < tile.count; ++i) values[i * width + k] = intercept;
            }
            if (theta) storage.add_scores(tile, theta, width, values.data(), scratch.data());
            std::iota(places.begin(), places.end(), done);
            step(places.data(), tile.count, values.data());
            if (!sums) continue;
            for (Index k = 0; k < width; ++k) {
                double total = 0;
                for (Index i = 0; i < tile.count; ++i) total += values[i * width + k];
                sums[last + k] += matrix.constant * total;
            }
            storage.add_combination(tile, values.data(), width, sums, scratch.data());
        }
    }
};

// Calls visit(place in a tile's array, place in the block's) for each of the rows' numbers.
template <class Visitor>
inline void for_each_entry(const Index* places, Index count, Index width, Visitor visit) {
    if (width == 1) {
        for (Index i = 0; i < count; ++i) visit(i, places[i]);
    } else if (places[count - 1] - places[0] == count - 1 && std::is_sorted(places, places + count)) {
        for (Index entry = 0, start = places[0] * width; entry < count * width; ++entry) visit(entry, start + entry);
    } else {
        for (Index i = 0; i < count; ++i)
            for (Index k = 0, start = places[i] * width; k < width; ++k) visit(i * width + k, start + k);
    }
}

template <class T>
inline T* take_rows(const T* block, const Index* places, Index count, Index width, T* tile) {
    for_each_entry(places, count, width, [=](Index here, Index there) { tile[here] = block[there]; });
    return tile;
}

inline void put_rows(const double* tile, const Index* places, Index count, Index width, double* block) {
    for_each_entry(places, count, width, [=](Index here, Index there) { block[there] = tile[here]; });
}

// scores = X theta
inline void multiply(const Matrix& matrix, Index first, Index count, Index width, const double* theta,
                     double* scores) {
    Sweep{matrix, first, count, width, theta, nullptr}.with(
        [&](const Index* places, Index rows, double* values) { put_rows(values, places, rows, width, scores); });
}

// sums += X' duals
inline void combine(const Matrix& matrix, Index first, Index count, Index width, const double* duals,
                    double* sums) {
    Sweep{matrix, first, count, width, nullptr, sums}.with(
        [&](const Index* places, Index rows, double* values) { take_rows(duals, places, rows, width, values); });
}

// Returns the summed loss at theta, fills in scores and duals, and adds X' duals to sums.
inline double loss_and_gradient(const Matrix& matrix, const Loss& loss, Index first, Index count,
                                const double* theta, double* scores, double* duals, double* sums) {
    double value = 0, costs[tallest_tile], preloads[tallest_tile];
    std::int32_t labels[tallest_tile];
    Numbers scratch;
    Sweep{matrix, first, count, loss.width, theta, sums}.with([&](const Index* places, Index rows, double* values) {
        Loss part = loss;
        part.costs = take_rows(loss.costs + first, places, rows, 1, costs);
        if (loss.labels) part.labels = take_rows(loss.labels + first, places, rows, 1, labels);
        if (loss.preloads) part.preloads = take_rows(loss.preloads + first, places, rows, 1, preloads);
        put_rows(values, places, rows, loss.width, scores);
        value += evaluate(part, 0, rows, values, values, nullptr, scratch);
        put_rows(values, places, rows, loss.width, duals);
    });
    return value;
}

// sums += X' H X direction, where H holds the rows' Hessians.
inline void hessian_product(const Matrix& matrix, Index first, Index count, Index width,
                            const double* curvature, const double* direction, double* sums) {
    std::vector<double> bends;
    Sweep{matrix, first, count, width, direction, sums}.with([&](const Index* places, Index rows, double* change) {
        bends.resize(rows * width);
        bend(take_rows(curvature, places, rows, width, bends.data()), rows, width, change, change);
    });
}

}  // namespace fc
