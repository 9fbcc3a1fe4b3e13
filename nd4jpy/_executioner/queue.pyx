"""The queue of ops, one a thread: when it must run, and what happens if it cannot."""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_get_thread_ident, PyThread_release_lock,
)

import os

from nd4jpy._executioner.controls cimport tune
from nd4jpy._executioner.nodes cimport Node
from nd4jpy._executioner.passes cimport Pass, plan_passes
from nd4jpy._executioner.storage cimport (
    Progress, Storage, View, exposed, storages_overlap, use_pending, write_pending,
)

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
            queue = queues[thread] = Queue()
        latest, latest_thread = queue, thread
    return latest


cdef int check_intact(Storage storage) except -1:
    if storage.failure is not None:
        kind, message = storage.failure
        raise kind(message)
    return 0


@cython.final
cdef class Queue(Progress):
    def __cinit__(self):
        self.nodes, self.passes, self.visible, self.arguments = [], [], [], []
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
        cdef Storage other
        if storage.exports or not storage.wrapped:
            return storage.exports > 0
        if storage.trusted_by is not self:
            return self.batch_depth == 0
        for other in self.arguments:
            if other.exports and storages_overlap(storage, other):
                return True
        return False

    cdef int push(self, Node node) except -1:
        """Queues an op. The caller holds an array for the output, and for any input that it will use again."""
        cdef Storage storage = node.out.storage
        cdef bint waited = True
        cdef bint urgent = self.is_volatile(storage)
        if self.trace is not None:
            node.origin = self.trace.origin()
        while waited:  # waiting lets other threads run, so start again after it
            waited = self.claim(storage)
            for operand in node.inputs:
                if type(operand) is View:
                    waited |= self.claim((<View>operand).storage)
        self.nodes.append(node)
        self.issued += 1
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

    cdef bint claim(self, Storage storage) except -1:
        check_intact(storage)
        if storage.queue is self or not use_pending(storage):
            return False
        (<Queue>storage.queue).flush("another thread uses an array")
        return True

    cdef int note_use(self, Storage storage) except -1:
        if exposed(storage) and not (storage.queue is self and storage.last_use > self.planned):
            self.visible.append(storage)
        if storage.queue is not self:
            storage.queue, storage.last_write = self, 0
        storage.last_use = self.issued
        return 0

    cdef bint blocks(self, Storage storage, bint writing) noexcept:
        """Whether queued ops have to run before the storage is read, or written."""
        cdef Storage other
        if use_pending(storage) if writing else write_pending(storage):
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
            owner = <Queue>storage.queue if owner is self and use_pending(storage) else self
            owner.flush(reason)
        return check_intact(storage)

    cpdef int flush(self, object reason, bint interrupted=False) except -1:
        """Runs every queued op. Results that cannot be computed say why when they are read.

        With `interrupted`, or on a signal, only what NumPy's memory depends on is completed.
        """
        if self.issued == self.finished:
            return 0
        self.acquire()
        try:
            if self.calling:
                raise RuntimeError("an array was read by a finaliser or signal handler while the queue was running")
            unreportable = self.drain(reason, interrupted)
        finally:
            if not self.passes:
                self.finished = self.planned
                if not self.nodes:
                    del self.visible[:]
            self.release()
        if unreportable is not None:
            raise unreportable
        return 0

    cdef object drain(self, object reason, bint interrupted):
        cdef list passes
        cdef Pass planned
        if self.nodes:
            passes = plan_passes(self.nodes, self.trace is not None)
            self.planned, self.retained_bytes = self.issued, 0
            self.passes[:0] = reversed(passes)
            reports = [planned.report for planned in passes] if self.trace is not None else None
            passes = planned = None
            self.nodes = []
            if reports:
                self.trace.flushed(reason, reports)
        if interrupted:
            self.abandon(KeyboardInterrupt())
            return None
        try:
            return self.run_passes(False)
        except BaseException as interruption:
            self.abandon(interruption)
            raise

    cdef object run_passes(self, bint urgent):
        """Runs the passes, or if urgent those up to the last that writes NumPy's memory.

        Gives the error that kept such a write from happening, if one did: an ndarray cannot tell its reader.
        """
        cdef Pass running
        cdef Storage storage
        cdef bint complete
        unreportable = None
        while self.passes and (not urgent or writes_visible(self.passes)):
            running = <Pass>self.passes[len(self.passes) - 1]
            failure = first_failure(running.reads)
            complete = True
            if failure is None:
                self.calling = running.call is not None
                try:
                    if not running.started:
                        running.start()
                    complete = running.advance()
                except MemoryError as error:
                    failure = MemoryError, str(error) or "out of memory"
                finally:
                    self.calling = False
            if failure is not None:
                for storage in running.writes:
                    if storage.wrapped or storage.exports:
                        unreportable = failure[0](failure[1])
                    else:
                        storage.failure = failure
            if complete:
                self.passes.pop()
            running = storage = None
            if not urgent:
                PyErr_CheckSignals()
        return unreportable

    cdef int abandon(self, object interruption) except -1:
        """Leaves to a later flush only the passes that can wait: NumPy's memory will not stay as it is."""
        cdef Pass waiting
        cdef Storage storage
        cdef list remaining = []
        failure = RuntimeError, f"this array was never computed: {interruption!r} cut its pass short"
        if self.passes and (<Pass>self.passes[len(self.passes) - 1]).call is not None \
                and isinstance(interruption, Exception):
            for storage in (<Pass>self.passes.pop()).writes:  # it would only fail again
                storage.failure = failure
        self.run_passes(True)
        for waiting in reversed(self.passes):
            if any_exposed(waiting.reads) or first_failure(waiting.reads) is not None:
                for storage in waiting.writes:
                    storage.failure = failure
            else:
                remaining.append(waiting)
        self.passes = remaining[::-1]
        return 0

    cpdef int acquire(self) except -1:
        cdef unsigned long thread = PyThread_get_thread_ident()
        if not (self.held and self.holder == thread) and not PyThread_acquire_lock(self.lock, NOWAIT_LOCK):
            with nogil:
                PyThread_acquire_lock(self.lock, WAIT_LOCK)
        self.holder = thread
        self.held += 1
        return 0

    cpdef int release(self) except -1:
        self.held -= 1
        if not self.held:
            PyThread_release_lock(self.lock)
        return 0


cdef object first_failure(list storages):
    cdef Storage storage
    for storage in storages:
        if storage.failure is not None:
            return storage.failure
    return None


cdef bint any_exposed(list storages) except -1:
    cdef Storage storage
    for storage in storages:
        if exposed(storage):
            return True
    return False


cdef bint writes_visible(list passes) except -1:
    cdef Pass waiting
    for waiting in passes:
        if any_exposed(waiting.writes):
            return True
    return False


# A fork waits for running passes to end, so that the child inherits none half done.
cdef list held_for_fork = []


def _before_fork():
    cdef Queue queue
    for queue in list(queues.values()):
        queue.acquire()
        held_for_fork.append(queue)


def _after_fork():
    while held_for_fork:
        (<Queue>held_for_fork.pop()).release()


def _in_child():
    cdef Queue queue, own = current_queue()
    _after_fork()
    for thread, queue in list(queues.items()):
        if queue is not own:  # its thread is gone, and may have died waiting for the lock
            del queues[thread]
        if not queue.held:
            queue.lock = PyThread_allocate_lock()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
