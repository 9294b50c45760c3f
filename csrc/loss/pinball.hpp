// The pinball loss, whose minimiser is the quantile q (Koenker and Bassett, Econometrica, 1978).
#pragma once

#include "loss/regression.hpp"

namespace fc {
FC_KERNELS_BEGIN

struct Pinball : Formulas {
    Terms at(double score, double target) const {
        const double residual = target - score, alpha = residual > 0 ? quantile : residual < 0 ? quantile - 1 : 0;
        return {alpha * residual, alpha, 0};
    }

    Range dual_range(double) const { return {quantile - 1, quantile}; }
    double dual_value(double alpha, double target) const { return alpha * target; }
};

FC_KERNELS_END
}  // namespace fc

FC_REGISTER_LOSS(Pinball, .name = "pinball", .formula = "maximum(q*(y - s), (q - 1)*(y - s))", .is_smooth = false,
                 .at_infinite_C = "no penalty", .link = "identity", .is_regression = true);
