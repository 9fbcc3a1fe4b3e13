"""The queue of ops, one a thread: when it must run, and what happens if it cannot."""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.pythread cimport (
    NOWAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_get_thread_ident,
    PyThread_release_lock, PyThread_type_lock,
)

import os

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.storage cimport (
    READ, UNUSED, WRITTEN, Progress, Storage, View, awaits_resumption, check_intact, exposed, lazy_view,
    storages_overlap, use_pending, write_pending,
)
from nd4jpy._executioner.cpu.passes cimport Pass, current_limits, foreign_pass, new_pass
from nd4jpy._executioner.cpu.plans cimport Plan
from nd4jpy._executioner.descriptor.nodes cimport Bindings, Node, describe
from nd4jpy._executioner.descriptor.opcodes cimport BORROWED, CHEAP, MOVES, SCAN, Opcode
from nd4jpy._executioner.planner.limits cimport Limits
from nd4jpy._executioner.queueing.pairing cimport pair_vector_products
from nd4jpy._executioner.queueing.plan_cache cimport find_plans
from nd4jpy._executioner.queueing.slicing cimport compute_slices_directly
from nd4jpy._executioner.queueing.snapshots cimport copy_threatened_lines

cdef extern from "Python.h":
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int interruptible) nogil
    int PyGC_Disable()
    int PyGC_Enable()

cdef enum:
    WAIT_MICROSECONDS = 50000       # for another thread's flush, between looks at signals
    WAKING = 20000                  # elements of a borrowed loop that run while another thread wakes

# By thread identifier. Those are reused, so a new thread adopts whatever an ended one left queued.
cdef dict queues = {}
cdef Queue latest = None
cdef unsigned long latest_thread = 0


cpdef Queue current_queue():
    global latest, latest_thread
    cdef unsigned long thread = PyThread_get_thread_ident()
    cdef Queue queue
    if latest is None or thread != latest_thread:
        queue = queues.get(thread)
        if queue is None:
            queue = queues[thread] = new_queue()
        latest, latest_thread = queue, thread
    return latest


cdef inline Py_ssize_t work_of(Opcode opcode, Py_ssize_t size) noexcept:
    """Elements times cost, as far as our kernels or threads can make an op quicker than NumPy does."""
    if opcode.cost <= CHEAP and opcode.kind != SCAN or opcode.traits & MOVES:
        return size
    if opcode.traits & BORROWED:
        return size + max(size - WAKING, 0) * 2 * CHEAP
    return size * max(opcode.cost, 2 * CHEAP)


cdef class Listener:
    cdef object origin(self, Node node):
        return None

    cdef int planned(self, object reason, list passes) except -1:
        return 0

    cdef void begin_work(self) noexcept:
        pass

    cdef int worked_on(self, Pass running) except -1:
        return 0

    cdef int fell_back(self, function, why) except -1:
        return 0


@cython.final
cdef class Queue(Progress):
    def __cinit__(self):
        self.nodes, self.passes, self.visible, self.unwritten = [], [], [], []
        self.lock = PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    def __len__(self):
        return self.issued - self.finished

    cdef bint is_volatile(self, Storage storage) noexcept:
        """Whether NumPy code could read or change the storage behind our back, so that ops on it cannot wait."""
        return storage.exports > 0 or storage.wrapped and storage.trusted_by is not self and self.batch_depth == 0

    cdef int push(self, Node node) except -1:
        """Queues an op. The caller holds an array for the output, and for any input that it will use again."""
        cdef Storage storage = node.out.storage
        cdef bint waited = True
        cdef bint urgent = self.is_volatile(storage)
        if self.trace is not None:
            node.origin = self.trace.origin(node)
        while waited:  # waiting lets other threads run, so start again after it
            waited = self.claim(storage, True)
            for operand in node.inputs:
                if type(operand) is View:
                    waited |= self.claim((<View>operand).storage, False)
        self.nodes.append(node)
        self.issued += 1
        self.work += work_of(node.opcode, min(node.space.size, tune.sure_size))
        if node.space.size >= tune.small_size:
            self.large_ops, self.latest_large_size = self.large_ops + 1, node.space.size
        for operand in node.inputs:
            if type(operand) is View:
                urgent |= self.is_volatile((<View>operand).storage)
                self.note_use((<View>operand).storage)
        self.note_use(storage)
        storage.last_write = self.issued
        if urgent:
            self.flush("an operand is memory that NumPy can see, so the op cannot wait")
            check_intact(storage)
        elif len(self.nodes) >= tune.max_queued_ops or self.retained_bytes > tune.max_retained_bytes:
            self.flush("the queue is full")
        return 0

    cdef bint claim(self, Storage storage, bint writing) except -1:
        check_intact(storage)
        if awaits_resumption(storage, writing):
            resume(storage, writing)
            return True
        if storage.queue is self or not use_pending(storage):
            return False
        (<Queue>storage.queue).flush("another thread uses an array")
        return True

    cdef int note_use(self, Storage storage) except -1:
        if exposed(storage) and not (storage.queue is self and storage.last_use > self.planned):
            self.visible.append(storage)
        if self.pinned is not None:
            self.pinned.append(storage)
            storage.handles += 1
        if storage.queue is not self:
            storage.queue, storage.last_write = self, 0
        storage.last_use = self.issued
        return 0

    cdef bint blocks(self, Storage storage, bint writing) noexcept:
        """Whether queued ops have to run before the storage is read, or written."""
        cdef Storage other
        if (use_pending(storage) if writing else write_pending(storage)) or awaits_resumption(storage, writing):
            return True
        if exposed(storage):
            for other in self.visible:
                if (use_pending(other) if writing else write_pending(other)) and storages_overlap(storage, other):
                    return True
        return False

    cdef int settle(self, Storage storage, bint writing, object reason) except -1:
        """Runs whatever stands between the caller and the storage's memory."""
        cdef Queue owner = self
        while self.blocks(storage, writing):
            try:
                if watched:  # NumPy is trying the next protocol
                    Py_MakePendingCalls()
                if awaits_resumption(storage, writing):
                    resume(storage, writing)
                owner = <Queue>storage.queue if owner is self and use_pending(storage) else self
                owner.flush(reason)
            except BaseException as error:
                insist_on(error, False)
                raise
        return check_intact(storage)

    cpdef int flush(self, object reason, bint interrupted=False) except -1:
        """Runs every queued op. Results that cannot be computed say why when they are read.

        With `interrupted`, or on a signal, only what NumPy's memory depends on is completed.
        """
        if self.issued == self.finished:
            self.overdue = False
            return 0
        self.acquire(self is not current_queue())
        if self.busy:
            self.release()
            raise RuntimeError("an array was read by a finaliser or signal handler while the queue was running")
        try:
            self.drain(reason, interrupted)
            if self.unwritten:  # an ndarray cannot tell its reader, so tell the caller
                check_intact(<Storage>self.unwritten[0])
        finally:
            while self.unwritten:
                (<Storage>self.unwritten.pop()).failure = None
            if not self.passes:
                self.finished = self.planned
                if not self.nodes:
                    del self.visible[:]
            self.release()
        return 0

    cdef int drain(self, object reason, bint interrupted) except -1:
        cdef bint overdue = self.overdue
        self.overdue = False
        if interrupted:
            return abandon(self, KeyboardInterrupt(), False)
        try:
            self.plan(reason)
            if overdue:
                self.passes = still_wanted(self.passes)
            while self.passes:
                self.advance()
                PyErr_CheckSignals()
        except BaseException as interruption:
            if self is current_queue():  # another thread's ops are none of the signal's business
                if self.owes_arrays and not overdue:
                    self.overdue = len(self.passes) + len(self.nodes) > 0
                else:
                    abandon(self, interruption, self.owes_arrays)
            raise
        return 0

    cdef int plan(self, object reason) except -1:
        """Turns the queued ops into passes. That can run Python code, so their thread may queue more meanwhile."""
        cdef list passes, nodes = [], pinned = []
        cdef Py_ssize_t planned = self.planned
        if self.trace is not None:
            self.trace.begin_work()
        if self.nodes:
            nodes, self.nodes, self.planned, self.retained_bytes = self.nodes, nodes, self.issued, 0
            self.busy, self.pinned = True, pinned
            try:
                passes = plan_passes(self, nodes, self.trace is not None)
                passes.reverse()
                self.passes[:0] = passes
            except BaseException:
                self.nodes[:0], self.planned = nodes, planned
                raise
            finally:
                self.busy, self.pinned = False, None
                for storage in pinned:
                    (<Storage>storage).handles -= 1
            if self.trace is not None:
                self.trace.planned(reason, passes[::-1])
        if suspended:
            review_suspended()
        return 0

    cdef int advance(self) except -1:
        """Runs the next pass for a slice of time."""
        cdef Pass running = <Pass>self.passes[len(self.passes) - 1]
        cdef bint complete, collecting
        if first_failure(running.reads) is not None or first_failure(running.writes) is not None:
            return salvage(self, running)
        self.busy = True
        try:
            if not running.started:
                collecting = PyGC_Disable()
                try:
                    running.start()
                finally:
                    if collecting:
                        PyGC_Enable()
            complete = running.advance()
        except MemoryError as error:
            return lack_memory(self, running, error)
        except Exception as error:  # from a whole-array call, which would only fail again
            lose(self, running.writes, cut_short(error))
            self.passes.pop()
            raise
        finally:
            self.busy = False
        if complete:
            self.passes.pop()
        if self.trace is not None:
            self.trace.worked_on(running)
        return 0

    cdef int acquire(self, bint interruptible) except -1:
        cdef unsigned long thread = PyThread_get_thread_ident()
        cdef bint taken = self.held and self.holder == thread or PyThread_acquire_lock(self.lock, NOWAIT_LOCK)
        while not taken:
            if interruptible:
                PyErr_CheckSignals()
            with nogil:
                taken = PyThread_acquire_lock_timed(self.lock, WAIT_MICROSECONDS, False)
        self.holder = thread
        self.held += 1
        return 0

    cdef void release(self) noexcept:
        self.held -= 1
        if not self.held:
            PyThread_release_lock(self.lock)


cdef class Batching:
    """Compiled, because a signal can be raised on entry to a Python `__exit__`, and the batch would never end."""

    def __enter__(self):
        cdef Queue queue = current_queue()
        queue.batch_depth += 1

    def __exit__(self, kind, error, traceback):
        cdef Queue queue = current_queue()
        queue.batch_depth -= 1
        if queue.batch_depth == 0:
            queue.flush("the batch ended", isinstance(error, KeyboardInterrupt))


include "plan_passes.pxi"
include "interruptions.pxi"
include "recovery.pxi"
include "forking.pxi"
