// A problem small enough to be copied into cache, and the linear algebra of a Newton step on it.
#pragma once

#include "simd/simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

// The matrix A, whose rows are those of X times their labels, stored by columns. It is padded with zeros to whole
// vectors and to a multiple of four columns.
struct SignedRows {
    Index height, side, width;  // padded rows; columns with the constant one; padded columns
    Numbers entries;

    SignedRows(const double* rows, const double* signed_costs, Index n_rows, Index side)
        : height((n_rows + 7) / 8 * 8), side(side), width((side + 3) / 4 * 4), entries(height * width) {
        for (Index top = 0; top < n_rows; top += 8)
            for (Index j = 0; j < side; ++j)
                for (Index i = top; i < std::min(top + 8, n_rows); ++i)
                    entries[j * height + i] = std::copysign(1.0, signed_costs[i]) * rows[i * side + j];
    }

    const double* column(Index j) const { return entries.data() + j * height; }

    // out = A theta, where theta is padded too.
    void multiply(const double* theta, double* __restrict out) const {
        std::fill_n(out, height, 0.0);
        vectorised([&](auto) {
            for (Index j = 0; j < width; j += 4) {
                const double *a = column(j), t[4] = {theta[j], theta[j + 1], theta[j + 2], theta[j + 3]};
                for (Index i = 0, n = height; i < n; ++i)
                    out[i] += t[0] * a[i] + t[1] * a[n + i] + t[2] * a[2 * n + i] + t[3] * a[3 * n + i];
            }
        });
    }

    // out = A' factors
    void rmatvec(const double* factors, double* out) const {
        vectorised([&](auto lanes) {
            for (Index j = 0; j < width; j += 4) {
                Vector<lanes> sums[4] = {};
                for (Index i = 0; i < height; i += lanes)
                    for (int c = 0; c < 4; ++c) sums[c] += load<lanes>(column(j + c) + i) * load<lanes>(factors + i);
                for (int c = 0; c < 4; ++c) out[j + c] = add_lanes<lanes>(sums[c]);
            }
        });
    }

    // The lower triangle of A' diag(weights) A, in rows that are `width` long.
    void gram(const double* weights, double* out) const {
        vectorised([&](auto lanes) {
            constexpr int across = lanes == 8 ? 4 : 2;  // as many sums as the registers hold
            for (Index j = 0; j < width; j += 4)
                for (Index k = 0; k < j + 4; k += across) {
                    Vector<lanes> sums[4][across] = {};
                    for (Index i = 0; i < height; i += lanes) {
                        Vector<lanes> weighted[across];
                        for (int c = 0; c < across; ++c)
                            weighted[c] = load<lanes>(column(k + c) + i) * load<lanes>(weights + i);
                        for (int r = 0; r < 4; ++r)
                            for (int c = 0; c < across; ++c) sums[r][c] += load<lanes>(column(j + r) + i) * weighted[c];
                    }
                    for (int r = 0; r < 4; ++r)
                        for (int c = 0; c < across; ++c) out[(j + r) * width + k + c] = add_lanes<lanes>(sums[r][c]);
                }
        });
    }
};

// The Cholesky factor of I + A' diag(weights) A, where I leaves out the intercept.
struct NewtonSystem {
    Index side, width;
    Numbers lower, inverse_pivots;

    explicit NewtonSystem(const SignedRows& A)
        : side(A.side), width(A.width), lower(width * width), inverse_pivots(side) {}

    void factorise(const SignedRows& A, const double* weights) {
        constexpr double rounding = 4e-16;  // a direction with a smaller relative pivot gets no step
        A.gram(weights, lower.data());
        vectorised([&](auto lanes) {
            for (Index j = 0; j < side; ++j) {
                double* row = &lower[j * width];
                const double diagonal = row[j] + (j < side - 1), pivot = diagonal - dot<lanes>(row, row, j);
                inverse_pivots[j] = pivot <= rounding * diagonal ? 0 : 1 / std::sqrt(pivot);
                for (Index k = j + 1; k < side; ++k) {
                    double* below = &lower[k * width];
                    below[j] = (below[j] - dot<lanes>(row, below, j)) * inverse_pivots[j];
                }
            }
        });
    }

    void solve_in_place(double* x) const {
        vectorised([&](auto lanes) {
            for (Index j = 0; j < side; ++j) x[j] = (x[j] - dot<lanes>(&lower[j * width], x, j)) * inverse_pivots[j];
            for (Index j = side - 1; j >= 0; --j) {
                const double solved = x[j] *= inverse_pivots[j];
                for (Index k = 0; k < j; ++k) x[k] -= solved * lower[j * width + k];
            }
        });
    }
};

FC_KERNELS_END
}  // namespace fc
