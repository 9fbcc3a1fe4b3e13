"""Collects what `nd.explain` reports, line by line: counts exactly, and time by samples.

A pass is timed, and its time is shared among the lines whose ops it ran. All other time goes to the line whose hook
sees the ticker's flag. Nothing here runs Python code, so the hooks and the queue may call it at any moment.
"""
cimport cython
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject

import numpy as np

from nd4jpy._executioner.cpu.passes cimport Pass
from nd4jpy._executioner.descriptor.nodes cimport Node
from nd4jpy._executioner.queueing.queue cimport Listener, Queue, current_queue
from nd4jpy._fuse.twins.interpreter cimport (
    PyCFunction_Check, PyEval_GetFrame, PyFunction_Check, PyFunction_GET_CODE, caller_of, code_running_in, identity_of,
    nanoseconds, place_of, running_instruction,
)
from nd4jpy._fuse.twins.records cimport ENGINE, NUMPY, Record, record_of
from nd4jpy._fuse.twins.ticker cimport hire_ticker, rearm_ticker, release_ticker, ticker

cdef enum:
    MOST_EVENTS = 5000
    MOST_LINES = 20_000     # with more, the rest count as one
    MOST_REASONS = 40       # of one line, likewise
    SPOTS = 2048
    EXACT_SAMPLES = 1000    # at first every hook takes one, so that a short call has times too

cdef size_t SCATTER = 0x9E3779B97F4A7C15ULL, recorders_made = 0
cdef object ufunc_type = np.ufunc
cdef tuple NAMED_TYPES = ("function_or_method", "descriptor", "ufunc", "Dispatcher", "-wrapper", "cython_function")
RETURNED = "the function returned"


@cython.final
cdef class Reason:
    pass


@cython.final
cdef class Spot:
    pass


@cython.final
cdef class Tally:
    def __init__(self, str file, int line, Tally caller):
        self.file, self.line, self.caller, self.ops, self.reasons = file, line, caller, {}, {}

    cdef Reason reason(self, Kind kind, str name, str why, bint within_numpy):
        key = <int>kind, name, why
        cdef Reason reason = self.reasons.get(key)
        if reason is None:
            if len(self.reasons) >= MOST_REASONS and name != "more":
                return self.reason(kind, "more", "", False)
            reason = self.reasons[key] = Reason.__new__(Reason)
            reason.kind, reason.name, reason.why, reason.within_numpy = kind, name, why, within_numpy
            reason.file, reason.line = self.file, self.line
        return reason


@cython.final
cdef class Recorder(Listener):
    """Listens to this thread for the length of a `with` block, at whose start nothing may be pending."""

    def __init__(self):
        global recorders_made
        recorders_made += 1
        self.serial, self.spots, self.tallies = recorders_made, [None] * SPOTS, {}
        self.passes, self.cuts, self.fallbacks, self.events = [], [], [], []

    def __enter__(self):
        cdef Queue queue = current_queue()
        queue.flush("a report began")
        hire_ticker()
        self.outer, queue.trace, self.exact_samples = queue.trace, self, EXACT_SAMPLES
        self.started = self.sampled = nanoseconds(True)
        return self

    def __exit__(self, kind, error, traceback):
        cdef Queue queue = current_queue()
        try:
            if error is None:
                queue.flush(RETURNED)
        finally:
            self.stopped, queue.trace = nanoseconds(True), self.outer
            self.outer = self.spots = self.absent = None
            release_ticker()

    # ---- where

    cdef Spot here(self):
        cdef size_t instruction = running_instruction() * SCATTER
        cdef PyObject* known = PyList_GET_ITEM(self.spots, (instruction >> 40) % SPOTS)
        if known != <PyObject*>None and (<Spot>known).key == instruction:
            return <Spot>known
        return self.find_spot(instruction)

    cdef Spot find_spot(self, size_t instruction):
        """One in the user's own code is known by its instruction alone."""
        cdef PyObject* frame = PyEval_GetFrame()
        cdef size_t key = 1
        cdef Record record
        cdef bint in_between = False  # the frames between a library's line and the user's make no difference
        while frame != NULL:
            record = record_of(<object>code_running_in(frame))
            if record.is_users and key == 1 and instruction:
                key = instruction
            elif not in_between or record.is_users or record.is_generated:
                key = (key + place_of(frame)) * SCATTER
            if record.is_users:
                break
            in_between |= record.home != ENGINE and record.home != NUMPY
            frame = caller_of(frame)
        cdef Spot spot = <Spot>self.spots[(key >> 40) % SPOTS]
        if spot is None or spot.key != key:
            spot = self.spots[(key >> 40) % SPOTS] = self.new_spot(key)
        return spot

    cdef Spot new_spot(self, size_t key):
        cdef Spot spot = Spot.__new__(Spot)
        cdef PyObject* frame = PyEval_GetFrame()
        cdef Record record
        innermost = users = None
        spot.key, spot.codes = key, []
        while frame != NULL and users is None:
            code = <object>code_running_in(frame)
            record = record_of(code)
            spot.codes.append(code)
            if innermost is None and record.home == NUMPY:
                spot.numpy_function = code.co_qualname.removesuffix(".__call__")
            elif innermost is None and record.home == ENGINE:
                spot.numpy_function = None
            elif innermost is None:
                innermost = <object>frame
            if record.is_users or record.is_generated and (<object>frame).f_globals.get("__name__") == "__main__":
                users = <object>frame
            frame = caller_of(frame)
        caller = None if users is None or users is innermost else self.tally_of(users, None)
        spot.tally = self.tally_of(innermost, caller)
        return spot

    cdef Tally tally_of(self, frame, Tally caller):
        key = ("<nd4jpy>", 0, None) if frame is None else (frame.f_code.co_filename, frame.f_lineno or 1, caller)
        if key not in self.tallies:
            if len(self.tallies) >= MOST_LINES:
                key = "<other lines>", 0, None
            self.tallies.setdefault(key, Tally(*key))
        return self.tallies[key]

    # ---- time

    cdef double sample(self, long long hooks) except -1:
        """Gives the nanoseconds that it has accounted for, unless a loop without hooks took them."""
        if self.exact_samples:
            self.exact_samples -= 1
        else:
            rearm_ticker()
            if ticker.due and self.ticks_seen == ticker.ticks > 0:  # the flag is up for another recorder
                return 0
        cdef double now = nanoseconds(True), elapsed = max(now - self.sampled, 0)
        cdef bint is_absent = self.absent is not None and hooks == self.absent_from
        cdef Spot spot = self.absent if is_absent else self.here()
        self.sampled, self.ticks_seen = now, ticker.ticks
        spot.tally.plain_time += elapsed
        if spot.reason is not None:
            spot.reason.time += elapsed
        return 0 if is_absent and spot.reason is not None and spot.reason.kind == UNFOLLOWED else elapsed

    cdef int hand_over(self, long long hooks) except -1:
        """The time until the next hook belongs to the running instruction."""
        self.absent, self.absent_from = self.here(), hooks
        return 0

    cdef void begin_work(self) noexcept:
        self.paused, self.ticks_seen = nanoseconds(True), ticker.ticks

    cdef int worked_on(self, Pass running) except -1:
        cdef double now = nanoseconds(True), elapsed = now - self.paused, cost = 0
        cdef Node node
        self.paused, self.sampled = now, self.sampled + elapsed
        if self.ticks_seen != ticker.ticks and not self.exact_samples:  # that tick is not for the line that waits
            self.ticks_seen = ticker.ticks
            rearm_ticker()
        for node in running.nodes:
            cost += cost_of(node)
        if not cost:
            spot = self.here()
            spot.tally.fused_time += elapsed
        for node in running.nodes:
            if cost_of(node):
                (<Tally>node.origin).fused_time += elapsed * cost_of(node) / cost
        return 0

    # ---- events

    cdef object origin(self, Node node):
        cdef Tally tally = self.here().tally
        name = node.opcode.row.name
        tally.ops[name] = tally.ops.get(name, 0) + 1
        return tally

    cdef int planned(self, object reason, list passes) except -1:
        cdef Pass each
        cdef bint is_first = True
        for each in passes:
            if each.founder is not None:
                _, _, bytes_read, bytes_written, cut, _ = each.plan.report
                if not is_first:
                    self.cut(each.founder.origin or self.here().tally, each.founder.opcode.row.name, cut)
                is_first = False
                self.pass_count += 1
                self.bytes_moved += <long long>bytes_read + <long long>bytes_written
                self.list_event(self.passes, each.plan.report)
        if not is_first and reason != RETURNED:
            self.cut(self.here().tally, "the queue", f"ran because {reason}")
        return 0

    cdef int cut(self, Tally tally, str name, str why) except -1:
        cdef Reason reason = tally.reason(CUT, name, why, False)
        reason.count += 1
        self.cut_count += 1
        return self.list_event(self.cuts, reason)

    cdef int fell_back(self, function, why) except -1:
        if why is None:
            self.small_ops += 1
            spot = self.here()
            spot.tally.small_ops += 1
            return 0
        return self.list_fallback(FALLBACK, function, why)

    cdef int list_fallback(self, Kind kind, callee, why) except -1:
        self.fallback_count += 1
        return self.list_event(self.fallbacks, self.note(kind, callee, why))

    cdef Reason note(self, Kind kind, callee, why):
        """Counts a call that the engine does not run. `callee` may be its name."""
        cdef Spot spot = self.here()
        cdef size_t identity = (<size_t>PyFunction_GET_CODE(callee) if PyFunction_Check(callee)
                                else identity_of(callee))
        if spot.reason is None or spot.callee != identity or spot.why != why:
            outer = None if kind == UNFOLLOWED and type(callee) is str else spot.numpy_function
            name = outer or (
                callee if type(callee) is str else name_of(callee) if kind == COMPILED else short_name_of(callee))
            spot.reason = spot.tally.reason(kind, name, why, outer is not None)
            spot.callee, spot.why = identity, why
        spot.reason.count += 1
        return spot.reason

    cdef int list_event(self, list events, event) except -1:
        if len(events) < MOST_EVENTS:
            events.append(event)
        if len(self.events) < MOST_EVENTS:
            self.events.append(event)
        return 0


cdef inline double cost_of(Node node) noexcept:
    """The planner's own ops have no line."""
    return 0 if node.origin is None else <double>node.space.size * max(node.opcode.cost, 1)


cdef str name_of(callee):
    """Runs none of the callee's code."""
    if PyFunction_Check(callee) or PyCFunction_Check(callee) or isinstance(callee, type):
        return callee.__qualname__
    kind = type(callee).__name__
    if kind.endswith(NAMED_TYPES):
        name = getattr(callee, "__qualname__", None) or getattr(callee, "__name__", None)
        if type(name) is str:
            return name
    return f"a {kind}"


cdef str short_name_of(callee):
    if PyCFunction_Check(callee) and type(callee.__self__) is ufunc_type:
        return f"{callee.__self__.__name__}.{callee.__name__}"
    return name_of(callee).rpartition(".")[2]
