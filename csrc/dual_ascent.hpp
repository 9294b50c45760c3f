// One sweep of dual coordinate ascent under the L2 penalty, which keeps w = X' duals.
//
// The intercept is the multiplier of sum(duals) = 0 in an augmented Lagrangian: within a sweep it
// moves by `intercept_rate` times each change of a dual.
#pragma once

#include "loss.hpp"
#include "matrix.hpp"

namespace fc {

struct Ascent {
    const Index* order;
    Index count;
    const double* row_squares;
    double intercept_rate;
    double *theta, *duals;
    double* scores;  // as the visited rows were met, by their place in `order`; margin losses only
};

FC_KERNELS_BEGIN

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
        const double reach = larger(std::fabs(cost) * (ascent.row_squares[i] + ascent.intercept_rate), 1e-300);
        const double dual = cost * function.best_pull(margin, old, reach), change = dual - ascent.duals[i];
        if (change == 0) continue;
        ascent.duals[i] = dual;
        intercept += ascent.intercept_rate * change;
        storage.for_each(row, [=](Index j, double value) { weights[j] += change * value; });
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
        const double cost = loss.costs[i], reach = cost * (ascent.row_squares[i] + ascent.intercept_rate);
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
            intercepts[k] += ascent.intercept_rate * change[k];
        }
        add_row_combination<Lanes>(storage, row, change, width, ascent.theta);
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
