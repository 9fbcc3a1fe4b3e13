cimport cython

from nd4jpy._executioner.planner.limits cimport Limits
from nd4jpy._executioner.planner.stages cimport Usage


@cython.final
@cython.no_gc
cdef class Window:
    # A temporary of which a sweep needs only a few rows at a time. Rows count from the edge between two chunks.
    cdef Usage usage
    cdef Py_ssize_t pitch                   # bytes from row to row
    cdef Py_ssize_t left_start, left_end    # the rows that the left chunk shares with the seam
    cdef Py_ssize_t right_start, right_end  # and those that the right chunk does


cdef list join_sweeps(list groups, const Limits* limits)
