# Part of hooks.pyx: what a hook tries first. Small ops on ready ndarrays take the direct path, in `_ndarray/small`.
#
# Each function gives None or False, having changed nothing, unless the call is of the plainest kind. While something
# is pending they are fragile, since the first use of an op runs Python, and a completion would move their arrays.

cdef enum:  # nanoseconds, with the hook's own
    ELEMENT_SAVING = 15
    INDEX_SAVING = 12       # for each axis of an element
    TUPLE_SAVING = 15       # the part of those that comes from making no tuple of the indices
    VIEW_SAVING = 25
    COPY_SAVING = 45
    NUMBER_SAVING = 180     # NumPy makes an array of an operand that is a number
    AXES_SAVING = 100       # and an iterator for several axes

cdef str TOO_SMALL_TO_WAIT = "ops that are too small to gain from the queue need the values"


cdef inline bint are_ready(Follower follower, PyObject** values, Py_ssize_t count) except -1:
    """To be read. A list is looked into as far as a shortcut would."""
    cdef Py_ssize_t place
    cdef int budget = MOST_ITEMS
    for place in range(0 if follower is None else count):
        value = <object>values[place]
        if is_ndarray(values[place]):
            if follower.is_awaited(<cnp.ndarray>value, False):
                return False
        elif is_sequence(value):
            if not is_settled(follower, value, False, False, &budget):
                return False
        elif follower.is_pending_scalar(value):
            return False
    return True


cdef inline bint may_overwrite(Follower follower, cnp.ndarray array) except -1:
    note_write()
    return follower is None or not follower.is_awaited(array, True)


cdef inline int temporaries_among(PyObject** args, int count) noexcept:
    cdef int place, bits = 0
    for place in range(count):
        bits |= is_temporary(args[place]) << place
    return bits


# ---- operators and calls

cdef inline object quick_binary(Operator op, PyObject** operands):
    if not (is_ndarray(operands[0]) or is_ndarray(operands[1])):
        return None if op.arithmetic == NO_ARITHMETIC else scalar_binary(op.arithmetic, operands)
    cdef PyObject* args[3]
    cdef bint in_place = op.plain is not None and is_ndarray(operands[0])
    args[0], args[1], args[2] = operands[0], operands[1], operands[0]
    return run_shortcut(op.shortcut, op.python, args, 2 + in_place, None, temporaries_among(args, 2),
                        op.ufunc is power)


cdef inline object quick_unary(Operator op, PyObject** operands, bint on_stack):
    if not is_ndarray(operands[0]):
        return None if op.arithmetic == NO_ARITHMETIC else scalar_unary(op.arithmetic, operands)
    return run_shortcut(op.shortcut, op.python, operands, 1, None, on_stack and is_temporary(operands[0]), False)


cdef object builtin_abs = abs, builtin_len = len, builtin_max = max, builtin_min = min
cdef Operator absolute = operators["abs"]


cdef inline object quick_call(Rule rule, callee, PyObject** args, Py_ssize_t count, tuple names, bint on_stack):
    cdef PyObject* with_receiver[<int>MOST_INPUTS + 2]
    cdef Py_ssize_t total = count + (0 if names is None else len(names))
    if rule.way != SHORTCUT:
        if callee is builtin_abs and total == count == 1:
            return quick_unary(absolute, args, on_stack)
        if pending.threads_waiting or names is not None or not (
                rule.way == CONSUMES and count > 1 and not rule.stores  # `max` and `min`
                or callee is builtin_len and count == 1 and (is_ndarray(args[0]) or is_sequence(<object>args[0]))):
            return None
        if count == 2 and (callee is builtin_max or callee is builtin_min):
            result = scalar_extreme(MORE if callee is builtin_max else LESS, args)
            if result is not None:
                return result
        return PyObject_Vectorcall(callee, args, count, NULL) if all_numbers(args, count) or count == 1 else None
    if not PyCFunction_Check(callee):
        return run_shortcut(<Shortcut>rule.detail, callee, args, count, names,
                            temporaries_among(args, min(count, MOST_INPUTS)) if on_stack else 0, False)
    if total > MOST_INPUTS:
        return None
    note_cost(1)  # to bind it
    with_receiver[0] = PyCFunction_GET_SELF(callee)
    memcpy(with_receiver + 1, args, total * sizeof(PyObject*))
    return run_shortcut(<Shortcut>rule.detail, callee, with_receiver, count + 1, names, 0, False)


cdef inline bint all_numbers(PyObject** values, Py_ssize_t count) except -1:
    cdef Py_ssize_t place
    for place in range(count):
        if not (is_python_number(<object>values[place]) or is_instance(<object>values[place], generic)):
            return False
    return True


cdef object run_shortcut(Shortcut shortcut, callee, PyObject** args, Py_ssize_t count, tuple names, int temporaries,
                         bint is_power):
    cdef Follower follower = current_follower()
    cdef Py_ssize_t issued = follower.queue.issued
    cdef bint collecting
    if not follower.waiting:
        result = apply_shortcut(follower, shortcut, args, count, names, temporaries, is_power)
    else:
        collecting = follower.begin_fragile()
        try:
            result = apply_shortcut(follower, shortcut, args, count, names, temporaries, is_power)
        finally:
            follower.end_fragile(collecting)
    if result is declined:
        follower.complete(TOO_SMALL_TO_WAIT)
        return None if follower.waiting else run_shortcut(shortcut, callee, args, count, names, temporaries, is_power)
    if follower.queue.issued != issued:
        after_engine(follower)
    elif result is not None:
        note_direct(shortcut.saving)
        if follower.queue.trace is not None and not shortcut.gives_view and count and is_ndarray(args[0]):
            report(follower, callee, None)
    return result


cdef inline object apply_shortcut(Follower follower, Shortcut shortcut, PyObject** args, Py_ssize_t count, tuple names,
                                  int temporaries, bint is_power):
    """Gives DECLINED if it should be run once its operands are complete."""
    cdef Follower waiting = follower if follower.waiting else None
    cdef Map map
    if not shortcut.is_map:
        if not are_ready(waiting, args, count) or tune.small_size == 0:
            return None
        result = shortcut.run(args, count, names, direct_limit())
        if result is None and skips_queue(follower, shortcut.elements(args, count)):
            return shortcut.run(args, count, names, most_direct())
        return result
    if names is not None:  # `out=` is as if it came last
        if not (type(shortcut) is Ufunc and len(names) == 1 and <str>names[0] == "out"
                and count == (<Ufunc>shortcut).inputs):
            return None
        count += 1
    if not (parse_power(&map, args, args[2] if count == 3 else NULL) if is_power
            else shortcut.parse(&map, args, count)):
        return None
    # Threads make up for the queue's cost sooner if the op is a costly one.
    cdef bint is_costly = (<Opcode>map.opcode).cost > CHEAP and not (<Opcode>map.opcode).traits & BORROWED
    if map.size >= tune.small_size and is_costly or gains_from_queue(follower, map.size):
        return queue_map(follower, &map, args, temporaries)
    if not (are_ready(waiting, args, map.count)
            and (map.out == NULL or may_overwrite(waiting, <cnp.ndarray>map.out))):
        return queue_map(follower, &map, args, temporaries) if may_wait_without_gain(follower) else declined
    note_saving(map.size // 8 * (temporaries != 0 or is_costly) + AXES_SAVING * (map.ndim > 1)
                + NUMBER_SAVING * (map.arrays[0] == NULL or map.arrays[map.count - 1] == NULL))
    return run_map(&map, temporaries) if map.size < MOST_DIRECT or map.size < most_direct() else None


cdef inline Py_ssize_t most_direct() noexcept:
    return MOST_DIRECT if has_other_threads() else MOST_DIRECT_ALONE


cdef inline bint skips_queue(Follower follower, Py_ssize_t size) except -1:
    """Whether a call that is no elementwise op should run at once on ready arrays that are not small."""
    return 0 < direct_limit() <= size < most_direct() and not gains_from_queue(follower, size)


# ---- subscripts

cdef object float64 = np.dtype(np.float64), getitem = operator.getitem


cdef inline bint locate_in(Follower follower, Part* part, Strided* whole, PyObject* key) noexcept:
    return locate(part, whole, key, follower is None or not follower.scalars)


cdef inline bint is_aligned_float64(cnp.ndarray array) noexcept:
    return <PyObject*>cnp.PyArray_DESCR(array) == <PyObject*>float64 and cnp.PyArray_ISALIGNED(array)


cdef inline object ready_element(cnp.ndarray array, PyObject** indices, Py_ssize_t count):
    """What most loops read, or None."""
    cdef char* element = NULL if pending.threads_waiting else element_at(array, indices, count)
    cdef Strided whole
    if element == NULL or not (is_aligned_float64(array) or describe_array(&whole, <PyObject*>array)):
        return None
    note_direct(ELEMENT_SAVING + INDEX_SAVING * count)
    return new_float64((<double*>element)[0]) if is_aligned_float64(array) else scalar_at(element, whole.code)


cdef inline bint store_element(cnp.ndarray array, PyObject** indices, Py_ssize_t count, PyObject* value) noexcept:
    cdef char* element = NULL if pending.threads_waiting else element_at(array, indices, count)
    cdef Strided whole
    if element == NULL or not is_writeable(array) or not (
            read_real(value, <double*>element) if is_aligned_float64(array)
            else describe_array(&whole, <PyObject*>array) and store_scalar(element, whole.code, value)):
        return False
    note_direct(ELEMENT_SAVING + INDEX_SAVING * count + (0 if is_aligned_float64(array) else SCALAR_SAVING))
    return True


cdef inline object quick_item(cnp.ndarray array, PyObject* key):
    result = (ready_element(array, PySequence_Fast_ITEMS(<object>key), len(<tuple>key)) if type(<object>key) is tuple
              else ready_element(array, &key, 1))
    if result is not None and type(<object>key) is tuple:
        note_saving(-TUPLE_SAVING)
    return any_quick_item(array, key) if result is None else result


cdef inline bint quick_store(cnp.ndarray array, PyObject* key, PyObject* value) except -1:
    cdef bint stored = (store_element(array, PySequence_Fast_ITEMS(<object>key), len(<tuple>key), value)
                        if type(<object>key) is tuple else store_element(array, &key, 1, value))
    if stored and type(<object>key) is tuple:
        note_saving(-TUPLE_SAVING)
    return stored or any_quick_store(array, key, value)


cdef object any_quick_item(cnp.ndarray array, PyObject* key):
    cdef Follower follower = waiting_follower()
    cdef Strided whole
    cdef Part part
    if not describe_array(&whole, <PyObject*>array):
        return None
    if not locate_in(follower, &part, &whole, key):
        if follower is not None and (follower.is_awaited(array, False) or not are_ready(follower, &key, 1)):
            return None
        result = gather(&whole, key, direct_limit())
        if result is None and is_ndarray(key):
            if cnp.PyArray_ISBOOL(<cnp.ndarray>key) and size_of(&whole) < direct_limit() and follower is None:
                result = get_by_mask(array, <object>key)
            elif cnp.PyArray_ISINTEGER(<cnp.ndarray>key) and skips_queue(current_follower(), elements_in(key)):
                result = gather(&whole, key, most_direct())
        if result is not None:
            note_direct(0)
            report(current_follower(), getitem, None)
        return result
    if part.is_element:
        if follower is not None and follower.is_awaited(array, False):
            return None
        note_direct(ELEMENT_SAVING + INDEX_SAVING * array.ndim)
        return scalar_at(part.array.data, part.array.code)
    if follower is not None and not follower.has_shape(array):
        return None
    view = view_at(array, part.array.data, part.array.ndim, part.shape, part.strides)
    if follower is not None and promise_of(array) is not None:
        follower.note_view(view)
    note_direct(VIEW_SAVING)
    return view


cdef bint any_quick_store(cnp.ndarray array, PyObject* key, PyObject* value) except -1:
    cdef Follower follower = waiting_follower()
    cdef Strided whole
    cdef Part part
    cdef bint collecting, stored
    if not (describe_array(&whole, <PyObject*>array) and is_writeable(array)
            and locate_in(follower, &part, &whole, key)):
        return False
    if part.is_element:
        stored = (are_ready(follower, &value, 1) and may_overwrite(follower, array)
                  and store_scalar(part.array.data, part.array.code, value))
        if stored:
            note_direct(ELEMENT_SAVING + INDEX_SAVING * array.ndim)
        return stored
    if follower is not None and not follower.has_shape(array):
        return False
    if describe_array(&whole, value) and is_same_view(&part.array, &whole) \
            and promise_of(array) is promise_of(<cnp.ndarray>value):  # as `a[i] += b` ends
        note_direct(COPY_SAVING)
        return True
    cdef Py_ssize_t size = size_of(&part.array)
    if not (are_ready(follower, &value, 1) and may_overwrite(follower, array)):
        if gains_from_queue(follower, size) or may_wait_without_gain(follower):
            return queue_assignment(follower, array, &part, value)
        follower.complete(TOO_SMALL_TO_WAIT)
        return False
    if size >= tune.small_size and gains_from_queue(current_follower(), size):
        return queue_assignment(current_follower(), array, &part, value)
    if follower is None:
        stored = assign_part(&part.array, value)
    else:
        collecting = follower.begin_fragile()
        try:
            stored = assign_part(&part.array, value)
        finally:
            follower.end_fragile(collecting)
    if stored:
        note_direct(COPY_SAVING)
    return stored
