# Each calls a function, as the last thing that a method or hook which Python has called does. See entry.h.
from cpython.object cimport PyObject

cdef extern from "nd4jpy/_fuse/twins/entry.h":
    object enter_call "nd_enter"(object (*function)(object, tuple, dict), object callee, tuple args, dict kwargs)
    object enter_action "nd_enter"(object (*function)(object, PyObject**), object detail, PyObject** operands)
    object enter_method "nd_enter"(object (*function)(object), object receiver)
    object enter_frame "nd_enter"(object (*function)(object, void*), object follower, void* frame)
    object enter_vector "nd_enter"(object (*function)(object, PyObject**, size_t, PyObject*), object callee,
                                   PyObject** args, size_t count, PyObject* names)
