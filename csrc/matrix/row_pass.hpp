// A pass over a dense matrix with contiguous rows, which is limited by memory bandwidth alone.
//
// A tile fits the first-level cache. It takes its rows alternately from the two halves of the block, since two streams
// are read faster than one. Prefetches of the next tile are spread evenly through the arithmetic on this one, so that
// memory is never idle. They go to the second-level cache, which allows more outstanding requests. A SIMD vector holds
// adjacent columns, so theta and the sums are copied with one output after another. Half-precision rows are converted
// to single precision a tile at a time.
#pragma once

#include "matrix/matrix.hpp"

namespace fc {

constexpr Index tallest_row_tile = 64, row_tile_entries = 1600;  // two tiles fit the first-level cache

FC_KERNELS_BEGIN

template <int Lanes, class Real>
struct RowKernels {
    const double* centre;
    Index n_columns, stride;  // between the outputs of theta and of sums

    // The last vector of a row overlaps the one before it. This mask is 0 in the elements that they share.
    Vector<Lanes> unshared() const {
        Vector<Lanes> mask;
        for (int lane = 0; lane < Lanes; ++lane) mask[lane] = lane >= Lanes - n_columns % Lanes;
        return mask;
    }

    // scores[r * width + k] += rows[r] . weights[k], for four rows.
    template <int Outputs, int Fetched>
    void score(const Real* const* rows, const Real* const* ahead, const double* weights, Vector<Lanes> mask,
               Index width, double* scores) const {
        Vector<Lanes> sums[4][Outputs] = {};
        const auto add = [&](Index j, auto weigh) {
            const auto middle = load<Lanes>(centre + j);
            for (int r = 0; r < Fetched; ++r) __builtin_prefetch(ahead[r] + j, 0, 2);
            for (int r = 0; r < 4; ++r) {
                const auto x = load<Lanes>(rows[r] + j) - middle;
                for (int k = 0; k < Outputs; ++k) sums[r][k] += x * weigh(load<Lanes>(weights + k * stride + j));
            }
        };
        for (Index j = 0; j + Lanes <= n_columns; j += Lanes) add(j, [](auto w) { return w; });
        add(n_columns - Lanes, [=](auto w) { return w * mask; });
#pragma GCC unroll 4
        for (int r = 0; r < 4; ++r)
#pragma GCC unroll 5
            for (int k = 0; k < Outputs; ++k) scores[r * width + k] += add_lanes<Lanes>(sums[r][k]);
    }

    // sums[k] += factors[r * width + k] * rows[r]. The overlapping vector is stored after the whole ones.
    template <int Rows, int Fetched, class Width>
    void rmatvec(const Real* const* rows, const Real* const* ahead, const double* __restrict factors, Width width,
                 double* __restrict sums) const {
        const auto add = [&](auto vectors, Index j, double* to) {
            Vector<Lanes> x[vectors][Rows];
            for (int v = 0; v < vectors; ++v) {
                const Index at = j + v * Lanes;
                for (int r = 0; r < Fetched; ++r) __builtin_prefetch(ahead[r] + at, 0, 2);
                for (int r = 0; r < Rows; ++r) x[v][r] = load<Lanes>(rows[r] + at) - load<Lanes>(centre + at);
            }
            for (Index k = 0; k < width; ++k, to += stride) {
                Vector<Lanes> totals[vectors];
                for (int v = 0; v < vectors; ++v) totals[v] = load<Lanes>(to + v * Lanes);
                for (int r = 0; r < Rows; ++r)
                    for (int v = 0; v < vectors; ++v) totals[v] += factors[r * width + k] * x[v][r];
                for (int v = 0; v < vectors; ++v) store(to + v * Lanes, totals[v]);
            }
        };
        Index j = 0;
        if constexpr (vector_registers<Lanes> == 32 && Rows == 8)  // enough to load each factor half as often
            for (; j + 2 * Lanes <= n_columns; j += 2 * Lanes) add(Count<2>{}, j, sums + j);
        for (; j + Lanes <= n_columns; j += Lanes) add(Count<1>{}, j, sums + j);
        add(Count<1>{}, n_columns - Lanes, sums + j);
    }
};

// A row must fill the widest vector. With many outputs per column, it is faster to vectorise over the outputs.
template <class Real>
inline bool suits_row_pass(const Dense<Real>& X, Index width) {
    return X.by_rows() && X.n_columns >= std::max<Index>(8, 4 * width);
}

template <class Real>
class RowPass {
public:
    // The product X theta is skipped if `theta` is null, and the product with X' if `sums` is null.
    RowPass(const Matrix& matrix, const Dense<Real>& X, Index width, const double* theta, double* sums)
        : matrix(matrix), X(X), width(width), n(X.n_columns), stride(n / 8 * 8 + 8), theta(theta), sums(sums),
          weights(theta ? stride * width : 0), totals(sums ? stride * width : 0), values(tallest_row_tile * width) {
        if (theta && width == 1) std::copy_n(theta, n, weights.data());
        for (Index j = 0; theta && width > 1 && j < n; ++j)
            for (Index k = 0; k < width; ++k) weights[k * stride + j] = theta[j * width + k];
    }

    RowPass(const Matrix& matrix, const Dense<Half>& X, Index width, const double* theta, double* sums)
        : RowPass(matrix, Dense<Real>{nullptr, 0, 1, X.n_columns, X.centre}, width, theta, sums) {
        halves = &X;
    }

    void over(Index first, Index count, const RowStep& step) {
        vectorised([&](auto lanes) {
            sweep<lanes>(first, count, step);
            if (!sums) return;
            const Index whole = n / lanes * lanes, in_line = width == 1 ? whole : 0;
            for (Index j = 0; j < in_line; ++j) sums[j] += totals[j];
            for (Index j = in_line; j < n; ++j)
                for (Index k = 0; k < width; ++k)
                    sums[j * width + k] += totals[k * stride + (j < whole ? j : whole + j - (n - lanes))];
        });
    }

private:
    const Matrix& matrix;
    const Dense<Real> X;
    const Dense<Half>* halves = nullptr;  // if not null, the rows are read from here and not from X
    const Index width, n, stride;
    const double* theta;
    double* sums;
    Numbers weights, totals, values;

    template <int Lanes>
    void sweep(Index first, Index count, const RowStep& step) {
        const RowKernels<Lanes, Real> kernels{X.centre, n, stride};
        const auto mask = kernels.unshared();
        const Index height = std::clamp<Index>(row_tile_entries / n / 8 * 8, 8, tallest_row_tile), stretch = count / 2;
        const auto place_of = [=](Index turn) {
            return turn < 2 * stretch ? (turn & 1) * stretch + (turn >> 1) : std::min(turn, count - 1);
        };
        const Real* pointers[2][tallest_row_tile];
        Index places[tallest_row_tile];
        std::vector<Real, AlignedAllocator<Real>> converted(halves ? 2 * height * stride : 0);
        const auto row_at = [&](Index turn) { return matrix.stored_row(first + place_of(turn)); };
        const auto locate = [&](Index turn, const Real** rows) {
            if constexpr (std::is_same_v<Real, float>)
                for (Index i = 0; halves && i < height; ++i) {
                    float* copy = &converted[(turn + i) % (2 * height) * stride];
                    convert(row_at(turn + i), row_at(turn + i + height), copy), rows[i] = copy;
                }
            for (Index i = 0; !halves && i < height; ++i) rows[i] = X.data + row_at(turn + i) * X.row_stride;
        };
        const Real **rows = pointers[0], **ahead = pointers[1];
        locate(0, rows);
        for (Index turn = 0; turn < count; turn += height, std::swap(rows, ahead)) {
            const Index present = std::min(height, count - turn), padded = (present + 7) / 8 * 8;
            locate(turn + height, ahead);
            for (Index i = 0; i < present; ++i) places[i] = place_of(turn + i);
            if (theta) score(kernels, mask, rows, ahead, padded);
            step(Places{places, 0, present}, values.data());
            std::fill(values.data() + present * width, values.data() + padded * width, 0.0);
            if (sums) rmatvec(kernels, rows, ahead, padded);
        }
    }

    void convert(Index row, Index later, float* __restrict copy) const {
        halves->prefetch_row(later);
        const Half* x = halves->data + row * halves->row_stride;
        for (Index j = 0; j < n; ++j) copy[j] = x[j];
    }

    // In a pass with both products, each prefetches half of the next tile.
    template <int Lanes>
    void score(const RowKernels<Lanes, Real>& kernels, Vector<Lanes> mask, const Real** rows, const Real** ahead,
               Index count) {
        for (Index k = 0; k < width; ++k)
            for (Index i = 0; i < count; ++i) values[i * width + k] = matrix.constant * theta[n * width + k];
        for (Index i = 0; i < count; i += 4) {
            double* scores = &values[i * width];
            if (width == 1 && sums) {
                kernels.template score<1, 2>(rows + i, ahead + i / 2, weights.data(), mask, 1, scores);
                continue;
            }
            Index k = 0;
            const auto in_groups_of = [&](auto size) {
                for (; k + size <= width; k += size)
                    kernels.template score<size, (size > 1 ? 2 : 4)>(rows + i, ahead + i + (size > 1 && k ? 2 : 0),
                                                                     &weights[k * stride], mask, width, scores + k);
            };
            if constexpr (vector_registers<Lanes> == 32) in_groups_of(Count<5>{}), in_groups_of(Count<3>{});
            in_groups_of(Count<2>{}), in_groups_of(Count<1>{});
        }
    }

    template <int Lanes>
    void rmatvec(const RowKernels<Lanes, Real>& kernels, const Real** rows, const Real** ahead, Index count) {
        for (Index k = 0; k < width; ++k) {
            double total = 0;
            for (Index i = 0; i < count; i += 2) total += values[i * width + k] + values[(i + 1) * width + k];
            sums[n * width + k] += matrix.constant * total;
        }
        for (Index i = 0; i < count; i += width > 1 ? 8 : 4) {
            const double* factors = &values[i * width];
            if (width > 1) {
                theta ? kernels.template rmatvec<8, 0>(rows + i, ahead + i, factors, width, totals.data())
                      : kernels.template rmatvec<8, 8>(rows + i, ahead + i, factors, width, totals.data());
            } else if (theta) {
                kernels.template rmatvec<4, 2>(rows + i, ahead + (count + i) / 2, factors, Count<1>{}, totals.data());
            } else {
                kernels.template rmatvec<4, 4>(rows + i, ahead + i, factors, Count<1>{}, totals.data());
            }
        }
    }
};

FC_KERNELS_END

RowPass(const Matrix&, const Dense<Half>&, Index, const double*, double*) -> RowPass<float>;

}  // namespace fc
