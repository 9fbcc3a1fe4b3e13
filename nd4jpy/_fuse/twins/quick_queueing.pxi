# Part of hooks.pyx: queueing an elementwise call that the direct path has understood, with no Python and few objects.

cdef object queue_map(Follower follower, Map* map, PyObject** args, int temporaries):
    """Gives the pending result, or None."""
    cdef int i, cost = NODE + PASS * (map.out != NULL)
    if map.ndim == 0 and map.out == NULL or map.is_power or not follower.may_queue():
        return None
    for i in range(map.count):
        if (follower.is_pending_scalar(<object>args[i]) if map.arrays[i] == NULL
                else not follower.has_shape(<cnp.ndarray>map.arrays[i])):
            return None
        if map.arrays[i] != NULL and not (temporaries >> i & 1 and follower.waiting
                                          and cnp.PyArray_BASE(<cnp.ndarray>map.arrays[i]) == NULL):
            cost += ADOPTION
    if map.out != NULL and not follower.has_shape(<cnp.ndarray>map.out):
        return None
    cdef bint collecting = follower.begin_fragile()
    try:
        result = push_map(follower, map, temporaries)
    finally:
        follower.end_fragile(collecting)
    if result is not None:
        note_queued(map.size)
        if map.size < tune.small_size:  # the direct path has the same kernels
            follower.queue.work = 0
        if follower.latest_bytes:
            follower.queue.work += min(map.size, tune.sure_size) * cost_of_strides(map)
        enter_in_account(follower, map.size, cost)
    return result


cdef inline int cost_of_strides(Map* map) noexcept:
    """In additions an element. Ops that share a pass fetch each cache line once, and do not stop at every row."""
    cdef Strided* operand
    cdef int i, cost = 0
    for i in range(map.count + (map.out != NULL)):
        operand = &map.operands[i]
        if operand.ndim and operand.shape[operand.ndim - 1] > 1 and abs(operand.strides[operand.ndim - 1]) >= 64:
            cost += SCATTERED
        elif operand.ndim > 1 and not cnp.PyArray_IS_C_CONTIGUOUS(
                <cnp.ndarray>(map.arrays[i] if i < map.count else map.out)):
            cost += 1
    return cost


cdef object push_map(Follower follower, Map* map, int temporaries):
    cdef Opcode opcode = <Opcode>map.opcode
    cdef tuple inputs = PyTuple_New(map.count)
    cdef PyObject* temporary = NULL
    cdef Layout layout = None
    cdef Constant constant
    cdef View view
    cdef int i
    for i in range(map.count):
        if map.arrays[i] == NULL:
            item = constant = Constant.__new__(Constant)
            constant.code = opcode.inputs[i]
            memcpy(constant.bits, map.constants[i], itemsize_of(constant.code))
        else:
            item = view = follower.view_for(<cnp.ndarray>map.arrays[i], False)
            if temporary == NULL and fits_result(view.layout, map):
                layout, temporary = view.layout, map.arrays[i] if temporaries >> i & 1 else NULL
        Py_INCREF(item)
        PyTuple_SET_ITEM(inputs, i, item)
    if map.out != NULL:
        view = follower.view_for(<cnp.ndarray>map.out, True)
        if clobbers(view, inputs):
            return None
        note_write()
        result = <object>map.out
    else:
        view = lazy_view(dense_layout(opcode.dtype, map.ndim, map.shape, NULL) if layout is None else layout)
        result = follower.present_in(view, temporary)
    follower.queue.push(make_node(opcode, inputs, view, view.layout))
    return result


cdef inline bint fits_result(Layout layout, Map* map) noexcept:
    """Sharing a layout keeps the descriptor short. An axis of length 1 may have any stride, and NumPy's result not."""
    cdef Py_ssize_t stride = layout.itemsize
    cdef int axis
    if layout.dtype is not (<Opcode>map.opcode).dtype or layout.ndim != map.ndim:
        return False
    for axis in range(map.ndim - 1, -1, -1):
        if layout.shape[axis] != map.shape[axis] or layout.strides[axis] != stride:
            return False
        stride *= map.shape[axis]
    return True


cdef bint queue_assignment(Follower follower, cnp.ndarray array, Part* part, PyObject* value) except -1:
    cdef Map map
    cdef bint collecting = follower.begin_fragile()
    try:
        target = view_at(array, part.array.data, part.array.ndim, part.shape, part.strides)
        follower.note_view(target)
        if not parse_assignment(&map, target, value) or queue_map(follower, &map, &value, is_temporary(value)) is None:
            return False
    finally:
        follower.end_fragile(collecting)
    target = None
    after_engine(follower)
    return True
