# Part of core.pyx: the user's plain arrays as constants. The function may change one before the backward walk reads it.
#
# A small one is copied. A large one is borrowed, and copied only if something may be about to write to it. A loop that
# keeps using one unchanged matrix gets one copy of it.

cdef enum:
    SHARED_BYTES = 4096     # under which looking for an earlier copy would cost as much as another
    MOST_SNAPSHOTS = 64


cpdef object captured(value):
    """An operand from the user as a tracer or a value. What is no array of numbers is given back."""
    if is_traced(value) or is_number(value):
        return value
    cdef Follower follower = current_follower()
    if type(value) is ndarray or type(value) is memmap:
        return captured_array(follower, <cnp.ndarray>value)
    if is_instance(value, generic):
        return core.as_public(follower.admit(value)) if follower.is_pending_scalar(value) else value
    if isinstance(value, Array):
        value = core.as_public(value)
        return in_best_form(array(value) if value._volatile else value.copy("K"))
    if (type(value) is list or is_instance(value, tuple)) and holds_traced(<Following>follower.tracing, value, 0):
        return stacked(value)
    return labels.captured_object(value)


cdef object captured_array(Follower follower, cnp.ndarray value):
    cdef Following following = <Following>follower.tracing
    if following is not None and following.hosted:
        lifted = following.lift(value)
        if lifted is not value:
            return lifted
    if value.descr.kind not in b"biufc":
        return value
    if follower.is_awaited(value, False):
        return queued_copy(follower, following, value)
    if not prefers_small():
        return array(value)
    if cnp.PyArray_NBYTES(value) < SHARED_BYTES and direct_limit():
        return in_best_form(np.array(value) if type(value) is memmap else cnp.PyArray_NewCopy(value, cnp.NPY_KEEPORDER))

    key = <size_t>value.data, shape_of(value), (<object>value).strides, value.descr
    known = following.snapshots.get(key)
    if known is None or not (is_on_loan(follower, known) or has_same_bits(known, value)):
        known = follower.borrow(value) if follower.in_engine and follower.may_queue() else None
        known = snapshot_of(value) if known is None else core.as_public(known)
        remember(following.snapshots, key, known)
    return known


cdef int remember(dict snapshots, key, value) except -1:
    """The oldest go, and those that no step has kept."""
    snapshots.pop(key, None)
    for other in [other for other in snapshots if Py_REFCNT(snapshots[other]) <= 2]:
        del snapshots[other]
    if len(snapshots) >= MOST_SNAPSHOTS:
        del snapshots[next(iter(snapshots))]
    snapshots[key] = value
    return 0


cdef object queued_copy(Follower follower, Following following, cnp.ndarray value):
    """It costs nothing once it is fused. A pending array has no address yet, so it is known by a weak reference."""
    stand_in = follower.admit(value)
    if not isinstance(stand_in, Array):  # it has no kernels, and has been completed
        return captured_array(follower, value)
    if following is None:
        return core.as_public(stand_in).copy("K")
    reference, writes, copy = following.latest_copies.get(id(value), (None, 0, None))
    if reference is None or reference() is not value or writes != core.write_count():
        if len(following.latest_copies) >= 8:
            del following.latest_copies[next(iter(following.latest_copies))]
        copy = core.as_public(stand_in).copy("K")
        following.latest_copies[id(value)] = weakref.ref(value), core.write_count(), weakref.ref(copy)
        return copy
    copy = copy()
    if copy is None:
        del following.latest_copies[id(value)]
        return queued_copy(follower, following, value)
    return copy


cdef inline bint is_on_loan(Follower follower, known) except -1:
    return type(known) is engine_class and view_of(<Array>known).storage in follower.borrowed


cdef object snapshot_of(value):
    distinct = value[tuple([slice(None, None if stride else 1) for stride in value.strides]) + (Ellipsis,)]
    if value.size < direct_limit():
        return in_best_form(np.array(value))
    order = np.argsort([-abs(stride) for stride in distinct.strides], kind="stable").tolist()
    copy = core.new_like(None, distinct.shape, distinct.dtype, order)  # from the pool, whose pages are mapped already
    copy._export()[...] = distinct
    return copy if copy.shape == value.shape else np.broadcast_to(copy, value.shape)


cdef bint has_same_bits(known, cnp.ndarray value) except -1:
    cdef cnp.ndarray copy = np.asarray(known._value() if type(known) is engine_class else known)
    if cnp.PyArray_IS_C_CONTIGUOUS(copy) and cnp.PyArray_IS_C_CONTIGUOUS(value):
        return not memcmp(copy.data, value.data, cnp.PyArray_NBYTES(value))
    if cnp.PyArray_ITEMSIZE(value) not in (1, 2, 4, 8):
        return False
    bits = f"u{cnp.PyArray_ITEMSIZE(value)}"
    return np.array_equal(copy.view(bits), (<object>value).view(bits))


cpdef object stacked(items):
    """Nested lists and tuples of tracers and other values as one value."""
    cdef list values = [operand_of(item) for item in items]
    cdef tuple shape = shape_of(values[0])
    for value in values:
        if not has_shape(value, shape):
            raise ValueError("setting an array element with a sequence. The requested array has an inhomogeneous "
                             f"shape: its items have shapes {shape} and {shape_of(value)}")
    return apply_one(stacking, tuple(values))


cpdef object operand_of(value):
    """As `captured`, for a value that has to be an operand."""
    value = captured(value)
    if is_traced(value) or is_number(value) or type(value) is engine_class:
        return value
    if not is_small(value):
        await_value(current_follower(), value)
        converted = np.asarray(value)
        if converted.dtype.kind in "biufc":
            return captured(converted)
    elif value.dtype.kind in "biufc":
        return value
    elif value.dtype == object and value.size:
        return stacked(value.tolist()) if value.ndim else operand_of(value[()])
    raise TypeError(f"an op's operand must be an array of numbers, not {type(value).__name__}")
