cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject

from nd4jpy._executioner.buffers.layout cimport Layout

cdef enum Suspended:
    UNUSED
    READ
    WRITTEN


cdef class Progress:
    # How far a queue has come. Ops are numbered from 1 in the order queued.
    cdef Py_ssize_t issued, finished
    cdef Py_ssize_t retained_bytes      # memory that only queued ops keep alive


@cython.final
@cython.no_gc
cdef class Storage:
    # One block of memory, which may not exist yet. Offsets count from the first element of `layout`.
    cdef Layout layout
    cdef char* data                     # NULL until a pass needs it
    cdef cnp.ndarray owner              # keeps `data` alive
    cdef Py_ssize_t handles             # live arrays; with none, only queued ops can still read it
    cdef Py_ssize_t exports             # live ndarrays that we gave out
    cdef bint wrapped                   # NumPy code knew the memory before we did, or was given it for good
    cdef Progress trusted_by            # the queue whose followed code sees every use of it
    cdef PyObject* shown_as             # borrowed: the pending ndarray that will get its memory, or NULL
    cdef bint counts                    # it has no memory ever: each element is its own position
    cdef Progress queue                 # of the latest op on it; only one queue has ops on it at a time
    cdef Py_ssize_t last_use, last_write
    cdef Suspended suspended            # what the passes that an interruption left have yet to do with it
    cdef object failure                 # why its contents were lost, if they were
    cdef int number                     # in the latest descriptor
    cdef unsigned long long serial      # counts the storages made


@cython.final
@cython.no_gc
cdef class View:
    cdef Storage storage
    cdef Py_ssize_t offset
    cdef Layout layout


@cython.final
@cython.no_gc
cdef class Lease:
    # The base of an exported ndarray: it lives exactly as long as NumPy can see the storage.
    cdef Storage storage


cdef View make_view(Storage storage, Py_ssize_t offset, Layout layout)
cdef View lazy_view(Layout layout)
cdef View counting_view(Layout layout)
cdef View view_of_ndarray(cnp.ndarray array, bint wrapped)
cdef Layout layout_of_ndarray(cnp.ndarray array)
cdef int materialise(Storage storage) except -1
cdef cnp.ndarray lend(View view, bint writeable)
cdef cnp.ndarray whole_memory(Storage storage)
cdef int raise_failure(Storage storage) except -1
cdef bint storages_overlap(Storage a, Storage b) noexcept
cdef bint may_overlap(Storage a, Py_ssize_t a_offset, Layout a_layout,
                      Storage b, Py_ssize_t b_offset, Layout b_layout) noexcept


cdef inline bint exposed(Storage storage) noexcept:
    """Whether NumPy can see it, so that it may also be reached through another storage."""
    return storage.wrapped or storage.exports > 0


cdef inline int check_intact(Storage storage) except -1:
    return 0 if storage.failure is None else raise_failure(storage)


cdef inline bint write_pending(Storage storage) noexcept:
    return storage.queue is not None and storage.last_write > storage.queue.finished


cdef inline bint use_pending(Storage storage) noexcept:
    return storage.queue is not None and storage.last_use > storage.queue.finished


cdef inline bint awaits_resumption(Storage storage, bint writing) noexcept:
    return storage.suspended != UNUSED and (writing or storage.suspended == WRITTEN)


cdef inline Py_ssize_t bytes_of(Storage storage) noexcept:
    return storage.layout.high - storage.layout.low
