cimport cython

from nd4jpy._executioner.cpu.assembler cimport Workspace
from nd4jpy._executioner.cpu.tiles cimport Schedule
from nd4jpy._executioner.descriptor.words cimport Descriptor
from nd4jpy._executioner.planner.grouping cimport Group
from nd4jpy._executioner.planner.limits cimport Limits


@cython.final
@cython.no_gc
cdef class Plan:
    # A meta op: one trip through memory, or one whole-array call. It names ops, buffers and constants by their
    # numbers in the descriptor, so it holds no user data and serves any batch with an equal one.
    cdef list ops, reads, writes
    cdef Workspace workspace        # None for a whole-array call; its bindings index `reads + writes`
    cdef Schedule schedule
    cdef Py_ssize_t work
    cdef bint serial                # its chunks must run in order
    cdef bint in_use                # a Pass has put its addresses and constants in
    cdef object report              # while explaining

    cdef int compile(self, Group group, const Limits* limits) except -1
    cdef int make_rings(self, Group group) except -1
    cdef void split_sweep(self, Group group, const Limits* limits) noexcept
    cdef void split_rows(self, Group group, const Limits* limits) noexcept
    cdef bint split_columns(self, const Limits* limits) except -1
    cdef void share_reductions(self) noexcept
    cdef int choose_feeds(self, const Limits* limits) except -1
    cdef void pace_feeds(self, const Limits* limits) noexcept


cdef list make_plans(Descriptor descriptor, const Limits* limits, bint reporting)
