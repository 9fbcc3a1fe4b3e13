# Part of hooks.pyx: whether following a function, or a loop, is worth what its hooks cost.
#
# A function is judged for each kind of arguments, by a digest of their sizes. A wrong guess costs only time.

cdef enum:
    HOOK_NANOSECONDS = 17
    CALL_HOOKS = 2              # what a call's tuple and its look-ups cost besides
    SURVEY_HOOKS = 6            # what it costs besides to find that a call is NumPy's own after all
    TICK = 10_000_000           # nanoseconds: the most by which the coarse clock is behind
    FEW_HOOKS = 2000            # cost less than completing early, however little is pending
    PATIENCE = 16               # calls without gain that are forgiven after one with
    PLAIN_SHARE = 60            # plain calls get this many times the time of a followed one, before the next look
    IDLE_TURNS = 64             # of a loop, before it changes to its plain copy
    LOOKING_TURNS = 4           # each time that it looks again
    PLAIN_TURNS = 256           # between looks, for a loop that asks again; slowly more if they are in vain
    FIRST_CREDIT = 300_000      # nanoseconds of hooks, in which a loop of the user's may yet meet its first large op
    CHILDREN = 48               # objects that a digest looks at
    MANY_CHILDREN = 400         # and that are searched before a function is left without a twin
    FREE_TRANSLATION = 3_000_000    # nanoseconds, for each call of a library
    COLD_CALLS = 32             # after which a function gets its twin all the same
    SLOW_CALL = 2_000_000       # nanoseconds, for one that may have worked on arrays which we did not find
    LEAST_LENGTH = 64           # of an axis of a large array that a function might make

cdef str NO_GAIN = "following it gained nothing"

# Running totals over all threads. Only their differences are used.
cdef long long hooks_run = 0, slow_cold_calls = 0
cdef double time_saved = 0, translating = 0     # nanoseconds


cdef inline Py_ssize_t queued_from() noexcept:
    """The size of the smallest op on ready data that may be queued."""
    return min(tune.quick_size, tune.small_size)


cdef inline double saving_of(Py_ssize_t elements) noexcept:
    """Of queueing an op, roughly."""
    return 1e6 if tune.small_size == 0 else elements * 0.7 if elements >= queued_from() else 0


cdef inline void note_saving(double saving) noexcept:
    global time_saved
    time_saved += saving


cdef inline void note_direct(double saving) noexcept:
    count.direct_ops += 1
    note_saving(saving)


cdef inline void note_queued(Py_ssize_t elements) noexcept:
    note_saving(saving_of(elements))


cdef inline void note_cost(long long hooks) noexcept:
    global hooks_run
    hooks_run += hooks


cdef inline void note_lost_reuse(Py_ssize_t elements) noexcept:
    """NumPy's operators reuse a large temporary only when the interpreter itself calls them."""
    note_cost(max(elements, 0) // (6 * HOOK_NANOSECONDS))


cdef inline void look_for_large_ops(Follower follower) noexcept:
    if follower.large_ops_seen != follower.queue.large_ops and follower.balance > -MOST_DEBT:
        renew_patience(follower)


cdef inline void renew_patience(Follower follower) noexcept:
    follower.large_ops_seen, follower.hooks_at_large_op, follower.small_ops = follower.queue.large_ops, hooks_run, 0
    follower.translated = translating


cdef inline bint is_worth_waiting(Follower follower, long long more_hooks) noexcept:
    """Whether these hooks, with those since the last large op, cost less than storing its result would."""
    look_for_large_ops(follower)
    return follower.waiting and (hooks_run - follower.hooks_at_large_op + more_hooks
                                 < FEW_HOOKS + 2 * saving_of(follower.queue.latest_large_size) / HOOK_NANOSECONDS)


# ---- functions

cdef struct Digest:
    size_t value
    bint large          # it met an array that is worth queueing
    bint calls_back     # or one of the user's functions
    int budget, depth


cdef inline int magnitude_class(Py_ssize_t size) noexcept:
    cdef int steps = 0
    size >>= 4
    while size > 0:
        size >>= 2
        steps += 1
    return steps


cdef int digest_child(PyObject* child, void* context) noexcept:
    cdef Digest* digest = <Digest*>context
    cdef int axis, overflow = 0
    cdef size_t part = 0
    value = <object>child
    if cnp.PyArray_Check(value):
        part = 1 + magnitude_class(cnp.PyArray_SIZE(value))
        digest.large |= cnp.PyArray_SIZE(value) >= tune.small_size
        for axis in range(cnp.PyArray_NDIM(value)):  # these decide what broadcasting can make of it
            part = part * 3 + (cnp.PyArray_DIM(value, axis) == 1)
        part = 2 * part + (cnp.PyArray_SIZE(value) >= tune.small_size)
    elif type(value) is int:
        part = magnitude_class(PyLong_AsLongAndOverflow(value, &overflow))
    elif value is True:
        part = 7
    elif PyFunction_Check(value):
        digest.calls_back |= record_of(<object>PyFunction_GET_CODE(value)).is_users
    elif digest.depth and not (isinstance(value, type) or PyModule_Check(value)):
        digest.depth -= 1
        digest_children(value, digest)
        digest.depth += 1
    if part:
        digest.value = digest.value * 1000003 + part
    digest.budget -= 1
    return digest.budget <= 0


cdef void digest_children(value, Digest* digest) noexcept:
    if type(value) is list and len(<list>value) > 4:  # the rest are taken to be like the first
        first = (<list>value)[0]
        digest_child(<PyObject*>first, digest)
    else:
        visit_children(value, digest_child, digest)


cdef Digest digest_of(function, tuple args, dict kwargs, size_t serial) except *:
    cdef Digest digest = Digest(1 + errors_watched() + (serial << 40), False, False, CHILDREN, 2)
    cdef PyObject* closure = PyFunction_GET_CLOSURE(function)
    for value in args:
        digest_child(<PyObject*>value, &digest)
        digest.budget = max(digest.budget, CHILDREN // 4)
    if kwargs:
        digest_children(kwargs, &digest)
    if closure != NULL:
        digest.budget, digest.depth = CHILDREN // 2, 1
        digest_children(<object>closure, &digest)
    return digest


cdef Verdict* verdict_for(Record record, Digest digest) noexcept:
    cdef int i
    for i in range(VERDICTS):
        if record.verdicts[i].digest == digest.value:
            return &record.verdicts[i]
    cdef Verdict* verdict = &record.verdicts[record.next_verdict]
    record.next_verdict = (record.next_verdict + 1) % VERDICTS
    verdict[0] = Verdict(digest.value, 2 if digest.large else 0, 0, 0)
    return verdict


cdef object follow_if_worthwhile(Follower follower, function, Record record, tuple args, dict kwargs):
    cdef Digest digest = digest_of(function, args, kwargs, report_serial(follower))
    cdef bint carries_on = is_worth_waiting(follower, record.wasted)
    digest.calls_back |= record.runs_tests
    if record.origin == STANDARD and not (carries_on or digest.large or digest.calls_back):
        return run_plainly(follower, function, args, kwargs, "it is part of Python's own library")
    if record.is_users or record.is_generated or follower.depth == 0:
        follower.translated = translating
    elif record.twin is None and not (carries_on or digest.large or digest.calls_back) and stays_cold(
            follower, record, args, kwargs):
        return run_cold(follower, function, record, args, kwargs)
    if record.generator:
        return start_generator(follower, function, record, args, kwargs, carries_on or digest.large)
    cdef Verdict* verdict = verdict_for(record, digest)
    cdef bint always = carries_on or follower.follows_all or tune.small_size == 0
    cdef double elapsed
    if verdict.allowance > 0 and not always:
        elapsed = nanoseconds(False)
        try:
            return run_plainly(follower, function, args, kwargs, NO_GAIN)
        finally:
            elapsed = nanoseconds(False) - elapsed
            # Far more time than before means other work, as when a global array has grown.
            verdict.allowance = 0 if elapsed > 4 * verdict.followed + TICK else verdict.allowance - elapsed
    cdef long long hooks = hooks_run, slow_calls = slow_cold_calls
    cdef double gain = time_saved
    elapsed = nanoseconds(True) - translating
    try:
        return run_twin(follower, function, record, args, kwargs)
    finally:
        elapsed = nanoseconds(True) - translating - elapsed
        if slow_cold_calls != slow_calls:  # the next call will see more
            verdict.patience = max(verdict.patience, 1)
        judge(record, verdict, hooks_run - hooks + 10, time_saved - gain, elapsed)


cdef bint stays_cold(Follower follower, Record record, tuple args, dict kwargs) except -1:
    """Drawing a chart calls thousands of functions a few times each, and their twins would take longer than it does."""
    cdef Digest digest = Digest(0, False, False, 0, 6)
    if running_record().is_users:
        follower.translated = translating
    if translating - follower.translated < FREE_TRANSLATION or record.cold_calls >= COLD_CALLS \
            or follower.follows_all or tune.small_size == 0:
        return False
    for value in args + tuple(kwargs.values()) if kwargs else args:
        for number in value if type(value) is tuple and len(<tuple>value) <= MAX_DIMS else (value,):
            if type(number) is int and number >= LEAST_LENGTH:
                return False
        digest.budget = MANY_CHILDREN
        digest_child(<PyObject*>value, &digest)
    return not (digest.large or digest.calls_back)


cdef object run_cold(Follower follower, function, Record record, tuple args, dict kwargs):
    global slow_cold_calls
    cdef double start = nanoseconds(True)
    record.cold_calls += 1
    result = run_plainly(follower, function, args, kwargs, "it was given no large array")
    if nanoseconds(True) - start > SLOW_CALL:
        record.cold_calls, slow_cold_calls = COLD_CALLS, slow_cold_calls + 1
    return result


cdef void judge(Record record, Verdict* verdict, long long hooks, double gain, double elapsed) noexcept:
    cdef bint gained = gain > hooks * HOOK_NANOSECONDS
    record.wasted = 0 if gained else hooks
    verdict.followed, verdict.allowance = elapsed, 0
    if gained:
        verdict.patience = PATIENCE
    elif verdict.patience:
        verdict.patience -= 1
    elif hooks * HOOK_NANOSECONDS * PLAIN_SHARE > elapsed:  # else the hooks are lost in the time of its other work
        verdict.allowance = PLAIN_SHARE * elapsed


cdef object start_generator(Follower follower, function, Record record, tuple args, dict kwargs, bint promising):
    """Its body runs after the call, so its loops say whether it gained. One in so many is followed all the same."""
    if record.twin is not None and record_of(record.twin).idles and not (promising or follower.follows_all):
        record.plain_starts += 1
        if record.plain_starts % PLAIN_SHARE:
            return run(function, args, kwargs)
    return run_twin(follower, function, record, args, kwargs)


# ---- loops

@cython.final
cdef class LoopEffort:
    cdef bint asks_again
    cdef int idle_turns, plain_turns, last_rest
    cdef long long hooks
    cdef double gain
    cdef double credit, rested_at   # the first lets it go on idly, for large ops that come only once in many turns
    cdef size_t serial

    cdef bint turns_plain(self) except -1:
        """The turns since the last that gained are weighed together."""
        cdef Follower follower = current_follower()
        if not self.hooks or follower.queue.trace is not None and self.serial != report_serial(follower):
            self.serial, self.hooks, self.gain = report_serial(follower), hooks_run, time_saved
            self.idle_turns = self.plain_turns = 0
            self.credit = FIRST_CREDIT * (running_record().is_users or running_record().is_generated)
        cdef double surplus = time_saved - self.gain - (hooks_run - self.hooks) * HOOK_NANOSECONDS
        if surplus > 0:
            self.credit = max(self.credit - (hooks_run - self.hooks) * HOOK_NANOSECONDS, surplus / 8)
            if self.idle_turns >= IDLE_TURNS - LOOKING_TURNS:
                running_record().idles = False
            self.hooks, self.gain, self.idle_turns, self.plain_turns = hooks_run, time_saved, 0, 0
            self.last_rest = 0
            if follower.waiting and not is_worth_waiting(follower, 0):
                follower.complete("a loop has met no large array for a while")
            return False
        if follower.follows_all or follower.tracing is not None or is_worth_waiting(follower, 0):
            return False
        if self.plain_turns:
            self.plain_turns -= 1
            if not self.plain_turns:  # if those turns were slow, hooks are lost in their time
                self.credit = (nanoseconds(True) - self.rested_at) / PLAIN_SHARE
        elif -surplus < self.credit:
            return False
        else:
            self.idle_turns += 1
            if self.idle_turns < IDLE_TURNS:
                return False
            self.last_rest = min(max(self.last_rest + self.last_rest // 4, PLAIN_TURNS), 8 * PLAIN_TURNS)
            self.idle_turns, self.plain_turns = IDLE_TURNS - LOOKING_TURNS, self.last_rest * self.asks_again
            running_record().idles, self.credit, self.rested_at = True, 0, nanoseconds(True)
        self.hooks, self.gain = hooks_run, time_saved
        follower.complete("a loop has met no large array for a while, and goes on unfollowed")
        report_foreign(follower, UNFOLLOWED, "the loop", NO_GAIN)
        hand_over(follower)
        return True


cdef Record running_record():
    return record_of((<object>PyEval_GetFrame()).f_code)
