"""The one life of a call on the engine, for `nd.fuse`, each stretch of a fused generator, and `nd.grad`."""
from types import MethodType

from nd4jpy._fuse.results import release_arrays

from nd4jpy._fuse.twins.entry cimport enter_call
from nd4jpy._fuse.twins.hooks cimport begin_call, call, end_call
from nd4jpy._fuse.twins.interpreter cimport Py_REFCNT, call_as_first
from nd4jpy._fuse.twins.pending cimport Follower, current_follower, is_profiling
from nd4jpy._fuse.twins.stack cimport TO_ENTER, stack_is_below
from nd4jpy._ndarray.core cimport Array, public_arrays_alive, public_arrays_made
from nd4jpy._ndarray.small cimport enter_quiet, leave_quiet


cpdef object whole_call(callee, tuple args, dict kwargs):
    """Follows the callee with NumPy's warnings off. When it returns or raises, nothing is pending."""
    cdef Follower follower = current_follower()
    cdef bint follows_all = follower.follows_all
    cdef Py_ssize_t driven = len(follower.driven)
    if stack_is_below(TO_ENTER):
        raise RecursionError("the thread's stack is too small for fused calls that are nested so deeply")
    begin_call(follower)
    token = enter_quiet()
    follower.follows_all = is_profiling()
    try:
        result = follow(callee, args, kwargs)
        end_call(follower, None)
    except BaseException as error:
        result = None  # so that only what can still be reached is finished
        end_call(follower, error)
        raise
    finally:
        follower.follows_all = follows_all
        if len(follower.driven) > driven:
            del follower.driven[driven:]
        leave_quiet(token)
    return result


def run_as_program(callee, *args):
    """Calls it as the interpreter would a script, with no frames below."""
    return call_as_first(callee, args)


cpdef object follow(callee, tuple args, dict kwargs):
    """Calls the user's code from the engine's, within a call."""
    cdef Follower follower = current_follower()
    cdef int in_engine = follower.in_engine, in_blind = follower.in_blind, in_callback = follower.in_callback
    follower.in_engine = follower.in_blind = 0
    follower.in_callback = in_callback if in_engine else 0  # the engine is part of the callback; a new call is not
    try:
        return call(callee, args, kwargs)
    finally:
        follower.in_engine, follower.in_blind, follower.in_callback = in_engine, in_blind, in_callback


cpdef object plain_result(result, bint thorough=True):
    """NDArrays in a fused function's result come out as ndarrays."""
    cdef bint is_shared = Py_REFCNT(result) > 1
    if public_arrays_alive() and isinstance(result, (Array, tuple, list, dict)):
        return release_arrays(result, is_shared, thorough)
    return result


cdef object fused_call(callee, tuple args, dict kwargs):
    cdef Py_ssize_t made = public_arrays_made()
    result = whole_call(callee, args, kwargs)
    return plain_result(result, public_arrays_made() > made)


def fused_stretch(resume, message):
    """What a fused generator yields next."""
    return fused_call(resume, (message,), {})


cdef class Fused:
    """The compiled base of fused functions."""
    cdef readonly object __wrapped__

    def __init__(self, function):
        self.__wrapped__ = function

    def __get__(self, instance, owner):
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args, **kwargs):
        return enter_call(fused_call, self.__wrapped__, args, kwargs)

    def _within_call(self, tuple args, dict kwargs):
        return follow(self.__wrapped__, args, kwargs)
