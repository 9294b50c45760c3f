// The interface of a loss of a score s and a target y. The loss is convex in s, its infimum is zero, and
//
//     loss(s, y) = max over alpha in dual_range(y) of dual_value(alpha, y) - alpha s.
//
// The dual variable that attains this is minus the derivative by s. A loss's header ends in FC_REGISTER_LOSS,
// with `is_regression`, a `link`, and a struct that extends `Formulas` by
//
//     Terms at(score, target)             without branches, so that it vectorises. It must propagate NaN
//     Range dual_range(target)            an interval that contains 0
//     double dual_value(alpha, target)    0 at 0
//
// Under the identity link it depends only on y - s. If it is not smooth, it is linear on either side of s = y.
#pragma once

#include "loss/traits.hpp"

namespace fc {
FC_KERNELS_BEGIN

// A row's term in the augmented Lagrangian of a loss that is not smooth, up to a constant.
inline Terms huberised(double residual, Range range, double rho, double multiplier) {
    const double free = multiplier + rho * residual, alpha = clip(free, range.low, range.high);
    return {alpha * (free - alpha / 2) * (1 / rho), alpha, ((free > range.low) & (free < range.high)) ? rho : 0};
}

FC_KERNELS_END
}  // namespace fc
