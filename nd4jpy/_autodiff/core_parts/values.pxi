# Part of core.pyx: the two forms of a value. NumPy's own arrays and scalars are quickest when small, and NDArrays fuse.

cdef inline bint is_traced(value) noexcept:
    return type(value) is tracer_class


cdef inline bint is_number(value) noexcept:
    return type(value) is float or type(value) is int or type(value) is bool or type(value) is complex


cdef inline bint is_small(value) except -1:
    return is_ndarray(<PyObject*>value) or is_float64(<PyObject*>value) or is_instance(value, generic)


cdef inline bint is_instance(value, cls) noexcept:
    """By its true type, which a tracer hides."""
    return cnp.PyObject_TypeCheck(value, <PyTypeObject*>cls)


cdef inline bint is_inexact(cnp.dtype dtype) noexcept:
    return dtype.kind == c"f" or dtype.kind == c"c"


cdef inline cnp.dtype dtype_of(value):
    if is_float64(<PyObject*>value):
        return float64
    if is_ndarray(<PyObject*>value):
        return (<cnp.ndarray>value).descr
    if is_traced(value):
        return (<Traced>value).dtype
    return np.dtype(type(value)) if is_number(value) else value.dtype


cdef inline tuple shape_of(value):
    if is_float64(<PyObject*>value) or is_number(value):
        return ()
    return (<Traced>value).shape if is_traced(value) else value.shape


cdef inline bint has_shape(value, tuple shape) except -1:
    cdef int axis
    if not is_ndarray(<PyObject*>value):
        return shape_of(value) == shape
    if (<cnp.ndarray>value).ndim != len(shape):
        return False
    for axis in range(len(shape)):
        if (<cnp.ndarray>value).shape[axis] != <Py_ssize_t>shape[axis]:
            return False
    return True


cdef Py_ssize_t count_in(tuple shape) except -1:
    cdef Py_ssize_t count = 1, length
    for length in shape:
        count *= length
    return count


cpdef object in_engine_form(value):
    """What ops take. It is a copy, since the engine may reuse the memory of an NDArray that has died."""
    return adopt(np.array(value)) if is_small(value) else value


cdef tuple all_in_engine_form(tuple values):
    return tuple([in_engine_form(value) for value in values])


cdef inline bint prefers_small() except -1:
    """Graphs keep to NDArrays, so that what they queue can be recorded."""
    cdef Follower follower = current_follower()
    return follower.tracing is not None and not follower.queue.forced_depth


cpdef object in_best_form(value):
    """The small form, if it is small and has been computed; an NDArray if it is large. The value must be fresh."""
    cdef View view
    if is_ndarray(<PyObject*>value):
        if cnp.PyArray_SIZE(<cnp.ndarray>value) >= direct_limit():
            return adopt(value if cnp.PyArray_BASE(<cnp.ndarray>value) == NULL else np.array(value))
        return value if (<cnp.ndarray>value).ndim else value[()]
    if type(value) is not engine_class or not prefers_small():
        return value
    view = view_of(<Array>value)
    if view.layout.size >= direct_limit() or current_queue().blocks(view.storage, False):
        return value
    return element_of(view, None) if view.layout.ndim == 0 else value._value().copy("K")


cdef tuple all_small(tuple values, Py_ssize_t count):
    """The first values in the small form, or None if one has none."""
    cdef Py_ssize_t place
    cdef list changed = None
    if direct_limit() == 0:
        return None
    for place in range(count):
        value = values[place]
        if type(value) is engine_class:
            value = in_best_form(value)
            if type(value) is engine_class:
                return None
            changed = changed or list(values[:count])
            changed[place] = value
    return tuple(changed) if changed is not None else values if count == len(values) else values[:count]


cpdef object filled(tuple shape, cnp.dtype dtype, int number):
    if count_in(shape) < direct_limit() and prefers_small():
        if not shape:
            return (<object>dtype).type(number)
        return np.full(shape, number, dtype) if number else np.zeros(shape, dtype)
    if not shape:
        return adopt(np.array(number, dtype))
    made = empty(shape, dtype)
    made[...] = number
    return made


def finish_arrays(bint needed=True):
    """Before our own code hands the user's objects to a library, which may read any array."""
    if needed:
        current_follower().complete("nd4jpy needs the values")


def run_unseen(function, *args, **kwargs):
    """Calls a library on finished arrays, without completing everything first as other foreign code would need."""
    cdef Follower follower = current_follower()
    cdef bint collecting = follower.pause_collector()
    follower.in_blind += 1
    try:
        return function(*args, **kwargs)
    finally:
        follower.in_blind -= 1
        follower.resume_collector(collecting)
