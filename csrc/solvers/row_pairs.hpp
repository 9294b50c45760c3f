// Steps of dual ascent on two rows at once, for rows that are nearly the same.
//
// The duals of two such rows can move in opposite directions almost without changing w. Single-row steps are slow in
// that direction, since their curvature is the row's squared norm. The curvature of a step on the pair is only the
// rows' squared distance, as in Platt's sequential minimal optimisation (1998). Pairs are found by Charikar's random
// hyperplanes (STOC 2002).
#pragma once

#include "solvers/dual_ascent.hpp"

namespace fc {

// Each bit says on which side of a random hyperplane the row lies, once its columns are scaled.
// So sorting by hash tends to put rows of nearly one direction next to each other.
void hash_rows(const Matrix& matrix, const Index* rows, Index count, const double* scales, std::uint64_t seed,
               Index* hashes);

// Takes a step on each row of the order with the next, if they are close. Returns the number of such pairs.
Index ascend_pairs(const Matrix& matrix, const Loss& loss, const Ascent& ascent, double* zeros);

}  // namespace fc
