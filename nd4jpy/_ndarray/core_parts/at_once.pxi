# Part of core.pyx: our own arrays on the direct path, when they are small and nothing that is queued touches them.

cdef inline Strided strided_of(View view) noexcept:
    return Strided(view.storage.data + view.offset, view.layout.shape, view.layout.strides, view.layout.ndim,
                   view.layout.code)


cdef inline int give_memory(View view) except -1:
    check_intact(view.storage)
    return materialise(view.storage) if view.storage.data == NULL else 0


cdef bint runs_at_once(Opcode opcode, Operands operands, View target, Py_ssize_t size) except -1:
    return (0 < size < MOST_DIRECT and operands.ndim <= DIRECT_DIMS and maps_directly(opcode)
            and (target is None or target.layout.ndim <= DIRECT_DIMS and not clobbers(target, operands.items)))


cdef int run_at_once(Opcode opcode, tuple inputs, View target) except -1:
    cdef Strided operands[<int>MAX_OPERANDS]
    cdef int i
    for i in range(opcode.arity + 1):
        item = target if i == opcode.arity else inputs[i]
        if type(item) is View:
            give_memory(<View>item)
            operands[i] = strided_of(<View>item)
        else:
            operands[i] = Strided(<char*>(<Constant>item).bits, NULL, NULL, 0, (<Constant>item).code)
    count.direct_ops += 1
    return map_directly(opcode, operands, True)


cdef inline bint is_at_hand(Array array, bint writing) except -1:
    """Whether its memory can be used now."""
    cdef View view = array.view
    cdef Queue queue = current_queue()
    return (view is not None and view.layout.code != FOREIGN and view.layout.dtype is dtype_of(view.layout.code)
            and view.storage.data != NULL and view.storage.failure is None and not array._scalar
            and not queue.forced_depth and ready(queue, view, writing))


cdef inline bint locate_in(Part* part, Array array, key) noexcept:
    cdef Strided whole = strided_of(array.view)
    return locate(part, &whole, <PyObject*>key, True)


cdef object item_at_once(Array array, key):
    """`array[key]`, or None."""
    cdef Part part
    cdef Strided whole
    if not is_at_hand(array, False):
        return None
    cdef View view = array.view
    if not locate_in(&part, array, key):
        whole, key = strided_of(view), glance_at(key, 1)
        result = None if whole.ndim > DIRECT_DIMS else gather(&whole, <PyObject*>key, direct_limit())
        return None if result is None else wrap(<cnp.ndarray>result, array.public, True)
    if part.is_element:
        return scalar_at(part.array.data, part.array.code)
    return new_view(array, part.array.data - view.storage.data,
                    make_layout(view.layout.dtype, view.layout.code, part.array.ndim, part.shape, part.strides))


cdef bint store_at_once(Array array, key, value) except -1:
    cdef Part part
    if array._readonly or not (is_at_hand(array, True) and locate_in(&part, array, key) and part.is_element):
        return False
    note_write()
    return store_scalar(part.array.data, part.array.code, <PyObject*>value)


cdef object glance_at(value, int depth):
    """An argument for a shortcut, which keeps nothing. One that no shortcut takes stands for an array not at hand."""
    cdef View view
    if isinstance(value, Array):
        if not is_at_hand(<Array>value, False):
            return declined
        view = (<Array>value).view
        return array_at(view.storage.data + view.offset, view.layout, False, view.storage.owner)
    if type(value) is ndarray and current_queue().visible:  # it may be an alias
        return declined
    if depth == 0 and (type(value) is tuple or type(value) is list) and len(value) <= MOST_GLANCES:
        return tuple([glance_at(item, 1) for item in value]) if type(value) is tuple else [
            glance_at(item, 1) for item in value]
    return value


cdef enum:
    MOST_GLANCES = 16   # the direct path takes no longer sequence


cdef Array call_at_once(Shortcut shortcut, Array like, tuple args, dict kwargs):
    """One of NumPy's functions or methods, or None."""
    cdef Map map
    if shortcut is None or shortcut.gives_view or shortcut.is_map and kwargs or not like.public or tune.small_size == 0:
        return None
    cdef list values = [glance_at(value, 0) for value in args]
    if kwargs:
        values.extend(kwargs.values())
    if not shortcut.is_map:
        result = shortcut.run(PySequence_Fast_ITEMS(values), len(args), tuple(kwargs) if kwargs else None,
                              direct_limit())
    elif shortcut.parse(&map, PySequence_Fast_ITEMS(values), len(args)) and map.size < direct_limit():
        result = run_map(&map, 0)
    else:
        return None
    if result is None:
        return None
    count.direct_ops += 1
    if type(result) is ndarray:
        return wrap(<cnp.ndarray>result, True, True)
    cdef View view = lazy_view(dense_layout(result.dtype, 0, NULL, NULL))
    materialise(view.storage)
    memcpy(view.storage.data, value_of_scalar(<PyObject*>result), view.layout.itemsize)
    return new_array(view, True, True)
