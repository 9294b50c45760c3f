// A tile is a run of rows that is small enough to stay in cache between the two products of a pass.
#pragma once

#include <functional>

#include "simd/simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

constexpr Index tallest_tile = 2048;  // limited, since a tile's per-row arrays are on the stack

struct Tile {
    const Index* selection;  // the stored rows that the matrix shows, or null for all of them
    Index first, count;
    Index available;  // rows from `first` to the end of the block, for looking ahead

    Index operator[](Index i) const { return selection ? selection[first + i] : first + i; }
    Index or_last(Index i) const { return (*this)[i < available ? i : available - 1]; }
};

// Where a tile's rows lie in their block: as listed, or else in order from `start`.
struct Places {
    const Index* listed;
    Index start, count;

    // Copies the rows' `width` numbers each out of a per-row array of the block.
    template <class T>
    T* take(const T* block, Index width, T* tile) const {
        each_stretch(width, [=](Index at, Index from, auto n) { std::memcpy(tile + at, block + from, n * sizeof(T)); });
        return tile;
    }

    void put(const double* tile, Index width, double* block) const {
        each_stretch(width, [=](Index at, Index to, auto n) { std::memcpy(block + to, tile + at, n * sizeof *tile); });
    }

private:
    template <class Visitor>
    void each_stretch(Index width, Visitor visit) const {
        if (!listed) return visit(0, start * width, count * width);
        for (Index i = 0; width == 1 && i < count; ++i) visit(i, listed[i], Count<1>{});
        for (Index i = 0; width > 1 && i < count; ++i) visit(i * width, listed[i] * width, width);
    }
};

// Turns the scores of a tile's rows into the factors of the transposed product.
using RowStep = std::function<void(Places places, double* values)>;

FC_KERNELS_END
}  // namespace fc
