"""The twin cache. Each record hangs on its own code object, so it is found by identity and dies with that code."""
cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF

import os
import sys

import numpy as np

from nd4jpy._fuse.twins.interpreter cimport (
    CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_ITERABLE_COROUTINE, get_code_slot, new_code_slot, set_code_slot,
)

cdef tuple GENERATED = ("__init__", "__eq__", "__hash__")
cdef str engine_folder = os.path.join(sys.modules["nd4jpy"].__path__[0], "")
cdef tuple array_folders = tuple([os.path.join(engine_folder, layer, "") for layer in ("_ndarray", "ops")])
cdef str numpy_folder = os.path.join(np.__path__[0], ""), standard_folder = os.path.dirname(os.__file__)
cdef frozenset test_runners = frozenset([os.path.join(standard_folder, "unittest", f"{name}.py")
                                         for name in ("__main__", "main", "runner", "suite", "case")])
cdef str interpreter_refusal = (
    "Python's bytecode is known only up to 3.14" if sys.version_info >= (3, 15)
    else "this Python is free-threaded" if "t" in sys.abiflags else None)


cdef void release(void* record) noexcept:
    Py_XDECREF(<PyObject*>record)


cdef Py_ssize_t slot = new_code_slot(release)
if slot < 0:
    raise ImportError("nd4jpy needs one of the slots that Python keeps in code objects, and all are taken")


@cython.final
@cython.no_gc
cdef class Record:
    pass


cdef Record record_of(code):
    cdef void* known = NULL
    get_code_slot(code, slot, &known)
    if known != NULL:
        return <Record>known
    cdef Record record = Record.__new__(Record)
    record.origin, record.generator = origin_of(code), code.co_flags & CO_GENERATOR
    record.home, record.is_generated = record.origin, code.co_filename == "<string>"
    record.is_users = record.home == OTHER and not record.is_generated and "-packages" not in code.co_filename
    record.runs_tests = code.co_filename in test_runners
    record.on_arrays = code.co_filename.startswith(array_folders)
    asynchronous = code.co_flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE | CO_ASYNC_GENERATOR)
    record.refusal = "it is asynchronous" if asynchronous else interpreter_refusal
    set_code_slot(code, slot, <void*>record)
    Py_INCREF(record)
    return record


cdef Origin origin_of(code) except *:
    cdef str file = code.co_filename
    if file == "<string>" and (code.co_name in GENERATED or code.co_varnames[:1] == ("_cls",)):
        return STANDARD  # written by `dataclass` or `namedtuple`
    if file.startswith(engine_folder):  # the modules beside its layers use them as any program does
        return ENGINE if os.sep in file[len(engine_folder):] else OTHER
    if file.startswith(numpy_folder):
        return NUMPY
    if file.startswith("<frozen ") or file.startswith(standard_folder) and "-packages" not in file:
        return STANDARD
    return OTHER
