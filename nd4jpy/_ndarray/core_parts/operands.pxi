# Part of core.pyx: turning the operands of one op into views and constants.

cdef enum:
    SNAPSHOT_BYTES = 256 << 10      # copying this much costs less than cutting a pass


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Operands:
    cdef tuple items                # Views and scalars; changed in place until it becomes a node's inputs
    cdef int kinds[<int>MAX_OPERANDS]
    cdef bint public
    cdef object obstacle            # why the engine cannot take them, or None
    cdef int ndim                   # of their broadcast
    cdef Py_ssize_t size
    cdef Py_ssize_t shape[<int>MAX_DIMS]
    cdef Layout common              # the layout of every view among them, if there is just one

    cdef inline void put(self, int place, item) noexcept:
        cdef PyObject* before = PyTuple_GET_ITEM(self.items, place)
        Py_INCREF(item)
        PyTuple_SET_ITEM(self.items, place, item)
        Py_XDECREF(before)

    cdef inline int add(self, int place, value) except -1:
        cdef int kind = FOREIGN
        cdef View view = None
        if isinstance(value, Array):
            view = view_of(<Array>value)
            self.public |= (<Array>value).public
        elif type(value) is float:
            kind = WEAK_FLOAT
        elif type(value) is int:
            kind = WEAK_INT
        elif type(value) is bool:
            kind = BOOL
        elif type(value) is complex:
            kind = WEAK_COMPLEX
        elif isinstance(value, generic):
            kind = type_code(value.dtype)
        elif is_plain_ndarray(value):
            view = loose_view(value)
        elif type(value) is list or type(value) is tuple:
            try:
                view = view_of_ndarray(np.array(value), False)
            except (ValueError, TypeError):
                pass
        if view is not None:
            kind = view.layout.code
            self.broadcast(view.layout)
        if kind == FOREIGN:
            self.obstacle = f"an operand is a {type(value).__name__}" if view is None else no_kernels_for(view.layout)
        self.kinds[place] = kind
        self.put(place, value if view is None else view)
        return 0

    cdef int broadcast(self, Layout layout) except -1:
        cdef int axis, shift = layout.ndim - self.ndim
        if self.size < 0:
            self.common, self.ndim, self.size = layout, layout.ndim, layout.size
            memcpy(self.shape, layout.shape, layout.ndim * sizeof(Py_ssize_t))
            return 0
        if self.common is not None and same_layout(self.common, layout):
            return 0
        self.common = None
        if shift > 0:
            for axis in range(layout.ndim - 1, -1, -1):
                self.shape[axis] = self.shape[axis - shift] if axis >= shift else 1
            self.ndim, shift = layout.ndim, 0
        for axis in range(layout.ndim):
            if self.shape[axis - shift] == 1:
                self.shape[axis - shift] = layout.shape[axis]
            elif layout.shape[axis] != 1 and layout.shape[axis] != self.shape[axis - shift]:
                self.obstacle = "the shapes do not broadcast"
        cdef double size = 1
        for axis in range(self.ndim):
            size *= self.shape[axis]
        self.size = <Py_ssize_t>min(size, 2.0 ** 62)
        return 0

    cdef bint all_ready(self, Queue queue) except -1:
        for item in self.items:
            if type(item) is View and not ready(queue, <View>item, False):
                return False
        return True

    cdef Layout result_layout(self, cnp.dtype dtype):
        """NumPy's rule: the axes follow the operands' strides where those agree, and C order otherwise."""
        cdef int order[<int>MAX_DIMS]
        cdef int axis, place, target, verdict
        if self.common is not None and self.common.dense and self.common.dtype is dtype and self.ndim < 3 \
                and self.common.code != FOREIGN and self.size > 0:
            return self.common
        for axis in range(self.ndim - 1, -1, -1):
            target = axis
            for place in range(axis + 1, self.ndim):
                verdict = self.runs_faster(axis, order[place])
                if verdict == 0:
                    break
                if verdict > 0:
                    target = place
            for place in range(axis, target):
                order[place] = order[place + 1]
            order[target] = axis
        return dense_layout(dtype, self.ndim, self.shape, order)

    cdef int runs_faster(self, int axis, int other) noexcept:
        """1 if every operand that spans both axes has the shorter stride on `axis`, -1 if none spans both, else 0."""
        cdef Py_ssize_t own, others
        cdef int verdict = -1
        for item in self.items:
            if type(item) is View:
                own = magnitude(broadcast_stride((<View>item).layout, axis, self.ndim))
                others = magnitude(broadcast_stride((<View>item).layout, other, self.ndim))
                if own and others:
                    if others <= own:
                        return 0
                    verdict = 1
        return verdict


cdef Operands collect(tuple values):
    cdef Operands operands = Operands.__new__(Operands)
    cdef int place
    if len(values) >= MAX_OPERANDS:
        raise ValueError(f"an op takes at most {MAX_OPERANDS - 1} operands, not {len(values)}")
    operands.items, operands.size = PyTuple_New(len(values)), -1
    for place in range(len(values)):
        operands.add(place, values[place])
    if operands.size < 0:
        operands.size = 1
    return operands


cdef View loose_view(cnp.ndarray array):
    """A view on a plain ndarray, which is never trusted to stay still."""
    cdef View view = view_of_ndarray(array, True)
    view.storage.exports = 1
    return view


cdef bint is_loose_view_of(item, array) noexcept:
    return type(item) is View and (<View>item).storage.owner is array and not (<View>item).storage.handles


cdef View steady(Queue queue, View view, Py_ssize_t op_size):
    """A snapshot of a plain ndarray if that is cheap, so that the op can wait. Anything else stays as it is."""
    cdef Layout layout = view.layout
    if view.storage.handles or not view.storage.exports:
        return view
    if layout.size * layout.itemsize > SNAPSHOT_BYTES and layout.size > op_size // 3:
        return view
    queue.settle(view.storage, False, "a plain ndarray is an alias of an array with queued writes")
    queue.retained_bytes += layout.size * layout.itemsize
    return view_of_ndarray(cnp.PyArray_NewCopy(view.storage.owner, cnp.NPY_KEEPORDER), False)


cdef Constant constant_of(value, int code):
    """The scalar in the given type, or None if NumPy would not take it so."""
    cdef Constant constant = Constant.__new__(Constant)
    cdef cnp.ndarray converted
    constant.code = code
    try:
        if (code == FLOAT64 or code == FLOAT32) and (isinstance(value, float) or type(value) is int):
            if code == FLOAT64:
                (<double*>constant.bits)[0] = <double>value
            else:
                (<float*>constant.bits)[0] = <float><double>value
            return constant
        if code == INT64 and type(value) is int:
            constant.bits[0] = <long long>value
            return constant
        if code == BOOL and type(value) is int:  # NumPy takes it for an int64 first
            value = <long long>value
        token = enter_quiet()
        try:
            converted = np.array(value, dtype_of(code))
        finally:
            leave_quiet(token)
    except (OverflowError, TypeError, ValueError):
        return None
    memcpy(constant.bits, converted.data, itemsize_of(code))
    return constant
