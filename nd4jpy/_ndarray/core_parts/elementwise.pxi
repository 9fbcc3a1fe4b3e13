# Part of core.pyx: queueing one elementwise op, or running it at once if it is small.

cdef object power = np.power
cdef bint same_kind[<int>TYPE_COUNT][<int>TYPE_COUNT]
for _source in range(TYPE_COUNT):
    for _target in range(TYPE_COUNT):
        same_kind[_source][_target] = np.can_cast(dtype_of(_source), dtype_of(_target), "same_kind")

# Why the latest call was declined; None if it was only too small. Read it before anything can release the GIL.
cdef object why_declined = None


cpdef object decline(object why):
    global why_declined
    why_declined = why
    return declined


def last_refusal():
    return why_declined


cdef Opcode find_opcode(ufunc, Operands operands, dtype):
    cdef Ufunc known = ufunc_for(ufunc)
    cdef int i, key = 0
    for i in range(len(operands.items)):
        key = key << KIND_BITS | operands.kinds[i]
    return None if known is None else known.opcode(key, len(operands.items), dtype)


cpdef object call_ufunc(ufunc, tuple values, out=None, dtype=None):
    """`ufunc(*values, out=out, dtype=dtype)` for a ufunc with one output, or DECLINED."""
    for value in values:
        if isinstance(value, Array) and (<Array>value).view is None:
            result = hooks.ufunc_of_selections(ufunc, values, out, dtype)
            if result is not declined:
                return result
            break
    cdef Operands operands = collect(values)
    if operands.obstacle is not None:
        return decline(operands.obstacle)
    cdef Opcode opcode = find_opcode(ufunc, operands, dtype)
    if opcode is None:
        return decline("it has no loop that we can use for these dtypes")
    if errors_watched():
        return decline("np.errstate acts on floating-point errors")
    if out is not None and isinstance(out, (Array, cnp.ndarray)):
        code = view_of(<Array>out).layout.code if isinstance(out, Array) else type_code(out.dtype)
        if code != FOREIGN and not same_kind[opcode.output][<int>code]:
            return decline("the result cannot be cast to the output")
    if ufunc is power:
        queue = current_queue()
        if too_small(queue, operands.size) and operands.all_ready(queue):
            return decline(None)
        result = hooks.simplify_power(values[0], values[1], opcode.dtype, out)
        if result is not None:
            queue.work += min(operands.size, tune.sure_size) * opcode.cost  # as NumPy's would be
            return decline("the exponent is a negative integer") if result is declined else result
    return run_or_queue(opcode, operands, out, True, None)


def apply_opcode(Opcode opcode not None, tuple values, out=None, bint skip_if_small=True, Array table=None):
    """Applies an op to arrays and scalars, casting them as it needs, or gives DECLINED. A look-up takes no `out`."""
    cdef Operands operands = collect(values)
    if len(values) != opcode.arity:
        raise TypeError(f"{opcode.row.name} takes {opcode.arity} operands, not {len(values)}")
    if operands.obstacle is not None:
        return decline(operands.obstacle)
    operands.public |= table is not None and table.public
    return run_or_queue(opcode, operands, out, skip_if_small, None if table is None else view_of(table))


cdef object run_or_queue(Opcode opcode, Operands operands, out, bint skip_if_small, View table):
    global writes_so_far
    cdef Queue queue = current_queue()
    cdef View target = None
    cdef Layout layout
    cdef Node node
    cdef int i
    if out is not None:
        target = writable_view(out)
        if target is None or not fills(operands, target.layout):
            return decline("the output cannot take the result")
        if opcode.output >= COMPLEX64 > target.layout.code > BOOL:
            return decline("the imaginary part would be lost")
        writes_so_far += 1
    for i in range(opcode.arity):
        if target is not None and is_plain_ndarray(out) and is_loose_view_of(operands.items[i], out):
            operands.put(i, target)  # an update in place
        if operands.kinds[i] >= COMPLEX64 > opcode.inputs[i] and type(operands.items[i]) is View:
            return decline("a complex operand would have to be cast to a real type")
        if type(operands.items[i]) is not View:
            constant = constant_of(operands.items[i], opcode.inputs[i])
            if constant is None:
                return decline("a scalar does not fit the dtype")
            operands.put(i, constant)

    cdef Py_ssize_t size = operands.size if target is None else target.layout.size
    cdef bint small = skip_if_small and too_small(queue, size) and operands.all_ready(queue) and (
        target is None or ready(queue, target, True))
    if small and not runs_at_once(opcode, operands, target, size):
        return decline(None)
    cdef bint is_new = target is None
    if is_new:
        layout = operands.result_layout(opcode.dtype)
        check_plausible(layout)
        out = new_array(lazy_view(layout), operands.public, layout.ndim == 0)
        target = (<Array>out).view
    if small:
        run_at_once(opcode, operands.items, target)
    elif size:
        for i in range(opcode.arity):
            if type(operands.items[i]) is View and not (<View>operands.items[i]).storage.handles:
                operands.put(i, steady(queue, <View>operands.items[i], size))
        node = make_node(opcode, operands.items if table is None else (*operands.items, table), target, target.layout)
        if is_new or not clobbers(target, node.inputs):
            queue.push(node)
        else:
            queue_by_temporary(queue, node)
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


cdef bint clobbers(View target, tuple operands) except -1:
    """Whether writing the target in any order could change an operand before it is read."""
    cdef View view
    for operand in operands:
        if type(operand) is View:
            view = <View>operand
            if not same_view(view, target) and may_overlap(view.storage, view.offset, view.layout,
                                                           target.storage, target.offset, target.layout):
                return True
    return False


cdef int queue_by_temporary(Queue queue, Node node) except -1:
    """For an op that would overwrite its own operands."""
    cdef int order[<int>MAX_DIMS]
    cdef View target = node.out
    cdef Layout layout = target.layout
    memory_order(layout, order)
    node.space = dense_layout(layout.dtype, layout.ndim, layout.shape, order)
    cdef Array temporary = new_array(lazy_view(node.space), True, False)
    node.out = temporary.view
    queue.push(node)
    return queue.push(make_node(conversion(layout.code, layout.code), (temporary.view,), target, layout))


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
    return apply_opcode(conversion(view.layout.code, view.layout.code), (value,), target)


def convert(Array source not None, dtype, order):
    """A queued copy in another dtype and order of axes, or DECLINED."""
    cdef Layout layout = view_of(source).layout
    cdef int code = type_code(dtype)
    why = refusal(source)
    if why is not False or code == FOREIGN or layout.code >= COMPLEX64 > code:
        return decline(f"there is no cast from {layout.dtype} to {dtype}" if why is False else why)
    cdef Array result = new_like(source, layout.shape_tuple, dtype, order)
    current_queue().push(make_node(conversion(layout.code, code), (source.view,), result.view, result.view.layout))
    return new_array(result.view, source.public, True) if source._scalar else result
