// Importance sampling of rows, with no state but a seed.
#pragma once

#include <algorithm>

#include "elementary.hpp"

namespace fc {
FC_KERNELS_BEGIN

// A number in [0, 1) that depends only on the key: the SplitMix64 finaliser.
inline double uniform_from(std::uint64_t key) {
    key *= 0x9e3779b97f4a7c15;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return same_bits<double>((key ^ key >> 31) >> 12 | 0x3ff0000000000000) - 1;
}

// Keeps row i with chance min(1, rate * importance[i]) and returns how many were kept.
// Each run of 2^run_bits neighbours shares one draw, so that a sample is read in long stretches.
inline Index sample_rows(const double* importance, Index count, double rate, int run_bits, std::uint64_t seed,
                         Index* kept) {
    return vectorised([=](auto) {
        Index found = 0;
        for (Index first = 0; first < count; first += 256) {
            const Index size = std::min<Index>(256, count - first);
            Index is_kept[256];
            for (Index i = 0; i < size; ++i)
                is_kept[i] = rate * importance[first + i] > uniform_from((seed << 40) + ((first + i) >> run_bits) + 1);
            for (Index i = 0; i < size; ++i) kept[found] = first + i, found += is_kept[i];
        }
        return found;
    });
}

FC_KERNELS_END
}  // namespace fc
