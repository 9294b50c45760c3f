// The softmax loss, logsumexp(scores) - scores[label], on a tile of rows with `width` classes.
//
// A row's duals are cost * (onehot(label) - p) for a distribution p. Its curvature is stored as cost * p. The label's 1
// - p is always computed as the sum over the other classes, which keeps its digits when p is near 1.
#pragma once

#include <utility>

#include "simd/elementary.hpp"

namespace fc::softmax {

constexpr Index tile_rows = 32;              // few enough that a tile of many classes fits the cache
constexpr double least_probability = 1e-13;  // so that a Newton step exists even if a probability underflows

FC_KERNELS_BEGIN

inline double maximum_of(const double* values, Index width) {
    double top = values[0];
    for (Index k = 1; k < width; ++k) top = larger(top, values[k]);
    return top;
}

// A tile that is stored class by class, so that its rows fill the SIMD vectors however few the classes are. Rows from
// `count` on are padding, and have a cost of zero.
template <int Lanes>
class ByClass {
public:
    ByClass(const double* row_costs, const std::int32_t* labels, const double* offsets, Index count, Index width,
            Numbers& scratch)
        : labels(labels), offsets(offsets), count(count), width(width) {
        scratch.resize(2 * width * tile_rows);
        entries = scratch.data(), change_entries = entries + width * tile_rows;
        for (Index i = 0; i < tile_rows; ++i) costs[i] = i < count ? row_costs[i] : 0;
    }

    // Returns the summed loss, and fills in whichever of the duals and the curvature is not null.
    double evaluate(const double* scores, double* duals, double* curvature) {
        read_scores(scores);
        const double value = to_probabilities();
        if (duals) write(-1, duals, [&](Index i) { return others[i]; });
        if (curvature) write(1, curvature, [&](Index i) { return larger(at_label[i], least_probability * costs[i]); });
        return value;
    }

    // Adds the summed loss at scores + length * change, and its two derivatives by length.
    void add_along(const double* scores, const double* change, double length, double& value, double& slope,
                   double& curvature) {
        read_scores(scores), read(change, change_entries);
        for (Index at = 0; at < width * tile_rows; ++at) entries[at] += length * change_entries[at];
        value += to_probabilities();
        double base[tile_rows] = {}, mean[tile_rows] = {}, spread[tile_rows];
        for (Index i = 0; i < count; ++i) base[i] = change_entries[labels[i] * tile_rows + i];
        each_entry([&](Index i, Index at) { mean[i] += entries[at] * (change_entries[at] - base[i]); });
        slope += sum<Lanes>(mean, tile_rows);
        for (Index i = 0; i < tile_rows; ++i) {
            mean[i] /= larger(costs[i], tiny);
            spread[i] = at_label[i] * mean[i] * mean[i];
        }
        each_entry([&](Index i, Index at) {
            const double deviation = change_entries[at] - base[i] - mean[i];
            spread[i] += entries[at] * deviation * deviation;
        });
        curvature += sum<Lanes>(spread, tile_rows);
    }

    // The sum of cost * entropy(p), or minus infinity if some row's duals describe no distribution.
    double dual_value(const double* duals) {
        read(duals, entries), extract_labels(0);
        double entropy[tile_rows] = {}, divisors[tile_rows];
        for (Index i = 0; i < tile_rows; ++i) others[i] = 0, divisors[i] = i < count ? costs[i] : 1;
        each_entry([&](Index i, Index at) {
            const double p = (0 - entries[at]) / divisors[i], term = p * log(p);
            others[i] += p;
            entropy[i] -= p >= 0 ? term : INFINITY;
        });
        const double slack = 1e-15 * double(width);  // the rounding of a sum over the classes
        for (Index i = 0; i < tile_rows; ++i) {
            const double rest = smaller(others[i], 1), value = costs[i] * (entropy[i] - (1 - rest) * log1p(-rest));
            const bool is_whole = std::fabs(at_label[i] / divisors[i] - others[i]) <= slack * others[i] + tiny;
            entropy[i] = (is_whole & (others[i] <= 1 + slack) & (entropy[i] > -INFINITY)) ? value : -INFINITY;
        }
        return sum<Lanes>(entropy, tile_rows);
    }

private:
    const std::int32_t* labels;
    const double* offsets;  // or null
    const Index count, width;
    double *entries, *change_entries;
    alignas(64) double costs[tile_rows], at_label[tile_rows], others[tile_rows];

    template <class Action>
    void each_entry(Action act) const {
        for (Index k = 0, classes = width; k < classes; ++k) {
            FC_INDEPENDENT_ROWS
            for (Index i = 0; i < tile_rows; ++i) act(i, k * tile_rows + i);
        }
    }

    void read(const double* __restrict by_row, double* __restrict by_class) const {
        for (Index k = 0; k < width; ++k) {
            for (Index i = 0; i < count; ++i) by_class[k * tile_rows + i] = by_row[i * width + k];
            for (Index i = count; i < tile_rows; ++i) by_class[k * tile_rows + i] = 0;
        }
    }

    void read_scores(const double* scores) {
        read(scores, entries);
        for (Index k = 0; offsets && k < width; ++k)
            for (Index i = 0; i < count; ++i) entries[k * tile_rows + i] += offsets[i * width + k];
    }

    template <class LabelEntry>
    void write(double sign, double* __restrict by_row, LabelEntry label_entry) const {
        for (Index k = 0; k < width; ++k)
            for (Index i = 0; i < count; ++i) by_row[i * width + k] = sign * entries[k * tile_rows + i];
        for (Index i = 0; i < count; ++i) by_row[i * width + labels[i]] = label_entry(i);
    }

    // Moves each row's entry for its label to `at_label`, and leaves `blank` in its place.
    void extract_labels(double blank) {
        std::fill_n(at_label, tile_rows, 0.0);
        for (Index i = 0; i < count; ++i) at_label[i] = std::exchange(entries[labels[i] * tile_rows + i], blank);
    }

    // Turns scores into cost * p. The label's entry goes to `at_label`, and the sum of the rest to `others`. Returns
    // the summed loss.
    double to_probabilities() {
        double top[tile_rows], loss[tile_rows];
        extract_labels(-INFINITY);
        for (Index i = 0; i < tile_rows; ++i) top[i] = at_label[i], others[i] = 0;
        each_entry([&](Index i, Index at) { top[i] = larger(top[i], entries[at]); });
        each_entry([&](Index i, Index at) {
            const double below = entries[at] - top[i];
            others[i] += entries[at] = exp(below) + (below != below ? below : 0);  // propagates NaN
        });
        for (Index i = 0; i < tile_rows; ++i) {
            const double lead = top[i] - at_label[i], share = exp(-lead), scale = costs[i] / (share + others[i]);
            loss[i] = lead + log1p(others[i] + (share - 1));
            at_label[i] = scale * share, others[i] *= scale, top[i] = scale;
        }
        each_entry([&](Index i, Index at) { entries[at] *= top[i]; });
        return dot<Lanes>(costs, loss, tile_rows);
    }
};

// Moves each row's duals into their domain, where the other classes' masses cost * p are not negative and sum to at
// most the cost. With `shares`, a row first gives up the fraction shares[k] of its mass on each class k, and that mass
// is redistributed in proportion to `needs`.
inline void repair(const double* costs, const std::int32_t* labels, Index count, Index width, const double* shares,
                   const double* needs, double* duals) {
    for (Index i = 0; i < count; ++i, duals += width) {
        const double cost = costs[i];
        if (double given = 0; shares) {
            duals[labels[i]] -= cost;
            for (Index k = 0; k < width; ++k) given -= shares[k] * duals[k];
            for (Index k = 0; k < width; ++k) duals[k] -= shares[k] * duals[k] + needs[k] * given;
        }
        double total = duals[labels[i]] = 0;
        for (Index k = 0; k < width; ++k) total -= duals[k] = smaller(duals[k], 0);
        for (Index k = 0; total > cost && k < width; ++k) duals[k] *= cost / total;
        duals[labels[i]] = smaller(total, cost);
    }
}

inline Index likeliest(const double* curvature, Index width) {
    const double top = maximum_of(curvature, width);
    Index found = 0;
    for (Index k = 1; k < width; ++k) found = curvature[k] == top ? k : found;
    return found;
}

// Multiplies one row's change of scores by its Hessian, cost (diag(p) - p p').
template <int Lanes>
inline void apply_hessian(const double* curvature, Index width, double* change) {
    const double reference = change[likeliest(curvature, width)];
    for (Index k = 0; k < width; ++k) change[k] -= reference;
    const double mean = dot<Lanes>(curvature, change, width) / larger(sum<Lanes>(curvature, width), tiny);
    for (Index k = 0; k < width; ++k) change[k] = curvature[k] * (change[k] - mean);
}

// The diagonal of each row's Hessian.
inline void diagonals(const double* curvature, Index count, Index width, double* out) {
    vectorised([&](auto) {
        for (Index i = 0; i < count; ++i, curvature += width, out += width) {
            const Index top = likeliest(curvature, width);
            double others = 0;
            for (Index k = 0; k < width; ++k) others += k == top ? 0 : curvature[k];
            const double inverse = 1 / larger(others + curvature[top], tiny);
            for (Index k = 0; k < width; ++k) out[k] = curvature[k] * (1 - curvature[k] * inverse);
            out[top] = curvature[top] * inverse * others;
        }
    });
}

// One step of dual block ascent: replaces `old` by the distribution p that maximises
// entropy(p) + p.scores - q/2 |p - old|^2, by damped Newton steps on log p. `work` holds 4 * width numbers.
//
// The last step is taken in p itself, in which the quadratic term is exact. Any error in p would move the row's
// scores by q times as much.
template <int Lanes>
inline void coordinate_step(const double* scores, Index width, double q, double* old, double* work) {
    constexpr double settled = 0.3, most_rounds = 60;  // later sweeps correct a rough step more cheaply
    double *logits = work, *p = work + width, *step = work + 2 * width, *inverse_diagonal = work + 3 * width;
    FC_INDEPENDENT_ROWS
    for (Index k = 0; k < width; ++k) p[k] = old[k], logits[k] = log(old[k]);
    // While p < 1 / q the quadratic term is negligible, and log p may rise freely. Above that, it rises by at most 1.
    const double free_below = -log(1 + q);
    for (int round = 0; round < most_rounds; ++round) {
        FC_INDEPENDENT_ROWS
        for (Index k = 0; k < width; ++k) {
            inverse_diagonal[k] = 1 / (1 + q * p[k]);
            step[k] = (scores[k] - q * (p[k] - old[k]) - logits[k]) * inverse_diagonal[k];
        }
        const double level = dot<Lanes>(p, step, width) / dot<Lanes>(p, inverse_diagonal, width);
        Index unsettled = 0;
        FC_INDEPENDENT_ROWS
        for (Index k = 0; k < width; ++k) {
            step[k] -= level * inverse_diagonal[k];
            unsettled += std::fabs(step[k]) > settled;
            logits[k] = smaller(logits[k] + step[k], larger(logits[k], free_below) + 1);
        }
        if (!unsettled) {
            for (Index k = 0; k < width; ++k) p[k] += p[k] * step[k];
            break;
        }
        const double top = maximum_of(logits, width);
        FC_INDEPENDENT_ROWS
        for (Index k = 0; k < width; ++k) p[k] = exp(logits[k] - top);
        const double total = sum<Lanes>(p, width), inverse = 1 / total, normaliser = top + log(total);
        for (Index k = 0; k < width; ++k) p[k] *= inverse, logits[k] -= normaliser;
    }
    std::copy_n(p, width, old);
}

FC_KERNELS_END
}  // namespace fc::softmax
