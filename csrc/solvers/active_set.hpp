// Newton's method on an active set, for one value of lambda after another:
//
//     minimise loss(x) + lambda * sum of (ridge[j] x[j]^2 / 2 + thresholds[j] |x[j]|),  low <= x <= high.
//
// While no active variable changes its sign or meets a bound, the objective is smooth. One that would do so leaves
// the set, and those that violate optimality join it. The Cholesky factor follows these changes, and is kept from
// one lambda to the next. See Osborne, Presnell and Turlach (IMA J. Numer. Anal. 2000).
#pragma once

#include <algorithm>
#include <memory>

#include "loss/loss.hpp"
#include "solvers/updated_cholesky.hpp"

namespace fc {
FC_KERNELS_BEGIN

struct DenseColumns {
    const double* entries;
    Index side, height;

    const double* operator[](Index j) const { return entries + j * height; }

    void multiply(const double* x, double* __restrict out) const {
        std::fill_n(out, height, 0.0);
        vectorised([&](auto) {
            for (Index j = 0, n = height; j < side; ++j) {
                const double *column = (*this)[j], factor = x[j];
                if (factor != 0)
                    for (Index i = 0; i < n; ++i) out[i] += factor * column[i];
            }
        });
    }

    // The dot products of `vector` with the chosen columns, or with the first `count` if `chosen` is null.
    void products(const double* vector, const Index* chosen, Index count, double* out) const {
        vectorised([&](auto lanes) {
            for (Index k = 0; k < count; ++k) out[k] = dot<lanes>((*this)[chosen ? chosen[k] : k], vector, height);
        });
    }
};

FC_KERNELS_END

// The loss, as a function of x.
struct SmoothPart {
    DenseColumns columns;
    bool is_quadratic = true;
    double entry_work = 1;  // of one entry of the Hessian

    virtual ~SmoothPart() = default;
    virtual double move_to(const double* x) = 0;  // returns the value
    virtual void descent(double* out) = 0;        // minus the gradient
    virtual void renew_hessian() {}               // `hessian_row` uses the x of the last such call
    virtual void hessian_row(Index j, const Index* others, Index count, double* out) = 0;
};

// A squared error, from the Gram matrix of the columns and then the targets.
struct FromGram : SmoothPart {
    Numbers residuals;  // the residual's dot products with the columns and the targets

    FromGram(const double* gram, Index side) : residuals(side + 1) { columns = {gram, side, side + 1}; }

    double move_to(const double* x) override {
        columns.multiply(x, residuals.data());
        for (Index j = 0; j <= columns.side; ++j) residuals[j] = columns[columns.side][j] - residuals[j];
        return larger(residuals.back() - dot<2>(x, residuals.data(), columns.side), 0) / 2;
    }

    void descent(double* out) override { std::copy_n(residuals.data(), columns.side, out); }

    void hessian_row(Index j, const Index* others, Index count, double* out) override {
        for (Index k = 0; k < count; ++k) out[k] = columns[j][others[k]];
    }
};

// Any smooth loss of one score to a row.
struct FromRows : SmoothPart {
    Loss loss;
    Numbers scores, duals, curvature, kept_curvature, weighted, scratch;

    FromRows(const double* entries, Index side, Index n_rows, const Loss& loss, bool quadratic) : loss(loss) {
        columns = {entries, side, n_rows}, is_quadratic = quadratic, entry_work = double(n_rows);
        for (Numbers* by_row : {&scores, &duals, &curvature, &weighted}) by_row->resize(n_rows);
    }

    double move_to(const double* x) override {
        columns.multiply(x, scores.data());
        return evaluate(loss, 0, columns.height, scores.data(), duals.data(), curvature.data(), scratch);
    }

    void descent(double* out) override { columns.products(duals.data(), nullptr, columns.side, out); }
    void renew_hessian() override { kept_curvature = curvature; }

    void hessian_row(Index j, const Index* others, Index count, double* out) override {
        for (Index i = 0; i < columns.height; ++i) weighted[i] = kept_curvature[i] * columns[j][i];
        columns.products(weighted.data(), others, count, out);
    }
};

class ActiveSet {
public:
    // `terms` has four rows: the ridge, the thresholds, low and high. It takes ownership of `smooth`.
    ActiveSet(SmoothPart* smooth, const double* terms, const double* start)
        : smooth(smooth), side(smooth->columns.side), ridge(terms), thresholds(terms + side), low(terms + 2 * side),
          high(terms + 3 * side), x(start, start + side), descent(side), signs(side) {
        loss = smooth->move_to(x.data()), smooth->descent(descent.data());
        for (Index j = 0; j < side; ++j)
            if (x[j] != 0 && low[j] < x[j] && x[j] < high[j]) signs[j] = std::copysign(1.0, x[j]), active.push_back(j);
    }

    // Iterates until a step's predicted gain is under `precision` times the objective, and returns whether that
    // happened. Lambda must not rise from one call to the next.
    bool solve(double new_lambda, double precision, int most_steps, Index most_active, double* solution) {
        constexpr int most_stale_steps = 20;
        lambda = new_lambda;
        for (int step = 1; step <= most_steps && Index(active.size()) <= most_active; ++step) {
            // The factor is recomputed once the steps with a stale one have cost as much as recomputing it.
            const double size = double(active.size());
            stale_work += double(side) * double(smooth->columns.height) + size * size;
            if (stale_work >= size * size * (smooth->entry_work / 2 + size / 6) || step % most_stale_steps == 0)
                factorise();
            admit_violators();
            const Numbers before = x;
            const double objective = loss + penalty(), gain = minimise_model();
            if (!(gain < INFINITY) || !descend_from(before, objective)) return false;
            if (gain <= precision * objective) return std::copy_n(x.data(), side, solution), true;
        }
        return false;
    }

private:
    std::unique_ptr<SmoothPart> smooth;
    Index side;
    const double *ridge, *thresholds, *low, *high;
    Numbers x, descent, signs;  // a variable that is not active has the sign 0
    std::vector<Index> active;
    UpdatedCholesky factor;
    double loss, lambda = 0, factor_lambda = 0, stale_work = INFINITY;

    double penalty() const {
        double total = 0;
        for (Index j = 0; j < side; ++j)
            if (x[j] != 0) total += ridge[j] * x[j] * x[j] / 2 + thresholds[j] * std::fabs(x[j]);
        return lambda * total;
    }

    // Minus the objective's derivative, on the side of zero that has this sign.
    double negative_slope(Index j, double sign) const {
        return descent[j] - lambda * (ridge[j] * x[j] + sign * thresholds[j]);
    }

    void factorise() {
        smooth->renew_hessian(), factor.rows.clear(), factor_lambda = lambda, stale_work = 0;
        while (factor.rows.size() < active.size()) extend_factor();
    }

    void extend_factor() {
        std::vector<double> row(factor.rows.size() + 1);
        const Index j = active[row.size() - 1];
        smooth->hessian_row(j, active.data(), Index(row.size()), row.data());
        row.back() += factor_lambda * ridge[j];
        factor.append(std::move(row));
    }

    // Admits only the worst violators, since moving them removes many of the other violations.
    void admit_violators() {
        constexpr double rounding = 1e-11;  // relative; it keeps out duplicates of active columns
        std::vector<std::pair<double, Index>> violators;
        for (Index j = 0; j < side; ++j) {
            if (signs[j] != 0) continue;
            const double sign = std::copysign(1.0, x[j] != 0 ? x[j] : descent[j]), fall = negative_slope(j, sign);
            const bool may_move = (x[j] != 0 || fall * sign > 0) && (fall > 0 ? x[j] < high[j] : x[j] > low[j]);
            if (may_move && std::fabs(fall) > rounding * lambda * thresholds[j])
                violators.emplace_back(-std::fabs(fall) / thresholds[j], j);
        }
        const Index count = std::min(violators.size(), 3 + active.size() / 8);
        std::partial_sort(violators.begin(), violators.begin() + count, violators.end());
        for (Index k = 0; k < count; ++k) {
            const Index j = violators[k].second;
            signs[j] = std::copysign(1.0, x[j] != 0 ? x[j] : descent[j]), active.push_back(j), extend_factor();
        }
    }

    // Where an active variable must stop, if it moves this way.
    double limit(Index j, double direction) const {
        const bool meets_kink = thresholds[j] > 0 && direction * signs[j] < 0;
        if (direction > 0) return meets_kink ? smaller(high[j], 0) : high[j];
        return meets_kink ? larger(low[j], 0) : low[j];
    }

    // Newton steps on the quadratic model, each as far as the first limit. Returns the model's gain.
    double minimise_model() {
        std::vector<double> downhill, step;
        for (Index j : active) downhill.push_back(negative_slope(j, signs[j]));
        for (double gain = 0;;) {
            step = downhill, factor.solve_in_place(step.data());
            const Index count = Index(active.size());
            Index blocked = -1;
            double length = 1;
            for (Index k = 0; k < count; ++k) {
                const double room = std::fabs(limit(active[k], step[k]) - x[active[k]]);
                if (room < length * std::fabs(step[k])) length = room / std::fabs(step[k]), blocked = k;
            }
            gain += length * (1 - length / 2) * dot<2>(downhill.data(), step.data(), count);
            for (Index k = 0; k < count; ++k) {
                const Index j = active[k];
                const double end = limit(j, step[k]), moved = x[j] + length * step[k];
                x[j] = k == blocked ? end : step[k] > 0 ? smaller(moved, end) : larger(moved, end);
                downhill[k] *= 1 - length;
            }
            if (blocked < 0) return gain;
            signs[active[blocked]] = 0, factor.remove(blocked);
            active.erase(active.begin() + blocked), downhill.erase(downhill.begin() + blocked);
        }
    }

    // Halves the step until the objective falls. A quadratic loss needs no test, since its model is an upper bound.
    bool descend_from(const Numbers& before, double objective) {
        constexpr int most_halvings = 30;
        constexpr double rounding = 1e-13;
        for (int halvings = 0; halvings <= most_halvings; ++halvings) {
            loss = smooth->move_to(x.data());
            if (smooth->is_quadratic || loss + penalty() <= objective * (1 + rounding))
                return smooth->descent(descent.data()), true;
            for (Index j = 0; j < side; ++j) x[j] = (x[j] + before[j]) / 2;
            stale_work = INFINITY;
        }
        return false;
    }
};

}  // namespace fc
