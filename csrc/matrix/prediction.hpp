// Prediction: scores for a few rows, with no set-up cost, and two-class probabilities.
#pragma once

#include "loss/registry.hpp"
#include "simd/half.hpp"

namespace fc {

// scores = X coef' + intercept. Returns whether all are finite. Strides are counted in entries.
template <class Real>
inline bool score_few(const Real* X, Index n_rows, Index n_columns, Index down, Index across, const double* coef,
                      const double* intercept, Index width, double* scores) {
    bool finite = true;
    for (Index i = 0; i < n_rows; ++i)
        for (Index k = 0; k < width; ++k) {
            const Real* x = X + i * down;
            const double* w = coef + k * n_columns;
            double sums[4] = {};  // they hide the latency of the additions
            Index j = 0;
            for (; j + 4 <= n_columns; j += 4)
                for (int lane = 0; lane < 4; ++lane) sums[lane] += x[(j + lane) * across] * w[j + lane];
            for (; j < n_columns; ++j) sums[0] += x[j * across] * w[j];
            scores[i * width + k] = (sums[0] + sums[1]) + (sums[2] + sums[3]) + intercept[k];
            finite &= std::isfinite(scores[i * width + k]);
        }
    return finite;
}

// A class's probability is the logistic loss's dual variable for a row of the other class.
inline void two_class_probabilities(const double* __restrict scores, Index count, double* __restrict out) {
    vectorised([=](auto) {
        for (Index i = 0; i < count; ++i) {
            out[2 * i] = Logistic{}.at(scores[i]).alpha;
            out[2 * i + 1] = Logistic{}.at(-scores[i]).alpha;
        }
    });
}

}  // namespace fc
