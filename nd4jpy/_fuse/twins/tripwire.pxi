# Part of pending.pyx: notices Python code that starts although no hook saw it coming.
#
# Finalisers, signal handlers, imports and the callbacks of compiled code start without an instruction of ours. So
# while anything is pending, and only then, the interpreter evaluates frames through us (PEP 523). Such a function's
# twin runs in its place, and queues nothing. For any other frame, everything is completed first.

cdef enum:  # code flags
    FUNCTION = 0x01
    MORE_POSITIONAL = 0x04
    MORE_KEYWORDS = 0x08

cdef enum:
    DEEP = 128      # frames
    MOST_NAPS = 5000

cdef enum Response:
    RUN
    RUN_BLIND       # with all that it calls
    FOLLOW

cdef extern from *:
    """
    #define nd_call_unchecked(function, follower, frame) function(follower, frame)
    """
    # Gives NULL and leaves the error set, as CPython expects of an evaluator.
    PyObject* call_unchecked "nd_call_unchecked"(object (*function)(Follower, void*), Follower follower, void* frame)

threads_waiting = threads_held_up = 0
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
    cdef Response response = respond_to(follower, frame)
    PyErr_Restore(kind, error, traceback)
    if response == FOLLOW:
        result = call_unchecked(run_replacement, follower, frame)
        discard_frame(evaluator, thread, frame)
        return result
    follower.in_blind += response == RUN_BLIND
    follower.frames += 1
    result = evaluator(thread, frame, throwing)
    follower.frames -= 1
    follower.in_blind -= response == RUN_BLIND
    return result


cdef void wait_for_other_threads() noexcept:
    """Through us each call takes C stack, which deep recursion in a bystander would exhaust.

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


cdef Response respond_to(Follower follower, void* frame) noexcept:
    if not follower.waiting and follower.frames > DEEP and not follower.queue.held:
        wait_for_other_threads()
    if not follower.waiting or follower.in_blind or follower.queue.busy:
        return RUN
    code = code_of_frame(frame)
    cdef Record record = record_of(code)
    if record.blind:
        return RUN_BLIND
    if record.origin == TWIN or follower.in_engine and record.origin != OTHER:
        return RUN
    if frame_is_new(frame) and code.co_flags & FUNCTION and not (follower.in_engine or follower.follows_all):
        return FOLLOW
    while follower.waiting and not follower.queue.busy:  # the frame cannot be stopped, so errors come afterwards
        try:
            follower.complete(f"{code.co_qualname} was called by the interpreter or by compiled code")
        except BaseException as error:
            follower.owed = error
    if isinstance(follower.owed, KeyboardInterrupt):
        follower.owed = None
        PyErr_SetInterrupt()
    return RUN


cdef object run_replacement(Follower follower, void* frame):
    return enter_frame(call_again, follower, frame)


cdef object call_again(object follower, void* frame):
    code = code_of_frame(frame)
    cdef int place, positional = code.co_argcount, named = positional + code.co_kwonlyargcount, flags = code.co_flags
    cdef tuple args = tuple([<object>frame_variable(frame, place) for place in range(positional)])
    cdef dict kwargs = {code.co_varnames[place]: <object>frame_variable(frame, place)
                        for place in range(positional, named)}
    if flags & MORE_POSITIONAL:
        args += <tuple>frame_variable(frame, named)
    if flags & MORE_KEYWORDS:
        kwargs.update(<dict>frame_variable(frame, named + (flags & MORE_POSITIONAL > 0)))
    return follow_callback(<Follower>follower, <object>frame_function(frame), args, kwargs)
