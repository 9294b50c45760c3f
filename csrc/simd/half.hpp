// Reads IEEE half-precision numbers. NEON has an instruction that converts them. Not every x86 CPU has one, so there
// the conversion uses plain integer and float arithmetic.
#pragma once

#include "simd/elementary.hpp"

namespace fc {
FC_KERNELS_BEGIN

#ifdef __aarch64__

struct Half {
    __fp16 value;

    operator float() const { return value; }
};

template <int Lanes>
inline Vector<Lanes> load(const Half* from) {
    std::uint32_t pair;
    std::memcpy(&pair, from, sizeof pair);
    return vcvt_f64_f32(vget_low_f32(vcvt_f32_f16(vreinterpret_f16_u32(vdup_n_u32(pair)))));
}

#else

// The exact value of a number, or a vector of them, whose 16 bits have been sign-extended to 32. No step produces a
// subnormal float, which would be slow, and would be read as zero if another library has switched on flush-to-zero.
template <class Floats, class Integers>
inline Floats from_half_bits(Integers bits) {
    const Integers size = (bits & 0x7fff) << 13, sign = bits & INT32_MIN;
    // A normal number only needs the exponent's bias changed. That gives a subnormal one a leading 1 to remove.
    const Floats normal = same_bits<Floats>(size + (112 << 23)), subnormal = 2 * normal - 0x1p-14f;
    const Integers finite = same_bits<Integers>(subnormal < normal ? subnormal : normal) | sign;
    return same_bits<Floats>(size > (31 << 23) - 1 ? finite | 0x7f800000 : finite);
}

struct Half {
    std::int16_t bits;

    operator float() const { return from_half_bits<float, std::int32_t>(bits); }
};

template <int Lanes>
inline Vector<Lanes> load(const Half* from) {
    Vector<Lanes, std::int32_t> bits;
    for (int lane = 0; lane < Lanes; ++lane) bits[lane] = from[lane].bits;
    const auto singles = from_half_bits<Vector<Lanes, float>>(bits);
    return __builtin_convertvector(singles, Vector<Lanes>);
}

#endif

FC_KERNELS_END
}  // namespace fc
