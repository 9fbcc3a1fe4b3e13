# Part of core.pyx: running a call in NumPy.

@cython.final
@cython.freelist(8)
cdef class Fallback:
    cdef list lent          # (ndarray, Array)
    cdef bint public, found, writing
    cdef object reason

    cdef object unwrap(self, value, int depth):
        cdef Array array
        if isinstance(value, Array):
            array = <Array>value
            self.found = True
            self.public |= array.public
            for exported, known in self.lent:
                if known is array:
                    return exported
            exported = plain(array, self.writing, self.reason)
            if len(self.lent) < 32:
                self.lent.append((exported, array))
            return exported
        if is_plain_ndarray(value):
            if len(current_queue().visible):  # it may be an alias of an argument
                current_queue().settle(view_of_ndarray(value, True).storage, self.writing, self.reason)
            if len(self.lent) < 32:
                self.lent.append((value, value))
        elif (type(value) is tuple or type(value) is list) and depth < MAX_DIMS:
            items = [self.unwrap(item, depth + 1) for item in value]
            return items if type(value) is list else tuple(items)
        return value

    cdef object rewrap(self, result):
        """`result` has one reference of the caller's, so a count of one means that nothing else can reach it."""
        cdef cnp.ndarray array
        cdef PyObject* base
        cdef Py_ssize_t references = Py_REFCNT(result)
        if type(result) is ndarray:
            for exported, known in self.lent:
                if exported is result:
                    return known
            array = <cnp.ndarray>result
            if not self.public and type_code(array.descr) == FOREIGN:
                return result
            base = cnp.PyArray_BASE(array)
            return wrap(array, self.public, references == 1 and (
                owns_data(result) or base != NULL and Py_REFCNT(<object>base) == 1 and owns_data(<object>base)))
        if (type(result) is list or isinstance(result, tuple)) and references == 1 and len(result) \
                and cnp.PyArray_Check(result[0]):
            items = list(result)
            if type(result) is list:
                return [self.rewrap(item) for item in items]
            items = [self.rewrap(item) for item in items]
            return tuple(items) if type(result) is tuple else type(result)._make(items)
        return result


cdef inline bint owns_data(object value) noexcept:
    return cnp.PyArray_CheckExact(value) and cnp.PyArray_CHKFLAGS(<cnp.ndarray>value, cnp.NPY_ARRAY_OWNDATA)


cpdef object run_in_numpy(function, tuple args, dict kwargs=None, why=None, bint writing=True, bint lazy_scalar=False):
    """Calls a function on real arrays and wraps what it returns.

    `why` is None if the call is just too small to queue. With `lazy_scalar`, NDArrays give a 0-d NDArray rather
    than a NumPy scalar, as they would have from the queue.
    """
    cdef Fallback call = Fallback.__new__(Fallback)
    cdef Queue queue = current_queue()
    call.lent, call.writing, call.reason = [], writing, "NumPy needs the values"
    args = call.unwrap(args, 0)
    if kwargs:
        call.writing |= "out" in kwargs
        kwargs = {name: call.unwrap(value, 0) for name, value in kwargs.items()}
    if not call.found:  # our arrays are somewhere that we cannot reach, so dispatching again would never end
        function = getattr(function, "_implementation", function)
    if why is not None:
        count.fallbacks += 1
    if queue.trace is not None:
        queue.trace.fell_back(function, why)
    token = enter_quiet()
    try:
        result = function(*args, **kwargs) if kwargs else function(*args)
    finally:
        leave_quiet(token)
    if lazy_scalar and call.public and isinstance(result, generic) and type_code(result.dtype) != FOREIGN:
        return new_array(view_of_ndarray(np.array(result), False), True, True)
    return call.rewrap(result)


cdef bint is_symbol(object value) noexcept:
    """Graph values record ops on arrays themselves, so we must not convert them."""
    return _PyType_Lookup(Py_TYPE(value), "_records_ops") != NULL  # hasattr would build an exception


cpdef bint any_symbol(types) except -1:
    for cls in types:
        if isinstance(cls, type) and _PyType_Lookup(<PyTypeObject*>cls, "_records_ops") != NULL:
            return True
    return False


cdef bint too_small(Queue queue, Py_ssize_t size) noexcept:
    return size < tune.small_size and not queue.forced_depth


cdef bint ready(Queue queue, View view, bint writing) noexcept:
    return not queue.blocks(view.storage, writing)


def is_ready(Array array not None, bint writing=False):
    """Whether it can be read, or written, without running the queue."""
    return ready(current_queue(), view_of(array), writing)


def is_fresh(Array array not None):
    """Whether the latest op to use it is a queued one that writes it, so that a reader could share that pass."""
    cdef Storage storage = view_of(array).storage
    return write_pending(storage) and storage.last_use == storage.last_write


def is_same_view(Array a not None, Array b not None):
    return same_view(view_of(a), view_of(b))


def may_share(Array a not None, Array b not None):
    """False only if they certainly have no byte in common."""
    cdef View x = view_of(a), y = view_of(b)
    return may_overlap(x.storage, x.offset, x.layout, y.storage, y.offset, y.layout)


def is_unwritten_since(Array array not None, Array result not None):
    """Whether the op that reads `array` to make `result` is still queued here, and no later one writes `array`."""
    cdef Queue queue = current_queue()
    cdef Storage other, storage = view_of(array).storage, made = view_of(result).storage
    if made.queue is not queue or made.last_write <= queue.planned or storage.last_write > made.last_write:
        return False
    for other in queue.visible:
        if other.last_write > made.last_write and storages_overlap(storage, other):
            return False
    return True


def refusal(*values):
    """Why the engine should leave a call on these arrays to NumPy: a reason, None if it is too small, else False."""
    cdef Queue queue = current_queue()
    cdef View view
    cdef bint small = True
    for value in values:
        if isinstance(value, Array):
            view = view_of(<Array>value)
        elif is_plain_ndarray(value):
            view = view_of_ndarray(value, True)
        else:
            return f"an operand is a {type(value).__name__}"
        if view.layout.code == FOREIGN:
            return no_kernels_for(view.layout)
        if view.layout.size == 0:
            return None
        small &= too_small(queue, view.layout.size) and ready(queue, view, False)
    return None if small else "np.errstate acts on floating-point errors" if errors_watched() else False


cdef str no_kernels_for(Layout layout):
    if type_code(layout.dtype) != FOREIGN:
        return "the data are not aligned"
    return f"there are no kernels for dtype {layout.dtype}"
