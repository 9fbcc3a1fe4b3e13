# Part of hooks.pyx: whether an op that is not large should wait in the queue.
#
# A small op gains nothing there, but running it on pending data cuts a pass. A middling op gains only if several share
# a pass, so a balance is kept against the direct path, and after a loss such ops rest from the queue for a while.

cdef enum:  # nanoseconds, roughly
    NODE = 600              # to queue an elementwise op on pending results, and to describe and free it
    ADOPTION = 500          # more, for each other array
    FORM = 2500             # to queue an op through stand-ins
    PASS = 3500             # to find, start and deliver a pass
    MOST_DEBT = 8000
    MOST_CREDIT = 50_000

cdef enum:  # ops
    FEW_SMALL_OPS = 8
    LONGEST_REST = 2048


cdef inline bint is_middling(Py_ssize_t elements) noexcept:
    return queued_from() <= elements < tune.sure_size and tune.small_size > 0


cdef inline bint gains_from_queue(Follower follower, Py_ssize_t elements) noexcept:
    if not is_middling(elements) or follower.queue.trace is not None and elements >= tune.small_size:
        return elements >= queued_from()
    if follower.balance < -MOST_DEBT:
        follower.rest = min(4 * follower.rest + 32, LONGEST_REST)
        follower.balance, follower.resting = 0, follower.rest
    follower.resting -= follower.resting > 0
    if follower.resting == 0:
        renew_patience(follower)
    return follower.resting == 0


cdef inline bint may_wait_without_gain(Follower follower) noexcept:
    """On pending data: for as long as such ops have cost less than storing the last large result would."""
    if not follower.resting:
        look_for_large_ops(follower)
    follower.small_ops += 1
    return follower.small_ops <= FEW_SMALL_OPS + saving_of(follower.queue.latest_large_size) / PASS


cdef inline void keep_balance(Follower follower, Py_ssize_t elements, int cost) noexcept:
    if elements < tune.sure_size:
        follower.balance += elements // 8 - cost
    else:
        follower.balance, follower.resting = MOST_CREDIT, 0
    if follower.balance >= MOST_CREDIT:
        follower.balance, follower.rest = MOST_CREDIT, 0
