# Part of queue.pyx: what becomes of the passes when memory runs out or a signal interrupts them.
#
# A storage whose contents are lost has a `failure`, which is raised when it is used and spreads to all that is
# computed from it. Nothing else is lost.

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


cdef tuple cut_short(object error):
    return RuntimeError, f"this array was never computed: {error!r} cut its pass short"


cdef int lose(Queue queue, list storages, object failure) except -1:
    """NumPy's memory counts as lost only until the flush has raised; then it is as after a NumPy call that failed."""
    cdef Storage storage
    for storage in storages:
        if storage.failure is None:
            storage.failure = failure
            if exposed(storage):
                queue.unwritten.append(storage)
    return 0


cdef int lack_memory(Queue queue, Pass running, object error) except -1:
    """Gives up the array that got no memory, so that the rest of its pass can go on without it."""
    failure = MemoryError, str(error) or "out of memory"
    cdef list missing = [storage for storage in running.reads + running.writes if (<Storage>storage).owner is None]
    if missing:
        return lose(queue, missing[:1], failure)
    queue.passes.pop()
    return lose(queue, running.writes, failure)


cdef int salvage(Queue queue, Pass doomed) except -1:
    """Replaces the next pass, which uses a lost array, by passes for those of its ops that do not depend on that."""
    cdef Node node
    cdef Storage storage
    cdef list sound = [], used
    cdef set lost = set()
    failure = first_failure(doomed.reads) or first_failure(doomed.writes)
    if doomed.started or not doomed.nodes:
        queue.passes.pop()
        return lose(queue, doomed.writes, failure)
    for node in dict.fromkeys(doomed.nodes):  # a temporary may be computed in several stages
        used = [(<View>view).storage for view in (node.out, *node.inputs) if type(view) is View]
        if first_failure(used) is None and lost.isdisjoint(used):
            sound.append(node)
        else:
            lost.add(node.out.storage)

    # The sound ops may read what a later op fails to update, so the losses take effect after them.
    cdef Pass losses = Pass.__new__(Pass)
    cdef Storage culprit = lazy_view(None).storage
    culprit.failure = failure
    losses.reads, losses.writes, losses.nodes = [culprit], list(lost.intersection(doomed.writes)), []
    for storage in doomed.writes:  # later passes may want them
        storage.handles += 1
    queue.busy = True
    try:
        queue.passes[len(queue.passes) - 1:] = [losses, *reversed(plan_passes(queue, sound, False))]
    except MemoryError:
        doomed.nodes = []
    finally:
        queue.busy = False
        for storage in doomed.writes:
            storage.handles -= 1
    return 0


cdef str STOPPED = "nd4jpy was stopped before it finished: arrays being changed in place are partly updated"


cdef int abandon(Queue queue, object interruption, bint insisting) except -1:
    """Finishes the writes to NumPy's memory, gives up what reads it, as it may change, and suspends the rest.

    `insisting` means that this is the second interruption, which does not wait even for those writes.
    """
    cdef Pass waiting
    cdef list remaining = []
    cdef set dropped = set()
    failure = cut_short(interruption)
    if insisting:
        interruption.add_note(STOPPED)
    try:
        queue.plan("the queue was interrupted")
        while not insisting and any([any_exposed((<Pass>each).writes) for each in queue.passes]):
            queue.advance()
            PyErr_CheckSignals()
    except BaseException as insistence:
        insistence.add_note(STOPPED)
        raise
    finally:
        for waiting in reversed(queue.passes):
            if any_exposed(waiting.reads) or any_exposed(waiting.writes) or not dropped.isdisjoint(waiting.reads):
                dropped.update(waiting.writes)
            else:
                remaining.append(waiting)
        dropped.update([(<Node>node).out.storage for node in queue.nodes])
        for storage in dropped:
            (<Storage>storage).failure = failure
        queue.nodes, queue.passes, queue.planned = [], [], queue.issued
        suspend(remaining[::-1])
    return 0


# A queue for the passes that each interruption left. Whoever pressed Ctrl-C does not want them back with the next
# unrelated op, so they only resume for one of their results, or before one of their inputs changes.
cdef list suspended = []
cdef list marked = []       # the storages that they use


cdef int suspend(list passes) except -1:
    cdef Queue queue = new_queue()
    queue.passes, queue.issued, queue.planned = passes, 1, 1
    suspended.append(queue)
    return review_suspended()


cdef int resume(Storage storage, bint writing) except -1:
    cdef Queue queue
    review_suspended()
    for queue in list(suspended):
        if any([storage in (<Pass>each).writes or writing and storage in (<Pass>each).reads for each in queue.passes]):
            queue.flush("an interrupted pass is needed")
    return review_suspended()


cdef int review_suspended() except -1:
    """Drops the passes whose results nobody can read any more, and marks the storages of the rest."""
    global marked
    cdef Queue queue
    cdef Pass waiting
    cdef Storage storage
    cdef bint collecting = PyGC_Disable()  # a finaliser could resume them meanwhile
    cdef list outdated = marked  # and freeing a storage can run one too, so that comes last
    try:
        marked = []
        for storage in outdated:
            storage.suspended = UNUSED
        for queue in list(suspended):
            if not queue.held:
                outdated.append(queue.passes)
                queue.passes = still_wanted(queue.passes)
            if not queue.passes:
                suspended.remove(queue)
            for waiting in queue.passes:
                marked += waiting.reads + waiting.writes
                for storage in waiting.reads:
                    storage.suspended = storage.suspended or READ
                for storage in waiting.writes:
                    storage.suspended = WRITTEN
    finally:
        if collecting:
            PyGC_Enable()
    return 0


cdef list still_wanted(list passes):
    cdef Pass waiting
    cdef Storage storage
    cdef list wanted = []
    cdef set needed = set()
    for waiting in passes:  # the last to run comes first
        for storage in waiting.writes:
            if storage.handles or exposed(storage) or storage in needed:
                wanted.append(waiting)
                needed.update(waiting.reads)
                break
    return wanted
