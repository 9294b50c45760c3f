// A loss joined to its rows' labels or targets, costs and offsets, summed over a range of rows. It never sees X.
//
// Per-row arrays have `width` numbers to a row and start at the first row of the range.
// A row's dual is minus the derivative of its weighted loss by its score: y cost alpha, for a margin loss.
#pragma once

#include "loss/registry.hpp"
#include "loss/softmax.hpp"
#include "simd/compensated.hpp"

namespace fc {

struct Loss : Formulas {
    int number;  // in the registry
    bool has_flat_region;
    Index width;
    const double* costs;         // for a margin loss they carry the label as their sign
    const std::int32_t* labels;  // for softmax, or null
    const double* targets;       // for a regression, or null
    const double* offsets;       // that are added to the scores, or null
    const double* multipliers;   // for a Huberised loss, or null: the rows' dual variables at the kink
};

struct Line {
    double value, slope, curvature;
};

constexpr Index loss_tile = 256;  // rows whose working arrays stay in the first-level cache

FC_KERNELS_BEGIN

inline double best_intercept(const Loss& loss, double negative, double positive) {
    return with_formulas(loss.number, loss, [=](auto formulas) { return formulas.best_intercept(negative, positive); });
}

template <int Lanes>
inline softmax::ByClass<Lanes> softmax_tile(const Loss& loss, Index first, Index count, Numbers& scratch) {
    const double* offsets = loss.offsets ? loss.offsets + first * loss.width : nullptr;
    return {loss.costs + first, loss.labels + first, offsets, std::min(count, softmax::tile_rows), loss.width, scratch};
}

// `duals` may be `scores`.
template <int Lanes>
inline double evaluate_tile(const Loss& loss, Index first, Index count, const double* scores,
                            double* duals, double* curvature) {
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

// Returns the summed loss, and fills in whichever of the duals and the curvature is not null.
inline double evaluate(const Loss& loss, Index first, Index count, const double* scores, double* duals,
                       double* curvature, Numbers& scratch) {
    const auto from = [&](auto* array, Index row) { return array ? array + row * loss.width : nullptr; };
    return vectorised([&](auto lanes) {
        double total = 0;
        for (Index i = 0; loss.labels && i < count; i += softmax::tile_rows)
            total += softmax_tile<lanes>(loss, first + i, count - i, scratch)
                         .evaluate(from(scores, i), from(duals, i), from(curvature, i));
        for (Index i = 0; !loss.labels && i < count; i += loss_tile)
            total += evaluate_tile<lanes>(loss, first + i, std::min(loss_tile, count - i), scores + i,
                                          from(duals, i), from(curvature, i));
        return total;
    });
}

// Multiplies each row's change of scores by that row's Hessian, in place.
inline void apply_row_hessians(const double* curvature, Index count, Index width, double* change) {
    vectorised([=](auto lanes) {
        for (Index i = 0; width == 1 && i < count; ++i) change[i] *= curvature[i];
        for (Index at = 0; width > 1 && at < count * width; at += width)
            softmax::apply_hessian<lanes>(curvature + at, width, change + at);
    });
}

// The summed loss at scores + length * change, with its two derivatives by length.
inline Line along(const Loss& loss, Index first, Index count, const double* scores,
                  const double* change, double length) {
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

// Without the offsets' part. A Huberised regression has that of the loss that it stands for.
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

// The rows' part of the dual objective: minus infinity if any dual lies outside its domain.
inline double dual_value(const Loss& loss, Index first, Index count, const double* duals) {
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

// The ends of a regression's duals.
inline void dual_ranges(const Loss& loss, Index count, double* low, double* high) {
    with_regression(loss.number, loss, [&](auto formulas) {
        for (Index i = 0; i < count; ++i) {
            const Range range = formulas.dual_range(loss.targets[i]);
            low[i] = loss.costs[i] * range.low, high[i] = loss.costs[i] * range.high;
        }
    });
}

// Sums each column of a table, to the last bit or so, and returns the sum of all absolute values.
inline double column_totals(const double* table, Index count, Index width, double* totals) {
    constexpr Index independent_sums = 32;  // to each column: they fill the vector lanes and hide the latency
    const Index span = independent_sums * width, size = count * width;
    std::vector<double> work(3 * span);
    vectorised([=, sums = work.data()](auto) {
        double *errors = sums + span, *sizes = errors + span;
        for (Index start = 0; start < size; start += span) {
            const Index length = std::min(span, size - start);
            FC_INDEPENDENT_ROWS
            for (Index at = 0; at < length; ++at) {
                const double term = table[start + at];
                add_exactly(term, sums[at], errors[at]), sizes[at] += std::fabs(term);
            }
        }
    });
    for (Index k = 0; k < width; ++k) {
        CompensatedSum total;
        for (Index at = k; at < 2 * span; at += width) total.add(work[at]);
        totals[k] = total.value();
    }
    return sum<2>(&work[2 * span], span);
}

FC_KERNELS_END
}  // namespace fc
