// Dual coordinate ascent in single precision, for several two-class problems on the same dense rows.
//
// A shared sweep reads each row once for all the problems, whose weights stay in the first-level cache. It also lists
// each problem's active rows, which that problem then copies and sweeps separately.
#pragma once

#include "loss/loss.hpp"
#include "matrix/matrix.hpp"
#include "solvers/sampling.hpp"
#include "solvers/single_precision.hpp"

namespace fc {
FC_KERNELS_BEGIN

class SharedAscent {
public:
    static constexpr int slots = 16;  // the most problems. A row's numbers for all of them fill a cache line

    struct Settings {
        double intercept_rate;  // acts as the square of the constant column's value
        double band;            // a row is active if its margin is within this distance of 1
        double curvature;       // without a flat region, a row is active if q * loss'' exceeds this
    };

    // The losses differ only in their signed costs. `scale` has a factor for each column.
    SharedAscent(const Matrix& matrix, const double* scale, const std::vector<Loss>& losses, Index n_rows,
                 const double* intercepts, Settings settings)
        : matrix(matrix), loss(losses[0]), settings(settings), scale(scale, scale + matrix.n_columns),
          length((matrix.n_columns + single_padding - 1) / single_padding * single_padding), costs(n_rows * slots),
          alphas(n_rows * slots), weights(slots * length), active(slots) {
        for (std::size_t k = 0; k < losses.size(); ++k) {
            intercept[k] = intercepts[k];
            for (Index i = 0; i < n_rows; ++i) costs[i * slots + k] = losses[k].costs[i];
        }
    }

    // The intercept is the multiplier of the constraint that the duals sum to zero. Each sweep updates it.
    void begin_sweep(Index k) {
        intercept[k] += settings.intercept_rate * imbalance[k];
        active[k].clear();
    }

    // Visits some rows for the `live` problems, and takes no step on a row whose term of the gap is `negligible`. Adds
    // each row's gap and loss, from before its step, to `gaps` and `losses`. These three arrays are indexed by slot.
    void sweep(const Index* order, Index count, const Index* live, Index n_live, const double* negligible, double* gaps,
               double* losses) {
        PaddedSingles row(length);
        const float* live_weights[slots];
        for (Index at = 0; at < n_live; ++at) live_weights[at] = &weights[live[at] * length];
        with_loss([&](auto lanes, auto formulas) {
            constexpr int Lanes = decltype(lanes)::value;
            float products[slots];
            double scores[slots] = {}, margins[slots], row_gaps[slots], slopes[slots], curvatures[slots];
            for (Index place = 0; place < count; ++place) {
                const Index i = order[place], later = order[std::min(place + 2, count - 1)];
                prefetch(&costs[later * slots]), prefetch(&alphas[later * slots]);
                read_row(i, later, row.data());
                const double square = single_dot<Lanes>(row.data(), row.data(), length) + settings.intercept_rate;
                in_fours(n_live, [&](Index at, auto many) {
                    single_dots<Lanes, many>(row.data(), live_weights + at, length, products + at);
                });
                for (Index at = 0; at < n_live; ++at) scores[live[at]] = products[at] + intercept[live[at]];
                const float* cost = &costs[i * slots];
                float* alpha = &alphas[i * slots];
                FC_INDEPENDENT_ROWS
                for (int k = 0; k < slots; ++k) {
                    const double size = std::fabs(cost[k]), margin = cost[k] > 0 ? scores[k] : -scores[k];
                    const Terms terms = formulas.at(margin);
                    row_gaps[k] = size * (terms.value - formulas.dual_value(alpha[k]) + alpha[k] * margin);
                    gaps[k] += row_gaps[k], losses[k] += size * terms.value;
                    margins[k] = margin, slopes[k] = terms.alpha, curvatures[k] = terms.curvature;
                }
                for (Index at = 0; at < n_live; ++at) {
                    const Index k = live[at];
                    const double q = std::fabs(cost[k]) * square;
                    if (row_gaps[k] > negligible[k]) {
                        const double moved = next_alpha(formulas, margins[k], alpha[k], q, slopes[k], curvatures[k]);
                        move(k, row.data(), cost[k], alpha[k], moved);
                    }
                    if (is_active(margins[k], alpha[k], q * curvatures[k])) active[k].push_back(i);
                }
            }
        });
    }

    Index n_active(Index k) const { return active[k].size(); }

    // Sweeps one problem's active rows until their gap is `enough`. Returns the number of visits.
    Index sweep_active(Index k, double enough, Index most_visits, std::uint64_t key) {
        const Index count = n_active(k);
        if (Index(copies.size()) < count * length) copies = PaddedSingles(count * length);
        PaddedSingles squares(count), active_costs(count), active_alphas(count);
        std::vector<Index> order(count);
        std::iota(order.begin(), order.end(), 0);
        Index visits = 0;
        with_loss([&](auto lanes, auto formulas) {
            constexpr int Lanes = decltype(lanes)::value;
            float* const w = &weights[k * length];
            for (Index at = 0; at < count; ++at) {
                const Index i = active[k][at];
                read_row(i, active[k][std::min(at + 2, count - 1)], &copies[at * length]);
                active_costs[at] = costs[i * slots + k], active_alphas[at] = alphas[i * slots + k];
                squares[at] = single_dot<Lanes>(&copies[at * length], &copies[at * length], length);
            }
            // Rows whose dual stays at a bound are skipped, except in every fourth sweep.
            for (Index round = 0, moving = count; visits < most_visits; ++round) {
                const Index visited = round % 4 ? moving : count;
                fisher_yates(order.data(), visited, key);
                // Without a flat region, a change of the intercept would also change the inactive rows' duals.
                if (loss.has_flat_region) intercept[k] += settings.intercept_rate * imbalance[k];
                double gap = 0;
                moving = 0, visits += visited;
                for (Index place = 0; place < visited; ++place) {
                    const Index at = order[place];
                    const float* row = &copies[at * length];
                    const double cost = active_costs[at], old = active_alphas[at];
                    const double score = single_dot<Lanes>(row, w, length) + intercept[k];
                    const double margin = cost > 0 ? score : -score;
                    const double q = std::fabs(cost) * (squares[at] + settings.intercept_rate);
                    const Terms terms = formulas.at(margin);
                    gap += std::fabs(cost) * (terms.value - formulas.dual_value(old) + old * margin);
                    const double moved = next_alpha(formulas, margin, old, q, terms.alpha, terms.curvature);
                    if (moved == old && !is_free(old)) continue;
                    move(k, row, cost, active_alphas[at], moved);
                    std::swap(order[moving++], order[place]);
                }
                if (gap > enough) continue;
                if (visited == count) break;
                round = -1;  // so that the next sweep checks them all
            }
            for (Index at = 0; at < count; ++at) alphas[active[k][at] * slots + k] = active_alphas[at];
        });
        return visits;
    }

    void read_theta(Index k, double* theta) const {
        std::copy_n(&weights[k * length], matrix.n_columns, theta);
        theta[matrix.n_columns] = intercept[k];
    }

    void read_alphas(Index k, double* out) const {
        for (std::size_t i = 0; i < alphas.size() / slots; ++i) out[i] = alphas[i * slots + k];
    }

private:
    Matrix matrix;
    Loss loss;
    Settings settings;
    Numbers scale;
    Index length;
    PaddedSingles costs, alphas, weights, copies;
    std::vector<std::vector<Index>> active;
    double intercept[slots] = {}, imbalance[slots] = {};  // `imbalance` is the sum of the duals

    template <class Kernel>
    void with_loss(Kernel kernel) const {
        vectorised(
            [&](auto lanes) { with_formulas(loss.number, loss, [&](auto formulas) { kernel(lanes, formulas); }); });
    }

    void read_row(Index i, Index later, float* __restrict row) const {
        with_storage(matrix, [&](const auto& storage, auto) {
            if constexpr (is_dense<std::decay_t<decltype(storage)>>) {
                storage.prefetch_row(matrix.stored_row(later));
                storage.for_each(matrix.stored_row(i),
                                 [row, factors = scale.data()](Index j, double value) { row[j] = value * factors[j]; });
            }
        });
    }

    bool is_free(double alpha) const { return alpha > 0 && alpha < loss.dual_bound; }

    bool is_active(double margin, double alpha, double curvature) const {
        if (!loss.has_flat_region) return curvature > settings.curvature;
        return is_free(alpha) || std::fabs(margin - 1) < settings.band;
    }

    // If the margin hardly moves, one Newton step from the known slope and curvature is accurate enough.
    template <class Any>
    double next_alpha(const Any& formulas, double margin, double old, double q, double slope, double curvature) const {
        constexpr double short_step = 0.1;
        if (!loss.has_flat_region)
            if (const double step = q * (slope - old) / (1 + q * curvature); std::fabs(step) < short_step)
                return clip(slope - curvature * step, 0, loss.dual_bound);
        return formulas.coordinate_step(margin, old, larger(q, tiny));
    }

    void move(Index k, const float* row, double cost, float& alpha, float moved) {
        constexpr double least_change = 1e-25;  // which keeps the products clear of subnormal numbers
        const double change = cost * (double{moved} - alpha);
        if (!(std::fabs(change) > least_change)) return;
        alpha = moved, imbalance[k] += change, intercept[k] += settings.intercept_rate * change;
        add_multiple(change, row, length, &weights[k * length]);
    }
};

FC_KERNELS_END
}  // namespace fc
