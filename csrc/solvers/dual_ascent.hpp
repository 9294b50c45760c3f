// One sweep of dual coordinate ascent under the L2 penalty. Row by row, it raises
//
//     sum of cost * dual_value(alpha) - |w|^2 / 2,  where w = X' duals.
//
// Coefficient j moves by rates[j] times each change of column j of X' duals. A rate below 1 adds a proximal
// term that holds w[j] near where the sweep found it. The method and its shrinking are from Hsieh, Chang, Lin,
// Keerthi and Sundararajan (ICML 2008); for smooth losses, see Shalev-Shwartz and Zhang (JMLR 2013).
#pragma once

#include "loss/loss.hpp"
#include "matrix/matrix.hpp"

namespace fc {

struct Ascent {
    const Index* order;
    Index count;
    const double* rates;        // the last one is the intercept's
    bool has_slow_columns;      // if not, all the other rates equal the first
    const double* row_squares;  // weighted by the rates
    double *theta, *duals;
    double* scores;  // at each row's last visit; only for a loss with a flat region
    double* gains;   // the squared length of each step, by its place in `order`
};

void ascend(const Matrix& matrix, const Loss& loss, const Ascent& ascent);

FC_KERNELS_BEGIN

// The rows multiplied by the rates. If all columns have one rate, the caller applies it instead, once per row.
template <class Storage>
struct AtRates {
    const Storage& storage;
    const Ascent& ascent;

    double shared_rate() const { return ascent.has_slow_columns ? 1 : ascent.rates[0]; }

    template <class Visitor>
    void for_each(Index row, Visitor visit) const {
        if (!ascent.has_slow_columns) return storage.for_each(row, visit);
        storage.for_each(row, [&, rates = ascent.rates](Index j, double value) { visit(j, rates[j] * value); });
    }
};

// Gives row i of a margin loss a new dual, and moves the coefficients with it. Returns the change.
template <class Storage>
inline double set_dual(const Storage& storage, const Matrix& matrix, const Ascent& ascent, Index i, double dual) {
    const double change = dual - ascent.duals[i];
    if (change == 0) return 0;
    const AtRates<Storage> rows{storage, ascent};
    double* weights = ascent.theta;
    ascent.duals[i] = dual;
    weights[matrix.n_columns] += ascent.rates[matrix.n_columns] * change;
    rows.for_each(matrix.stored_row(i),
                  [weights, step = rows.shared_rate() * change](Index j, double value) { weights[j] += step * value; });
    return change;
}

// The distribution over the classes that row i's duals stand for.
inline void read_distribution(const Loss& loss, const Ascent& ascent, Index i, double* p) {
    const double *duals = ascent.duals + i * loss.width, inverse_cost = 1 / loss.costs[i];
    for (Index k = 0; k < loss.width; ++k) p[k] = (0 - duals[k]) * inverse_cost;  // not -0, which `log` would misread
    p[loss.labels[i]] = larger(1 + p[loss.labels[i]], 0);
}

// The same as `set_dual`, for softmax. It overwrites p, and returns the squared length of the change.
template <int Lanes, class Storage>
inline double set_distribution(const Storage& storage, const Matrix& matrix, const Loss& loss, const Ascent& ascent,
                               Index i, double* p) {
    const AtRates<Storage> rows{storage, ascent};
    const Index width = loss.width;
    const double cost = loss.costs[i], intercept_rate = ascent.rates[matrix.n_columns], rate = rows.shared_rate();
    double *duals = ascent.duals + i * width, *intercepts = ascent.theta + matrix.n_columns * width, *change = p;
    p[loss.labels[i]] = 0;
    p[loss.labels[i]] = -sum<Lanes>(p, width);
    for (Index k = 0; k < width; ++k) {
        const double dual = -cost * p[k];
        change[k] = dual - duals[k], duals[k] = dual;
        intercepts[k] += intercept_rate * change[k];
    }
    const double squared_length = dot<Lanes>(change, change, width);
    for (Index k = 0; k < width; ++k) change[k] *= rate;
    add_row_rmatvec<Lanes>(rows, matrix.stored_row(i), change, width, ascent.theta);
    return squared_length;
}

// Shrinking, for a loss with a flat region. It drops the rows whose dual is at a bound and whose margin is on that
// bound's side by more than `bands` times the root mean square error of the free rows' margins. Returns how many rows
// were kept.
inline Index shrink_active_set(const Loss& loss, const double* duals, const double* scores, double bands,
                               const Index* rows, Index count, Index* kept) {
    const double inverse_rho = loss.rho ? 1 / loss.rho : 0;
    const auto each_row = [&](auto visit) {
        for (const Index* row = rows; row < rows + count; ++row) {
            const double cost = loss.costs[*row], alpha = duals[*row] / cost;
            const double error = std::copysign(1., cost) * scores[*row] - 1 + alpha * inverse_rho;
            visit(*row, alpha == 0, alpha == loss.dual_bound, error);
        }
    };
    double squares = 0;
    Index n_free = 0, found = 0;
    each_row([&](Index, bool at_zero, bool at_bound, double error) {
        const bool is_free = !(at_zero | at_bound);
        squares += is_free * error * error, n_free += is_free;
    });
    const double band = n_free ? bands * std::sqrt(squares / n_free) : 1;
    each_row([&](Index row, bool at_zero, bool at_bound, double error) {
        kept[found] = row, found += !((at_zero & (error > band)) | (at_bound & (error < -band)));
    });
    return found;
}

FC_KERNELS_END
}  // namespace fc
