// What every loss declares about itself, and how it joins the registry.
#pragma once

#include "simd/elementary.hpp"

namespace fc {

struct Traits {
    const char* name;
    const char* aliases = "";  // with spaces between them; scikit-learn's comes first
    const char* formula = "";  // in the margin m, or in the score s and the target y
    double dual_bound = INFINITY;
    double rho = 0;  // the penalty parameter of a Huberised loss
    double max_curvature = INFINITY;
    bool is_smooth = true;
    bool has_flat_region = false;           // it is zero at margins of 1 and more, and only there
    const char* at_infinite_C = "refused";  // or "no penalty", or "hard margin"
    bool is_svm_loss = false;               // whether the SVMs offer it; SGD and Objective offer all
    const char* link = "";                  // "logit" or "linear" to probabilities; "identity" or "log" to targets
    bool is_regression = false;
    bool is_quadratic = false;
    double quantile = 0.5;
};

struct Terms {
    double value, alpha, curvature;
};

struct Range {
    double low, high;
};

// The base of every loss's struct. It holds the traits that a fit may change.
struct Formulas {
    double dual_bound, rho, quantile;
    static constexpr bool gains_from_fma = true;  // whether one call of `at` is worth a SIMD dispatch
};

template <int Number>
struct Registered;

// Losses are numbered as their headers are included.
#define FC_REGISTER_LOSS(Type, ...)                                            \
    template <>                                                                \
    struct fc::Registered<__COUNTER__> {                                       \
        using Formulas = fc::Type;                                             \
        static constexpr Traits traits{__VA_ARGS__};                           \
        static_assert(traits.dual_bound >= 1, "proofs use duals from 0 to 1"); \
    }

}  // namespace fc
