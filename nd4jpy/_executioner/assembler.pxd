cimport cython

from nd4jpy._executioner.stages cimport Stage
from nd4jpy._executioner.tiles cimport Program


@cython.final
@cython.no_gc
cdef class Workspace:
    # Owns the structs of one pass, and lays out the scratch area that each of its threads will get.
    cdef void* allocations              # a linked list
    cdef Py_ssize_t scratch_bytes
    cdef list registers                 # offsets; stages run one after another, so they all use the same ones
    cdef list bindings

    cdef void* allocate(self, size_t size) except NULL      # zeroed
    cdef Py_ssize_t reserve(self, Py_ssize_t size) noexcept


cdef int assemble(Stage stage, Program* program, Workspace workspace) except -1
cdef int bind(Workspace workspace) except -1
