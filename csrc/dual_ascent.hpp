// One sweep of dual coordinate ascent under the L2 penalty.
//
// Coefficient j moves by rates[j] times each change of column j of X' duals. Rates of 1 keep
// w = X' duals. A lower rate adds a proximal term that holds w[j] near where the sweep found it.
#pragma once

#include "loss.hpp"
#include "matrix.hpp"

namespace fc {

struct Ascent {
    const Index* order;
    Index count;
    const double* rates;        // the last one is the intercept's
    bool has_slow_columns;      // if not, all the other rates are 1
    const double* row_squares;  // weighted by the rates
    double *theta, *duals;
    double* scores;  // as the visited rows were met, by their place in `order`; margin losses only
};

FC_KERNELS_BEGIN

template <class Storage>
struct AtRates {
    const Storage& storage;
    const Ascent& ascent;

    template <class Visitor>
    void for_each(Index row, Visitor visit) const {
        if (!ascent.has_slow_columns) return storage.for_each(row, visit);
        storage.for_each(row, [&, rates = ascent.rates](Index j, double value) { visit(j, rates[j] * value); });
    }
};

// The order is random, so the hardware cannot guess what comes next.
template <class Storage>
inline void look_ahead(const Storage& storage, const Matrix& matrix, const Loss& loss, const Ascent& ascent,
                       Index place) {
    if (place + 8 >= ascent.count) return;
    const Index later = ascent.order[place + 8];
    prefetch(loss.costs + later);
    prefetch(ascent.row_squares + later);
    prefetch(ascent.duals + later * loss.width, loss.width);
    storage.prefetch_row_start(matrix.stored_row(later));
    storage.prefetch_row(matrix.stored_row(ascent.order[place + 2]));
}

template <int Lanes, class Storage, class Function>
inline void ascend_margins(const Storage& storage, const Matrix& matrix, const Loss& loss,
                             const Function& function, const Ascent& ascent) {
    double* weights = ascent.theta;
    double intercept = weights[matrix.n_columns];
    for (Index place = 0; place < ascent.count; ++place) {
        look_ahead(storage, matrix, loss, ascent, place);
        const Index i = ascent.order[place], row = matrix.stored_row(i);
        const double cost = loss.costs[i], old = ascent.duals[i] / cost;
        const double score = ascent.scores[place] = storage.template dot<Lanes>(row, weights) + intercept;
        const double margin = cost > 0 ? score : -score;
        const double reach = larger(std::fabs(cost) * ascent.row_squares[i], 1e-300);
        const double dual = cost * function.best_pull(margin, old, reach), change = dual - ascent.duals[i];
        if (change == 0) continue;
        ascent.duals[i] = dual;
        intercept += ascent.rates[matrix.n_columns] * change;
        AtRates<Storage>{storage, ascent}.for_each(row, [=](Index j, double value) { weights[j] += change * value; });
    }
    weights[matrix.n_columns] = intercept;
}

template <int Lanes, class Storage>
inline void ascend_softmax(const Storage& storage, const Matrix& matrix, const Loss& loss,
                             const Ascent& ascent, double* work) {
    const Index width = loss.width;
    double *intercepts = ascent.theta + matrix.n_columns * width, *scores = work, *p = work + width;
    for (Index place = 0; place < ascent.count; ++place) {
        look_ahead(storage, matrix, loss, ascent, place);
        const Index i = ascent.order[place], row = matrix.stored_row(i), label = loss.labels[i];
        const double cost = loss.costs[i], reach = cost * ascent.row_squares[i];
        double* duals = ascent.duals + i * width;
        std::copy_n(intercepts, width, scores);
        add_row_scores<Lanes>(storage, row, ascent.theta, width, scores);
        for (Index k = 0; k < width; ++k) p[k] = -duals[k] / cost;
        p[label] = larger(1 + p[label], 0);
        softmax::best_distribution<Lanes>(scores, width, reach, p, work + 2 * width);
        p[label] = 0;
        p[label] = -sum<Lanes>(p, width);
        double* change = scores;
        for (Index k = 0; k < width; ++k) {
            change[k] = -cost * p[k] - duals[k];
            duals[k] = -cost * p[k];
            intercepts[k] += ascent.rates[matrix.n_columns] * change[k];
        }
        add_row_combination<Lanes>(AtRates<Storage>{storage, ascent}, row, change, width, ascent.theta);
    }
}

inline void ascend(const Matrix& matrix, const Loss& loss, const Ascent& ascent) {
    std::vector<double> work(6 * loss.width);
    with_storage(matrix, [&](const auto& storage, auto lanes) {
        if (loss.kind == softmax_loss) return ascend_softmax<lanes>(storage, matrix, loss, ascent, work.data());
        with_margin_loss(loss, [&](auto function) {
            ascend_margins<decltype(lanes)::value>(storage, matrix, loss, function, ascent);
        });
    });
}

FC_KERNELS_END
}  // namespace fc
