# Part of hooks.pyx: deciding whether a NumPy call is for the engine, and handing it over.

cdef enum:  # what a survey has met
    AWAITED = 1             # an array or scalar whose contents are pending
    ENGINES = 2             # an NDArray, a tracer or a graph variable
    WRAPPER = 4
    SUBCLASS = 8            # of ndarray
    FUNCTION = 16
    UNKNOWN = 32
    NO_LOOPS = 64           # an ndarray whose dtype has no kernels
    MIXED = 128             # wrappers of more than one class
    OBSTACLES = ENGINES | WRAPPER | SUBCLASS | FUNCTION | UNKNOWN | NO_LOOPS

cdef struct Survey:
    int met
    int budget
    Py_ssize_t largest      # -1 if there is no array
    double product          # of the arrays' sizes
    PyObject* wrapper       # the first


cdef Survey survey_of(Follower follower, tuple args, dict kwargs) except *:
    cdef Survey survey = Survey(0, 2 * MOST_ITEMS, -1, 1, NULL)
    note_cost(SURVEY_HOOKS)
    for value in args:
        add_to_survey(follower, value, &survey)
    if kwargs:
        for value in kwargs.values():
            add_to_survey(follower, value, &survey)
    return survey


cdef int add_to_survey(Follower follower, value, Survey* survey) except -1:
    cdef cnp.ndarray array
    if is_python_number(value):
        pass
    elif is_plain_array(value):
        array = <cnp.ndarray>value
        survey.largest = max(survey.largest, cnp.PyArray_SIZE(array))
        survey.product *= cnp.PyArray_SIZE(array)
        if type_code(array.descr) == NO_KERNELS or not cnp.PyArray_ISALIGNED(array):
            survey.met |= NO_LOOPS | UNKNOWN * array.descr.hasobject
        elif follower.is_awaited(array, False):
            survey.met |= AWAITED
    elif type(value) is tuple or type(value) is list:
        survey.budget -= len(value) + 4
        if survey.budget < 0:
            survey.met |= UNKNOWN
        else:
            for item in value:
                add_to_survey(follower, item, survey)
    elif PyFunction_Check(value):
        survey.met |= FUNCTION
    elif is_inert(value):
        pass
    elif is_numpy_scalar(value):
        survey.met |= AWAITED * follower.is_pending_scalar(value)
    elif type(value) is slice:
        await_value(follower, value)
    elif is_engines(value):
        survey.met |= ENGINES
    elif is_wrapper(value):
        if survey.wrapper == NULL:
            survey.wrapper = <PyObject*>value
        survey.met |= WRAPPER | MIXED * (type(value) is not type(<object>survey.wrapper))
    else:
        survey.met |= SUBCLASS if cnp.PyArray_Check(value) else UNKNOWN
    return 0


cdef inline bint is_worth_queueing(Survey* survey) noexcept:
    return not survey.met & OBSTACLES and (survey.met & AWAITED or survey.largest >= tune.small_size)


cdef Py_ssize_t broadcast_size(tuple values) noexcept:
    """An upper bound, if the arrays among the values do not broadcast together."""
    cdef Py_ssize_t lengths[<int>MAX_DIMS]
    cdef int axis, ndim = 0, own
    cdef double size = 1
    for value in values:
        own = cnp.PyArray_NDIM(value) if cnp.PyArray_Check(value) else 0
        for axis in range(own):
            lengths[axis] = max(lengths[axis] if axis < ndim else 0, cnp.PyArray_DIM(value, own - 1 - axis))
        ndim = max(ndim, own)
    for axis in range(ndim):
        size *= lengths[axis]
    return <Py_ssize_t>min(size, 2.0 ** 62)


ctypedef object (*Form)(object detail, tuple args, dict kwargs)


cdef object queue_form(Follower follower, Form form, detail, tuple args, dict kwargs, Py_ssize_t elements):
    """Calls a fused form on stand-ins, or gives DECLINED. NumPy is left to say what is wrong with a bad call."""
    if errors_watched():
        return decline("np.errstate acts on floating-point errors")
    if not follower.may_queue() or not (
            gains_from_queue(follower, elements) or follower.waiting and may_wait_without_gain(follower)):
        return decline(None)
    cdef Py_ssize_t issued = follower.queue.issued
    cdef bint collecting = follower.begin_fragile()
    try:
        args = follower.admit(args)
        if kwargs:
            kwargs = {name: follower.admit(value) for name, value in kwargs.items()}
        try:
            result = form(detail, args, kwargs)
        except Declined as refusal:
            return decline(refusal.args[0])
        except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError):
            return decline("these arguments have no fused form")
        if result is declined:
            return result
        note_queued(elements)
        enter_in_account(follower, elements, cost_of_form(form, detail, follower.queue.issued - issued))
        args = kwargs = None
        result = follower.present(result)
    finally:
        follower.end_fragile(collecting)
    after_engine(follower)
    return result


cdef Py_ssize_t cost_of_form(Form form, detail, Py_ssize_t ops) except -1:
    if form == python_form or form == function_form and not is_plain_reduction(detail[0]):
        return PYTHON_FORM * max(ops, 1)
    return COMPILED_FORM * ops


cdef int after_engine(Follower follower) except -1:
    if pending.threads_held_up:
        return follower.complete("another thread is waiting to run")
    if follower.queue.issued != follower.queue.finished:
        return follower.limit_adopted()
    if follower.ring.next == <PyObject*>follower.ring and not follower.borrowed:
        follower.complete(None)  # nothing is pending, so let go of the arrays
    return 0


cdef object python_form(implementation, tuple args, dict kwargs):
    return run(implementation, args, kwargs)


cdef object call_engine(Follower follower, callee, tuple args, dict kwargs, bint public=False):
    """Calls nd4jpy's own code, or NumPy's on our own arrays, so that it shares passes with the followed code.

    A `public` callee is one of ours that users call. It gets NDArrays, and scalars that have their values.
    """
    if survey_of(follower, args, kwargs).met & FUNCTION or not follower.may_queue():  # it may call the user back
        return run_foreign(follower, callee, args, kwargs)
    for value in args + tuple(kwargs.values()) if kwargs else args:
        await_unadmitted(follower, value, public, 0)
        if follower.borrowed and isinstance(value, Array) and (<Array>value)._volatile:  # it may be written into
            follower.copy_borrowed()
    follower.in_engine += 1
    try:
        args = admit_large(follower, args, public, 0)
        if kwargs:
            kwargs = {name: admit_large(follower, value, public, 0) for name, value in kwargs.items()}
        result = follower.present(run(callee, args, kwargs))
    finally:
        follower.in_engine -= 1
    args = kwargs = None
    after_engine(follower)
    return result


cdef inline bint is_short_sequence(value, int depth) except -1:
    return (type(value) is tuple or type(value) is list) and depth < 4 and len(value) <= MOST_ITEMS


cdef int await_unadmitted(Follower follower, value, bint public, int depth) except -1:
    if is_short_sequence(value, depth):
        for item in value:
            await_unadmitted(follower, item, public, depth + 1)
    elif not (is_plain_array(value) or is_numpy_scalar(value) and not public):
        await_value(follower, value, True)
    return 0


cdef object admit_large(Follower follower, value, bint public, int depth):
    if is_short_sequence(value, depth):
        items = [admit_large(follower, item, public, depth + 1) for item in value]
        return items if type(value) is list else tuple(items)
    if is_plain_array(value):
        if cnp.PyArray_SIZE(value) < tune.small_size and not follower.is_awaited(<cnp.ndarray>value, True):
            return value
        note_queued(cnp.PyArray_SIZE(value))
    elif not is_numpy_scalar(value):
        return value
    value = follower.admit(value)
    return core.as_public(value) if public and isinstance(value, Array) else value


cdef object run_in_numpy(Follower follower, callee, tuple args, dict kwargs, Survey* survey, why, bint writing):
    """Runs NumPy's compiled code, which needs no more than its arguments unless it does not know them."""
    note_fallback(follower, callee, survey, why)
    if not follower.waiting:
        return run(callee, args, kwargs)
    if survey.met & (ENGINES | WRAPPER | SUBCLASS | FUNCTION | UNKNOWN) or not are_settled(
            follower, args, kwargs, writing):
        follower.complete(NEEDED_BY_NUMPY)
        return run(callee, args, kwargs)
    follower.in_engine += 1  # some of it goes through NumPy's Python, which then needs no more either
    try:
        return run(callee, args, kwargs)
    finally:
        follower.in_engine -= 1


cdef bint are_settled(Follower follower, tuple args, dict kwargs, bint writing) except -1:
    cdef int budget = 2 * MOST_ITEMS
    return is_settled(follower, args, writing, False, &budget) and (
        not kwargs or is_settled(follower, kwargs, writing, False, &budget))


cdef int note_fallback(Follower follower, callee, Survey* survey, why) except -1:
    if survey.largest < 0:
        return 0
    if survey.largest < tune.small_size and not survey.met & AWAITED:
        why = None
    elif why is None and survey.largest >= tune.small_size:
        return report_foreign(follower, AT_ONCE, callee, "")
    count.fallbacks += why is not None
    return report(follower, callee, why)


cdef str obstacle_in(Survey* survey):
    return ("there are no kernels for an operand's dtype or alignment" if survey.met & NO_LOOPS
            else "an operand is neither a plain array nor a number" if survey.met & OBSTACLES else None)
