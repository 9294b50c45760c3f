// Mehrotra's predictor-corrector method for a small soft-margin SVM:
//
//     minimise |w|^2 / 2 + sum of cost * slack,  where  margin + slack - 1 = surplus,  slack, surplus >= 0.
//
// A row's dual is its cost times alpha, and beta = 1 - alpha is the multiplier of its slack. The method keeps all
// four positive while it drives alpha * surplus and beta * slack to zero (Mehrotra, SIAM J. Optim. 1992). Each step
// solves normal equations in the coefficients alone, with the diagonal scaling 1 / (slack / beta + surplus / alpha)
// (Ferris and Munson, "Interior-point methods for massive support vector machines", SIAM J. Optim. 2002).
#pragma once

#include "loss/registry.hpp"
#include "solvers/small_dense.hpp"

namespace fc {
FC_KERNELS_BEGIN

class InteriorPoint {
public:
    InteriorPoint(const double* rows, const double* signed_costs, Index n_rows, Index side)
        : A(rows, signed_costs, n_rows, side), system(A), n(n_rows), theta(A.width), theta_step(A.width) {
        for (Numbers* per_row : {&cost, &margin, &margin_step, &alpha_step, &surplus_step, &slack_step, &scaling,
                                 &residual, &per_alpha, &per_beta, &work})
            per_row->resize(A.height);
        for (Index i = 0; i < n; ++i) total_cost += cost[i] = std::fabs(signed_costs[i]);
        // Most rows end with alpha = 0, so the start leans that way.
        alpha.assign(n, 0.1), beta.assign(n, 0.9), surplus.assign(n, 1), slack.assign(n, 1);
        mean_product = product_after({0, 0});
    }

    // Returns false, without moving, if rounding or overflow has spoilt the direction.
    bool step() {
        each_row([&](Index i) {
            per_alpha[i] = 1 / alpha[i], per_beta[i] = 1 / beta[i];
            scaling[i] = 1 / (slack[i] * per_beta[i] + surplus[i] * per_alpha[i]);
            work[i] = cost[i] * scaling[i];
            alpha_step[i] = 0;
        });
        system.factorise(A, work.data());
        find_direction(0);
        const double ratio = product_after(step_lengths(1)) / mean_product;
        find_direction(ratio * ratio * ratio * mean_product);
        const Lengths length = step_lengths(fraction_to_boundary);
        const double product = product_after(length);
        if (!(larger(length.primal, length.dual) > shortest_step && product > 0 && product < INFINITY)) return false;
        for (Index j = 0; j < A.side; ++j) theta[j] += length.primal * theta_step[j];
        each_row([&, length](Index i) {
            alpha[i] += length.dual * alpha_step[i], beta[i] -= length.dual * alpha_step[i];
            surplus[i] += length.primal * surplus_step[i], slack[i] += length.primal * slack_step[i];
            margin[i] += length.primal * margin_step[i];
        });
        mean_product = product;
        return true;
    }

    // Copies out the coefficients, and returns the objective there.
    double objective(double* coefficients) {
        std::copy_n(theta.data(), A.side, coefficients);
        each_row([&](Index i) { work[i] = cost[i] * Hinge{}.at(margin[i]).value; });
        return total_work() + dot<2>(theta.data(), theta.data(), A.side - 1) / 2;
    }

    // The duality gap, if the equations held exactly.
    double complementarity() const { return 2 * mean_product * total_cost; }

    // Writes unsigned duals. With `at_vertex`, each alpha that the last step was moving towards 0 or 1 is set to that
    // bound. The other alphas are then adjusted to restore w = A' duals.
    void guess_duals(bool at_vertex, double* duals) {
        each_row([&](Index i) {
            const bool at_zero = at_vertex & (alpha_step[i] * surplus[i] < surplus_step[i] * alpha[i]);
            const bool at_one = at_vertex & (-alpha_step[i] * slack[i] < slack_step[i] * beta[i]);
            residual[i] = cost[i] * (at_zero ? 0 : at_one ? 1 : alpha[i]);
            work[i] = (at_zero | at_one) ? 0 : cost[i] * scaling[i];
        });
        system.factorise(A, work.data());
        Numbers moved = theta;
        for (int round = 0; round < 2; ++round) {
            solve(residual, moved);
            for (Index j = 0; j < A.side; ++j) moved[j] += theta_step[j];
            each_row([&](Index i) { residual[i] -= work[i] * margin_step[i]; });
        }
        std::copy_n(residual.data(), n, duals);
    }

private:
    static constexpr double fraction_to_boundary = 0.995;  // a longer step would block the next one
    static constexpr double shortest_step = 1e-8;          // below it, the direction is rounding error

    struct Lengths {
        double primal, dual;
    };

    SignedRows A;
    NewtonSystem system;
    Index n;
    Numbers theta, theta_step, cost, margin, alpha, beta, surplus, slack;
    Numbers margin_step, alpha_step, surplus_step, slack_step;
    Numbers scaling, residual, per_alpha, per_beta, work;  // alpha_step = scaling * (residual - margin_step)
    double total_cost = 0, mean_product;

    template <class Action>
    void each_row(Action act) {
        vectorised([&](auto) {
            const Index count = n;
            FC_INDEPENDENT_ROWS
            for (Index i = 0; i < count; ++i) act(i);
        });
    }

    double total_work() const {
        return vectorised([&](auto lanes) { return sum<lanes>(work.data(), A.height); });
    }

    // Solves the normal equations for the residual A' duals - w, which gives the steps of the coefficients and margins.
    void solve(const Numbers& duals, const Numbers& coefficients) {
        A.rmatvec(duals.data(), theta_step.data());
        for (Index j = 0; j < A.side - 1; ++j) theta_step[j] -= coefficients[j];
        system.solve_in_place(theta_step.data());
        A.multiply(theta_step.data(), margin_step.data());
    }

    // Newton's step towards products that equal `target`, corrected for the predictor's second-order term.
    void find_direction(double target) {
        each_row([&, target](Index i) {
            surplus_step[i] = (target - alpha_step[i] * surplus_step[i]) * per_alpha[i] - surplus[i];
            slack_step[i] = (target + alpha_step[i] * slack_step[i]) * per_beta[i] - slack[i];
            residual[i] = 1 - margin[i] + (surplus[i] + surplus_step[i]) - (slack[i] + slack_step[i]);
            work[i] = cost[i] * (alpha[i] + scaling[i] * residual[i]);
        });
        solve(work, theta);
        each_row([&](Index i) {
            alpha_step[i] = scaling[i] * (residual[i] - margin_step[i]);
            surplus_step[i] -= surplus[i] * per_alpha[i] * alpha_step[i];
            slack_step[i] += slack[i] * per_beta[i] * alpha_step[i];
        });
    }

    // A fraction of the way to the boundary. The primal and dual variables have separate step lengths, so that neither
    // holds the other back. The next direction corrects the residual that this leaves.
    Lengths step_lengths(double fraction) {
        each_row([&](Index i) {
            work[i] = larger(-surplus_step[i] / surplus[i], -slack_step[i] / slack[i]);
            residual[i] = larger(-alpha_step[i] * per_alpha[i], alpha_step[i] * per_beta[i]);
        });
        return {fraction / largest(work, fraction), fraction / largest(residual, fraction)};
    }

    double largest(const Numbers& rates, double least) const {
        return vectorised([&](auto lanes) {
            Vector<lanes> most{};
            for (Index i = 0; i < A.height; i += lanes) {
                const auto next = load<lanes>(&rates[i]);
                most = next > most ? next : most;
            }
            for (int lane = 0; lane < lanes; ++lane) least = larger(least, most[lane]);
            return least;
        });
    }

    double product_after(Lengths length) {
        each_row([&, length](Index i) {
            const double change = length.dual * alpha_step[i];
            work[i] = cost[i] * ((alpha[i] + change) * (surplus[i] + length.primal * surplus_step[i]) +
                                 (beta[i] - change) * (slack[i] + length.primal * slack_step[i]));
        });
        return total_work() / (2 * total_cost);
    }
};

FC_KERNELS_END
}  // namespace fc
