cimport cython
from cpython.pythread cimport PyThread_type_lock

from nd4jpy._executioner.cpu.passes cimport Pass
from nd4jpy._executioner.descriptor.nodes cimport Node
from nd4jpy._executioner.buffers.storage cimport Progress, Storage


cdef class Listener:
    # Hears what a queue does. It runs no Python code.
    cdef object origin(self, Node node)                         # what an op that is being queued should carry
    cdef int planned(self, object reason, list passes) except -1
    cdef void begin_work(self) noexcept
    cdef int worked_on(self, Pass running) except -1            # since the last call of either
    cdef int fell_back(self, function, why) except -1


@cython.final
cdef class Queue(Progress):
    # One thread's ops. Only that thread adds to it, but any thread that needs a result may flush it.
    cdef readonly list nodes            # not planned yet
    cdef list passes                    # planned and not complete, the next one last
    cdef Py_ssize_t planned             # the number of the last op in `passes`
    cdef list visible                   # the exposed storages that those ops touch
    cdef list pinned                    # while planning: what newer ops use, which must not pass for dead
    cdef list unwritten                 # the exposed storages that the running flush failed to write
    cdef public int batch_depth, forced_depth, unfused_depth
    cdef Py_ssize_t large_ops, latest_large_size    # how many were worth queueing, and the elements of the last
    cdef Py_ssize_t work                # elements of the latest ops, times their cost where our kernels are the faster
    cdef object follower                # what followed code on its thread is waiting for
    cdef bint owes_arrays               # ndarrays await its results, and they cannot say later that they were cut short
    cdef bint overdue                   # so the passes that a signal interrupted are kept for the next flush
    cdef Listener trace                 # while explaining
    cdef public object back_end         # None for the CPU, or a function that runs a descriptor and its bindings
    cdef PyThread_type_lock lock
    cdef unsigned long holder
    cdef int held
    cdef bint busy                      # planning or inside a pass, where a finaliser must not flush again

    cdef bint is_volatile(self, Storage storage) noexcept
    cdef int push(self, Node node) except -1
    cdef bint claim(self, Storage storage, bint writing) except -1
    cdef int note_use(self, Storage storage) except -1
    cdef bint blocks(self, Storage storage, bint writing) noexcept
    cdef int settle(self, Storage storage, bint writing, object reason) except -1
    cpdef int flush(self, object reason, bint interrupted=*) except -1
    cdef int drain(self, object reason, bint interrupted) except -1
    cdef int plan(self, object reason) except -1
    cdef int advance(self) except -1
    cdef int acquire(self, bint interruptible) except -1
    cdef void release(self) noexcept


cpdef Queue current_queue()
cdef int insist_on(error, bint leaving) except -1
