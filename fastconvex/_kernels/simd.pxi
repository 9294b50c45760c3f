cdef extern from "simd/simd.hpp" namespace "fc":
    const bint has_neon
    int best_level()
    atomic[int] current_level

cdef extern from "simd/compensated.hpp" namespace "fc" nogil:
    void c_shift_intercepts "fc::shift_intercepts"(const double*, Index, Index, double*)

cdef tuple LEVELS = ("neon",) if has_neon else ("baseline", "avx2", "avx512")


def simd_levels():
    """The levels that this CPU has, slowest first."""
    return LEVELS[: best_level() + 1]


def simd_level():
    return LEVELS[current_level.load()]


def force_simd_level(name):
    if name not in simd_levels():
        raise ValueError(f"This CPU has the SIMD levels {', '.join(simd_levels())}, not {name!r}.")
    current_level.store(LEVELS.index(name))


def shift_intercepts(Vector shift, double[:, ::1] theta):
    with nogil:
        c_shift_intercepts(&shift[0], shift.shape[0], theta.shape[1], &theta[0, 0])
