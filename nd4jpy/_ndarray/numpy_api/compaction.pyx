"""`x[mask]` and `x[mask] = values` for ndarrays whose contents are in place.

NumPy mispredicts a branch at each run of true elements. Here a mask is read as words of 64 bits, whose set bits give
a batch of positions, and the items are then moved in a loop with no branch. Anything unusual goes to NumPy, which
therefore raises every error.
"""
cimport numpy as cnp
from cpython.pystate cimport PyThreadState
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memchr, memcpy

from nd4jpy._executioner.buffers.layout cimport MAX_DIMS
from nd4jpy._executioner.buffers.memory cimport allocate_dense

cdef extern from "Python.h":
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState* state)

cdef extern from "numpy/arrayobject.h":
    object PyArray_Empty(int ndim, Py_ssize_t* shape, cnp.dtype stolen, int fortran)

cdef extern from "mask_bits.h" nogil:
    uint64_t bits_at "nd_mask_bits"(const uint8_t* mask)
    size_t count_true "nd_mask_count"(const uint8_t* mask, size_t n)
    void prepare_places "nd_prepare_places"()
    int list_places "nd_list_places"(uint64_t bits, uint16_t first, uint16_t* places)
    int lowest_bit "__builtin_ctzll"(uint64_t bits)

cnp.import_array()
prepare_places()

cdef enum:
    WORD = 64               # elements of a mask that are read at once
    BATCH = 512             # positions that are found before their items are moved
    STRETCH = 65536         # elements whose positions fit in 16 bits
    PATTERN = 32            # bytes that are filled at once
    BRIEF = 32768           # bytes of an array, below which the GIL is kept

cdef object ndarray = cnp.ndarray
cdef tuple whole_axis = (slice(None),)


cdef struct Move:
    char* whole             # the array that the mask indexes, as items at a fixed stride
    char* packed            # the next of the chosen items
    Py_ssize_t stride, size
    Py_ssize_t step         # between packed items; 0 if one value is stored everywhere
    Py_ssize_t room         # packed items that are left, which holds even if another thread writes to the mask
    const char* pattern     # if the whole array is contiguous, that one value repeated; or NULL
    bint packing


cdef inline void move_sized(Move* move, const uint16_t* places, Py_ssize_t n, size_t size) noexcept nogil:
    cdef char* whole = move.whole
    cdef char* packed = move.packed
    cdef Py_ssize_t k, stride = move.stride, step = move.step
    if move.packing:
        for k in range(n):
            memcpy(packed + k * size, whole + places[k] * stride, size)
    else:
        for k in range(n):
            memcpy(whole + places[k] * stride, packed + k * step, size)


cdef void move_places(Move* move, const uint16_t* places, Py_ssize_t n) noexcept nogil:
    n = min(n, move.room)
    # A constant size turns each memcpy into a load and a store.
    if move.size == 1:
        move_sized(move, places, n, 1)
    elif move.size == 2:
        move_sized(move, places, n, 2)
    elif move.size == 4:
        move_sized(move, places, n, 4)
    elif move.size == 8:
        move_sized(move, places, n, 8)
    elif move.size == 16:
        move_sized(move, places, n, 16)
    elif move.size == 24:
        move_sized(move, places, n, 24)
    else:
        move_sized(move, places, n, move.size)
    move.packed += n * move.step
    move.room -= n


cdef inline void copy_sized(char* target, Py_ssize_t target_step, const char* source, Py_ssize_t source_step,
                            Py_ssize_t n, size_t size) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        memcpy(target + k * target_step, source + k * source_step, size)


cdef inline void fill(char* target, Py_ssize_t length, const char* pattern) noexcept nogil:
    cdef char held[PATTERN]
    cdef Py_ssize_t k
    memcpy(held, pattern, PATTERN)
    for k in range(length // PATTERN):
        memcpy(target + k * PATTERN, held, PATTERN)
    memcpy(target + length - PATTERN, held, PATTERN)


cdef void move_run(Move* move, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    cdef char* target = move.whole + start * move.stride
    cdef char* source = move.packed
    cdef Py_ssize_t target_step = move.stride, source_step = move.step
    if move.packing:
        target, target_step, source, source_step = source, source_step, target, target_step
    n = min(n, move.room)
    if target_step == source_step == move.size:
        memcpy(target, source, n * move.size)
    elif move.pattern != NULL and n * move.size >= PATTERN:
        fill(target, n * move.size, move.pattern)
    elif move.size == 1:
        copy_sized(target, target_step, source, source_step, n, 1)
    elif move.size == 2:
        copy_sized(target, target_step, source, source_step, n, 2)
    elif move.size == 4:
        copy_sized(target, target_step, source, source_step, n, 4)
    elif move.size == 8:
        copy_sized(target, target_step, source, source_step, n, 8)
    elif move.size == 16:
        copy_sized(target, target_step, source, source_step, n, 16)
    else:
        copy_sized(target, target_step, source, source_step, n, move.size)
    move.packed += n * move.step
    move.room -= n


cdef inline bint has_long_runs(uint64_t bits) noexcept nogil:
    """Whether it has at most three runs, one of them of sixteen or more. Each is then worth a copy of its own."""
    cdef uint64_t starts = bits & ~(bits << 1)
    cdef int k
    for k in range(4):
        bits &= bits >> (1 << k)
    for _ in range(3):
        starts &= starts - 1
    return (bits != 0) & (starts == 0)


cdef inline Py_ssize_t move_runs(Move* move, uint64_t bits, const uint8_t* mask, Py_ssize_t i,
                                 Py_ssize_t n) noexcept nogil:
    """Moves the runs that start in the word at `i`, and gives the place to go on from."""
    cdef uint64_t carried
    cdef Py_ssize_t start, stop
    cdef const uint8_t* gap
    while bits:
        start, carried = i + lowest_bit(bits), bits + (bits & -bits)
        if not carried:  # the run reaches the end of the word
            gap = <const uint8_t*>memchr(mask + i + WORD, 0, n - i - WORD)
            stop = n if gap == NULL else gap - mask
            move_run(move, start, stop - start)
            return stop
        move_run(move, start, i + lowest_bit(carried) - start)
        bits &= carried
    return i + WORD


cdef void move_chosen(Move* move, const uint8_t* mask, Py_ssize_t n) noexcept nogil:
    cdef uint16_t places[BATCH + WORD]
    cdef Py_ssize_t k, i = 0, found = 0
    cdef uint64_t bits
    while i + WORD <= n:
        bits = bits_at(mask + i)
        if not bits:
            i += WORD
        elif has_long_runs(bits):
            if found:
                move_places(move, places, found)
            i, found = move_runs(move, bits, mask, i, n), 0
        else:
            found += list_places(bits, i, places + found)
            i += WORD
            if found >= BATCH:
                move_places(move, places, found)
                found = 0
    for k in range(i, n):
        places[found] = k
        found += mask[k] != 0
    move_places(move, places, found)


cdef void move_stretches(Move* move, const uint8_t* mask, Py_ssize_t n) noexcept nogil:
    while n > 0:
        move_chosen(move, mask, min(n, STRETCH))
        move.whole += STRETCH * move.stride
        mask += STRETCH
        n -= STRETCH


cdef void run(Move* move, cnp.ndarray mask) noexcept:
    cdef Py_ssize_t n = cnp.PyArray_SIZE(mask)
    cdef PyThreadState* state = PyEval_SaveThread() if n * move.size >= BRIEF else NULL
    move_stretches(move, <const uint8_t*>mask.data, n)
    if state != NULL:
        PyEval_RestoreThread(state)


cdef inline Py_ssize_t count_chosen(cnp.ndarray mask) noexcept:
    return count_true(<const uint8_t*>mask.data, cnp.PyArray_SIZE(mask))


cdef bint describe(Move* move, cnp.ndarray array, cnp.ndarray mask) noexcept:
    """Fills in the side of the whole array. False unless its items are contiguous and evenly spaced."""
    cdef int axis
    cdef Py_ssize_t expected = cnp.PyArray_ITEMSIZE(array)
    if not (0 < mask.ndim <= array.ndim <= MAX_DIMS and cnp.PyArray_IS_C_CONTIGUOUS(mask)
            and cnp.PyArray_ISNUMBER(array) and cnp.PyArray_SIZE(array)):
        return False
    for axis in range(array.ndim - 1, -1, -1):
        if axis < mask.ndim and array.shape[axis] != mask.shape[axis]:
            return False
        if axis == mask.ndim - 1:
            move.size, move.stride = expected, array.strides[axis]
            expected = move.stride
        elif array.shape[axis] > 1 and array.strides[axis] != expected:
            return False
        expected *= array.shape[axis]
    move.whole, move.step, move.pattern = array.data, move.size, NULL
    return True


cdef inline bint is_mask(value) noexcept:
    return type(value) is ndarray and cnp.PyArray_TYPE(value) == cnp.NPY_BOOL


def mask_in(key):
    """The boolean ndarray that is the index, or stands in it among slices and integers; otherwise None."""
    if type(key) is not tuple:
        return key if is_mask(key) else None
    mask = None
    for item in <tuple>key:
        if mask is None and is_mask(item):
            mask = item
        elif not (type(item) is slice or type(item) is int or item is Ellipsis):
            return None
    return mask


cdef cnp.ndarray indexed_part(array, key, cnp.ndarray mask):
    """The view whose leading axes the mask indexes, or None if the index does not start with a mask that fits."""
    cdef int axis
    if mask is None or type(array) is not ndarray:
        return None
    if key is mask:
        return array
    if (<tuple>key)[0] is not mask or not 0 < mask.ndim <= cnp.PyArray_NDIM(array):
        return None
    for axis in range(mask.ndim):
        if mask.shape[axis] != cnp.PyArray_DIM(array, axis):
            return None
    try:
        return array[whole_axis * mask.ndim + (<tuple>key)[1:]]
    except IndexError:
        return None


def getitem(array, key):
    """`array[key]`."""
    cdef Py_ssize_t shape[<int>MAX_DIMS]
    cdef Move move
    cdef int axis
    cdef cnp.ndarray result, mask = mask_in(key), part = indexed_part(array, key, mask)
    if part is None or not describe(&move, part, mask):
        return array[key]
    shape[0] = move.room = count_chosen(mask)
    for axis in range(mask.ndim, part.ndim):
        shape[axis - mask.ndim + 1] = part.shape[axis]
    result = empty(part.ndim - mask.ndim + 1, shape, part.descr)
    if move.room:
        move.packed, move.packing = result.data, True
        run(&move, mask)
    return result


def setitem(array, key, value):
    """`array[key] = value`."""
    cdef Move move
    cdef char pattern[PATTERN]
    cdef cnp.ndarray items = None, mask = mask_in(key), part = indexed_part(array, key, mask)
    if part is not None and is_plainly_writeable(part) and describe(&move, part, mask) and not may_meet(part, mask):
        items = items_for(&move, part, mask, value)
    if items is None:
        array[key] = value
    elif move.room:
        move.packed, move.packing = items.data, False
        if move.step == 0 and move.stride == move.size and PATTERN % move.size == 0:
            copy_sized(pattern, move.size, items.data, 0, PATTERN // move.size, move.size)
            move.pattern = pattern
        run(&move, mask)


cdef cnp.ndarray items_for(Move* move, cnp.ndarray part, cnp.ndarray mask, value):
    """The value as one item for each true element, or as one for all; None if it needs a cast or a check."""
    cdef int axis, trailing = part.ndim - mask.ndim
    cdef cnp.ndarray items
    if type(value) in (float, int, bool, complex) or type(value) is part.descr.type:
        items = empty(trailing, <Py_ssize_t*>part.shape + mask.ndim, part.descr)
        try:
            items[...] = value
        except (TypeError, ValueError, OverflowError):
            return None
    elif type(value) is ndarray:
        items = value
        if not (trailing <= items.ndim <= trailing + 1 and cnp.PyArray_EquivTypes(items.descr, part.descr)
                and cnp.PyArray_IS_C_CONTIGUOUS(items)) or may_meet(part, items):
            return None
        for axis in range(1, trailing + 1):
            if items.shape[items.ndim - axis] != part.shape[part.ndim - axis]:
                return None
    else:
        return None
    if items.ndim == trailing:
        move.step, move.room = 0, cnp.PyArray_SIZE(mask)
        return items
    move.room = items.shape[0]
    return items if move.room == count_chosen(mask) else None


cdef cnp.ndarray empty(int ndim, Py_ssize_t* shape, cnp.dtype dtype):
    """From the pool, as the results of passes are. NumPy has strides of its own for one with no elements."""
    if ndim and not shape[0]:
        Py_INCREF(dtype)
        return PyArray_Empty(ndim, shape, dtype, 0)
    return allocate_dense(dtype, ndim, shape, NULL)


cdef inline bint is_plainly_writeable(cnp.ndarray array) noexcept:
    """The highest flag marks a result of `broadcast_arrays`, for which NumPy warns."""
    return cnp.PyArray_ISWRITEABLE(array) and cnp.PyArray_FLAGS(array) >= 0


cdef bint may_meet(cnp.ndarray array, cnp.ndarray contiguous) noexcept:
    cdef char* low = array.data
    cdef char* high = low + cnp.PyArray_ITEMSIZE(array)
    cdef Py_ssize_t reach
    cdef int axis
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low < contiguous.data + cnp.PyArray_NBYTES(contiguous) and contiguous.data < high
