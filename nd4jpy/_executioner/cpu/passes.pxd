cimport cython

from nd4jpy._executioner.cpu.assembler cimport Workspace
from nd4jpy._executioner.descriptor.nodes cimport Node
from nd4jpy._executioner.cpu.plans cimport Plan


@cython.final
@cython.no_gc
cdef class Pass:
    # One run of a plan. It holds only what that touches, so a temporary is freed with the last pass that needs it.
    cdef Plan plan
    cdef list reads, writes         # storages
    cdef list nodes                 # its ops, to be planned again if some of them cannot run
    cdef Node call                  # the op, if it is a whole-array call
    cdef Workspace workspace        # the lanes and partial totals
    cdef int threads                # at most
    cdef bint started
    cdef readonly object report     # while explaining

    cdef int start(self) except -1
    cdef bint advance(self) except -1


cdef list plan_passes(list nodes, bint reporting)
