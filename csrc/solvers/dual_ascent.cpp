// The sweep's loop over rows, for a margin loss and for softmax.
#include "solvers/dual_ascent.hpp"

namespace fc {
FC_KERNELS_BEGIN

// The hardware cannot predict a random order, so this prefetches the data of a later row. It returns a nearer stored
// row, whose entries the caller should prefetch.
template <class Storage>
inline Index look_ahead(const Storage& storage, const Matrix& matrix, const Loss& loss, const Ascent& ascent,
                        Index place) {
    const auto row_after = [&](Index visits) { return ascent.order[std::min(place + visits, ascent.count - 1)]; };
    constexpr Index far = 24, near = 8;  // visits ahead: a row's start must arrive before its entries are fetched
    const Index later = row_after(far);
    prefetch(loss.costs + later), prefetch(ascent.row_squares + later);
    if (loss.has_flat_region) prefetch(ascent.scores + later);
    prefetch(ascent.duals + later * loss.width, loss.width);
    storage.prefetch_row_start(matrix.stored_row(later));
    return matrix.stored_row(row_after(near));
}

template <int Lanes, class Storage, class Any>
inline void ascend_margins(const Storage& storage, const Matrix& matrix, const Loss& loss, const Any& formulas,
                           const Ascent& ascent) {
    for (Index place = 0; place < ascent.count; ++place) {
        const Index later = look_ahead(storage, matrix, loss, ascent, place), i = ascent.order[place];
        const double cost = loss.costs[i], old = ascent.duals[i] / cost, square = ascent.row_squares[i];
        const double score =
            storage.template dot<Lanes>(matrix.stored_row(i), ascent.theta, later) + ascent.theta[matrix.n_columns];
        if (loss.has_flat_region) ascent.scores[i] = score;
        const double margin = cost > 0 ? score : -score;
        const double q = larger(std::fabs(cost) * square, tiny);  // the coordinate curvature
        const double change = set_dual(storage, matrix, ascent, i, cost * formulas.coordinate_step(margin, old, q));
        ascent.gains[place] = change * change * square;
    }
}

// A separate kernel, so that it is compiled once and not for each storage.
inline void softmax_step(const double* scores, Index width, double q, double* p, double* work) {
    vectorised([=](auto lanes) { softmax::coordinate_step<lanes>(scores, width, q, p, work); });
}

template <int Lanes, class Storage>
inline void ascend_softmax(const Storage& storage, const Matrix& matrix, const Loss& loss, const Ascent& ascent,
                           double* work) {
    const Index width = loss.width;
    double *intercepts = ascent.theta + matrix.n_columns * width, *scores = work, *p = work + width;
    for (Index place = 0; place < ascent.count; ++place) {
        storage.prefetch_row(look_ahead(storage, matrix, loss, ascent, place));
        const Index i = ascent.order[place];
        std::copy_n(intercepts, width, scores);
        add_row_scores<Lanes>(storage, matrix.stored_row(i), ascent.theta, width, scores);
        read_distribution(loss, ascent, i, p);
        softmax_step(scores, width, loss.costs[i] * ascent.row_squares[i], p, work + 2 * width);
        ascent.gains[place] = set_distribution<Lanes>(storage, matrix, loss, ascent, i, p) * ascent.row_squares[i];
    }
}

// Two small kernels compile much sooner than one large one.
void ascend(const Matrix& matrix, const Loss& loss, const Ascent& ascent) {
    std::vector<double> work(6 * loss.width);
    if (loss.labels)
        return with_storage(matrix, [&](const auto& storage, auto lanes) {
            ascend_softmax<lanes>(storage, matrix, loss, ascent, work.data());
        });
    with_storage(matrix, [&](const auto& storage, auto lanes) {
        with_formulas(loss.number, loss, [&](auto formulas) {
            ascend_margins<decltype(lanes)::value>(storage, matrix, loss, formulas, ascent);
        });
    });
}

FC_KERNELS_END
}  // namespace fc
