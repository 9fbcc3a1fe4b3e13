# Part of small.pyx: np.errstate. Ops under a mode that acts on errors run in NumPy; otherwise nothing warns.

# NumPy keeps the state as an immutable object in a context variable, so its identity tells us when it changed.
cdef object error_state = np._core.umath._extobj_contextvar
cdef object seen_state = None, quiet_state = None
cdef bint watched = False


cpdef bint errors_watched() except -1:
    global seen_state, quiet_state, watched
    cdef PyObject* pointer
    PyContextVar_Get(error_state, NULL, &pointer)
    state = <object>pointer
    Py_DECREF(state)
    if state is not seen_state and state is not quiet_state:
        modes = np.geterr()
        with np.errstate(**{kind: "ignore" for kind, mode in modes.items() if mode == "warn"}):
            quiet = error_state.get()
        acts = not {"warn", "ignore"}.issuperset(modes.values())
        seen_state, quiet_state, watched = state, quiet, acts
    return watched


cdef object enter_quiet():
    errors_watched()
    return PyContextVar_Set(error_state, quiet_state)


cdef int leave_quiet(object token) except -1:
    return PyContextVar_Reset(error_state, token)
