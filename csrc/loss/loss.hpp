// A loss with its rows' labels or targets, costs and offsets, summed over a range of rows. It never reads X.
//
// Per-row arrays have `width` numbers to a row and start at the first row of the range.
// A row's dual is minus the derivative of its weighted loss by its score: y cost alpha, for a margin loss.
#pragma once

#include "loss/registry.hpp"
#include "loss/softmax.hpp"
#include "simd/compensated.hpp"

namespace fc {

struct Loss : Formulas {
    int number;  // in the registry
    bool has_flat_region;
    Index width;
    const double* costs;         // for a margin loss, their sign is the label
    const std::int32_t* labels;  // for softmax, or null
    const double* targets;       // for a regression, or null
    const double* offsets;       // added to the scores, or null
    const double* multipliers;   // for a Huberised loss, or null: the rows' dual variables at the kink
};

struct Line {
    double value, slope, curvature;
};

// Returns the summed loss, and fills in whichever of the duals and the curvature is not null.
double evaluate(const Loss& loss, Index first, Index count, const double* scores, double* duals, double* curvature,
                Numbers& scratch);

// The summed loss at scores + length * change, with its two derivatives by length.
Line along(const Loss& loss, Index first, Index count, const double* scores, const double* change, double length);

// The rows' part of the dual objective: minus infinity if any dual lies outside its domain.
double dual_value(const Loss& loss, Index first, Index count, const double* duals);

FC_KERNELS_BEGIN

inline double best_intercept(const Loss& loss, double negative, double positive) {
    return with_formulas(loss.number, loss, [=](auto formulas) { return formulas.best_intercept(negative, positive); });
}

// Multiplies each row's change of scores by that row's Hessian, in place.
inline void apply_row_hessians(const double* curvature, Index count, Index width, double* change) {
    vectorised([=](auto lanes) {
        for (Index i = 0; width == 1 && i < count; ++i) change[i] *= curvature[i];
        for (Index at = 0; width > 1 && at < count * width; at += width)
            softmax::apply_hessian<lanes>(curvature + at, width, change + at);
    });
}

// The least and the greatest value that each dual of a regression may take.
inline void dual_ranges(const Loss& loss, Index count, double* low, double* high) {
    with_regression(loss.number, loss, [&](auto formulas) {
        for (Index i = 0; i < count; ++i) {
            const Range range = formulas.dual_range(loss.targets[i]);
            low[i] = loss.costs[i] * range.low, high[i] = loss.costs[i] * range.high;
        }
    });
}

// Sums each column of a table with compensated sums, and returns the sum of all absolute values.
inline double column_totals(const double* table, Index count, Index width, double* totals) {
    constexpr Index independent_sums = 32;  // per column, to fill a vector and hide the latency of additions
    const Index span = independent_sums * width, size = count * width;
    std::vector<double> work(3 * span);
    vectorised([=, sums = work.data()](auto) {
        double *errors = sums + span, *sizes = errors + span;
        for (Index start = 0; start < size; start += span) {
            const Index length = std::min(span, size - start);
            FC_INDEPENDENT_ROWS
            for (Index at = 0; at < length; ++at) {
                const double term = table[start + at];
                add_exactly(term, sums[at], errors[at]), sizes[at] += std::fabs(term);
            }
        }
    });
    for (Index k = 0; k < width; ++k) {
        CompensatedSum total;
        for (Index at = k; at < 2 * span; at += width) total.add(work[at]);
        totals[k] = total.value();
    }
    return sum<2>(&work[2 * span], span);
}

FC_KERNELS_END
}  // namespace fc
