// A dense matrix in the user's own memory, in any order, read as X - centre in double precision.
#pragma once

#include <algorithm>
#include <vector>

#include "several_outputs.hpp"
#include "tile.hpp"

namespace fc {
FC_KERNELS_BEGIN

template <class Real>
struct Dense {
    const Real* data;
    Index row_stride, column_stride, n_columns;
    const double* centre;

    bool by_rows() const { return column_stride == 1; }

    Index tile_rows(Index width) const {
        if (width > 1) return std::clamp<Index>(8192 / n_columns, 16, 64) / 4 * 4;
        if (by_rows()) return std::clamp<Index>(1600 / n_columns, 4, 128) / 4 * 4;
        return std::clamp<Index>(32768 / n_columns, 64, 1024) / 8 * 8;
    }

    void prefetch_row_start(Index) const {}

    void prefetch_row(Index row) const {
        if (by_rows()) prefetch(data + row * row_stride, n_columns);
    }

    template <class Visitor>
    void for_each(Index row, Visitor visit) const {
        const Real* x = data + row * row_stride;
        if (by_rows()) {
            for (Index j = 0; j < n_columns; ++j) visit(j, x[j] - centre[j]);
        } else {
            for (Index j = 0; j < n_columns; ++j) visit(j, x[j * column_stride] - centre[j]);
        }
    }

    // out[r] += row r . weights, for a few contiguous rows that share the loads of the weights.
    template <int Lanes, int Rows>
    void dot_rows(const Real* const* rows, const double* weights, double* out) const {
        Vector<Lanes> sums[Rows] = {};
        const Index whole = n_columns / Lanes * Lanes;
        for (Index j = 0; j < whole; j += Lanes) {
            const auto middle = load<Lanes>(centre + j), w = load<Lanes>(weights + j);
            for (int r = 0; r < Rows; ++r) sums[r] += (load<Lanes>(rows[r] + j) - middle) * w;
        }
        for (int r = 0; r < Rows; ++r) {
            double total = add_lanes<Lanes>(sums[r]);
            for (Index j = whole; j < n_columns; ++j) total += (rows[r][j] - centre[j]) * weights[j];
            out[r] += total;
        }
    }

    // out += sum of factors[r] * row r. Meanwhile the rows in `ahead` are fetched from memory.
    template <int Lanes, int Rows>
    void add_rows(const Real* const* rows, const Real* const* ahead, const double* factors,
                  double* __restrict out) const {
        const Index whole = n_columns / Lanes * Lanes;
        for (Index j = 0; j < whole; j += Lanes) {
            const auto middle = load<Lanes>(centre + j);
            auto total = load<Lanes>(out + j);
            for (int r = 0; r < Rows; ++r) {
                __builtin_prefetch(ahead[r] + j);
                total += factors[r] * (load<Lanes>(rows[r] + j) - middle);
            }
            store(out + j, total);
        }
        for (Index j = whole; j < n_columns; ++j)
            for (int r = 0; r < Rows; ++r) out[j] += factors[r] * (rows[r][j] - centre[j]);
    }

    template <int Lanes>
    double dot(Index row, const double* weights) const {
        double total = 0;
        const Real* x = data + row * row_stride;
        if (by_rows()) {
            dot_rows<Lanes, 1>(&x, weights, &total);
        } else {
            for_each(row, [&](Index j, double value) { total += value * weights[j]; });
        }
        return total;
    }

    // Calls visit(i, value) down column j of a tile.
    template <class Visitor>
    void down_column(const Tile& tile, Index j, Visitor visit) const {
        const Real* x = data + j * column_stride;
        const double middle = centre[j];
        if (row_stride == 1 && !tile.selection) {
            for (Index i = 0; i < tile.count; ++i) visit(i, x[tile.first + i] - middle);
        } else {
            for (Index i = 0; i < tile.count; ++i) visit(i, x[tile[i] * row_stride] - middle);
        }
    }

    // Copies a tile into rows that start `stride` apart.
    void pack(const Tile& tile, Index stride, double* __restrict out) const {
        if (!by_rows()) {
            for (Index j = 0; j < n_columns; ++j)
                down_column(tile, j, [&](Index i, double value) { out[i * stride + j] = value; });
            return;
        }
        for (Index i = 0; i < tile.count; ++i) {
            if (i + 4 < tile.available) prefetch_row(tile[i + 4]);
            for_each(tile[i], [&](Index j, double value) { out[i * stride + j] = value; });
        }
    }

    // Readies a tile for `add_scores` and `add_combination`.
    void open(const Tile& tile, Index width, std::vector<double>& scratch) const {
        scratch.resize(tile.count * (width > 1 ? n_columns : 1));
        if (width > 1) vectorised([&](auto) { pack(tile, n_columns, scratch.data()); });
    }

    // scores += tile * weights
    void add_scores(const Tile& tile, const double* weights, Index width, double* __restrict scores,
                    const double* scratch) const {
        if (width > 1) return add_product(scratch, n_columns, 1, tile.count, n_columns, weights, width, scores);
        vectorised([&](auto lanes) {
            if (!by_rows()) {
                for (Index j = 0; j < n_columns; ++j)
                    down_column(tile, j, [&, w = weights[j]](Index i, double x) { scores[i] += x * w; });
                return;
            }
            in_fours(tile.count, [&](Index first, auto size) {
                const Real* rows[size];
                for (int r = 0; r < size; ++r) rows[r] = data + tile[first + r] * row_stride;
                dot_rows<decltype(lanes)::value, size>(rows, weights, scores + first);
            });
        });
    }

    // out += transpose(tile) * duals
    void add_combination(const Tile& tile, const double* duals, Index width, double* out,
                         double* __restrict scratch) const {
        if (width > 1) return add_product(scratch, 1, n_columns, n_columns, tile.count, duals, width, out);
        vectorised([&](auto lanes) {
            if (!by_rows()) {
                for (Index j = 0; j < n_columns; ++j) {
                    down_column(tile, j, [&](Index i, double value) { scratch[i] = value; });
                    out[j] += fc::dot<lanes>(scratch, duals, tile.count);
                }
                return;
            }
            in_fours(tile.count, [&](Index first, auto size) {
                const Real *rows[size], *ahead[size];
                for (int r = 0; r < size; ++r) {
                    rows[r] = data + tile[first + r] * row_stride;
                    ahead[r] = data + tile[std::min(first + r + tile.count, tile.available - 1)] * row_stride;
                }
                add_rows<decltype(lanes)::value, size>(rows, ahead, duals + first, out);
            });
        });
    }
};

FC_KERNELS_END
}  // namespace fc
