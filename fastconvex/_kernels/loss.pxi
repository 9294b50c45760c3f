cdef extern from "loss/loss.hpp" namespace "fc" nogil:
    ctypedef double (*LossFunction)(double, double*) noexcept

    cdef struct Traits:
        const char* name
        const char* aliases
        const char* formula
        double dual_bound, rho, max_curvature, quantile
        bint is_smooth, has_flat_region, is_svm_loss, is_regression, is_quadratic
        const char* at_infinite_C
        const char* link

    cdef cppclass CLoss "fc::Loss":
        double dual_bound, rho, quantile
        int number
        bint has_flat_region
        Index width
        const double* costs
        const int32_t* labels
        const double* targets
        const double* offsets
        const double* multipliers

    cdef cppclass Line:
        double value, slope, curvature

    cdef cppclass Numbers:
        pass

    int n_losses, n_margin_losses
    pair[Traits, LossFunction] registered(int)
    double best_intercept(const CLoss&, double, double)
    double evaluate(const CLoss&, Index, Index, const double*, double*, double*, Numbers&) except +
    Line along(const CLoss&, Index, Index, const double*, const double*, double) except +
    double dual_value(const CLoss&, Index, Index, const double*) except +
    void dual_ranges(const CLoss&, Index, double*, double*)
    void c_apply_row_hessians "fc::apply_row_hessians"(const double*, Index, Index, double*)
    void diagonals "fc::softmax::diagonals"(const double*, Index, Index, double*)
    void repair "fc::softmax::repair"(
        const double*, const int32_t*, Index, Index, const double*, const double*, double*)
    double c_column_totals "fc::column_totals"(const double*, Index, Index, double*) except +

cdef dict NUMBERS = {registered(number).first.name.decode(): number for number in range(n_losses)}


def loss_traits():
    every = [<dict> registered(number).first for number in range(n_losses)]
    return [{key: x.decode() if isinstance(x, bytes) else x for key, x in traits.items()} for traits in every]


cdef double zero_one(double margin, double* slope) noexcept nogil:
    slope[0] = 0
    return margin <= 0


def loss_addresses():
    addresses = {name: <size_t> registered(at).second for name, at in NUMBERS.items() if at < n_margin_losses}
    return addresses | {"zero_one": <size_t> &zero_one}


def apply_loss(size_t address, Vector margins, double[::1] values, double[::1] slopes):
    cdef LossFunction loss = <LossFunction> address
    with nogil:
        for row in range(margins.shape[0]):
            values[row] = loss(margins[row], &slopes[row])


cdef class LossSum:
    """A loss summed over rows: softmax if it has `labels`, a regression if it has `targets`, or else a margin loss."""

    cdef CLoss loss
    cdef tuple borrowed

    def __init__(self, traits, Vector costs, const int32_t[::1] labels, Index width, Vector multipliers,
                 Vector targets, Table offsets):
        self.borrowed = (costs, labels, multipliers, targets, offsets)
        self.loss.number, self.loss.has_flat_region = NUMBERS[traits.name], traits.has_flat_region
        self.loss.dual_bound, self.loss.rho, self.loss.quantile = traits.dual_bound, traits.rho, traits.quantile
        self.loss.width, self.loss.costs, self.loss.multipliers = width, &costs[0], or_null(multipliers)
        self.loss.labels = <const int32_t*> NULL if labels is None else &labels[0]
        self.loss.targets = or_null(targets)
        self.loss.offsets = <const double*> NULL if offsets is None else &offsets[0, 0]

    def best_intercept(self, double negative, double positive):
        return best_intercept(self.loss, negative, positive)

    def evaluate(self, Table scores, double[:, ::1] duals, double[:, ::1] curvature, Index start, Index stop):
        cdef double* to_duals = <double*> NULL if duals is None else &duals[start, 0]
        cdef double* to_curvature = <double*> NULL if curvature is None else &curvature[start, 0]
        cdef Numbers scratch
        with nogil:
            value = evaluate(self.loss, start, stop - start, &scores[start, 0], to_duals, to_curvature, scratch)
        return value

    def along(self, Table scores, Table change, double length, Index start, Index stop):
        with nogil:
            line = along(self.loss, start, stop - start, &scores[start, 0], &change[start, 0], length)
        return line.value, line.slope, line.curvature

    def dual_value(self, Table duals, Index start, Index stop):
        with nogil:
            value = dual_value(self.loss, start, stop - start, &duals[start, 0])
        return value

    def dual_ranges(self, double[:, ::1] low, double[:, ::1] high):
        with nogil:
            dual_ranges(self.loss, low.shape[0], &low[0, 0], &high[0, 0])


def apply_row_hessians(Table curvature, double[:, ::1] change):
    with nogil:
        c_apply_row_hessians(&curvature[0, 0], change.shape[0], change.shape[1], &change[0, 0])


def softmax_diagonal(Table curvature, double[:, ::1] out):
    with nogil:
        diagonals(&curvature[0, 0], out.shape[0], out.shape[1], &out[0, 0])


def repair_softmax(Vector costs, const int32_t[::1] labels, double[:, ::1] duals, Vector shares=None,
                   Vector needs=None):
    with nogil:
        repair(&costs[0], &labels[0], duals.shape[0], duals.shape[1], or_null(shares), or_null(needs), &duals[0, 0])


def column_totals(Table table, double[::1] totals):
    with nogil:
        size = c_column_totals(&table[0, 0], table.shape[0], table.shape[1], &totals[0])
    return size
