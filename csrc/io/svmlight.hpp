// Reads and writes whole lines of svmlight text: `label [qid:N] index:value ... [# comment]`.
#pragma once

#include "io/numerals.hpp"

namespace fc::svmlight {

constexpr Index largest_index = Index{1} << 62;

enum Fault : int { none, bad_label, bad_pair, bad_index, bad_value };

struct Parsed {
    Index rows = 0, entries = 0;
    Index lines = 0;  // line ends passed, so after a fault it is the line's number from zero
    Index lowest = largest_index, highest = -1;
    bool is_sorted = true;  // whether each row's indices rise strictly
    int fault = none;
    Index fault_at = 0;  // the offset of the offending word
};

// Upper bounds on the rows and entries that `parse` will write.
inline Parsed measure(const char* text, Index size) {
    constexpr Index stretch = 240;  // whole vectors, and few enough to count in a byte
    Parsed most;
    most.rows = 1;
    for (Index start = 0; start < size; start += stretch) {
        std::uint8_t line_ends = 0, colons = 0;  // byte-wide counts vectorise sixteen at a time
        for (Index at = start, stop = std::min(size, start + stretch); at < stop; ++at) {
            line_ends += is_line_end(text[at]);
            colons += text[at] == ':';
        }
        most.rows += line_ends;
        most.entries += colons;
    }
    return most;
}

// Reads `index:`. Returns the place after the colon, or null with the fault.
inline const char* read_index(const char* at, const char* end, Index& index, Fault& fault) {
    std::uint64_t digits = 0;
    const char* colon = read_digits(at, end, digits);
    if (colon > at && colon - at < 18 && colon < end && *colon == ':') {
        index = static_cast<Index>(digits);
        return colon + 1;
    }
    const auto [next, error] = std::from_chars(at, end, index);
    if (error == std::errc::invalid_argument || next == end || *next != ':') fault = bad_pair;
    else if (error != std::errc{} || *at == '-' || index > largest_index) fault = bad_index;
    return fault ? nullptr : next + 1;
}

// Writes each row's label and where its entries end, and each entry's index and value. Stops at a fault.
inline Parsed parse(const char* text, Index size, double* labels, Index* row_ends, Index* indices, double* values) {
    const char *at = text, *end = text + size;
    Parsed parsed;
    const auto fail = [&](Fault fault) {
        parsed.fault = fault;
        parsed.fault_at = at - text;
        return parsed;
    };
    const auto reach_word = [&] {
        while (at < end && is_blank(*at)) ++at;
        return !ends_word(at, end);
    };
    while (at < end) {
        if (reach_word()) {
            const char* next = read_number(at, end, labels[parsed.rows]);
            if (!next) return fail(bad_label);
            Index previous = -1;
            for (at = next; reach_word(); at = next) {
                if (*at == 'q' && end - at >= 4 && std::memcmp(at, "qid:", 4) == 0) {
                    next = word_end(at, end);  // a second colon would be a feature that lost its space
                    if (next == at + 4 || std::count(at, next, ':') > 1) return fail(bad_pair);
                    continue;
                }
                Index index = 0;
                Fault fault = none;
                if (!(next = read_index(at, end, index, fault))) return fail(fault);
                if (!(next = read_number(next, end, values[parsed.entries]))) return fail(bad_value);
                parsed.is_sorted &= index > previous;
                parsed.lowest = std::min(parsed.lowest, index);
                parsed.highest = std::max(parsed.highest, index);
                indices[parsed.entries++] = previous = index;
            }
            row_ends[parsed.rows++] = parsed.entries;
        }
        at = std::find_if(at, end, is_line_end);
        if (at == end) break;
        at += *at == '\r' && end - at > 1 && at[1] == '\n' ? 2 : 1;
        ++parsed.lines;
    }
    return parsed;
}

constexpr Index longest_word = 22 + longest_number;  // a space, an index, a colon and a number

// `text` needs `longest_word` bytes for each row and each entry. Returns how many were used.
inline Index write(Index rows, const double* labels, const Index* row_ends, const Index* indices, const double* values,
                   char* text) {
    char* at = text;
    for (Index row = 0, entry = 0; row < rows; ++row) {
        at = write_number(at, labels[row]);
        for (; entry < row_ends[row]; ++entry) {
            *at++ = ' ';
            at = std::to_chars(at, at + 20, indices[entry]).ptr;
            *at++ = ':';
            at = write_number(at, values[entry]);
        }
        *at++ = '\n';
    }
    return at - text;
}

}  // namespace fc::svmlight
