# Part of hooks.pyx: what must be completed before compiled code looks at a value, or another thread may.

cdef enum:
    MOST_TYPES = 4096
    MOST_ITEMS = 256        # looked at in one value; with more, everything is completed instead

cdef str NEEDED = "Python needs the value", NEEDED_BY_NUMPY = "NumPy needs the values"


class Example:
    pass


cdef object example_class = Example, generic_class = typing.Generic
cdef object void_type = np.void, copy_mode_type = np._CopyMode
cdef frozenset inert_types = frozenset({
    bytes, range, type(Ellipsis), type(NotImplemented), type(no_value), object, types.FunctionType, types.ModuleType,
    types.CodeType, types.GenericAlias, types.UnionType, MethodDescriptorType, WrapperDescriptorType, re.Pattern,
    re.Match, ufunc_type, dispatcher_type, type(np.empty(0).flags),
})
# Their attributes are safe to use, but comparing or printing one looks at what it holds.
cdef tuple holder_types = (types.MethodType, types.MappingProxyType, types.SimpleNamespace, partial)
cdef dict blindness = {}    # by the version of a type, which changes when the type or a base does
cdef tuple dict_views = (type({}.keys()), type({}.values()), type({}.items()))


cdef inline Follower waiting_follower():
    """This thread's follower if anything of its is pending, else None."""
    if not pending.threads_waiting:
        return None
    cdef Follower follower = current_follower()
    return follower if follower.waiting else None


cdef inline bint is_python_number(value) noexcept:
    return type(value) is float or type(value) is int or type(value) is bool or type(value) is complex


cdef inline bint is_plain_array(value) noexcept:
    return type(value) is ndarray or type(value) is memmap


cdef inline bint is_engines(value) noexcept:
    return isinstance(value, Array) or is_symbol(value)


cdef inline bint is_numpy_scalar(value) except -1:
    """A structured one is left out, since it is a view."""
    return is_instance(value, generic) and not is_instance(value, void_type)


cdef inline bint is_instance(value, cls) noexcept:
    """By the true type, which runs no code."""
    return PyObject_TypeCheck(value, <PyTypeObject*>cls)


cdef inline bint is_among(cls, classes) except -1:
    """A metaclass may have its own idea of equality, or no hash."""
    return type(cls) is type and cls in classes


cdef bint is_wrapper(value) except -1:
    for cls in wrappers:
        if is_instance(value, cls):
            return True
    return False


cdef bint is_of_blind_type(value) except -1:
    """Whether all that its special methods run is Python, which trips the wire, or is declared to be blind."""
    cdef unsigned int version = version_of(type(value))
    known = blindness.get(version)
    if known is None:
        known = all([is_python_throughout(cls) if is_made_in_python(cls) else cls is object or cls in blind_types
                     for cls in (<tuple>type(value).__mro__)])
        if len(blindness) == MOST_TYPES:
            blindness.clear()
        if version:
            blindness[version] = known
    return known


cdef bint is_python_throughout(cls) except -1:
    """A `class` statement in a compiled module gives compiled methods."""
    for name, member in cls.__dict__.items():
        if type(name) is str and name.startswith("__") and callable(member) and not (
                is_inert(member) or type(member) is staticmethod):
            return False
    return True


cdef inline bint is_made_in_python(cls) noexcept:
    cdef PyTypeObject* made = <PyTypeObject*>example_class
    return (<PyTypeObject*>cls).tp_dealloc == made.tp_dealloc and (<PyTypeObject*>cls).tp_traverse == made.tp_traverse


cdef bint is_inert(value) except -1:
    """Whether it neither is nor holds an array or a NumPy scalar."""
    return (is_python_number(value) or type(value) is str or value is None or isinstance(value, type)
            or is_among(type(value), inert_types) or is_instance(value, dtype_type)
            or type(value) is copy_mode_type)


cdef int complete_for(Follower follower, culprit, str predicate) except -1:
    """Completes everything. `nd.explain` names the culprit."""
    if not follower.waiting:
        return 0
    return follower.complete(f"{name_of(culprit)} {predicate}" if follower.queue.trace is not None else predicate)


cdef int await_value(Follower follower, value, bint writing=False) except -1:
    """Makes a value fit for compiled code that uses nothing but that value. Its Python methods trip the wire."""
    cdef int budget = MOST_ITEMS
    if follower is not None and follower.waiting and not is_settled(follower, value, writing, False, &budget):
        follower.complete(NEEDED)
    return 0


cdef bint is_settled(Follower follower, value, bint writing, bint sharing, int* budget) except -1:
    """With `sharing`, an object is not, since what it holds is not known."""
    if is_inert(value) or is_tracer(value):
        return True
    if cnp.PyArray_Check(value):
        if writing:
            note_write()
        return not ((<cnp.ndarray>value).descr.hasobject or follower.is_awaited(<cnp.ndarray>value, writing)
                    or sharing and type(value) is not ndarray)
    if is_numpy_scalar(value):
        return not follower.is_pending_scalar(value)
    if type(value) is slice:
        items = (<slice>value).start, (<slice>value).stop, (<slice>value).step
    elif type(value) is tuple or type(value) is list:
        items = value
    elif type(value) is dict:
        items = (<dict>value).values()
    elif type(value) is set or type(value) is frozenset:  # hashing has completed what they hold
        return not sharing
    elif isinstance(value, dict_views):
        items = value.mapping.values()
    elif sharing:
        return False
    elif isinstance(value, dict):
        items = dict.values(value)
    elif isinstance(value, tuple) and is_made_in_python(type(value)):
        items = tuple.__getitem__(value, slice(None))
    else:
        return isinstance(value, (Array, str, int)) or is_of_blind_type(value) and not isinstance(value, holder_types)
    budget[0] -= len(items) + 1
    if budget[0] < 0:
        return False
    for item in items:
        if not is_settled(follower, item, writing, sharing, budget):
            return False
    return True


cdef inline bint may_share(Follower follower) noexcept:
    return has_other_threads() and not follower.in_wrapper


cdef int publish(value) except -1:
    """Before a store that another thread could read from at any moment."""
    cdef Follower follower = waiting_follower()
    cdef int budget = MOST_ITEMS
    if follower is not None and may_share(follower) and not is_settled(follower, value, False, True, &budget):
        if not follower.hold_idle_threads():
            follower.complete("a value is stored where another thread may see it")
    return 0
