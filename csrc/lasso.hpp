// Coordinate descent on a quadratic plus sum of thresholds[v] * |x[v]|.
//
// A sweep returns the largest violation of optimality that it met, in units of the gradient.
#pragma once

#include <cmath>

#include "simd.hpp"

namespace fc {

FC_KERNELS_BEGIN

// The best change of one coordinate.
inline double lasso_step(double x, double slope, double curvature, double threshold, double& violation) {
    if (!(curvature > 0)) return 0;
    const double pull = curvature * x - slope;
    const double step = std::fabs(pull) <= threshold ? -x : -(slope + std::copysign(threshold, pull)) / curvature;
    violation = larger(violation, curvature * std::fabs(step));
    return step;
}

// With the Hessian written out. `gradient` is kept up to date.
inline double descend_gram(const double* hessian, Index size, const double* thresholds, int sweeps,
                             double* x, double* __restrict gradient) {
    return vectorised([&](auto) {
        double violation = 0;
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            violation = 0;
            for (Index v = 0; v < size; ++v) {
                const double* row = hessian + v * size;
                const double step = lasso_step(x[v], gradient[v], row[v], thresholds[v], violation);
                if (step == 0) continue;
                x[v] += step;
                for (Index other = 0; other < size; ++other) gradient[other] += step * row[other];
            }
        }
        return violation;
    });
}

// A quadratic in `width` coefficients per column, given by CSC columns and the rows' curvature.
// Variable v belongs to column v / width and output v % width. The intercepts follow every step
// optimally, which centres the columns without making them dense.
struct ColumnModel {
    const Index* starts;
    const std::int32_t* rows;
    const double* values;
    Index n_rows, width;
    const double* curvature;  // width x n_rows
    const double* shares;     // softmax only: the probabilities, laid out like the curvature
    const double *gradient, *diagonal, *start;  // per variable, at zero step
    const double *crossed, *drag;  // per variable: its Hessian with the intercepts, and their response
    double threshold, ridge;
    double *step, *intercept_step;
    double* score_changes;  // width x n_rows, without the intercepts' part
    double* mean_changes;   // softmax only: each row's expected score change
};

inline double descend_columns(const ColumnModel& model, const Index* order, Index count) {
    return vectorised([&](auto lanes) {
        double violation = 0;
        for (Index place = 0; place < count; ++place) {
            const Index v = order[place], width = model.width, column = v / width;
            const Index size = model.starts[column + 1] - model.starts[column], offset = v % width * model.n_rows;
            const std::int32_t* rows = model.rows + model.starts[column];
            const double *values = model.values + model.starts[column], *curvature = model.curvature + offset;
            double *changes = model.score_changes + offset, *means = model.mean_changes;

            const auto sum_over_column = [&](auto term) {
                double sums[4] = {};
                Index at = 0;
                for (; at + 4 <= size; at += 4) {
                    prefetch(values + at + 128), prefetch(rows + at + 128);
                    for (int k = 0; k < 4; ++k) sums[k] += values[at + k] * term(rows[at + k]);
                }
                for (; at < size; ++at) sums[0] += values[at] * term(rows[at]);
                return (sums[0] + sums[1]) + (sums[2] + sums[3]);
            };
            double slope = model.gradient[v] + model.ridge * model.step[v] +
                           dot<lanes>(model.crossed + v * width, model.intercept_step, width);
            slope += model.shares ? sum_over_column([=](Index i) { return curvature[i] * (changes[i] - means[i]); })
                                  : sum_over_column([=](Index i) { return curvature[i] * changes[i]; });

            const double x = model.start[v] + model.step[v];
            const double step = lasso_step(x, slope, model.diagonal[v], model.threshold, violation);
            if (step == 0) continue;
            model.step[v] = step == -x ? -model.start[v] : model.step[v] + step;
            for (Index k = 0; k < width; ++k) model.intercept_step[k] -= step * model.drag[v * width + k];
#pragma GCC unroll 4
            for (Index at = 0; at < size; ++at) changes[rows[at]] += step * values[at];
            if (model.shares)
                for (Index at = 0; at < size; ++at)
                    means[rows[at]] += step * values[at] * model.shares[offset + rows[at]];
        }
        return violation;
    });
}

FC_KERNELS_END
}  // namespace fc
