"""Bindings for the numerical kernels in csrc/. One module, so that they share one SIMD level.

Callers promise the shapes. Kernels take rows [start, stop) of whole arrays and release the GIL.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

ctypedef int64_t Index
ctypedef const double[::1] Vector
ctypedef const double[:, ::1] Table
ctypedef const Index[::1] Indices

include "simd.pxi"
include "loss.pxi"
include "matrix.pxi"
include "lasso.pxi"
include "sampling.pxi"
include "interior_point.pxi"
include "small_newton.pxi"
include "prediction.pxi"
