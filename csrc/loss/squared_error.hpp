// Half the squared error. Its dual variable is the residual.
#pragma once

#include "loss/regression.hpp"

namespace fc {
FC_KERNELS_BEGIN

struct SquaredError : Formulas {
    Terms at(double score, double target) const { return {(target - score) * (target - score) / 2, target - score, 1}; }
    Range dual_range(double) const { return {-INFINITY, INFINITY}; }
    double dual_value(double alpha, double target) const { return alpha * (target - alpha / 2); }
};

FC_KERNELS_END
}  // namespace fc

FC_REGISTER_LOSS(SquaredError, .name = "squared_error", .formula = "(y - s)**2 / 2", .max_curvature = 1,
                 .at_infinite_C = "no penalty", .link = "identity", .is_regression = true, .is_quadratic = true);
