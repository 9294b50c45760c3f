// A Cholesky factor L of a matrix that gains and loses a row and column at a time, each in O(size^2).
//
// See Golub and Van Loan, Matrix Computations, 4th edition, section 6.5.
#pragma once

#include "simd/simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

struct UpdatedCholesky {
    std::vector<std::vector<double>> rows;  // each ends on the diagonal

    // `row` is the matrix's new last row. If it depends on the others, its diagonal is raised a little.
    void append(std::vector<double> row) {
        constexpr double least_pivot = 1e-11;
        const Index last = Index(rows.size());
        vectorised([&](auto lanes) {
            forward<lanes>(row.data());
            const double pivot = row[last] - dot<lanes>(row.data(), row.data(), last);
            row[last] = std::sqrt(larger(pivot, least_pivot * row[last]));
        });
        rows.push_back(std::move(row));
    }

    // Removing a row leaves each later row with one entry beyond the diagonal, which a Givens rotation clears.
    void remove(Index place) {
        rows.erase(rows.begin() + place);
        std::vector<double> cosines(rows.size()), sines(rows.size());
        for (Index i = place; i < Index(rows.size()); ++i) {
            std::vector<double>& row = rows[i];
            double carried = row[place];
            for (Index j = place; j < i; ++j) {
                row[j] = cosines[j] * carried + sines[j] * row[j + 1];
                carried = cosines[j] * row[j + 1] - sines[j] * carried;
            }
            row[i] = std::hypot(carried, row[i + 1]);
            cosines[i] = carried / row[i], sines[i] = row[i + 1] / row[i];
            row.pop_back();
        }
    }

    void solve_in_place(double* __restrict x) const {
        vectorised([&](auto lanes) {
            forward<lanes>(x);
            for (Index i = Index(rows.size()) - 1; i >= 0; --i) {
                const double *row = rows[i].data(), solved = x[i] /= row[i];
                for (Index j = 0; j < i; ++j) x[j] -= solved * row[j];
            }
        });
    }

    template <int Lanes>
    void forward(double* x) const {
        for (Index i = 0; i < Index(rows.size()); ++i) x[i] = (x[i] - dot<Lanes>(rows[i].data(), x, i)) / rows[i][i];
    }
};

FC_KERNELS_END
}  // namespace fc
