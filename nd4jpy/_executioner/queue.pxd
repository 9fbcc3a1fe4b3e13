cimport cython
from cpython.pythread cimport PyThread_type_lock

from nd4jpy._executioner.nodes cimport Node
from nd4jpy._executioner.passes cimport Pass
from nd4jpy._executioner.storage cimport Progress, Storage


@cython.final
cdef class Queue(Progress):
    # One thread's ops. Only that thread adds to it, but any thread that needs a result may flush it.
    cdef readonly list nodes            # not planned yet
    cdef list passes                    # planned and not complete, the next one last
    cdef Py_ssize_t planned             # the number of the last op in `passes`
    cdef list visible                   # the exposed storages that those ops touch
    cdef list arguments                 # the storages that running fused calls trust
    cdef public int batch_depth, fuse_depth, forced_depth
    cdef public object trace            # told of flushes and fallbacks while explaining
    cdef PyThread_type_lock lock
    cdef unsigned long holder
    cdef int held
    cdef bint calling

    cdef bint is_volatile(self, Storage storage) noexcept
    cdef int push(self, Node node) except -1
    cdef bint claim(self, Storage storage) except -1
    cdef int note_use(self, Storage storage) except -1
    cdef bint blocks(self, Storage storage, bint writing) noexcept
    cdef int settle(self, Storage storage, bint writing, object reason) except -1
    cpdef int flush(self, object reason, bint interrupted=*) except -1
    cdef object drain(self, object reason, bint interrupted)
    cdef object run_passes(self, bint urgent)
    cdef int abandon(self, object interruption) except -1
    cpdef int acquire(self) except -1
    cpdef int release(self) except -1


cpdef Queue current_queue()
cdef int check_intact(Storage storage) except -1
