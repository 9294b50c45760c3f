cdef extern from "solvers/lasso.hpp" namespace "fc" nogil:
    cdef struct RowScale "fc::RowScale":
        float factor
        int32_t place

    cdef struct ColumnSums "fc::ColumnSums":
        pass

    cdef struct Variable "fc::Variable":
        pass

    cdef struct CScaledColumns "fc::ScaledColumns":
        const Index* starts
        const int32_t* given_rows
        const double* given_values
        int32_t* rows
        float* values
        Index* sizes
        ColumnSums* sums

    cdef struct CColumnModel "fc::ColumnModel":
        Index n_rows, width
        const double* curvature
        const double* shares
        const double* response
        double threshold, ridge, damping, radius
        Variable* variables
        double* diagonal
        double* crossed
        double* column_means
        double* step
        double* intercept_step
        double* score_changes
        double* mean_changes

    double c_descend_gram "fc::descend_gram"(const double*, Index, const double*, const double*, const double*, int,
                                             double*, double*)
    void scale_columns(const CScaledColumns&, const RowScale*, double, const Index*, Index)
    void measure_columns(const CColumnModel&, const CScaledColumns&, const double*, const Index*, const double*,
                         const double*, Index, Index)
    void descend_columns(const CColumnModel&, const Index*, Index, double, double*)
    void project_columns(const CColumnModel&, const Index*, Index, double, double*)


def descend_gram(Table hessian, Vector thresholds, int sweeps, double[::1] x, double[::1] gradient, Table bounds=None):
    """`bounds` has two rows: the least and the greatest values of x."""
    cdef const double* low = <const double*> NULL if bounds is None else &bounds[0, 0]
    cdef const double* high = <const double*> NULL if bounds is None else &bounds[1, 0]
    with nogil:
        violation = c_descend_gram(&hessian[0, 0], x.shape[0], &thresholds[0], low, high, sweeps, &x[0], &gradient[0])
    return violation


cdef class ScaledColumns:
    """`scale` writes the copies' `sizes`."""

    cdef CScaledColumns columns
    cdef tuple borrowed

    def __init__(self, Indices starts, const int32_t[::1] rows, Vector values, Index[::1] sizes):
        import numpy as np  # not at the top, since `--help` reads the losses' names from this module
        cdef int32_t[::1] kept_rows = np.empty(rows.shape[0], np.int32)
        cdef float[::1] kept_values = np.empty(rows.shape[0], np.float32)
        cdef double[::1] sums = np.empty(sizes.shape[0] * sizeof(ColumnSums) // sizeof(double))
        self.borrowed = (starts, rows, values, kept_rows, kept_values, sizes, sums)
        self.columns = CScaledColumns(
            &starts[0], &rows[0], &values[0], &kept_rows[0], &kept_values[0], &sizes[0], <ColumnSums*> &sums[0])

    def scale(self, const RowScale[::1] scales, double row_unit, Indices chosen):
        with nogil:
            scale_columns(self.columns, &scales[0], row_unit, &chosen[0], chosen.shape[0])


cdef class ColumnModel:
    """`state` holds the step, the intercepts' step, the score changes and, for softmax, their means."""

    cdef CColumnModel model
    cdef ScaledColumns columns
    cdef tuple borrowed

    def __init__(self, ScaledColumns columns, Table curvature, Table shares, *, Table response, double threshold,
                 double ridge, double damping, double radius, double[::1] diagonal, double[::1] state):
        import numpy as np
        cdef Index size = diagonal.shape[0], width = curvature.shape[0], n_rows = curvature.shape[1]
        cdef double[:, ::1] crossed = np.empty((size, width)), means = np.empty_like(crossed)
        cdef unsigned char[::1] room = np.empty((size + 1) * sizeof(Variable), np.uint8)
        self.columns, self.borrowed = columns, (curvature, shares, response, room, diagonal, crossed, means, state)
        cdef Variable* on_cache_lines = <Variable*> (&room[0] + (-<size_t> &room[0]) % sizeof(Variable))
        cdef const double* chances = <const double*> NULL if shares is None else &shares[0, 0]
        cdef double* changes = &state[0] + size + width
        self.model = CColumnModel(
            n_rows, width, &curvature[0, 0], chances, &response[0, 0], threshold, ridge, damping, radius,
            on_cache_lines, &diagonal[0], &crossed[0, 0], &means[0, 0], &state[0], &state[size], changes,
            changes + width * n_rows)

    def measure(self, Table row_diagonals, Indices chosen, Vector gradient, Vector start, Index first, Index last):
        with nogil:
            measure_columns(self.model, self.columns.columns, &row_diagonals[0, 0], &chosen[0], &gradient[0],
                            &start[0], first, last)

    def descend(self, Indices order, double over_relaxation, double[::1] violations):
        with nogil:
            descend_columns(self.model, &order[0], order.shape[0], over_relaxation, &violations[0])

    def project(self, Indices order, double over_relaxation, double[::1] violations):
        with nogil:
            project_columns(self.model, &order[0], order.shape[0], over_relaxation, &violations[0])
