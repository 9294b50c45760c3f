// The interface of a loss of the two-class margin m = y (w.x + b). The loss is convex, falls towards zero, and
//
//     loss(m) = max over 0 <= alpha <= dual_bound of dual_value(alpha) - alpha m,
//
// where dual_value(alpha) = -conjugate(-alpha). The dual variable that attains this is -loss'(m).
// A loss's header ends in FC_REGISTER_LOSS, with its traits and a struct that extends `Smooth` or `Formulas` by
//
//     Terms at(margin)                           without branches, so that it vectorises
//     double dual_value(alpha)                   0 at 0, and not negative up to 1
//     double best_intercept(negative, positive)  the null model's, from the classes' costs
//     double coordinate_step(margin, old, q)     unless it is `Smooth`: the alpha that maximises
//         dual_value(alpha) - alpha margin - q/2 (alpha - old)^2, with the coordinate curvature q = cost |x|^2
#pragma once

#include "loss/traits.hpp"

namespace fc {
FC_KERNELS_BEGIN

// Supplies the coordinate step of any smooth loss. The new margin m is the root of the decreasing function
// margin + q (alpha(m) - old) - m. Newton's method finds it within a bracket, which is bisected whenever a step is
// not under half as long as the one before.
template <class Self>
struct Smooth : Formulas {
    double coordinate_step(double margin, double old, double q) const {
        constexpr double settled = 1e-3;  // a Newton step this short leaves an error of about its square
        constexpr int most_rounds = 100;  // the first bracket may span the whole range of doubles
        double moved = margin, low = -1 / tiny, high = 1 / tiny, last_size = INFINITY;
        for (int round = 0; round < most_rounds; ++round) {
            const Terms terms = static_cast<const Self*>(this)->at(moved);
            const double implied = margin + q * (terms.alpha - old), slope = 1 + q * terms.curvature;
            const double step = (implied - moved) / slope, size = std::fabs(step);
            if (size < settled && slope < INFINITY) return clip(terms.alpha - terms.curvature * step, 0, dual_bound);
            low = larger(low, smaller(moved, implied)), high = smaller(high, larger(moved, implied));
            const bool is_safe = low <= moved + step && moved + step <= high && size < last_size / 2;
            moved = is_safe ? moved + step : std::sinh((std::asinh(low) + std::asinh(high)) / 2);
            last_size = size;
        }
        return old;
    }
};

FC_KERNELS_END
}  // namespace fc
