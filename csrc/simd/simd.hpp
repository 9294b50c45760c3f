// Run-time choice of the instruction set, and the vector types and aligned memory that kernels use.
//
// A "lane" is one element of a SIMD vector, and `Lanes` is the number of doubles in a register.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace fc {

using Index = std::int64_t;

template <int N>
using Count = std::integral_constant<int, N>;

constexpr double tiny = 1e-300;  // a floor under divisors, whose inverse is still finite

// An allocator that aligns to cache lines, since a vector load that straddles two lines costs twice as much.
template <class T>
struct AlignedAllocator {
    using value_type = T;
    AlignedAllocator() = default;
    template <class Other>
    AlignedAllocator(const AlignedAllocator<Other>&) {}
    T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{64})); }
    void deallocate(T* memory, std::size_t) { ::operator delete(memory, std::align_val_t{64}); }
    bool operator==(const AlignedAllocator&) const { return true; }
    bool operator!=(const AlignedAllocator&) const { return false; }
};

using Numbers = std::vector<double, AlignedAllocator<double>>;

enum Level : int { baseline, avx2, avx512 };

// Every 64-bit ARM has NEON, with its fused multiply-add and 32 registers, so that is the baseline there.
#ifdef __aarch64__
constexpr bool has_neon = true;
#else
constexpr bool has_neon = false;
#endif

template <int Lanes>
constexpr int vector_registers = has_neon || Lanes == 8 ? 32 : 16;

// The CPU is asked directly, since `__builtin_cpu_supports` needs a library that not every compiler on Windows has.
inline int best_level() {
#ifdef __x86_64__
    const auto has = [](unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; };
    unsigned a, b, c, d, saved;  // `saved` lists the registers that the system saves for each thread
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return baseline;
    asm volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has(saved, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(b, bit_AVX2)) return baseline;
    return has(saved, 0xe6) && has(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL) ? avx512 : avx2;
#else
    return baseline;
#endif
}

inline std::atomic<int> current_level{best_level()};

// `flatten` inlines the whole kernel, which is thereby compiled for the wrapper's target.
template <class Kernel>
__attribute__((flatten, noinline)) auto on_baseline(Kernel& kernel) {
    return kernel(Count<2>{});
}

#ifdef __x86_64__
template <class Kernel>
__attribute__((target("avx2,fma"), flatten, noinline)) auto on_avx2(Kernel& kernel) {
    return kernel(Count<4>{});
}

template <class Kernel>
__attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma"), flatten, noinline)) auto on_avx512(Kernel& kernel) {
    return kernel(Count<8>{});
}
#endif

// Calls kernel(lanes), where lanes is the number of doubles in a register at the current level.
template <class Kernel>
auto vectorised(Kernel kernel) {
#ifdef __x86_64__
    const int level = current_level.load(std::memory_order_relaxed);
    if (level == avx512) return on_avx512(kernel);
    if (level == avx2) return on_avx2(kernel);
#endif
    return on_baseline(kernel);
}

// clang's `flatten` inlines only one level of calls, so kernel code between FC_KERNELS_BEGIN and FC_KERNELS_END is
// marked always_inline. FC_INDEPENDENT_ROWS tells the compiler that the arrays in the next loop do not overlap, where
// there are too many for it to check at run time.
#ifdef __clang__
#define FC_KERNELS_BEGIN _Pragma("clang attribute push(__attribute__((always_inline)), apply_to = function)")
#define FC_KERNELS_END _Pragma("clang attribute pop")
#define FC_INDEPENDENT_ROWS _Pragma("clang loop vectorize(assume_safety)")
#else
#define FC_KERNELS_BEGIN
#define FC_KERNELS_END
#define FC_INDEPENDENT_ROWS _Pragma("GCC ivdep")
#endif

FC_KERNELS_BEGIN

template <int Lanes, class T>
struct VectorOf {
    typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <int Lanes, class T = double>
using Vector = typename VectorOf<Lanes, T>::type;

template <int Lanes, class Real>
inline Vector<Lanes> load(const Real* from) {
#ifdef __aarch64__
    if constexpr (std::is_same_v<Real, float> && Lanes == 2) return vcvt_f64_f32(vld1_f32(from));
#endif
    Vector<Lanes> vector;
    if constexpr (std::is_same_v<Real, double>) {
        std::memcpy(&vector, from, sizeof vector);
    } else {
        for (int lane = 0; lane < Lanes; ++lane) vector[lane] = from[lane];
    }
    return vector;
}

template <class Packed>
inline void store(double* to, Packed vector) {
    std::memcpy(to, &vector, sizeof vector);
}

template <int Lanes>
inline double add_lanes(Vector<Lanes> vector) {
    if constexpr (Lanes == 2) {
        return vector[0] + vector[1];
    } else {
        Vector<Lanes / 2> halves[2];
        std::memcpy(halves, &vector, sizeof vector);
        return add_lanes<Lanes / 2>(halves[0] + halves[1]);
    }
}

// A compiler may not reorder a floating-point sum, so reductions are vectorised by hand.
template <int Lanes>
inline double sum(const double* values, Index count) {
    Vector<Lanes> lanes{};
    Index i = 0;
    for (; i + Lanes <= count; i += Lanes) lanes += load<Lanes>(values + i);
    double total = add_lanes<Lanes>(lanes);
    for (; i < count; ++i) total += values[i];
    return total;
}

template <int Lanes>
inline double dot(const double* left, const double* right, Index count) {
    Vector<Lanes> lanes{};
    Index i = 0;
    for (; i + Lanes <= count; i += Lanes) lanes += load<Lanes>(left + i) * load<Lanes>(right + i);
    double total = add_lanes<Lanes>(lanes);
    for (; i < count; ++i) total += left[i] * right[i];
    return total;
}

inline double larger(double a, double b) { return a > b ? a : b; }
inline double smaller(double a, double b) { return a < b ? a : b; }
inline double clip(double x, double low, double high) { return smaller(larger(x, low), high); }

inline void prefetch(const void* address) {
    __builtin_prefetch(address);
    asm volatile("");  // or gcc deletes a function that only prefetches, as having no effect
}

// Prefetches the start of an array. The hardware prefetcher continues from there.
template <class T>
inline void prefetch(const T* start, Index count) {
    constexpr Index cache_line = 64, longest = 2048;
    const Index bytes = count * Index{sizeof(T)};
    for (Index offset = 0; offset < bytes + cache_line - 1 && offset < longest; offset += cache_line)
        prefetch(reinterpret_cast<const char*>(start) + offset);
}

FC_KERNELS_END

}  // namespace fc
