cdef extern from "lasso.hpp" namespace "fc" nogil:
    cdef cppclass CColumnModel "fc::ColumnModel":
        const Index* starts
        const int32_t* rows
        const double* values
        Index n_rows, width
        const double* curvature
        const double* shares
        const double* gradient
        const double* diagonal
        const double* start
        const double* crossed
        const double* drag
        double threshold, ridge
        double* step
        double* intercept_step
        double* score_changes
        double* mean_changes

    double c_descend_gram "fc::descend_gram"(const double*, Index, const double*, int, double*, double*)
    double descend_columns(const CColumnModel&, const Index*, Index)


def descend_gram(Table hessian, Vector thresholds, int sweeps, double[::1] x, double[::1] gradient):
    cdef double violation
    with nogil:
        violation = c_descend_gram(&hessian[0, 0], x.shape[0], &thresholds[0], sweeps, &x[0], &gradient[0])
    return violation


cdef class ColumnModel:
    cdef CColumnModel model
    cdef tuple borrowed

    def __init__(self, Indices starts, const int32_t[::1] rows, Vector values, Table curvature, Table shares, *,
                 Vector gradient, Vector diagonal, Vector start, Table crossed, Table drag, double threshold,
                 double ridge, double[::1] step, double[::1] intercept_step, double[:, ::1] score_changes,
                 double[::1] mean_changes):
        self.borrowed = (starts, rows, values, curvature, shares, gradient, diagonal, start, crossed, drag,
                         step, intercept_step, score_changes, mean_changes)
        cdef CColumnModel* model = &self.model
        model.starts, model.rows, model.values = &starts[0], &rows[0], &values[0]
        model.width, model.n_rows = curvature.shape[0], curvature.shape[1]
        model.curvature = &curvature[0, 0]
        model.shares = <const double*> NULL if shares is None else &shares[0, 0]
        model.gradient, model.diagonal, model.start = &gradient[0], &diagonal[0], &start[0]
        model.crossed, model.drag = &crossed[0, 0], &drag[0, 0]
        model.threshold, model.ridge = threshold, ridge
        model.step, model.intercept_step = &step[0], &intercept_step[0]
        model.score_changes, model.mean_changes = &score_changes[0, 0], &mean_changes[0]

    def descend(self, Indices order):
        cdef double violation
        with nogil:
            violation = descend_columns(self.model, &order[0], order.shape[0])
        return violation
