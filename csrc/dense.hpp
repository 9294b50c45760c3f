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

    // Reading four distant stretches of memory at once is about twice as fast as reading one.
    // Columns, and rows being packed, are taken four at a time; for plain rows it takes four tiles.
    bool wants_four_tiles(Index width) const { return width == 1 && by_rows(); }

    Index tile_rows(Index width) const {
        if (width > 1) return std::clamp<Index>(8192 / n_columns, 16, 64) / 4 * 4;
        if (by_rows()) return std::clamp<Index>(1600 / n_columns, 8, 128) / 8 * 8;
        return std::clamp<Index>(131072 / n_columns, 256, 2048) / 8 * 8;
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

    // out[r] = row r . weights, for a few contiguous rows that share the loads of the weights.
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
            out[r] = total;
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

    // Calls visit(i, values) down the tile, with the values of `Columns` columns from j on.
    template <int Columns, class Visitor>
    void down_columns(const Tile& tile, Index j, Visitor visit) const {
        double middle[Columns];
        for (int c = 0; c < Columns; ++c) middle[c] = centre[j + c];
        const Real* x = data + j * column_stride;
        const auto visit_row = [&, across = column_stride](Index i, Index offset) {
            double values[Columns];
            for (int c = 0; c < Columns; ++c) values[c] = x[c * across + offset] - middle[c];
            visit(i, values);
        };
        if (row_stride == 1 && !tile.selection) {
            for (Index i = 0; i < tile.count; ++i) visit_row(i, tile.first + i);
        } else {
            for (Index i = 0; i < tile.count; ++i) visit_row(i, tile[i] * row_stride);
        }
    }

    // Copies a tile into rows that start `stride` apart.
    template <int Lanes>
    void pack(const Tile& tile, Index stride, double* __restrict out) const {
        if (!by_rows())
            return in_fours(n_columns, [&](Index j, auto size) {
                down_columns<size>(tile, j, [&](Index i, const double* values) {
                    for (int c = 0; c < size; ++c) out[i * stride + j + c] = values[c];
                });
            });
        in_fours(tile.count, [&](Index first, auto size) {
            const Real *rows[size], *ahead[size];
            for (int r = 0; r < size; ++r) rows[r] = row_at(tile, first + r), ahead[r] = row_at(tile, first + r + 4);
            double* to = out + first * stride;
            const Index whole = n_columns / Lanes * Lanes;
            for (Index j = 0; j < whole; j += Lanes)
                for (int r = 0; r < size; ++r) {
                    __builtin_prefetch(ahead[r] + j);
                    store(to + r * stride + j, load<Lanes>(rows[r] + j) - load<Lanes>(centre + j));
                }
            for (Index j = whole; j < n_columns; ++j)
                for (int r = 0; r < size; ++r) to[r * stride + j] = rows[r][j] - centre[j];
        });
    }

    // The tile's row i, or the block's last row if i lies beyond it.
    const Real* row_at(const Tile& tile, Index i) const {
        return data + tile[std::min(i, tile.available - 1)] * row_stride;
    }

    // Readies a tile for `add_scores` and `add_combination`.
    void open(const Tile& tile, Index width, std::vector<double>& scratch) const {
        if (width == 1) return;
        scratch.resize(tile.count * n_columns);
        vectorised([&](auto lanes) { pack<lanes>(tile, n_columns, scratch.data()); });
    }

    // scores[t] += tiles[t] * weights. Several tiles come only if they were wanted.
    template <int Tiles>
    void add_scores(const Tile* tiles, const double* weights, Index width, double* const* scores,
                    const double* scratch) const {
        if (width > 1)
            return add_product(scratch, n_columns, 1, tiles->count, n_columns, weights, width, *scores);
        vectorised([&](auto lanes) {
            if (Tiles == 1 && !by_rows()) return add_column_scores(*tiles, weights, *scores);
            for (Index i = 0; i < tiles->count; ++i) {
                const Real* rows[Tiles];
                double products[Tiles];
                for (int t = 0; t < Tiles; ++t) {
                    rows[t] = row_at(tiles[t], i);
                    if (tiles->selection) prefetch(row_at(tiles[t], i + 2), n_columns);
                }
                dot_rows<lanes, Tiles>(rows, weights, products);
                for (int t = 0; t < Tiles; ++t) scores[t][i] += products[t];
            }
        });
    }

    // out += sum of transpose(tiles[t]) * duals[t]
    template <int Tiles>
    void add_combination(const Tile* tiles, const double* const* duals, Index width, double* out,
                         const double* scratch) const {
        if (width > 1) return add_product(scratch, 1, n_columns, n_columns, tiles->count, *duals, width, out);
        vectorised([&](auto lanes) {
            if (Tiles == 1 && !by_rows()) return add_column_combination<lanes>(*tiles, *duals, out);
            for (Index i = 0; i < tiles->count; ++i) {
                const Real *rows[Tiles], *ahead[Tiles];
                double factors[Tiles];
                for (int t = 0; t < Tiles; ++t) {
                    rows[t] = row_at(tiles[t], i);
                    ahead[t] = row_at(tiles[t], i + tiles->count);
                    factors[t] = duals[t][i];
                }
                add_rows<lanes, Tiles>(rows, ahead, factors, out);
            }
        });
    }

    void add_column_scores(const Tile& tile, const double* __restrict weights, double* __restrict scores) const {
        in_fours(n_columns, [&](Index j, auto size) {
            double w[size];
            for (int c = 0; c < size; ++c) w[c] = weights[j + c];
            down_columns<size>(tile, j, [&](Index i, const double* values) {
                double total = scores[i];
                for (int c = 0; c < size; ++c) total += values[c] * w[c];
                scores[i] = total;
            });
        });
    }

    template <int Lanes>
    void add_column_combination(const Tile& tile, const double* duals, double* out) const {
        in_fours(n_columns, [&](Index j, auto size) {
            constexpr int columns = decltype(size)::value;
            Vector<Lanes> sums[columns] = {};
            const Index whole = row_stride == 1 && !tile.selection ? tile.count / Lanes * Lanes : 0;
            const Real* x = data + j * column_stride + tile.first;
            for (Index i = 0; i < whole; i += Lanes)
                for (int c = 0; c < columns; ++c)
                    sums[c] += (load<Lanes>(x + c * column_stride + i) - centre[j + c]) * load<Lanes>(duals + i);
            double totals[columns];
            for (int c = 0; c < columns; ++c) totals[c] = add_lanes<Lanes>(sums[c]);
            const Tile rest{tile.selection, tile.first + whole, tile.count - whole, 0};
            down_columns<columns>(rest, j, [&](Index i, const double* values) {
                for (int c = 0; c < columns; ++c) totals[c] += values[c] * duals[whole + i];
            });
            for (int c = 0; c < columns; ++c) out[j + c] += totals[c];
        });
    }
};

FC_KERNELS_END
}  // namespace fc
