// Products with a narrow matrix that has one column per class. They are vectorised over the classes.
#pragma once

#include "simd/simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

// Some adjacent outputs, held in registers. The last vector overlaps the one before it instead of running past the end.
// Both compute the same values for the elements that they share, so no padding is needed.
template <int Lanes, int Vectors>
struct Strip {
    Index first, last;  // where the first and the last vector start

    struct Values {
        Vector<Lanes> part[Vectors];

        void add(double factor, const Values& other) {
            for (int v = 0; v < Vectors; ++v) part[v] += factor * other.part[v];
        }
    };

    Index start(int v) const { return v == Vectors - 1 ? last : first + v * Lanes; }

    Values read(const double* row) const {
        Values values;
        for (int v = 0; v < Vectors; ++v) values.part[v] = load<Lanes>(row + start(v));
        return values;
    }

    void write(double* row, const Values& values) const {
        for (int v = 0; v < Vectors; ++v) store(row + start(v), values.part[v]);
    }
};

// Covers width >= 2 outputs with strips of up to three vectors.
template <int Lanes, class Visitor>
inline void for_each_strip(Index width, Visitor visit) {
    if constexpr (Lanes > 2)
        if (width < Lanes) return for_each_strip<Lanes / 2>(width, visit);
    for (Index first = 0; first < width;) {
        const Index left = width - first;
        const Index size = left <= 3 * Lanes ? left : left < 4 * Lanes ? 2 * Lanes : 3 * Lanes;
        const Index last = first + size - Lanes;
        if (size > 2 * Lanes) {
            visit(Strip<Lanes, 3>{first, last});
        } else if (size > Lanes) {
            visit(Strip<Lanes, 2>{first, last});
        } else {
            visit(Strip<Lanes, 1>{first, last});
        }
        first += size;
    }
}

// scores += row * weights, for two outputs or more and any storage.
template <int Lanes, class Storage>
inline void add_row_scores(const Storage& storage, Index row, const double* weights, Index width, double* scores) {
    for_each_strip<Lanes>(width, [&](auto strip) {
        auto sums = strip.read(scores);
        storage.for_each(row, [&](Index j, double value) { sums.add(value, strip.read(weights + j * width)); });
        strip.write(scores, sums);
    });
}

// out += transpose(row) * duals, for two outputs or more and any storage.
template <int Lanes, class Storage>
inline void add_row_rmatvec(const Storage& storage, Index row, const double* duals, Index width, double* out) {
    for_each_strip<Lanes>(width, [=](auto strip) {
        const auto factors = strip.read(duals);
        storage.for_each(row, [=](Index j, double value) {
            auto sums = strip.read(out + j * width);
            sums.add(value, factors);
            strip.write(out + j * width, sums);
        });
    });
}

// Calls visit(first, size) on groups of four, then singly on what is left.
template <class Visitor>
inline void in_fours(Index count, Visitor visit) {
    Index first = 0;
    for (; first + 4 <= count; first += 4) visit(first, Count<4>{});
    for (; first < count; ++first) visit(first, Count<1>{});
}

// out (height x width) += left (height x depth, with the given strides) * right (depth x width).
inline void add_product(const double* left, Index down, Index across, Index height, Index depth, const double* right,
                        Index width, double* out) {
    vectorised([=](auto lanes) {
        for_each_strip<lanes>(width, [=](auto strip) {
            in_fours(height, [=](Index top, auto rows) {
                typename decltype(strip)::Values sums[rows];
                for (int r = 0; r < rows; ++r) sums[r] = strip.read(out + (top + r) * width);
                for (Index k = 0; k < depth; ++k) {
                    const auto factors = strip.read(right + k * width);
                    for (int r = 0; r < rows; ++r) sums[r].add(left[(top + r) * down + k * across], factors);
                }
                for (int r = 0; r < rows; ++r) strip.write(out + (top + r) * width, sums[r]);
            });
        });
    });
}

FC_KERNELS_END
}  // namespace fc
