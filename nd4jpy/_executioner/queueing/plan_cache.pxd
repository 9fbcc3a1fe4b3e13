cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.descriptor.nodes cimport Constant
from nd4jpy._executioner.buffers.storage cimport View

cdef enum:
    CONSTANT_SLOTS = 64


@cython.final
@cython.no_gc
cdef class Structure:
    # All that the planner may look at in a batch of ops. Reading it numbers the batch's storages and constants.
    cdef list storages, constants
    cdef Py_ssize_t* words
    cdef Py_ssize_t length, capacity
    cdef Layout latest_layout
    cdef int recent_constants[<int>CONSTANT_SLOTS]
    cdef int threads
    cdef bint reusable

    cdef int read(self, list nodes) except -1
    cdef Py_ssize_t* extend(self, Py_ssize_t more) except NULL
    cdef int add_layout(self, Layout layout) except -1
    cdef int add_view(self, View view) except -1
    cdef int add_constant(self, Constant constant) except -1


cdef list find_plans(Structure structure, list nodes, bint reporting)
