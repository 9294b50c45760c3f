// The inner products of a dense matrix's rows, over a range of its columns.
//
// As in summaries.hpp, the kernel computes half of the result: the whole matrix is sums + transpose(sums).
#pragma once

#include "matrix/matrix.hpp"

namespace fc {
FC_KERNELS_BEGIN

// A strip of columns, centred and scaled. It is padded with zeros to whole vectors and to a multiple of four rows.
class RowStrips {
public:
    static constexpr Index length = 376;  // an odd number of cache lines, so that rows spread over the cache's sets

    explicit RowStrips(Index n_rows) : n_rows(n_rows), data((n_rows + 3) / 4 * 4 * length) {}

    template <class Real>
    void fill(const Matrix& matrix, const Dense<Real>& X, const double* scale, Index first, Index count) {
        const double *centre = X.centre + first, *factors = scale + first;
        for (Index i = 0; i < n_rows; ++i) {
            const Real* x = X.data + matrix.stored_row(i) * X.row_stride + first * X.column_stride;
            double* __restrict strip = &data[i * length];
            const auto copy = [&](auto stride) {
                for (Index j = 0; j < count; ++j) strip[j] = (x[j * stride] - centre[j]) * factors[j];
            };
            X.by_rows() ? copy(Count<1>{}) : copy(X.column_stride);
            std::fill(strip + count, strip + (count + 7) / 8 * 8, 0.0);
        }
    }

    // A band of rows stays in the second-level cache while it is multiplied by all the later rows.
    template <int Lanes>
    void add_gram(Index count, double* sums) const {
        constexpr Index band = 64, across = Lanes == 8 ? 4 : 2;  // as many sums as the registers hold
        for (Index top = 0; top < n_rows; top += band)
            for (Index i = top; i < n_rows; i += 4)
                for (Index k = top; k < std::min(top + band, i + 4); k += across)
                    add_block<Lanes, across>(i, k, count, sums);
    }

private:
    const Index n_rows;
    Numbers data;

    template <int Lanes, int Across>
    void add_block(Index i, Index k, Index count, double* sums) const {
        const double *left = &data[i * length], *right = &data[k * length], share = k < i ? 1 : 0.5;
        Vector<Lanes> block[4][Across] = {};
        for (Index j = 0; j < count; j += Lanes)
            for (int r = 0; r < 4; ++r)
                for (int c = 0; c < Across; ++c)
                    block[r][c] += load<Lanes>(left + r * length + j) * load<Lanes>(right + c * length + j);
        double products[4][Across];
#pragma GCC unroll 4
        for (int r = 0; r < 4; ++r)
#pragma GCC unroll 4
            for (int c = 0; c < Across; ++c) products[r][c] = add_lanes<Lanes>(block[r][c]);
        for (Index r = 0; r < std::min<Index>(4, n_rows - i); ++r)
            for (Index c = 0; c < std::min<Index>(Across, n_rows - k); ++c)
                sums[(i + r) * n_rows + k + c] += share * products[r][c];
    }
};

inline void dense_row_gram(const Matrix& matrix, Index n_rows, const double* scale, Index start, Index stop,
                           double* sums) {
    RowStrips strips(n_rows);
    with_storage(matrix, [&](const auto& storage, auto lanes) {
        if constexpr (is_dense<std::decay_t<decltype(storage)>>)
            for (Index first = start; first < stop; first += RowStrips::length) {
                const Index count = std::min(RowStrips::length, stop - first);
                strips.fill(matrix, storage, scale, first, count);
                strips.add_gram<lanes>(count, sums);
            }
    });
}

FC_KERNELS_END
}  // namespace fc
