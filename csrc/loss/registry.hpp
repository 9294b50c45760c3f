// The list of losses: first the margin losses, in the order in which messages list them, and then the regression
// losses. No other file names them all.
#pragma once

#include <cfloat>
#include <utility>

#include "loss/hinge.hpp"
#include "loss/logistic.hpp"
#include "loss/squared_hinge.hpp"
#include "loss/modified_huber.hpp"

#include "loss/squared_error.hpp"
#include "loss/poisson.hpp"
#include "loss/pinball.hpp"

namespace fc {

constexpr int n_losses = __COUNTER__;

template <int N = 0>
constexpr int count_margin_losses() {
    if constexpr (Registered<N>::traits.is_regression) return N;
    else return count_margin_losses<N + 1>();
}

constexpr int n_margin_losses = count_margin_losses();

// The signature that the Numba loops call, which a user's loss also has. It returns the loss and writes its slope.
using LossFunction = double (*)(double margin, double* slope);

FC_KERNELS_BEGIN

// Calls visit(formulas) for the margin loss of that number. Adjacent losses of one struct share their machine code.
template <int N = 0, int End = n_margin_losses, class Visitor>
inline auto with_formulas(int number, Formulas parameters, Visitor visit) {
    using Type = typename Registered<N>::Formulas;
    if constexpr (N + 1 < End)
        if (std::is_same_v<Type, typename Registered<N + 1>::Formulas> || number > N)
            return with_formulas<N + 1, End>(number, parameters, visit);
    return visit(Type{parameters});
}

template <class Visitor>
inline auto with_regression(int number, Formulas parameters, Visitor visit) {
    return with_formulas<n_margin_losses, n_losses>(number, parameters, visit);
}

template <int N>
inline double value_and_slope(double margin, double* slope) {
    using Type = typename Registered<N>::Formulas;
    constexpr Traits traits = Registered<N>::traits;
    const auto kernel = [=](auto) {  // a finite bound avoids infinity minus infinity
        const Terms terms = Type{Formulas{smaller(traits.dual_bound, DBL_MAX), traits.rho, 0}}.at(margin);
        *slope = 0 - terms.alpha;  // the zeros turn -0 into 0
        return 0 + terms.value;
    };
    return Type::gains_from_fma ? vectorised(kernel) : kernel(0);
}

template <int N = 0>
inline std::pair<Traits, LossFunction> registered(int number) {
    if constexpr (N + 1 < n_losses)
        if (number > N) return registered<N + 1>(number);
    if constexpr (N < n_margin_losses) return {Registered<N>::traits, value_and_slope<N>};
    else return {Registered<N>::traits, nullptr};
}

FC_KERNELS_END
}  // namespace fc
