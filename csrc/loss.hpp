// A loss joined to its rows' labels and costs, summed over a range of rows. It never sees X.
//
// Per-row arrays have `width` numbers to a row and start at the first row of the range.
// A row's dual is minus the derivative of its weighted loss by its score.
#pragma once

#include <algorithm>
#include <vector>

#include "margin_losses.hpp"
#include "softmax.hpp"

namespace fc {

enum LossKind : int { logistic_loss, hinge_loss, rounded_hinge_loss, softmax_loss };

struct Loss {
    int kind;
    Index width;
    const double* costs;         // for a margin loss they carry the label as their sign
    const std::int32_t* labels;  // softmax only
    double stiffness, cap;       // hinges only
    const double* preloads;      // rounded hinge only, or null: the rows' pulls at margin 1
};

struct Line {
    double value, slope, curvature;
};

constexpr Index loss_tile = 256;

FC_KERNELS_BEGIN

template <class Visitor>
inline auto with_margin_loss(const Loss& loss, Visitor visit) {
    if (loss.kind == logistic_loss) return visit(Logistic{});
    if (loss.kind == hinge_loss) return visit(Hinge{loss.cap});
    return visit(RoundedHinge{loss.stiffness, loss.cap});
}

template <int Lanes, class TermsAt>
inline double evaluate_margins(TermsAt terms_at, const double* __restrict costs, Index count,
                               const double* __restrict scores, double* __restrict duals,
                               double* __restrict curvature) {
    double values[loss_tile], unwanted[loss_tile];
    if (!curvature) curvature = unwanted;
    for (Index i = 0; i < count; ++i) {
        const Terms terms = terms_at(i, costs[i] > 0 ? scores[i] : -scores[i]);
        values[i] = std::fabs(costs[i]) * terms.value;
        duals[i] = costs[i] * terms.pull;
        curvature[i] = std::fabs(costs[i]) * terms.curvature;
    }
    return sum<Lanes>(values, count);
}

template <int Lanes>
inline double evaluate_tile(const Loss& loss, Index first, Index count, const double* scores,
                            double* duals, double* curvature) {
    const double* costs = loss.costs + first;
    if (loss.kind == softmax_loss)
        return softmax::evaluate<Lanes>(costs, loss.labels + first, count, loss.width, scores, duals,
                                        curvature);
    const auto run = [&](auto terms_at) {
        return evaluate_margins<Lanes>(terms_at, costs, count, scores, duals, curvature);
    };
    if (const double* preloads = loss.preloads)
        return run([=, hinge = RoundedHinge{loss.stiffness, loss.cap}](Index i, double margin) {
            return hinge.at(margin, preloads[first + i]);
        });
    return with_margin_loss(loss, [&](auto function) {
        return run([=](Index, double margin) { return function.at(margin); });
    });
}

inline Index rows_per_tile(const Loss& loss) {
    return loss.kind == softmax_loss ? softmax::tile_rows : loss_tile;
}

template <int Lanes>
inline void bend_rows(const double* curvature, Index count, Index width, const double* change,
                      double* out) {
    if (width == 1) {
        for (Index i = 0; i < count; ++i) out[i] = curvature[i] * change[i];
    } else {
        for (Index at = 0; at < count * width; at += width)
            softmax::bend<Lanes>(curvature + at, width, change + at, out + at);
    }
}

// Returns the summed loss, and fills in whichever of the duals and the curvature is not null.
inline double evaluate(const Loss& loss, Index first, Index count, const double* scores,
                       double* duals, double* curvature) {
    const Index step = rows_per_tile(loss);
    std::vector<double> unwanted(duals ? 0 : step * loss.width);
    return vectorised([&](auto lanes) {
        double total = 0;
        for (Index i = 0; i < count; i += step) {
            const Index at = i * loss.width;
            total += evaluate_tile<lanes>(loss, first + i, std::min(step, count - i), scores + at,
                                          duals ? duals + at : unwanted.data(),
                                          curvature ? curvature + at : nullptr);
        }
        return total;
    });
}

// Each row's Hessian times a change of its scores.
inline void bend(const double* curvature, Index count, Index width, const double* change, double* out) {
    vectorised([&](auto lanes) { bend_rows<lanes>(curvature, count, width, change, out); });
}

// The diagonal of each row's Hessian.
inline void curvature_diagonal(const double* curvature, Index count, Index width, double* out) {
    vectorised([&](auto) {
        for (Index at = 0; at < count * width; at += width)
            softmax::diagonal(curvature + at, width, out + at);
    });
}

// The summed loss at scores + length * change, with its two derivatives by length.
inline Line along(const Loss& loss, Index first, Index count, const double* scores,
                  const double* change, double length) {
    const Index step = rows_per_tile(loss), size = step * loss.width;
    std::vector<double> work(3 * size);
    double *moved = work.data(), *duals = moved + size, *curvature = duals + size;
    return vectorised([&](auto lanes) {
        Line line{};
        for (Index i = 0; i < count; i += step) {
            const Index rows = std::min(step, count - i), entries = rows * loss.width;
            const double *from = scores + i * loss.width, *by = change + i * loss.width;
            for (Index entry = 0; entry < entries; ++entry) moved[entry] = from[entry] + length * by[entry];
            line.value += evaluate_tile<lanes>(loss, first + i, rows, moved, duals, curvature);
            line.slope -= dot<lanes>(duals, by, entries);
            bend_rows<lanes>(curvature, rows, loss.width, by, moved);
            line.curvature += dot<lanes>(moved, by, entries);
        }
        return line;
    });
}

// The rows' part of the dual objective: minus infinity if any dual lies outside its domain.
inline double dual_value(const Loss& loss, Index first, Index count, const double* duals) {
    const double* costs = loss.costs + first;
    std::vector<double> work(std::max(loss.width, loss_tile));
    double* values = work.data();
    return vectorised([&](auto lanes) {
        double total = 0;
        if (loss.kind == softmax_loss) {
            for (Index i = 0; i < count; ++i)
                total += softmax::dual_value<lanes>(costs[i], loss.labels[first + i], loss.width,
                                                    duals + i * loss.width, values);
            return total;
        }
        return with_margin_loss(loss, [&](auto function) {
            for (Index start = 0; start < count; start += loss_tile) {
                const Index rows = std::min(loss_tile, count - start);
                for (Index i = 0; i < rows; ++i) {
                    const double cost = costs[start + i], pull = duals[start + i] / cost;
                    const double value = std::fabs(cost) * function.dual_value(pull);
                    values[i] = (pull >= 0) & (pull <= function.cap) ? value : -INFINITY;
                }
                total += sum<decltype(lanes)::value>(values, rows);
            }
            return total;
        });
    });
}

FC_KERNELS_END
}  // namespace fc
