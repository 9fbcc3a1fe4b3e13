"""The grid descriptor, which is the planner's input and the plan cache's key. words.pxd gives its format."""
cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp

import numpy as np

from nd4jpy._executioner.buffers.layout cimport FOREIGN, dtype_of, make_layout
from nd4jpy._executioner.descriptor.opcodes cimport opcode_of

FLAGS = {"kept": KEPT, "exposed": EXPOSED, "wrapped": WRAPPED, "has_memory": HAS_MEMORY, "counts": COUNTS,
         "written": WRITTEN}


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Descriptor:
    def __dealloc__(self):
        PyMem_Free(self.words)

    def __hash__(self):
        return self.digest

    def __eq__(self, other):
        return (type(other) is Descriptor and self.length == (<Descriptor>other).length
                and memcmp(self.words, (<Descriptor>other).words, self.length * sizeof(int64_t)) == 0)

    cdef list layouts(self):
        """A type that has no kernels comes back as raw bytes of its size."""
        cdef Py_ssize_t* words = <Py_ssize_t*>self.layout_words
        cdef list layouts = []
        for _ in range(self.header.layout_count):
            dtype = np.dtype((np.void, words[2])) if words[1] == FOREIGN else dtype_of(words[1])
            layouts.append(make_layout(dtype, words[1], words[0], words + 3, words + 3 + words[0]))
            words += 3 + 2 * words[0]
        return layouts

    def records(self):
        """The ops, operands and buffers as dicts of their structs' fields, and the layouts. decoding.py joins them."""
        cdef int i
        return ([dict(self.ops[i], opcode=opcode_of(self.ops[i].opcode)) for i in range(self.header.op_count)],
                [self.operands[i] for i in range(self.header.operand_count)],
                [self.buffers[i] for i in range(self.header.buffer_count)], self.layouts())


cdef Descriptor blank_descriptor(Header header, Py_ssize_t layout_length):
    """One whose parts the caller fills in, and then seals."""
    cdef Descriptor descriptor = Descriptor.__new__(Descriptor)
    descriptor.length = layout_length + (
        sizeof(Header) + header.op_count * sizeof(OpWords) + header.operand_count * sizeof(OperandWords)
        + header.buffer_count * sizeof(BufferWords)) // sizeof(int64_t)
    descriptor.words = <int64_t*>PyMem_Malloc(descriptor.length * sizeof(int64_t))
    if descriptor.words == NULL:
        raise MemoryError
    descriptor.header = <Header*>descriptor.words
    descriptor.header[0] = header
    descriptor.ops = <OpWords*>(descriptor.header + 1)
    descriptor.operands = <OperandWords*>(descriptor.ops + header.op_count)
    descriptor.buffers = <BufferWords*>(descriptor.operands + header.operand_count)
    descriptor.layout_words = <int64_t*>(descriptor.buffers + header.buffer_count)
    return descriptor


cdef void seal(Descriptor descriptor) noexcept:
    # Not Python's hash of bytes, which would be most of the time of a flush that finds its plan.
    cdef uint64_t digest = 0
    cdef Py_ssize_t i
    for i in range(descriptor.length):
        digest = (digest << 7 | digest >> 57) + <uint64_t>descriptor.words[i] * 0x9E3779B97F4A7C15ULL
    descriptor.digest = <Py_hash_t>((digest ^ digest >> 32) >> 1)
