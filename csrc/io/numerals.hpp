// Decimal text to doubles and back, correctly rounded and in any locale. Nothing here reads past `end`.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "third_party/fast_float/fast_float.h"

namespace fc {

using Index = std::int64_t;

constexpr int longest_number = 26;

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_line_end(char c) { return (c == '\n') | (c == '\r'); }
inline bool ends_word(const char* at, const char* end) {
    return at == end || is_blank(*at) || is_line_end(*at) || *at == '#';
}

inline const char* word_end(const char* at, const char* end) {
    while (!ends_word(at, end)) ++at;
    return at;
}

constexpr double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

// Appends a run of digits to `number`, which wraps around beyond nineteen digits. Returns the end of the run. Reading
// eight bytes at once avoids an unpredictable branch on each.
inline const char* read_digits(const char* at, const char* end, std::uint64_t& number) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    constexpr std::uint64_t each = 0x0101010101010101;
    constexpr std::uint64_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    while (end - at >= 8) {
        std::uint64_t bytes;
        std::memcpy(&bytes, at, 8);
        bytes ^= '0' * each;
        const std::uint64_t above_nine = (bytes | (bytes + 0x76 * each)) & (0x80 * each);
        const int count = above_nine ? __builtin_ctzll(above_nine) / 8 : 8;
        if (count == 0) return at;
        bytes <<= 8 * (8 - count);  // then join neighbours: into pairs, fours and all eight
        bytes = (bytes * 10 + (bytes >> 8)) & 0x00FF00FF00FF00FF;
        bytes = (bytes * 100 + (bytes >> 16)) & 0x0000FFFF0000FFFF;
        number = number * scales[count] + ((bytes * 10000 + (bytes >> 32)) & 0xFFFFFFFF);
        if (count < 8) return at + count;
        at += 8;
    }
#endif
    for (; at < end && *at >= '0' && *at <= '9'; ++at) number = number * 10 + (*at - '0');
    return at;
}

// An underflow reads as zero.
__attribute__((noinline)) inline const char* read_any_number(const char* at, const char* end, double& value,
                                                             char decimal) {
    using Format = fast_float::chars_format;
    const fast_float::parse_options options{Format::general | Format::allow_leading_plus | Format::no_infnan, decimal};
    const auto [next, error] = fast_float::from_chars_advanced(at, end, value, options);
    return error != std::errc::invalid_argument && ends_word(next, end) && std::isfinite(value) ? next : nullptr;
}

// Reads a finite number that fills the rest of its word. Returns the word's end, or null.
inline const char* read_number(const char* at, const char* end, double& value, char decimal = '.') {
    // Digits up to 2^53 and a power of ten up to 1e19 are exact doubles, so one division rounds correctly.
    // Most files hold only such numbers, and fast_float would take up to 1.7 times as long over them.
    const bool is_negative = at < end && *at == '-';
    const char* first = at + is_negative;
    std::uint64_t digits = 0;
    const char* point = read_digits(first, end, digits);
    const bool has_point = point < end && *point == decimal;
    const char* next = has_point ? read_digits(point + 1, end, digits) : point;
    const auto count = next - first - has_point;
    if (count < 1 || count > 19 || digits > std::uint64_t{1} << 53 || !ends_word(next, end)) {
        return read_any_number(at, end, value, decimal);
    }
    const double size = static_cast<std::int64_t>(digits) / powers_of_ten[next - point - has_point];
    value = std::copysign(size, 0.5 - is_negative);
    return next;
}

// Writes the fewest digits that read back as the same double. Returns their end.
inline char* write_number(char* at, double value) { return std::to_chars(at, at + longest_number, value).ptr; }

}  // namespace fc
