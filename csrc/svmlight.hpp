// A parser for whole lines of svmlight text: `label [qid:N] index:value ... [# comment]`.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

namespace fc::svmlight {

using Index = std::int64_t;

constexpr Index largest_index = Index{1} << 62;

enum Fault : int { none, bad_label, bad_pair, bad_index, bad_value };

struct Parsed {
    Index rows, entries;
    int fault;
    Index fault_at;  // the offset of the offending word
};

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }
inline bool ends_word(const char* at, const char* end) {
    return at == end || is_blank(*at) || is_line_end(*at) || *at == '#';
}

// Reads a finite number that fills the rest of its word. Returns the word's end, or null.
inline const char* read_number(const char* at, const char* end, double& value) {
    if (end - at > 1 && at[0] == '+' && at[1] != '-') ++at;
#ifdef __cpp_lib_to_chars
    const auto [next, error] = std::from_chars(at, end, value);
    if (error == std::errc{}) return ends_word(next, end) && std::isfinite(value) ? next : nullptr;
    if (error != std::errc::result_out_of_range) return nullptr;
#endif
    // Older libc++ has no floating from_chars, and only strtod rounds an underflow to zero.
    const char* stop = at;
    while (!ends_word(stop, end)) ++stop;
    const std::string word(at, stop);
    char* used;
    value = std::strtod(word.c_str(), &used);
    return stop > at && used == word.c_str() + word.size() && std::isfinite(value) ? stop : nullptr;
}

// Upper bounds on what `parse` will write.
inline Parsed measure(const char* text, Index size) {
    Parsed most{1, 0, none, 0};
    for (Index at = 0; at < size; ++at) {
        most.rows += is_line_end(text[at]);
        most.entries += text[at] == ':';
    }
    return most;
}

// Writes each row's label and length, and each entry's index and value. Stops at the first fault.
inline Parsed parse(const char* text, Index size, double* labels, Index* lengths, Index* indices,
                    double* values) {
    const char *at = text, *end = text + size;
    Parsed parsed{};
    const auto fail = [&](Fault fault) { return Parsed{parsed.rows, parsed.entries, fault, at - text}; };
    const auto reach_word = [&] {
        while (at < end && is_blank(*at)) ++at;
        return !ends_word(at, end);
    };
    while (at < end) {
        if (reach_word()) {
            const char* next = read_number(at, end, labels[parsed.rows]);
            if (!next) return fail(bad_label);
            const Index before = parsed.entries;
            for (at = next; reach_word(); at = next) {
                if (std::string_view(at, end - at).substr(0, 4) == "qid:") {
                    for (next = at; !ends_word(next, end);) ++next;
                    continue;
                }
                Index index = 0;
                const auto [colon, error] = std::from_chars(at, end, index);
                if (error == std::errc::invalid_argument || colon == end || *colon != ':') return fail(bad_pair);
                if (error != std::errc{} || index < 0 || index > largest_index) return fail(bad_index);
                if (!(next = read_number(colon + 1, end, values[parsed.entries]))) return fail(bad_value);
                indices[parsed.entries++] = index;
            }
            lengths[parsed.rows++] = parsed.entries - before;
        }
        at = std::find_if(at, end, is_line_end);
        if (at < end) ++at;
    }
    return parsed;
}

}  // namespace fc::svmlight
