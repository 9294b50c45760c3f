// Sums of a loss and of its dual value, a tile of rows at a time.
#include "loss/loss.hpp"

namespace fc {
FC_KERNELS_BEGIN

constexpr Index loss_tile = 256;  // rows whose working arrays stay in the first-level cache

template <int Lanes>
inline softmax::ByClass<Lanes> softmax_tile(const Loss& loss, Index first, Index count, Numbers& scratch) {
    const double* offsets = loss.offsets ? loss.offsets + first * loss.width : nullptr;
    return {loss.costs + first, loss.labels + first, offsets, std::min(count, softmax::tile_rows), loss.width, scratch};
}

// `duals` may be the same array as `scores`.
template <int Lanes>
inline double evaluate_tile(const Loss& loss, Index first, Index count, const double* scores, double* duals,
                            double* curvature) {
    double values[loss_tile], shifted[loss_tile], unwanted[2][loss_tile];
    if (loss.offsets) {
        for (Index i = 0; i < count; ++i) shifted[i] = scores[i] + loss.offsets[first + i];
        scores = shifted;
    }
    if (!duals) duals = unwanted[0];
    if (!curvature) curvature = unwanted[1];
    const auto fill = [&values, count, scores, duals, curvature, costs = loss.costs + first](auto terms_at) {
        FC_INDEPENDENT_ROWS
        for (Index i = 0; i < count; ++i) {
            const double cost = costs[i];
            const Terms terms = terms_at(i, cost > 0 ? scores[i] : -scores[i]);
            values[i] = std::fabs(cost) * terms.value;
            duals[i] = cost * terms.alpha;
            curvature[i] = std::fabs(cost) * terms.curvature;
        }
    };
    const double* multipliers = loss.multipliers;
    if (const double* targets = loss.targets)
        with_regression(loss.number, loss, [&](auto formulas) {
            if (!multipliers) return fill([=](Index i, double s) { return formulas.at(s, targets[first + i]); });
            fill([=](Index i, double s) {
                const double y = targets[first + i];
                return huberised(y - s, formulas.dual_range(y), formulas.rho, multipliers[first + i]);
            });
        });
    else if (multipliers)
        fill([=, hinge = HuberisedHinge{loss}](Index i, double m) { return hinge.at(m, multipliers[first + i]); });
    else
        with_formulas(loss.number, loss, [&](auto formulas) { fill([=](Index, double m) { return formulas.at(m); }); });
    return sum<Lanes>(values, count);
}

// Leaves out the offsets' term. A Huberised regression loss gives the dual value of the loss before smoothing.
template <int Lanes>
inline double dual_value_of_tile(const Loss& loss, Index first, Index count, const double* duals) {
    double values[loss_tile];
    const double* costs = loss.costs + first;
    if (const double* targets = loss.targets)
        with_regression(loss.number, loss, [&](auto formulas) {
            for (Index i = 0; i < count; ++i) {
                const double cost = costs[i], y = targets[first + i];
                const Range range = formulas.dual_range(y);
                const double value = cost * formulas.dual_value(clip(duals[i] / cost, range.low, range.high), y);
                values[i] = ((duals[i] >= cost * range.low) & (duals[i] <= cost * range.high)) ? value : -INFINITY;
            }
        });
    else
        with_formulas(loss.number, loss, [&](auto formulas) {
            for (Index i = 0; i < count; ++i) {
                const double alpha = duals[i] / costs[i], value = std::fabs(costs[i]) * formulas.dual_value(alpha);
                values[i] = ((alpha >= 0) & (alpha <= loss.dual_bound)) ? value : -INFINITY;
            }
        });
    return sum<Lanes>(values, count);
}

double evaluate(const Loss& loss, Index first, Index count, const double* scores, double* duals, double* curvature,
                Numbers& scratch) {
    const auto from = [&](auto* array, Index row) { return array ? array + row * loss.width : nullptr; };
    return vectorised([&](auto lanes) {
        double total = 0;
        for (Index i = 0; loss.labels && i < count; i += softmax::tile_rows)
            total += softmax_tile<lanes>(loss, first + i, count - i, scratch)
                         .evaluate(from(scores, i), from(duals, i), from(curvature, i));
        for (Index i = 0; !loss.labels && i < count; i += loss_tile)
            total += evaluate_tile<lanes>(loss, first + i, std::min(loss_tile, count - i), scores + i, from(duals, i),
                                          from(curvature, i));
        return total;
    });
}

Line along(const Loss& loss, Index first, Index count, const double* scores, const double* change, double length) {
    Line line{};
    Numbers scratch;
    vectorised([&](auto lanes) {
        for (Index i = 0; loss.labels && i < count; i += softmax::tile_rows)
            softmax_tile<lanes>(loss, first + i, count - i, scratch)
                .add_along(scores + i * loss.width, change + i * loss.width, length, line.value, line.slope,
                           line.curvature);
        for (Index i = 0; !loss.labels && i < count; i += loss_tile) {
            const Index rows = std::min(loss_tile, count - i);
            double moved[loss_tile], duals[loss_tile], curvature[loss_tile];
            for (Index row = 0; row < rows; ++row) moved[row] = scores[i + row] + length * change[i + row];
            line.value += evaluate_tile<lanes>(loss, first + i, rows, moved, duals, curvature);
            line.slope -= dot<lanes>(duals, change + i, rows);
            for (Index row = 0; row < rows; ++row) curvature[row] *= change[i + row];
            line.curvature += dot<lanes>(curvature, change + i, rows);
        }
    });
    return line;
}

double dual_value(const Loss& loss, Index first, Index count, const double* duals) {
    Numbers scratch;
    return vectorised([&](auto lanes) {
        double total = 0;
        for (Index i = 0; loss.labels && i < count; i += softmax::tile_rows)
            total += softmax_tile<lanes>(loss, first + i, count - i, scratch).dual_value(duals + i * loss.width);
        for (Index i = 0; !loss.labels && i < count; i += loss_tile)
            total += dual_value_of_tile<lanes>(loss, first + i, std::min(loss_tile, count - i), duals + i);
        if (loss.offsets) total -= dot<lanes>(duals, loss.offsets + first * loss.width, count * loss.width);
        return total;
    });
}

FC_KERNELS_END
}  // namespace fc
