// A run of rows small enough to stay in cache between the two halves of a pass.
#pragma once

#include "simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

constexpr Index tallest_tile = 2048;

struct Tile {
    const Index* selection;  // the stored rows that the matrix shows, or null for all of them
    Index first, count;
    Index available;  // rows from `first` to the end of the block, for looking ahead

    Index operator[](Index i) const { return selection ? selection[first + i] : first + i; }
};

FC_KERNELS_END
}  // namespace fc
