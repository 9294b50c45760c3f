// exp and log without branches or tables, so that loops over them vectorise.
#pragma once

#include "simd/simd.hpp"

namespace fc {
FC_KERNELS_BEGIN

template <class To, class From>
inline To same_bits(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

// ln 2 in two parts; the first has enough trailing zeros to multiply an exponent exactly.
constexpr double ln2_head = 0x1.62e42fee00000p-1, ln2_tail = 0x1.a39ef35793c76p-33;

template <class... Higher>
inline double polynomial(double x, double lowest, Higher... higher) {
    if constexpr (sizeof...(higher) == 0) {
        return lowest;
    } else {
        return lowest + x * polynomial(x, higher...);
    }
}

// e^x for x < 700. Below e^-700 the answer is zero, which keeps slow subnormals out of sums.
inline double exp(double x) {
    constexpr double rounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
    const double bounded = larger(x, -700);
    const double rounded = bounded * 0x1.71547652b82fep0 + rounder, twos = rounded - rounder;
    const double r = bounded - twos * ln2_head - twos * ln2_tail, r2 = r * r;
    const double even = polynomial(r2, 1 / 2., 1 / 24., 1 / 720., 1 / 40320., 1 / 3628800., 1 / 479001600.);
    const double odd = polynomial(r2, 1 / 6., 1 / 120., 1 / 5040., 1 / 362880., 1 / 39916800., 1 / 6227020800.);
    const double power = same_bits<double>((same_bits<std::uint64_t>(rounded) + 1023) << 52);
    return x < -700 ? 0 : (1 + (r + r2 * (even + r * odd))) * power;
}

// ln x for a normal x > 0, by the series of 2 artanh((x - 1) / (x + 1)). It is finite at zero, so 0 ln 0 = 0.
inline double log(double x) {
    constexpr std::uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    constexpr std::uint64_t fraction = (std::uint64_t{1} << 52) - 1, two_to_52 = 0x4330000000000000;
    const std::uint64_t bits = same_bits<std::uint64_t>(x) + (one - root_half);
    const double twos = same_bits<double>(bits >> 52 | two_to_52) - (0x1p52 + 1023);
    const double near_one = same_bits<double>((bits & fraction) + root_half);
    const double s = (near_one - 1) / (near_one + 1), s2 = s * s, s4 = s2 * s2;
    const double series = polynomial(s4, 2 / 3., 2 / 7., 2 / 11., 2 / 15., 2 / 19.) +
                          s2 * polynomial(s4, 2 / 5., 2 / 9., 2 / 13., 2 / 17., 2 / 21.);
    return twos * ln2_head + (2 * s + (s * s2 * series + twos * ln2_tail));
}

// ln(1 + x) for x >= -1. The second term restores what rounding 1 + x lost.
inline double log1p(double x) {
    const double rounded = 1 + x;
    return log(rounded) + (x - (rounded - 1)) * (1 / larger(rounded, tiny));
}

FC_KERNELS_END
}  // namespace fc
