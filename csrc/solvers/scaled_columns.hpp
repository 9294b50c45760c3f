// Sparse columns in single precision, with some rows left out and the others scaled.
#pragma once

#include <tuple>

#include "matrix/entry.hpp"
#include "simd/simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

constexpr Index entries_ahead = 128;  // processing these takes about as long as a read from memory

// Calls visit(k, entry), where k counts from 0 to 7 in the unrolled loop. Meanwhile it prefetches later entries.
template <class Visitor>
inline void for_each_entry(const Entry* entries, Index size, Visitor visit) {
    Index at = 0;
    for (; at + 8 <= size; at += 8) {
        prefetch(entries + at + entries_ahead);
#pragma GCC unroll 8
        for (int k = 0; k < 8; ++k) visit(k, entries[at + k]);
    }
    for (; at < size; ++at) visit(0, entries[at]);
}

// A sparse column whose values are stored divided by `unit`, so that they cannot overflow single precision.
struct Column {
    const Entry* entries;
    Index size;
    double unit;

    // unit * the sum of term(row, value). Four running sums hide the latency of the additions.
    template <class Term>
    double sum(Term term) const {
        double sums[4] = {};
        for_each_entry(entries, size, [&](int k, const Entry& entry) { sums[k % 4] += term(entry.row, entry.value); });
        return unit * ((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }

    template <class Visitor>
    void for_each(Visitor visit) const {
#pragma GCC unroll 4
        for (Index at = 0; at < size; ++at) visit(entries[at].row, entries[at].value);
    }

    void prefetch_start() const { prefetch(entries, std::min(size, entries_ahead)); }
};

// A row's factor and new index, stored together so that one read of memory gets both.
struct RowScale {
    float factor;
    std::int32_t place;  // negative if the row is left out
};

struct ScaledColumn {
    Column column;
    double typical_value;         // the root mean square of the given entries
    double crossed;               // the column's product with the rows' factors
    double squares, all_squares;  // the sum of squares, without and with the rows that were left out
};

// CSC columns that have been divided by their norms, and room for a scaled copy of each.
struct ScaledColumns {
    const Index* starts;
    const Entry* given;
    const double* norms;
    Entry* room;
    Index* sizes;
    ScaledColumn* scaled;

    Column given_column(Index j) const { return {given + starts[j], starts[j + 1] - starts[j], norms[j]}; }
};

// Writes the entries that are kept, and returns their number and a rough sum of the squares of all.
inline std::pair<Index, double> copy_scaled(Column given, const RowScale* scales, Entry* copy) {
    Entry* next = copy;
    float squares[4] = {};
    for_each_entry(given.entries, given.size, [&](int k, const Entry& entry) {
        const RowScale scale = scales[entry.row];
        const float value = entry.value * scale.factor;
        *next = {scale.place, value}, next += scale.place >= 0, squares[k % 4] += value * value;
    });
    return {next - copy, (squares[0] + squares[1]) + (squares[2] + squares[3])};
}

// Copies each chosen column into `room`, at its offset in `firsts`. `factors` has those of the rows that are kept. All
// factors are stored divided by `row_unit`. Null `scales` keeps every row with a factor of one, which needs no copy.
inline void scale_columns(const ScaledColumns& shared, const RowScale* scales, const double* factors, double row_unit,
                          const Index* chosen, const Index* firsts, Index count) {
    vectorised([&](auto) {
        const ScaledColumns columns = shared;
        for (Index place = 0; place < count; ++place) {
            columns.given_column(chosen[std::min(place + 2, count - 1)]).prefetch_start();
            const Index j = chosen[place];
            Column column = columns.given_column(j);
            const double typical = column.unit / std::sqrt(larger(double(column.size), 1.));
            const double unit = column.unit *= row_unit;
            double crossed[4] = {}, squares[4] = {}, all = 0;
            if (scales) {
                Entry* copy = columns.room + firsts[place];
                std::tie(column.size, all) = copy_scaled(column, scales, copy);
                column.entries = copy;
            }
            for_each_entry(column.entries, column.size, [&](int k, const Entry& entry) {
                const double value = entry.value;
                crossed[k % 4] += value * factors[entry.row], squares[k % 4] += value * value;
            });
            const auto total = [=](const double* sums) { return ((sums[0] + sums[1]) + (sums[2] + sums[3])) * unit; };
            columns.sizes[j] = column.size;
            columns.scaled[j] = {column, typical, total(crossed) * row_unit, total(squares) * unit,
                                 scales ? all * unit * unit : total(squares) * unit};
        }
    });
}

FC_KERNELS_END
}  // namespace fc
