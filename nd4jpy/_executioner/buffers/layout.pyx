"""Shapes, strides and element types, the order in which a loop walks them, and whether two layouts overlap."""
cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc

import numpy as np

cdef extern from *:
    bint multiplication_overflows "__builtin_mul_overflow"(Py_ssize_t a, Py_ssize_t b, Py_ssize_t* product)

cnp.import_array()

DTYPES = tuple(map(np.dtype, (
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "complex64", "complex128",
)))
cdef tuple dtypes = DTYPES
cdef Py_ssize_t itemsizes[<int>TYPE_COUNT]
cdef int code_by_type_number[32]


cdef void fill_tables():
    for number in range(32):
        code_by_type_number[number] = FOREIGN
    for character in "?bhilqBHILQefdFD":
        dtype = np.dtype(character)
        code_by_type_number[dtype.num] = dtypes.index(dtype)
    for code, dtype in enumerate(dtypes):
        itemsizes[code] = dtype.itemsize


fill_tables()


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Layout:
    def __dealloc__(self):
        if self.shape != self.inline_dims:
            PyMem_Free(self.shape)

    @property
    def shape_tuple(self):
        return as_tuple(self.shape, self.ndim)

    @property
    def strides_tuple(self):
        return as_tuple(self.strides, self.ndim)


cdef tuple as_tuple(const Py_ssize_t* values, int count):
    if count == 1:
        return (values[0],)
    if count == 2:
        return (values[0], values[1])
    return tuple([values[i] for i in range(count)])


cdef int type_code(cnp.dtype dtype) noexcept:
    if not 0 <= dtype.type_num < 32 or not cnp.PyArray_ISNBO(dtype.byteorder):
        return FOREIGN
    return code_by_type_number[dtype.type_num]


cdef cnp.dtype dtype_of(int code):
    return <cnp.dtype>dtypes[code]


cdef Py_ssize_t itemsize_of(int code) noexcept:
    return itemsizes[code]


cdef Layout make_layout(cnp.dtype dtype, int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides):
    cdef Layout layout = Layout.__new__(Layout)
    cdef Py_ssize_t reach
    cdef int axis
    layout.shape = layout.inline_dims
    if ndim > INLINE_DIMS:
        layout.shape = <Py_ssize_t*>PyMem_Malloc(2 * ndim * sizeof(Py_ssize_t))
        if layout.shape == NULL:
            raise MemoryError
    layout.strides = layout.shape + ndim
    layout.dtype, layout.code, layout.ndim = dtype, code, ndim
    layout.itemsize = layout.high = dtype.itemsize
    layout.size = 1
    for axis in range(ndim):
        layout.shape[axis], layout.strides[axis] = shape[axis], strides[axis]
        layout.size *= shape[axis]
        reach = (shape[axis] - 1) * strides[axis]
        if reach < 0:
            layout.low += reach
        else:
            layout.high += reach
    if layout.size == 0:
        layout.low = layout.high = 0
    classify(layout)
    return layout


cdef bint packed(Layout layout, int first, int step) noexcept:
    cdef Py_ssize_t expected = layout.itemsize
    cdef int i, axis
    for i in range(layout.ndim):
        axis = first + i * step
        if layout.shape[axis] != 1 and layout.strides[axis] != expected:
            return layout.size == 0
        expected *= layout.shape[axis]
    return True


cdef void classify(Layout layout) noexcept:
    cdef int order[<int>MAX_DIMS]
    cdef Py_ssize_t covered = layout.itemsize
    cdef int i, axis
    layout.c_contiguous = packed(layout, layout.ndim - 1, -1)
    layout.f_contiguous = packed(layout, 0, 1)
    layout.dense = layout.distinct = True
    if layout.c_contiguous or layout.f_contiguous:
        return
    memory_order(layout, order)
    for i in range(layout.ndim - 1, -1, -1):
        axis = order[i]
        if layout.shape[axis] > 1:
            layout.dense &= layout.strides[axis] == covered
            layout.distinct &= magnitude(layout.strides[axis]) >= covered
            covered += (layout.shape[axis] - 1) * magnitude(layout.strides[axis])


cdef Layout dense_layout(cnp.dtype dtype, int ndim, const Py_ssize_t* shape, const int* order):
    """A new array's layout. `order` lists the axes from slowest to fastest; NULL means C order."""
    cdef Py_ssize_t strides[<int>MAX_DIMS]
    cdef Py_ssize_t stride = dtype.itemsize
    cdef int i, axis
    for i in range(ndim - 1, -1, -1):
        axis = i if order == NULL else order[i]
        strides[axis] = stride
        if multiplication_overflows(stride, max(shape[axis], 1), &stride):
            raise ValueError(f"array is too big: shape {as_tuple(shape, ndim)} of {dtype} exceeds the address space")
    return make_layout(dtype, type_code(dtype), ndim, shape, strides)


cdef void memory_order(Layout layout, int* order) noexcept:
    """Sorts the axes by falling stride, keeping ties in place."""
    cdef int axis, place
    for axis in range(layout.ndim):
        place = axis
        while place > 0 and magnitude(layout.strides[order[place - 1]]) < magnitude(layout.strides[axis]):
            order[place] = order[place - 1]
            place -= 1
        order[place] = axis


cdef Layout walk(Layout layout, Layout space):
    """`layout` as a loop over `space` meets it: broadcast, in the memory order of `space`, with axes merged.

    The form is canonical, so two operands with equal walks meet the same element at every step of their loops,
    whatever transposes and reshapes lie between them.
    """
    cdef Py_ssize_t shape[<int>MAX_DIMS]
    cdef Py_ssize_t strides[<int>MAX_DIMS]
    cdef int order[<int>MAX_DIMS]
    cdef Py_ssize_t stride
    cdef int i, axis, ndim = 0
    if layout is space and layout.own_walk is not None:
        return layout.own_walk
    memory_order(space, order)
    for i in range(space.ndim):
        axis = order[i]
        if space.shape[axis] == 1:
            continue
        stride = broadcast_stride(layout, axis, space.ndim)
        if ndim > 0 and strides[ndim - 1] == stride * space.shape[axis]:
            shape[ndim - 1] *= space.shape[axis]
        else:
            shape[ndim] = space.shape[axis]
            ndim += 1
        strides[ndim - 1] = stride
    if ndim == 0:
        ndim, shape[0], strides[0] = 1, 1, layout.itemsize
    cdef Layout walked = make_layout(layout.dtype, layout.code, ndim, shape, strides)
    if layout is space:
        layout.own_walk = walked
    return walked


cdef bint same_shape(Layout a, Layout b) noexcept:
    cdef int axis
    if a.ndim != b.ndim:
        return False
    for axis in range(a.ndim):
        if a.shape[axis] != b.shape[axis]:
            return False
    return True


cdef bint same_layout(Layout a, Layout b) noexcept:
    cdef int axis
    if a is b:
        return True
    if a.code != b.code or a.itemsize != b.itemsize or not same_shape(a, b):
        return False
    for axis in range(a.ndim):
        if a.strides[axis] != b.strides[axis] and a.shape[axis] != 1:
            return False
    return True


cdef bint layouts_meet(Layout a, Layout b, Py_ssize_t distance) noexcept:
    """False only if two views certainly share no byte, when the first element of b is `distance` after that of a."""
    cdef int axis
    if a.high <= distance + b.low or distance + b.high <= a.low:
        return False
    for axis in range(a.ndim):
        if interleaved(a, b, distance, magnitude(a.strides[axis])):
            return False
    return True


cdef bint interleaved(Layout a, Layout b, Py_ssize_t distance, Py_ssize_t period) noexcept:
    """Whether the views keep to different parts of every `period` bytes, as two columns of a matrix do."""
    cdef Py_ssize_t a_start, b_start, a_width, b_width, gap
    if period <= a.itemsize:
        return False
    a_width = width_within(a, period, &a_start)
    b_width = width_within(b, period, &b_start)
    gap = (distance + b_start - a_start) % period
    if gap < 0:
        gap += period
    return a_width <= gap and gap + b_width <= period


cdef Py_ssize_t width_within(Layout layout, Py_ssize_t period, Py_ssize_t* start) noexcept:
    cdef Py_ssize_t reach, width = layout.itemsize
    cdef int axis
    start[0] = 0
    for axis in range(layout.ndim):
        if layout.strides[axis] % period:
            reach = (layout.shape[axis] - 1) * layout.strides[axis]
            start[0] += min(reach, 0)
            width += magnitude(reach)
    return width
