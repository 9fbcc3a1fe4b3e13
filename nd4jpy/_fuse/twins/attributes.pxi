# Part of hooks.pyx: attributes, with properties and other descriptors followed.

cdef frozenset ARRAY_METADATA = frozenset({"dtype", "ndim", "itemsize", "device", "base", "__class__",
                                           "__array_priority__"})
cdef frozenset ARRAY_EXTENTS = frozenset({"shape", "size", "strides", "nbytes", "flags"})
cdef frozenset ARRAY_VIEWS = frozenset({"T", "mT", "real", "imag"})
cdef object GetSetDescriptorType = types.GetSetDescriptorType, object_getattribute = object.__getattribute__
cdef tuple lock_types = (_thread.LockType, _thread.RLock)
cdef frozenset blind_descriptors = frozenset({
    types.FunctionType, MethodDescriptorType, WrapperDescriptorType, types.MemberDescriptorType,
    types.ClassMethodDescriptorType, classmethod, staticmethod, type(functools._CacheInfo.hits),
})


cdef object get_attribute(owner, str name):
    if PyModule_Check(owner) or isinstance(owner, type):
        return getattr(owner, name)
    cdef Tracing tracing = current_tracing()
    if tracing is not None:
        result = tracing.get_attribute(owner, name)
        if result is not declined:
            return result
    if has_generic_getattr(owner):
        return generic_attribute(owner, name)
    if type(owner) is super:
        return super_attribute(owner, name)
    fallback = python_method(owner, "__getattr__")
    getter = type_attribute(type(owner), "__getattribute__")
    if fallback is None or not (PyFunction_Check(getter) or getter is object_getattribute):
        if PyFunction_Check(getter):
            return call(getter, (owner, name), None)
        await_compiled_attribute(owner, name)
        return getattr(owner, name)
    try:
        return generic_attribute(owner, name) if getter is object_getattribute else call(getter, (owner, name), None)
    except AttributeError:
        pass
    return call(fallback, (owner, name), None)


cdef object generic_attribute(owner, str name):
    """`object.__getattribute__`."""
    descriptor = type_attribute(type(owner), name)
    if descriptor is None or not is_descriptor(descriptor) or is_among(type(descriptor), blind_descriptors):
        return PyObject_GenericGetAttr(owner, name)
    if not is_data_descriptor(descriptor) and has_instance_dict(owner) and name in PyObject_GenericGetDict(owner, NULL):
        return PyObject_GenericGetAttr(owner, name)
    return through_descriptor(descriptor, owner, type(owner), name)


cdef object through_descriptor(descriptor, owner, cls, str name):
    if type(descriptor) is property and descriptor.fget is not None:
        return call(descriptor.fget, (owner,), None)
    getter = python_method(descriptor, "__get__")
    if getter is not None:
        return call(getter, (descriptor, owner, cls), None)
    cdef Follower follower = waiting_follower()
    if follower is None:
        pass
    elif isinstance(owner, Array):
        return call_engine(follower, descriptor.__get__, (owner, cls), None)
    elif type(descriptor) is GetSetDescriptorType and descriptor.__objclass__ is ndarray:
        return array_attribute(follower, descriptor, <cnp.ndarray>owner, name)
    elif type(descriptor) is GetSetDescriptorType:
        if rule_of(descriptor) is None:
            await_compiled_attribute(owner, name)
    elif not (is_compiled_function(descriptor) or is_of_blind_type(descriptor)):
        complete_for(follower, descriptor, "is a descriptor that runs compiled code")
    return type(descriptor).__get__(descriptor, owner, cls)


cdef inline bint is_compiled_function(value) except -1:
    """Binding one runs nothing."""
    return type(value).__name__.endswith(("function_or_method", "cython_function", "cache_wrapper", "Dispatcher"))


cdef int await_compiled_attribute(owner, str name) except -1:
    cdef Follower follower = waiting_follower()
    if follower is None or name == "__class__" or name == "__dict__":
        return 0
    if is_numpy_scalar(owner):
        return 0 if name in ARRAY_METADATA or name in ARRAY_EXTENTS else await_value(follower, owner)
    if is_inert(owner) or is_of_blind_type(owner):
        return 0
    return complete_for(follower, owner, "has an attribute that runs compiled code")


cdef object array_attribute(Follower follower, descriptor, cnp.ndarray array, str name):
    if name in ARRAY_METADATA:
        return descriptor.__get__(array)
    follower.settle_shape(array)
    if name in ARRAY_EXTENTS:
        return descriptor.__get__(array)
    if name in ARRAY_VIEWS and has_blind_views(type(array)):
        view = run_blind(follower, descriptor.__get__, (array,), None)
        follower.note_view(view)
        return view
    follower.await_array(array, True, "NumPy was given the memory")
    return descriptor.__get__(array)


cdef object super_attribute(proxy, str name):
    """Looks along the bases as `super` does, so that a property found there can be followed."""
    owner, cls, start = proxy.__self__, proxy.__self_class__, proxy.__thisclass__
    cdef bint passed = False
    if owner is None or owner is cls or name == "__class__":
        return getattr(proxy, name)
    for base in cls.__mro__:
        descriptor = base.__dict__.get(name, declined) if passed else declined
        if descriptor is not declined:
            if not is_descriptor(descriptor) or is_among(type(descriptor), blind_descriptors):
                break
            return through_descriptor(descriptor, owner, cls, name)
        passed = passed or base is start
    return getattr(proxy, name)


cdef int set_attribute(owner, str name, value) except -1:
    cdef Tracing tracing = current_tracing()
    if tracing is not None and (is_tracer(owner) or cnp.PyArray_Check(owner)) and name in ("flat", "real", "imag"):
        return set_item(get_attribute(owner, name), Ellipsis, value)
    note_store(owner, value)
    if has_generic_setattr(owner):
        return set_generic_attribute(owner, name, value)
    setter = python_method(owner, "__setattr__")
    if setter is not None:
        call(setter, (owner, name, value), None)
        return 0
    if not (PyModule_Check(owner) or isinstance(owner, type)):
        await_compiled_attribute(owner, "")
    publish(value)
    setattr(owner, name, value)
    return 0


cdef int set_generic_attribute(owner, str name, value) except -1:
    """`object.__setattr__`."""
    note_store(owner, value)
    descriptor = type_attribute(type(owner), name)
    if descriptor is not None and is_data_descriptor(descriptor) and not is_among(type(descriptor), blind_descriptors):
        if type(descriptor) is property and descriptor.fset is not None:
            call(descriptor.fset, (owner, value), None)
            return 0
        setter = python_method(descriptor, "__set__")
        if setter is not None:
            call(setter, (descriptor, owner, value), None)
            return 0
        if not (is_inert(owner) or is_of_blind_type(owner) if type(descriptor) is GetSetDescriptorType
                else is_of_blind_type(descriptor)):
            complete_for(current_follower(), owner, "has an attribute that runs compiled code")
        elif is_inert(owner):
            await_value(waiting_follower(), value)
    publish(value)
    PyObject_GenericSetAttr(owner, name, value)
    return 0


@cython.final
cdef class FollowedManager:
    """Stands in a `with` statement for a manager whose `__enter__` is Python. The statement calls the real exit."""
    cdef object manager, enter, exit

    def __enter__(self):
        return enter_call(call, self.enter, (self.manager,), None)

    @property
    def __exit__(self):
        return MethodType(self.exit, self.manager)


cdef object manager_of(manager):
    cdef FollowedManager followed = FollowedManager.__new__(FollowedManager)
    followed.manager = manager
    followed.enter, followed.exit = python_method(manager, "__enter__"), python_method(manager, "__exit__")
    if followed.enter is not None and followed.exit is not None:
        return followed
    if not is_among(type(manager), lock_types) or may_share(current_follower()):
        complete_for(current_follower(), manager, "is a context manager that runs compiled code")
    return manager
