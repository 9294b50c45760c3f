cdef extern from "solvers/active_set.hpp" namespace "fc" nogil:
    cdef cppclass SmoothPart:
        pass

    cdef cppclass FromGram(SmoothPart):
        FromGram(const double*, Index) except +

    cdef cppclass FromRows(SmoothPart):
        FromRows(const double*, Index, Index, const CLoss&, bint) except +

    cdef cppclass CActiveSet "fc::ActiveSet":
        CActiveSet(SmoothPart*, const double*, const double*) except +
        bint solve(double, double, int, Index, double*) except +


cdef class ActiveSet:
    """`columns` has a row for each variable. With no `loss`, it is the Gram matrix of the variables and targets."""

    cdef unique_ptr[CActiveSet] method
    cdef tuple borrowed

    def __cinit__(self, Table columns, LossSum loss, bint is_quadratic, Table terms, Vector start):
        cdef SmoothPart* smooth
        self.borrowed = (columns, loss, terms)
        if loss is None:
            smooth = new FromGram(&columns[0, 0], start.shape[0])
        else:
            smooth = new FromRows(&columns[0, 0], start.shape[0], columns.shape[1], loss.loss, is_quadratic)
        with nogil:
            self.method.reset(new CActiveSet(smooth, &terms[0, 0], &start[0]))

    def solve(self, double strength, double precision, int most_steps, Index most_active, double[::1] solution):
        with nogil:
            is_solved = self.method.get().solve(strength, precision, most_steps, most_active, &solution[0])
        return is_solved
