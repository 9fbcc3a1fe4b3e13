# Part of pending.pyx: the base through which the hooks reach `_autodiff`, which is built on them.

threads_tracing = threads_hosting = 0
tracer_class = NULL


cdef class Tracing:
    cdef object operate(self, ufunc, python, bint in_place, tuple operands):
        raise NotImplementedError

    cdef object call(self, callee, tuple args, dict kwargs):
        raise NotImplementedError

    cdef object get_item(self, container, key):
        raise NotImplementedError

    cdef bint set_item(self, container, key, value) except -1:
        raise NotImplementedError

    cdef object get_attribute(self, owner, str name):
        raise NotImplementedError

    cdef object iterable_for(self, value):
        raise NotImplementedError

    cdef bint is_hosted(self, value) except -1:
        raise NotImplementedError

    cdef bint concerns(self, function, tuple args, dict kwargs) except -1:
        raise NotImplementedError

    cdef int before_unfollowed(self, function, tuple args, dict kwargs) except -1:
        raise NotImplementedError

    cdef int note_store(self, owner, value) except -1:
        raise NotImplementedError
