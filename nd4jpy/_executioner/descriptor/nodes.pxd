cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.buffers.storage cimport View
from nd4jpy._executioner.descriptor.opcodes cimport Opcode
from nd4jpy._executioner.descriptor.words cimport Descriptor


@cython.final
@cython.no_gc
cdef class Constant:
    cdef int code
    cdef unsigned long long bits[2]
    cdef int slot                       # in the latest descriptor; equal constants usually share one


@cython.final
@cython.no_gc
cdef class Node:
    # One queued op. Its output never overlaps an input, unless the two are the very same view.
    cdef Opcode opcode
    cdef tuple inputs                   # Views, which but for a table broadcast to `space`, and Constants
    cdef View out                       # a reduction's is dense in the order of `space`, with its reduced axes kept
    cdef View aside                     # a scan's totals, laid out likewise; else None
    cdef Layout space                   # its shape is the loop's, and its strides give the order of the axes
    cdef double divisor                 # turns a sum into a mean
    cdef object function                # a whole-array call's, of (out, *inputs)
    cdef object origin                  # the user's line, while explaining


@cython.final
@cython.no_gc
cdef class Bindings:
    # What a descriptor's numbers stand for in one batch. The nodes hold the callables and the lines.
    cdef list nodes, storages, constants
    cdef list layouts
    cdef readonly Descriptor descriptor


cdef Node make_node(Opcode opcode, tuple inputs, View out, Layout space)
cpdef Bindings describe(list nodes)
