// Coordinate descent on a quadratic plus sum of thresholds[v] * |x[v]|.
//
// A sweep returns the largest violation of optimality that it met, in units of the gradient, and
// the sum of curvature * step^2, which is at most twice the decrease.
#pragma once

#include <cmath>

#include "simd.hpp"

namespace fc {

struct Progress {
    double violation, decrease;
};

FC_KERNELS_BEGIN

// The best change of one coordinate.
inline double lasso_step(double x, double slope, double curvature, double threshold, Progress& progress) {
    if (!(curvature > 0)) return 0;
    const double pull = curvature * x - slope;
    const double step = std::fabs(pull) <= threshold ? -x : -(slope + std::copysign(threshold, pull)) / curvature;
    progress.violation = larger(progress.violation, curvature * std::fabs(step));
    progress.decrease += curvature * step * step;
    return step;
}

// With the Hessian written out. `gradient` is kept up to date.
inline Progress descend_gram(const double* hessian, Index size, const double* thresholds, int sweeps,
                             double* x, double* __restrict gradient) {
    return vectorised([&](auto) {
        Progress progress{};
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            progress = {};
            for (Index v = 0; v < size; ++v) {
                const double* row = hessian + v * size;
                const double step = lasso_step(x[v], gradient[v], row[v], thresholds[v], progress);
                if (step == 0) continue;
                x[v] += step;
                for (Index other = 0; other < size; ++other) gradient[other] += step * row[other];
            }
        }
        return progress;
    });
}

// A quadratic in `width` coefficients per column, given by CSC columns and the rows' curvature.
// Variable v belongs to column v / width and output v % width.
struct ColumnModel {
    const Index *starts, *rows;
    const double* values;
    Index n_rows, width;
    const double* curvature;  // width x n_rows
    const double* shares;     // softmax only: the probabilities, laid out like the curvature
    const double *gradient, *diagonal, *thresholds, *ridges;  // per variable, at zero step
    const double* start;
    double* step;
    double* score_changes;  // width x n_rows
    double* mean_changes;   // softmax only: each row's expected score change
};

inline Progress descend_columns(const ColumnModel& model, const Index* order, Index count) {
    return vectorised([&](auto) {
        Progress progress{};
        for (Index place = 0; place < count; ++place) {
            const Index v = order[place], column = v / model.width, offset = v % model.width * model.n_rows;
            const Index size = model.starts[column + 1] - model.starts[column];
            const Index* rows = model.rows + model.starts[column];
            const double *values = model.values + model.starts[column], *curvature = model.curvature + offset;
            double *changes = model.score_changes + offset, *means = model.mean_changes;

            double sums[2] = {model.gradient[v] + model.ridges[v] * model.step[v], 0};
            const auto bent = [&](Index at) {
                const Index i = rows[at];
                return values[at] * curvature[i] * (model.shares ? changes[i] - means[i] : changes[i]);
            };
            for (Index at = 0; at + 1 < size; at += 2) sums[0] += bent(at), sums[1] += bent(at + 1);
            if (size % 2) sums[0] += bent(size - 1);

            const double x = model.start[v] + model.step[v];
            const double step = lasso_step(x, sums[0] + sums[1], model.diagonal[v], model.thresholds[v], progress);
            if (step == 0) continue;
            model.step[v] = step == -x ? -model.start[v] : model.step[v] + step;
            for (Index at = 0; at < size; ++at) changes[rows[at]] += step * values[at];
            if (model.shares)
                for (Index at = 0; at < size; ++at)
                    means[rows[at]] += step * values[at] * model.shares[offset + rows[at]];
        }
        return progress;
    });
}

FC_KERNELS_END
}  // namespace fc
