cdef extern from "lasso.hpp" namespace "fc" nogil:
    cdef cppclass Progress:
        double violation, decrease

    cdef cppclass CColumnModel "fc::ColumnModel":
        const Index* starts
        const Index* rows
        const double* values
        Index n_rows, width
        const double* curvature
        const double* shares
        const double* gradient
        const double* diagonal
        const double* thresholds
        const double* ridges
        const double* start
        double* step
        double* score_changes
        double* mean_changes

    Progress c_descend_gram "fc::descend_gram"(const double*, Index, const double*, int, double*, double*)
    Progress descend_columns(const CColumnModel&, const Index*, Index)


def descend_gram(Table hessian, Vector thresholds, int sweeps, double[::1] x, double[::1] gradient):
    cdef Progress progress
    with nogil:
        progress = c_descend_gram(&hessian[0, 0], x.shape[0], &thresholds[0], sweeps, &x[0], &gradient[0])
    return progress.violation, progress.decrease


cdef class ColumnModel:
    cdef CColumnModel model
    cdef tuple borrowed

    def __init__(self, Indices starts, Indices rows, Vector values, Table curvature, Table shares, *,
                 Vector gradient, Vector diagonal, Vector thresholds, Vector ridges, Vector start,
                 double[::1] step, double[:, ::1] score_changes, double[::1] mean_changes):
        self.borrowed = (starts, rows, values, curvature, shares, gradient, diagonal, thresholds, ridges,
                         start, step, score_changes, mean_changes)
        cdef CColumnModel* model = &self.model
        model.starts, model.rows, model.values = &starts[0], &rows[0], &values[0]
        model.width, model.n_rows = curvature.shape[0], curvature.shape[1]
        model.curvature = &curvature[0, 0]
        model.shares = <const double*> NULL if shares is None else &shares[0, 0]
        model.gradient, model.diagonal = &gradient[0], &diagonal[0]
        model.thresholds, model.ridges = &thresholds[0], &ridges[0]
        model.start, model.step = &start[0], &step[0]
        model.score_changes, model.mean_changes = &score_changes[0, 0], &mean_changes[0]

    def descend(self, Indices order):
        cdef Progress progress
        with nogil:
            progress = descend_columns(self.model, &order[0], order.shape[0])
        return progress.violation, progress.decrease
