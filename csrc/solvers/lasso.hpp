// Coordinate descent with soft thresholding, for the subproblem of a proximal Newton step:
//
//     minimise g'd + d'Hd / 2 + sum of thresholds[v] * |x[v] + d[v]|.
//
// See Friedman, Hastie and Tibshirani (J. Stat. Softw. 2010), and Yuan, Ho and Lin (JMLR 2012).
// A sweep returns the largest violation of optimality that it met, in units of the gradient.
#pragma once

#include "simd/simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

// The best change of one coordinate: soft(z, threshold) / curvature - x.
inline double lasso_step(double x, double slope, double curvature, double threshold, double& violation) {
    if (!(curvature > 0)) return 0;
    const double z = curvature * x - slope;
    const double step = std::fabs(z) <= threshold ? -x : -(slope + std::copysign(threshold, z)) / curvature;
    violation = larger(violation, curvature * std::fabs(step));
    return step;
}

// With the Hessian written out. `gradient` is kept up to date.
inline double descend_gram(const double* hessian, Index size, const double* thresholds, const double* low,
                           const double* high, int sweeps, double* x, double* __restrict gradient) {
    return vectorised([&](auto) {
        double violation = 0;
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            violation = 0;
            for (Index v = 0; v < size; ++v) {
                const double* row = hessian + v * size;
                const double free = lasso_step(x[v], gradient[v], row[v], thresholds[v], violation);
                const double step = low ? clip(free, low[v] - x[v], high[v] - x[v]) : free;
                if (step == 0) continue;
                x[v] = low ? clip(x[v] + free, low[v], high[v]) : x[v] + step;
                for (Index other = 0; other < size; ++other) gradient[other] += step * row[other];
            }
        }
        return violation;
    });
}

// What becomes of a row in the scaled copy of the columns. Both numbers arrive in one read of memory.
struct RowScale {
    float factor;
    std::int32_t place;  // negative if the row is left out
};

// A sparse column in single precision. Its values are in multiples of `unit`, so that they cannot overflow.
struct Column {
    const std::int32_t* rows;
    const float* values;
    Index size;
    double unit;

    // Of term(row, value).
    template <class Term>
    double sum(Term term) const {
        constexpr Index ahead = 128;  // entries, which take about as long as a read from memory
        double sums[4] = {};
        Index at = 0;
        for (; at + 8 <= size; at += 8) {
            prefetch(values + at + ahead), prefetch(rows + at + ahead);
#pragma GCC unroll 8
            for (int k = 0; k < 8; ++k) sums[k % 4] += term(rows[at + k], double{values[at + k]});
        }
        for (; at < size; ++at) sums[0] += term(rows[at], double{values[at]});
        return unit * ((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }

    template <class Visitor>
    void for_each(Visitor visit) const {
#pragma GCC unroll 4
        for (Index at = 0; at < size; ++at) visit(rows[at], double{values[at]});
    }

    void prefetch_start() const {
        const Index count = std::min(size, Index{128});
        for (Index at = 0; at < count + 15; at += 16) prefetch(rows + at), prefetch(values + at);
    }
};

// What a column's scaled copy holds.
struct ColumnSums {
    double unit;
    double typical_value;         // the root mean square of the given entries
    double crossed;               // the copy's product with the rows' factors
    double squares, all_squares;  // of the copy, and of one with no row left out
};

// CSC columns, and room for a copy of each with some rows left out and the others scaled.
struct ScaledColumns {
    const Index* starts;
    const std::int32_t* given_rows;
    const double* given_values;
    std::int32_t* rows;
    float* values;
    Index* sizes;
    ColumnSums* sums;

    Column operator[](Index j) const { return {rows + starts[j], values + starts[j], sizes[j], sums[j].unit}; }
};

// Copies the chosen columns. The rows' factors are in multiples of `row_unit`.
inline void scale_columns(const ScaledColumns& shared, const RowScale* scales, double row_unit, const Index* chosen,
                          Index count) {
    vectorised([&](auto lanes) {
        const ScaledColumns columns = shared;
        for (const Index* j = chosen; j < chosen + count; ++j) {
            const Index first = columns.starts[*j], end = columns.starts[*j + 1];
            const Index later = columns.starts[*std::min(j + 1, chosen + count - 1)];
            const double* given = columns.given_values + first;
            prefetch(columns.given_values + later), prefetch(columns.given_rows + later);
            const double norm = std::sqrt(larger(dot<lanes>(given, given, end - first), tiny)), inverse = 1 / norm;
            Index kept = first, at = first;
            double crossed[2] = {}, squares[2] = {}, all[2] = {};  // two of each hide the latency of additions
            const auto copy_entry = [&](int k) {
                const RowScale scale = scales[columns.given_rows[at]];
                const float rounded = float(columns.given_values[at++] * inverse) * scale.factor;
                const double value = rounded, if_kept = value * (scale.place >= 0);
                columns.rows[kept] = scale.place, columns.values[kept] = rounded, kept += scale.place >= 0;
                crossed[k] += if_kept * scale.factor, squares[k] += if_kept * value, all[k] += value * value;
            };
            while (at + 2 <= end) copy_entry(0), copy_entry(1);
            if (at < end) copy_entry(0);
            const double unit = norm * row_unit, typical = norm / std::sqrt(larger(double(end - first), 1.));
            columns.sizes[*j] = kept - first;
            columns.sums[*j] = {unit, typical, (crossed[0] + crossed[1]) * unit * row_unit,
                                (squares[0] + squares[1]) * unit * unit, (all[0] + all[1]) * unit * unit};
        }
    });
}

// One coefficient of a `ColumnModel`. It fills a cache line, since they are visited in a random order.
struct Variable {
    Column column;
    Index offset;     // of its output's rows
    double gradient;  // at zero step
    double start;
    double proximal;  // curvature that is added to the rows', to keep its step short
};

// A quadratic in some coefficients of sparse columns, each for one of `width` outputs.
// The intercepts follow every step optimally, which centres the columns without making them dense.
// With one output, the rows have been scaled by the roots of their curvature, so a step reads one number to a row.
struct ColumnModel {
    Index n_rows, width;
    const double* curvature;  // width x n_rows; only softmax reads it
    const double* shares;     // softmax only: the probabilities, laid out like the curvature
    const double* response;   // the inverse of the intercepts' own Hessian
    double threshold, ridge, damping;
    double radius;  // how far a variable's first step may move the scores of its rows
    Variable* variables;
    double *diagonal, *crossed;  // per variable: its Hessian with itself, and with the intercepts
    double* column_means;        // response * crossed: for one output, the column's curvature-weighted mean
    double *step, *intercept_step;
    double* score_changes;  // width x n_rows, scaled as the rows are, and without the intercepts' part
    double* mean_changes;   // softmax only: each row's expected score change

    // The derivative by variable v at the present step, without the proximal term.
    double slope(Index v) const {
        const Variable& variable = variables[v];
        const double *weights = curvature + variable.offset, *changes = score_changes + variable.offset;
        const auto one_output = [=](Index i, double x) { return x * changes[i]; };
        const auto softmax = [&](Index i, double x) { return x * weights[i] * (changes[i] - mean_changes[i]); };
        double total = variable.gradient + ridge * step[v];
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

    // Calls visit(place, variable), and meanwhile fetches the variables that come next.
    template <class Visitor>
    void for_each(const Index* order, Index count, Visitor visit) const {
        for (Index place = 0; place < count; ++place) {
            const Index far = order[std::min(place + 4, count - 1)], near = order[std::min(place + 2, count - 1)];
            prefetch(variables + far), prefetch(step + far), prefetch(diagonal + far);
            prefetch(crossed + far * width), prefetch(column_means + far * width);
            variables[near].column.prefetch_start();
            visit(place, order[place]);
        }
    }
};

// Writes a softmax variable's Hessian with each intercept, and returns its Hessian with itself.
inline double measure_softmax(const ColumnModel& model, Column column, Index own, const double* row_diagonals,
                              double* crossed) {
    const double *curvature = model.curvature + own * model.n_rows, *diagonals = row_diagonals + own * model.n_rows;
    for (Index k = 0; k < model.width; ++k) {
        const double* shares = model.shares + k * model.n_rows;
        crossed[k] = k == own ? column.sum([=](Index i, double x) { return x * diagonals[i]; })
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
            const Index width = model.width, j = chosen[v] / width, own = chosen[v] % width;
            const ColumnSums sums = columns.sums[j];
            double *crossed = model.crossed + v * width, *means = model.column_means + v * width;
            crossed[0] = sums.crossed;
            const double squares =
                model.shares ? measure_softmax(model, columns[j], own, row_diagonals, crossed) : sums.squares;
            for (Index k = 0; k < width; ++k) means[k] = dot<lanes>(model.response + k * width, crossed, width);
            const double centred = larger(squares - dot<lanes>(crossed, means, width), 0.) + model.damping * squares;

            // A column has too little curvature if most was in the rows left out, or if its rows are far from the
            // margin on either side. What is added for the latter vanishes at the optimum.
            const double missing = model.shares ? 0 : larger(sums.all_squares - 2 * squares, 0.);
            const double violation = start[v] == 0 ? std::fabs(gradient[v]) - model.threshold
                                                   : std::fabs(gradient[v] + std::copysign(model.threshold, start[v]));
            const double proximal = larger(missing, violation * sums.typical_value / model.radius - squares);
            model.diagonal[v] = model.ridge + (squares + proximal > 0 ? centred + proximal : 1);
            model.variables[v] = {columns[j], own * model.n_rows, gradient[v], start[v], proximal};
        }
    });
}

// Writes the violation that each visit met. Steps that keep their sign are stretched by `over_relaxation`.
inline void descend_columns(const ColumnModel& shared, const Index* order, Index count, double over_relaxation,
                            double* violations) {
    vectorised([&](auto) {
        const ColumnModel model = shared;
        model.for_each(order, count, [&](Index place, Index v) {
            const double start = model.variables[v].start, x = start + model.step[v];
            const double slope = model.slope(v) + model.variables[v].proximal * model.step[v];
            double change = lasso_step(x, slope, model.diagonal[v], model.threshold, violations[place] = 0);
            if (change == 0) return;
            if (x * (x + over_relaxation * change) > 0) change *= over_relaxation;
            model.step[v] = change == -x ? -start : model.step[v] + change;
            model.follow(v, change);
        });
    });
}

// Moves each slope that is past the threshold back inside it, by `over_relaxation` times the excess but no further
// than zero, and writes the excess. This is the relaxation method of Agmon (1954) and Motzkin and Schoenberg (1954).
inline void project_columns(const ColumnModel& shared, const Index* order, Index count, double over_relaxation,
                            double* violations) {
    vectorised([&](auto) {
        const ColumnModel model = shared;
        model.for_each(order, count, [&](Index place, Index v) {
            const double slope = model.slope(v), excess = larger(std::fabs(slope) - model.threshold, 0.);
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
