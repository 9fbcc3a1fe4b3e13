# Part of core.pyx: the commonest calls, without the general machinery. Each gives None for any other call.
#
# NumPy takes about half a microsecond for a small op, which leaves no time to collect operands or call Python.

cdef inline int kind_of(value) noexcept:
    """The type code of a C-contiguous array with elements and axes, or the kind of a Python number; else FOREIGN."""
    if type(value) is float or type(value) is int:
        return WEAK_FLOAT if type(value) is float else WEAK_INT
    if not isinstance(value, Array) or (<Array>value).view is None:
        return FOREIGN
    cdef Layout layout = (<Array>value).view.layout
    return layout.code if layout.c_contiguous and layout.ndim and layout.size else FOREIGN


cdef Array map_plainly(ufunc, tuple values):
    """A ufunc whose loop is known, on arrays of one shape and Python numbers."""
    cdef Layout layout = None
    cdef View view
    cdef Queue queue = current_queue()
    cdef Py_ssize_t key = 0
    cdef bint public = False, waits = False, cast = False
    cdef int i, kind
    for value in values:
        kind = kind_of(value)
        if kind == FOREIGN or kind >= COMPLEX64 and kind < WEAK_INT:
            return None
        key = key * 32 + kind
        if kind < WEAK_INT:
            view = (<Array>value).view
            if layout is not None and not same_shape(layout, view.layout):
                return None
            layout, public, waits = view.layout, public or (<Array>value).public, waits or not ready(queue, view, False)
    cdef dict loops = loops_by_ufunc.get(ufunc)
    cdef Loop loop = None if loops is None else <Loop>loops.get(key)
    if loop is None or layout is None or ufunc is power or errors_watched():
        return None

    cdef list inputs = list(values)
    for i in range(loop.arity):
        value = values[i]
        if isinstance(value, Array):
            inputs[i] = view = (<Array>value).view
            cast |= view.layout.code != loop.inputs[i]
        else:
            inputs[i] = constant_of(value, loop.inputs[i])
            if inputs[i] is None:
                return None
    cdef bint small = not waits and too_small(queue, layout.size)
    if small and (cast or loop.kind != KERNEL or loop.widened):
        return None
    if layout.dtype is not loop.dtype or layout.ndim > 2:
        layout = dense_layout(loop.dtype, layout.ndim, layout.shape, NULL)
    cdef Array result = new_array(lazy_view(layout), public, False)
    if small:
        run_directly(loop, inputs, result.view)
    else:
        queue.push(make_node(MAP, loop, loop.name, tuple(inputs), result.view, layout))
    return result


@cython.final
cdef class PlainReduction:
    """A sum, mean, maximum or minimum of floats, over one axis or all."""
    cdef str name
    cdef list reducers

    def __init__(self, str name):
        self.name = name

    cdef Array of(self, Array array, tuple args, dict kwargs):
        cdef int code = kind_of(array)
        if code != FLOAT32 and code != FLOAT64 or len(args) > 1 or errors_watched():
            return None
        axis, keepdims = args[0] if args else None, False
        for name, value in kwargs.items():
            if name == "axis" and not args:
                axis = value
            elif name == "keepdims" and type(value) is bool:
                keepdims = value
            else:
                return None
        cdef Layout layout = array.view.layout
        if axis is not None and (type(axis) is not int or not -layout.ndim <= axis < layout.ndim):
            return None
        if self.reducers is None:
            self.reducers = [hooks.reducer("sum" if self.name == "mean" else self.name, dtype_of(each))
                             for each in (FLOAT32, FLOAT64)]
        cdef Reducer reducer = <Reducer>self.reducers[code - FLOAT32]
        cdef double divisor = 1
        if self.name == "mean":
            divisor = layout.size if axis is None else layout.shape[<int>(axis % layout.ndim)]
        if not (too_small(current_queue(), layout.size) and ready(current_queue(), array.view, False)):
            axes = tuple(range(layout.ndim)) if axis is None else (axis % layout.ndim,)
            return fold(reducer, array, axes, keepdims, divisor, self.name)
        return fold_directly(reducer, array, divisor) if axis is None and not keepdims else None


cdef Array fold_directly(Reducer reducer, Array array, double divisor):
    cdef View view = array.view
    cdef double total[1]
    cdef double error[1]
    cdef Py_ssize_t done = 0, size = view.layout.size, itemsize = view.layout.itemsize, tile = 1024
    check_intact(view.storage)
    materialise(view.storage)
    memcpy(total, reducer.identity, sizeof(total))
    error[0] = 0
    while done < size:
        reducer.rows(view.storage.data + view.offset + done * itemsize, <char*>total, <char*>error, 1, 1,
                     min(size - done, tile), 0)
        done += tile
    cdef Array result = new_array(lazy_view(dense_layout(view.layout.dtype, 0, NULL, NULL)), array.public, True)
    materialise(result.view.storage)
    finish_total(result.view.storage.data, <char*>total, <char*>error if reducer.compensated else NULL, itemsize,
                 divisor)
    return result


cdef PlainReduction SUM = PlainReduction("sum"), MEAN = PlainReduction("mean")
cdef PlainReduction MAX = PlainReduction("max"), MIN = PlainReduction("min")
cdef dict plain_reductions = {
    np.sum: SUM, np.mean: MEAN, np.max: MAX, np.amax: MAX, np.min: MIN, np.amin: MIN,
    np.ndarray.sum: SUM, np.ndarray.mean: MEAN, np.ndarray.max: MAX, np.ndarray.min: MIN,
}


cdef Array reduce_plainly(function, tuple args, dict kwargs):
    cdef PlainReduction reduction = plain_reductions.get(function)
    if reduction is None or not args or not isinstance(args[0], Array):
        return None
    return reduction.of(<Array>args[0], args[1:], kwargs)
