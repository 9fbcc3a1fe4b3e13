"""The indices of a mask's true elements. With several axes NumPy steps through every element, and we through words."""
cimport numpy as cnp
from libc.stdint cimport uint8_t, uint64_t

import numpy as np

from nd4jpy._executioner.buffers.layout cimport MAX_DIMS

cdef extern from "mask_bits.h" nogil:
    uint64_t bits_at "nd_mask_bits"(const uint8_t* mask)
    size_t count_true "nd_mask_count"(const uint8_t* mask, size_t n)
    int lowest_bit "__builtin_ctzll"(uint64_t bits)

cnp.import_array()

cdef enum:
    WORD = 64


cdef void list_positions(Py_ssize_t* out, Py_ssize_t count, const uint8_t* mask, Py_ssize_t size,
                         const Py_ssize_t* shape, int last) noexcept nogil:
    """It writes no more than `count`, even if another thread changes the mask."""
    cdef Py_ssize_t outer[<int>MAX_DIMS]
    cdef Py_ssize_t i, place, start = 0, row_start = 0, width = shape[last]
    cdef uint64_t bits
    cdef int axis
    for axis in range(last):
        outer[axis] = 0
    while start < size:
        bits = bits_at(mask + start) if start + WORD <= size else 0
        for i in range(size - start if start + WORD > size else 0):
            bits |= <uint64_t>(mask[start + i] != 0) << i
        while bits and count:
            place, bits, count = start + lowest_bit(bits), bits & (bits - 1), count - 1
            while place - row_start >= width:
                row_start, axis = row_start + width, last - 1
                while outer[axis] + 1 == shape[axis]:
                    outer[axis] = 0
                    axis -= 1
                outer[axis] += 1
            for axis in range(last):
                out[axis] = outer[axis]
            out[last] = place - row_start
            out += last + 1
        start += WORD


def true_positions(cnp.ndarray mask not None):
    """A row of indices for each, in order. The mask is in C order, has axes and is not empty."""
    cdef Py_ssize_t size = cnp.PyArray_SIZE(mask)
    if not (size and mask.ndim and cnp.PyArray_ISBOOL(mask) and cnp.PyArray_IS_C_CONTIGUOUS(mask)):
        raise ValueError("the mask must be a contiguous array of booleans")
    cdef Py_ssize_t count = count_true(<const uint8_t*>mask.data, size)
    cdef cnp.ndarray positions = np.empty((count, mask.ndim), np.intp)
    cdef const Py_ssize_t* shape = <Py_ssize_t*>mask.shape
    cdef int last = mask.ndim - 1
    list_positions(<Py_ssize_t*>positions.data, count, <const uint8_t*>mask.data, size, shape, last)
    return positions
