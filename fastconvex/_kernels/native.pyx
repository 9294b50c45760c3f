"""Bindings for the numerical kernels in csrc/. One module, so that they share one SIMD level.

Shapes are not checked here, so callers must get them right. Most kernels take whole arrays, work on their rows [start,
stop), and release the GIL. An object's `borrowed` keeps alive the arrays that its C++ pointers refer to.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.atomic cimport atomic
from libcpp.memory cimport unique_ptr
from libcpp.utility cimport pair

ctypedef int64_t Index
ctypedef const double[::1] Vector
ctypedef const double[:, ::1] Table
ctypedef const Index[::1] Indices


cdef inline const double* or_null(Vector values) noexcept nogil:
    return <const double*> NULL if values is None else &values[0]


include "simd.pxi"
include "loss.pxi"
include "matrix.pxi"
include "coded.pxi"
include "solvers.pxi"
include "sampled_classes.pxi"
include "shared_ascent.pxi"
include "backfitting.pxi"
include "lasso.pxi"
include "active_set.pxi"
include "prediction.pxi"
