# Part of hooks.pyx: how a call on the engine begins and ends, and the twins of programs, which do that themselves.

cdef int begin_call(Follower follower) except -1:
    if follower.queue.visible and not follower.waiting:
        follower.queue.flush("a fused function may be given an alias of a queued array")
    return load_rules()


cdef int end_call(Follower follower, error) except -1:
    """`error` is what it raises, or None. Nothing is pending afterwards, unless one that returns is interrupted."""
    if ticker.users:
        take_sample()
    if error is None:
        return close(follower, "the function returned", False)
    try:
        return close(follower, "the function raised", isinstance(error, KeyboardInterrupt))
    finally:
        if follower.waiting:  # a first signal came just now
            close(follower, "the function raised", True)


cdef int close(Follower follower, str reason, bint interrupted) except -1:
    if follower.waiting:
        follower.queue.overdue |= interrupted and len(follower.queue) > 0
        follower.complete(reason)
    elif follower.postponed or follower.queue.issued != follower.queue.finished:
        follower.queue.flush(reason, interrupted)
        follower.run_postponed()
    if follower.owed is not None:
        error, follower.owed = follower.owed, None
        raise error
    return 0


def program_twin(code):
    """Code for `exec` that does what this does, followed; or this itself if it cannot be followed."""
    cdef Record record = Record.__new__(Record)  # the code's own is for its twin as a function
    record.refusal = DEBUGGED if is_debugged() else record_of(code).refusal
    if record.refusal is None and not record_of(code).generator and translate(code, record, True):
        return record.twin
    report_refusal(current_follower(), code.co_name, record.refusal)
    return code


def rest_threads_in(tuple folders):
    """Says that a thread whose innermost frame is in one of these folders starts another before it reads an array."""
    pending.resting_folders = folders
