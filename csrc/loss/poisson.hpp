// Half the Poisson deviance, for the mean exp(s). Its dual variable is the count minus that mean.
#pragma once

#include "loss/regression.hpp"

namespace fc {
FC_KERNELS_BEGIN

struct Poisson : Formulas {
    // The loss is y (exp(d) - 1 - d) for d = s - log(y). For a small d, its Taylor series avoids cancellation.
    Terms at(double score, double target) const {
        constexpr double steepest = 300;  // beyond this score the value is infinite, but the derivatives stay finite
        const double mean = exp(smaller(score, steepest)), d = score - log(target);
        const double series = polynomial(d, 1 / 2., 1 / 6., 1 / 24., 1 / 120., 1 / 720., 1 / 5040., 1 / 40320.,
                                         1 / 362880., 1 / 3628800.);
        const double value = std::fabs(d) < 0.1 ? target * d * d * series : mean - target - target * d;
        return {score > steepest ? INFINITY : value, target - mean, mean};
    }

    Range dual_range(double target) const { return {-INFINITY, target}; }

    // y log(y) - mean log(mean) - alpha, for mean = y - alpha, without the terms that would cancel.
    double dual_value(double alpha, double target) const {
        const double mean = target - alpha;
        const bool is_near = mean < 2 * target;
        const double near = alpha * log(target) - mean * log1p(-alpha / (is_near ? target : INFINITY));
        return (is_near ? near : target * log(target) - mean * log(mean)) - alpha;
    }
};

FC_KERNELS_END
}  // namespace fc

FC_REGISTER_LOSS(Poisson, .name = "poisson", .formula = "exp(s) - y - y*s + xlogy(y, y)", .at_infinite_C = "no penalty",
                 .link = "log", .is_regression = true);
