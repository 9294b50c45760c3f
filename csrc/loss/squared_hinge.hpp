// The squared hinge is a Huberised hinge with no linear part, since its dual bound is infinite.
#pragma once

#include "loss/hinge.hpp"

FC_REGISTER_LOSS(HuberisedHinge, .name = "squared_hinge", .formula = "maximum(0, 1 - m)**2", .rho = 2,
                 .max_curvature = 2, .has_flat_region = true, .at_infinite_C = "hard margin", .is_svm_loss = true);
