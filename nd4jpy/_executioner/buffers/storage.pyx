"""Buffers, and the views on them."""
cimport cython
cimport numpy as cnp

from nd4jpy._executioner.buffers.controls cimport count
from nd4jpy._executioner.buffers.layout cimport (
    FOREIGN, UINT8, Layout, dense_layout, dtype_of, layouts_meet, make_layout, type_code,
)
from nd4jpy._executioner.buffers.memory cimport allocate_dense, array_at

cnp.import_array()

cdef unsigned long long storages_made = 0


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


# A storage may wrap memory that was lent by another, and so on. Freeing such a chain by recursion overflows the stack.
cdef int leases_ending = 0
cdef list left_to_free = []


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Lease:
    def __dealloc__(self):
        global leases_ending
        if self.storage is None:
            return
        self.storage.exports -= 1
        if leases_ending >= 8:
            left_to_free.append(self.storage)
            return
        leases_ending += 1
        self.storage = None
        while left_to_free:
            left_to_free.pop()
        leases_ending -= 1


cdef View make_view(Storage storage, Py_ssize_t offset, Layout layout):
    cdef View view = View.__new__(View)
    view.storage, view.offset, view.layout = storage, offset, layout
    return view


cdef View lazy_view(Layout layout):
    """The whole of a new storage that has no memory yet."""
    global storages_made
    cdef Storage storage = Storage.__new__(Storage)
    storages_made += 1
    storage.layout, storage.serial = layout, storages_made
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
    cdef Layout layout = storage.layout
    if storage.owner is None and not storage.counts:
        storage.owner = allocate_dense(layout.dtype, layout.ndim, layout.shape, layout.strides)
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


cdef cnp.ndarray whole_memory(Storage storage):
    """Its bytes, for a back end that is running a batch; None if it has none."""
    cdef Py_ssize_t size = bytes_of(storage)
    if storage.data == NULL:
        return None
    return array_at(storage.data + storage.layout.low, dense_layout(dtype_of(UINT8), 1, &size, NULL), True,
                    storage.owner)


cdef int raise_failure(Storage storage) except -1:
    kind, message = storage.failure
    raise kind(message)


cdef bint storages_overlap(Storage a, Storage b) noexcept:
    if a is b:
        return True
    return (a.data != NULL and b.data != NULL
            and a.data + a.layout.low < b.data + b.layout.high and b.data + b.layout.low < a.data + a.layout.high)


cdef bint may_overlap(Storage a, Py_ssize_t a_offset, Layout a_layout,
                      Storage b, Py_ssize_t b_offset, Layout b_layout) noexcept:
    """False only if the two views certainly share no byte."""
    if a is b:
        return layouts_meet(a_layout, b_layout, b_offset - a_offset)
    return (a.data != NULL and b.data != NULL
            and layouts_meet(a_layout, b_layout, b.data + b_offset - (a.data + a_offset)))
