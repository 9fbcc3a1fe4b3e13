/* What twins need of CPython beyond its stable API, under one name for 3.11 to 3.14. */
#pragma once
#include <Python.h>
#include <time.h>

#ifndef Py_BUILD_CORE
#define Py_BUILD_CORE 1
#endif
#define ND_FRAME(frame) ((struct _PyInterpreterFrame *)(frame))

#if PY_VERSION_HEX < 0x030C0000
#define nd_new_code_slot _PyEval_RequestCodeExtraIndex
#define nd_get_code_slot _PyCode_GetExtra
#define nd_set_code_slot _PyCode_SetExtra
#define nd_code_of_frame(frame) Py_NewRef((PyObject *)ND_FRAME(frame)->f_code)
#else
#define nd_new_code_slot PyUnstable_Eval_RequestCodeExtraIndex
#define nd_get_code_slot PyUnstable_Code_GetExtra
#define nd_set_code_slot PyUnstable_Code_SetExtra
#define nd_code_of_frame(frame) PyUnstable_InterpreterFrame_GetCode(ND_FRAME(frame))
#endif

/* A frame that has not started holds its function, and its arguments in its first variables. */
#if PY_VERSION_HEX >= 0x030F0000 || defined(Py_GIL_DISABLED) || defined(Py_STACKREF_DEBUG)
#define nd_frame_is_new(frame) 0
#define nd_frame_function(frame) Py_None
#define nd_frame_variable(frame, index) Py_None
#else
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe_structs.h>
#define ND_UNTAGGED(reference) ((PyObject *)((reference).bits & ~(uintptr_t)3))
#else
#include <internal/pycore_frame.h>
#define ND_UNTAGGED(reference) ((PyObject *)(reference))
#endif
#if PY_VERSION_HEX < 0x030C0000
#define nd_frame_function(frame) ND_UNTAGGED(ND_FRAME(frame)->f_func)
#else
#define nd_frame_function(frame) ND_UNTAGGED(ND_FRAME(frame)->f_funcobj)
#endif
#define nd_frame_is_new(frame) (ND_FRAME(frame)->owner == FRAME_OWNED_BY_THREAD)
#define nd_frame_variable(frame, index) ND_UNTAGGED(ND_FRAME(frame)->localsplus[index])
#endif

typedef PyObject *(*nd_evaluator)(PyThreadState *, void *, int);

/* From Python 3.12 the evaluator has to free a frame, even one that it does not run. Throwing into it does that. */
static inline void nd_discard_frame(nd_evaluator evaluator, PyThreadState *thread, void *frame) {
#if PY_VERSION_HEX >= 0x030C0000
    PyObject *error = PyErr_GetRaisedException();
    PyErr_SetNone(PyExc_GeneratorExit);
    evaluator(thread, frame, 1);
    PyErr_SetRaisedException(error);
#endif
}

#define nd_get_evaluator() ((nd_evaluator)_PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Get()))
#define nd_set_evaluator(evaluator) \
    _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(), (_PyFrameEvalFunction)(evaluator))

/* Up to Python 3.11 calls of C count as recursion, and the hooks make one around each twin. */
#if PY_VERSION_HEX < 0x030C0000
#define nd_excuse_calls(sign) (PyThreadState_Get()->recursion_remaining += (sign))
#else
#define nd_excuse_calls(sign)
#endif

/* Whether an operand of the running instruction dies with it. From Python 3.14 the stack can borrow a variable's. */
#if PY_VERSION_HEX < 0x030E0000
#define nd_is_temporary(value) (Py_REFCNT(value) == 1)
#else
#define nd_is_temporary(value) (Py_REFCNT(value) == 1 && PyUnstable_Object_IsUniqueReferencedTemporary(value))
#endif

/* A number for the instruction that a frame is running. */
#define nd_place_of(frame) ((size_t)nd_code_running_in(frame) + PyFrame_GetLasti((PyFrameObject *)(frame)))

/* These give borrowed references, which a running frame keeps alive. */
static inline PyObject *nd_code_running_in(PyObject *frame) {
    PyCodeObject *code = PyFrame_GetCode((PyFrameObject *)frame);
    Py_DECREF(code);
    return (PyObject *)code;
}

static inline PyObject *nd_caller_of(PyObject *frame) {
    PyFrameObject *caller = PyFrame_GetBack((PyFrameObject *)frame);
    Py_XDECREF(caller);
    return (PyObject *)caller;
}

#if PY_VERSION_HEX < 0x030D0000
#define ND_RUNNING_FRAME(thread) ((thread)->cframe->current_frame)
#else
#define ND_RUNNING_FRAME(thread) ((thread)->current_frame)
#endif

/* Its address, or 0 if that is not known. */
static inline size_t nd_running_instruction(void) {
#ifdef ND_UNTAGGED
    struct _PyInterpreterFrame *frame = ND_RUNNING_FRAME(PyThreadState_Get());
#if PY_VERSION_HEX < 0x030D0000
    return frame == NULL ? 0 : (size_t)frame->prev_instr;
#else
    return frame == NULL ? 0 : (size_t)frame->instr_ptr;
#endif
#else
    return 0;
#endif
}

/* The callee finds no frames below its own. */
static inline PyObject *nd_call_as_first(PyObject *callee, PyObject *args) {
    PyThreadState *thread = PyThreadState_Get();
    struct _PyInterpreterFrame *running = ND_RUNNING_FRAME(thread);
    ND_RUNNING_FRAME(thread) = NULL;
    PyObject *result = PyObject_Call(callee, args, NULL);
    ND_RUNNING_FRAME(thread) = running;
    return result;
}

#define nd_is_traced() (PyThreadState_Get()->c_tracefunc != NULL)
#define nd_is_profiled() (PyThreadState_Get()->c_profilefunc != NULL)
#define nd_is_in_hook() (PyThreadState_Get()->tracing > 0) /* of tracing, profiling or auditing */
#define nd_has_other_threads() (PyThreadState_Get()->prev != NULL || PyThreadState_Get()->next != NULL)

/* Tripping SIGINT instead would run its handler twice, or do nothing where it is ignored. */
#define nd_raise_soon(kind) PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), kind)

/* Lets the interpreter call instances of a Cython class through one of their fields, with no tuple of arguments. */
static inline void nd_enable_vectorcall(PyObject *instance, void *field) {
    Py_TYPE(instance)->tp_vectorcall_offset = (char *)field - (char *)instance;
    Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    Py_TYPE(instance)->tp_call = PyVectorcall_Call;
}

/* One C method has one definition, whether it is bound or not. */
static inline void *nd_identity_of(PyObject *callee) {
    if (PyCFunction_CheckExact(callee) || PyCMethod_CheckExact(callee)) return ((PyCFunctionObject *)callee)->m_ml;
    if (Py_IS_TYPE(callee, &PyMethodDescr_Type)) return ((PyMethodDescrObject *)callee)->d_method;
    return callee;
}

static inline PyObject *nd_copy_function(PyObject *function, PyObject *code) {
    PyFunctionObject *original = (PyFunctionObject *)function;
    PyFunctionObject *twin = (PyFunctionObject *)PyFunction_NewWithQualName(
        code, original->func_globals, original->func_qualname);
    if (twin != NULL) {
        twin->func_closure = Py_XNewRef(original->func_closure);
        twin->func_defaults = Py_XNewRef(original->func_defaults);
        twin->func_kwdefaults = Py_XNewRef(original->func_kwdefaults);
        Py_SETREF(twin->func_name, Py_NewRef(original->func_name));
        Py_SETREF(twin->func_builtins, Py_NewRef(original->func_builtins));
    }
    return (PyObject *)twin;
}

#ifndef CLOCK_MONOTONIC_COARSE
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
#endif

/* The coarse clock moves only every few milliseconds, but costs a fraction to read. */
static inline double nd_nanoseconds(int precise) {
    struct timespec now;
    clock_gettime(precise ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}
