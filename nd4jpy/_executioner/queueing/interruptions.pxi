# Part of queue.pyx: a Ctrl-C that its receiver drops is raised again.
#
# NumPy tries one protocol after another and clears each error, and Python ignores those of finalisers. That is harmless
# while such a call is brief, but ours can run a whole pass.

cdef extern from "Python.h":
    int Py_AddPendingCall(int (*function)(void*) except -1, void* argument)
    int Py_MakePendingCalls() except -1
    PyObject* PyEval_GetFrame "(PyObject*)PyEval_GetFrame"()
    Py_ssize_t Py_REFCNT(object)

cdef enum:
    MOST_LOOKS = 100_000    # at one that has not arrived but is still held, as by another error

cdef dict watched = {}      # by thread: an interruption, the frame that it has to reach, and the looks so far


cdef int insist_on(error, bint leaving) except -1:
    """For an error that is about to be raised. With `leaving` it has to get out of the running frame too."""
    cdef PyObject* running = PyEval_GetFrame()
    if not isinstance(error, KeyboardInterrupt) or running == NULL:
        return 0
    frame = outer = (<object>running).f_back if leaving else <object>running
    while outer is not None:
        is_finaliser, outer = outer.f_code.co_name == "__del__", outer.f_back
        if is_finaliser:
            frame = outer
    while frame is not None and str(frame.f_globals.get("__name__")).startswith("nd4jpy."):
        frame = frame.f_back
    return 0 if frame is None else watch(error, frame, 0)


cdef int watch(error, frame, int looks) except -1:
    if looks < MOST_LOOKS and Py_AddPendingCall(raise_if_dropped, NULL) == 0:
        watched[PyThread_get_thread_ident()] = error, frame, looks
    return 0


cdef int raise_if_dropped(void* unused) except -1:
    """Python calls this in the main thread, which is the one that gets signals, before it runs much more code."""
    error, frame, looks = watched.get(PyThread_get_thread_ident(), (None, None, 0))
    watched.clear()
    # Only a handler takes its traceback away.
    if error is None or error.__traceback__ is None or has_reached(error.__traceback__, frame):
        return 0
    if Py_REFCNT(error) > 1:
        return watch(error, frame, looks + 1)
    raise error


cdef bint has_reached(entry, frame) except -1:
    while entry is not None and entry.tb_frame is not frame:
        entry = entry.tb_next
    return entry is not None
