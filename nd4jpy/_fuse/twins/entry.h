/* Where Python enters the hooks. They must leave no trace: not in a traceback, nor in the exception being handled. */
#pragma once
#include <Python.h>
#include <string.h>

static int nd_error_is_leaving = 0;

static inline int nd_is_ours(PyObject *traceback) {
    PyCodeObject *code = PyFrame_GetCode(((PyTracebackObject *)traceback)->tb_frame);
    int ours = PyUnicode_IS_ASCII(code->co_filename) && !strncmp(PyUnicode_AsUTF8(code->co_filename), "nd4jpy/", 7);
    Py_DECREF(code);
    return ours;
}

/* Cython adds an entry for each function through this, and needs it there in an `except`. They all go at the end. */
static inline int nd_add_traceback(PyFrameObject *frame) {
    PyObject *type, *value, *traceback;
    if (!nd_error_is_leaving) return PyTraceBack_Here(frame);
    nd_error_is_leaving = 0;
    PyErr_Fetch(&type, &value, &traceback);
    while (traceback != NULL && nd_is_ours(traceback))
        Py_SETREF(traceback, Py_XNewRef((PyObject *)((PyTracebackObject *)traceback)->tb_next));
    if (value != NULL && PyExceptionInstance_Check(value))
        PyException_SetTraceback(value, traceback == NULL ? Py_None : traceback);
    PyErr_Restore(type, value, traceback);
    return 0;
}
#define PyTraceBack_Here(frame) nd_add_traceback(frame)

/* After a `try`, Cython leaves the caller's handled exception in a running generator's own slot, so that is put back. */
#define nd_enter(function, ...) __extension__({                       \
    _PyErr_StackItem *nd_slot = PyThreadState_Get()->exc_info;        \
    PyObject *nd_handled = Py_XNewRef(nd_slot->exc_value);            \
    PyObject *nd_result = (function)(__VA_ARGS__);                    \
    Py_XSETREF(nd_slot->exc_value, nd_handled);                       \
    nd_error_is_leaving = nd_result == NULL;                          \
    nd_result;                                                        \
})
