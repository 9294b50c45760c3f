from libc.stdint cimport uint16_t, uint32_t

cdef extern from "matrix/fields.hpp" namespace "fc" nogil:
    bint c_limit_fields "fc::limit_fields"(const CMatrix&, Index, Index, Index*)
    void c_write_table "fc::write_table"[T](const CMatrix&, Index, Index, const Index*, const T*, T*, double*)
    void vote_for_parents[T](const T*, const T*, Index, Index, Index*) except +
    Index find_strays[T](const T*, const T*, Index, const Index*, Index*)

cdef extern from "solvers/backfitting.hpp" namespace "fc::backfitting" nogil:
    cdef struct Nesting:
        const Index* parents
        Index fine_start, n_fine, coarse_start, n_coarse
        const Index* strays
        Index n_strays

    cdef struct NumberTable:
        const double* numbers
        Index side, line

    void c_sum_numbers "fc::backfitting::sum_numbers"(const NumberTable&, Index, const double*, const double*, double*)
    void c_step_numbers "fc::backfitting::step_numbers"(
        const NumberTable&, const double*, Index, const double*, double*, double*)
    void c_sum_by_parent "fc::backfitting::sum_by_parent"(const Nesting&, const double*, const double*, double*)
    void c_sum_by_code "fc::backfitting::sum_by_code"[T](
        const T*, Index, Index, const double*, const double*, double*) except +
    void c_add_step "fc::backfitting::add_step"[T](const T*, const double*, Index, double*)
    void c_step_and_sum "fc::backfitting::step_and_sum"[T](
        const T*, const double*, const T*, Index, Index, const double*, double*, double*)
    void c_rebalance "fc::backfitting::rebalance"(
        const Nesting&, const double*, const double*, const double*, double*, double*) except +
    void c_plane_curvature "fc::backfitting::plane_curvature"(
        Index, const double*, const double*, const double*, double*)
    void c_move_scores "fc::backfitting::move_scores"(double, double, Index, const double*, double*, double*, double*)

ctypedef fused Code:
    uint16_t
    uint32_t


def limit_fields(Matrix matrix, Index start, Index stop, Index[::1] limits):
    with nogil:
        are_short = c_limit_fields(matrix.matrix, start, stop - start, &limits[0])
    return are_short


def write_table(Matrix matrix, Indices line_of, Code[::1] code_of, Code[:, ::1] codes, double[:, ::1] numbers,
                Index start, Index stop):
    with nogil:
        c_write_table(matrix.matrix, start, stop - start, &line_of[0], &code_of[0], &codes[0, 0], &numbers[0, 0])


def find_parents(const Code[::1] fine, const Code[::1] coarse, Index[::1] parents, Index[::1] strays):
    """Fill in the parents and the strays (see matrix/fields.hpp), and return the number of strays."""
    with nogil:
        vote_for_parents(&fine[0], &coarse[0], fine.shape[0], parents.shape[0], &parents[0])
        found = find_strays(&fine[0], &coarse[0], fine.shape[0], &parents[0], &strays[0])
    return found


cdef NumberTable number_table(Table numbers, Index start) noexcept:
    return NumberTable(&numbers[0, start], numbers.shape[0] + 1, numbers.shape[1])


def sum_numbers(Table numbers, Table duals, Table curvature, Index start, Index stop, double[:, ::1] sums):
    cdef NumberTable table = number_table(numbers, start)
    with nogil:
        c_sum_numbers(table, stop - start, &duals[start, 0], &curvature[start, 0], &sums[0, 0])


def step_numbers(Table numbers, Vector step, Table curvature, double[:, ::1] duals, double[:, ::1] change,
                 Index start, Index stop):
    cdef NumberTable table = number_table(numbers, start)
    with nogil:
        c_step_numbers(table, &step[0], stop - start, &curvature[start, 0], &duals[start, 0], &change[start, 0])


def sum_by_code(const Code[::1] codes, Table duals, Table curvature, double[:, ::1] sums):
    with nogil:
        c_sum_by_code(&codes[0], sums.shape[0], codes.shape[0], &duals[0, 0], &curvature[0, 0], &sums[0, 0])


def add_step(const Code[::1] codes, Vector step, double[:, ::1] change, Index start, Index stop):
    with nogil:
        c_add_step(&codes[start], &step[0], stop - start, &change[start, 0])


def step_and_sum(const Code[::1] stepped, Vector step, const Code[::1] codes, Table curvature, double[:, ::1] change,
                 Index start, Index stop, double[::1] sums):
    with nogil:
        c_step_and_sum(&stepped[start], &step[0], &codes[start], sums.shape[0], stop - start, &curvature[start, 0],
                       &change[start, 0], &sums[0])


cdef Nesting borrowed_nesting(nesting):
    cdef Indices parents = nesting.parents
    cdef const Index[:, ::1] strays = nesting.strays
    fine, coarse = nesting.fine, nesting.coarse
    return Nesting(&parents[0], fine.start, fine.stop - fine.start, coarse.start, coarse.stop - coarse.start,
                   &strays[0, 0], strays.shape[0])


def sum_by_parent(nesting, Table duals, Table curvature, double[:, ::1] sums):
    cdef Nesting borrowed = borrowed_nesting(nesting)
    with nogil:
        c_sum_by_parent(borrowed, &duals[0, 0], &curvature[0, 0], &sums[0, 0])


def rebalance(nesting, Vector ridge, Table duals, Table curvature, double[::1] weights, double[:, ::1] change):
    cdef Nesting borrowed = borrowed_nesting(nesting)
    with nogil:
        c_rebalance(borrowed, &ridge[0], &duals[0, 0], &curvature[0, 0], &weights[0], &change[0, 0])


def plane_curvature(Table curvature, Table change, Table last, Index start, Index stop, double[::1] products):
    with nogil:
        c_plane_curvature(stop - start, &curvature[start, 0], &change[start, 0], &last[start, 0], &products[0])


def move_scores(double of_change, double of_last, Table by_numbers, double[:, ::1] change, double[:, ::1] last,
                double[:, ::1] scores, Index start, Index stop):
    with nogil:
        c_move_scores(of_change, of_last, stop - start, &by_numbers[start, 0], &change[start, 0], &last[start, 0],
                      &scores[start, 0])
