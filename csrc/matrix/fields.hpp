// Finds the one-hot fields of a sparse matrix, and writes its rows as one code to each field, beside its numbers.
//
// A field is a run of columns in which no row has two entries, apart from columns of numbers: those with an entry
// other than 0 and 1. A row's code is its column's place in the field, from 1, or 0 if it has no entry there.
// The tables have a line to each field, and to each column of numbers.
#pragma once

#include "matrix/summaries.hpp"

namespace fc {
FC_KERNELS_BEGIN

constexpr Index longest_sort = 128, holds_numbers = -1;

// Lowers limits[j] to the next one-hot column that some row has after j, or to the end of the columns. That is where
// j's field must stop. A column of numbers gets `holds_numbers`. Returns false if a row is too long to sort.
inline bool limit_fields(const Matrix& matrix, Index first, Index count, Index* limits) {
    return with_storage(matrix, [=, &matrix](const auto& storage, auto) {
        for (Index i = first; i < first + count; ++i) {
            const Index row = matrix.stored_row(i);
            Index last = -1;
            bool is_sorted = true;
            const auto follow = [&](Index j) {
                if (last >= j) is_sorted = false;
                else if (last >= 0 && j < limits[last]) limits[last] = j;
                last = j;
            };
            storage.for_each(row, [&](Index j, double value) {
                if (value == 1 && limits[j] != holds_numbers) follow(j);
                else if (value != 0 && limits[j] != holds_numbers) limits[j] = holds_numbers;
            });
            if (!is_sorted) {
                Index columns[longest_sort], found = 0;
                storage.for_each(row, [&](Index j, double value) {
                    if (value == 0 || limits[j] == holds_numbers || ++found > longest_sort) return;
                    Index at = found - 1;
                    for (; at > 0 && columns[at - 1] > j; --at) columns[at] = columns[at - 1];
                    columns[at] = j;
                });
                if (found > longest_sort) return false;
                last = -1, std::for_each(columns, columns + found, follow);
            }
            follow(matrix.n_columns);
        }
        return true;
    });
}

// Column j's line starts at line_of[j]. Its code is code_of[j], or 0 if it holds numbers. The tables begin as zeros.
template <class Code>
inline void write_table(const Matrix& matrix, Index first, Index count, const Index* line_of, const Code* code_of,
                        Code* codes, double* numbers) {
    for_each_row(matrix, first, count, [=](const auto& storage, Index i, Index row) {
        storage.for_each(row, [=](Index j, double value) {
            if (code_of[j] == 0) numbers[line_of[j] + first + i] = value;
            else if (value != 0) codes[line_of[j] + first + i] = code_of[j];
        });
    });
}

// Each fine code's parent is the coarse code that most of its rows have, if there is one (Boyer and Moore, 1991).
// `parents` must begin as zeros, and code 0 keeps the parent 0.
template <class Code>
inline void vote_for_parents(const Code* fine, const Code* coarse, Index count, Index n_codes, Index* parents) {
    std::vector<Index> leads(n_codes);
    for (Index i = 0; i < count; ++i) {
        const Index code = fine[i], vote = coarse[i];
        if (leads[code] == 0) parents[code] = vote;
        leads[code] += parents[code] == vote ? 1 : -1;
    }
    parents[0] = 0;
}

// Lists the rows whose coarse code is not their fine code's parent, and returns their number.
template <class Code>
inline Index find_strays(const Code* fine, const Code* coarse, Index count, const Index* parents, Index* rows) {
    Index found = 0;
    for (Index i = 0; i < count; ++i) rows[found] = i, found += parents[fine[i]] != coarse[i];
    return found;
}

FC_KERNELS_END
}  // namespace fc
