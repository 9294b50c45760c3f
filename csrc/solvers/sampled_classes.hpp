// The softmax loss in single precision, and its Hessian on a sample of each row's classes.
//
// A row's Hessian by its scores is diag(h) - h h' / sum(h), with h = cost * p. Class k is drawn with the
// probability min(1, p[k] / thresholds[k]), and h[k] is divided by that.
#pragma once

#include <functional>

#include "matrix/several_outputs.hpp"
#include "simd/elementary.hpp"

namespace fc::sampled_classes {

constexpr Index line = 16;  // floats per cache line. Rows of X and of the coefficients fill whole lines

// As in CSR: row i has the entries from starts[i] to starts[i + 1].
struct Sample {
    Index* starts;
    std::int32_t* classes;
    float* weights;  // h
};

FC_KERNELS_BEGIN

// e^x for x <= 0, to about 1e-7. Below e^-45 it is zero, which keeps slow subnormals out of products.
inline float exp(float x) {
    constexpr float rounder = 0x1.8p23f;
    const float bounded = x > -45 ? x : -45, rounded = bounded * 0x1.715476p0f + rounder, twos = rounded - rounder;
    const float r = bounded - twos * 0x1.62e4p-1f - twos * 0x1.7f7d1cp-20f;
    const float high = 1 / 24.f + r * (1 / 120.f + r * (1 / 720.f + r * (1 / 5040.f)));
    const float power = same_bits<float>((same_bits<std::uint32_t>(rounded) + 127) << 23);
    return x < -45 ? 0 : (1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * high)))) * power;
}

template <class Join>
inline float reduce(const float* values, Index count, float neutral, Join join) {
    float lanes[line];
    std::fill_n(lanes, line, neutral);
    Index k = 0;
    for (; k + line <= count; k += line)
        for (Index lane = 0; lane < line; ++lane) lanes[lane] = join(lanes[lane], values[k + lane]);
    for (; k < count; ++k) neutral = join(neutral, values[k]);
    for (const float lane : lanes) neutral = join(neutral, lane);
    return neutral;
}

// Turns each row's scores into its duals, samples its classes, and returns the summed loss. Row i uses the `width`
// uniform random numbers that start at uniforms[offsets[i]].
inline double evaluate(float* scores, Index count, Index width, const std::int32_t* labels, const float* costs,
                       const float* thresholds, const float* uniforms, const Index* offsets, Sample sample) {
    return vectorised([=](auto) {
        double loss = 0;
        Index found = sample.starts[0] = 0;
        for (Index i = 0; i < count; ++i) {
            float* __restrict p = scores + i * width;
            const float top = reduce(p, width, -INFINITY, [](float a, float b) { return a > b ? a : b; });
            const float lead = top - p[labels[i]], at_label = exp(-lead), *uniform = uniforms + offsets[i];
            for (Index k = 0; k < width; ++k) p[k] = exp(p[k] - top);
            p[labels[i]] = 0;
            const float others = reduce(p, width, 0, std::plus{}), total = at_label + others;
            loss += costs[i] * (lead + fc::log1p(others + (at_label - 1.0)));

            const float scale = costs[i] / total;
            const Index first = found;
            p[labels[i]] = at_label;
            for (Index k = 0; k < width; ++k)
                sample.classes[found] = k, found += p[k] > total * thresholds[k] * uniform[k];
            if (found - first < 2) found = first;  // one class alone has no curvature
            for (Index at = first; at < found; ++at) {
                const Index k = sample.classes[at];
                sample.weights[at] = std::max(scale * p[k], costs[i] * thresholds[k]);
            }
            sample.starts[i + 1] = found;

            for (Index k = 0; k < width; ++k) p[k] *= -scale;
            p[labels[i]] = scale * others;
        }
        return loss;
    });
}

// One row of X with its sampled classes, each of which selects a row of a classes x side matrix.
template <int Lanes>
struct Row {
    typedef float Floats __attribute__((vector_size(Lanes * sizeof(double))));
    const float *x, *later;  // `later` is a row to prefetch
    const std::int32_t* classes;
    Index count, side;

    static Floats read(const float* from) {
        Floats vector;
        std::memcpy(&vector, from, sizeof vector);
        return vector;
    }

    void scores(const float* theta, float* out) const {
        in_fours(count, [&](Index first, auto size) {
            Floats sums[size] = {};
            for (Index j = 0; j < side; j += 2 * Lanes) {
                __builtin_prefetch(later + j);
                for (int e = 0; e < size; ++e) sums[e] += read(x + j) * read(theta + classes[first + e] * side + j);
            }
            for (int e = 0; e < size; ++e) {
                Vector<Lanes> wide;
                for (int lane = 0; lane < Lanes; ++lane) wide[lane] = sums[e][lane] + sums[e][Lanes + lane];
                out[first + e] = add_lanes<Lanes>(wide);
            }
        });
    }

    template <int Power>
    void add(const float* factors, float* sums) const {
        in_fours(count, [&](Index first, auto size) {
            float *to[size], factor[size];
            for (int e = 0; e < size; ++e) to[e] = sums + classes[first + e] * side, factor[e] = factors[first + e];
            for (Index j = 0, end = side; j < end; j += 2 * Lanes) {
                __builtin_prefetch(later + j);
                const Floats value = Power == 2 ? read(x + j) * read(x + j) : read(x + j);
                for (int e = 0; e < size; ++e) {
                    const Floats sum = read(to[e] + j) + factor[e] * value;
                    std::memcpy(to[e] + j, &sum, sizeof sum);
                }
            }
        });
    }
};

// Calls visit(row, its first entry) on the rows from `start` to `stop` that have entries.
template <class Visitor>
inline void each_row(const float* X, Index side, Sample sample, Index start, Index stop, Visitor visit) {
    vectorised([=](auto lanes) {
        for (Index i = start; i < stop; ++i)
            if (const Index first = sample.starts[i], count = sample.starts[i + 1] - first; count)
                visit(
                    Row<lanes>{X + i * side, X + std::min(i + 2, stop - 1) * side, sample.classes + first, count, side},
                    first);
    });
}

// Fills in the entries' changes of score. Unless `sums` is null, adds the Hessian's product to it.
inline void multiply(const float* X, Index side, Sample sample, Index start, Index stop, const float* direction,
                     float* changes, float* sums) {
    constexpr Index height = 1024;  // the two products alternate, so only one matrix at a time needs the cache
    for (Index top = start; top < stop; top += height) {
        const Index bottom = std::min(top + height, stop);
        each_row(X, side, sample, top, bottom, [=](auto row, Index first) { row.scores(direction, changes + first); });
        if (!sums) continue;
        each_row(X, side, sample, top, bottom, [=](auto row, Index first) {
            const float* h = sample.weights + first;
            float* change = changes + first;
            double total = 0, mean = 0;  // in single precision, a nearly certain class would cause cancellation
            for (Index e = 0; e < row.count; ++e) total += h[e], mean += double{h[e]} * change[e];
            mean /= larger(total, tiny);
            for (Index e = 0; e < row.count; ++e) change[e] = h[e] * (change[e] - mean);
            row.template add<1>(change, sums);
        });
    }
}

// Adds factor * x to each entry's class in `sums`, and factor * x^2 in `squares`.
inline void add_moments(const float* X, Index side, Sample sample, Index start, Index stop, const float* factors,
                        float* sums, float* squares) {
    each_row(X, side, sample, start, stop, [=](auto row, Index first) { row.template add<1>(factors + first, sums); });
    each_row(X, side, sample, start, stop,
             [=](auto row, Index first) { row.template add<2>(factors + first, squares); });
}

FC_KERNELS_END
}  // namespace fc::sampled_classes
