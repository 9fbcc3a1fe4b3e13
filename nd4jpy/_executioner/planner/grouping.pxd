cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.planner.limits cimport Limits
from nd4jpy._executioner.planner.stages cimport Access, Stage


@cython.final
@cython.no_gc
cdef class Group:
    # The stages of one pass. Each splits into `rows` equal parts, and no part depends on a part of another row.
    cdef list stages
    cdef Py_ssize_t rows
    cdef Py_ssize_t largest     # stage size
    # In a sweep the stages have rows of their own, which may depend on those nearby.
    cdef list windows           # None if it is no sweep
    cdef Py_ssize_t seam_rows   # the most that a seam touches of any stage or window


cdef list group_stages(list stages, const Limits* limits)
cdef Py_ssize_t gcd(Py_ssize_t a, Py_ssize_t b) noexcept
cdef Py_ssize_t result_count(Layout out) noexcept
cdef bint fits_in_rows(Access access, Py_ssize_t rows) noexcept
