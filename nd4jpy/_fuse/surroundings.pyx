"""Finds the plain ndarrays that a fused function can reach by name, as `self.weights` or a global.

Those may be its arguments over again. NumPy then reads and writes that memory without telling the queue, so ops on
it must not wait. The search follows only the names that the user's code mentions, and runs none of that code.
It also notices what cannot take stand-ins at all.
"""
cimport cython
cimport numpy as cnp
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject

import os
from collections import deque
from functools import partial
from itertools import islice
from opcode import EXTENDED_ARG, opmap
from types import BuiltinFunctionType, CodeType, MemberDescriptorType, MethodType

import numpy as np

from nd4jpy._executioner.layout cimport Layout
from nd4jpy._executioner.storage cimport Storage, layout_of_ndarray
from nd4jpy._ndarray.core cimport Array

cdef extern from "Python.h":
    PyObject* _PyType_Lookup(PyTypeObject* cls, object name)
    PyObject* PyCell_GET(object cell)
    PyObject* PyModule_GetDict(object module)
    object PyObject_GenericGetDict(object value, void* context)
    bint PyFunction_Check(object value)
    bint PyModule_Check(object value)

cnp.import_array()

cdef enum:
    MAX_OPENED = 200        # containers, objects and functions, in one call
    MAX_ITEMS = 256         # of one container

cdef int load_global = opmap["LOAD_GLOBAL"], extended_argument = EXTENDED_ARG
cdef object numpy = np
cdef frozenset leaves = frozenset({float, int, bool, str, complex, bytes, type(None), np.ufunc, BuiltinFunctionType})
cdef dict libraries = {}    # the name of a module -> its package if that is an installed one, else None

# pandas goes by an object's exact type: it would take a stand-in mask for a list of labels, and store a stand-in
# scalar as an object. NumPy's shuffle takes a stand-in for a list, and swapping views of its rows duplicates them.
cdef str USES_PANDAS = "it uses pandas, which needs real arrays"
cdef str SHUFFLES = "it names `shuffle`, which needs real arrays"


cdef bint is_pandas_class(cls) except -1:
    if _PyType_Lookup(<PyTypeObject*>cls, "__pandas_priority__") != NULL:  # subclasses have it too
        return True
    return str(getattr(cls, "__module__", "")).partition(".")[0] == "pandas"


cdef object library_of(dict module):
    name = module.get("__name__")
    if name not in libraries:
        path, package = str(module.get("__file__")), str(name).partition(".")[0]
        installed = path.startswith(os.path.dirname(os.__file__)) or "-packages" in path or package == "nd4jpy"
        libraries[name] = package if installed and name != "__main__" else None
    return libraries[name]


@cython.final
cdef class Surroundings:
    def __cinit__(self):
        self.arrays, self.names, self.owners, self.seen = [], [], [], set()

    cdef int visit(self, value) except -1:
        cdef type kind = type(value)
        if value is None or value is numpy or kind in leaves or isinstance(value, Array):
            return 0
        if cnp.PyArray_Check(value):
            self.arrays.append(value)
            return 0
        if cnp.PyArray_IsAnyScalar(value) or len(self.seen) == MAX_OPENED or id(value) in self.seen:
            return 0
        self.seen.add(id(value))
        if PyFunction_Check(value):
            return self.visit_function(value)
        if kind is MethodType:
            parts = value.__func__, value.__self__
        elif kind is partial:
            parts = value.func, value.args, value.keywords
        elif isinstance(value, dict):
            parts = tuple(islice(dict.values(value), MAX_ITEMS))  # all at once: another thread may be changing it
        elif isinstance(value, (list, tuple)) or kind is deque:
            parts = tuple(islice(value, MAX_ITEMS))
        elif is_pandas_class(value if isinstance(value, type) else kind):
            parts, self.obstacle = (), USES_PANDAS
        else:
            parts = ()
            if not (PyModule_Check(value) and self.is_foreign(<dict>PyModule_GetDict(value))):
                self.owners.append(value)
                for names in [("__call__", "__wrapped__"), *self.names]:
                    self.visit_attributes(value, names)
        for part in parts:
            self.visit(part)
        return 0

    cdef bint is_foreign(self, dict module) except -1:
        library = library_of(module)
        if library == "pandas":
            self.obstacle = USES_PANDAS
            return True
        return library is not None and library != str(self.home).partition(".")[0]

    cdef int visit_function(self, function) except -1:
        module = function.__globals__
        if self.home is None:
            self.home = function.__module__
        if type(module) is dict and not self.is_foreign(module):
            self.visit_code(function.__code__, module)
            self.visit(function.__defaults__)
            self.visit(function.__kwdefaults__)
        for cell in function.__closure__ or ():  # a library's decorator keeps the user's function in one
            if PyCell_GET(cell) != NULL:
                content = <object>PyCell_GET(cell)
                self.visit(content)
        return 0

    cdef int visit_code(self, code, dict module) except -1:
        cdef tuple names = code.co_names
        cdef bytes instructions = code.co_code
        cdef const unsigned char* words = instructions
        cdef Py_ssize_t at, argument = 0
        if "pandas" in names:  # it is imported in the body
            self.obstacle = USES_PANDAS
        elif "shuffle" in names:
            self.obstacle = SHUFFLES
        self.names.append(names)
        for at in range(len(self.owners)):
            self.visit_attributes(self.owners[at], names)
        for at in range(0, len(instructions), 2):
            argument |= words[at + 1]
            if words[at] == load_global:
                self.visit(module.get(names[argument >> 1]))
            argument = argument << 8 if words[at] == extended_argument else 0
        for constant in <tuple>code.co_consts:
            if type(constant) is CodeType:
                self.visit_code(constant, module)
        return 0

    cdef int visit_attributes(self, owner, tuple names) except -1:
        cdef bint is_class = isinstance(owner, type)
        cdef PyTypeObject* cls = <PyTypeObject*>owner if is_class else Py_TYPE(owner)
        cdef PyObject* found
        own = PyObject_GenericGetDict(owner, NULL) if cls.tp_dictoffset and not is_class else None
        for name in names:
            if own is not None:
                self.visit(dict.get(own, name))
            found = _PyType_Lookup(cls, name)
            if found == NULL:
                continue
            attribute = <object>found
            if type(attribute) is property:
                self.visit(attribute.fget)
            elif type(attribute) is staticmethod or type(attribute) is classmethod:
                self.visit(attribute.__func__)
            elif not is_class and (type(attribute) is MemberDescriptorType or name == "__wrapped__"):
                self.visit(getattr(owner, name, None))
            elif (PyFunction_Check(attribute) or _PyType_Lookup(Py_TYPE(attribute), "__get__") == NULL
                  or _PyType_Lookup(Py_TYPE(attribute), "__wrapped__") != NULL):  # a method, a value, a fused method
                self.visit(attribute)
        return 0

    cdef bint holds(self, container) except -1:
        return id(container) in self.seen

    cdef bint overlaps(self, Storage storage) except -1:
        cdef cnp.ndarray array
        cdef Layout layout
        for array in self.arrays:
            layout = layout_of_ndarray(array)
            if (array.data + layout.low < storage.data + storage.layout.high
                    and storage.data + storage.layout.low < array.data + layout.high):
                return True
        return False
