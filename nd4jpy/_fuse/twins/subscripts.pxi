# Part of hooks.pyx: reading, writing and deleting items.

cdef enum Index:
    ELEMENT     # an integer for each axis
    BASIC       # it gives a view
    OTHER_INDEX

cdef object integer_type = np.integer


cdef inline bint is_ready_integer(Follower follower, value) except -1:
    return type(value) is int or is_instance(value, integer_type) and not follower.is_pending_scalar(value)


cdef Index kind_of_index(Follower follower, cnp.ndarray array, key) except *:
    cdef int integers = 0
    cdef tuple items = <tuple>key if type(key) is tuple else (key,)
    for item in items:
        if is_ready_integer(follower, item):
            integers += 1
        elif type(item) is slice:
            for bound in ((<slice>item).start, (<slice>item).stop, (<slice>item).step):
                if bound is not None and not is_ready_integer(follower, bound):
                    return OTHER_INDEX
        elif item is not None and item is not Ellipsis:
            return OTHER_INDEX
    return ELEMENT if integers == len(items) == array.ndim else BASIC


cdef inline bint is_builtin_container(value) noexcept:
    """Whether its items are reached without looking at any but the key. A missing one may call Python."""
    return isinstance(value, (list, tuple, dict, str)) or type(value) is range or isinstance(value, type)


cdef object get_item(container, key):
    cdef Tracing tracing = current_tracing()
    if tracing is not None:
        result = tracing.get_item(container, key)
        if result is not declined:
            return result
    if is_plain_array(container):
        return array_item(current_follower(), <cnp.ndarray>container, key)
    if not (is_sequence(container) or type(container) is dict):
        if is_engines(container):
            return call_engine(current_follower(), operator.getitem, (container, key), None)
        method = python_method(container, "__getitem__")
        if method is not None:
            return call(method, (container, key), None)
        if cnp.PyArray_Check(container):
            return array_item(current_follower(), <cnp.ndarray>container, key)
    await_container(container, key)
    return container[key]


cdef int await_container(container, key) except -1:
    cdef Follower follower = waiting_follower()
    if follower is not None and type(container) is type:  # `tuple[...]` and its kin keep the key, and may print it
        await_value(follower, [item for item in (key if type(key) is tuple else (key,)) if is_numeric(item)])
    elif follower is not None:
        await_value(follower, key)
        while type(container) is types.MappingProxyType:
            container = children_of(container)[0]
        if not (is_builtin_container(container) or is_inert(container) or is_of_blind_type(container)) or (
                isinstance(container, defaultdict) and not is_inert(container.default_factory)):
            complete_for(follower, container, "is indexed, which runs compiled code")
    return 0


cdef object array_getitem = ndarray.__getitem__, array_setitem = ndarray.__setitem__


cdef inline object take_item(cnp.ndarray array, key):
    return array[key] if is_plain_array(array) else array_getitem(array, key)


cdef object array_item(Follower follower, cnp.ndarray array, key):
    """ndarray's own `__getitem__`."""
    cdef Index index = kind_of_index(follower, array, key)
    if index == OTHER_INDEX:
        return advanced_item(follower, array, key)
    if not follower.waiting:
        return take_item(array, key)
    if index == ELEMENT or not has_blind_views(type(array)):
        if index != ELEMENT or not array.descr.hasobject:  # an object is only handed over
            follower.await_array(array, False, "Python needs an element")
        return take_item(array, key)
    follower.settle_shape(array)
    view = array[key] if type(array) is ndarray else run_blind(
        follower, operator.getitem if type(array) is memmap else array_getitem, (array, key), None)
    follower.note_view(view)
    return view


cdef object advanced_item(Follower follower, cnp.ndarray array, key):
    cdef Survey survey = survey_of(follower, (array, key), None), of_key = survey_of(follower, (key,), None)
    getter = operator.getitem if is_plain_array(array) else array_getitem
    if of_key.met & ENGINES and is_plain_array(array):
        return call_engine(follower, getter, (array, key), None)
    if is_masked_at_once(follower, array, key, None, &survey):
        return run_masked(follower, (array, key), &survey)
    why = obstacle_in(&survey)
    if is_worth_queueing(&survey) and (of_key.largest >= tune.small_size or of_key.met & AWAITED
                                       or survey.met & AWAITED and of_key.largest >= 0):
        result = queue_form(follower, python_form, selections.select, (array, key), None, survey.largest)
        if result is not declined:
            return result
        why = core.last_refusal()
        if why is None and mask_in(key) is not None:  # the queue is resting
            return run_masked(follower, (array, key), &survey)
    return run_in_numpy(follower, getter, (array, key), None, &survey, why, False)


cdef int set_item(container, key, value) except -1:
    cdef Tracing tracing = current_tracing()
    if tracing is not None and tracing.set_item(container, key, value):
        return 0
    if is_plain_array(container):
        return set_array_item(current_follower(), <cnp.ndarray>container, key, value)
    if not (type(container) is list or type(container) is dict):
        if is_engines(container):
            call_engine(current_follower(), operator.setitem, (container, key, value), None)
            return 0
        method = python_method(container, "__setitem__")
        if method is not None:
            call(method, (container, key, value), None)
            return 0
    if type(key) is slice and isinstance(container, list):
        value = items_of(value, False, True)
    await_container(container, key)
    publish(value)
    container[key] = value
    return 0


cdef object assignment_form(detail, tuple args, dict kwargs):
    return assign(args[0], args[1])


cdef int set_array_item(Follower follower, cnp.ndarray array, key, value) except -1:
    cdef Index index = kind_of_index(follower, array, key)
    if not follower.waiting and index != OTHER_INDEX and is_numeric(value) and (
            index == ELEMENT or cnp.PyArray_SIZE(array) < tune.small_size):
        array[key] = value
        return 0
    cdef tuple args = (array, key, value)
    cdef Survey survey = survey_of(follower, args, None), of_key
    if survey.met & ENGINES:
        call_engine(follower, operator.setitem, args, None)
        return 0
    if follower.is_awaited(array, True):
        survey.met |= AWAITED
    if index == OTHER_INDEX and is_masked_at_once(follower, array, key, value, &survey):
        run_masked(follower, args, &survey)
        return 0
    why, result = obstacle_in(&survey), declined
    if is_worth_queueing(&survey) and index == OTHER_INDEX:
        of_key = survey_of(follower, (key,), None)
        if of_key.largest >= tune.small_size or of_key.largest >= 0 and survey.met & AWAITED:
            result = queue_form(follower, python_form, selections.assign_selected, args, None, survey.largest)
            why = core.last_refusal()
            if result is declined and why is None and mask_in(key) is not None:
                result = run_masked(follower, args, &survey)
    elif is_worth_queueing(&survey) and (index == BASIC or is_python_number(value) or is_numpy_scalar(value)):
        items = <tuple>key if type(key) is tuple else (key,)
        part = array_item(follower, array, items + (Ellipsis,) if index == ELEMENT else key)
        survey.largest = cnp.PyArray_SIZE(part)
        if is_worth_queueing(&survey):
            result = queue_form(follower, assignment_form, None, (part, value), None, survey.largest)
            why = core.last_refusal()
    if result is declined:
        run_in_numpy(follower, operator.setitem, args, None, &survey, why, True)
    return 0


cdef int delete_item(container, key) except -1:
    await_container(container, key)
    del container[key]
    return 0
