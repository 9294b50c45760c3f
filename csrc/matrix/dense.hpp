// A dense matrix with any strides, which is read in place as X - centre in double precision.
#pragma once

#include "matrix/several_outputs.hpp"
#include "matrix/tile.hpp"
#include "simd/half.hpp"

namespace fc {

template <class Real>
struct Dense;

// `pack_in`, at the current SIMD level.
template <class Real>
void pack(const Dense<Real>& X, const Tile& tile, Index stride, double* out);

FC_KERNELS_BEGIN

template <class Real>
struct Dense {
    const Real* data;
    Index row_stride, column_stride, n_columns;
    const double* centre;

    bool by_rows() const { return column_stride == 1; }

    Index tile_rows(Index width) const {
        constexpr Index packed_entries = 8192, strided_entries = 32768;  // well within the second-level cache
        if (width > 1) return std::clamp<Index>(packed_entries / n_columns, 16, 64) / 4 * 4;
        if (by_rows()) return 256;  // only for very few columns; row_pass.hpp handles the rest
        return std::clamp<Index>(strided_entries / n_columns, 64, tallest_tile) / 8 * 8;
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

    template <int Lanes>
    double dot(Index row, const double* weights, Index later) const {
        prefetch_row(later);
        const Real* x = data + row * row_stride;
        Vector<Lanes> sums{};
        Index j = 0;
        for (; by_rows() && j + Lanes <= n_columns; j += Lanes)
            sums += (load<Lanes>(x + j) - load<Lanes>(centre + j)) * load<Lanes>(weights + j);
        double total = add_lanes<Lanes>(sums);
        for (; j < n_columns; ++j) total += (x[j * column_stride] - centre[j]) * weights[j];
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

    // Calls visit(j, size) on groups of columns, and meanwhile prefetches those columns of the next tile.
    template <class Visitor>
    void across_columns(const Tile& tile, Visitor visit) const {
        Index lines[tallest_tile], count = 0, last = -64;
        for (Index i = tile.count; i < std::min(2 * tile.count, tile.available); ++i)
            if (const Index offset = tile[i] * row_stride; std::abs(offset - last) * sizeof(Real) >= 64)
                lines[count++] = last = offset;
        in_fours(n_columns, [&](Index j, auto size) {
            for (Index line = 0; line < count; ++line)
                for (int c = 0; c < size; ++c) __builtin_prefetch(data + (j + c) * column_stride + lines[line], 0, 2);
            visit(j, size);
        });
    }

    // Copies a tile into rows that start `stride` apart.
    template <int Lanes>
    void pack_in(const Tile& tile, Index stride, double* __restrict out) const {
        if (!by_rows())
            return across_columns(tile, [&](Index j, auto size) {
                down_columns<size>(tile, j, [&](Index i, const double* values) {
                    for (int c = 0; c < size; ++c) out[i * stride + j + c] = values[c];
                });
            });
        in_fours(tile.count, [&](Index first, auto size) {
            const Real *rows[size], *ahead[size];
            const auto row_at = [&](Index i) { return data + tile.or_last(first + i) * row_stride; };
            for (int r = 0; r < size; ++r) rows[r] = row_at(r), ahead[r] = row_at(r + 4);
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

    // Prepares a tile for `add_scores` and `add_rmatvec`.
    void open(const Tile& tile, Index width, std::vector<double>& scratch) const {
        if (width == 1) return;
        scratch.resize(tile.count * n_columns);
        pack(*this, tile, n_columns, scratch.data());
    }

    // scores += tile * weights
    void add_scores(const Tile& tile, const double* weights, Index width, double* scores, const double* scratch) const {
        if (width > 1) return add_product(scratch, n_columns, 1, tile.count, n_columns, weights, width, scores);
        vectorised([&](auto) { add_column_scores(tile, weights, scores); });
    }

    // out += transpose(tile) * duals
    void add_rmatvec(const Tile& tile, const double* duals, Index width, double* out, const double* scratch) const {
        if (width > 1) return add_product(scratch, 1, n_columns, n_columns, tile.count, duals, width, out);
        vectorised([&](auto lanes) { add_column_rmatvec<lanes>(tile, duals, out); });
    }

    void add_column_scores(const Tile& tile, const double* __restrict weights, double* __restrict scores) const {
        across_columns(tile, [&](Index j, auto size) {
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
    void add_column_rmatvec(const Tile& tile, const double* duals, double* out) const {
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
