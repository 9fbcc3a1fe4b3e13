# Part of core.pyx: what user code holds in place of an array. It may be written into, although values never change.
#
# A write gives the tracer a new value. A view remembers how it was taken from its parent: a write into it becomes a
# write into each ancestor in turn, and it is taken afresh when it is read after a write to any of its relatives.

@cython.final
@cython.no_gc
cdef class Memory:
    """Stands for the buffer that an array and its views would share."""
    cdef long long writes
    cdef bint c_order   # as it was before any write, since the values that writes make may be laid out anew


cdef class Traced:
    """The state of a `Tracer`. With no tape it is a constant that can still be written into."""
    cdef tuple shape
    cdef readonly cnp.dtype dtype
    cdef object _value
    cdef readonly Tape _tape
    cdef readonly Py_ssize_t _slot
    cdef public bint _is_scalar     # like a NumPy scalar, which `+=` replaces instead of changing
    cdef public bint _is_weak       # like a Python number, which takes its dtype from the other operand
    cdef public object _labels      # the axes of the pandas object that it was computed from
    cdef bint _is_sole_reader       # of its value, so a write may reuse that memory; any other use ends it
    cdef Memory _memory
    cdef readonly Traced _parent    # of a view, which was taken
    cdef Index _index               # by this index,
    cdef object _take               # or by this function; by neither if NumPy might have copied
    cdef long long _writes_seen
    cdef bint _has_views
    cdef object _host               # a weak reference to the plain array that it stands for
    cdef object __weakref__

    def __init__(self, value):
        self._value, self.shape, self.dtype, self._slot = value, shape_of(value), dtype_of(value), -1
        self._is_scalar = not self.shape

    def _frozen(self):
        """A tracer of the present value, which later writes to this one leave alone."""
        return frozen(settled(self))

    def _unsettled_copy(self):
        return frozen(self)

    def _array(self):
        return in_engine_form(bottom_of(self))

    @property
    def _is_followed(self):
        return settled(self)._tape is not None

    @property
    def _host_array(self):
        return None if self._host is None else self._host()

    def _is_c_order(self):
        cdef bint keeps_layout = self._memory is None or not self._memory.writes or self._memory.c_order
        return keeps_layout and is_c_order(self)

    def _link(self, Traced parent not None, take):
        link(self, parent, None, take)

    def _get_shape(self):
        return self.shape

    def _set_shape(self, shape):
        """It becomes a view of what it was."""
        if self._has_views or self._host is not None:
            raise views.shape_was_set()
        cdef Traced before = frozen(settled(self)), after
        before._memory, before._parent, before._index = self._memory, self._parent, self._index
        before._take, before._writes_seen, before._is_scalar = self._take, self._writes_seen, False
        after = np.reshape(before, shape)
        hold(self, after)
        link(self, before, after._index, after._take)
        self.shape = after.shape

    def _assign(self, value):
        assign(self, plain_value(value))

    def _change(self, key, value, bint adds):
        change(self, index_of(key), operand_of(value), adds)

    def __getitem__(self, key):
        return item_of(self, key)

    def __setitem__(self, key, value):
        set_item_of(self, key, value)


cdef Traced new_traced(value, tuple shape, cnp.dtype dtype, Tape tape, Py_ssize_t slot):
    cdef Traced made = <Traced>Traced.__new__(tracer_class)
    made._value, made.shape, made.dtype, made._tape, made._slot = value, shape, dtype, tape, slot
    made._is_scalar = not shape
    return made


cdef inline Traced frozen(Traced traced):
    return new_traced(traced._value, traced.shape, traced.dtype, traced._tape, traced._slot)


cdef inline Traced settled(Traced traced):
    """Catches up with writes to the arrays that it is a view of, and leaves tapes that have closed."""
    traced._is_sole_reader = False
    if is_stale(traced):
        take_again(traced)
    while traced._tape is not None and not traced._tape.is_open:
        hold(traced, traced._value)
    return traced


cdef inline bint is_stale(Traced traced) noexcept:
    return traced._parent is not None and traced._writes_seen != traced._memory.writes


cdef int take_again(Traced traced) except -1:
    cdef list stale = [traced]
    while is_stale(traced._parent):
        traced = traced._parent
        stale.append(traced)
    for traced in reversed(stale):
        if traced._index is not None:
            hold(traced, part_of(traced._parent, traced._index))
        elif traced._take is None:
            raise views.unknown_sharing()
        else:
            hold(traced, plain_value(traced._take(frozen(settled(traced._parent)))))
        traced._writes_seen = traced._memory.writes
    return 0


cdef int hold(Traced traced, value) except -1:
    if is_traced(value):
        traced._tape, traced._slot, traced._value = (<Traced>value)._tape, (<Traced>value)._slot, (<Traced>value)._value
    else:
        traced._tape, traced._slot, traced._value = None, -1, value
    return 0


cpdef object bottom_of(value):
    """The value beneath all its tapes."""
    if is_traced(value):
        value = settled(<Traced>value)._value
        while is_traced(value):
            value = (<Traced>value)._value
    return value


cpdef object plain_value(value):
    """What it holds now, safe from later writes: a value, which is a tracer if an open tape is following it."""
    if not is_traced(value):
        return value
    return (<Traced>value)._value if settled(<Traced>value)._tape is None else frozen(<Traced>value)


cpdef Traced expose(value, bint as_scalar=False):
    """A value as a tracer of its own, which user code may write into."""
    if is_number(value):
        value = np.array(value)[()]
    cdef Traced made = frozen(settled(<Traced>value)) if is_traced(value) else new_traced(
        value, shape_of(value), dtype_of(value), None, -1)
    made._is_scalar = as_scalar
    return made


cdef inline Traced as_tracer(result):
    """For the result of a primitive, which nothing else holds."""
    return <Traced>result if is_traced(result) else new_traced(result, shape_of(result), dtype_of(result), None, -1)


# ---- views

cdef bint is_c_order(Traced traced) except -1:
    value = traced._value
    while is_traced(value):
        value = (<Traced>value)._value
    if is_ndarray(<PyObject*>value):
        return cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>value)
    return type(value) is not engine_class or view_of(<Array>value).layout.c_contiguous


cdef Memory memory_of(Traced traced):
    if traced._memory is None:
        traced._memory = Memory.__new__(Memory)
        traced._memory.c_order = is_c_order(traced)
    return traced._memory


cdef int link(Traced view, Traced parent, Index index, take) except -1:
    view._memory, view._is_scalar, parent._has_views = memory_of(parent), False, True
    view._parent, view._index, view._take, view._writes_seen = parent, index, take, view._memory.writes
    return 0


cdef object part_of(Traced traced, Index index):
    """The present value there. A checkpoint may keep the whole, which must then stay as it is."""
    cdef bint is_sole_reader = traced._is_sole_reader and not is_in_segment(traced)
    part = apply_one(new_part(index, traced._is_sole_reader), (traced,))
    traced._is_sole_reader = is_sole_reader
    return part


cdef bint is_in_segment(Traced traced) noexcept:
    while traced._tape is not None:
        if traced._tape.segment is not None and traced._slot < traced._tape.segment.start:
            return True
        if not is_traced(traced._value):
            break
        traced = <Traced>traced._value
    return False


cdef Traced item_of(Traced traced, key):
    if traced._labels is not None:
        labels.check_key(traced, key)
    cdef Index index = index_of(key)
    cdef Traced part = as_tracer(part_of(traced, index))
    if index.is_basic and (part.shape or index.has_ellipsis()):
        part._is_scalar = False
        if not traced._is_scalar:
            link(part, traced, index, None)
    return part


# ---- writing

cdef int set_item_of(Traced traced, key, value) except -1:
    cdef Index index = index_of(key)
    cdef Traced view = <Traced>value if is_traced(value) else None
    if view is not None and view._parent is traced and view._index is not None and index.is_basic \
            and view._index.items == index.items:
        return 0  # the second half of `x[i] += y`, whose first half has written through
    value = operand_of(value)
    mask = index.items[0] if len(index.items) == 1 else None
    if type(mask) is engine_class and mask.dtype.kind == "b" and mask.shape == traced.shape and not shape_of(value) \
            and traced.dtype.kind == c"f" and dtype_of(value).kind != c"c":  # with no look at the mask, it fuses
        return assign(traced, plain_value(traced._fitted(np.where(expose(mask), as_tracer(value), traced))))
    return change(traced, index, value, False)


cdef int change(Traced traced, Index index, value, bint adds) except -1:
    if is_traced(value):
        value = frozen(settled(<Traced>value))  # so that `x[::-1] = x` is no sole reader
    memory_of(traced)
    result = apply_one(new_change(index, adds, traced._is_sole_reader), (traced, value))
    if traced._parent is not None:
        return assign(traced, result)
    hold(traced, result)
    traced._memory.writes, traced._is_sole_reader = traced._memory.writes + 1, True
    if traced._host is not None:
        mirror(traced, index, bottom_of(part_of(traced, index) if adds else value))
    return 0


cdef int assign(Traced traced, value) except -1:
    """Makes `value`, which has this array's shape and dtype, its contents."""
    cdef Traced view
    while traced._parent is not None:
        view, traced = traced, traced._parent
        if view._index is not None and traced._parent is None:
            return change(traced, view._index, value, False)
        if view._index is not None:
            value = apply_one(new_change(view._index, False, False), (traced, value))
        else:
            value = plain_value(views.parent_after(frozen(settled(traced)), view._take, expose(value)))
    cdef Memory memory = memory_of(traced)
    hold(traced, value)
    traced._is_sole_reader, memory.writes = False, memory.writes + 1
    if traced._host is not None:
        mirror(traced, basic_index((Ellipsis,)), bottom_of(value))
    return 0


cdef int mirror(Traced traced, Index index, value) except -1:
    """A plain array that holds traced values always has their contents, for the code that needs only those."""
    cdef Follower follower = current_follower()
    host = traced._host()
    if host is None:
        return 0
    cdef tuple small = None if follower.is_awaited(<cnp.ndarray>host, True) else all_small((value,), 1)
    cdef tuple items = None if small is None else index.for_small()
    if items is not None:
        note_write()
        host[items] = small[0]
        return 0
    is_followed = follower.in_engine and follower.may_queue()
    target = follower.admit(host) if is_followed else host
    if isinstance(target, Array):
        core.as_public(target)[index.for_engine()] = in_engine_form(value)
    else:
        host[tuple([np.asarray(item) if type(item) is engine_class else item for item in index.items])] = value
    return 0


# ---- arithmetic

cdef Traced operate(Elementwise primitive, tuple operands, bint is_operator):
    cdef tuple values = PyTuple_New(len(operands))
    cdef Py_ssize_t place
    cdef bint any_weak = False, all_weak = is_operator
    axes = None
    for place in range(len(operands)):
        value = operands[place]
        if not (is_traced(value) or is_number(value)):
            value = operand_of(value)
        if is_traced(value):
            any_weak |= (<Traced>value)._is_weak
            all_weak &= (<Traced>value)._is_weak
            if (<Traced>value)._labels is not None:
                axes = labels.joint_axes(axes, (<Traced>value)._labels)
        elif not is_number(value):
            all_weak = False
        Py_INCREF(value)
        PyTuple_SET_ITEM(values, place, value)
    if any_weak and len(values) == 2 and dtype_of(values[0]) is not dtype_of(values[1]) and not all_weak:
        values = operations.with_weak_cast(values)
    cdef Traced result = as_tracer(apply_one(primitive, values))
    result._is_weak, result._labels = all_weak, axes
    return result


def elementwise(ufunc, tuple operands, bint is_operator=False):
    """The ufunc of the user's operands, as a tracer; None if the ufunc is not a plain op for them."""
    cdef Elementwise primitive = primitive_for(ufunc, operands)
    return None if primitive is None else operate(primitive, operands, is_operator)


cdef frozenset NOT_HOLOMORPHIC = frozenset({np.absolute, np.conjugate, np.sign})


cdef inline Elementwise primitive_for(ufunc, tuple operands):
    if len(operands) == 1 and ufunc in NOT_HOLOMORPHIC and not (
            is_traced(operands[0]) and (<Traced>operands[0]).dtype.kind != c"c"):
        return None
    return elementwise_for(ufunc)
