# Part of core.pyx: making arrays, and the ways in which NumPy's memory enters and leaves them.

cdef Py_ssize_t writes_so_far = 0       # to existing arrays; while it stands still, every array keeps its values
cdef Py_ssize_t public_arrays = 0, public_arrays_ever = 0
cdef tuple no_arguments = ()


cdef Py_ssize_t public_arrays_alive() noexcept:
    return public_arrays


cdef Py_ssize_t public_arrays_made() noexcept:
    return public_arrays_ever


cdef void note_write() noexcept:
    global writes_so_far
    writes_so_far += 1


def write_count():
    return writes_so_far


cdef Array new_handle(bint public, bint scalar):
    global public_arrays, public_arrays_ever
    cdef type cls = ndarray_class if public else scalar_stand_in_class if scalar else stand_in_class
    cdef Array array = <Array>instantiate(<PyTypeObject*>cls, <PyTypeObject*>Array, no_arguments)
    array.public, array._scalar = public, scalar
    public_arrays += public
    public_arrays_ever += public
    return array


cdef Array new_array(View view, bint public, bint scalar):
    cdef Array array = new_handle(public, scalar)
    bind(array, view)
    return array


cdef Array new_view(Array parent, Py_ssize_t offset, Layout layout):
    cdef Array array = new_array(make_view(parent.view.storage, offset, layout), parent.public, False)
    array._readonly = parent._readonly
    return array


cdef void bind(Array array, View view) noexcept:
    cdef Storage old
    if view is not None:
        view.storage.handles += 1
    if array.view is not None:
        old = array.view.storage
        old.handles -= 1
        if old.handles == 0 and old.data != NULL and use_pending(old):
            old.queue.retained_bytes += bytes_of(old)
    array.view = view


cdef View view_of(Array array):
    if array.view is None:
        if array._selection is None:
            raise TypeError(f"{type(array).__name__} was not initialised; make arrays with nd.array")
        bind(array, view_of(<Array?>array._selection.resolve()))
        array._selection = None
    return array.view


def deferred_selection(selection, Array like):
    """An array whose shape is unknown until `selection.resolve()` is called, at the first use that needs it."""
    cdef Array array = new_handle(like.public, False)
    array._selection = selection
    return array


cdef inline bint is_plain_ndarray(object value) noexcept:
    return type(value) is ndarray or type(value) is memmap


cdef View lent_view(cnp.ndarray array):
    """The view that an ndarray is, if we gave its memory out; otherwise None."""
    cdef PyObject* base = cnp.PyArray_BASE(array)
    cdef Storage storage
    cdef Layout layout
    while base != NULL:  # np.asarray of one of our arrays goes through a memoryview
        if cnp.PyArray_Check(<object>base):
            base = cnp.PyArray_BASE(<cnp.ndarray>base)
        elif type(<object>base) is memoryview:
            base = exporter_of(<object>base)
        else:
            break
    if base == NULL or type(<object>base) is not Lease:
        return None
    storage, layout = (<Lease>base).storage, layout_of_ndarray(array)
    return make_view(storage, array.data - storage.data, layout)


cdef Array wrap(cnp.ndarray source, bint public, bint private):
    """Shares an ndarray's memory. `private` promises that nothing else will touch it."""
    cdef View view = lent_view(source)
    cdef Array array = new_array(view_of_ndarray(source, not private) if view is None else view, public, False)
    array._readonly = not cnp.PyArray_ISWRITEABLE(source)
    return array


def share(cnp.ndarray source not None):
    """An NDArray on the ndarray's memory."""
    return wrap(source, True, False)


def adopt(source, bint public=True):
    """An NDArray, or a stand-in, that takes over a fresh ndarray, which nothing else may touch afterwards."""
    return wrap(np.asarray(source), public, True)


def as_public(Array array not None):
    """An NDArray on the same view."""
    if array.public:
        return array
    cdef Array twin = new_array(view_of(array), True, array._scalar)
    twin._readonly = array._readonly
    return twin


def new_like(Array like, shape, dtype, order=None):
    """An uninitialised array that has no memory yet. `order` lists its axes from slowest to fastest."""
    cdef Py_ssize_t lengths[<int>MAX_DIMS]
    cdef int axes[<int>MAX_DIMS]
    cdef int axis, ndim = len(shape)
    cdef bint public = like is None or like.public
    cdef cnp.dtype descriptor = np.dtype(dtype)
    if type_code(descriptor) == FOREIGN or ndim > MAX_DIMS or min(shape, default=0) < 0:
        order = list(range(ndim) if order is None else order)
        return wrap(np.empty([shape[axis] for axis in order], descriptor).transpose(np.argsort(order)), public, True)
    for axis in range(ndim):
        lengths[axis], axes[axis] = shape[axis], axis if order is None else order[axis]
    cdef Layout layout = dense_layout(descriptor, ndim, lengths, axes)
    check_plausible(layout)
    return new_array(lazy_view(layout), public, False)


def empty_stand_in():
    """One to make others like."""
    return new_handle(False, False)


def positions(Array like, Py_ssize_t length, dtype):
    """0, 1, 2 and so on, as int64 or float64. They are counted inside the pass that uses them."""
    cdef Array result = new_like(like, (length,), dtype)
    cdef Layout layout = result.view.layout
    cdef Opcode opcode = named["arange"].at(layout.dtype, layout.dtype)
    current_queue().push(make_node(opcode, (counting_view(layout),), result.view, layout))
    return result


cdef Py_ssize_t implausible_bytes = 16 * physical_memory()


cdef inline int check_plausible(Layout layout) except -1:
    # A temporary need not fit in memory, but one this far beyond it is a mistake, best reported at its line.
    if layout.high > implausible_bytes:
        raise MemoryError(f"unable to allocate {layout.high / 2**30:.1f} GiB for an array with shape "
                          f"{layout.shape_tuple} and data type {layout.dtype}")
    return 0


cdef cnp.ndarray export(Array array, bint writing, object reason):
    """The array as an ndarray. Unless `writing`, the caller drops it before any other op."""
    global writes_so_far
    cdef View view = view_of(array)
    writing = writing and not array._scalar
    current_queue().settle(view.storage, writing, reason)
    writes_so_far += writing
    return lend(view, not array._readonly)


cdef object plain(Array array, bint writing, object reason):
    """What the array stands for: an ndarray or a NumPy scalar."""
    return element_of(view_of(array), reason) if array._scalar else export(array, writing, reason)


cdef object element_of(View view, object reason):
    """The NumPy scalar in a view with no axes."""
    current_queue().settle(view.storage, False, reason)
    if view.layout.code == FOREIGN:
        return lend(view, False)[()]
    materialise(view.storage)
    return PyArray_Scalar(view.storage.data + view.offset, view.layout.dtype, NULL)


cpdef object release(Array array):
    """The ndarray, or NumPy scalar, to give the user for good. A whole result owns its data, as NumPy's would."""
    if array._scalar:
        return plain(array, False, "the result is returned")
    cdef View view = view_of(array)
    cdef Storage storage = view.storage
    current_queue().settle(storage, True, "the result is returned")
    materialise(storage)
    cdef bint whole = not storage.wrapped and view.offset == 0 and not array._readonly and (
        view.layout is storage.layout or view.layout.dtype is storage.layout.dtype
        and same_layout(view.layout, storage.layout))
    storage.wrapped = True
    return storage.owner if whole else array_at(storage.data + view.offset, view.layout, not array._readonly,
                                                storage.owner)


def as_result(Array array not None):
    """A new result as NumPy gives it, which is a scalar if it has no axes."""
    return new_array(view_of(array), array.public, True) if view_of(array).layout.ndim == 0 else array


def as_array(Array array not None):
    """A new result as an array, even if it has no axes."""
    return new_array(array.view, array.public, False) if array._scalar else array
