# Part of queue.pyx: a fork waits for running passes to end, so that the child inherits none half done.

cdef list held_for_fork = []
cdef Queue turnstile = Queue()      # only a lock, at which threads that fork at once take turns


cdef Queue new_queue():
    """One that is made while another thread prepares to fork starts out locked, on that thread's behalf."""
    cdef Queue queue = Queue()
    if held_for_fork:
        queue.acquire(False)
        queue.holder = turnstile.holder
        held_for_fork.append(queue)
    return queue


def _before_fork():
    cdef Queue queue, own = current_queue()
    try:
        if own.visible and not own.held:  # shared memory would otherwise be updated by both processes
            own.flush("the process forked")
    finally:
        turnstile.acquire(False)
        held_for_fork.append(turnstile)
        for queue in [*queues.values(), *suspended]:
            queue.acquire(False)
            held_for_fork.append(queue)


def _after_fork():
    while held_for_fork:
        (<Queue>held_for_fork.pop()).release()


def _in_child():
    cdef Queue queue, own = current_queue()
    _after_fork()
    for queue in [turnstile, *queues.values(), *suspended]:
        if not queue.held:  # another thread may have been about to take it
            queue.lock = PyThread_allocate_lock()
    for queue in queues.values():
        if queue is not own and queue.follower is not None:
            queue.follower.lose_thread()
    queues.clear()
    queues[PyThread_get_thread_ident()] = own


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
