// Finds the one-hot fields of a sparse matrix, and rewrites it as a table of codes and a table of numbers.
//
// A numeric column is one with a value other than 0 and 1. A field is a run of the other columns in which no row has
// two entries. A row's code is the position of its entry in the field, from 1, or 0 if it has no entry there. Each
// field, and each numeric column, is one contiguous line of its table.
#pragma once

#include "matrix/summaries.hpp"

namespace fc {
FC_KERNELS_BEGIN

constexpr Index longest_sort = 128, holds_numbers = -1;

// Lowers limits[j] to the next one-hot column that some row has after j, or to the number of columns. A field that
// contains j must end before there. A numeric column gets `holds_numbers`. Returns false if an unsorted row is too long
// to sort.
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

// Column j's line starts at line_of[j]. Its code is code_of[j], or 0 if it is numeric. The tables must begin as zeros.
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

// For two nested fields, such as city (fine) and country (coarse), finds each fine code's parent: the coarse code that
// most of its rows have, if there is one. This is the majority vote of Boyer and Moore (1991). `parents` must begin as
// zeros, and code 0 keeps the parent 0.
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

// Lists the strays, which are the rows whose coarse code is not their fine code's parent. Returns their number.
template <class Code>
inline Index find_strays(const Code* fine, const Code* coarse, Index count, const Index* parents, Index* rows) {
    Index found = 0;
    for (Index i = 0; i < count; ++i) rows[found] = i, found += parents[fine[i]] != coarse[i];
    return found;
}

FC_KERNELS_END
}  // namespace fc
