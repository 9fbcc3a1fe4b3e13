# CPython's interface, as far as twins need more of it than Cython declares.
from cpython.object cimport PyObject, PyTypeObject

cdef extern from "nd4jpy/_fuse/twins/interpreter.h":
    ctypedef struct PyThreadState:
        pass
    ctypedef PyObject* (*Evaluator "nd_evaluator")(PyThreadState* thread, void* frame, int throwing) noexcept

    Py_ssize_t new_code_slot "nd_new_code_slot"(void (*release)(void*) noexcept)
    int get_code_slot "nd_get_code_slot"(object code, Py_ssize_t slot, void** value) except -1
    int set_code_slot "nd_set_code_slot"(object code, Py_ssize_t slot, void* value) except -1
    object code_of_frame "nd_code_of_frame"(void* frame)
    bint frame_is_new "nd_frame_is_new"(void* frame)
    PyObject* frame_function "nd_frame_function"(void* frame)
    PyObject* frame_variable "nd_frame_variable"(void* frame, int index)
    void discard_frame "nd_discard_frame"(Evaluator evaluator, PyThreadState* thread, void* frame)
    Evaluator get_evaluator "nd_get_evaluator"()
    void set_evaluator "nd_set_evaluator"(Evaluator evaluator)
    void excuse_calls "nd_excuse_calls"(int sign)
    bint is_temporary "nd_is_temporary"(PyObject* value)
    size_t place_of "nd_place_of"(PyObject* frame)
    PyObject* code_running_in "nd_code_running_in"(PyObject* frame)
    PyObject* caller_of "nd_caller_of"(PyObject* frame)
    size_t running_instruction "nd_running_instruction"()
    object call_as_first "nd_call_as_first"(object callee, tuple args)
    bint is_traced "nd_is_traced"()
    bint is_profiled "nd_is_profiled"()
    bint is_in_hook "nd_is_in_hook"()
    bint has_other_threads "nd_has_other_threads"()
    void raise_soon "nd_raise_soon"(PyObject* kind)
    void enable_vectorcall "nd_enable_vectorcall"(object instance, void* field)
    size_t identity_of "(size_t)nd_identity_of"(object callee)
    object copy_function "nd_copy_function"(object function, object code)
    double nanoseconds "nd_nanoseconds"(bint precise)

    enum:
        CO_OPTIMIZED, CO_VARARGS, CO_VARKEYWORDS, CO_GENERATOR, CO_COROUTINE, CO_ITERABLE_COROUTINE, CO_ASYNC_GENERATOR

    Py_ssize_t Py_REFCNT(object)
    PyObject* _PyType_Lookup(PyTypeObject* cls, object name)
    PyObject* PyEval_GetFrame "(PyObject*)PyEval_GetFrame"()
    PyObject* PyFunction_GET_CODE(object function)
    PyObject* PyFunction_GET_CLOSURE(object function)
    PyObject* PyCFunction_GET_SELF(object function)
    bint PyFunction_Check(object value)
    bint PyCFunction_Check(object value)
    bint PyModule_Check(object value)
    bint PyGen_CheckExact(object value)
    int PyGC_Disable()
    int PyGC_Enable()
