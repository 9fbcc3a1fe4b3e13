cimport cython

from nd4jpy._executioner.cpu.assembler cimport Workspace
from nd4jpy._executioner.cpu.plans cimport Plan
from nd4jpy._executioner.descriptor.nodes cimport Bindings, Node
from nd4jpy._executioner.planner.limits cimport Limits


@cython.final
@cython.no_gc
cdef class Pass:
    # One run of a plan. It holds only what that touches, so a temporary is freed with the last pass that needs it.
    cdef Plan plan
    cdef list reads, writes         # storages
    cdef list nodes                 # its ops, to be planned again if some of them cannot run
    cdef Node call                  # the op, if it is a whole-array call
    cdef tuple foreign              # another back end and the bindings, if it is that one's whole batch
    cdef Workspace workspace        # the lanes and partial totals
    cdef int threads                # at most
    cdef bint started
    cdef Node founder               # while explaining: the op that could not join the pass before

    cdef int start(self) except -1
    cdef bint advance(self) except -1


cdef Limits current_limits() except *
cdef Pass new_pass(Plan plan, Bindings bindings, int threads)
cdef Pass foreign_pass(back_end, Bindings bindings)
