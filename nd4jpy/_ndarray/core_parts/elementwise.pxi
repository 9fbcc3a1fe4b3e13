# Part of core.pyx: queueing one elementwise op, or running it at once if it is small.

cdef dict loops_by_ufunc = {}
cdef object power = np.power
cdef bint same_kind[<int>TYPE_COUNT][<int>TYPE_COUNT]
for _source in range(TYPE_COUNT):
    for _target in range(TYPE_COUNT):
        same_kind[_source][_target] = np.can_cast(dtype_of(_source), dtype_of(_target), "same_kind")

cdef enum:
    SMALL_TILE = 256

# Why the latest call was declined; None if it was only too small. Read it before anything can release the GIL.
cdef object why_declined = None


cpdef object decline(object why):
    global why_declined
    why_declined = why
    return declined


def last_refusal():
    return why_declined


cdef Loop find_loop(ufunc, Operands operands, dtype):
    cdef Py_ssize_t key = 0
    cdef int i
    for i in range(len(operands.items)):
        key = key * 32 + operands.kinds[i]
    cdef dict loops = loops_by_ufunc.get(ufunc)
    if loops is None:
        if not hooks.is_supported(ufunc):
            return None
        loops = loops_by_ufunc[ufunc] = {}
    signature = key if dtype is None else (key, dtype)
    loop = loops.get(signature, declined)
    if loop is declined:
        loop = loops[signature] = hooks.resolve_loop(
            ufunc, [operands.kinds[i] for i in range(len(operands.items))], dtype)
    return <Loop>loop


cpdef object call_ufunc(ufunc, tuple values, out=None, dtype=None):
    """`ufunc(*values, out=out, dtype=dtype)` for a ufunc with one output, or DECLINED."""
    result = map_plainly(ufunc, values) if out is None and dtype is None else None
    if result is not None:
        return result
    for value in values:
        if isinstance(value, Array) and (<Array>value).view is None:
            result = hooks.ufunc_of_selections(ufunc, values, out, dtype)
            if result is not declined:
                return result
            break
    cdef Operands operands = collect(values)
    if operands.obstacle is not None:
        return decline(operands.obstacle)
    cdef Loop loop = find_loop(ufunc, operands, dtype)
    if loop is None:
        return decline("it has no loop that we can use for these dtypes")
    if errors_watched():
        return decline("np.errstate acts on floating-point errors")
    if isinstance(out, (Array, cnp.ndarray)):
        code = view_of(<Array>out).layout.code if isinstance(out, Array) else type_code(out.dtype)
        if code != FOREIGN and not same_kind[loop.output][<int>code]:
            return decline("the result cannot be cast to the output")
    if ufunc is power:
        if too_small(current_queue(), operands.size) and operands.all_ready(current_queue()):
            return decline(None)
        result = hooks.simplify_power(values[0], values[1], loop.dtype, out)
        if result is not None:
            return decline("the exponent is a negative integer") if result is declined else result
    return run_loop(loop, operands, out, True)


def apply_loop(Loop loop not None, tuple values, out=None, bint skip_if_small=True):
    """Applies a loop to arrays and scalars, casting them as it needs, or gives DECLINED."""
    cdef Operands operands = collect(values)
    if len(values) != loop.arity:
        raise TypeError(f"{loop.name} takes {loop.arity} operands, not {len(values)}")
    if operands.obstacle is not None:
        return decline(operands.obstacle)
    return run_loop(loop, operands, out, skip_if_small)


cdef object run_loop(Loop loop, Operands operands, out, bint skip_if_small):
    global writes_so_far
    cdef Queue queue = current_queue()
    cdef View target = None
    cdef Array result
    cdef Layout layout
    cdef int i
    if out is not None:
        target = writable_view(out)
        if target is None or not fills(operands, target.layout):
            return decline("the output cannot take the result")
        if loop.output >= COMPLEX64 > target.layout.code > BOOL:
            return decline("the imaginary part would be lost")
        writes_so_far += 1
    for i in range(loop.arity):
        if is_plain_ndarray(out) and is_loose_view_of(operands.items[i], out):  # an update in place
            operands.items[i] = target
        if operands.kinds[i] >= COMPLEX64 > loop.inputs[i] and type(operands.items[i]) is View:
            return decline("a complex operand would have to be cast to a real type")
        if type(operands.items[i]) is not View:
            constant = constant_of(operands.items[i], loop.inputs[i])
            if constant is None:
                return decline("a scalar does not fit the dtype")
            operands.items[i] = constant

    cdef Py_ssize_t size = operands.size if target is None else target.layout.size
    cdef bint small = skip_if_small and too_small(queue, size) and operands.all_ready(queue) and (
        target is None or ready(queue, target, True))
    if small and not runs_directly(loop, operands, target):
        return decline(None)
    if target is None:
        layout = operands.result_layout(loop.dtype)
        check_plausible(layout)
        out = new_array(lazy_view(layout), operands.public, layout.ndim == 0)
        target = (<Array>out).view
    if small:
        run_directly(loop, operands.items, target)
    elif size:
        for i in range(loop.arity):
            if type(operands.items[i]) is View:
                operands.items[i] = steady(queue, <View>operands.items[i], size)
        queue_map(queue, loop, tuple(operands.items), target)
    return out


cdef View writable_view(out):
    cdef View view
    if isinstance(out, Array):
        view = None if (<Array>out)._readonly or (<Array>out)._scalar else view_of(<Array>out)
    else:
        view = loose_view(out) if is_plain_ndarray(out) and cnp.PyArray_ISWRITEABLE(out) else None
    return view if view is not None and view.layout.code != FOREIGN and view.layout.distinct else None


cdef bint fills(Operands operands, Layout target) noexcept:
    cdef int axis, shift = target.ndim - operands.ndim
    for axis in range(operands.ndim if shift >= 0 else 0):
        if operands.shape[axis] != 1 and operands.shape[axis] != target.shape[axis + shift]:
            return False
    return shift >= 0


cdef inline bint same_view(View a, View b) noexcept:
    return a.storage is b.storage and a.offset == b.offset and same_layout(a.layout, b.layout)


cdef bint clobbers(View target, operands) except -1:
    """Whether writing the target in any order could change an operand before it is read."""
    cdef View view
    for operand in operands:
        if type(operand) is View:
            view = <View>operand
            if not same_view(view, target) and may_overlap(view.storage, view.offset, view.layout,
                                                           target.storage, target.offset, target.layout):
                return True
    return False


cdef int queue_map(Queue queue, Loop loop, tuple inputs, View target) except -1:
    cdef int order[<int>MAX_DIMS]
    cdef Array temporary
    if clobbers(target, inputs):
        memory_order(target.layout, order)
        temporary = new_array(
            lazy_view(dense_layout(target.layout.dtype, target.layout.ndim, target.layout.shape, order)), True, False)
        queue.push(make_node(MAP, loop, loop.name, inputs, temporary.view, temporary.view.layout))
        loop, inputs = copy_loop(target.layout.code), (temporary.view,)
    return queue.push(make_node(MAP, loop, loop.name, inputs, target, target.layout))


cdef bint runs_directly(Loop loop, Operands operands, View target) except -1:
    """Whether a small op is one plain call of its kernel. If not, NumPy is quicker than planning a pass."""
    cdef Layout layout = operands.common
    cdef int i
    if loop.kind != KERNEL or loop.widened or layout is None or not layout.dense or not layout.ndim:
        return False
    for i in range(loop.arity):
        if type(operands.items[i]) is View and operands.kinds[i] != loop.inputs[i]:
            return False
    return target is None or (target.layout.code == loop.output and same_layout(target.layout, layout)
                              and not clobbers(target, operands.items))


cdef int run_directly(Loop loop, list inputs, View target) except -1:
    cdef unsigned long long filled[<int>MAX_OPERANDS][<int>SMALL_TILE]
    cdef char* pointers[<int>MAX_OPERANDS]
    cdef Py_ssize_t advance[<int>MAX_OPERANDS]
    cdef Py_ssize_t size, left = target.layout.size, tile = left
    cdef View view
    cdef int i
    for i in range(loop.arity + 1):
        item = target if i == loop.arity else inputs[i]
        if type(item) is View:
            view = <View>item
            check_intact(view.storage)
            materialise(view.storage)
            pointers[i], advance[i] = view.storage.data + view.offset, view.layout.itemsize
        else:
            size, tile = itemsize_of(loop.inputs[i]), min(tile, SMALL_TILE // 2)
            pointers[i], advance[i] = <char*>filled[i], 0
            mover_for(size)(pointers[i], 0, size, <char*>(<Constant>item).bits, 0, 0, 1, tile)
    while left:
        size = min(left, tile)
        (<Kernel>loop.function)(pointers, size)
        left -= size
        for i in range(loop.arity + 1):
            pointers[i] += size * advance[i]
    return 0


cpdef object assign(target, value):
    """`target[...] = value`, or DECLINED."""
    cdef View view = view_of(<Array>target) if isinstance(target, Array) else loose_view(<cnp.ndarray?>target)
    cdef Array source
    if view.layout.code == FOREIGN:
        return decline(no_kernels_for(view.layout))
    if isinstance(value, Array):
        source = <Array>value
        if same_view(view_of(source), view) and writable_view(target) is not None:  # as `a[i] += b` ends
            return target
        if source._scalar and INT8 <= view.layout.code <= UINT64 and source.view.layout.code != view.layout.code:
            return decline("a scalar is converted to an integer, which may raise")
    elif isinstance(value, generic):
        if INT8 <= view.layout.code <= UINT64 and type_code(value.dtype) != view.layout.code:
            converted = np.empty((), view.layout.dtype)
            converted[()] = value
            value = converted[()]
    elif type(value) is list or type(value) is tuple:
        try:
            value = np.array(value, view.layout.dtype)
        except (ValueError, TypeError, OverflowError):
            return decline("the values do not fit the dtype")
    if errors_watched():
        return decline("np.errstate acts on floating-point errors")
    return apply_loop(copy_loop(view.layout.code), (value,), target)


def convert(Array source not None, dtype, order):
    """A queued copy in another dtype and order of axes, or DECLINED."""
    cdef Layout layout = view_of(source).layout
    cdef int code = type_code(dtype)
    why = refusal(source)
    if why is not False or code == FOREIGN or layout.code >= COMPLEX64 > code:
        return decline(f"there is no cast from {layout.dtype} to {dtype}" if why is False else why)
    cdef Array result = new_like(source, layout.shape_tuple, dtype, order)
    cdef Loop loop = copy_loop(code)
    current_queue().push(make_node(MAP, loop, "copy" if code == layout.code else "cast", (source.view,),
                                   result.view, result.view.layout))
    return new_array(result.view, source.public, True) if source._scalar else result
