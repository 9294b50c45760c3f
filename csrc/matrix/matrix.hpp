// The matrix that kernels see: chosen rows of some storage, then one constant column for the intercept.
#pragma once

#include <variant>

#include "matrix/coded.hpp"
#include "matrix/dense.hpp"
#include "matrix/sparse.hpp"

namespace fc {

template <class Storage>
constexpr bool is_dense = false;

template <class Real>
constexpr bool is_dense<Dense<Real>> = true;

struct Matrix {
    std::variant<Dense<double>, Dense<float>, Dense<Half>, Sparse<double, std::int32_t>, Sparse<float, std::int32_t>,
                 Sparse<double, std::int64_t>, Sparse<float, std::int64_t>, Coded>
        storage;
    Index n_columns;                   // not counting the constant one
    double constant;                   // 1 with an intercept, 0 without
    const Index* selection = nullptr;  // null for all stored rows

    Index stored_row(Index row) const { return selection ? selection[row] : row; }

    template <class Real>
    void set_dense(const Real* data, Index row_stride, Index column_stride, const double* centre) {
        storage = Dense<Real>{data, row_stride, column_stride, n_columns, centre};
    }

    template <class Real, class Integer>
    void set_sparse(const Real* data, const Integer* columns, const Integer* starts, const double* centre) {
        storage = Sparse<Real, Integer>{data, columns, starts, centre};
    }

    void set_coded(const std::uint8_t* records, Index record_bytes, const Index* ends, const Index* firsts,
                   const double* centre) {
        storage = Coded{records, record_bytes, ends, firsts, centre};
    }
};

FC_KERNELS_BEGIN

// Calls kernel(storage, lanes), compiled for the storage's type and the current SIMD level.
template <class Kernel>
inline auto with_storage(const Matrix& matrix, Kernel kernel) {
    return std::visit(
        [&](const auto& storage) { return vectorised([&](auto lanes) { return kernel(storage, lanes); }); },
        matrix.storage);
}

FC_KERNELS_END
}  // namespace fc
