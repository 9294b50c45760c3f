// Sums of squares, Gram matrices and copies of chosen columns, over a block of rows.
//
// `slots` maps each column to its position among the `size` chosen columns, or to -1. The constant column always
// follows them, at position `size`. A Gram kernel computes half of the result: the whole matrix is sums +
// transpose(sums).
#pragma once

#include "matrix/entry.hpp"
#include "matrix/matrix.hpp"

namespace fc {
FC_KERNELS_BEGIN

// Calls visit(storage, i, stored row) for each row of a block.
template <class Visitor>
inline void for_each_row(const Matrix& matrix, Index first, Index count, Visitor visit) {
    with_storage(matrix, [&](const auto& storage, auto) {
        for (Index i = 0; i < count; ++i) {
            if (matrix.selection && i + 4 < count) storage.prefetch_row(matrix.selection[first + i + 4]);
            visit(storage, i, matrix.stored_row(first + i));
        }
    });
}

// out[i] = sum over columns of weights[j] * x[i, j]^2
inline void row_squares(const Matrix& matrix, Index first, Index count, const double* weights, double* out) {
    for_each_row(matrix, first, count, [&](const auto& storage, Index i, Index row) {
        double total = weights[matrix.n_columns] * matrix.constant;
        storage.for_each(row, [&](Index j, double value) { total += weights[j] * value * value; });
        out[i] = total;
    });
}

// sums[j, k] += sum over rows of term(weights[i, k], x[i, j]), where the last column holds `constant`.
template <class Term>
inline void sum_by_column(const Matrix& matrix, Index first, Index count, Index width, double constant,
                          const double* __restrict weights, double* __restrict sums, Term term) {
    for_each_row(matrix, first, count, [&](const auto& storage, Index i, Index row) {
        const auto add = [&](Index j, double x) {
            for (Index k = 0; k < width; ++k) sums[j * width + k] += term(weights[i * width + k], x);
        };
        if (width > 1) storage.for_each(row, add);
        else storage.for_each(row, [&, weight = weights[i]](Index j, double x) { sums[j] += term(weight, x); });
        add(matrix.n_columns, constant);
    });
}

inline void column_squares(const Matrix& X, Index first, Index count, Index width, const double* by_row, double* sums) {
    sum_by_column(X, first, count, width, X.constant, by_row, sums, [](double w, double x) { return w * x * x; });
}

// sums += |X|' |duals|, to which the rounding error of X' duals is proportional.
inline void term_sizes(const Matrix& X, Index first, Index count, Index width, const double* duals, double* sums) {
    sum_by_column(X, first, count, width, 0, duals, sums, [](double dual, double x) { return std::fabs(dual * x); });
}

// Writes the rows densely, with size + 1 numbers to each. Null `slots` chooses every column.
// `available` rows, from the first on, may be fetched ahead.
inline void gather(const Matrix& matrix, Index first, Index count, const Index* slots, Index size, double* out,
                   Index available) {
    with_storage(matrix, [&](const auto& storage, auto) {
        const Tile tile{matrix.selection, first, count, available};
        for (Index i = 0; i < count; ++i) out[i * (size + 1) + size] = matrix.constant;
        if constexpr (is_dense<std::decay_t<decltype(storage)>>)
            if (!slots) return pack(storage, tile, size + 1, out);
        for (Index i = 0; i < count; ++i) {
            double* row = out + i * (size + 1);
            if (i + 4 < available) storage.prefetch_row(tile[i + 4]);
            std::fill_n(row, size, 0.0);
            storage.for_each(tile[i], [&](Index j, double value) {
                if (const Index slot = slots ? slots[j] : j; slot >= 0) row[slot] = value;
            });
        }
    });
}

// Lists a row's nonzeros in the chosen columns, without a branch, and returns their number.
template <class Storage>
inline Index pick(const Storage& storage, Index row, const Index* slots, Index* places, double* values) {
    Index found = 0;
    storage.for_each(row, [&](Index j, double value) {
        const Index slot = slots ? slots[j] : j;
        places[found] = slot;
        values[found] = value;
        found += (slot >= 0) & (value != 0);
    });
    return found;
}

// sums[j] += (the number of nonzeros in column j, the sum of their squares).
inline void count_entries(const Matrix& matrix, Index first, Index count, double* sums) {
    for_each_row(matrix, first, count, [&](const auto& storage, Index, Index row) {
        storage.for_each(row, [=](Index j, double x) { sums[2 * j] += x != 0, sums[2 * j + 1] += x * x; });
    });
}

// Where a column's next entry goes, and a factor that brings its values within single precision.
struct Cursor {
    Index at;
    double factor;
};

// Writes the nonzeros of the chosen columns in CSC form. Null `slots` chooses every column.
inline void transpose(const Matrix& matrix, Index first, Index count, const Index* slots, Index size, Cursor* cursors,
                      Entry* entries) {
    std::vector<Index> places(size + 1);
    std::vector<double> values(size + 1);
    for_each_row(matrix, first, count, [&](const auto& storage, Index i, Index row) {
        const Index found = pick(storage, row, slots, places.data(), values.data());
        for (Index k = 0; k < found; ++k) {
            Cursor& cursor = cursors[places[k]];
            entries[cursor.at] = {std::int32_t(first + i), float(values[k] * cursor.factor)};
            prefetch(entries + ++cursor.at);  // prefetches overlap, but writes that miss the cache do not
        }
    });
}

// Adds weights[i] * x x' for rows with few entries. Each product lands on one side of the diagonal only.
inline void sparse_gram(const Matrix& matrix, Index first, Index count, const Index* slots, Index size,
                        const double* weights, double* sums) {
    std::vector<Index> places(size + 1);
    std::vector<double> values(size + 1);
    for_each_row(matrix, first, count, [&](const auto& storage, Index i, Index row) {
        Index found = pick(storage, row, slots, places.data(), values.data());
        places[found] = size;
        values[found++] = matrix.constant;
        for (Index a = 0; a < found; ++a) {
            double* line = sums + places[a] * (size + 1);
            const double factor = weights[i] * values[a];
            line[places[a]] += factor * values[a] / 2;
            for (Index b = a + 1; b < found; ++b) line[places[b]] += factor * values[b];
        }
    });
}

// Some dense rows, cut into panels that are one vector wide and contiguous down the rows.
template <int Lanes>
class Panels {
public:
    Panels(Index side, Index depth)
        : side(side), depth(depth), count((side + Lanes - 1) / Lanes), data(count * depth * Lanes) {}

    // It reads up to a vector beyond the row's `side` numbers, but those do not affect the result.
    void set_row(Index i, const double* row, double factor) {
        for (Index p = 0; p < count; ++p) store(&data[(p * depth + i) * Lanes], factor * load<Lanes>(row + p * Lanes));
    }

    void set_last(Index i, double value) { data[((count - 1) * depth + i) * Lanes + (side - 1) % Lanes] = value; }

    // Three panels stay in the first-level cache while they are multiplied by all the later ones.
    void add_gram(Index rows, double* sums) const {
        for (Index right = 0; right < count; right += 3)
            for (Index left = right; left < count; ++left) {
                if (left == right) add_blocks<1>(left, right, rows, sums);
                if (left == right + 1) add_blocks<2>(left, right, rows, sums);
                if (left > right + 1) add_blocks<3>(left, right, rows, sums);
            }
    }

private:
    const Index side, depth, count;
    Numbers data;

    template <int Across>
    void add_blocks(Index left, Index right, Index rows, double* sums) const {
        const Index apart = depth * Lanes;
        const double *a = &data[left * apart], *b = &data[right * apart];
        Vector<Lanes> blocks[Across][Lanes] = {};
        for (Index at = 0; at < rows * Lanes; at += Lanes)
#pragma GCC unroll 8
            for (int r = 0; r < Lanes; ++r)
                for (int c = 0; c < Across; ++c) blocks[c][r] += a[at + r] * load<Lanes>(b + c * apart + at);
        double products[Lanes][Across * Lanes];
#pragma GCC unroll 8
        for (int r = 0; r < Lanes; ++r)
            for (int c = 0; c < Across; ++c)
                store(products[r] + c * Lanes, blocks[c][r] * (right + c == left ? 0.5 : 1));
        const Index height = std::min<Index>(Lanes, side - left * Lanes);
        const Index length = std::min<Index>(Across * Lanes, side - right * Lanes);
        for (Index r = 0; r < height; ++r) {
            double* line = sums + (left * Lanes + r) * side + right * Lanes;
            for (Index j = 0; j < length; ++j) line[j] += products[r][j];
        }
    }
};

// Adds z z' for each z = kron(x, factors[i]), where a row has `width` factors.
// With one factor to a row, `extra` may hold one more column.
inline void dense_gram(const Matrix& matrix, Index first, Index count, const Index* slots, Index size,
                       const double* factors, Index width, const double* extra, double* sums) {
    constexpr Index narrow = 100, batch = 16;  // shallow panels of a narrow matrix, and a batch of rows, stay in cache
    const Index side = (size + 1) * width + (extra != nullptr),
                depth = std::min<Index>(count, side < narrow ? 64 : 128);
    std::vector<double> rows(batch * (size + 1) + 16), products(side + 8);
    vectorised([&](auto lanes) {
        Panels<lanes> panels(side, depth);
        for (Index done = 0; done < count; done += depth) {
            const Index height = std::min(depth, count - done);
            for (Index i = 0; i < height; ++i) {
                if (i % batch == 0)
                    gather(matrix, first + done + i, std::min(batch, height - i), slots, size, rows.data(),
                           count - done - i);
                const double *x = &rows[i % batch * (size + 1)], *row_factors = factors + (done + i) * width;
                for (Index k = 0; width > 1 && k < width; ++k)
                    for (Index j = 0; j <= size; ++j) products[j * width + k] = x[j] * row_factors[k];
                width > 1 ? panels.set_row(i, products.data(), 1) : panels.set_row(i, x, *row_factors);
                if (extra) panels.set_last(i, *row_factors * extra[done + i]);
            }
            panels.add_gram(height, sums);
        }
    });
}

FC_KERNELS_END
}  // namespace fc
