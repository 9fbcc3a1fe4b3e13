"""The compiled heart of differentiation: traced values, the tape, and what followed code does with them.

A tape is a list of steps, each of which applies a `Primitive` to values that never change. A value is an NDArray, a
small ndarray or NumPy scalar that nothing else holds, a Python number, or a tracer of an older tape. Rules are written
once, in the op classes; `programs` replays what they and NumPy's functions do without running their Python again.
"""
cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject, PyObject_Call, PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.math cimport isfinite, isnormal
from libc.string cimport memcmp

import functools
import operator
import types
import weakref

import numpy as np

from nd4jpy._fuse.twins.hooks import declare_followed_iterator
from nd4jpy._ndarray import NDArray, array, core, empty

from nd4jpy._executioner.buffers.storage cimport View
from nd4jpy._executioner.queueing.queue cimport current_queue
from nd4jpy._fuse.twins cimport pending
from nd4jpy._fuse.twins.hooks cimport after_engine, await_value, children_of, keeps_arguments
from nd4jpy._fuse.twins.hooks cimport call as call_followed
from nd4jpy._fuse.twins.interpreter cimport (
    Py_REFCNT, PyCFunction_Check, PyEval_GetFrame, PyFunction_Check, PyFunction_GET_CLOSURE, PyFunction_GET_CODE,
    caller_of, code_running_in,
)
from nd4jpy._fuse.twins.pending cimport Follower, Tracing, current_follower
from nd4jpy._fuse.twins.records cimport ENGINE, Record, record_of
from nd4jpy._ndarray.core cimport Array, call_ufunc, element_of, new_array, note_write, view_of
from nd4jpy._ndarray.small cimport (
    Map, Shortcut, direct_limit, errors_watched, is_float64, is_ndarray, is_short_int, new_float64, parse_power,
    run_map, short_int_of, shortcuts, ufunc_for,
)

cnp.import_array()

cdef object declined = core.DECLINED, adopt = core.adopt, engine_class = NDArray
cdef object ndarray = np.ndarray, memmap = np.memmap, generic = np.generic, integer = np.integer
cdef cnp.dtype float64 = np.dtype(np.float64)

# The Python modules that are built on this one, which the package hands over once they exist.
cdef type tracer_class
cdef object operations, recording, views, labels, hosting, followed


def connect(type tracer, **modules):
    global tracer_class, operations, recording, views, labels, hosting, followed
    tracer_class, pending.tracer_class = tracer, <PyObject*>tracer
    operations, recording, views, labels, hosting, followed = operator.itemgetter(
        "operations", "recording", "views", "labels", "hosting", "followed")(modules)


include "core_parts/values.pxi"
include "core_parts/tape.pxi"
include "core_parts/primitives.pxi"
include "core_parts/indexing.pxi"
include "core_parts/segments.pxi"
include "core_parts/programs.pxi"
include "core_parts/constants.pxi"
include "core_parts/traced.pxi"
include "core_parts/following.pxi"
