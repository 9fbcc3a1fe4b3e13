# Part of small.pyx: basic indices, and short gathers.

cdef enum:
    SHORT_MASK = 200    # `compaction` is quicker for a longer one


cdef inline bint read_index(PyObject* item, bint numpy_integers, long long* number) noexcept:
    if is_short_int(item):
        number[0] = short_int_of(item)
        return True
    cdef int kind = WEAK_INT if type(<object>item) is int else kind_of_number(item) if numpy_integers else FOREIGN
    return (kind == WEAK_INT or INT8 <= kind <= UINT64) and read_integer(item, kind, number)


cdef inline bint read_bound(PyObject* bound, long long default, bint numpy_integers, long long* number) noexcept:
    number[0] = default
    return bound == <PyObject*>None or read_index(bound, numpy_integers, number)


cdef bint locate(Part* part, const Strided* array, PyObject* key, bint numpy_integers) noexcept:
    """Whether it is a correct basic index. Without `numpy_integers`, the values of NumPy scalars are not read."""
    cdef bint is_tuple = type(<object>key) is tuple
    cdef PyObject** items = PySequence_Fast_ITEMS(<object>key) if is_tuple else &key
    cdef Py_ssize_t place, later, skipped, count = len(<tuple>key) if is_tuple else 1
    cdef Py_ssize_t first, last
    cdef long long start, stop, step
    cdef char* data = array.data
    cdef int axis = 0, ndim = 0
    cdef bint had_ellipsis = False
    cdef PySliceObject* bounds
    for place in range(count + 1):
        if place == count or items[place] == <PyObject*>Ellipsis:
            skipped = array.ndim - axis
            for later in range(place + 1, count):
                skipped -= items[later] != <PyObject*>None
            if place < count and had_ellipsis or skipped < 0 or ndim + skipped > DIRECT_DIMS:
                return False
            had_ellipsis |= place < count
            for later in range(skipped):
                part.shape[ndim], part.strides[ndim] = array.shape[axis], array.strides[axis]
                ndim, axis = ndim + 1, axis + 1
        elif ndim == DIRECT_DIMS:
            return False
        elif items[place] == <PyObject*>None:
            part.shape[ndim], part.strides[ndim] = 1, 0
            ndim += 1
        elif axis == array.ndim:
            return False
        elif type(<object>items[place]) is slice:
            bounds = <PySliceObject*>items[place]
            if not (read_bound(bounds.step, 1, numpy_integers, &step) and step and -(1 << 30) < step < 1 << 30
                    and read_bound(bounds.start, 0 if step > 0 else INT64_MAX, numpy_integers, &start)
                    and read_bound(bounds.stop, INT64_MAX if step > 0 else INT64_MIN, numpy_integers, &stop)):
                return False
            first, last = start, stop
            part.shape[ndim] = PySlice_AdjustIndices(array.shape[axis], &first, &last, step)
            if part.shape[ndim] == 0:
                first, step = 0, 1
            data += first * array.strides[axis]
            part.strides[ndim] = step * array.strides[axis]
            ndim, axis = ndim + 1, axis + 1
        elif read_index(items[place], numpy_integers, &start) and -array.shape[axis] <= start < array.shape[axis]:
            data += (start + array.shape[axis] if start < 0 else start) * array.strides[axis]
            axis += 1
        else:
            return False
    part.array = Strided(data, &part.shape[0], &part.strides[0], ndim, array.code)
    part.is_element = ndim == 0 and not had_ellipsis
    return True


ctypedef fused integer:
    int32_t
    uint32_t
    int64_t


cdef inline void copy_item(char* target, const char* source, Py_ssize_t size) noexcept:
    if size == 8:
        memcpy(target, source, 8)
    elif size == 4:
        memcpy(target, source, 4)
    else:
        memcpy(target, source, size)


cdef bint take_rows(char* out, const Strided* array, Py_ssize_t row_bytes, const integer* places,
                    Py_ssize_t count) noexcept:
    cdef Py_ssize_t i, place, length = array.shape[0], stride = array.strides[0]
    cdef const char* data = array.data
    for i in range(count):
        place = places[i]
        if <size_t>place >= <size_t>length:
            if not -length <= place < 0:
                return False
            place += length
        copy_item(out + i * row_bytes, data + place * stride, row_bytes)
    return True


cdef object gather(const Strided* array, PyObject* key, Py_ssize_t limit):
    """`array[key]` for an ndarray of integers, or for a mask of the whole of a contiguous array; or None."""
    cdef Strided index, out
    cdef Py_ssize_t shape[2 * <int>DIRECT_DIMS]
    cdef Py_ssize_t count, width = 1
    cdef int axis
    if not (describe_array(&index, key) and index.ndim and array.ndim and is_c_contiguous(&index)):
        return None
    count = size_of(&index)
    if index.code == BOOL:
        return compress(array, &index, count) if count < min(limit, SHORT_MASK) else None
    memcpy(shape, index.shape, index.ndim * sizeof(Py_ssize_t))
    for axis in range(1, array.ndim):
        shape[index.ndim + axis - 1], width = array.shape[axis], width * array.shape[axis]
    if not (0 < <double>count * width < limit and is_c_contiguous(array, 1)
            and (index.code == INT64 or index.code == INT32 or index.code == UINT32)):
        return None
    result = new_result(&out, array.code, index.ndim + array.ndim - 1, shape)
    width *= itemsizes[array.code]
    if index.code == INT64:
        return result if take_rows(out.data, array, width, <int64_t*>index.data, count) else None
    if index.code == INT32:
        return result if take_rows(out.data, array, width, <int32_t*>index.data, count) else None
    return result if take_rows(out.data, array, width, <uint32_t*>index.data, count) else None


cdef object compress(const Strided* array, const Strided* mask, Py_ssize_t count):
    cdef Py_ssize_t i = 0, kept = 0, chosen = 0, size = itemsizes[array.code]
    cdef Strided out
    cdef int axis
    if mask.ndim != array.ndim or not is_c_contiguous(array):
        return None
    for axis in range(mask.ndim):
        if mask.shape[axis] != array.shape[axis]:
            return None
    for i in range(count):
        chosen += mask.data[i] != 0
    result = new_result(&out, array.code, 1, &chosen)
    i = 0
    while kept < chosen and i < count:  # every item is stored, so a ragged mask costs no mispredictions
        copy_item(out.data + kept * size, array.data + i * size, size)
        kept, i = kept + (mask.data[i] != 0), i + 1
    return result
