// Samples and shuffles of rows, with no state but a seed.
#pragma once

#include <numeric>

#include "simd/elementary.hpp"

namespace fc {
FC_KERNELS_BEGIN

// Random bits that depend only on the key: the SplitMix64 finaliser.
inline std::uint64_t bits_from(std::uint64_t key) {
    key *= 0x9e3779b97f4a7c15;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return key ^ key >> 31;
}

// The same, as a number in [0, 1).
inline double uniform_from(std::uint64_t key) {
    return same_bits<double>(bits_from(key) >> 12 | 0x3ff0000000000000) - 1;
}

// Keeps row i with probability min(1, rate * importance[i]) and returns how many were kept.
// Each run of 2^run_bits neighbours shares one draw, so that a sample is read in long stretches.
inline Index sample_rows(const double* importance, Index count, double rate, int run_bits, std::uint64_t seed,
                         Index* kept) {
    return vectorised([=](auto) {
        constexpr Index tile = 256;  // draws are made in a separate loop, which vectorises
        Index found = 0;
        for (Index first = 0; first < count; first += tile) {
            const Index size = std::min<Index>(tile, count - first);
            Index is_kept[tile];
            for (Index i = 0; i < size; ++i)
                is_kept[i] = rate * importance[first + i] > uniform_from((seed << 40) + ((first + i) >> run_bits) + 1);
            for (Index i = 0; i < size; ++i) kept[found] = first + i, found += is_kept[i];
        }
        return found;
    });
}

inline void fisher_yates(Index* items, Index count, std::uint64_t& key) {
    for (Index last = count - 1; last > 0; --last)
        std::swap(items[last], items[static_cast<Index>(uniform_from(++key) * (last + 1))]);
}

// A random order that is cheap to read. In a uniform shuffle, the page-table lookup for a row can take longer than
// reading the row. So the rows are divided into stripes, and each window of this order is a uniform shuffle of one
// short run of rows from every stripe. If the rows are sorted by class, each window still gets its share of each.
//
// A stripe is read consecutively for a stretch of windows, and then jumps. Each stripe starts at a random window, since
// coordinate methods are slow if the rows keep their relative order from sweep to sweep.
inline void shuffle(const Index* rows, Index count, std::uint64_t key, Index* order) {
    constexpr Index stripes = 256, run = 8, longest_stretch = 16, fewest_stretches = 64;
    if (count <= stripes * run) return std::copy_n(rows, count, order), fisher_yates(order, count, key);
    const Index runs = (count + run - 1) / run, windows = (runs + stripes - 1) / stripes;
    const Index stretch = std::clamp<Index>(windows / fewest_stretches, 1, longest_stretch);
    std::vector<Index> picks(stripes * windows), stretches((windows + stretch - 1) / stretch);
    std::iota(stretches.begin(), stretches.end(), 0);
    for (Index stripe = 0; stripe < stripes; ++stripe) {
        const Index first = stripe * runs / stripes, size = (stripe + 1) * runs / stripes - first;
        Index window = static_cast<Index>(uniform_from(++key) * windows);
        fisher_yates(stretches.data(), stretches.size(), key);
        for (const Index chosen : stretches) {
            for (Index at = chosen * stretch; at < std::min((chosen + 1) * stretch, windows); ++at) {
                picks[window * stripes + stripe] = at < size ? first + at : runs;  // a short stripe has an empty run
                window = window + 1 < windows ? window + 1 : 0;
            }
        }
    }
    Index places[stripes * run];  // all windows share one permutation, since their rows differ
    std::iota(places, places + stripes * run, 0);
    fisher_yates(places, stripes * run, key);
    for (Index window = 0; window < windows; ++window) {
        const Index* window_runs = picks.data() + window * stripes;
        for (Index stripe = 0; stripe < stripes; ++stripe) prefetch(rows + std::min(window_runs[stripe] * run, count));
        for (const std::size_t place : places)
            if (const Index at = window_runs[place / run] * run + place % run; at < count) *order++ = rows[at];
    }
}

FC_KERNELS_END
}  // namespace fc
