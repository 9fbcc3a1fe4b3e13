# Part of pending.pyx: notices Python code that starts although no hook saw it coming.
#
# Finalisers, signal handlers, imports and the callbacks of compiled code start without an instruction of ours. So
# while anything is pending, and only then, the interpreter evaluates frames through us (PEP 523). Such a function's
# twin runs in its place, and queues nothing. A signal handler waits if it comes at a bad time. For a frame
# that cannot be followed, everything is completed first. The engine's own frames, and those of blind callees, just run.

cdef enum:
    DEEP = 128      # frames
    MOST_NAPS = 5000

cdef enum Response:
    RUN
    RUN_BLIND       # with all that it calls
    RUN_FINALISER   # Python would ignore a Ctrl-C inside it, so one is held back until it ends
    FOLLOW
    POSTPONE

cdef extern from *:
    """
    #define nd_call_unchecked(function, follower, frame) function(follower, frame)
    """
    # Gives NULL and leaves the error set, as CPython expects of an evaluator.
    PyObject* call_unchecked "nd_call_unchecked"(object (*function)(Follower, void*), Follower follower, void* frame)

threads_waiting = threads_held_up = signals_postponed = 0
cdef int threads_holding = 0
cdef Evaluator next_evaluator = NULL


cdef void set_tripwire() noexcept:
    global threads_waiting, next_evaluator
    threads_waiting += 1
    if threads_waiting == 1 and get_evaluator() != evaluate:
        next_evaluator = get_evaluator()
        set_evaluator(evaluate)


cdef void clear_tripwire() noexcept:
    global threads_waiting
    threads_waiting -= 1
    if threads_waiting == 0 and get_evaluator() == evaluate:
        set_evaluator(next_evaluator)


cdef PyObject* evaluate(PyThreadState* thread, void* frame, int throwing) noexcept:
    cdef Evaluator evaluator = next_evaluator
    cdef PyObject* kind
    cdef PyObject* error
    cdef PyObject* traceback
    cdef PyObject* result
    PyErr_Fetch(&kind, &error, &traceback)
    cdef Follower follower = current_follower()
    cdef Response response = respond_to(follower, frame, throwing)
    PyErr_Restore(kind, error, traceback)
    if response == FOLLOW or response == POSTPONE:
        result = call_unchecked(run_replacement if response == FOLLOW else postpone, follower, frame)
        discard_frame(evaluator, thread, frame)
        return result
    cdef bint collecting = response == RUN_BLIND and follower.pause_collector()  # or finalisers would pass for blind
    follower.in_blind += response == RUN_BLIND
    follower.frames += 1
    result = evaluator(thread, frame, throwing)
    follower.frames -= 1
    follower.in_blind -= response == RUN_BLIND
    follower.resume_collector(collecting)
    if response == RUN_FINALISER:
        repeat_interruption(follower)
    return result


cdef void wait_for_other_threads() noexcept:
    """For a thread that could see what another has stored, or that would exhaust its C stack by recursing through us.

    A thread with something pending is never blocked, and it completes as soon as it sees that it is waited for.
    """
    global threads_held_up
    cdef int naps = 0
    threads_held_up += 1
    while threads_waiting and naps < MOST_NAPS:
        naps += 1
        with nogil:
            usleep(1000)
    threads_held_up -= 1


cdef Response respond_to(Follower follower, void* frame, bint throwing) noexcept:
    cdef bint cramped = stack_is_below(TO_WAIT)
    if not follower.waiting and (threads_holding or cramped or follower.frames > DEEP) and not follower.queue.held:
        wait_for_other_threads()
    if not follower.waiting:
        return RUN
    code = code_of_frame(frame)
    cdef Record record = record_of(code)
    if follower.in_blind or follower.in_fragile or follower.queue.busy:
        if record.origin != ENGINE and is_new_call(frame, code) and is_signal_handler(frame):
            return POSTPONE
        if follower.in_blind or follower.queue.busy:
            return RUN
    if record.blind or is_in_hook() and is_new_call(frame, code) and is_audit_hook(frame):
        return RUN_BLIND
    if record.origin == TWIN or follower.in_engine and record.origin != OTHER:
        if follower.in_fragile or not cramped:
            return RUN
    elif is_new_call(frame, code) and not (follower.in_engine or follower.follows_all):
        return FOLLOW
    while follower.waiting and not follower.queue.busy:  # the frame cannot be stopped, so errors come afterwards
        try:
            follower.complete(f"{code.co_qualname} was called by the interpreter or by compiled code")
        except BaseException as error:
            follower.owed = error
    if throwing or code.co_name == "__del__":
        return RUN_FINALISER
    repeat_interruption(follower)
    return RUN


cdef void repeat_interruption(Follower follower) noexcept:
    if isinstance(follower.owed, KeyboardInterrupt):
        follower.owed = None
        raise_soon(<PyObject*>KeyboardInterrupt)


cdef inline bint is_new_call(void* frame, code) except -1:
    """Of a function, as opposed to a module, a class body or a generator that goes on."""
    return frame_is_new(frame) and code.co_flags & CO_OPTIMIZED


cdef bint is_signal_handler(void* frame) except -1:
    """It is given a number and the frame that it has interrupted, perhaps after arguments that were bound."""
    return signal_among(arguments_of(frame)[0]) is not None


cdef bint is_audit_hook(void* frame) except -1:
    """It is given an event and a tuple. Our own `mmap` raises one where nothing may be completed."""
    cdef tuple args = arguments_of(frame)[0]
    cdef Py_ssize_t count = len(args)
    if count > 2 and type(args[count - 3]) is FrameType:  # a profiler, which may be shown a tuple that is returned
        return False
    return count >= 2 and type(args[count - 2]) is str and type(args[count - 1]) is tuple


cdef object signal_among(tuple args):
    cdef int place
    for place in range(1, len(args)):
        if type(args[place]) is FrameType and type(args[place - 1]) is int:
            return args[place - 1]
    return None


cdef object postpone(Follower follower, void* frame):
    """As with signals themselves, one that comes again before it is handled is handled once."""
    global signals_postponed
    args, kwargs = arguments_of(frame)
    signal = signal_among(args)
    signals_postponed += signal not in follower.postponed
    follower.postponed[signal] = <object>frame_function(frame), args, kwargs


cdef object run_replacement(Follower follower, void* frame):
    return enter_frame(call_again, follower, frame)


cdef object call_again(object follower, void* frame):
    args, kwargs = arguments_of(frame)
    try:
        return follow_callback(<Follower>follower, <object>frame_function(frame), args, kwargs)
    except BaseException as error:
        if code_of_frame(frame).co_name == "__del__":
            insist_on(error, False)
        raise


cdef tuple arguments_of(void* frame):
    code = code_of_frame(frame)
    cdef int place, positional = code.co_argcount, named = positional + code.co_kwonlyargcount, flags = code.co_flags
    cdef tuple args = tuple([<object>frame_variable(frame, place) for place in range(positional)])
    cdef dict kwargs = {code.co_varnames[place]: <object>frame_variable(frame, place)
                        for place in range(positional, named)}
    if flags & CO_VARARGS:
        args += <tuple>frame_variable(frame, named)
    if flags & CO_VARKEYWORDS:
        kwargs.update(<dict>frame_variable(frame, named + (flags & CO_VARARGS > 0)))
    return args, kwargs
