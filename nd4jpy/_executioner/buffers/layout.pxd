cimport cython
cimport numpy as cnp

cdef enum:
    MAX_DIMS = 64
    INLINE_DIMS = 4

# The element types that kernels handle. Everything else is FOREIGN and goes to NumPy.
cdef enum:
    FOREIGN = -1
    BOOL = 0
    INT8, INT16, INT32, INT64
    UINT8, UINT16, UINT32, UINT64
    FLOAT16, FLOAT32, FLOAT64
    COMPLEX64, COMPLEX128
    TYPE_COUNT


@cython.final
@cython.no_gc
cdef class Layout:
    # Immutable, so arrays of one shape and dtype share it. Strides and extents are in bytes.
    cdef readonly cnp.dtype dtype
    cdef readonly int ndim, code
    cdef readonly Py_ssize_t size, itemsize
    cdef Py_ssize_t* shape
    cdef Py_ssize_t* strides
    cdef Py_ssize_t low, high       # the bytes touched are [low, high) from the first element
    cdef readonly bint c_contiguous, f_contiguous
    cdef bint dense                 # contiguous in some order of the axes
    cdef readonly bint distinct     # no two indices share an address
    cdef Layout own_walk            # caches walk(self, self)
    cdef int number                 # in the latest descriptor
    cdef Py_ssize_t inline_dims[2 * INLINE_DIMS]


cdef int type_code(cnp.dtype dtype) noexcept
cdef cnp.dtype dtype_of(int code)
cdef Py_ssize_t itemsize_of(int code) noexcept
cdef Layout make_layout(cnp.dtype dtype, int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides)
cdef Layout dense_layout(cnp.dtype dtype, int ndim, const Py_ssize_t* shape, const int* order)
cdef void memory_order(Layout layout, int* order) noexcept
cdef Layout walk(Layout layout, Layout space)
cdef bint same_shape(Layout a, Layout b) noexcept
cdef bint same_layout(Layout a, Layout b) noexcept
cdef bint layouts_meet(Layout a, Layout b, Py_ssize_t distance) noexcept
cdef tuple as_tuple(const Py_ssize_t* values, int count)


cdef inline Py_ssize_t broadcast_stride(Layout layout, int axis, int ndim) noexcept:
    """The stride along `axis` once `layout` is broadcast to `ndim` dimensions."""
    axis -= ndim - layout.ndim
    return 0 if axis < 0 or layout.shape[axis] == 1 else layout.strides[axis]


cdef inline Py_ssize_t magnitude(Py_ssize_t value) noexcept nogil:
    return -value if value < 0 else value
