# Part of hooks.pyx: calls of NumPy's ufuncs, functions, methods, converters and factories.

cdef str NO_FORM = "it has no fused form"
cdef dict forms = {}            # one of NumPy's functions -> its fused form, or None
cdef set known_ufuncs = set()
cdef object default_ufunc_override = ndarray.__array_ufunc__, default_function_override = ndarray.__array_function__
cdef object default_finalizer = ndarray.__array_finalize__
cdef frozenset EXPANDING = frozenset({np.outer, np.meshgrid, np.where, np.einsum})  # small arrays give large ones
cdef frozenset WRITERS = dispatch.WRITERS
cdef Py_ssize_t SHORT_VECTOR = matrices.SHORT_VECTOR, FEW_ROWS = matrices.FEW_ROWS, MANY_COLUMNS = matrices.MANY_COLUMNS
cdef object prototype = None    # makes the factories' forms give stand-ins


cdef object form_of(Follower follower, function):
    if function not in forms:
        follower.in_blind += 1  # it may import the forms
        try:
            form = dispatch.form_of(function)
        finally:
            follower.in_blind -= 1
        if form is None and not str(getattr(function, "__module__", "")).startswith("numpy"):
            return None
        forms[function] = form
    return forms[function]


cdef object function_form(pair, tuple args, dict kwargs):
    function, implementation = pair
    result = reduce_plainly(function, args, kwargs or {})
    return run(implementation, args, kwargs) if result is None else result


cdef object queue_function(Follower follower, function, form, tuple args, dict kwargs, Py_ssize_t elements):
    """The views and copies of a memmap are memmaps, unlike what is computed from it."""
    cdef Survey survey
    if (function is numpy_dot or function is array_dot) and not kwargs:
        survey = survey_of(follower, args, None)
        if is_for_blas(&survey, args):
            return decline(None)
    name = function.__name__ if args and type(args[0]) is memmap else None
    if name in ("reshape", "ravel", "flip"):
        return decline(None)
    result = queue_form(follower, function_form, (function, form), args, kwargs, elements)
    is_copy = name is not None and (name in ("astype", "flatten") or name.endswith("_like") or function is ndarray.copy)
    return call(ndarray.view, (result, memmap), None) if is_copy and type(result) is ndarray else result


cdef object numpy_dot = np.dot, array_dot = ndarray.dot


cdef bint is_for_blas(Survey* survey, tuple operands) except -1:
    """A product of ready matrices or vectors cuts no pass short. Thin ones, and pairs, have quicker ways."""
    if survey.met or tune.small_size == 0 or len(operands) != 2 or not (
            is_plain_array(operands[0]) and is_plain_array(operands[1])):
        return False
    cdef cnp.ndarray a = <cnp.ndarray>operands[0], b = <cnp.ndarray>operands[1]
    if a.ndim + b.ndim == 3 and max(cnp.PyArray_NBYTES(a), cnp.PyArray_NBYTES(b)) >= tune.uncached_bytes:
        return False
    if a.ndim == b.ndim == 2 and 1 < a.shape[0] <= FEW_ROWS and b.shape[1] >= MANY_COLUMNS:
        # BLAS would mostly copy the right factor or clear the result, and its threads then spin through later passes.
        if cnp.PyArray_NBYTES(b) >= 4 * tune.large_bytes or (
                b.shape[0] <= SHORT_VECTOR and a.shape[0] * cnp.PyArray_SIZE(b) >= tune.sure_size):
            survey.largest = max(survey.largest, tune.sure_size)  # the account would give it no credit
            return False
    return a.ndim <= 2 and (b.ndim == 2 or b.ndim == 1 and b.shape[0] > SHORT_VECTOR)


cdef inline bint may_write(str name, tuple args, dict kwargs) except -1:
    """For a function with a fused form, none of which takes `out` second."""
    return len(args) > 2 or kwargs is not None and "out" in kwargs or name in WRITERS or name.startswith("conj")


# ---- ufuncs

cdef bint is_known_ufunc(Follower follower, ufunc) except -1:
    if ufunc not in known_ufuncs:
        follower.in_blind += 1
        try:
            if not loops.is_numpys(ufunc) and loops.row_of(ufunc) is None:
                return False
        finally:
            follower.in_blind -= 1
        known_ufuncs.add(ufunc)
    return True


cdef object ufunc_form(ufunc, tuple args, dict kwargs):
    return call_ufunc(ufunc, args)


cdef object call_numpy_ufunc(Follower follower, callee, ufunc, str method, tuple args, dict kwargs):
    cdef Survey survey = survey_of(follower, args, kwargs)
    cdef bint calling = method == "__call__"
    cdef int inputs = (<cnp.ufunc>ufunc).nin
    if survey.met & ENGINES:
        return call_engine(follower, callee, args, kwargs)
    if survey.met & WRAPPER and calling and len(args) == inputs and not kwargs:
        result = override_ufunc(follower, ufunc, args, &survey)
        if result is not NotImplemented:
            return result
    if not is_known_ufunc(follower, ufunc):
        note_fallback(follower, callee, &survey, "it has no loop that we can use")
        complete_for(follower, callee, COMPILED)
        return run(callee, args, kwargs)
    if survey.product >= tune.small_size > survey.largest >= 0 and method in ("__call__", "outer"):
        survey.largest = broadcast_size(args) if calling else <Py_ssize_t>min(survey.product, 2.0 ** 62)
    why = obstacle_in(&survey)
    if is_worth_queueing(&survey) and not (ufunc is matmul and is_for_blas(&survey, args)):
        if calling and len(args) == inputs <= 3 and not kwargs and ufunc.nout == 1 and ufunc.signature is None:
            result = queue_form(follower, ufunc_form, ufunc, args, None, survey.largest)
        else:
            result = queue_general_ufunc(follower, ufunc, method, args, kwargs, survey.largest)
        if result is not declined:
            return result
        why = core.last_refusal()
    return run_in_numpy(follower, callee, args, kwargs, &survey, why,
                        method == "at" or len(args) > inputs or kwargs is not None and "out" in kwargs)


cdef object queue_general_ufunc(Follower follower, ufunc, str method, tuple args, dict kwargs, Py_ssize_t elements):
    """Puts the arguments as NumPy does for `__array_ufunc__`."""
    cdef int inputs = (<cnp.ufunc>ufunc).nin if method in ("__call__", "outer") else 3 if method == "at" else 1
    cdef tuple names = ("out",) if method == "__call__" else () if method in ("outer", "at") else (
        "axis", "dtype", "out", "keepdims")
    cdef dict named = dict(zip(names, args[inputs:]))
    if not inputs <= len(args) <= inputs + len(names) or kwargs and not named.keys().isdisjoint(kwargs):
        return decline("these arguments have no fused form")
    named.update(kwargs or {})
    out = named.pop("out", None)
    if out is not None:
        named["out"] = out if type(out) is tuple else (out,)
    return queue_form(follower, python_form, ufuncs.forward, (ufunc, method) + args[:inputs], named, elements)


cdef object override_ufunc(Follower follower, ufunc, tuple args, Survey* survey):
    """The call that NumPy would make of a wrapper's `__array_ufunc__`, followed; or NotImplemented."""
    wrapper = <object>survey.wrapper
    method = python_method(wrapper, "__array_ufunc__")
    if method is None or survey.met & (MIXED | SUBCLASS | UNKNOWN) or not any([value is wrapper for value in args]):
        return NotImplemented
    return call_wrapper(follower, method, (wrapper, ufunc, "__call__") + args, None)


cdef object call_wrapper(Follower follower, method, tuple args, dict kwargs):
    follower.in_wrapper += 1
    try:
        return call(method, args, kwargs)
    finally:
        follower.in_wrapper -= 1


# ---- functions and methods

cdef object call_numpy_function(Follower follower, function, tuple args, dict kwargs):
    """A function that dispatches by `__array_function__`."""
    cdef Survey survey = survey_of(follower, args, kwargs)
    if survey.met & ENGINES:
        return call_engine(follower, function, args, kwargs)
    if survey.met & WRAPPER and overrides_functions(<object>survey.wrapper):
        return override_function(follower, function, args, kwargs, &survey)
    if survey.product >= tune.small_size > survey.largest >= 0 and function in EXPANDING:
        survey.largest = <Py_ssize_t>min(survey.product, 2.0 ** 62) if function is not where else broadcast_size(args)
    why = obstacle_in(&survey)
    form = form_of(follower, function) if survey.largest >= 0 or survey.met & AWAITED else None
    if form is not None and is_worth_queueing(&survey) and function not in dispatch.FACTORIES:
        result = queue_function(follower, function, form, args, kwargs, survey.largest)
        if result is not declined:
            return result
        why = core.last_refusal()
    implementation = function._implementation
    # The parts of a call that is too small are so too, and a plain reduction has no other part.
    cdef bint has_hope = form is None or function in dispatch.FACTORIES or why is not None and not (
        is_plain_reduction(function) and not survey.met & OBSTACLES)
    if PyFunction_Check(implementation) and has_hope \
            and implementation is not numpy_names.get(function.__name__) \
            and not survey.met & (UNKNOWN | MIXED) and not (
                survey.met & SUBCLASS and any_overrides_functions(args + tuple(kwargs.values()) if kwargs else args)):
        return call_function(follower, implementation, args, kwargs)
    if function is where and survey.met & WRAPPER:
        return where_of_wrappers(follower, args, kwargs, &survey)
    return run_in_numpy(follower, function, args, kwargs, &survey, why if form is not None else why or NO_FORM,
                        form is None or may_write(function.__name__, args, kwargs))


cdef object where = np.where
cdef dict numpy_names = vars(np)    # the dispatchers behind `like=` have their own first argument, and no public name


cdef inline bint overrides_functions(value) except -1:
    method = type_attribute(type(value), "__array_function__")
    return method is not None and method is not default_function_override


cdef bint any_overrides_functions(values) except -1:
    for value in values:
        if any_overrides_functions(value) if is_sequence(value) else overrides_functions(value):
            return True
    return False


cdef object override_function(Follower follower, function, tuple args, dict kwargs, Survey* survey):
    """Only NumPy knows which arguments a function dispatches on, but the first is one, as are all of `where`'s."""
    wrapper = <object>survey.wrapper
    method = python_method(wrapper, "__array_function__")
    if method is not None and args and (args[0] is wrapper or function is where) \
            and not survey.met & (MIXED | SUBCLASS | UNKNOWN | FUNCTION):
        kinds = (type(wrapper), ndarray) if survey.largest >= 0 else (type(wrapper),)
        result = call_wrapper(follower, method, (wrapper, function, kinds, args, kwargs or {}), None)
        if result is not NotImplemented:
            return result
    return run_in_numpy(follower, function, args, kwargs, survey, obstacle_in(survey), True)


cdef object where_of_wrappers(Follower follower, tuple args, dict kwargs, Survey* survey):
    """`np.where` converts labelled arrays to plain ones."""
    if kwargs or survey.met & (SUBCLASS | UNKNOWN) or not all([
            python_method(value, "__array__") is not None if is_wrapper(value) else type(value) not in (list, tuple)
            for value in args]):
        return run_in_numpy(follower, where, args, kwargs, survey, obstacle_in(survey), False)
    return call_numpy_function(follower, where, tuple([
        call(np.asarray, (value,), None) if is_wrapper(value) else value for value in args]), None)


cdef object call_array_method(Follower follower, method, tuple args, dict kwargs):
    """One of ndarray's compiled methods. The array is the first argument."""
    cdef Survey survey = survey_of(follower, args, kwargs)
    if survey.met & ENGINES and is_plain_array(args[0]):
        return call_engine(follower, partial(call_by_name, method.__name__), args, kwargs)
    why, form = obstacle_in(&survey), METHOD_FORMS.get(method.__name__)
    if form is not None and is_worth_queueing(&survey) and is_plain_array(args[0]):
        result = queue_function(follower, method, form, args, kwargs, survey.largest)
        if result is not declined:
            return result
        why = core.last_refusal()
    return run_in_numpy(follower, method, args, kwargs, &survey, why if form is not None else why or NO_FORM,
                        form is None or may_write(method.__name__, args, kwargs))


def call_by_name(name, receiver, /, *args, **kwargs):
    return getattr(receiver, name)(*args, **kwargs)


cdef object call_compiled_numpy(Follower follower, callee, tuple args, dict kwargs):
    cdef Survey survey = survey_of(follower, args, kwargs)
    if survey.met & ENGINES:
        return call_engine(follower, callee, args, kwargs)
    return run_in_numpy(follower, callee, args, kwargs, &survey, NO_FORM, True)


# ---- views

cdef bint has_blind_views(cls) except -1:
    """Whether making an array of this class runs no code that could look at its contents."""
    if cls is ndarray:
        return True
    finalizer = type_attribute(cls, "__array_finalize__")
    return finalizer is default_finalizer or PyFunction_Check(finalizer) and record_of(finalizer.__code__).blind


cdef object make_views(Follower follower, callee, tuple args, dict kwargs, long long reads):
    """Gives DECLINED unless the arguments that it does not read are ndarrays, of which it gives views."""
    cdef int place
    if not args:
        return declined
    for place in range(len(args)):
        value = args[place]
        if reads >> min(place, 63) & 1 or place and not cnp.PyArray_Check(value):
            if is_engines(value) or is_wrapper(value):
                return declined
            if isinstance(value, type) and issubclass(value, ndarray) and not has_blind_views(value):
                return declined
            await_value(follower, value)
        elif cnp.PyArray_Check(value) and has_blind_views(type(value)) and (
                is_plain_array(value) or type(callee) is not dispatcher_type):  # which would call its methods
            follower.settle_shape(<cnp.ndarray>value)
        else:
            return declined
    for value in (kwargs or {}).values():
        if isinstance(value, type) and issubclass(value, ndarray) and not has_blind_views(value):
            return declined
        await_value(follower, value)
    if not follower.waiting:
        return run(callee, args, kwargs)
    if survey_of(follower, args, kwargs).met & UNKNOWN:
        return run_foreign(follower, callee, args, kwargs)
    result = run_blind(follower, callee, args, kwargs)
    follower.note_view(result)
    return result


# ---- converters. Each of these binds arguments as its namesake does: (a, dtype, order, copy, subok, ndmin).

def bind_array(object, dtype=None, *, copy=True, order="K", subok=False, ndmin=0):
    return object, dtype, order, copy, subok, ndmin


def bind_asarray(a, dtype=None, order=None, *, copy=None):
    return a, dtype, order or "K", copy, False, 0


def bind_asanyarray(a, dtype=None, order=None):
    return a, dtype, order or "K", None, True, 0


def bind_ascontiguousarray(a, dtype=None):
    return a, dtype, "C", None, False, 1


def bind_asfortranarray(a, dtype=None):
    return a, dtype, "F", None, False, 1


cdef dict converters = {
    "array": bind_array, "asarray": bind_asarray, "asanyarray": bind_asanyarray,
    "ascontiguousarray": bind_ascontiguousarray, "asfortranarray": bind_asfortranarray,
}


cdef dict without_like(dict kwargs):
    """To be like an ndarray is the default."""
    if kwargs and type(kwargs.get("like")) is ndarray:
        return {name: value for name, value in kwargs.items() if name != "like"}
    return kwargs


cdef object convert(Follower follower, converter, bind, tuple args, dict kwargs):
    kwargs = without_like(kwargs)
    if len(args) == 1 and not kwargs and type(args[0]) is ndarray and (bind is bind_asarray or bind is bind_asanyarray):
        return args[0]
    cdef Survey survey = survey_of(follower, args, kwargs)
    if survey.met & ENGINES:
        return run_foreign(follower, converter, args, kwargs)
    if args and type(args[0]) is list:
        report_items(follower, converter, args[0])
    why = obstacle_in(&survey)
    if survey.met & (AWAITED | WRAPPER | SUBCLASS) or survey.largest >= tune.small_size:
        try:
            bound = run(bind, args, kwargs)
        except TypeError:
            bound = None
        result = decline("these arguments have no fused form") if bound is None else convert_bound(follower, bound)
        if result is not declined:
            return result
        why = why or core.last_refusal()
    return run_in_numpy(follower, converter, args, kwargs, &survey, why, False)


cdef object convert_bound(Follower follower, tuple bound):
    a, dtype, order, copy, subok, ndmin = bound
    if type(copy) is copy_mode_type:
        copy = {"ALWAYS": True, "NEVER": False, "IF_NEEDED": None}[copy._name_]
    if not all([is_inert(option) for option in bound[1:]]) or not (copy is None or type(copy) is bool):
        return decline("these arguments have no fused form")
    if is_wrapper(a) and not cnp.PyArray_Check(a):
        method = python_method(a, "__array__")
        if method is None or dtype is not None or copy is False:
            return decline(None)
        a = call_wrapper(follower, method, (a,), None)
        if not cnp.PyArray_Check(a):
            return decline(None)
    if cnp.PyArray_Check(a):
        if not has_blind_views(type(a)):
            return decline(None)
        try:
            shared = make_views(follower, np.array, (a, dtype), {
                "copy": False, "order": order, "subok": subok, "ndmin": ndmin}, 2) if not copy else declined
        except ValueError:  # it needs a copy
            shared = declined
        if shared is not declined:
            return shared
        if type(a) is not ndarray:
            if subok:
                return decline(None)
            a = make_views(follower, ndarray.view, (a, ndarray), None, 2)
    cdef Survey survey = survey_of(follower, (a,), None)
    if copy is False or not is_worth_queueing(&survey):
        return decline(None)
    return queue_form(follower, python_form, factory_module(follower).copied, (a, dtype, order, ndmin), None,
                      survey.largest)


# ---- factories

cdef object factory_module(Follower follower):
    form_of(follower, np.zeros)
    return sys.modules["nd4jpy._ndarray.numpy_api.forms.factories"]


cdef double elements_of(str measure, tuple args, dict kwargs) except -1:
    """Roughly how many elements a factory is asked for; 0 if that is not plain to see."""
    cdef double size = 1
    if measure == "range":
        if not 1 <= len(args) <= 4 or not all([
                issubclass(type(each), (int, float, np.integer)) for each in args[:3]]):
            return 0
        start, stop, step = (0, args[0], 1) if len(args) == 1 else (args + (1,))[:3]
        return abs((float(stop) - float(start)) / float(step)) if step and abs(stop) + abs(start) < 1e300 else 0
    place, name = (2, "num") if measure == "samples" else (0, "shape")
    shape = args[place] if len(args) > place else kwargs.get(name, 50) if kwargs else 50
    for length in shape if type(shape) is tuple or type(shape) is list else (shape,):
        if not (type(length) is int or is_instance(length, np.integer)) or not 0 < length < 1 << 62:
            return 0
        size *= length
    return size


cdef object create(Follower follower, factory, str measure, tuple args, dict kwargs):
    global prototype
    kwargs = without_like(kwargs)
    cdef Survey survey = survey_of(follower, args, kwargs)
    if survey.met & ENGINES:
        return call_engine(follower, factory, args, kwargs)
    cdef double size = 0 if survey.met or survey.largest >= 0 else elements_of(measure, args, kwargs)
    why = None
    if size >= max(tune.small_size, 1):
        if prototype is None:
            prototype = core.empty_stand_in()
        survey.largest = <Py_ssize_t>min(size, 2.0 ** 62)
        zeros = factory is np.zeros
        result = queue_form(follower, python_form, form_of(follower, np.empty if zeros else factory),
                            (prototype,) + args, kwargs, survey.largest)
        if result is not declined and promise_of(result) is not None:  # else its dtype has no kernels
            if zeros:
                promise_of(result).zeroed = True
            return result
        why = core.last_refusal()
    if type(factory) is dispatcher_type and not survey.met & (WRAPPER | SUBCLASS | UNKNOWN):
        return call_function(follower, factory._implementation, args, kwargs)
    if PyFunction_Check(factory):
        return call_function(follower, factory, args, kwargs)
    return run_in_numpy(follower, factory, args, kwargs, &survey, why, False)
