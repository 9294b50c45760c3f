// Coordinate descent with soft thresholding, for the subproblem of a proximal Newton step:
//
//     minimise g'd + d'Hd / 2 + sum of thresholds[v] * |x[v] + d[v]|,  with low <= x + d <= high.
//
// See Friedman, Hastie and Tibshirani (J. Stat. Softw. 2010), and Yuan, Ho and Lin (JMLR 2012).
// A sweep returns the largest violation of optimality that it met, in units of the gradient.
#pragma once

#include "solvers/scaled_columns.hpp"

namespace fc {
FC_KERNELS_BEGIN

// The best change of one coordinate if it has no bounds: soft(z, threshold) / curvature - x.
inline double lasso_step(double x, double slope, double curvature, double threshold) {
    if (!(curvature > 0)) return 0;
    const double z = curvature * x - slope;
    return std::fabs(z) <= threshold ? -x : -(slope + std::copysign(threshold, z)) / curvature;
}

// Sweeps with an explicit Hessian. `gradient` is kept up to date. `low` and `high` may both be null.
inline double descend_gram(const double* hessian, Index size, const double* thresholds, const double* low,
                           const double* high, int sweeps, double* x, double* __restrict gradient) {
    return vectorised([&](auto) {
        double violation = 0;
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            violation = 0;
            for (Index v = 0; v < size; ++v) {
                const double* row = hessian + v * size;
                const double free = lasso_step(x[v], gradient[v], row[v], thresholds[v]);
                const double step = low ? clip(free, low[v] - x[v], high[v] - x[v]) : free;
                if (step == 0) continue;
                violation = larger(violation, row[v] * std::fabs(step));
                x[v] = low ? clip(x[v] + free, low[v], high[v]) : x[v] + step;
                for (Index other = 0; other < size; ++other) gradient[other] += step * row[other];
            }
        }
        return violation;
    });
}

// One coefficient's part of the penalty, and its bounds.
struct PenaltyTerm {
    double threshold, ridge, low, high;
};

// One coefficient of a `ColumnModel`. It fills exactly one cache line, since they are visited in a random order.
struct Variable {
    Column column;
    Index offset;     // where its output's rows begin in the per-row arrays
    double gradient;  // at zero step
    double start;
    double proximal;  // extra curvature that keeps its step short
    double padding = 0;
};

// A quadratic model in some coefficients of sparse columns, each of which belongs to one of `width` outputs. The
// intercepts are kept optimal after every step, which centres the columns without making them dense. With one output,
// the rows have been scaled by the square roots of their curvature, so a step reads one number per row.
struct ColumnModel {
    Index n_rows, width;
    const double* curvature;  // width x n_rows; only softmax reads it
    const double* shares;     // softmax only: the probabilities, laid out like the curvature
    const double* response;   // the inverse of the intercepts' block of the Hessian
    const PenaltyTerm* terms;
    double damping;
    double radius;  // how far a variable's first step may move the scores of its rows
    Variable* variables;
    double *diagonal, *crossed;  // per variable: its Hessian with itself, and with the intercepts
    double* column_means;        // response * crossed: for one output, the column's curvature-weighted mean
    double* step;
    double* intercept_step = nullptr;
    double* score_changes = nullptr;  // width x n_rows, scaled as the rows are, and without the intercepts' part
    double* mean_changes = nullptr;   // softmax only: each row's expected score change

    // A copy that writes to other arrays, for one of several parallel parts of a sweep. The means of the score changes
    // follow those changes in memory.
    ColumnModel writing_to(double* scores, double* intercepts) const {
        ColumnModel model = *this;
        model.intercept_step = intercepts, model.score_changes = scores, model.mean_changes = scores + width * n_rows;
        return model;
    }

    // Whether variable v is on a bound that keeps it from going down this slope.
    bool is_blocked(Index v, double start, double slope) const {
        return (slope < 0 && step[v] >= terms[v].high - start) | (slope > 0 && step[v] <= terms[v].low - start);
    }

    // The derivative by variable v at the present step, without the proximal term.
    double slope(Index v) const {
        const Variable& variable = variables[v];
        const double *weights = curvature + variable.offset, *changes = score_changes + variable.offset;
        const auto one_output = [=](Index i, double x) { return x * changes[i]; };
        const auto softmax = [&](Index i, double x) { return x * weights[i] * (changes[i] - mean_changes[i]); };
        double total = variable.gradient + terms[v].ridge * step[v];
        for (Index k = 0; k < width; ++k) total += crossed[v * width + k] * intercept_step[k];
        return total + (shares ? variable.column.sum(softmax) : variable.column.sum(one_output));
    }

    // Brings the intercepts and the scores up to date with a change of step[v].
    void follow(Index v, double change) const {
        const Column column = variables[v].column;
        const Index offset = variables[v].offset;
        const double scaled = change * column.unit;
        for (Index k = 0; k < width; ++k) intercept_step[k] -= change * column_means[v * width + k];
        column.for_each([=, changes = score_changes + offset](Index i, double x) { changes[i] += scaled * x; });
        if (shares) column.for_each([&](Index i, double x) { mean_changes[i] += scaled * x * shares[offset + i]; });
    }

    // Calls visit(place, variable), and meanwhile prefetches the variables that come next.
    template <class Visitor>
    void for_each(const Index* order, Index count, Visitor visit) const {
        for (Index place = 0; place < count; ++place) {
            const Index far = order[std::min(place + 4, count - 1)], near = order[std::min(place + 2, count - 1)];
            prefetch(variables + far), prefetch(step + far), prefetch(diagonal + far), prefetch(terms + far);
            prefetch(crossed + far * width), prefetch(column_means + far * width);
            variables[near].column.prefetch_start();
            visit(place, order[place]);
        }
    }
};

// Writes a softmax variable's Hessian with each intercept, and returns its Hessian with itself.
inline double measure_softmax(const ColumnModel& model, Column column, Index output, const double* row_diagonals,
                              double* crossed) {
    const double* curvature = model.curvature + output * model.n_rows;
    const double* diagonals = row_diagonals + output * model.n_rows;
    for (Index k = 0; k < model.width; ++k) {
        const double* shares = model.shares + k * model.n_rows;
        crossed[k] = k == output ? column.sum([=](Index i, double x) { return x * diagonals[i]; })
                                 : column.sum([=](Index i, double x) { return -x * curvature[i] * shares[i]; });
    }
    return column.unit * column.sum([=](Index i, double x) { return x * x * diagonals[i]; });
}

// Sets up the variables from `first` to `last`. Variable v is for column chosen[v] / width and output
// chosen[v] % width. Only softmax reads `row_diagonals`.
inline void measure_columns(const ColumnModel& model, const ScaledColumns& columns, const double* row_diagonals,
                            const Index* chosen, const double* gradient, const double* start, Index first, Index last) {
    vectorised([&](auto lanes) {
        for (Index v = first; v < last; ++v) {
            const Index width = model.width, j = chosen[v] / width, output = chosen[v] % width;
            const ScaledColumn& sums = columns.scaled[j];
            double *crossed = model.crossed + v * width, *means = model.column_means + v * width;
            crossed[0] = sums.crossed;
            const double squares =
                model.shares ? measure_softmax(model, sums.column, output, row_diagonals, crossed) : sums.squares;
            for (Index k = 0; k < width; ++k) means[k] = dot<lanes>(model.response + k * width, crossed, width);
            const double centred = larger(squares - dot<lanes>(crossed, means, width), 0.) + model.damping * squares;

            // A column's curvature is too small if most of it was in the rows that were left out, or if its rows are
            // far from the margin on either side. The proximal term for the second case is zero at the optimum.
            const double missing = model.shares ? 0 : larger(sums.all_squares - 2 * squares, 0.);
            const double threshold = model.terms[v].threshold;
            const double slope = start[v] == 0 ? gradient[v] - clip(gradient[v], -threshold, threshold)
                                               : gradient[v] + std::copysign(threshold, start[v]);
            const double violation = model.is_blocked(v, start[v], slope) ? 0 : std::fabs(slope);
            const double proximal = larger(missing, violation * sums.typical_value / model.radius - squares);
            model.diagonal[v] = model.terms[v].ridge + (squares + proximal > 0 ? centred + proximal : 1);
            model.variables[v] = {sums.column, output * model.n_rows, gradient[v], start[v], proximal};
        }
    });
}

// One sweep, which writes each visit's KKT violation. A step that keeps its variable's sign is over-relaxed.
inline void descend_columns(const ColumnModel& shared, double* scores, double* intercepts, const Index* order,
                            Index count, double over_relaxation, double* violations) {
    vectorised([&](auto) {
        const ColumnModel model = shared.writing_to(scores, intercepts);
        model.for_each(order, count, [&](Index place, Index v) {
            const PenaltyTerm term = model.terms[v];
            const double start = model.variables[v].start, step = model.step[v], x = start + step;
            const double low = term.low - start, high = term.high - start;
            const double slope = model.slope(v) + model.variables[v].proximal * step;
            double change = lasso_step(x, slope, model.diagonal[v], term.threshold);
            violations[place] = model.diagonal[v] * std::fabs(clip(change, low - step, high - step));
            if (violations[place] == 0) return;
            if (x * (x + over_relaxation * change) > 0) change *= over_relaxation;
            model.step[v] = clip(change == -x ? -start : step + change, low, high);
            model.follow(v, clip(change, low - step, high - step));
        });
    });
}

// Moves each slope that is past the threshold back inside it, by `over_relaxation` times the excess but no further
// than zero, and writes the excess. This is the relaxation method of Agmon (1954) and Motzkin and Schoenberg (1954).
inline void project_columns(const ColumnModel& shared, double* scores, double* intercepts, const Index* order,
                            Index count, double over_relaxation, double* violations) {
    vectorised([&](auto) {
        const ColumnModel model = shared.writing_to(scores, intercepts);
        model.for_each(order, count, [&](Index place, Index v) {
            const double slope = model.slope(v), beyond = larger(std::fabs(slope) - model.terms[v].threshold, 0.);
            const double excess = model.is_blocked(v, model.variables[v].start, slope) ? 0 : beyond;
            violations[place] = excess;
            if (excess == 0) return;
            const double change = -std::copysign(smaller(over_relaxation * excess, std::fabs(slope)), slope);
            model.step[v] += change / model.diagonal[v];
            model.follow(v, change / model.diagonal[v]);
        });
    });
}

FC_KERNELS_END
}  // namespace fc
