// Newton's method with the exact Hessian, for a smooth two-class loss on a small problem:
//
//     minimise |w|^2 / 2 + sum of cost * loss(margin).
//
// Its line search meets the strong Wolfe curvature condition (Nocedal and Wright, Numerical Optimization, ch. 3).
#pragma once

#include "loss/loss.hpp"
#include "solvers/small_dense.hpp"

namespace fc {

class SmallNewton {
public:
    double objective, decrement;  // `decrement` is twice the fall that the quadratic model predicts

    SmallNewton(const double* rows, const Loss& signed_loss, Index n_rows, Index side, const double* start)
        : A(rows, signed_loss.costs, n_rows, side), system(A), loss(signed_loss), n(n_rows), theta(A.width),
          descent(A.width), direction(A.width) {
        for (Numbers* per_row : {&costs, &margins, &changes, &duals, &curvature}) per_row->resize(A.height);
        for (Index i = 0; i < n; ++i) costs[i] = std::fabs(signed_loss.costs[i]);
        loss.costs = costs.data();  // A holds the labels
        std::copy_n(start, side, theta.data());
        find_direction();
    }

    // One line search and Newton step. Returns false if the search fails or the step is very short.
    bool step() {
        constexpr double wolfe = 0.1, rounding = 1e-14;       // a near-exact search is cheap beside a Hessian
        constexpr double most_attempts = 20, blocked = 1e-3;  // beyond these, the general solver does better
        const double slope = weight_dot(theta, direction), square = weight_dot(direction, direction);
        double length = 1, low = 0, high = INFINITY;
        for (int attempt = 0; attempt < most_attempts; ++attempt) {
            const Line line = along(loss, 0, n, margins.data(), changes.data(), length);
            const double value = line.value + weight_dot(theta, theta) / 2 + length * (slope + length * square / 2);
            const double rise = line.slope + slope + length * square;
            if (std::fabs(rise) <= wolfe * decrement && value <= objective * (1 + rounding)) {
                for (Index j = 0; j < A.side; ++j) theta[j] += length * direction[j];
                find_direction();
                return length > blocked;
            }
            (rise < 0 ? low : high) = length;
            length -= rise / (line.curvature + square);
            const double longest = smaller(high, 4 * larger(low, 1));
            if (!(low < length && length < longest)) length = (low + longest) / 2;
        }
        return false;
    }

    // Writes the coefficients, and the unsigned duals after a linearised Newton step, for which w = A' duals.
    void read(double* coefficients, double* moved) const {
        std::copy_n(theta.data(), A.side, coefficients);
        for (Index i = 0; i < n; ++i) moved[i] = duals[i] - curvature[i] * changes[i];
    }

private:
    SignedRows A;
    NewtonSystem system;
    Loss loss;
    Index n;
    Numbers theta, descent, direction, costs, margins, changes, duals, curvature, scratch;

    double weight_dot(const Numbers& left, const Numbers& right) const {
        return dot<2>(left.data(), right.data(), A.side - 1);
    }

    void find_direction() {
        A.multiply(theta.data(), margins.data());
        objective = evaluate(loss, 0, n, margins.data(), duals.data(), curvature.data(), scratch);
        objective += weight_dot(theta, theta) / 2;
        A.rmatvec(duals.data(), descent.data());
        for (Index j = 0; j < A.side - 1; ++j) descent[j] -= theta[j];
        system.factorise(A, curvature.data());
        direction = descent;
        system.solve_in_place(direction.data());
        A.multiply(direction.data(), changes.data());
        decrement = dot<2>(descent.data(), direction.data(), A.side);
    }
};

}  // namespace fc
