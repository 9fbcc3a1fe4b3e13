# The grid descriptor: a batch of ops as one flat array of 64-bit words, with no address, object or scalar's value.
#
# A Header is followed by the ops, the operands, the buffers and the layouts. A layout is its number of axes, its type
# code and its item size, then its shape and its strides in bytes. Ops, buffers, layouts and constants are numbered
# in the order of their first appearance, so a program gives the same descriptor each time, whatever its arrays hold.
# Which constants are equal, which memory overlaps and which views share a Layout object do show in it.
cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef struct Header:
    int32_t op_count, operand_count, buffer_count, layout_count

cdef struct OpWords:
    uint64_t opcode
    double divisor          # of a reduction's results
    int32_t space           # the layout whose shape is the loop's, and whose strides order its axes
    int32_t out             # among the operands. A scan's totals come next, then the inputs
    int32_t inputs, input_count

cdef struct OperandWords:   # a view, or a constant if `buffer` is negative
    int32_t buffer          # for a constant, the complement of its slot
    int32_t layout          # for a constant, its type code
    int64_t offset          # in bytes from the buffer's first element

cdef enum BufferFlag:
    KEPT = 1                # its contents matter after the batch
    EXPOSED = 2             # NumPy can see it
    WRAPPED = 4             # NumPy knew it before we did, or has been given it for good
    HAS_MEMORY = 8
    COUNTS = 16             # it never has memory: each element is its own position
    WRITTEN = 32

cdef struct BufferWords:
    int32_t flags
    int32_t alias_group     # counts from 1; buffers with the same one lie in one stretch of memory
    int64_t alias_offset    # of its first element in that stretch
    int64_t low, high       # its bytes are [low, high) from its first element


@cython.final
@cython.no_gc
cdef class Descriptor:
    cdef int64_t* words
    cdef Py_ssize_t length
    cdef Py_hash_t digest
    cdef bint aliased       # some buffer has an alias group
    # The parts of `words`.
    cdef Header* header
    cdef OpWords* ops
    cdef OperandWords* operands
    cdef BufferWords* buffers
    cdef int64_t* layout_words

    cdef list layouts(self)


cdef Descriptor blank_descriptor(Header header, Py_ssize_t layout_length)
cdef void seal(Descriptor descriptor) noexcept
