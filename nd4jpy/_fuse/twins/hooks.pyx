"""What twins call. Each hook queues NumPy's work, follows Python code, or completes what the real thing will need.

Hooks are compiled, so they add no frame: `super()`, `locals()`, warnings and tracebacks see only the twin's.
Whatever they do not recognise is foreign, and all that is pending is completed before it runs.
"""
cimport cython
cimport numpy as cnp
from cpython.object cimport (
    Py_TYPE, PyObject, PyObject_Call, PyObject_GenericGetAttr, PyObject_GenericSetAttr, PyTypeObject,
)
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.ref cimport Py_INCREF
from cpython.sequence cimport PySequence_Fast_ITEMS, PySequence_GetItem
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.math cimport fabs, isnormal
from libc.string cimport memcpy, memset

import _thread
import functools
import itertools
import operator
import re
import sys
import types
import typing
import weakref
from collections import OrderedDict, defaultdict

import numpy as np

from nd4jpy._ndarray import core
from nd4jpy._ndarray.numpy_api import compaction, dispatch, loops, masks as regimes, matrices, selections, ufuncs
from nd4jpy._ndarray.numpy_api.methods import METHOD_FORMS

from nd4jpy._executioner.buffers.controls cimport count, tune
from nd4jpy._executioner.buffers.layout cimport FOREIGN as NO_KERNELS
from nd4jpy._executioner.buffers.layout cimport (
    FLOAT32, FLOAT64, INT32, INT64, MAX_DIMS, Layout, dense_layout, itemsize_of, type_code,
)
from nd4jpy._executioner.buffers.storage cimport View, lazy_view
from nd4jpy._executioner.cpu.direct cimport Strided
from nd4jpy._executioner.descriptor.nodes cimport Constant, Node, make_node
from nd4jpy._executioner.descriptor.opcodes cimport BORROWED, CALL, CHEAP, Opcode
from nd4jpy._executioner.queueing.queue cimport insist_on
from nd4jpy._fuse.twins cimport pending
from nd4jpy._fuse.twins.entry cimport enter_action, enter_call, enter_method, enter_vector
from nd4jpy._fuse.twins.interpreter cimport (
    PyCFunction_Check, PyCFunction_GET_SELF, PyEval_GetFrame, PyFunction_Check, PyFunction_GET_CLOSURE,
    PyFunction_GET_CODE, PyGen_CheckExact, PyModule_Check, _PyType_Lookup, copy_function, enable_vectorcall,
    excuse_calls, has_other_threads, identity_of, is_temporary, nanoseconds, place_of,
)
from nd4jpy._fuse.twins.pending cimport Follower, Tracing, current_follower, is_debugged, promise_of
from nd4jpy._fuse.twins.recorder cimport COMPILED as COMPILED_CALL
from nd4jpy._fuse.twins.recorder cimport AT_ONCE, ITEMS, UNFOLLOWED, Kind, Recorder, name_of
from nd4jpy._fuse.twins.records cimport ENGINE, STANDARD, TWIN, VERDICTS, Record, Verdict, record_of
from nd4jpy._fuse.twins.rewriter cimport rewrite
from nd4jpy._fuse.twins.stack cimport TO_FOLLOW, stack_is_below
from nd4jpy._fuse.twins.ticker cimport ticker
from nd4jpy._ndarray.core cimport (
    Array, assign, call_ufunc, clobbers, decline, is_plain_reduction, is_symbol, note_write, reduce_plainly,
    special_power,
)
from nd4jpy._ndarray.small cimport (
    MOST_DIRECT, MOST_DIRECT_ALONE, MOST_INPUTS, Map, Part, Shortcut, Ufunc, assign_part, describe_array, direct_limit,
    element_at, elements_in, errors_watched, float64_of, gather, is_float64, is_ndarray, is_same_view, is_short_int,
    is_writeable, locate, new_float64, parse_assignment, parse_power, run_map, scalar_at, short_int_of, shortcuts,
    size_of, store_scalar, ufunc_for, value_of_scalar, view_at,
)
from nd4jpy._ndarray.small cimport matmul as small_product

cdef extern from "slots.h":
    ctypedef int (*Visitor "visitproc")(PyObject* child, void* context) noexcept
    int visit_children "nd_visit_children"(object parent, Visitor visitor, void* context)
    bint is_python_class "nd_is_python_class"(object cls, object example, object generic)
    unsigned int version_of "nd_version_of"(object cls)
    bint has_generic_getattr "nd_has_generic_getattr"(object value)
    bint has_generic_setattr "nd_has_generic_setattr"(object value)
    bint is_descriptor "nd_is_descriptor"(object value)
    bint is_data_descriptor "nd_is_data_descriptor"(object value)
    bint has_instance_dict "nd_has_instance_dict"(object value)
    bint is_iterator "PyIter_Check"(object value)
    bint calls_as_type "nd_calls_as_type"(object cls)
    object allocate_instance "nd_allocate_instance"(object cls, tuple args, object kwargs)
    object PyObject_GenericGetDict(object value, void* context)
    bint PyObject_TypeCheck(object value, PyTypeObject* cls)
    long PyLong_AsLongAndOverflow(object value, int* overflow)
    object PyObject_Vectorcall(object callee, PyObject** args, size_t count, PyObject* names)
    Py_ssize_t PyVectorcall_NARGS(size_t count)
    size_t PY_VECTORCALL_ARGUMENTS_OFFSET

cnp.import_array()

cdef object declined = core.DECLINED, Declined = dispatch.Declined
cdef object ndarray = np.ndarray, memmap = np.memmap, generic = np.generic, ufunc_type = np.ufunc, dtype_type = np.dtype
cdef object dispatcher_type = type(np.sum), no_value = np._NoValue
cdef object MethodType = types.MethodType, MethodWrapperType = types.MethodWrapperType
cdef object MethodDescriptorType = types.MethodDescriptorType, WrapperDescriptorType = types.WrapperDescriptorType
cdef object weak_reference = weakref.ref
cdef object partial = functools.partial, cached_function_type = type(functools.cache(id))


cdef inline object type_attribute(cls, str name):
    """What the class or a base has under this name, without binding it; None if there is nothing."""
    cdef PyObject* found = _PyType_Lookup(<PyTypeObject*>cls, name)
    return None if found == NULL else <object>found


cdef inline object python_method(value, str name):
    method = type_attribute(type(value), name)
    return method if PyFunction_Check(method) else None


cdef inline object run(callee, tuple args, dict kwargs):
    return PyObject_Call(callee, args, kwargs) if kwargs else callee(*args)


include "rule_table.pxi"
include "values.pxi"
include "gradients.pxi"
include "effort.pxi"
include "reporting.pxi"
include "thresholds.pxi"
include "engine.pxi"
include "numpy_calls.pxi"
include "operators.pxi"
include "masks.pxi"
include "subscripts.pxi"
include "attributes.pxi"
include "iteration.pxi"
include "calls.pxi"
include "builtins.pxi"
include "scalars.pxi"
include "quick_queueing.pxi"
include "quick.pxi"
include "programs.pxi"
include "instructions.pxi"
