# Part of hooks.pyx: the objects that the rewriter puts into a twin, each of which stands for one kind of instruction.

cdef enum:
    MOST_HOOK_OPERANDS = 6

ctypedef object (*Action)(object detail, PyObject** operands)


@cython.final
@cython.no_gc
cdef class Hook:
    cdef void* entry
    cdef Action action
    cdef Action slow_action     # the same without the quick paths
    cdef object detail
    cdef object constant    # its last operand, if that is not on the stack

    def __repr__(self):
        return "<nd4jpy hook>"


cdef object run_hook(Hook hook, PyObject** rotated, size_t flagged_count, PyObject* keywords):
    """The first operand comes last."""
    global hooks_run
    cdef PyObject* operands[<int>MOST_HOOK_OPERANDS]
    cdef Py_ssize_t place, count = PyVectorcall_NARGS(flagged_count)
    if not 0 < count <= MOST_HOOK_OPERANDS:
        raise TypeError("a hook can only be called by its twin")
    operands[0], operands[1] = rotated[count - 1], rotated[0] if count > 1 else <PyObject*>hook.constant
    for place in range(2, <int>MOST_HOOK_OPERANDS):
        operands[place] = rotated[place - 1] if place < count else NULL
    if ticker.due:
        take_sample()
    hooks_run += 1
    if pending.signals_postponed:
        enter_method(run_postponed, None)
    try:
        if pending.threads_hosting and hook.slow_action != hook.action and any_hosted(operands, MOST_HOOK_OPERANDS):
            return enter_action(hook.slow_action, hook.detail, operands)
        return enter_action(hook.action, hook.detail, operands)
    finally:
        if ticker.due:
            take_sample()


cdef object run_postponed(object unused):
    current_follower().run_postponed()


@cython.final
@cython.freelist(16)
cdef class FollowedCallee:
    cdef void* entry
    cdef object callee

    def __getattribute__(self, name):  # the interpreter names the callee in some errors
        return getattr(self.callee, name)

    def __str__(self):
        return str(self.callee)


cdef FollowedCallee followed_callee(callee):
    cdef FollowedCallee followed = FollowedCallee.__new__(FollowedCallee)
    followed.entry, followed.callee = <void*>run_followed, callee
    return followed


cdef object run_followed(FollowedCallee followed, PyObject** args, size_t count, PyObject* names):
    try:
        return enter_vector(call_vector, followed.callee, args, count, names)
    finally:
        if ticker.due:
            take_sample()


cdef inline tuple tuple_of(PyObject** items, Py_ssize_t count):
    cdef tuple made = PyTuple_New(count)
    cdef Py_ssize_t place
    for place in range(count):
        Py_INCREF(<object>items[place])
        PyTuple_SET_ITEM(made, place, <object>items[place])
    return made


cdef object call_vector(callee, PyObject** args, size_t flagged_count, PyObject* names):
    cdef Py_ssize_t place, count = PyVectorcall_NARGS(flagged_count)
    cdef tuple keywords = None if names == NULL else <tuple>names or None
    cdef Rule rule = rule_of(callee)
    note_cost(1)
    if rule is not None and not (pending.threads_hosting and is_given_hosted(callee, args, count, keywords)):
        # Without the flag they may be the items of somebody's tuple.
        result = quick_call(rule, callee, args, count, keywords, flagged_count & PY_VECTORCALL_ARGUMENTS_OFFSET != 0)
        if result is not None:
            return result
    note_cost(CALL_HOOKS)
    return call(callee, tuple_of(args, count), None if keywords is None else {
        keywords[place]: <object>args[count + place] for place in range(len(keywords))})


cdef bint is_given_hosted(callee, PyObject** args, Py_ssize_t count, tuple keywords) except -1:
    cdef PyObject* receiver = PyCFunction_GET_SELF(callee) if PyCFunction_Check(callee) else NULL
    return any_hosted(&receiver, 1) or any_hosted(args, count + (0 if keywords is None else len(keywords)))


cdef FollowedCallee example_callee = followed_callee(None)
enable_vectorcall(example_callee, &example_callee.entry)


cdef object resize = ndarray.resize     # it counts references, so no hook may hold one


cdef object on_callee(detail, PyObject** operands):
    """A builtin that cannot lead to any array work is called by the twin itself, where a profiler sees it."""
    callee = <object>operands[0]
    if callee is not resize and (not PyCFunction_Check(callee) or current_tracing() is not None):
        return followed_callee(callee)
    cdef Follower follower = waiting_follower()
    cdef Rule rule = rule_of(callee)
    if rule is None:
        receiver = callee.__self__
        if (isinstance(receiver, (ndarray, generic, ufunc_type, dtype_type, Array)) or is_numpys(callee)
                or callee.__name__ == "__new__"):
            return followed_callee(callee)
    elif rule.way != FOREIGN and (rule.way != BLIND or follower is not None):
        return followed_callee(callee)
    elif rule.way == FOREIGN and rule.detail is not None:
        report_refusal(current_follower(), callee, rule.detail)
    if follower is not None:
        complete_for(follower, callee, COMPILED)
    if ticker.users:
        if rule is None:
            report_foreign(current_follower(), COMPILED_CALL, callee, COMPILED)
        hand_over(current_follower())
    return callee


cdef object on_binary(detail, PyObject** operands):
    result = quick_binary(<Operator>detail, operands)
    return binary(<Operator>detail, <object>operands[0], <object>operands[1]) if result is None else result


cdef object on_test(detail, PyObject** operands):
    result = on_binary(detail, operands)
    return result is numpy_true if type(result) is numpy_bool else truth(result)


cdef object on_unary(detail, PyObject** operands):
    result = quick_unary(<Operator>detail, operands, True)
    return unary(<Operator>detail, <object>operands[0]) if result is None else result


cdef object on_contains(detail, PyObject** operands):
    return contains(<object>operands[0], <object>operands[1]) != (detail is True)


cdef object on_truth(detail, PyObject** operands):
    return <object>operands[0] if type(<object>operands[0]) is numpy_bool else truth(<object>operands[0])


cdef object on_get_item(detail, PyObject** operands):
    result = quick_item(<cnp.ndarray>operands[0], operands[1]) if is_ndarray(operands[0]) else None
    return get_item(<object>operands[0], <object>operands[1]) if result is None else result


cdef object on_set_item(detail, PyObject** operands):
    if not (is_ndarray(operands[1]) and quick_store(<cnp.ndarray>operands[1], operands[2], operands[0])):
        set_item(<object>operands[1], <object>operands[2], <object>operands[0])


cdef object on_get_items(detail, PyObject** operands):
    cdef Py_ssize_t count = short_int_of(<PyObject*>detail)
    result = ready_element(<cnp.ndarray>operands[0], operands + 1, count) if is_ndarray(operands[0]) else None
    if result is not None:
        return result
    key = tuple_of(operands + 1, count)
    result = any_quick_item(<cnp.ndarray>operands[0], <PyObject*>key) if is_ndarray(operands[0]) else None
    return get_item(<object>operands[0], key) if result is None else result


cdef object on_set_items(detail, PyObject** operands):
    cdef Py_ssize_t count = short_int_of(<PyObject*>detail)
    if is_ndarray(operands[1]) and store_element(<cnp.ndarray>operands[1], operands + 2, count, operands[0]):
        return None
    key = tuple_of(operands + 2, count)
    if not (is_ndarray(operands[1]) and any_quick_store(<cnp.ndarray>operands[1], <PyObject*>key, operands[0])):
        set_item(<object>operands[1], key, <object>operands[0])


cdef object on_delete_item(detail, PyObject** operands):
    delete_item(<object>operands[0], <object>operands[1])


cdef object on_get_attribute(detail, PyObject** operands):
    if PyModule_Check(<object>operands[0]) or is_ndarray(operands[0]) and not (
            pending.threads_waiting or pending.threads_hosting):
        return getattr(<object>operands[0], detail)
    try:
        return get_attribute(<object>operands[0], <str>detail)
    except AttributeError as error:
        if error.name is None and error.obj is None:  # as Python adds them, for its suggestions
            error.name, error.obj = detail, <object>operands[0]
        raise


cdef object on_set_attribute(detail, PyObject** operands):
    set_attribute(<object>operands[1], <str>detail, <object>operands[0])


cdef object on_super_attribute(detail, PyObject** operands):
    name, explicit = detail
    callee, cls, owner = <object>operands[0], <object>operands[1], <object>operands[2]
    if callee is super:
        return get_attribute(callee(cls, owner), name)
    return get_attribute(call(callee, (cls, owner) if explicit else (), None), name)


cdef object on_manager(detail, PyObject** operands):
    manager = manager_of(<object>operands[0])
    hand_over(current_follower())
    return manager


cdef object on_iterate(detail, PyObject** operands):
    return iterate_for_loop(<object>operands[0])


cdef object on_items(detail, PyObject** operands):
    return items_of(<object>operands[0], False)


cdef object on_step(detail, PyObject** operands):
    prepare_loop_step(<object>operands[0])
    return <object>operands[0]


cdef object on_mapping(detail, PyObject** operands):
    if type(<object>operands[0]) is not dict:
        await_value(waiting_follower(), <object>operands[0])
    return <object>operands[0]


cdef object on_measured(detail, PyObject** operands):
    if not holds_items(<object>operands[0]):
        await_value(waiting_follower(), <object>operands[0])
    return <object>operands[0]


cdef object on_delegate(detail, PyObject** operands):
    iterable = iterable_for(<object>operands[0])
    if python_method(iterable, "__iter__") is None:
        await_iterable(iterable)
        return iterable
    return reiterable(iterate(iterable))


cdef object on_relay(detail, PyObject** operands):
    await_step(<object>operands[0])
    return <object>operands[0]


cdef object on_value(detail, PyObject** operands):
    await_value(waiting_follower(), <object>operands[0])
    return <object>operands[0]


cdef object on_discard(detail, PyObject** operands):
    """Nobody computes an array and drops it but to time that, so it is computed although it need not be."""
    cdef bint dies = is_temporary(operands[0])
    value = <object>operands[0]
    if pending.threads_waiting and (dies and (type(value) is ndarray or type(value) is tuple)
                                    or is_numpy_scalar(value)):
        await_value(waiting_follower(), value)
    return <object>operands[0]


cdef object on_publish(detail, PyObject** operands):
    if pending.threads_tracing:
        note_store((<object>PyEval_GetFrame()).f_globals, <object>operands[0])
    publish(<object>operands[0])
    return <object>operands[0]


cdef object on_complete(detail, PyObject** operands):
    if pending.threads_waiting:
        current_follower().complete("Python runs an instruction that is not followed")


cdef object on_import(detail, PyObject** operands):
    report_foreign(current_follower(), UNFOLLOWED, detail, "imports run plainly")
    hand_over(current_follower())


cdef object on_begin(detail, PyObject** operands):
    begin_call(current_follower())


cdef object on_end(detail, PyObject** operands):
    """The operand is the error that is leaving, if there is one."""
    error = <object>operands[0]
    end_call(current_follower(), error if isinstance(error, BaseException) else None)


cdef object on_resume(detail, PyObject** operands):
    resume_generator()


cdef object on_leave(detail, PyObject** operands):
    leave_generator(detail is True)


cdef object on_turn(detail, PyObject** operands):
    return (<LoopEffort>detail).turns_plain()


cdef object on_turn_and_step(detail, PyObject** operands):
    if (<LoopEffort>detail).turns_plain():
        return True
    prepare_loop_step(<object>operands[0])
    return False


cdef object on_binary_slowly(detail, PyObject** operands):
    return binary(<Operator>detail, <object>operands[0], <object>operands[1])


cdef object on_test_slowly(detail, PyObject** operands):
    return truth(on_binary_slowly(detail, operands))


cdef object on_unary_slowly(detail, PyObject** operands):
    return unary(<Operator>detail, <object>operands[0])


cdef inline object key_among(detail, PyObject** operands):
    return <object>operands[0] if detail is None else tuple_of(operands, detail)


cdef object on_get_slowly(detail, PyObject** operands):
    return get_item(<object>operands[0], key_among(detail, operands + 1))


cdef object on_set_slowly(detail, PyObject** operands):
    set_item(<object>operands[1], key_among(detail, operands + 2), <object>operands[0])


cdef dict slow_actions = {
    "binary": <size_t>on_binary_slowly, "test": <size_t>on_test_slowly, "unary": <size_t>on_unary_slowly,
    "get_item": <size_t>on_get_slowly, "get_items": <size_t>on_get_slowly, "set_item": <size_t>on_set_slowly,
    "set_items": <size_t>on_set_slowly,
}
cdef dict actions = {
    "callee": <size_t>on_callee, "binary": <size_t>on_binary, "unary": <size_t>on_unary,
    "contains": <size_t>on_contains, "truth": <size_t>on_truth, "get_item": <size_t>on_get_item,
    "set_item": <size_t>on_set_item, "delete_item": <size_t>on_delete_item, "get_attribute": <size_t>on_get_attribute,
    "set_attribute": <size_t>on_set_attribute, "super_attribute": <size_t>on_super_attribute,
    "manager": <size_t>on_manager, "iterate": <size_t>on_iterate, "items": <size_t>on_items, "step": <size_t>on_step,
    "value": <size_t>on_value, "publish": <size_t>on_publish, "complete": <size_t>on_complete,
    "leave": <size_t>on_leave, "turn": <size_t>on_turn, "mapping": <size_t>on_mapping, "relay": <size_t>on_relay,
    "delegate": <size_t>on_delegate, "measured": <size_t>on_measured, "resume": <size_t>on_resume,
    "turn_and_step": <size_t>on_turn_and_step, "test": <size_t>on_test, "get_items": <size_t>on_get_items,
    "set_items": <size_t>on_set_items, "import": <size_t>on_import, "begin": <size_t>on_begin, "end": <size_t>on_end,
    "discard": <size_t>on_discard,
}


def make_hook(str name, detail):
    cdef Hook hook = Hook.__new__(Hook)
    hook.entry, hook.action, hook.detail = <void*>run_hook, <Action><size_t>actions[name], detail
    hook.slow_action = <Action><size_t>slow_actions.get(name, actions[name])
    if name.startswith("turn"):
        hook.detail = LoopEffort.__new__(LoopEffort)
        (<LoopEffort>hook.detail).asks_again = detail[1]
    elif name == "binary" or name == "test":
        hook.detail, hook.constant = operators[detail[0]], detail[1]
    elif name == "unary":
        hook.detail = operators[detail]
    enable_vectorcall(hook, &hook.entry)
    return hook
