"""Buffers, the views on them, and the one place that decides whether two views can share memory."""
cimport cython
cimport numpy as cnp

from nd4jpy._executioner.buffers.controls cimport count
from nd4jpy._executioner.buffers.layout cimport FOREIGN, Layout, magnitude, make_layout, type_code
from nd4jpy._executioner.buffers.memory cimport allocate_array, array_at

cnp.import_array()


cdef class Progress:
    pass


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Storage:
    pass


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class View:
    pass


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Lease:
    def __dealloc__(self):
        if self.storage is not None:
            self.storage.exports -= 1


cdef View make_view(Storage storage, Py_ssize_t offset, Layout layout):
    cdef View view = View.__new__(View)
    view.storage, view.offset, view.layout = storage, offset, layout
    return view


cdef View lazy_view(Layout layout):
    """The whole of a new storage that has no memory yet."""
    cdef Storage storage = Storage.__new__(Storage)
    storage.layout = layout
    return make_view(storage, 0, layout)


cdef View counting_view(Layout layout):
    """A vector of the numbers from 0, which only a queued op can read."""
    cdef View view = lazy_view(layout)
    view.storage.counts = True
    return view


cdef Layout layout_of_ndarray(cnp.ndarray array):
    cdef cnp.dtype dtype = array.descr
    cdef int code = type_code(dtype) if cnp.PyArray_ISALIGNED(array) else FOREIGN
    return make_layout(dtype, code, array.ndim, <Py_ssize_t*>array.shape, <Py_ssize_t*>array.strides)


cdef View view_of_ndarray(cnp.ndarray array, bint wrapped):
    cdef View view = lazy_view(layout_of_ndarray(array))
    view.storage.data, view.storage.owner, view.storage.wrapped = array.data, array, wrapped
    return view


cdef int materialise(Storage storage) except -1:
    if storage.owner is None and not storage.counts:
        storage.owner = allocate_array(storage.layout)
        storage.data = storage.owner.data
        count.buffers_allocated += 1
    return 0


cdef cnp.ndarray lend(View view, bint writeable):
    """The one accessor through which data leaves a buffer. The caller has settled the queue."""
    materialise(view.storage)
    cdef Lease lease = Lease.__new__(Lease)
    lease.storage = view.storage
    view.storage.exports += 1
    return array_at(view.storage.data + view.offset, view.layout, writeable, lease)


cdef bint storages_overlap(Storage a, Storage b) noexcept:
    if a is b:
        return True
    return (a.data != NULL and b.data != NULL
            and a.data + a.layout.low < b.data + b.layout.high and b.data + b.layout.low < a.data + a.layout.high)


cdef bint may_overlap(Storage a, Py_ssize_t a_offset, Layout a_layout,
                      Storage b, Py_ssize_t b_offset, Layout b_layout) noexcept:
    """False only if the two views certainly share no byte."""
    cdef Py_ssize_t distance = b_offset - a_offset
    cdef int axis
    if a is not b:
        if a.data == NULL or b.data == NULL:
            return False
        distance += b.data - a.data
    if a_layout.high <= distance + b_layout.low or distance + b_layout.high <= a_layout.low:
        return False
    for axis in range(a_layout.ndim):
        if interleaved(a_layout, b_layout, distance, magnitude(a_layout.strides[axis])):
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
