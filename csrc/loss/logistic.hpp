// The logistic loss. Its dual variable is the probability of the wrong class, and its dual value the entropy.
#pragma once

#include "loss/margin.hpp"

namespace fc {
FC_KERNELS_BEGIN

struct Logistic : Formulas {
    Terms at(double margin) const {
        const double odds = exp(-std::fabs(margin)), likelier = 1 / (1 + odds);
        return {larger(-margin, 0) + log1p(odds), (margin > 0 ? odds : 1) * likelier, odds * likelier * likelier};
    }

    double dual_value(double alpha) const { return -alpha * log(alpha) - (1 - alpha) * log1p(-alpha); }
    double best_intercept(double negative, double positive) const { return std::log(positive / negative); }

    // Newton's method on the new margin. It needs no bracket, since it converges monotonically on the root's side of
    // zero.
    double coordinate_step(double margin, double old, double q) const {
        constexpr double settled = 0.3, most_rounds = 50;  // later sweeps correct a rough step more cheaply
        // A dual that is nearly optimal needs only one step. Most of that step does not depend on the margin, so the
        // CPU overlaps it with the work on the previous row.
        const double variance = old * (1 - old), damping = 1 / (1 + q * variance);
        const double change = (log((1 - old) / old) - margin) * damping;  // of the dual's logit
        if (std::fabs(change) < 1 && variance > tiny)
            return old + variance * change * (1 + change * ((0.5 - old) * damping));
        const bool positive = margin + q * (0.5 - old) > 0;
        double moved = margin;
        for (int round = 0;; ++round) {
            moved = positive ? larger(moved, 0) : smaller(moved, 0);
            const Terms terms = at(moved);
            const double step = (margin + q * (terms.alpha - old) - moved) / (1 + q * terms.curvature);
            if (std::fabs(step) < settled || round == most_rounds)
                return clip(terms.alpha - terms.curvature * step, 0, 1);
            moved += step;
        }
    }
};

FC_KERNELS_END
}  // namespace fc

FC_REGISTER_LOSS(Logistic, .name = "logistic", .aliases = "log_loss log", .formula = "log(1 + exp(-m))",
                 .dual_bound = 1, .max_curvature = 0.25, .at_infinite_C = "no penalty", .link = "logit");
