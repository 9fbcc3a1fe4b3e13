"""Queued ops, and how a batch of them becomes a descriptor and its bindings."""
cimport cython
from cpython.mem cimport PyMem_Realloc
from libc.stdint cimport int64_t
from libc.string cimport memcpy

import numpy as np

from nd4jpy._executioner.buffers.layout cimport Layout, dtype_of
from nd4jpy._executioner.buffers.storage cimport Storage, View, bytes_of, exposed, storages_overlap, whole_memory
from nd4jpy._executioner.descriptor.opcodes cimport Opcode
from nd4jpy._executioner.descriptor.words cimport (
    COUNTS, EXPOSED, HAS_MEMORY, KEPT, WRAPPED, WRITTEN, BufferWords, Descriptor, Header, OperandWords, OpWords,
    blank_descriptor, seal,
)


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Constant:
    pass


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Node:
    pass


cdef Node make_node(Opcode opcode, tuple inputs, View out, Layout space):
    cdef Node node = Node.__new__(Node)
    node.opcode, node.inputs, node.out, node.space, node.divisor = opcode, inputs, out, space, 1
    return node


def outline_node(Opcode opcode not None, tuple views):
    """A node that is never run: it only lets `describe` number some views."""
    return make_node(opcode, views, views[0], (<View?>views[0]).layout)


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Bindings:
    def constant(self, Py_ssize_t slot):
        """The NumPy scalar in a slot."""
        cdef Constant constant = self.constants[slot]
        return np.frombuffer((<char*>constant.bits)[:sizeof(constant.bits)], dtype_of(constant.code), 1)[0]

    def function(self, Py_ssize_t op):
        """What a whole-array op calls."""
        return (<Node>self.nodes[op]).function

    def dtype(self, Py_ssize_t op, Py_ssize_t position):
        """That of an op's input, or at -1 of its output. The descriptor has only the size of one without kernels."""
        cdef Node node = self.nodes[op]
        return (<View?>(node.out if position < 0 else node.inputs[position])).layout.dtype

    def memory(self, Py_ssize_t buffer):
        """A buffer's bytes as an ndarray, or None while it has none."""
        return whole_memory(self.storages[buffer])

    def age(self, Py_ssize_t buffer):
        """A number that is smaller for a buffer that was made earlier."""
        return (<Storage>self.storages[buffer]).serial


include "writing.pxi"
