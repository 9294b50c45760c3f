cdef extern from "solvers/dual_ascent.hpp" namespace "fc" nogil:
    Index shrink "fc::shrink_active_set"(
        const CLoss&, const double*, const double*, double, const Index*, Index, Index*)

cdef extern from "solvers/sampling.hpp" namespace "fc" nogil:
    Index c_sample_rows "fc::sample_rows"(const double*, Index, double, int, uint64_t, Index*)
    void c_shuffle "fc::shuffle"(const Index*, Index, uint64_t, Index*) except +

cdef extern from "solvers/interior_point.hpp" namespace "fc" nogil:
    cdef cppclass CInteriorPoint "fc::InteriorPoint":
        CInteriorPoint(const double*, const double*, Index, Index) except +
        bint step()
        double objective(double*)
        double complementarity()
        void guess_duals(bint, double*) except +

cdef extern from "solvers/small_newton.hpp" namespace "fc" nogil:
    cdef cppclass CSmallNewton "fc::SmallNewton":
        CSmallNewton(const double*, const CLoss&, Index, Index, const double*) except +
        double objective, decrement
        bint step() except +
        void read(double*, double*)


def shrink_active_set(LossSum loss, Table duals, Table scores, double bands, Indices rows, Index[::1] kept):
    with nogil:
        found = shrink(loss.loss, &duals[0, 0], &scores[0, 0], bands, &rows[0], rows.shape[0], &kept[0])
    return found


def sample_rows(Vector importance, double rate, int run_bits, uint64_t seed, Index[::1] kept):
    with nogil:
        found = c_sample_rows(&importance[0], importance.shape[0], rate, run_bits, seed, &kept[0])
    return found


def shuffle(const Index[::1] rows, uint64_t seed, Index[::1] order):
    with nogil:
        c_shuffle(&rows[0], rows.shape[0], seed, &order[0])


cdef class InteriorPoint:
    """It copies the rows, whose last column is the constant one."""

    cdef unique_ptr[CInteriorPoint] method

    def __cinit__(self, Table rows, Vector signed_costs):
        with nogil:
            self.method.reset(new CInteriorPoint(&rows[0, 0], &signed_costs[0], rows.shape[0], rows.shape[1]))

    def step(self):
        with nogil:
            moved = self.method.get().step()
        return moved

    def measure(self, double[:, ::1] theta):
        """Fill in theta, and return the objective and the complementarity."""
        return self.method.get().objective(&theta[0, 0]), self.method.get().complementarity()

    def guess_duals(self, bint at_vertex, double[:, ::1] duals):
        with nogil:
            self.method.get().guess_duals(at_vertex, &duals[0, 0])


cdef class SmallNewton:
    """It copies the rows, whose last column is the constant one."""

    cdef unique_ptr[CSmallNewton] method

    def __cinit__(self, Table rows, LossSum loss, Table start):
        with nogil:
            self.method.reset(new CSmallNewton(&rows[0, 0], loss.loss, rows.shape[0], rows.shape[1], &start[0, 0]))

    def step(self):
        with nogil:
            moved = self.method.get().step()
        return moved

    def expected_gap(self):
        return self.method.get().decrement / 2 / self.method.get().objective

    def measure(self, double[:, ::1] theta, double[:, ::1] duals):
        """Fill in theta and a guess at the unsigned duals, and return the objective and the decrement."""
        self.method.get().read(&theta[0, 0], &duals[0, 0])
        return self.method.get().objective, self.method.get().decrement
