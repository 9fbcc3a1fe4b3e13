# Part of core.pyx: views, none of which reads or flushes anything.

cdef inline bint is_integer_index(object key) except -1:
    if type(key) is int:
        return True
    if isinstance(key, Array):
        return (<Array>key)._scalar and INT8 <= (<Array>key).view.layout.code <= UINT64
    return isinstance(key, np.integer) and not isinstance(key, np.timedelta64)


cdef Array basic_view(Array array, key, bint* element):
    """The view that integers, slices, None and Ellipsis select, or None for any other key, right or wrong."""
    cdef View view = view_of(array)
    cdef Layout layout = view.layout
    cdef tuple keys = <tuple>key if type(key) is tuple else (key,)
    cdef Py_ssize_t shape[<int>MAX_DIMS]
    cdef Py_ssize_t strides[<int>MAX_DIMS]
    cdef Py_ssize_t start, stop, step, length, offset = view.offset
    cdef int axis = 0, ndim = 0, used = 0, added = 0, ellipses = 0
    for item in keys:
        if item is None:
            added += 1
        elif item is Ellipsis:
            ellipses += 1
        elif type(item) is slice or is_integer_index(item):
            used += 1
        else:
            return None
    if used > layout.ndim or ellipses > 1 or layout.ndim + added > MAX_DIMS or array._scalar:
        return None
    for item in keys if ellipses else keys + (Ellipsis,):
        if item is None:
            shape[ndim], strides[ndim] = 1, 0
            ndim += 1
        elif item is Ellipsis:
            for _ in range(layout.ndim - used):
                shape[ndim], strides[ndim] = layout.shape[axis], layout.strides[axis]
                ndim, axis = ndim + 1, axis + 1
        elif type(item) is slice:
            PySlice_GetIndicesEx(item, layout.shape[axis], &start, &stop, &step, &length)
            if length <= 1:
                start, step = start if length else 0, 1
            offset += start * layout.strides[axis]
            shape[ndim], strides[ndim] = length, step * layout.strides[axis]
            ndim, axis = ndim + 1, axis + 1
        else:
            start = PyNumber_AsSsize_t(item, IndexError)
            if not -layout.shape[axis] <= start < layout.shape[axis]:
                raise IndexError(f"index {start} is out of bounds for axis {axis} with size {layout.shape[axis]}")
            offset += (start + layout.shape[axis] if start < 0 else start) * layout.strides[axis]
            axis += 1
    element[0] = ndim == 0 and not ellipses
    return new_view(array, offset, make_layout(layout.dtype, layout.code, ndim, shape, strides))


def reshaped(Array array not None, tuple lengths):
    """The C-order reshape as a view, or None if it needs a copy. The lengths must multiply to the size."""
    cdef Layout old = view_of(array).layout
    cdef Py_ssize_t shape[<int>MAX_DIMS]
    cdef Py_ssize_t strides[<int>MAX_DIMS]
    cdef Py_ssize_t available = 1, stride = old.itemsize  # the evenly spaced elements not yet given to a new axis
    cdef int axis, source = old.ndim - 1, ndim = len(lengths)
    if ndim > MAX_DIMS:
        raise ValueError(f"maximum supported dimension for an ndarray is currently {<int>MAX_DIMS}, found {ndim}")
    for axis in range(ndim - 1, -1, -1):
        shape[axis] = lengths[axis]
        while old.size and available % shape[axis]:
            if old.shape[source] != 1:
                if available == 1:
                    stride = old.strides[source]
                elif old.strides[source] != stride * available:
                    return None
                available *= old.shape[source]
            source -= 1
        strides[axis] = stride
        stride *= max(shape[axis], 1)
        available //= max(shape[axis], 1)
    return new_view(array, array.view.offset, make_layout(old.dtype, old.code, ndim, shape, strides))


def span_of(Array array not None):
    """A vector over all the memory that a non-empty array reaches, and the place of its first element in that."""
    cdef View view = view_of(array)
    cdef Layout layout = view.layout
    cdef Py_ssize_t length = (layout.high - layout.low) // layout.itemsize
    return (new_view(array, view.offset + layout.low, dense_layout(layout.dtype, 1, &length, NULL)),
            -layout.low // layout.itemsize)


# Pages that are never touched, and give arrays with no memory an address. The second lot cannot even be read.
cdef list blanks = [np.zeros(64, np.uint8), np.zeros(0, np.uint8)]


cdef cnp.ndarray zero_pages(Py_ssize_t size, bint trapping=False):
    if (<cnp.ndarray>blanks[trapping]).shape[0] < max(size, 1):
        try:
            blanks[trapping] = np.frombuffer(
                mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE, 0 if trapping else mmap.PROT_READ), np.uint8)
        except OSError as error:
            raise MemoryError(f"no address space for an array of {size} bytes") from error
    return <cnp.ndarray>blanks[trapping]


cdef cnp.ndarray phantom(View view):
    """A read-only ndarray with the view's layout and meaningless contents."""
    cdef Storage storage = view.storage
    if storage.data != NULL:
        return array_at(storage.data + view.offset, view.layout, False, storage.owner)
    cdef cnp.ndarray pages = zero_pages(bytes_of(storage))
    return array_at(pages.data + view.offset, view.layout, False, pages)


def outline(Array array not None):
    """An ndarray with the array's shape, strides and dtype, for NumPy functions that look at nothing else."""
    return phantom(view_of(array))


def view_through(Array array not None, function, /, *args, **kwargs):
    """`function(array, *args, **kwargs)` for a NumPy function that only ever returns views, or sequences of them."""
    cdef View view = view_of(array)
    cdef cnp.ndarray source = phantom(view)
    result = function(source, *args, **kwargs)
    if result is source:
        return array
    views = [new_view(array, view.offset + ((<cnp.ndarray?>part).data - source.data if part.size else 0),
                      layout_of_ndarray(part))
             for part in ((result,) if isinstance(result, ndarray) else result)]
    return views[0] if isinstance(result, ndarray) else type(result)(views)
