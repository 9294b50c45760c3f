from libc.stdint cimport int16_t, uint8_t

cdef extern from "matrix/matrix.hpp" namespace "fc" nogil:
    cdef cppclass Half:
        pass

    cdef cppclass CMatrix "fc::Matrix":
        Index n_columns
        double constant
        const Index* selection
        void set_dense[T](const T*, Index, Index, const double*)
        void set_sparse[T, I](const T*, const I*, const I*, const double*)
        void set_coded(const uint8_t*, Index, const Index*, const Index*, const double*)

    int check_csr[T](const T*, const T*, Index, Index, Index) except +

cdef extern from "matrix/passes.hpp" namespace "fc" nogil:
    void multiply(const CMatrix&, Index, Index, Index, const double*, double*) except +
    void rmatvec(const CMatrix&, Index, Index, Index, const double*, double*) except +
    double loss_and_gradient(
        const CMatrix&, const CLoss&, Index, Index, const double*, double*, double*, double*) except +
    void hessian_product(const CMatrix&, Index, Index, Index, const double*, const double*, double*) except +

cdef extern from "matrix/summaries.hpp" namespace "fc" nogil:
    cdef struct Entry "fc::Entry":
        int32_t row
        float value

    cdef struct Cursor "fc::Cursor":
        Index at
        double factor

    void row_squares(const CMatrix&, Index, Index, const double*, double*)
    void column_squares(const CMatrix&, Index, Index, Index, const double*, double*)
    void term_sizes(const CMatrix&, Index, Index, Index, const double*, double*)
    void gather(const CMatrix&, Index, Index, const Index*, Index, double*, Index)
    void count_entries(const CMatrix&, Index, Index, double*)
    void transpose(const CMatrix&, Index, Index, const Index*, Index, Cursor*, Entry*) except +
    void sparse_gram(const CMatrix&, Index, Index, const Index*, Index, const double*, double*) except +
    void dense_gram(const CMatrix&, Index, Index, const Index*, Index, const double*, Index, const double*,
                    double*) except +

cdef extern from "matrix/row_gram.hpp" namespace "fc" nogil:
    void dense_row_gram(const CMatrix&, Index, const double*, Index, Index, double*) except +

cdef extern from "solvers/dual_ascent.hpp" namespace "fc" nogil:
    cdef struct Ascent:
        const Index* order
        Index count
        const double* row_squares
        const double* rates
        bint has_slow_columns
        double* theta
        double* duals
        double* scores
        double* gains

    void ascend(const CMatrix&, const CLoss&, const Ascent&) except +

cdef extern from "solvers/row_pairs.hpp" namespace "fc" nogil:
    void hash_rows(const CMatrix&, const Index*, Index, const double*, uint64_t, Index*)
    Index ascend_pairs(const CMatrix&, const CLoss&, const Ascent&, double*) except +

ctypedef fused Real:
    float
    double

ctypedef fused Integer:
    int32_t
    int64_t


cdef class Matrix:
    """Rows of the user's array, minus a centre, with a last column of ones (for an intercept) or zeros."""

    cdef CMatrix matrix
    cdef tuple borrowed

    def select(self, Indices stored_rows):
        cdef Matrix view = Matrix()
        view.matrix = self.matrix
        view.matrix.selection = &stored_rows[0]
        view.borrowed = (self, stored_rows)
        return view

    def multiply(self, Table theta, double[:, ::1] scores, Index start, Index stop):
        with nogil:
            multiply(self.matrix, start, stop - start, theta.shape[1], &theta[0, 0], &scores[start, 0])

    def rmatvec(self, Table duals, Index start, Index stop, double[:, ::1] sums):
        with nogil:
            rmatvec(self.matrix, start, stop - start, duals.shape[1], &duals[start, 0], &sums[0, 0])

    def loss_and_gradient(self, LossSum loss, Table theta, double[:, ::1] scores, double[:, ::1] duals,
                          Index start, Index stop, double[:, ::1] sums):
        with nogil:
            value = loss_and_gradient(self.matrix, loss.loss, start, stop - start, &theta[0, 0],
                                      &scores[start, 0], &duals[start, 0], &sums[0, 0])
        return value

    def hessian_product(self, Table curvature, Table direction, Index start, Index stop, double[:, ::1] sums):
        with nogil:
            hessian_product(self.matrix, start, stop - start, direction.shape[1], &curvature[start, 0],
                            &direction[0, 0], &sums[0, 0])

    def row_squares(self, Vector weights, double[::1] out, Index start, Index stop):
        with nogil:
            row_squares(self.matrix, start, stop - start, &weights[0], &out[start])

    def column_squares(self, Table weights, Index start, Index stop, double[:, ::1] sums):
        with nogil:
            column_squares(self.matrix, start, stop - start, weights.shape[1], &weights[start, 0], &sums[0, 0])

    def term_sizes(self, Table duals, Index start, Index stop, double[:, ::1] sums):
        with nogil:
            term_sizes(self.matrix, start, stop - start, duals.shape[1], &duals[start, 0], &sums[0, 0])

    def gather(self, Indices slots, Index start, Index stop, double[:, ::1] out):
        cdef const Index* places = <const Index*> NULL if slots is None else &slots[0]
        with nogil:
            gather(self.matrix, start, stop - start, places, out.shape[1] - 1, &out[0, 0], stop - start)

    def sparse_gram(self, Indices slots, Vector weights, Index start, Index stop, double[:, ::1] sums):
        cdef const Index* places = <const Index*> NULL if slots is None else &slots[0]
        with nogil:
            sparse_gram(self.matrix, start, stop - start, places, sums.shape[1] - 1, &weights[start], &sums[0, 0])

    def dense_gram(self, Indices slots, Table factors, Index start, Index stop, double[:, ::1] sums, Vector extra=None):
        """`factors`, and any `extra` column, have only the rows from `start` to `stop`."""
        cdef const Index* places = <const Index*> NULL if slots is None else &slots[0]
        cdef Index width = factors.shape[1], size = (sums.shape[1] - (extra is not None)) // width - 1
        cdef const double* last = or_null(extra)
        with nogil:
            dense_gram(self.matrix, start, stop - start, places, size, &factors[0, 0], width, last, &sums[0, 0])

    def dense_row_gram(self, Vector scale, Index first_column, Index last_column, double[:, ::1] sums):
        with nogil:
            dense_row_gram(self.matrix, sums.shape[0], &scale[0], first_column, last_column, &sums[0, 0])

    def count_entries(self, Index start, Index stop, double[:, ::1] sums):
        with nogil:
            count_entries(self.matrix, start, stop - start, &sums[0, 0])

    def transpose(self, Indices slots, Entry[::1] entries, Index start, Index stop, Cursor[::1] cursors):
        cdef const Index* places = <const Index*> NULL if slots is None else &slots[0]
        with nogil:
            transpose(self.matrix, start, stop - start, places, cursors.shape[0], &cursors[0], &entries[0])

    def ascend(self, LossSum loss, Indices order, Vector squares, Vector rates, bint has_slow_columns,
               double[:, ::1] theta, double[:, ::1] duals, double[:, ::1] scores, double[::1] gains):
        cdef Ascent ascent = Ascent(&order[0], order.shape[0], &squares[0], &rates[0], has_slow_columns,
                                    &theta[0, 0], &duals[0, 0], &scores[0, 0], &gains[0])
        with nogil:
            ascend(self.matrix, loss.loss, ascent)

    def hash_rows(self, Indices rows, Vector scales, Index[::1] hashes, Index start, Index stop, uint64_t seed):
        with nogil:
            hash_rows(self.matrix, &rows[start], stop - start, &scales[0], seed, &hashes[start])

    def ascend_pairs(self, LossSum loss, Indices order, Vector squares, Vector rates, double[:, ::1] theta,
                     double[:, ::1] duals, double[::1] zeros, Index start, Index stop):
        cdef Ascent ascent = Ascent(&order[start], stop - start, &squares[0], &rates[0], True, &theta[0, 0],
                                    &duals[0, 0], NULL, NULL)
        with nogil:
            pairs = ascend_pairs(self.matrix, loss.loss, ascent, &zeros[0])
        return pairs


def dense_matrix(const Real[:, :] X, Vector centre, bint intercept):
    cdef Matrix made = Matrix()
    cdef Index size = sizeof(Real)
    made.borrowed = (X, centre)
    made.matrix.n_columns, made.matrix.constant = X.shape[1], intercept
    made.matrix.set_dense(&X[0, 0], X.strides[0] // size, X.strides[1] // size, &centre[0])
    return made


def half_matrix(const int16_t[:, :] bits, Vector centre, bint intercept):
    """For the bits of a float16 array, which Cython has no type for."""
    cdef Matrix made = Matrix()
    made.borrowed = (bits, centre)
    made.matrix.n_columns, made.matrix.constant = bits.shape[1], intercept
    made.matrix.set_dense(<const Half*> &bits[0, 0], bits.strides[0] // 2, bits.strides[1] // 2, &centre[0])
    return made


def sparse_matrix(const Real[::1] data, const Integer[::1] columns, const Integer[::1] starts,
                  Index n_columns, Vector centre, bint intercept):
    cdef Matrix made = Matrix()
    made.borrowed = (data, columns, starts, centre)
    made.matrix.n_columns, made.matrix.constant = n_columns, intercept
    made.matrix.set_sparse(&data[0], &columns[0], &starts[0], or_null(centre))
    return made


def inspect_csr(const Integer[::1] columns, const Integer[::1] starts, Index n_columns, Index start, Index stop):
    with nogil:
        finding = check_csr(&columns[0], &starts[0], start, stop - start, n_columns)
    return ("sound", "duplicates", "out of range")[finding]
