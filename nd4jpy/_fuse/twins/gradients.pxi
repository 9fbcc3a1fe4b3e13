# Part of hooks.pyx: under `nd.grad` the hooks offer their work to a `Tracing` first, and never stop following.

cdef inline Tracing current_tracing():
    return current_follower().tracing if pending.threads_tracing else None


cdef inline bint is_tracer(value) noexcept:
    return <PyObject*>Py_TYPE(value) == pending.tracer_class


cdef bint any_hosted(PyObject** values, Py_ssize_t count) except -1:
    """The quick paths would read such an array as a plain one."""
    cdef Tracing tracing = current_follower().tracing
    cdef Py_ssize_t place
    for place in range(count if tracing is not None and tracing.hosts else 0):
        if values[place] == NULL:
            continue
        value = <object>values[place]
        if is_sequence(value):
            if len(value) > MOST_ITEMS or any([is_sequence(item) or tracing.is_hosted(item) for item in value]):
                return True
        elif tracing.is_hosted(value):
            return True
    return False


cdef inline object iterable_for(value):
    cdef Tracing tracing = current_tracing()
    return value if tracing is None else tracing.iterable_for(value)


cdef inline int note_store(owner, value) except -1:
    cdef Tracing tracing = current_tracing()
    return 0 if tracing is None else tracing.note_store(owner, value)


cdef object call_while_tracing(Follower follower, callee, tuple args, dict kwargs):
    cdef Tracing tracing = follower.tracing
    if type(callee) is FollowedCallee:  # from a `map`
        callee = (<FollowedCallee>callee).callee
    result = tracing.call(callee, args, kwargs)
    if result is not declined:
        return result
    cdef bint is_of_a_set = callee is set or callee is frozenset or (
        type(callee) is MethodDescriptorType and callee.__objclass__ is set)
    tracing.in_membership += is_of_a_set
    try:
        result = dispatch_call(follower, callee, args, kwargs)
    finally:
        tracing.in_membership -= is_of_a_set
    if isinstance(callee, type):  # a compiled container takes its items without a store
        tracing.note_store(result, (args, kwargs))
    return result


cdef bint keeps_arguments(Tracing tracing, callee, tuple args) except -1:
    """Whether a compiled callee only passes its arguments on or stores them, as a container's methods do."""
    cdef Rule rule = rule_of(callee)
    if rule is None or callee is type or callee is builtin_isinstance:
        return False
    if rule.stores:
        owner = callee.__self__ if PyCFunction_Check(callee) else args[0] if args else None
        tracing.note_store(owner, args)
    return rule.way == BLIND and rule.reads >= 0 and rule.detail is None


cdef bint is_followed_by_hooks(callee) except -1:
    """Whether a compiled callee's rule does its work in hooks, as for the `operator` module's functions."""
    cdef Rule rule = rule_of(callee)
    return rule is not None and rule.way in (SPECIAL, OPERATES)


cdef object builtin_isinstance = isinstance
