# Part of hooks.pyx: calls. A Python function's twin runs, NumPy's work is queued, and all else is foreign.

cdef enum:
    DEEPEST = 64            # followed calls within each other; each takes C stack, unlike a plain one
    DEEPEST_PROFILED = 256  # more, since `pstats` keeps only one of a function's twin and its original

cdef str COMPILED = "is compiled code", DEBUGGED = "a debugger or a coverage tool is tracing it"


cdef object call(callee, tuple args, dict kwargs):
    cdef Follower follower = current_follower()
    if stack_is_below(TO_FOLLOW):
        report_refusal(follower, callee, "the thread's stack is too small to follow it")
        return run_plainly(follower, callee, args, kwargs)
    if follower.tracing is not None:
        return call_while_tracing(follower, callee, args, kwargs)
    return dispatch_call(follower, callee, args, kwargs)


cdef object dispatch_call(Follower follower, callee, tuple args, dict kwargs):
    cdef Record record
    cdef Rule rule
    if PyFunction_Check(callee):
        record = record_of(<object>PyFunction_GET_CODE(callee))
        rule = rule_of(callee) if record.has_rule else None
        return call_function(follower, callee, args, kwargs) if rule is None else obey(
            follower, rule, callee, args, kwargs)
    if type(callee) is MethodType:
        return call(callee.__func__, (callee.__self__,) + args, kwargs)
    if PyCFunction_Check(callee):
        return call_builtin(follower, callee, args, kwargs)
    if type(callee) is MethodWrapperType:
        return call(callee.__objclass__.__dict__[callee.__name__], (callee.__self__,) + args, kwargs)
    rule = rule_of(callee)
    if rule is not None:
        return obey(follower, rule, callee, args, kwargs)
    return call_without_rule(follower, callee, args, kwargs)


cdef object call_without_rule(Follower follower, callee, tuple args, dict kwargs):
    if type(callee) is ufunc_type:
        return call_numpy_ufunc(follower, callee, callee, "__call__", args, kwargs)
    if type(callee) is dispatcher_type:
        return call_numpy_function(follower, callee, args, kwargs)
    if PyFunction_Check(callee):
        return call_function(follower, callee, args, kwargs)
    if isinstance(callee, type) and calls_as_type(callee):
        return instantiate(follower, callee, args, kwargs)
    if type(callee) is MethodDescriptorType and args and is_instance(args[0], callee.__objclass__):
        return call_compiled_method(follower, callee, args, kwargs)
    if type(callee) is partial:
        keywords = callee.keywords
        return call(callee.func, <tuple>callee.args + args, {**keywords, **(kwargs or {})} if keywords else kwargs)
    if type(callee) is staticmethod:
        return call(callee.__func__, args, kwargs)
    if type(callee) is cached_function_type and PyFunction_Check(callee.__wrapped__):  # a miss trips the wire
        await_value(follower, args)
        await_value(follower, kwargs)
        report_foreign(follower, UNFOLLOWED, callee.__wrapped__, "its cache is compiled code")
        return run(callee, args, kwargs)
    if type(callee) is weak_reference and not (args or kwargs or cnp.PyArray_Check(callee())):
        return callee()  # an array may be alive only for the queue's sake
    within = type_attribute(type(callee), "_within_call")
    if within is not None:
        return call_within(follower, within, callee, args, kwargs)
    method = python_method(callee, "__call__")
    if method is not None:
        return call(method, (callee,) + args, kwargs)
    if PyCFunction_Check(callee) and is_numpys(callee):
        return call_compiled_numpy(follower, callee, args, kwargs)
    return run_foreign(follower, callee, args, kwargs)


cdef object call_builtin(Follower follower, callee, tuple args, dict kwargs):
    """A compiled function, or a compiled method that is bound."""
    cdef PyObject* bound = PyCFunction_GET_SELF(callee)
    cdef Rule rule
    receiver = None if bound == NULL else <object>bound
    if isinstance(receiver, type) and callee.__name__ == "__new__":  # all types share that method's definition
        if args:
            args = args[:1] + for_new_alone(follower, receiver, args[1:], kwargs)
        return run(callee, args, kwargs)
    if not (receiver is None or PyModule_Check(receiver) or isinstance(receiver, type)):
        for cls in type(receiver).__mro__:
            method = cls.__dict__.get(callee.__name__)
            if method is not None and identity_of(method) == identity_of(callee) and method is not callee:
                return call(method, (receiver,) + args, kwargs)
        return run_foreign(follower, callee, args, kwargs)
    rule = rule_of(callee)
    return call_without_rule(follower, callee, args, kwargs) if rule is None else obey(
        follower, rule, callee, args, kwargs)


cdef object call_compiled_method(Follower follower, method, tuple args, dict kwargs):
    cls = method.__objclass__
    if cls is ndarray:
        return call_array_method(follower, method, args, kwargs)
    if cls is ufunc_type and method.__name__ in ("reduce", "accumulate", "outer", "at", "reduceat"):
        return call_numpy_ufunc(follower, getattr(args[0], method.__name__), args[0], method.__name__, args[1:], kwargs)
    if isinstance(args[0], Array):
        return call_engine(follower, method, args, kwargs)
    if cls is ufunc_type or issubclass(cls, (generic, dtype_type)):
        return call_compiled_numpy(follower, method, args, kwargs)
    return run_foreign(follower, method, args, kwargs)


cdef bint is_numpys(callee) except -1:
    module = callee.__module__
    return type(module) is str and (module == "numpy" or module.startswith("numpy._core"))


cdef object run_foreign(Follower follower, callee, tuple args, dict kwargs):
    culprit = args[0] if callee is type_call and args else callee
    report_foreign(follower, COMPILED_CALL, culprit, COMPILED)
    complete_for(follower, culprit, COMPILED)
    return run(callee, args, kwargs)


cdef object run_plainly(Follower follower, function, tuple args, dict kwargs, str why=None):
    if why is not None:
        report_foreign(follower, UNFOLLOWED, function, why)
    if follower.tracing is not None:
        follower.tracing.before_unfollowed(function, args, kwargs)
    complete_for(follower, function, "is not followed")
    return run(function, args, kwargs)


cdef object run_blind(Follower follower, callee, tuple args, dict kwargs):
    cdef bint collecting = follower.begin_fragile()
    follower.in_blind += 1
    try:
        return run(callee, args, kwargs)
    finally:
        follower.in_blind -= 1
        follower.end_fragile(collecting)


cdef object call_within(Follower follower, method, callee, tuple args, dict kwargs):
    """A fused or differentiated function joins the call that is running."""
    follower.in_engine += 1
    try:
        return method(callee, args, kwargs or {})
    finally:
        follower.in_engine -= 1


# ---- Python functions

cdef object call_function(Follower follower, function, tuple args, dict kwargs):
    cdef Record record = record_of(<object>PyFunction_GET_CODE(function))
    if record.blind:
        settle_shapes(follower)
        return run_blind(follower, function, args, kwargs)
    if record.origin == ENGINE:
        if record.on_arrays or args and is_engines(args[0]):
            return call_engine(follower, function, args, kwargs, record.on_arrays)
        return run_plainly(follower, function, args, kwargs)
    cdef int deepest = DEEPEST_PROFILED if follower.follows_all or follower.tracing is not None else DEEPEST
    if record.refusal is not None or follower.depth >= deepest:
        report_refusal(follower, function, record.refusal or f"it is more than {deepest} calls deep")
        return run_plainly(follower, function, args, kwargs)
    if follower.tracing is not None and (
            record.origin != STANDARD or follower.tracing.concerns(function, args, kwargs)):
        return run_twin(follower, function, record, args, kwargs)
    if follower.may_queue():
        return follow_if_worthwhile(follower, function, record, args, kwargs)
    if is_worth_waiting(follower, record.wasted):
        return run_twin(follower, function, record, args, kwargs)
    if follower.queue.trace is not None and is_debugged():
        report_refusal(follower, function, DEBUGGED)
    return run_plainly(follower, function, args, kwargs)


cdef object follow_callback(Follower follower, function, tuple args, dict kwargs):
    """A function that compiled code has called while something is pending, which may look into its result."""
    follower.in_callback += 1
    try:
        result = call(function, args, kwargs)
        await_value(follower, result)
    finally:
        follower.in_callback -= 1
    return result


pending.follow_callback = follow_callback


cdef int settle_shapes(Follower follower) except -1:
    for selection in follower.unsettled() if follower.waiting else ():
        follower.settle_shape(selection)
    return 0


cdef object run_twin(Follower follower, function, Record record, tuple args, dict kwargs):
    if record.twin is None and not translate(<object>PyFunction_GET_CODE(function), record, False):
        return call_function(follower, function, args, kwargs)
    twin = copy_function(function, record.twin)
    follower.depth += 1
    excuse_calls(1)
    try:
        return run(twin, args, kwargs)
    finally:
        excuse_calls(-1)
        follower.depth -= 1


cdef bint translate(code, Record record, bint is_program) except -1:
    global translating
    cdef double start = nanoseconds(True)
    load_rules()
    cdef bint collecting = current_follower().pause_collector()  # it makes many objects, and keeps few
    try:
        twin = rewrite(code, make_hook, is_program)
    except (NotImplementedError, ValueError) as error:  # or bytecode that no compiler of Python wrote
        record.refusal = str(error)
    else:
        record_of(twin).origin, record.twin = TWIN, twin
        record_of(twin).refusal = "it is a twin already"
    finally:
        current_follower().resume_collector(collecting)
    translating += nanoseconds(True) - start
    return record.twin is not None


# ---- classes

cdef object instantiate(Follower follower, cls, tuple args, dict kwargs):
    """`type.__call__`, with `__new__` and `__init__` followed."""
    new, init = type_attribute(cls, "__new__"), type_attribute(cls, "__init__")
    if type(new) is staticmethod:
        instance = call(new.__func__, (cls,) + args, kwargs)
    elif not PyCFunction_Check(new) or not isinstance(new.__self__, type):
        return run_foreign(follower, type_call, (cls,) + args, kwargs)
    elif PyFunction_Check(init):
        instance = allocate_instance(cls, for_new_alone(follower, new.__self__, args, kwargs), kwargs)
    elif is_among(cls, number_types) and len(args) == 1 and not kwargs and type(args[0]) is ndarray and args[0].ndim:
        return call(np.asarray, (args[0], cls), None)
    elif not is_made_in_python(cls) and is_numpys(cls):
        return call_compiled_numpy(follower, cls, args, kwargs)
    else:
        if type(init) is not WrapperDescriptorType or init.__objclass__ not in cls.__mro__:
            return run_foreign(follower, type_call, (cls,) + args, kwargs)
        base = init.__objclass__ if issubclass(init.__objclass__, new.__self__) else new.__self__
        args = prepare_new(follower, base, args, kwargs)
        return run(cls, args, kwargs) if calls_as_type(cls) else run(type_call, (cls,) + args, kwargs)
    if not is_instance(instance, cls):
        return instance
    init = type_attribute(type(instance), "__init__")
    if PyFunction_Check(init):
        result = call(init, (instance,) + args, kwargs)
        if result is not None:
            raise TypeError(f"__init__() should return None, not {type_name(result)!r}")
    elif init is not object_init:
        run_foreign(follower, type(init).__get__(init, instance, cls) if is_descriptor(init) else init, args, kwargs)
    return instance


cdef frozenset number_types = frozenset([np.dtype(letter).type for letter in "bhilBHILefdFD"])
cdef object type_call = type.__call__, object_init = object.__init__


cdef tuple for_new_alone(Follower follower, base, tuple args, dict kwargs):
    """A mutable container leaves its arguments to `__init__`."""
    return args if base is dict or base is list or base is set else prepare_new(follower, base, args, kwargs)


cdef tuple prepare_new(Follower follower, base, tuple args, dict kwargs):
    """Makes the arguments fit for a compiled type's `__new__` and `__init__`."""
    cdef Rule rule = rule_of(base)
    if base is dict or base is OrderedDict:
        return tuple([pairs_of(source) for source in args])
    if rule is None or rule.way not in (BLIND, CONSUMES, ITERATES):
        complete_for(follower, base, COMPILED)
        return args
    return prepare(follower, rule, args, kwargs)


# ---- rules

cdef object obey(Follower follower, Rule rule, callee, tuple args, dict kwargs):
    cdef Way way = rule.way
    result = declined
    if way == BLIND or way == CONSUMES or way == ITERATES:
        args = prepare(follower, rule, args, kwargs)
        return run(callee, args, kwargs)
    if way == FOREIGN:
        if rule.detail is not None:
            report_refusal(follower, callee, rule.detail)
        return run_plainly(follower, callee, args, kwargs)
    if way == REDIRECTS:
        redirection = run_blind(follower, rule.detail, args, kwargs)
        if redirection is not None:
            return call(redirection[0], redirection[1:], None)
        if not PyFunction_Check(callee):
            return run(callee, prepare(follower, rule, args, kwargs), kwargs)
    if way == NUMPYS:
        return call_compiled_numpy(follower, callee, args, kwargs)
    if way == CONVERTS:
        return convert(follower, callee, rule.detail, args, kwargs)
    if way == CREATES:
        return create(follower, callee, rule.detail, args, kwargs)
    if way == VIEWS or way == RESHAPES and keeps_memory(callee, args, kwargs):
        result = make_views(follower, callee, args, kwargs, rule.reads)
    elif way == SPECIAL:
        result = (<Special>rule.detail).function(follower, args, kwargs)
    elif way == OPERATES_ON_ARRAY and not kwargs and args and cnp.PyArray_Check(args[0]):
        return array_operator(follower, callee, rule.detail, args)
    elif way == OPERATES and not kwargs and len(args) == (<Operator>operators[rule.detail]).ufunc.nin:
        op = operators[rule.detail]
        return binary(op, args[0], args[1]) if len(args) == 2 else unary(op, args[0])
    return call_without_rule(follower, callee, args, kwargs) if result is declined else result


cdef bint keeps_memory(method, tuple args, dict kwargs) except -1:
    return (not kwargs and len(args) > 0 and cnp.PyArray_Check(args[0]) and cnp.PyArray_IS_C_CONTIGUOUS(args[0])
            and (len(args) == 1 or method.__name__ == "reshape"))


cdef tuple prepare(Follower follower, Rule rule, tuple args, dict kwargs):
    """Completes what a blind callee does look at, and gives the arguments to call it with."""
    cdef int place
    cdef bint reading
    if rule.way == ITERATES and follower.tracing is not None and rule.callee is not reversed:
        args = tuple([followed_callee(value) if callable(value) else iterable_for(value) for value in args])
    cdef list given = list(args) if rule.way == CONSUMES else None
    if rule.detail is not None:
        settle_shapes(follower)
    for place in range(len(args)):
        value, reading = args[place], rule.reads >> min(place, 63) & 1
        if rule.way == CONSUMES:
            report_items(follower, rule.callee, value)
        if rule.way == CONSUMES and place == rule.stores and len(args) == place + 1:
            given[place] = items_of(value, reading, rule.stores)
        elif rule.way == CONSUMES and place >= rule.stores or reading:
            await_value(follower, value)
        elif rule.way == ITERATES:
            await_iterable(value)
        elif rule.detail is not None and (is_numpy_scalar(value) or cnp.PyArray_IsZeroDim(value)):
            await_value(follower, value)
        if rule.stores and place:
            publish(value)
    for value in kwargs.values() if kwargs else ():
        if rule.reads < 0 or rule.way == ITERATES:
            await_value(follower, value)
            if callable(value) and not is_inert(value):  # a key function, which may be compiled
                complete_for(follower, value, COMPILED)
                return args
        if rule.stores:
            publish(value)
    return args if given is None else tuple(given)
