"""The direct path: NumPy's commonest calls on small arrays whose contents are ready, with little besides their loop.

Twins call it on ndarrays, and `core` on NDArrays. It understands only the plain forms of each call. For any other, and
for every mistake, it gives False or None without having changed anything, and its caller goes the general way.
"""
cimport cython
cimport numpy as cnp
from cpython.complex cimport PyComplex_ImagAsDouble, PyComplex_RealAsDouble
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.slice cimport PySlice_AdjustIndices
from libc.math cimport sqrt, sqrtf
from libc.stdint cimport INT64_MAX, INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

import numpy as np

from nd4jpy._executioner.descriptor.opcodes import named

from nd4jpy._executioner.buffers.layout cimport (
    BOOL, COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64, FOREIGN, INT8, INT16, INT32, INT64, TYPE_COUNT, UINT8,
    UINT16, UINT32, UINT64, dtype_of, itemsize_of, magnitude, type_code,
)
from nd4jpy._executioner.buffers.memory cimport allocate_dense
from nd4jpy._executioner.cpu.direct cimport (
    DIRECT_DIMS, Folding, Strided, dot_directly, fold_directly, map_directly, maps_directly, multiply_directly,
    steps_directly,
)
from nd4jpy._executioner.descriptor.opcodes cimport Opcode, Row, conversion

cdef extern from "Python.h":
    int PyContextVar_Get(object variable, PyObject* default, PyObject** value) except -1
    object PyContextVar_Set(object variable, object value)
    int PyContextVar_Reset(object variable, object token) except -1
    void Py_DECREF(object)
    ctypedef struct PySliceObject:
        PyObject* start
        PyObject* stop
        PyObject* step

cdef extern from "numpy/arrayobject.h":
    object PyArray_Scalar(void* data, cnp.dtype dtype, PyObject* base)

cnp.import_array()

# numpy_api/loops.py, which is built on this module and so is handed to it afterwards.
cdef object find_row, find_opcode
shortcuts = {}


def connect(row_of, resolve_opcode):
    global find_row, find_opcode
    find_row, find_opcode = row_of, resolve_opcode


cdef class Shortcut:
    cdef bint parse(self, Map* map, PyObject** args, Py_ssize_t count) except -1:
        return False

    cdef Py_ssize_t elements(self, PyObject** args, Py_ssize_t count) noexcept:
        return elements_in(args[0]) if count else 0

    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit):
        return None


cdef Shortcut define(Shortcut shortcut, int saving, tuple callees):
    shortcut.saving = saving
    shortcuts.update(dict.fromkeys(callees, shortcut))
    return shortcut


include "small_parts/error_state.pxi"
include "small_parts/operands.pxi"
include "small_parts/maps.pxi"
include "small_parts/indexing.pxi"
include "small_parts/reductions.pxi"
include "small_parts/products.pxi"
include "small_parts/arranging.pxi"
