# cython: embedsignature=True, embedsignature.format=clinic
"""The commonest of INDArray's methods, where a call to Python would cost more than the small op itself.

Each hands its usual arguments to the operator that means the same, and any others to the general method.
"""
from cpython.number cimport (
    PyNumber_InPlaceAdd, PyNumber_InPlaceMultiply, PyNumber_InPlaceSubtract, PyNumber_InPlaceTrueDivide,
)

import numpy as np

from nd4jpy._ndarray.core cimport Array

cdef object float32 = np.float32


cdef inline bint is_array(value) noexcept:
    """Not the result of a whole reduction, whose operators are those of a NumPy scalar."""
    return isinstance(value, Array) and not (<Array>value)._scalar


cdef inline bint suits_operator(array, other, result) noexcept:
    return (result is None and is_array(array)
            and (type(other) is type(array) or type(other) is float or type(other) is int))


cdef inline Py_ssize_t rank_of(array) noexcept:
    """Negative if there is no shortcut."""
    return (<Array>array).view.layout.ndim if is_array(array) and (<Array>array).view is not None else -1


cdef object key_of(array, tuple index, Py_ssize_t count):
    """The subscript of an element if the first `count` of `index` are an int for each axis, and otherwise None."""
    cdef Py_ssize_t axis
    if count < 1 or count != rank_of(array):
        return None
    for axis in range(count):
        if type(index[axis]) is not int:
            return None
    return index[0] if count == 1 else index[:count]


cdef object general(self):
    return super(Shortcuts, self)


cdef class Shortcuts:
    """It comes before the general methods among NDArray's bases."""

    def add(self, other, result=None):
        """Give self + other, as a new array or in `result`."""
        return self + other if suits_operator(self, other, result) else general(self).add(other, result)

    def addi(self, other, result=None):
        """Overwrite this array, or `result`, with self + other, and return it."""
        if suits_operator(self, other, result):
            return PyNumber_InPlaceAdd(self, other)
        return general(self).addi(other, result)

    def sub(self, other, result=None):
        """Give self - other, as a new array or in `result`."""
        return self - other if suits_operator(self, other, result) else general(self).sub(other, result)

    def subi(self, other, result=None):
        """Overwrite this array, or `result`, with self - other, and return it."""
        if suits_operator(self, other, result):
            return PyNumber_InPlaceSubtract(self, other)
        return general(self).subi(other, result)

    def mul(self, other, result=None):
        """Give self * other, as a new array or in `result`."""
        return self * other if suits_operator(self, other, result) else general(self).mul(other, result)

    def muli(self, other, result=None):
        """Overwrite this array, or `result`, with self * other, and return it."""
        if suits_operator(self, other, result):
            return PyNumber_InPlaceMultiply(self, other)
        return general(self).muli(other, result)

    def div(self, other, result=None):
        """Give self / other, as a new array or in `result`."""
        return self / other if suits_operator(self, other, result) else general(self).div(other, result)

    def divi(self, other, result=None):
        """Overwrite this array, or `result`, with self / other, and return it."""
        if suits_operator(self, other, result):
            return PyNumber_InPlaceTrueDivide(self, other)
        return general(self).divi(other, result)

    def rsub(self, other, result=None):
        """Give other - self, as a new array or in `result`."""
        return other - self if suits_operator(self, other, result) else general(self).rsub(other, result)

    def rdiv(self, other, result=None):
        """Give other / self, as a new array or in `result`."""
        return other / self if suits_operator(self, other, result) else general(self).rdiv(other, result)

    def neg(self):
        """Give -self as a new array."""
        return -self if is_array(self) else general(self).neg()

    def get_double(self, *index):
        """One element as a float, by an index for each axis or by one index in row-major order."""
        key = key_of(self, index, len(index))
        return general(self).get_double(*index) if key is None else float(self[key])

    def get_float(self, *index):
        """One element, rounded to float32."""
        key = key_of(self, index, len(index))
        return general(self).get_float(*index) if key is None else float(float32(self[key]))

    def get_int(self, *index):
        """One element, truncated to an int."""
        key = key_of(self, index, len(index))
        return general(self).get_int(*index) if key is None else int(self[key])

    def put_scalar(self, *index_then_value):
        """Set the element that `get_double` would read to the last argument, and return this array."""
        cdef Py_ssize_t count = len(index_then_value) - 1
        key = key_of(self, index_then_value, count)
        if key is None:
            return general(self).put_scalar(*index_then_value)
        self[key] = index_then_value[count]
        return self

    def get_row(self, row):
        """A 1-D view of a row."""
        return self[row] if type(row) is int and rank_of(self) == 2 else general(self).get_row(row)

    def get_column(self, column):
        """A 1-D view of a column."""
        return self[:, column] if type(column) is int and rank_of(self) == 2 else general(self).get_column(column)
