// A table's rows as packed records, which hold each categorical field as an integer code instead of one-hot columns.
//
// A record's fields are ordered by type, as in `FieldType`. A numeric field f is the value of the column firsts[f]. A
// code puts a 1 in the column firsts[f] + code. The greatest value of a code's type means no category.
#pragma once

#include <limits>

#include "matrix/several_outputs.hpp"
#include "matrix/tile.hpp"

namespace fc {
FC_KERNELS_BEGIN

enum FieldType : int { float64_field, float32_field, uint32_field, uint16_field, uint8_field, n_field_types };

template <class T>
constexpr T no_category = std::numeric_limits<T>::max();

template <class T>
inline T read_field(const std::uint8_t* address) {
    T field;
    std::memcpy(&field, address, sizeof field);
    return field;
}

struct Coded {
    const std::uint8_t* records;
    Index record_bytes;
    const Index* ends;     // for each type, the number of fields of that type or an earlier one
    const Index* firsts;   // each field's first column
    const double* centre;  // of each numeric field

    Index tile_rows(Index) const { return 64; }

    // A record's address needs no lookup, so the whole record is prefetched at once.
    void prefetch_row_start(Index row) const { prefetch(records + row * record_bytes, record_bytes); }
    void prefetch_row(Index row) const { prefetch_row_start(row); }

    template <class Visitor>
    void for_each(Index row, Visitor visit) const {
        const std::uint8_t* at = records + row * record_bytes;
        Index f = 0;
        for (; f < ends[float64_field]; ++f, at += 8) visit(firsts[f], read_field<double>(at) - centre[f]);
        for (; f < ends[float32_field]; ++f, at += 4) visit(firsts[f], read_field<float>(at) - centre[f]);
        each_code<std::uint32_t>(at, f, ends[uint32_field], visit);
        each_code<std::uint16_t>(at, f, ends[uint16_field], visit);
        each_code<std::uint8_t>(at, f, ends[uint8_field], visit);
    }

    // Two running sums alternate, which hides the latency of the additions.
    template <int Lanes>
    double dot(Index row, const double* weights, Index later) const {
        prefetch_rare_weights(later, weights);
        double next = 0, other = 0;
        for_each(row, [&](Index j, double value) { next += value * weights[j], std::swap(next, other); });
        return next + other;
    }

    void open(const Tile&, Index, std::vector<double>&) const {}

    void add_scores(const Tile& tile, const double* weights, Index width, double* scores, const double*) const {
        vectorised([&](auto lanes) {
            for (Index i = 0; i < tile.count; ++i) {
                prefetch_row(tile.or_last(i + far));
                if (width > 1) {
                    add_row_scores<lanes>(*this, tile[i], weights, width, scores + i * width);
                } else {
                    scores[i] += dot<lanes>(tile[i], weights, tile.or_last(i + near));
                }
            }
        });
    }

    void add_rmatvec(const Tile& tile, const double* duals, Index width, double* out, const double*) const {
        vectorised([&](auto lanes) {
            for (Index i = 0; i < tile.count; ++i) {
                prefetch_row(tile.or_last(i + far));
                if (width > 1) {
                    add_row_rmatvec<lanes>(*this, tile[i], duals + i * width, width, out);
                } else if (const double dual = duals[i]; dual != 0) {
                    prefetch_rare_weights(tile.or_last(i + near), out);
                    for_each(tile[i], [=](Index j, double value) { out[j] += dual * value; });
                }
            }
        });
    }

private:
    static constexpr Index far = 12, near = 4;  // rows ahead at which records, and then weights, are prefetched

    template <class Code, class Visitor>
    void each_code(const std::uint8_t*& at, Index& f, Index end, Visitor& visit) const {
        for (; f < end; ++f, at += sizeof(Code))
            if (const Code code = read_field<Code>(at); __builtin_expect(code != no_category<Code>, 1))
                visit(firsts[f] + code, 1.0);
    }

    // Only a field that needs 32 bits has too many weights for the cache.
    void prefetch_rare_weights(Index row, const double* weights) const {
        Index f = ends[float32_field];
        const std::uint8_t* at = records + row * record_bytes + 4 * (ends[float64_field] + f);
        const auto fetch = [=](Index j, double) { prefetch(weights + j); };
        each_code<std::uint32_t>(at, f, ends[uint32_field], fetch);
    }
};

FC_KERNELS_END

// Appends the nonzeros of some records to a CSR matrix, from the entry starts[0] on. Each row of `fields` holds a
// field's type, its offset in the record and its first column. They are sorted by column.
inline void write_csr(const std::uint8_t* records, Index record_bytes, Index count, const Index* fields, Index n_fields,
                      double* values, std::int32_t* columns, Index* starts) {
    Index at = starts[0];
    const auto add = [&](Index column, double value) {
        values[at] = value, columns[at] = std::int32_t(column), at += value != 0;
    };
    const auto add_code = [&](Index first, auto code) { add(first + code, code != no_category<decltype(code)>); };
    for (Index row = 0; row < count; starts[++row] = at)
        for (const Index* field = fields; field < fields + 3 * n_fields; field += 3) {
            const std::uint8_t* address = records + row * record_bytes + field[1];
            if (field[0] == uint8_field) add_code(field[2], read_field<std::uint8_t>(address));
            else if (field[0] == uint16_field) add_code(field[2], read_field<std::uint16_t>(address));
            else if (field[0] == uint32_field) add_code(field[2], read_field<std::uint32_t>(address));
            else add(field[2], field[0] == float64_field ? read_field<double>(address) : read_field<float>(address));
        }
}

}  // namespace fc
