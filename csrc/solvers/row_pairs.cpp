// The hashes that pair rows, and the step on a pair, for a margin loss and for softmax.
#include "solvers/row_pairs.hpp"

#include "solvers/sampling.hpp"

namespace fc {
FC_KERNELS_BEGIN

// The squared distance between two stored rows, weighted by the rates. `zeros` is scratch that is left all zero.
template <class Storage>
inline double squared_distance(const Storage& storage, Index one, Index other, const double* rates, double* zeros) {
    double total = 0;
    storage.for_each(one, [=](Index j, double value) { zeros[j] = value; });
    storage.for_each(other, [=](Index j, double value) { zeros[j] -= value; });
    for (const Index row : {one, other})
        storage.for_each(row, [&](Index j, double) { total += rates[j] * zeros[j] * zeros[j], zeros[j] = 0; });
    return total;
}

// For a margin loss: adds an amount to the first dual and subtracts it from the second. Golden-section search finds the
// amount that maximises (their dual values) - amount * lead - distance / 2 * amount^2, where `lead` is the first row's
// score minus the second's.
template <class Any>
inline void margin_pair_step(const Any& formulas, const double* costs, double lead, double distance, double* duals) {
    constexpr double golden = 0.381966, rounds = 36;  // a shorter bracket would be lost in rounding
    const double olds[] = {duals[0] / costs[0], duals[1] / costs[1]}, slopes[] = {1 / costs[0], -1 / costs[1]};
    const auto alpha = [&](int k, double amount) { return clip(olds[k] + slopes[k] * amount, 0, formulas.dual_bound); };
    const auto value = [&](double amount) {
        return std::fabs(costs[0]) * formulas.dual_value(alpha(0, amount)) +
               std::fabs(costs[1]) * formulas.dual_value(alpha(1, amount)) - amount * (lead + distance / 2 * amount);
    };
    double low = -INFINITY, high = INFINITY;
    for (const int k : {0, 1}) {  // an alpha with no upper bound may rise to 1 + 2 alpha
        const double down = -olds[k] / slopes[k], up = smaller(formulas.dual_bound - olds[k], 1 + olds[k]) / slopes[k];
        low = larger(low, smaller(down, up)), high = smaller(high, larger(down, up));
    }
    double amount = 0, best = value(0);
    for (int round = 0; round < rounds; ++round) {
        const bool goes_up = high - amount > amount - low;
        const double trial = amount + golden * ((goes_up ? high : low) - amount), found = value(trial);
        if (found > best) {
            (goes_up ? low : high) = amount, amount = trial, best = found;
        } else {
            (goes_up ? high : low) = trial;
        }
    }
    if (amount != 0) duals[0] = costs[0] * alpha(0, amount), duals[1] = costs[1] * alpha(1, amount);
}

// For softmax: the same with an amount for each class, and the amounts sum to zero. `first` and `second` are the rows'
// distributions times their costs. Damped Newton steps find the logit of the first row's share of each class. Returns
// whether they converged. `work` holds 5 * width numbers.
inline bool softmax_pair_step(const double* leads, Index width, double distance, double* first, double* second,
                              double* work) {
    constexpr double settled = 0.1, most_rounds = 50;
    constexpr double widest_start = 30;  // of a logit, so that some class has curvature
    double *logits = work, *one = work + width, *other = work + 2 * width, *curvature = work + 3 * width;
    double* step = work + 4 * width;
    for (Index k = 0; k < width; ++k) logits[k] = clip(log(first[k]) - log(second[k]), -widest_start, widest_start);
    for (int round = 0; round < most_rounds; ++round) {
        double excess = 0, response = 0, longest = 0;
        for (Index k = 0; k < width; ++k) {
            const double odds = exp(-std::fabs(logits[k])), most = (first[k] + second[k]) / (1 + odds);
            one[k] = logits[k] > 0 ? most : most * odds, other[k] = logits[k] > 0 ? most * odds : most;
            curvature[k] = most * odds / (1 + odds);
            step[k] = leads[k] - logits[k] - distance * (one[k] - first[k]);
        }
        for (Index k = 0; k < width; ++k) {
            const double damped = curvature[k] / (1 + distance * curvature[k]);
            excess += (one[k] - first[k]) + damped * step[k], response += damped;
        }
        for (Index k = 0; k < width; ++k) {
            const double longest_step = 1 + std::fabs(logits[k]) / 2;  // too short to pass far beyond zero
            step[k] = (step[k] - excess / larger(response, tiny)) / (1 + distance * curvature[k]);
            logits[k] += clip(step[k], -longest_step, longest_step), longest = larger(longest, std::fabs(step[k]));
        }
        if (!(longest < settled)) continue;
        for (Index k = 0; k < width; ++k)
            first[k] = one[k] + curvature[k] * step[k], second[k] = other[k] - curvature[k] * step[k];
        return true;
    }
    return false;
}

void hash_rows(const Matrix& matrix, const Index* rows, Index count, const double* scales, std::uint64_t seed,
               Index* hashes) {
    constexpr int planes = 32;
    with_storage(matrix, [&](const auto& storage, auto) {
        for (Index i = 0; i < count; ++i) {
            storage.prefetch_row(matrix.stored_row(rows[std::min(i + 2, count - 1)]));
            float sides[planes] = {};
            storage.for_each(matrix.stored_row(rows[i]), [&](Index j, double value) {
                const auto signs = std::uint32_t(bits_from(seed + j));
                const auto entry = same_bits<std::uint32_t>(float(scales[j] * value));
#pragma GCC unroll 1
                for (int k = 0; k < planes; ++k) sides[k] += same_bits<float>(entry ^ (signs << k & 0x80000000));
            });
            hashes[i] = 0;
            for (const float side : sides) hashes[i] = 2 * hashes[i] + (side > 0);
        }
    });
}

// `work` begins with both rows' scores. Their new distributions are put after those, if the step settles.
inline bool move_distributions(const Loss& loss, const Ascent& ascent, const Index* pair, double distance,
                               double* work) {
    return vectorised([&](auto) {
        const Index width = loss.width;
        const double costs[] = {loss.costs[pair[0]], loss.costs[pair[1]]};
        double *leads = work, *scores = leads + width, *first = scores + width, *second = first + width;
        read_distribution(loss, ascent, pair[0], first), read_distribution(loss, ascent, pair[1], second);
        for (Index k = 0; k < width; ++k) leads[k] -= scores[k], first[k] *= costs[0], second[k] *= costs[1];
        if (!softmax_pair_step(leads, width, distance, first, second, second + width)) return false;
        for (Index k = 0; k < width; ++k) first[k] /= costs[0], second[k] /= costs[1];
        return true;
    });
}

// It is a separate kernel, since small kernels compile much sooner than a large one.
template <class Storage>
inline void step_softmax(const Storage& storage, const Matrix& matrix, const Loss& loss, const Ascent& ascent,
                         const Index* pair, double distance, double* work) {
    const Index width = loss.width;
    double *scores = work, *p = work + 2 * width;
    vectorised([&](auto lanes) {
        std::fill_n(scores, 2 * width, 0.0);
#pragma GCC unroll 1
        for (int r = 0; r < 2; ++r)
            add_row_scores<lanes>(storage, matrix.stored_row(pair[r]), ascent.theta, width, scores + r * width);
        if (!move_distributions(loss, ascent, pair, distance, work)) return;
#pragma GCC unroll 1
        for (int r = 0; r < 2; ++r) set_distribution<lanes>(storage, matrix, loss, ascent, pair[r], p + r * width);
    });
}

Index ascend_pairs(const Matrix& matrix, const Loss& loss, const Ascent& ascent, double* zeros) {
    constexpr double close = 0.2;  // their squared distance over their squared lengths: a cosine of about 0.8
    std::vector<double> work(9 * loss.width);
    // The step is compiled once, and not for each storage.
    const auto step_margins = [&](const double* costs, double lead, double distance, double* duals) {
        vectorised([&](auto) {
            with_formulas(loss.number, loss, [&](auto any) { margin_pair_step(any, costs, lead, distance, duals); });
        });
    };
    return with_storage(matrix, [&](const auto& storage, auto lanes) {
        Index pairs = 0;
        for (const Index* pair = ascent.order; pair + 1 < ascent.order + ascent.count; ++pair) {
            const Index i = pair[0], j = pair[1], one = matrix.stored_row(i), other = matrix.stored_row(j);
            const double distance = squared_distance(storage, one, other, ascent.rates, zeros);
            if (!(distance < close * (ascent.row_squares[i] + ascent.row_squares[j]))) continue;
            ++pairs;
            if (loss.labels) {
                step_softmax(storage, matrix, loss, ascent, pair, distance, work.data());
                continue;
            }
            const double lead = storage.template dot<lanes>(one, ascent.theta, other) -
                                storage.template dot<lanes>(other, ascent.theta, other);
            double costs[] = {loss.costs[i], loss.costs[j]}, duals[] = {ascent.duals[i], ascent.duals[j]};
            step_margins(costs, lead, distance, duals);
#pragma GCC unroll 1
            for (int r = 0; r < 2; ++r) set_dual(storage, matrix, ascent, pair[r], duals[r]);
        }
        return pairs;
    });
}

FC_KERNELS_END
}  // namespace fc
