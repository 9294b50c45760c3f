cdef extern from "sampling.hpp" namespace "fc" nogil:
    Index c_sample_rows "fc::sample_rows"(const double*, Index, double, int, uint64_t, Index*)


def sample_rows(Vector importance, double rate, int run_bits, uint64_t seed, Index[::1] kept):
    cdef Index found
    with nogil:
        found = c_sample_rows(&importance[0], importance.shape[0], rate, run_bits, seed, &kept[0])
    return found
