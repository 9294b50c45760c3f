// A CSR matrix that is read in place. Its indices are in range and unique within a row, but need not be sorted.
#pragma once

#include "matrix/several_outputs.hpp"
#include "matrix/tile.hpp"

namespace fc {
FC_KERNELS_BEGIN

template <class Real, class Integer>
struct Sparse {
    const Real* data;
    const Integer *columns, *starts;
    const double* centre;  // null, or nonzero only in columns that every row stores

    Index tile_rows(Index) const { return 32; }  // few enough that rows of hundreds of entries stay in cache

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

    // Prefetches a later row, eight entries at a time, in step with the work on the current row. Prefetching all of it
    // at once would fill the queue of memory requests and stall that work.
    struct Upcoming {
        const Real* data;
        const Integer* columns;
        Index at, end;

        void fetch_eight() {
            if (at < end + 7) prefetch(data + at), prefetch(columns + at), at += 8;
        }

        void fetch_rest() {
            constexpr Index longest = 256;  // the hardware prefetcher continues from there
            for (end = std::min(end, at + longest); at < end + 7;) fetch_eight();
        }
    };

    // Calls visit(k, j, value), where k counts from 0 to 7 in the unrolled loop. Meanwhile it prefetches the row
    // `later`.
    template <class Visitor>
    void for_each_fetching(Index row, Index later, Visitor visit) const {
        if (centre) return prefetch_row(later), for_each(row, [&](Index j, double value) { visit(0, j, value); });
        Upcoming next{data, columns, starts[later], starts[later + 1]};
        Index at = starts[row];
        const Index end = starts[row + 1];
        for (; at + 8 <= end; at += 8) {
            next.fetch_eight();
#pragma GCC unroll 8
            for (int k = 0; k < 8; ++k) visit(k, Index{columns[at + k]}, double{data[at + k]});
        }
        for (; at < end; ++at) visit(0, Index{columns[at]}, double{data[at]});
        next.fetch_rest();
    }

    // Four running sums hide the latency of the additions. Vector gathers are no faster.
    template <int Lanes>
    double dot(Index row, const double* weights, Index later) const {
        double sums[4] = {};
        for_each_fetching(row, later, [&](int k, Index j, double value) { sums[k % 4] += value * weights[j]; });
        return (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }

    void open(const Tile&, Index, std::vector<double>&) const {}

    // Short consecutive rows are left to the hardware prefetcher, since a prefetch would cost as much as reading one.
    bool needs_fetching(const Tile& tile) const {
        return tile.selection || starts[tile.first + tile.count] - starts[tile.first] >= 12 * tile.count;
    }

    void add_scores(const Tile& tile, const double* weights, Index width, double* scores, const double*) const {
        if (width == 1 && !needs_fetching(tile)) {
            for (Index i = 0; i < tile.count; ++i) {
                double total = scores[i];
                for_each(tile.first + i, [&](Index j, double value) { total += value * weights[j]; });
                scores[i] = total;
            }
            return;
        }
        vectorised([&](auto lanes) {
            for (Index i = 0; i < tile.count; ++i) {
                if (width > 1) {
                    prefetch_row(tile.or_last(i + 3));
                    add_row_scores<lanes>(*this, tile[i], weights, width, scores + i * width);
                } else {
                    scores[i] += dot<lanes>(tile[i], weights, tile.or_last(i + 4));
                }
            }
        });
    }

    // It prefetches the next tile, since memory would otherwise be idle during this half of a fused pass.
    void add_rmatvec(const Tile& tile, const double* duals, Index width, double* out, const double*) const {
        if (width == 1 && !needs_fetching(tile)) {
            for (Index i = 0; i < tile.count; ++i)
                if (const double dual = duals[i]; dual != 0)
                    for_each(tile.first + i, [=](Index j, double value) { out[j] += dual * value; });
            return;
        }
        vectorised([&](auto lanes) {
            for (Index i = 0; i < tile.count; ++i) {
                if (width > 1) {
                    add_row_rmatvec<lanes>(*this, tile[i], duals + i * width, width, out);
                } else if (const double dual = duals[i]; dual != 0) {
                    for_each_fetching(tile[i], tile.or_last(i + tile.count),
                                      [=](int, Index j, double value) { out[j] += dual * value; });
                }
            }
        });
    }
};

FC_KERNELS_END

enum CsrFinding : int { csr_sound, csr_has_duplicates, csr_out_of_range };

// A fast check of the usual case, in which all indices are in range and rise within each row. One vectorised loop
// counts the places where they do not rise, and a second subtracts those that lie between two rows.
template <class Integer>
bool rises_within_range(const Integer* columns, const Integer* starts, Index count, Index n_columns) {
    constexpr Index batch = 256;  // rows, which stay in cache between the two loops
    for (Index top = 0; top < count; top += batch) {
        const Integer *start = starts + top, *end = starts + std::min(top + batch, count), first = *start, last = *end;
        if (first == last) continue;
        const bool is_sound = vectorised([=](auto) {
            Integer descents = 0, low = columns[first], high = low;
            for (Index at = first + 1; at < last; ++at) {
                descents += columns[at] <= columns[at - 1];
                low = std::min(low, columns[at]), high = std::max(high, columns[at]);
            }
            for (const Integer* row = start + 1; row < end; ++row)
                if (row[-1] < *row && *row < last) descents -= columns[*row] <= columns[*row - 1];
            return descents == 0 && low >= 0 && high < n_columns;
        });
        if (!is_sound) return false;
    }
    return true;
}

// Whether the structure is safe for the kernels. `starts` must already be known to rise and to stay within `columns`.
template <class Integer>
int check_csr(const Integer* columns, const Integer* starts, Index first, Index count, Index n_columns) {
    if (rises_within_range(columns, starts + first, count, n_columns)) return csr_sound;
    int finding = csr_sound;
    std::vector<Index> last_seen_in;  // for each column, the row that last held it, plus one
    for (Index row = first; row < first + count; ++row) {
        const Integer *begin = columns + starts[row], *end = columns + starts[row + 1];
        if (begin == end) continue;
        last_seen_in.resize(n_columns);
        for (const Integer* at = begin; at < end; ++at) {
            if (*at < 0 || *at >= n_columns) return csr_out_of_range;
            if (last_seen_in[*at] == row + 1) finding = csr_has_duplicates;
            last_seen_in[*at] = row + 1;
        }
    }
    return finding;
}

}  // namespace fc
