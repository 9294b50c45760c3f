// A CSR matrix in the user's own memory. Indices are in range and unique within a row, in any order.
#pragma once

#include <vector>

#include "several_outputs.hpp"
#include "tile.hpp"

namespace fc {
FC_KERNELS_BEGIN

template <class Real, class Integer>
struct Sparse {
    const Real* data;
    const Integer *columns, *starts;
    const double* centre;  // null, or nonzero only in columns that every row stores

    Index tile_rows(Index) const { return 32; }

    void prefetch_row_start(Index row) const { prefetch(starts + row); }

    void prefetch_row(Index row) const {
        prefetch(data + starts[row], starts[row + 1] - starts[row]);
        prefetch(columns + starts[row], starts[row + 1] - starts[row]);
    }

    template <class Visitor>
    void for_each(Index row, Visitor visit) const {
        const Index begin = starts[row], end = starts[row + 1];
        if (centre) {
            for (Index at = begin; at < end; ++at) visit(Index{columns[at]}, data[at] - centre[columns[at]]);
        } else {
            for (Index at = begin; at < end; ++at) visit(Index{columns[at]}, double{data[at]});
        }
    }

    // Four running sums hide the latency of the additions. Vector gathers are no faster.
    template <int Lanes>
    double dot(Index row, const double* weights) const {
        double sums[4] = {};
        if (centre) {
            for_each(row, [&](Index j, double value) { sums[0] += value * weights[j]; });
            return sums[0];
        }
        Index at = starts[row];
        const Index end = starts[row + 1];
        for (; at + 4 <= end; at += 4)
            for (int k = 0; k < 4; ++k) sums[k] += data[at + k] * weights[columns[at + k]];
        for (; at < end; ++at) sums[0] += data[at] * weights[columns[at]];
        return (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }

    void open(const Tile&, Index, std::vector<double>&) const {}

    void look_ahead(const Tile& tile, Index i) const {
        if (i + 3 < tile.available) prefetch_row(tile[i + 3]);
    }

    void add_scores(const Tile& tile, const double* weights, Index width, double* scores, const double*) const {
        vectorised([&](auto lanes) {
            for (Index i = 0; i < tile.count; ++i) {
                look_ahead(tile, i);
                if (width > 1) {
                    add_row_scores<lanes>(*this, tile[i], weights, width, scores + i * width);
                } else {
                    scores[i] += dot<lanes>(tile[i], weights);
                }
            }
        });
    }

    void add_combination(const Tile& tile, const double* duals, Index width, double* out, const double*) const {
        vectorised([&](auto lanes) {
            for (Index i = 0; i < tile.count; ++i) {
                if (width > 1) {
                    add_row_combination<lanes>(*this, tile[i], duals + i * width, width, out);
                } else if (const double dual = duals[i]; dual != 0) {
                    for_each(tile[i], [=](Index j, double value) { out[j] += dual * value; });
                }
            }
        });
    }
};

FC_KERNELS_END
}  // namespace fc
