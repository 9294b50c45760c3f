// The modified Huber loss is the squared hinge down to m = -1, and linear below (Zhang, ICML 2004).
#pragma once

#include "loss/hinge.hpp"

FC_REGISTER_LOSS(HuberisedHinge, .name = "modified_huber", .formula = "where(m >= -1, maximum(0, 1 - m)**2, -4*m)",
                 .dual_bound = 4, .rho = 2, .max_curvature = 2, .has_flat_region = true, .at_infinite_C = "hard margin",
                 .link = "linear");
