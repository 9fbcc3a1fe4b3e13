cimport cython

from nd4jpy._executioner.assembler cimport Workspace
from nd4jpy._executioner.grouping cimport Group
from nd4jpy._executioner.nodes cimport Node
from nd4jpy._executioner.tiles cimport Schedule


@cython.final
@cython.no_gc
cdef class Pass:
    # A meta op, ready to run: one sweep over memory, or one whole-array call. It holds only the storages that it
    # touches, so a temporary is freed with the last pass that needs it.
    cdef list reads, writes
    cdef Node call
    cdef Workspace workspace
    cdef Schedule schedule
    cdef Py_ssize_t work
    cdef bint serial                # its chunks must run in order
    cdef bint started
    cdef readonly object report     # a PassReport, while explaining

    cdef int compile(self, Group group) except -1
    cdef void split_rows(self, Group group) noexcept
    cdef bint split_columns(self) except -1
    cdef void share_reductions(self) noexcept
    cdef int start(self) except -1
    cdef bint advance(self) except -1


cdef list plan_passes(list nodes, bint reporting)
