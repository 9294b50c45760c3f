// Coordinate descent on the loss itself, for one output. Each step measures its column's curvature as it reads it,
// so the rows' derivatives may be renewed between sweeps. The intercept follows every step optimally.
#pragma once

#include "solvers/lasso.hpp"

namespace fc {
FC_KERNELS_BEGIN

// The two derivatives of a row's loss. A step moves the slope along the curvature.
struct RowDerivatives {
    float slope, curvature;
};

struct ColumnDerivatives {
    double slope, curvature, crossed;  // the last is the second derivative by the column and the intercept
};

inline ColumnDerivatives derivatives_of(Column column, const RowDerivatives* rows) {
    constexpr Index longest = 1024;  // of the sums that are left to single precision
    double slope = 0, curvature = 0, crossed = 0;
    for (Index at = 0; at < column.size; at += longest) {
        float slopes[2] = {}, curvatures[2] = {}, crosses[2] = {};
        for_each_entry(column.entries + at, std::min(longest, column.size - at), [&](int k, const Entry& entry) {
            const float curved = entry.value * rows[entry.row].curvature;
            slopes[k % 2] += entry.value * rows[entry.row].slope;
            curvatures[k % 2] += curved * entry.value, crosses[k % 2] += curved;
        });
        slope += slopes[0] + slopes[1], curvature += curvatures[0] + curvatures[1], crossed += crosses[0] + crosses[1];
    }
    return {slope * column.unit, curvature * column.unit * column.unit, crossed * column.unit};
}

struct CoordinateNewton {
    ScaledColumns columns;  // of which it reads the given ones
    const Index* slots;     // each variable's column
    const PenaltyTerm* terms;
    double *x, *diagonal;
    double row_unit;  // of which the rows' derivatives are multiples
    double response;  // the inverse of the intercept's curvature, in that unit

    // Fetches in three stages, since each one holds the address of the next.
    void prefetch_variables(Index far, Index middle, Index near) const {
        prefetch(slots + far), prefetch(terms + far), prefetch(x + far);
        prefetch(columns.starts + slots[middle]), prefetch(columns.norms + slots[middle]);
        columns.given_column(slots[near]).prefetch_start();
    }
};

// Writes the violation that each visit met or, for a variable that stays at zero, minus its distance from entering.
inline void sweep_newton(const CoordinateNewton& shared, RowDerivatives* rows, double* intercept_step,
                         const Index* order, Index count, double over_relaxation, double* violations) {
    constexpr double rounding = 1e-4;  // of a curvature, which centring could otherwise leave negative
    vectorised([&](auto) {
        const CoordinateNewton model = shared;
        double intercept = *intercept_step;
        for (Index place = 0; place < count; ++place) {
            const auto later = [&](Index ahead) { return order[std::min(place + ahead, count - 1)]; };
            model.prefetch_variables(later(6), later(4), later(2));
            const Index v = order[place];
            const Column column = model.columns.given_column(model.slots[v]);
            const ColumnDerivatives own = derivatives_of(column, rows);
            const PenaltyTerm term = model.terms[v];
            const double x = model.x[v], mean = own.crossed * model.response;
            const double slope = model.row_unit * (own.slope + own.crossed * intercept) + term.ridge * x;
            violations[place] = std::fabs(slope) - term.threshold;
            if (x == 0 && violations[place] <= 0) continue;

            const double centred = larger(own.curvature - own.crossed * mean, rounding * own.curvature);
            const double curvature = model.diagonal[v] = model.row_unit * centred + term.ridge + tiny;
            double change = lasso_step(x, slope, curvature, term.threshold);
            violations[place] = curvature * std::fabs(clip(change, term.low - x, term.high - x));
            if (x * (x + over_relaxation * change) > 0) change *= over_relaxation;
            model.x[v] = clip(x + change, term.low, term.high);

            intercept -= (model.x[v] - x) * mean;
            const float scaled = float((model.x[v] - x) * column.unit);
            column.for_each([=](Index i, float value) { rows[i].slope += scaled * value * rows[i].curvature; });
        }
        *intercept_step = intercept;
    });
}

FC_KERNELS_END
}  // namespace fc
