// The softmax loss, logsumexp(scores) - scores[label], on a tile of rows with `width` classes.
//
// A row's duals are cost * (onehot(label) - p) for a distribution p. Its curvature is stored as
// cost * p. Near certainty, 1 - p is always formed as the sum of the other classes.
#pragma once

#include <cmath>

#include "elementary.hpp"

namespace fc::softmax {

constexpr Index tile_rows = 64;

FC_KERNELS_BEGIN

inline double top_of(const double* values, Index width) {
    double top = values[0];
    for (Index k = 1; k < width; ++k) top = larger(top, values[k]);
    return top;
}

template <int Lanes>
inline double evaluate(const double* costs, const std::int32_t* labels, Index count, Index width,
                       const double* scores, double* duals, double* curvature) {
    double lead[tile_rows], excess[tile_rows];
    for (Index i = 0; i < count; ++i) {
        const double* row = scores + i * width;
        const double top = top_of(row, width);
        lead[i] = top - row[labels[i]];
        for (Index k = 0; k < width; ++k) duals[i * width + k] = row[k] - top;
    }
    for (Index entry = 0; entry < count * width; ++entry) duals[entry] = exp(duals[entry]);
    for (Index i = 0; i < count; ++i) {
        double* row = duals + i * width;
        const double own = row[labels[i]];
        double others = 0;
        for (Index k = 0; k < width; ++k) others += k == labels[i] ? 0 : row[k];
        const double scale = costs[i] / (own + others);
        excess[i] = others + (own - 1);
        if (curvature) {
            for (Index k = 0; k < width; ++k) curvature[i * width + k] = scale * row[k];
            // A class whose probability has underflowed would otherwise have no Newton step at all.
            curvature[i * width + labels[i]] = larger(scale * own, 1e-13 * costs[i]);
        }
        for (Index k = 0; k < width; ++k) row[k] *= -scale;
        row[labels[i]] = scale * others;
    }
    for (Index i = 0; i < count; ++i) lead[i] += log1p(excess[i]);
    return dot<Lanes>(costs, lead, count);
}

// cost * entropy(p) for one row, or minus infinity if its duals describe no distribution.
template <int Lanes>
inline double dual_value(double cost, Index label, Index width, const double* duals, double* work) {
    for (Index k = 0; k < width; ++k) work[k] = -duals[k] / cost;
    work[label] = 0;
    const double others = sum<Lanes>(work, width), slack = 1e-15 * double(width);
    bool valid = others <= 1 + slack && std::fabs(duals[label] / cost - others) <= slack * others + 1e-300;
    for (Index k = 0; k < width; ++k) valid &= work[k] >= 0;
    if (!valid) return -INFINITY;
    for (Index k = 0; k < width; ++k) work[k] *= log(work[k]);
    const double rest = smaller(others, 1);
    return -cost * (sum<Lanes>(work, width) + (1 - rest) * log1p(-rest));
}

inline Index likeliest(const double* curvature, Index width) {
    const double top = top_of(curvature, width);
    Index found = 0;
    for (Index k = 1; k < width; ++k) found = curvature[k] == top ? k : found;
    return found;
}

// One row's Hessian times a change of its scores.
template <int Lanes>
inline void bend(const double* curvature, Index width, const double* change, double* out) {
    const double reference = change[likeliest(curvature, width)];
    for (Index k = 0; k < width; ++k) out[k] = change[k] - reference;
    const double mean = dot<Lanes>(curvature, out, width) / larger(sum<Lanes>(curvature, width), 1e-300);
    for (Index k = 0; k < width; ++k) out[k] = curvature[k] * (out[k] - mean);
}

// The diagonal of one row's Hessian.
inline void diagonal(const double* curvature, Index width, double* out) {
    const Index top = likeliest(curvature, width);
    double others = 0;
    for (Index k = 0; k < width; ++k) others += k == top ? 0 : curvature[k];
    const double inverse = 1 / larger(others + curvature[top], 1e-300);
    for (Index k = 0; k < width; ++k) out[k] = curvature[k] * (1 - curvature[k] * inverse);
    out[top] = curvature[top] * inverse * others;
}

// One step of dual block ascent: replaces p by the maximiser over distributions q of
// entropy(q) + q.scores - reach / 2 * |q - p|^2, by damped Newton steps on log q.
// `work` holds 4 * width numbers.
template <int Lanes>
inline void best_distribution(const double* scores, Index width, double reach, double* p,
                                double* work) {
    double *logits = work, *q = work + width, *step = work + 2 * width, *give = work + 3 * width;
    const auto normalise = [&] {
        const double top = top_of(logits, width);
        for (Index k = 0; k < width; ++k) q[k] = exp(logits[k] - top);
        const double total = sum<Lanes>(q, width), inverse = 1 / total, normaliser = top + log(total);
        for (Index k = 0; k < width; ++k) q[k] *= inverse, logits[k] -= normaliser;
    };
    for (Index k = 0; k < width; ++k) logits[k] = scores[k];
    normalise();
    // Below 1 / reach the quadratic term is idle and a class may rise freely. Above, steps are short.
    const double idle = -log(1 + reach);
    for (int round = 0; round < 60; ++round) {
        for (Index k = 0; k < width; ++k) {
            give[k] = 1 / (1 + reach * q[k]);
            step[k] = (scores[k] - reach * (q[k] - p[k]) - logits[k]) * give[k];
        }
        const double level = dot<Lanes>(q, step, width) / dot<Lanes>(q, give, width);
        for (Index k = 0; k < width; ++k) {
            const double wanted = logits[k] + step[k] - level * give[k];
            const double moved = smaller(wanted, larger(logits[k], idle) + 1);
            step[k] = std::fabs(larger(wanted, idle - 3) - larger(logits[k], idle - 3));
            logits[k] = moved;
        }
        normalise();
        if (top_of(step, width) < 0.2) break;
    }
    for (Index k = 0; k < width; ++k) p[k] = q[k];
}

FC_KERNELS_END
}  // namespace fc::softmax
