# Part of hooks.pyx: the builtins that run users' code or operators themselves. Each gives DECLINED for a rare call.

@cython.final
cdef class Special:
    cdef object (*function)(Follower follower, tuple args, dict kwargs)


cdef dict specials = {}


cdef int define_special(str name, object (*function)(Follower, tuple, dict)) except -1:
    cdef Special special = specials.setdefault(name, Special.__new__(Special))
    special.function = function
    return 0


cdef object length(value):
    method = python_method(value, "__len__")
    if method is not None:
        result = call(method, (value,), None)
        if type(result) is int and 0 <= result <= sys.maxsize:
            return result
        await_value(waiting_follower(), result)
        return len(Sized(result))
    if cnp.PyArray_Check(value):
        current_follower().settle_shape(<cnp.ndarray>value)
    elif isinstance(value, Array):
        return call_engine(current_follower(), len, (value,), None)
    return len(value)


class Sized:
    """Has Python check what a `__len__` returned."""

    def __init__(self, result):
        self.result = result

    def __len__(self):
        return self.result


cdef inline bint takes(tuple args, dict kwargs, int least, int most) noexcept:
    return not kwargs and least <= len(args) <= most


cdef object special_len(Follower follower, tuple args, dict kwargs):
    return length(args[0]) if takes(args, kwargs, 1, 1) else declined


cdef object special_bool(Follower follower, tuple args, dict kwargs):
    return bool(truth(args[0])) if takes(args, kwargs, 1, 1) else declined


cdef object special_iter(Follower follower, tuple args, dict kwargs):
    return iterate(args[0]) if takes(args, kwargs, 1, 1) else declined


cdef object special_next(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 1, 2):
        return declined
    prepare_step(args[0])
    return builtin_next(*args)


cdef object builtin_next = next, builtin_sum = sum, dict_update = dict.update


cdef object special_getattr(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 2, 3) or type(args[1]) is not str:
        return declined
    if len(args) == 2:
        return get_attribute(args[0], args[1])
    try:
        return get_attribute(args[0], args[1])
    except AttributeError:
        return args[2]


cdef object special_hasattr(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 2, 2) or type(args[1]) is not str:
        return declined
    if type(args[0]) is ndarray and args[1] != "mT":  # so that nothing is completed for an attribute that is dropped
        return type_attribute(ndarray, args[1]) is not None
    try:
        get_attribute(args[0], args[1])
    except AttributeError:
        return False
    return True


cdef object special_setattr(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 3, 3) or type(args[1]) is not str:
        return declined
    set_attribute(args[0], args[1], args[2])


cdef object special_object_getattribute(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 2, 2) or type(args[1]) is not str:
        return declined
    return generic_attribute(args[0], args[1])


cdef object special_object_setattr(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 3, 3) or type(args[1]) is not str or isinstance(args[0], type) or not (
            is_of_blind_type(args[0]) or cnp.PyArray_Check(args[0])):
        return declined
    set_generic_attribute(args[0], args[1], args[2])


cdef object special_getitem(Follower follower, tuple args, dict kwargs):
    return get_item(args[0], args[1]) if takes(args, kwargs, 2, 2) else declined


cdef object special_setitem(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 3, 3):
        return declined
    set_item(args[0], args[1], args[2])


cdef object special_array_getitem(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 2, 2) or not cnp.PyArray_Check(args[0]) or type(args[0]) is memmap:
        return declined
    return array_item(follower, <cnp.ndarray>args[0], args[1])


cdef object special_array_ufunc(Follower follower, tuple args, dict kwargs):
    """`ndarray.__array_ufunc__`, as a subclass calls it once it has made its operands plain."""
    if len(args) < 4 or type(args[1]) is not ufunc_type or args[2] != "__call__" \
            or survey_of(follower, args[3:], kwargs).met & (ENGINES | WRAPPER | SUBCLASS | UNKNOWN):
        return declined
    return call(args[1], args[3:], kwargs)


cdef object special_array_function(Follower follower, tuple args, dict kwargs):
    """`ndarray.__array_function__`, likewise."""
    if not takes(args, kwargs, 5, 5) or type(args[1]) is not dispatcher_type or not (
            is_sequence(args[3]) and type(args[4]) is dict and all([issubclass(cls, ndarray) for cls in args[2]])):
        return declined
    if survey_of(follower, tuple(args[3]), args[4]).met & (ENGINES | WRAPPER | SUBCLASS | UNKNOWN):
        return declined
    return call(args[1], tuple(args[3]), args[4])


cdef object special_ufunc_call(Follower follower, tuple args, dict kwargs):
    return call(args[0], args[1:], kwargs) if args and type(args[0]) is ufunc_type else declined


cdef object special_type_call(Follower follower, tuple args, dict kwargs):
    if not args or not isinstance(args[0], type) or not is_made_in_python(args[0]):
        return declined
    return instantiate(follower, args[0], args[1:], kwargs)


cdef object special_sum(Follower follower, tuple args, dict kwargs):
    """Python adds numbers in its own way, with compensation. So it is left to it up to the first other item."""
    if not takes(args, kwargs, 1, 2) or len(args) == 2 and isinstance(args[1], (str, bytes, bytearray)):
        return declined
    report_items(follower, builtin_sum, args[0])
    if not (is_sequence(args[0]) or PyGen_CheckExact(args[0]) or isinstance(args[0], dict_views)
            or follower.tracing is not None):
        return declined
    cdef Numbers numbers = Numbers.__new__(Numbers)
    numbers.items, numbers.other = iter(items_of(args[0], False)), declined
    total = args[1] if len(args) == 2 else 0
    if is_python_number(total):
        total = builtin_sum(numbers, total)
        if numbers.other is declined:
            return total
        total, numbers.other = binary(operators["+"], total, numbers.other), None
    for item in numbers.items:
        total = binary(operators["+"], total, item)
    return total


@cython.final
cdef class Numbers:
    """The items up to the first that is not a Python number."""
    cdef object items, other

    def __iter__(self):
        return self

    def __next__(self):
        item = next(self.items)
        if is_python_number(item):
            return item
        self.other = item
        raise StopIteration


cdef object special_reduce(Follower follower, tuple args, dict kwargs):
    if not takes(args, kwargs, 2, 3) or not (is_sequence(args[1]) or PyGen_CheckExact(args[1])):
        return declined
    return functools.reduce(followed_callee(args[0]), items_of(args[1], False), *args[2:])


cdef object special_dict(Follower follower, tuple args, dict kwargs):
    return dict(*[pairs_of(source) for source in args], **(kwargs or {})) if len(args) < 2 else declined


cdef object special_dict_update(Follower follower, tuple args, dict kwargs):
    if not 1 <= len(args) <= 2 or not isinstance(args[0], dict):
        return declined
    sources = [pairs_of(source) for source in args[1:]]
    publish((sources, kwargs))
    dict_update(args[0], *sources, **(kwargs or {}))


cdef object pairs_of(source):
    """What `dict` can take in its place. Only the keys are looked at."""
    if isinstance(source, dict) and type_attribute(type(source), "__iter__") is type_attribute(dict, "__iter__"):
        return source
    if python_method(source, "keys") is not None:
        keys = list(items_of(call(get_attribute(source, "keys"), (), None), True))
        return [(key, get_item(source, key)) for key in keys]
    if not (is_sequence(source) or PyGen_CheckExact(source) or type(source) is zip or isinstance(source, dict_views)):
        await_value(waiting_follower(), source)
        return source
    pairs = list(items_of(source, False))
    for pair in pairs:
        await_value(waiting_follower(), pair[0] if is_sequence(pair) and pair else pair)
    return pairs


cdef object special_join(Follower follower, tuple args, dict kwargs):
    return str.join(args[0], items_of(args[1], True)) if takes(args, kwargs, 2, 2) else declined


cdef object special_piecewise(Follower follower, tuple args, dict kwargs):
    """NumPy's own looks at the length of each selection, and so would compact them all."""
    if not (takes(args, kwargs, 3, 3) and type(args[0]) is ndarray and is_sequence(args[1]) and is_sequence(args[2])):
        return declined
    x, masks, pieces = args
    cdef Survey survey = survey_of(follower, (x, masks), None)
    settle_shapes(follower)
    if not (is_worth_queueing(&survey) and follower.may_queue() and x.ndim and 0 < len(masks) <= len(pieces)
            <= len(masks) + 1 and all([type(mask) is ndarray and mask.shape == x.shape for mask in masks])):
        return declined
    function = form_of(follower, np.piecewise).__globals__["piece_together"]
    return run_twin(follower, function, record_of(function.__code__), args, None)


cdef object special_array_copy(Follower follower, tuple args, dict kwargs):
    """`copy.copy` and `copy.deepcopy`, of an array of numbers."""
    if not takes(args, kwargs, 1, 2) or type(args[0]) is not ndarray or args[0].dtype.hasobject:
        return declined
    return call(ndarray.copy, (args[0], "K"), None)


cdef object special_lock(Follower follower, tuple args, dict kwargs):
    """A lock hands arrays over to other threads, if there are any. Then it is foreign."""
    if may_share(follower) or not args or not is_among(type(args[0]), lock_types):
        return declined
    return run(type_attribute(type(args[0]), "__exit__" if len(args) == 4 else "__enter__"), args, kwargs)


cdef object reaching_field = re.compile(r"\{[^:{}]*[.[]")


cdef object special_format(Follower follower, tuple args, dict kwargs):
    """A field such as `{0.peak}` reaches into any object."""
    if not args or type(args[0]) is not str or follower.waiting and reaching_field.search(args[0]):
        return declined
    await_value(follower, (args, kwargs))
    return run(str.format, args, kwargs)


define_special("str.format", special_format)
define_special("lock", special_lock)
define_special("ndarray.__copy__", special_array_copy)
define_special("ndarray.__deepcopy__", special_array_copy)
define_special("piecewise", special_piecewise)
define_special("dict", special_dict)
define_special("dict.update", special_dict_update)
define_special("str.join", special_join)
define_special("len", special_len)
define_special("bool", special_bool)
define_special("iter", special_iter)
define_special("next", special_next)
define_special("getattr", special_getattr)
define_special("hasattr", special_hasattr)
define_special("setattr", special_setattr)
define_special("object.__getattribute__", special_object_getattribute)
define_special("object.__setattr__", special_object_setattr)
define_special("getitem", special_getitem)
define_special("setitem", special_setitem)
define_special("ndarray.__getitem__", special_array_getitem)
define_special("ndarray.__array_ufunc__", special_array_ufunc)
define_special("ndarray.__array_function__", special_array_function)
define_special("ufunc.__call__", special_ufunc_call)
define_special("type.__call__", special_type_call)
define_special("sum", special_sum)
define_special("reduce", special_reduce)
