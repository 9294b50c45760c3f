// Fused passes over a block of rows: scores, then a step per row, then the transposed product,
// with each tile read from memory once.
//
// Coefficients and sums are (n_columns + 1) x width. Per-row arrays start at the block's first row.
#pragma once

#include "loss/loss.hpp"
#include "matrix/matrix.hpp"

namespace fc {

// scores = X theta
void multiply(const Matrix& matrix, Index first, Index count, Index width, const double* theta, double* scores);

// sums += X' duals
void rmatvec(const Matrix& matrix, Index first, Index count, Index width, const double* duals, double* sums);

// Returns the summed loss at theta, fills in scores and duals, and adds X' duals to sums.
double loss_and_gradient(const Matrix& matrix, const Loss& loss, Index first, Index count, const double* theta,
                         double* scores, double* duals, double* sums);

// sums += X' H X direction, where H holds the rows' Hessians.
void hessian_product(const Matrix& matrix, Index first, Index count, Index width, const double* curvature,
                     const double* direction, double* sums);

}  // namespace fc
