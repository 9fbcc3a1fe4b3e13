# Part of core.pyx: the commonest reductions, without the general machinery. Each gives None for any other call.
#
# NumPy takes about a microsecond for a small one, which leaves no time to call Python.

@cython.final
cdef class PlainReduction:
    """A sum, mean, maximum or minimum of floats, over one axis or all."""
    cdef Opcode on_float32, on_float64
    cdef bint divides

    def __init__(self, Row row, bint divides=False):
        self.on_float32, self.on_float64 = [row.at(dtype_of(code), dtype_of(code)) for code in (FLOAT32, FLOAT64)]
        self.divides = divides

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
        if not (too_small(current_queue(), layout.size) and ready(current_queue(), array.view, False)):
            axes = tuple(range(layout.ndim)) if axis is None else (axis % layout.ndim,)
            return fold(opcode, array, axes, keepdims, divisor)
        if axis is not None or keepdims:
            return None
        cdef Array result = new_array(lazy_view(dense_layout(layout.dtype, 0, NULL, NULL)), array.public, True)
        fold_directly(opcode, array.view, divisor, result.view)
        return result


cdef PlainReduction SUM = PlainReduction(named["sum"]), MEAN = PlainReduction(named["mean"], True)
cdef PlainReduction MAX = PlainReduction(named["max"]), MIN = PlainReduction(named["min"])
cdef dict plain_reductions = {
    np.sum: SUM, np.mean: MEAN, np.max: MAX, np.amax: MAX, np.min: MIN, np.amin: MIN,
    np.ndarray.sum: SUM, np.ndarray.mean: MEAN, np.ndarray.max: MAX, np.ndarray.min: MIN,
}


cdef Array reduce_plainly(function, tuple args, dict kwargs):
    cdef PlainReduction reduction = plain_reductions.get(function)
    if reduction is None or not args or not isinstance(args[0], Array):
        return None
    return reduction.of(<Array>args[0], args[1:], kwargs)
