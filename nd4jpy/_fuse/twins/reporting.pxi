# Part of hooks.pyx: what the hooks tell the recorder of `nd.explain`.
#
# A report is worth some hooks that gain nothing, so they are credited with a share of the time, and for each call that
# they count. Code that even so does not earn its hooks runs plainly, and its time is shown at the line that entered it.

cdef double REPORT_SHARE = 0.1
cdef enum:
    COUNT_CREDIT = 250  # nanoseconds
    MANY_ITEMS = 1000


cdef inline Recorder recorder_of(Follower follower):
    return <Recorder>follower.queue.trace


cdef inline size_t report_serial(Follower follower) noexcept:
    """Part of the keys under which effort is remembered, so that a report does not depend on earlier calls."""
    return 0 if follower.queue.trace is None else recorder_of(follower).serial


cdef void take_sample() noexcept:
    cdef Follower follower = current_follower()
    if follower.queue.trace is not None:
        note_saving(REPORT_SHARE * recorder_of(follower).sample(hooks_run))


cdef inline int report(Follower follower, callee, why) except -1:
    """Of a call that runs in NumPy. `why` is None if it is just too small."""
    if follower.queue.trace is not None:
        note_saving(COUNT_CREDIT)
        follower.queue.trace.fell_back(callee, why)
    return 0


cdef inline int report_refusal(Follower follower, callee, why) except -1:
    """Of a function that cannot be followed, or may not."""
    return 0 if follower.queue.trace is None else recorder_of(follower).list_fallback(UNFOLLOWED, callee, why)


cdef inline int report_foreign(Follower follower, Kind kind, callee, str why) except -1:
    if follower.queue.trace is not None:
        recorder_of(follower).note(kind, callee, why)
    return 0


cdef inline int report_items(Follower follower, callee, value) except -1:
    """Of a call that goes through a long array or list in Python's objects."""
    if follower.queue.trace is not None and MANY_ITEMS <= (
            cnp.PyArray_SIZE(value) if cnp.PyArray_Check(value) else len(value) if type(value) is list else 0):
        recorder_of(follower).note(ITEMS, callee, "an array" if cnp.PyArray_Check(value) else "a list")
    return 0


cdef inline int hand_over(Follower follower) except -1:
    """The twin itself is about to run code that has no hooks."""
    return 0 if follower.queue.trace is None else recorder_of(follower).hand_over(hooks_run)
