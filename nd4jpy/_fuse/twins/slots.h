/* Questions about a type's slots, which tell whether using an object can run compiled code that we do not know. */
#pragma once
#include <Python.h>

static inline int nd_visit_children(PyObject *parent, visitproc visitor, void *context) {
    return PyObject_IS_GC(parent) ? Py_TYPE(parent)->tp_traverse(parent, visitor, context) : 0;
}

/* Whether `class` statements made the type and all its bases but `object`, as one made `example`.
   `generic` is typing.Generic, which is compiled from Python 3.12 and gives instances nothing. */
static inline int nd_is_python_class(PyObject *cls, PyObject *example, PyObject *generic) {
    PyTypeObject *type = (PyTypeObject *)cls, *made = (PyTypeObject *)example;
    while (type->tp_dealloc == made->tp_dealloc && type->tp_traverse == made->tp_traverse) type = type->tp_base;
    return type == &PyBaseObject_Type || (PyObject *)type == generic;
}

#define nd_version_of(cls) (((PyTypeObject *)(cls))->tp_version_tag)
#define nd_has_generic_getattr(value) (Py_TYPE(value)->tp_getattro == PyObject_GenericGetAttr)
#define nd_has_generic_setattr(value) (Py_TYPE(value)->tp_setattro == PyObject_GenericSetAttr)
#define nd_is_descriptor(value) (Py_TYPE(value)->tp_descr_get != NULL)
#define nd_is_data_descriptor(value) (Py_TYPE(value)->tp_descr_set != NULL)
#define nd_has_instance_dict(value) (Py_TYPE(value)->tp_dictoffset != 0)
#define nd_calls_as_type(cls) (Py_TYPE(cls)->tp_call == PyType_Type.tp_call)
#define nd_allocate_instance(cls, args, kwargs) \
    ((PyTypeObject *)(cls))->tp_new((PyTypeObject *)(cls), args, (kwargs) == Py_None ? NULL : (kwargs))
