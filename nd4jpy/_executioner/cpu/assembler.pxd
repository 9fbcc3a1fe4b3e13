cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.cpu.tiles cimport Operand, Program
from nd4jpy._executioner.planner.limits cimport Limits
from nd4jpy._executioner.planner.stages cimport Stage


@cython.final
@cython.no_gc
cdef class Workspace:
    # Owns the structs of one pass, and lays out the scratch area that each of its threads will get.
    cdef void* allocations              # a linked list
    cdef Py_ssize_t scratch_bytes
    cdef list registers                 # offsets; stages run one after another, so they all use the same ones
    cdef list bindings
    cdef dict rings                     # while a sweep is assembled, their addresses by usage

    cdef void* allocate(self, size_t size) except NULL      # zeroed
    cdef Py_ssize_t reserve(self, Py_ssize_t size) noexcept


@cython.final
@cython.no_gc
cdef class Binding:
    # Where an operand lies in a buffer, which gives it an address each time that the plan is run.
    cdef Operand* operand
    cdef int buffer                     # its number in the descriptor, and later its place in the plan
    cdef Py_ssize_t offset
    cdef Layout layout                  # owns the operand's shape and strides
    cdef bint overrun                   # chains read it in place
    cdef bint whole                     # a table, which the loop does not walk
    cdef bint cached                    # not streamed around the cache


cdef int assemble(Stage stage, Program* program, Workspace workspace, const Limits* limits) except -1
