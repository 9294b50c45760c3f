// Rows in single precision, aligned to cache lines and padded with zeros, so that their loops have no remainder.
#pragma once

#include "simd/simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

using PaddedSingles = std::vector<float, AlignedAllocator<float>>;

// Rows and weights are padded to a multiple of this, which is four of the widest vectors.
constexpr Index single_padding = 64;

template <int Lanes>
struct SingleVectorOf {
    typedef float type __attribute__((vector_size(Lanes * sizeof(float)), may_alias));
};

template <int Lanes>
inline float add_singles(typename SingleVectorOf<Lanes>::type vector) {
    if constexpr (Lanes == 4) {
        return (vector[0] + vector[2]) + (vector[1] + vector[3]);
    } else {
        typename SingleVectorOf<Lanes / 2>::type halves[2];
        std::memcpy(halves, &vector, sizeof vector);
        return add_singles<Lanes / 2>(halves[0] + halves[1]);
    }
}

// The dot products of x with `Many` other vectors.
template <int Lanes, int Many>
inline void single_dots(const float* x, const float* const* others, Index length, float* products) {
    using Packed = typename SingleVectorOf<2 * Lanes>::type;
    constexpr int parts = 4;  // independent sums hide the latency
    const auto at = [](const float* from) { return *reinterpret_cast<const Packed*>(from); };
    Packed sums[Many][parts] = {};
    for (Index j = 0; j < length; j += parts * 2 * Lanes)
        for (int p = 0; p < parts; ++p)
            for (int k = 0; k < Many; ++k) sums[k][p] += at(x + j + p * 2 * Lanes) * at(others[k] + j + p * 2 * Lanes);
    for (int k = 0; k < Many; ++k)
        products[k] = add_singles<2 * Lanes>((sums[k][0] + sums[k][1]) + (sums[k][2] + sums[k][3]));
}

template <int Lanes>
inline float single_dot(const float* x, const float* other, Index length) {
    float product;
    single_dots<Lanes, 1>(x, &other, length, &product);
    return product;
}

inline void add_multiple(float factor, const float* __restrict x, Index length, float* __restrict to) {
    for (Index j = 0; j < length; j += single_padding)
        for (Index p = 0; p < single_padding; ++p) to[j + p] += factor * x[j + p];
}

FC_KERNELS_END
}  // namespace fc
