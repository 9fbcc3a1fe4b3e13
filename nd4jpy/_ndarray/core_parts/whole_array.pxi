# Part of core.pyx: queueing the ops that are not elementwise. The callers have checked the arguments.

cpdef Array fold(Opcode opcode, Array source, tuple axes, bint keepdims, double divisor=1):
    """Queues a reduction of a non-empty array over sorted, distinct axes, or a scan along one."""
    cdef Operands operands = collect((source,))
    cdef Layout space = operands.result_layout(source.view.layout.dtype)
    cdef Py_ssize_t shape[<int>MAX_DIMS]
    cdef Py_ssize_t strides[<int>MAX_DIMS]
    cdef int order[<int>MAX_DIMS]
    cdef int axis, ndim = 0
    cdef cnp.dtype dtype = opcode.dtype
    if opcode.traits & INDEXED and len(axes) > 1:  # positions count in C order
        space = dense_layout(space.dtype, space.ndim, space.shape, NULL)
    memory_order(space, order)
    for axis in range(space.ndim):
        shape[axis] = 1 if axis in axes else space.shape[axis]
    cdef Layout kept = dense_layout(dtype, space.ndim, shape, order), layout = kept
    if opcode.kind == SCAN:
        layout = dense_layout(dtype, space.ndim, space.shape, order)
    elif not keepdims:
        for axis in range(space.ndim):
            if axis not in axes:
                shape[ndim], strides[ndim] = kept.shape[axis], kept.strides[axis]
                ndim += 1
        layout = make_layout(dtype, kept.code, ndim, shape, strides)
    check_plausible(layout)
    cdef Array result = new_array(lazy_view(layout), source.public, layout.ndim == 0)
    cdef Node node = make_node(opcode, (source.view,), result.view, space)
    if opcode.kind == SCAN:
        node.aside = lazy_view(kept)
    else:
        node.out, node.divisor = make_view(result.view.storage, 0, kept), divisor
    current_queue().push(node)
    return result


def scatter(Opcode opcode not None, Array places not None, Array weights, Py_ssize_t length):
    """Queues `length` totals, of the weights or of ones, by place. The weights broadcast to the places."""
    cdef Operands operands = collect((places,) if weights is None else (places, weights))
    cdef Array result = new_like(places if places.public or weights is None else weights, (length,), opcode.dtype)
    current_queue().push(make_node(opcode, operands.items, result.view, operands.result_layout(opcode.dtype)))
    return result


cdef dict call_opcodes = {name: row.at() for name, row in named.items() if (<Row>row).kind == CALL}


def defer(str name, function, inputs, shape, dtype, bint scalar=False):
    """Queues `function(out, *inputs)`, which gets ndarrays and must fill the new C-order `out` without failing.

    `name` is that of a whole-array op in the opcode table. Any other is queued as "call".
    """
    cdef Queue queue = current_queue()
    cdef list views = []
    cdef Array like = None
    cdef Node node
    for value in inputs:
        if isinstance(value, Array):
            views.append(view_of(<Array>value))
            like = <Array>value if like is None or not like.public else like
        else:
            views.append(steady(queue, loose_view(np.asarray(value)), 0))
    cdef Array result = new_like(like, shape, dtype)
    if result.view.layout.size:
        node = make_node(call_opcodes.get(name, call_opcodes["call"]), tuple(views), result.view, result.view.layout)
        node.function = quietly(function)
        queue.push(node)
    return new_array(result.view, result.public, True) if scalar else result


cdef object error_state = np._core.umath._extobj_contextvar  # setting it costs less than np.errstate
with np.errstate(all="ignore"):
    all_ignored = error_state.get()


cdef object quietly(function):
    def run(*arrays):
        token = error_state.set(all_ignored)  # not the state of whichever line happens to flush
        try:
            function(*arrays)
        finally:
            error_state.reset(token)
    return run


@cython.final
cdef class PlainReduction:
    """A sum, mean, maximum or minimum of floats, over one axis or all, with no call of Python; or None."""
    cdef Opcode on_float32, on_float64
    cdef Shortcut shortcut
    cdef bint divides

    def __init__(self, str name):
        cdef Row row = named[name]
        self.on_float32, self.on_float64 = [row.at(dtype_of(code), dtype_of(code)) for code in (FLOAT32, FLOAT64)]
        self.shortcut, self.divides = shortcuts[getattr(np, name)], name == "mean"

    cdef Array of(self, Array array, tuple args, dict kwargs):
        cdef Layout layout = None if array.view is None else array.view.layout
        if (layout is None or not (layout.c_contiguous and layout.ndim and layout.size)
                or layout.code != FLOAT32 and layout.code != FLOAT64 or len(args) > 1 or errors_watched()):
            return None
        axis, keepdims = args[0] if args else None, False
        for name, value in kwargs.items():
            if name == "axis" and not args:
                axis = value
            elif name == "keepdims" and type(value) is bool:
                keepdims = value
            else:
                return None
        if axis is not None and (type(axis) is not int or not -layout.ndim <= axis < layout.ndim):
            return None
        cdef Opcode opcode = self.on_float32 if layout.code == FLOAT32 else self.on_float64
        cdef double divisor = 1
        if self.divides:
            divisor = layout.size if axis is None else layout.shape[<int>(axis % layout.ndim)]
        if too_small(current_queue(), layout.size) and ready(current_queue(), array.view, False):
            return call_at_once(self.shortcut, array, (array,) + args, kwargs)
        axes = tuple(range(layout.ndim)) if axis is None else (axis % layout.ndim,)
        return fold(opcode, array, axes, keepdims, divisor)


cdef PlainReduction SUM = PlainReduction("sum"), MEAN = PlainReduction("mean")
cdef PlainReduction MAX = PlainReduction("max"), MIN = PlainReduction("min")
cdef dict plain_reductions = {
    np.sum: SUM, np.mean: MEAN, np.max: MAX, np.amax: MAX, np.min: MIN, np.amin: MIN,
    np.ndarray.sum: SUM, np.ndarray.mean: MEAN, np.ndarray.max: MAX, np.ndarray.min: MIN,
}


cdef bint is_plain_reduction(function) except -1:
    return function in plain_reductions


cdef Array reduce_plainly(function, tuple args, dict kwargs):
    cdef PlainReduction reduction = plain_reductions.get(function)
    if reduction is None or not args or not isinstance(args[0], Array):
        return None
    return reduction.of(<Array>args[0], args[1:], kwargs)
