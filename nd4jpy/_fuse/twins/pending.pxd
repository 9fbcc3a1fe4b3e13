cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject

from nd4jpy._executioner.buffers.storage cimport Storage, View
from nd4jpy._executioner.queueing.queue cimport Queue
from nd4jpy._ndarray.core cimport Array


@cython.final
@cython.no_gc
cdef class Promise:
    # Owned by a pending ndarray, through its memory handler, so it lives exactly as long.
    cdef PyObject* ndarray          # borrowed
    cdef Array array                # the whole storage, or a selection whose length is not known yet
    cdef cnp.ndarray pages          # what the ndarray points at meanwhile
    cdef bint zeroed                # it is from np.zeros, and nothing has used it yet
    cdef list views                 # weak references to the ndarrays that view it, or None
    cdef PyObject* previous         # borrowed: its neighbours in a ring of all the thread's promises
    cdef PyObject* next


cdef class Tracing:
    # Takes over followed code's work on traced values, under `nd.grad`. A method gives DECLINED for what is not that.
    cdef bint hosts         # a plain array has been given traced values
    cdef readonly int in_membership     # keys are being compared where nothing is stored under them
    cdef object operate(self, ufunc, python, bint in_place, tuple operands)
    cdef object call(self, callee, tuple args, dict kwargs)
    cdef object get_item(self, container, key)
    cdef bint set_item(self, container, key, value) except -1
    cdef object get_attribute(self, owner, str name)
    cdef object iterable_for(self, value)
    cdef bint is_hosted(self, value) except -1
    cdef bint concerns(self, function, tuple args, dict kwargs) except -1
    cdef int before_unfollowed(self, function, tuple args, dict kwargs) except -1
    cdef int note_store(self, owner, value) except -1


@cython.final
cdef class Follower:
    # The followed code of one thread. Unless it is `waiting`, it holds nothing, and every array is an ordinary one.
    cdef Queue queue
    cdef Tracing tracing            # while a gradient is being taken
    cdef bint waiting
    cdef bint holds_threads         # it has stored something pending, so other threads must not start a frame
    cdef Promise ring               # stands for no array
    cdef dict scalars               # id of a pending NumPy scalar -> (it, its stand-in)
    cdef dict adopted               # id of an ordinary ndarray -> its stand-in
    cdef list borrowed              # storages that keep their present values, by taking a copy when they have to
    cdef dict mapped                # the name of a file -> the adopted memmap of it
    cdef Py_ssize_t adopted_bytes, scalars_allowed
    cdef int in_engine              # the engine's own Python code is running
    cdef int in_blind               # a callee that touches no contents is running
    cdef int in_fragile             # a completion now would change arrays that the engine is in the middle of using
    cdef bint pauses_collector      # so a forked child that lacks this thread has to turn it on again
    cdef dict postponed             # by its number: the call of the handler for a signal that came at such a time
    cdef int in_callback            # compiled code is waiting for a result, so nothing more may become pending
    cdef int in_wrapper             # a library is building a new labelled array or quantity, which no thread shares
    cdef bint follows_all           # a profiler is counting calls, so a function must always be the same code
    cdef int depth                  # of followed calls
    cdef long long large_ops_seen, hooks_at_large_op
    cdef double translated          # the time spent on twins, as of the latest large op or call from the user's code
    cdef Py_ssize_t small_ops       # queued since then
    cdef Py_ssize_t balance         # nanoseconds that queueing has gained in the latest batch
    cdef Py_ssize_t latest_bytes    # in the result of its last call
    cdef int site                   # the one that began it, counting from 1; or 0
    cdef int frames                 # that are being evaluated through the tripwire
    cdef list driven                # the frames of the generators that followed code has resumed
    cdef object owed                # an error that could not be raised where it arose

    cdef bint may_queue(self) except -1
    cdef int start_waiting(self) except -1
    cdef bint hold_idle_threads(self) except -1
    cdef int stop_waiting(self) except -1
    cdef bint begin_fragile(self) noexcept
    cdef void end_fragile(self, bint collecting) noexcept
    cdef bint pause_collector(self) noexcept
    cdef void resume_collector(self, bint collecting) noexcept
    cdef int run_postponed(self) except -1
    cdef int complete(self, object reason) except -1
    cdef int deliver(self) except -1
    cdef int await_array(self, cnp.ndarray array, bint writing, object reason) except -1
    cdef bint is_awaited(self, cnp.ndarray array, bint writing) except -1
    cdef bint is_pending_scalar(self, value) except -1
    cdef object admit(self, value, int depth=*)
    cdef Array adopt(self, cnp.ndarray root)
    cdef object borrow(self, value)
    cdef int copy_borrowed(self, cnp.ndarray overlapping=*) except -1
    cdef bint is_on_loan(self, Storage storage) noexcept
    cdef bint is_borrowed(self, cnp.ndarray array) except -1
    cdef bint maps_again(self, cnp.ndarray root) except -1
    cdef int limit_adopted(self) except -1
    cdef object present(self, value)
    cdef object present_scalar(self, Array array)
    cdef cnp.ndarray promise(self, Array array)
    cdef View view_for(self, cnp.ndarray array, bint writing)
    cdef object present_in(self, View view, PyObject* temporary)
    cdef bint has_shape(self, cnp.ndarray array) except -1
    cdef int note_view(self, value) except -1
    cdef int settle_shape(self, cnp.ndarray array) except -1
    cdef list unsettled(self)


cdef int threads_waiting, threads_held_up, signals_postponed, threads_tracing, threads_hosting
cdef PyObject* tracer_class
cdef tuple resting_folders
cdef object (*follow_callback)(Follower follower, object function, tuple args, dict kwargs)  # hooks.pyx sets it

cdef Follower current_follower()
cdef Promise promise_of(cnp.ndarray array)
cdef bint is_debugged() except -1
cdef bint is_profiling() except -1
