# Part of hooks.pyx: whether an op that is not large should wait in the queue. A wrong guess costs only time.
#
# A small op gains nothing there, but running it on pending data cuts a pass. A middling op gains only if others share
# its pass, which is not known when it comes. So an account is kept of each batch, against running its ops at once, and
# the instruction that began a losing batch rests: for its next visits it begins none.

cdef enum:  # nanoseconds, roughly
    NODE = 1100             # to queue an elementwise op on pending results, and to describe and free it
    ADOPTION = 700          # more, for each other array
    COMPILED_FORM = 2500    # to queue an op through stand-ins
    PYTHON_FORM = 10_000    # and for each op that Python code queues
    PASS = 3500             # to find, start and deliver a pass
    COLD_PASS = 10_000      # more, if the arrays are large enough to push that code out of the cache
    MOST_DEBT = 40_000      # of a batch, before it takes no more ops
    MOST_CREDIT = 200_000

cdef enum:
    BYTES_A_NANOSECOND = 56     # that an op need not store and the next need not load
    WORK_A_NANOSECOND = 7       # elements times cost, that our kernels or threads save
    SCATTERED = 14              # the cost of an element that has a cache line to itself
    FEW_SMALL_OPS = 8
    LONGEST_REST = 1000         # visits
    SITES = 1024

cdef struct Site:           # an instruction, at one order of size
    size_t key
    int rest, resting

cdef Site sites[<int>SITES]


cdef inline bint gains_from_queue(Follower follower, Py_ssize_t elements) except -1:
    if elements < queued_from() or elements >= tune.sure_size or tune.small_size == 0:
        return elements >= queued_from()
    if follower.waiting:
        return follower.balance > -MOST_DEBT
    close_account(follower)
    cdef int site = running_site(elements, report_serial(follower))
    if sites[site].resting:
        sites[site].resting -= 1
        return False
    follower.site = site + 1
    return True


cdef int running_site(Py_ssize_t elements, size_t serial) except -1:
    cdef PyObject* frame = PyEval_GetFrame()
    cdef size_t key = (serial << 48) + (0 if frame == NULL else place_of(frame))
    while elements:
        key, elements = key + (1ULL << 58), elements >> 1
    cdef int site = (key * 0x9E3779B97F4A7C15ULL >> 40) % SITES
    if sites[site].key != key:
        sites[site] = Site(key, 0, 0)
    return site


cdef void close_account(Follower follower) noexcept:
    cdef Site* site = &sites[follower.site - 1] if follower.site else NULL
    if site != NULL and follower.latest_bytes:  # else nothing came of it
        follower.balance -= PASS + min(follower.latest_bytes // BYTES_A_NANOSECOND, COLD_PASS)
        site.rest = 0 if follower.balance > 0 else min(4 * site.rest + 1, LONGEST_REST)
        site.resting = site.rest
    follower.site = follower.balance = follower.latest_bytes = follower.queue.work = 0


cdef inline int enter_in_account(Follower follower, Py_ssize_t elements, Py_ssize_t cost) except -1:
    """For a call that has been queued. It is taken to spare the call before it a store."""
    cdef list nodes = follower.queue.nodes
    cdef Opcode last = (<Node>nodes[len(nodes) - 1]).opcode if nodes else None
    cdef int itemsize = 8 if last is None else itemsize_of(last.output)
    if last is not None and last.kind == CALL:  # it shares no pass
        elements = follower.queue.work = follower.latest_bytes = 0
    elif last is not None and not FLOAT32 <= last.output <= FLOAT64:  # no chain holds it, so it is stored in a tile
        itemsize = max(itemsize // 2, 1)
    cdef Py_ssize_t more_work = max(follower.queue.work - elements, 0)  # than one plain op's
    cdef Py_ssize_t gain = MOST_CREDIT + MOST_DEBT if elements >= tune.sure_size else (
        follower.latest_bytes // BYTES_A_NANOSECOND + more_work // WORK_A_NANOSECOND - cost)
    follower.balance, follower.queue.work = min(follower.balance + gain, MOST_CREDIT), 0
    follower.latest_bytes = max(min(elements, tune.sure_size), 1) * itemsize
    if gain > 0:
        renew_patience(follower)
    return 0


cdef inline bint may_wait_without_gain(Follower follower) noexcept:
    """On pending data: for as long as such ops have cost less than storing the last large result would."""
    look_for_large_ops(follower)
    follower.small_ops += 1
    return follower.balance > -MOST_DEBT and (
        follower.small_ops <= FEW_SMALL_OPS + saving_of(follower.queue.latest_large_size) / PASS)
