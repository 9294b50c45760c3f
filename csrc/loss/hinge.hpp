// The hinge loss, and its Huberised form.
#pragma once

#include "loss/margin.hpp"

namespace fc {
FC_KERNELS_BEGIN

// With an infinite dual bound it is the hard margin's constraint m >= 1, and `at` gives the violation.
struct Hinge : Formulas {
    static constexpr bool gains_from_fma = false;

    Terms at(double margin) const { return {larger(1 - margin, 0), margin < 1 ? 1. : 0., 0}; }
    double dual_value(double alpha) const { return alpha; }

    // This is the optimum for the Huberised losses. For the hinge itself, the optimum is its sign.
    double best_intercept(double negative, double positive) const {
        return (positive - negative) / (positive + negative);
    }

    double coordinate_step(double margin, double old, double q) const {
        return clip(old + (1 - margin) / q, 0, dual_bound);
    }
};

// alpha = clip(multiplier + rho (1 - m), 0, dual_bound). With a multiplier, it is a row's term in the
// hinge's augmented Lagrangian, up to a constant.
struct HuberisedHinge : Hinge {
    Terms at(double margin, double multiplier = 0) const {
        const double free = multiplier + rho * (1 - margin), alpha = clip(free, 0, dual_bound);
        return {alpha * (free - alpha / 2) * (1 / rho), alpha, ((free > 0) & (free < dual_bound)) ? rho : 0};
    }

    double dual_value(double alpha) const { return alpha - alpha * alpha * (0.5 / rho); }

    double coordinate_step(double margin, double old, double q) const {
        return clip(old + (1 - margin - old / rho) / (q + 1 / rho), 0, dual_bound);
    }
};

FC_KERNELS_END
}  // namespace fc

FC_REGISTER_LOSS(Hinge, .name = "hinge", .formula = "maximum(0, 1 - m)", .dual_bound = 1, .is_smooth = false,
                 .has_flat_region = true, .at_infinite_C = "hard margin", .is_svm_loss = true);
