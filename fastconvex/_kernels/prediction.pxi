cdef extern from "matrix/prediction.hpp" namespace "fc" nogil:
    bint c_score_few "fc::score_few"[T](
        const T*, Index, Index, Index, Index, const double*, const double*, Index, double*)
    void c_two_class_probabilities "fc::two_class_probabilities"(const double*, Index, double*)


def score_few(X, Table coef, Vector intercept, double[:, ::1] scores):
    """X is an aligned float array. Dispatch on a fused type would take longer than scoring one row."""
    cdef const double[:, :] doubles
    cdef const float[:, :] floats
    cdef const int16_t[:, :] bits
    if X.itemsize == 8:
        doubles = X
        return c_score_few(&doubles[0, 0], doubles.shape[0], doubles.shape[1], doubles.strides[0] // 8,
                           doubles.strides[1] // 8, &coef[0, 0], &intercept[0], coef.shape[0], &scores[0, 0])
    if X.itemsize == 2:
        bits = X.view("int16")
        return c_score_few(<const Half*> &bits[0, 0], bits.shape[0], bits.shape[1], bits.strides[0] // 2,
                           bits.strides[1] // 2, &coef[0, 0], &intercept[0], coef.shape[0], &scores[0, 0])
    floats = X
    return c_score_few(&floats[0, 0], floats.shape[0], floats.shape[1], floats.strides[0] // 4,
                       floats.strides[1] // 4, &coef[0, 0], &intercept[0], coef.shape[0], &scores[0, 0])


def two_class_probabilities(Vector scores, double[:, ::1] out):
    c_two_class_probabilities(&scores[0], scores.shape[0], &out[0, 0])
