cdef extern from "solvers/lasso.hpp" namespace "fc" nogil:
    cdef struct RowScale "fc::RowScale":
        float factor
        int32_t place

    cdef struct ScaledColumn "fc::ScaledColumn":
        pass

    cdef struct PenaltyTerm "fc::PenaltyTerm":
        pass

    cdef struct Variable "fc::Variable":
        pass

    cdef struct CScaledColumns "fc::ScaledColumns":
        const Index* starts
        const Entry* given
        const double* norms
        Entry* room
        Index* sizes
        ScaledColumn* scaled

    cdef struct CColumnModel "fc::ColumnModel":
        Index n_rows, width
        const double* curvature
        const double* shares
        const double* response
        const PenaltyTerm* terms
        double damping, radius
        Variable* variables
        double* diagonal
        double* crossed
        double* column_means
        double* step

    double c_descend_gram "fc::descend_gram"(const double*, Index, const double*, const double*, const double*, int,
                                             double*, double*)
    void scale_columns(const CScaledColumns&, const RowScale*, const double*, double, const Index*, const Index*,
                       Index)
    void measure_columns(const CColumnModel&, const CScaledColumns&, const double*, const Index*, const double*,
                         const double*, Index, Index)
    void descend_columns(const CColumnModel&, double*, double*, const Index*, Index, double, double*)
    void project_columns(const CColumnModel&, double*, double*, const Index*, Index, double, double*)

cdef extern from "solvers/coordinate_newton.hpp" namespace "fc" nogil:
    cdef struct RowDerivatives "fc::RowDerivatives":
        pass

    cdef struct CCoordinateNewton "fc::CoordinateNewton":
        CScaledColumns columns
        const Index* slots
        const PenaltyTerm* terms
        double* x
        double* diagonal
        double row_unit, response

    void c_sweep_newton "fc::sweep_newton"(const CCoordinateNewton&, RowDerivatives*, double*, const Index*, Index,
                                           double, double*)


def descend_gram(Table hessian, Vector thresholds, int sweeps, double[::1] x, double[::1] gradient, Table bounds=None):
    """`bounds` has two rows: the least and the greatest values of x."""
    cdef const double* low = <const double*> NULL if bounds is None else &bounds[0, 0]
    cdef const double* high = <const double*> NULL if bounds is None else &bounds[1, 0]
    with nogil:
        violation = c_descend_gram(&hessian[0, 0], x.shape[0], &thresholds[0], low, high, sweeps, &x[0], &gradient[0])
    return violation


cdef class ScaledColumns:
    """Sparse columns, with room for scaled copies. `scale` writes each copy's number of entries to `sizes`."""

    cdef CScaledColumns columns
    cdef tuple borrowed

    def __init__(self, Indices starts, const Entry[::1] entries, Vector norms, Index[::1] sizes):
        import numpy as np  # not at the top, since `--help` reads the losses' names from this module
        cdef double[::1] room = np.empty(entries.shape[0] * sizeof(Entry) // sizeof(double))
        cdef double[::1] scaled = np.empty(sizes.shape[0] * sizeof(ScaledColumn) // sizeof(double))
        self.borrowed = (starts, entries, norms, room, sizes, scaled)
        self.columns = CScaledColumns(
            &starts[0], &entries[0], &norms[0], <Entry*> &room[0], &sizes[0], <ScaledColumn*> &scaled[0])

    def scale(self, const RowScale[::1] scales, Vector factors, double row_unit, Indices chosen, Indices firsts):
        cdef const RowScale* by_row = <const RowScale*> NULL if scales is None else &scales[0]
        with nogil:
            scale_columns(self.columns, by_row, &factors[0], row_unit, &chosen[0], &firsts[0], chosen.shape[0])


cdef class ColumnModel:
    """A row of `terms` is a variable's threshold, ridge, and lower and upper bounds.

    A sweep's `rows` hold the score changes and then, for softmax, their means.
    """

    cdef CColumnModel model
    cdef ScaledColumns columns
    cdef tuple borrowed

    def __init__(self, ScaledColumns columns, Table curvature, Table shares, *, Table response, Table terms,
                 double damping, double radius, double[::1] diagonal, double[::1] step):
        import numpy as np
        cdef Index size = diagonal.shape[0], width = curvature.shape[0], n_rows = curvature.shape[1]
        cdef double[:, ::1] crossed = np.empty((size, width)), means = np.empty_like(crossed)
        cdef unsigned char[::1] room = np.empty((size + 1) * sizeof(Variable), np.uint8)
        self.columns = columns
        self.borrowed = (curvature, shares, response, terms, room, diagonal, crossed, means, step)
        cdef Variable* on_cache_lines = <Variable*> (&room[0] + (-<size_t> &room[0]) % sizeof(Variable))
        cdef const double* probabilities = <const double*> NULL if shares is None else &shares[0, 0]
        self.model = CColumnModel(
            n_rows, width, &curvature[0, 0], probabilities, &response[0, 0], <const PenaltyTerm*> &terms[0, 0], damping,
            radius, on_cache_lines, &diagonal[0], &crossed[0, 0], &means[0, 0], &step[0])

    def measure(self, Table row_diagonals, Indices chosen, Vector gradient, Vector start, Index first, Index last):
        with nogil:
            measure_columns(self.model, self.columns.columns, &row_diagonals[0, 0], &chosen[0], &gradient[0],
                            &start[0], first, last)

    def descend(self, double over_relaxation, double[::1] rows, double[::1] intercept_step, Indices order,
                double[::1] violations):
        with nogil:
            descend_columns(self.model, &rows[0], &intercept_step[0], &order[0], order.shape[0], over_relaxation,
                            &violations[0])

    def project(self, double over_relaxation, double[::1] rows, double[::1] intercept_step, Indices order,
                double[::1] violations):
        with nogil:
            project_columns(self.model, &rows[0], &intercept_step[0], &order[0], order.shape[0], over_relaxation,
                            &violations[0])


def sweep_newton(ScaledColumns columns, Indices slots, Table terms, double[::1] x, double[::1] diagonal,
                 double row_unit, double response, double over_relaxation, float[:, ::1] rows,
                 double[::1] intercept_step, Indices order, double[::1] violations):
    """`rows` holds each row's slope and curvature."""
    cdef CCoordinateNewton model = CCoordinateNewton(
        columns.columns, &slots[0], <const PenaltyTerm*> &terms[0, 0], &x[0], &diagonal[0], row_unit, response)
    with nogil:
        c_sweep_newton(model, <RowDerivatives*> &rows[0, 0], &intercept_step[0], &order[0], order.shape[0],
                       over_relaxation, &violations[0])
