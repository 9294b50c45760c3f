// Coordinate descent with one-dimensional Newton steps, for an L1 problem with one output. Each step computes its
// column's curvature as it reads the column, so the rows' derivatives may be recomputed between sweeps. The intercept
// is kept optimal after every step.
#pragma once

#include "solvers/lasso.hpp"

namespace fc {
FC_KERNELS_BEGIN

// The first two derivatives of a row's loss. A step adds curvature * (change of score) to the slope.
struct RowDerivatives {
    float slope, curvature;
};

struct ColumnDerivatives {
    double slope, curvature, crossed;  // `crossed` is the mixed derivative by column and intercept
};

inline ColumnDerivatives derivatives_of(Column column, const RowDerivatives* rows) {
    constexpr Index longest = 1024;  // entries that are summed in single precision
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
    ScaledColumns columns;  // only the unscaled columns are read
    const Index* slots;     // each variable's column
    const PenaltyTerm* terms;
    double *x, *diagonal;
    double row_unit;  // the rows' derivatives are stored divided by this
    double response;  // 1 / the intercept's curvature, in the same unit

    // Prefetches in three stages, since each stage loads the address that the next one needs.
    void prefetch_variables(Index far, Index middle, Index near) const {
        prefetch(slots + far), prefetch(terms + far), prefetch(x + far);
        prefetch(columns.starts + slots[middle]), prefetch(columns.norms + slots[middle]);
        columns.given_column(slots[near]).prefetch_start();
    }
};

// One sweep. For each visit it writes the KKT violation or, for a variable that stays at zero, |slope| - threshold.
inline void sweep_newton(const CoordinateNewton& shared, RowDerivatives* rows, double* intercept_step,
                         const Index* order, Index count, double over_relaxation, double* violations) {
    constexpr double rounding = 1e-4;  // the least share of a curvature that centring may leave
    vectorised([&](auto) {
        const CoordinateNewton model = shared;
        double intercept = *intercept_step;
        for (Index place = 0; place < count; ++place) {
            const auto later = [&](Index ahead) { return order[std::min(place + ahead, count - 1)]; };
            model.prefetch_variables(later(6), later(4), later(2));
            const Index v = order[place];
            const Column column = model.columns.given_column(model.slots[v]);
            const ColumnDerivatives sums = derivatives_of(column, rows);
            const PenaltyTerm term = model.terms[v];
            const double x = model.x[v], mean = sums.crossed * model.response;
            const double slope = model.row_unit * (sums.slope + sums.crossed * intercept) + term.ridge * x;
            violations[place] = std::fabs(slope) - term.threshold;
            if (x == 0 && violations[place] <= 0) continue;

            const double centred = larger(sums.curvature - sums.crossed * mean, rounding * sums.curvature);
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
