# Part of core.pyx: the Array type's operators, protocols and metadata. Its other methods are in methods.py.

@cython.final
cdef class Operator:
    cdef object ufunc, python, python_in_place

    def __init__(self, ufunc, python, python_in_place=None):
        self.ufunc, self.python, self.python_in_place = ufunc, python, python_in_place

    cdef object unary(self, Array operand):
        result = call_ufunc(self.ufunc, (operand,))
        if result is declined:
            return run_in_numpy(self.python, (operand,), None, why_declined, False, True)
        return result

    cdef object binary(self, left, right):
        result = decline("a scalar meets a sequence") if scalar_and_sequence(left, right) \
            else call_ufunc(self.ufunc, (left, right))
        if result is not declined:
            return result
        why = why_declined
        if why is not None and (is_symbol(left) or is_symbol(right)):
            return NotImplemented
        # Through the operator, not the ufunc, so that other types get the say that they have with an ndarray.
        return run_in_numpy(self.python, (left, right), None, why, why is not None, True)

    cdef object in_place(self, Array target, other):
        if target._scalar:
            return self.binary(target, other)
        result = call_ufunc(self.ufunc, (target, other), target)
        if result is not declined:
            return result
        why = why_declined
        if is_symbol(other):  # NotImplemented would rebind the name, and the target's aliases would miss the write
            return other.__array_ufunc__(self.ufunc, "__call__", target, other, out=(target,))
        return run_in_numpy(self.python_in_place, (target, other), None, why)


cdef inline bint scalar_and_sequence(left, right) noexcept:
    if type(left) is list or type(left) is tuple:
        return (<Array>right)._scalar
    return (type(right) is list or type(right) is tuple) and (<Array>left)._scalar


cdef Operator ADD = Operator(np.add, operator.add, operator.iadd)
cdef Operator SUBTRACT = Operator(np.subtract, operator.sub, operator.isub)
cdef Operator MULTIPLY = Operator(np.multiply, operator.mul, operator.imul)
cdef Operator DIVIDE = Operator(np.divide, operator.truediv, operator.itruediv)
cdef Operator FLOOR_DIVIDE = Operator(np.floor_divide, operator.floordiv, operator.ifloordiv)
cdef Operator REMAINDER = Operator(np.remainder, operator.mod, operator.imod)
cdef Operator BITWISE_AND = Operator(np.bitwise_and, operator.and_, operator.iand)
cdef Operator BITWISE_OR = Operator(np.bitwise_or, operator.or_, operator.ior)
cdef Operator BITWISE_XOR = Operator(np.bitwise_xor, operator.xor, operator.ixor)
cdef Operator LEFT_SHIFT = Operator(np.left_shift, operator.lshift, operator.ilshift)
cdef Operator RIGHT_SHIFT = Operator(np.right_shift, operator.rshift, operator.irshift)
cdef Operator POWER = Operator(np.power, operator.pow, operator.ipow)
cdef Operator NEGATIVE = Operator(np.negative, operator.neg), POSITIVE = Operator(np.positive, operator.pos)
cdef Operator ABSOLUTE = Operator(np.absolute, operator.abs), INVERT = Operator(np.invert, operator.invert)
cdef list comparisons = [  # in the order of Py_LT to Py_GE
    Operator(np.less, operator.lt), Operator(np.less_equal, operator.le), Operator(np.equal, operator.eq),
    Operator(np.not_equal, operator.ne), Operator(np.greater, operator.gt), Operator(np.greater_equal, operator.ge),
]
cdef object square = np.square, square_root = np.sqrt, reciprocal = np.reciprocal


cdef object special_power(Array base, exponent, Array out):
    """NumPy's operator calls other ufuncs for three exponents, with other dtypes and special values. Else DECLINED."""
    if base._scalar:
        return declined
    if type(exponent) is int and exponent == 2:
        return call_ufunc(square, (base,), out)
    if type(exponent) is float and exponent == 0.5 and base.dtype.kind in "fc":
        return call_ufunc(square_root, (base,), out)
    if type(exponent) is int and exponent == -1 and base.dtype.kind in "fc":
        return call_ufunc(reciprocal, (base,), out)
    return declined


cdef bint has_buffer_format(cnp.ndarray array) except -1:
    """Whether NumPy would read the same dtype back. Raw bytes, titles and padding at the end are lost."""
    try:
        return np.asarray(memoryview(array)).dtype == array.dtype
    except (RuntimeError, ValueError):
        return False


@cython.no_gc
cdef class Array:
    """The compiled base of NDArray and of stand-ins."""

    def __dealloc__(self):
        global public_arrays
        public_arrays -= self.public
        bind(self, None)

    @property
    def shape(self):
        """The length of each axis. Assigning to it reshapes in place, as for an ndarray."""
        cdef Layout layout = view_of(self).layout
        return as_tuple(layout.shape, layout.ndim)

    @shape.setter
    def shape(self, shape):
        hooks.set_shape(self, shape)

    @property
    def strides(self):
        """The bytes from one element to the next along each axis."""
        cdef Layout layout = view_of(self).layout
        return as_tuple(layout.strides, layout.ndim)

    @property
    def dtype(self):
        """The type of the elements."""
        return self._selection.dtype if self._selection is not None else view_of(self).layout.dtype

    @property
    def ndim(self):
        """The number of axes."""
        return view_of(self).layout.ndim

    @property
    def size(self):
        """The number of elements."""
        return view_of(self).layout.size

    @property
    def _public(self):
        return self.public

    @property
    def _view(self):
        return view_of(self)

    @property
    def _layout(self):
        return view_of(self).layout

    @property
    def _byte_offset(self):
        return view_of(self).offset

    @property
    def _volatile(self):
        return current_queue().is_volatile(view_of(self).storage)

    @property
    def _memory_is_writeable(self):
        cdef cnp.ndarray owner = view_of(self).storage.owner
        return not self._scalar and (owner is None or cnp.PyArray_ISWRITEABLE(owner))

    @property
    def _base(self):
        """The array that owns the memory, or None if this one does."""
        cdef View view = view_of(self)
        if view.layout is view.storage.layout:
            return None
        return new_view(self, 0, view.storage.layout)

    def _become(self, Array other not None):
        bind(self, view_of(other))

    def _export(self, reason="NumPy was given the memory"):
        """The array as an ndarray that shares its memory."""
        return export(self, True, reason)

    def _pin(self):
        """As _export, for callers who may keep a raw address, so that the memory is never trusted again."""
        exported = export(self, True, "the address of the memory was taken")
        self.view.storage.exports += 1
        return exported

    def _value(self, reason="Python needs the value"):
        """The ndarray or scalar that this stands for, to be read and dropped at once."""
        return plain(self, False, reason)

    def __len__(self):
        cdef Layout layout = view_of(self).layout
        if layout.ndim == 0:
            raise TypeError("len() of unsized object")
        return layout.shape[0]

    def __getitem__(self, key):
        item = item_at_once(self, key)
        if item is not None:
            return item
        cdef bint element = False
        cdef Array part = basic_view(self, key, &element)
        if part is None:
            return hooks.get_advanced(self, key)
        if element and part.view.layout.code == FOREIGN:  # a structured element can be written through
            return export(part, True, "Python needs an element")[()]
        return element_of(part.view, "Python needs an element") if element else part

    def __setitem__(self, key, value):
        if store_at_once(self, key, value):
            return
        cdef bint element = False
        cdef Array part = None if self._scalar else basic_view(self, key, &element)
        if part is None:
            hooks.set_advanced(self, key, value)
        elif element and ready(current_queue(), part.view, True):
            export(part, True, None)[()] = plain(value, False, "Python needs the value") \
                if isinstance(value, Array) else value
        elif assign(part, value) is declined:
            run_in_numpy(operator.setitem, (part, () if element else Ellipsis, value), None, why_declined)

    def __delitem__(self, key):
        raise ValueError("cannot delete array elements")

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        cdef cnp.ndarray exported = export(self, True, "NumPy was given the memory, as by np.asarray")
        # NumPy tries a buffer first, and `__array__` only if there is none.
        if flags & PyBUF_FORMAT and cnp.PyArray_TYPE(exported) == cnp.NPY_VOID and not has_buffer_format(exported):
            raise BufferError(f"no buffer format describes dtype {exported.dtype}; use the array's numpy()")
        # np.frombuffer and np.ndarray ask for plain bytes, release them at once, and keep only this handle.
        if self._scalar and flags & PyBUF_FORMAT:
            exported = exported.copy()
        elif self._scalar:
            exported.flags.writeable = False
        elif flags & PyBUF_WRITABLE and not flags & PyBUF_FORMAT:
            self.lent = self.lent or {}
            self.lent[self.view.storage] = exported
        cdef Py_buffer own  # what it points at lives as long as the ndarray
        PyObject_GetBuffer(exported, &own, flags)
        buffer.obj, buffer.buf, buffer.len, buffer.readonly = exported, own.buf, own.len, own.readonly
        buffer.format, buffer.itemsize, buffer.ndim = own.format, own.itemsize, own.ndim
        buffer.shape, buffer.strides, buffer.suboffsets, buffer.internal = own.shape, own.strides, NULL, NULL
        PyBuffer_Release(&own)

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        if kwargs or method != "__call__" or ufunc.nout != 1 or ufunc.signature is not None:
            return hooks.general_ufunc(ufunc, method, inputs, kwargs)
        result = call_ufunc(ufunc, inputs) if len(inputs) < MAX_OPERANDS else decline("it has too many operands")
        if result is not declined:
            return result
        why = why_declined
        if why is not None and any_symbol(map(type, inputs)):
            return NotImplemented
        return run_in_numpy(ufunc, inputs, None, why, why is not None, True)

    def __array_function__(self, function, types, tuple args, dict kwargs):
        result = reduce_plainly(function, args, kwargs)
        if result is None:
            result = call_at_once(shortcuts.get(function), self, args, kwargs)
        if result is not None:
            return result
        return NotImplemented if any_symbol(types) else hooks.call_function(function, args, kwargs, self)

    def sum(self, *args, **kwargs):
        """As `numpy.ndarray.sum`."""
        result = SUM.of(self, args, kwargs)
        return self._sum(*args, **kwargs) if result is None else result

    def mean(self, *args, **kwargs):
        """As `numpy.ndarray.mean`."""
        result = MEAN.of(self, args, kwargs)
        return self._mean(*args, **kwargs) if result is None else result

    def max(self, *args, **kwargs):
        """As `numpy.ndarray.max`."""
        result = MAX.of(self, args, kwargs)
        return self._max(*args, **kwargs) if result is None else result

    def min(self, *args, **kwargs):
        """As `numpy.ndarray.min`."""
        result = MIN.of(self, args, kwargs)
        return self._min(*args, **kwargs) if result is None else result

    def _at_once(self, method, tuple args, dict kwargs):
        """The result of one of ndarray's methods on the direct path, or None."""
        return call_at_once(shortcuts.get(method), self, (self,) + args, kwargs)

    def _product_at_once(self, left, right):
        return call_at_once(matmul, self, (left, right), None)

    def __float__(self):
        return float(plain(self, False, "Python needs the value"))

    def __hash__(self):
        return hash(plain(self, False, "Python needs the value") if self._scalar else phantom(view_of(self)))

    def __richcmp__(self, other, int comparison):
        return (<Operator>comparisons[comparison]).binary(self, other)

    def __neg__(self):
        return NEGATIVE.unary(self)

    def __pos__(self):
        return POSITIVE.unary(self)

    def __abs__(self):
        return ABSOLUTE.unary(self)

    def __invert__(self):
        return INVERT.unary(self)

    def __pow__(self, other, modulus):
        if modulus is not None:
            return NotImplemented
        result = special_power(self, other, None)
        return POWER.binary(self, other) if result is declined else result

    def __rpow__(self, other, modulus):
        return POWER.binary(other, self) if modulus is None else NotImplemented

    def __ipow__(self, other):
        result = special_power(self, other, self)
        return POWER.in_place(self, other) if result is declined else result

    def __add__(self, other):
        return ADD.binary(self, other)

    def __radd__(self, other):
        return ADD.binary(other, self)

    def __iadd__(self, other):
        return ADD.in_place(self, other)

    def __sub__(self, other):
        return SUBTRACT.binary(self, other)

    def __rsub__(self, other):
        return SUBTRACT.binary(other, self)

    def __isub__(self, other):
        return SUBTRACT.in_place(self, other)

    def __mul__(self, other):
        return MULTIPLY.binary(self, other)

    def __rmul__(self, other):
        return MULTIPLY.binary(other, self)

    def __imul__(self, other):
        return MULTIPLY.in_place(self, other)

    def __truediv__(self, other):
        return DIVIDE.binary(self, other)

    def __rtruediv__(self, other):
        return DIVIDE.binary(other, self)

    def __itruediv__(self, other):
        return DIVIDE.in_place(self, other)

    def __floordiv__(self, other):
        return FLOOR_DIVIDE.binary(self, other)

    def __rfloordiv__(self, other):
        return FLOOR_DIVIDE.binary(other, self)

    def __ifloordiv__(self, other):
        return FLOOR_DIVIDE.in_place(self, other)

    def __mod__(self, other):
        return REMAINDER.binary(self, other)

    def __rmod__(self, other):
        return REMAINDER.binary(other, self)

    def __imod__(self, other):
        return REMAINDER.in_place(self, other)

    def __and__(self, other):
        return BITWISE_AND.binary(self, other)

    def __rand__(self, other):
        return BITWISE_AND.binary(other, self)

    def __iand__(self, other):
        return BITWISE_AND.in_place(self, other)

    def __or__(self, other):
        return BITWISE_OR.binary(self, other)

    def __ror__(self, other):
        return BITWISE_OR.binary(other, self)

    def __ior__(self, other):
        return BITWISE_OR.in_place(self, other)

    def __xor__(self, other):
        return BITWISE_XOR.binary(self, other)

    def __rxor__(self, other):
        return BITWISE_XOR.binary(other, self)

    def __ixor__(self, other):
        return BITWISE_XOR.in_place(self, other)

    def __lshift__(self, other):
        return LEFT_SHIFT.binary(self, other)

    def __rlshift__(self, other):
        return LEFT_SHIFT.binary(other, self)

    def __ilshift__(self, other):
        return LEFT_SHIFT.in_place(self, other)

    def __rshift__(self, other):
        return RIGHT_SHIFT.binary(self, other)

    def __rrshift__(self, other):
        return RIGHT_SHIFT.binary(other, self)

    def __irshift__(self, other):
        return RIGHT_SHIFT.in_place(self, other)
