// Compensated sums, which keep their rounding errors in a second double (Ogita, Rump and Oishi, SIAM J. Sci. Comput.
// 2005). They need no `long double`, so they are equally accurate on every platform.
#pragma once

#include "simd/elementary.hpp"

namespace fc {
FC_KERNELS_BEGIN

// Knuth's TwoSum: adds `term` to `sum`, and the rounding error of that addition to `error`.
inline void add_exactly(double term, double& sum, double& error) {
    const double next = sum + term, taken = next - sum;
    error += (sum - (next - taken)) + (term - taken);
    sum = next;
}

// The first 26 significant bits of a number. The product of two such parts is exact.
inline double leading_part(double x) { return same_bits<double>(same_bits<std::uint64_t>(x) >> 27 << 27); }

struct CompensatedSum {
    double sum = 0, error = 0;

    void add(double term) { add_exactly(term, sum, error); }

    // Good to about 77 bits, whether or not the compiler fuses a product with a sum.
    void add_product(double a, double b) {
        const double a_head = leading_part(a), b_head = leading_part(b);
        add(a_head * b_head);
        add(a_head * (b - b_head) + (a - a_head) * b);
    }

    double value() const { return sum + error; }
};

// Adds shift . w to each intercept in theta's last row. With a large shift, most digits of that sum cancel.
inline void shift_intercepts(const double* shift, Index n_columns, Index width, double* theta) {
    for (Index k = 0; k < width; ++k) {
        CompensatedSum total{theta[n_columns * width + k]};
        for (Index j = 0; j < n_columns; ++j) total.add_product(shift[j], theta[j * width + k]);
        theta[n_columns * width + k] = total.value();
    }
}

FC_KERNELS_END
}  // namespace fc
