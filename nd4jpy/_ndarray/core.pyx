"""The hot paths of the array type: everything that runs for each queued op.

A function here that cannot do exactly what NumPy would returns DECLINED, and its caller hands the call to NumPy.
That includes every mistake, so errors have NumPy's own type and words, and come at their line.
"""
cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.number cimport PyNumber_AsSsize_t
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.slice cimport PySlice_GetIndicesEx
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_New, PyTuple_SET_ITEM
from libc.string cimport memcpy

import mmap
import operator

import numpy as np

from nd4jpy._base.machine import physical_memory
from nd4jpy._executioner.descriptor.opcodes import named

from nd4jpy._executioner.buffers.controls cimport count, tune
from nd4jpy._executioner.buffers.layout cimport (
    BOOL, COMPLEX64, FLOAT32, FLOAT64, FOREIGN, INT8, INT64, MAX_DIMS, TYPE_COUNT, UINT64, Layout,
    as_tuple, broadcast_stride, dense_layout, dtype_of, itemsize_of, magnitude, make_layout, memory_order,
    same_layout, type_code,
)
from nd4jpy._executioner.buffers.memory cimport array_at
from nd4jpy._executioner.buffers.storage cimport (
    Lease, Storage, View, bytes_of, check_intact, counting_view, layout_of_ndarray, lazy_view, lend, make_view,
    materialise, may_overlap, storages_overlap, use_pending, view_of_ndarray, write_pending,
)
from nd4jpy._executioner.cpu.direct cimport DIRECT_DIMS, Strided, map_directly, maps_directly
from nd4jpy._executioner.descriptor.nodes cimport Constant, Node, make_node
from nd4jpy._executioner.descriptor.opcodes cimport CALL, INDEXED, MAX_OPERANDS, SCAN, Opcode, Row, conversion
from nd4jpy._executioner.queueing.queue cimport Queue, current_queue
from nd4jpy._ndarray.small cimport (
    KIND_BITS, MOST_DIRECT, WEAK_COMPLEX, WEAK_FLOAT, WEAK_INT, Map, Part, Shortcut, Ufunc, direct_limit, enter_quiet,
    errors_watched, gather, leave_quiet, locate, matmul, run_map, scalar_at, shortcuts, store_scalar, ufunc_for,
    value_of_scalar,
)

cdef extern from "Python.h":
    """
    /* A Python subclass would look each of these operators up by name, at a tenth of the cost of a small op. */
    #define ND_INHERIT(name) heir->tp_as_number->nb_##name = base->tp_as_number->nb_##name
    static void nd_inherit_operators(PyTypeObject *heir, PyTypeObject *base) {
        ND_INHERIT(add); ND_INHERIT(subtract); ND_INHERIT(multiply); ND_INHERIT(true_divide);
        ND_INHERIT(and); ND_INHERIT(or);
    }
    #define nd_instantiate(cls, base, no_arguments) (base)->tp_new(cls, no_arguments, NULL)
    """
    void inherit_operators "nd_inherit_operators"(PyTypeObject* heir, PyTypeObject* base)
    object instantiate "nd_instantiate"(PyTypeObject* cls, PyTypeObject* base, tuple no_arguments)
    Py_ssize_t Py_REFCNT(object)
    PyObject* exporter_of "PyMemoryView_GET_BASE"(object view)
    PyObject* _PyType_Lookup(PyTypeObject* cls, object name)

cdef extern from "numpy/arrayobject.h":
    object PyArray_Scalar(void* data, cnp.dtype dtype, PyObject* base)

cnp.import_array()

cdef object declined = object()
DECLINED = declined

# The Python half of this layer, which builds on this module and so is handed to it afterwards.
cdef object hooks
cdef type ndarray_class, stand_in_class, scalar_stand_in_class
cdef object ndarray = np.ndarray, generic = np.generic, memmap = np.memmap


def connect(python_half, public, stand_in, scalar_stand_in):
    global hooks, ndarray_class, stand_in_class, scalar_stand_in_class
    hooks, ndarray_class, stand_in_class, scalar_stand_in_class = python_half, public, stand_in, scalar_stand_in
    for cls in (public, stand_in, scalar_stand_in):
        inherit_operators(<PyTypeObject*>cls, <PyTypeObject*>Array)


include "core_parts/handles.pxi"
include "core_parts/fallback.pxi"
include "core_parts/operands.pxi"
include "core_parts/elementwise.pxi"
include "core_parts/whole_array.pxi"
include "core_parts/at_once.pxi"
include "core_parts/views.pxi"
include "core_parts/array.pxi"
