// Importance sampling of rows, with no state but a seed.
#pragma once

#include "simd.hpp"

namespace fc {

// A number in [0, 1) that depends only on the key: the SplitMix64 finaliser.
inline double uniform_from(std::uint64_t key) {
    key *= 0x9e3779b97f4a7c15;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return double((key ^ key >> 31) >> 11) * 0x1p-53;
}

// Keeps row i with chance min(1, rate * importance[i]) and returns how many were kept.
// Each run of `run` neighbours shares one draw, so that a sample is read in whole cache lines.
inline Index sample_rows(const double* importance, Index count, double rate, Index run, std::uint64_t seed,
                         Index* kept) {
    Index found = 0;
    for (Index first = 0; first < count; first += run) {
        const double threshold = uniform_from((seed << 40) + first + 1) / rate;
        for (Index i = first; i < first + run && i < count; ++i) {
            kept[found] = i;
            found += importance[i] > threshold;
        }
    }
    return found;
}

}  // namespace fc
