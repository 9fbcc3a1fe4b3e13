# Part of core.pyx: what followed code does with traced values while a gradient is being taken.
#
# A plain array that is given traced values is hosted: a tracer stands for its memory from then on, and is lifted out in
# place of the array, or of any view of it, wherever that is used. `followed.py` has the calls that are not common.

cdef enum:
    DEEPEST = 6             # a container that holds itself is searched only so far
    MOST_VIEWS = 32
    MOST_CHILDREN = 400     # that are searched for hosted memory, before code runs that is not followed

cdef object MethodType = types.MethodType, partial = functools.partial, ufunc_type = np.ufunc, flatiter = np.flatiter
cdef object dispatcher_type = type(np.sum), numpy_array = np.array, matmul = np.matmul
cdef object length = len, evaluate = eval, execute = exec, deque = collections.deque
cdef object from_iterable = itertools.chain.from_iterable, MethodWrapperType = types.MethodWrapperType
cdef frozenset callers = frozenset(map(id, (np.apply_along_axis, np.piecewise, np.vectorize.__call__)))
cdef set consumers = set()      # by id: compiled code that runs through its first argument, and has a handler
cdef dict implementations = {}  # NumPy's functions and tracers' methods that may have programs
cdef set names_with_rules = set()   # of libraries' Python functions; any other is followed without asking
cdef dict scalar_ufuncs = {}        # by the id of the function of `math` that each stands for


@cython.final
cdef class Following(Tracing):
    """What one thread's outermost differentiation shares with those inside it."""
    cdef Follower follower
    cdef int depth
    cdef readonly list tapes
    cdef public bint for_ndarrays   # as opposed to NDArrays, which tracers then pass for
    cdef public object refusal      # the first conversion that was refused, whose error a library may have caught
    cdef dict hosted                # by the id of the array that owns the memory: its tracer
    cdef dict lifted_views          # by their place in hosted memory
    cdef dict snapshots, latest_copies
    cdef dict stores                # by id: what has been given a tracer to keep
    cdef Py_ssize_t most_stores

    def __enter__(self):
        if not self.depth:
            self.follower.tracing = self
            pending.threads_tracing += 1
        self.depth += 1
        return self

    def __exit__(self, kind, error, traceback):
        self.depth -= 1
        if self.depth:
            return
        try:
            self.prune_stores()
            if self.stores:
                hosting.untrace(list(self.stores.values()))
        finally:
            pending.threads_tracing -= 1
            pending.threads_hosting -= self.hosts
            for traced in self.hosted.values():
                (<Traced>traced)._host = None
            self.follower.tracing, self.follower.borrowed = None, []
            self.hosted = self.lifted_views = self.snapshots = self.latest_copies = self.stores = None

    def keep_constants(self):
        """For a tape that outlives the call."""
        self.follower.copy_borrowed()

    # ---- stores

    cdef int note_store(self, owner, value) except -1:
        return self.remember(owner) if holds_traced(None, value, 0) else 0

    cdef int remember(self, owner) except -1:
        self.stores[id(owner)] = owner
        return self.prune_stores() if len(self.stores) > self.most_stores else 0

    cpdef int prune_stores(self) except -1:
        """Forgets what nothing else holds, and the tracers in it."""
        for key in reversed(list(self.stores)):
            if Py_REFCNT(self.stores[key]) <= 2:
                del self.stores[key]
        self.most_stores = 2 * len(self.stores) + 8
        return 0

    # ---- hosted memory

    cdef Traced tracer_over(self, value):
        if not self.hosted or not cnp.PyArray_Check(value):
            return None
        return self.hosted.get(id(owner_of(value)))

    cdef bint is_hosted(self, value) except -1:
        return self.tracer_over(value.base if type(value) is flatiter else value) is not None

    cpdef object lift(self, value):
        """The tracer for a hosted array; anything else as it is."""
        if type(value) is flatiter and self.is_hosted(value):
            return self.lift(value.base).flat
        cdef Traced whole = self.tracer_over(value)
        if whole is None:
            return value
        owner = whole._host()
        if not has_shape(owner, whole.shape):
            raise views.shape_was_set()
        if owner is value:
            return whole
        cdef cnp.ndarray view = value
        key = id(whole), view.data - (<cnp.ndarray>owner).data, value.shape, value.strides, view.descr, type(value)
        if key not in self.lifted_views:
            if len(self.lifted_views) >= MOST_VIEWS:
                self.lifted_views.clear()
            self.lifted_views[key] = whole, hosting.view_in(whole, owner, value)
        return self.lifted_views[key][1]

    cpdef object lift_all(self, value, int depth=0):
        if (type(value) is tuple or type(value) is list) and self.hosted and holds_traced(self, value, depth):
            return type(value)([self.lift_all(item, depth + 1) for item in value])
        return self.lift(value)

    cpdef object host(self, value):
        """The tracer for a plain array that is about to be written into. One that cannot hold a gradient stays."""
        if type(value) is flatiter:
            return self.host(value.base).flat
        if not cnp.PyArray_Check(value) or not is_inexact((<cnp.ndarray>value).descr):
            return value
        if not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>value):
            raise ValueError("assignment destination is read-only")
        owner = owner_of(value)
        cdef Traced whole
        if id(owner) not in self.hosted:
            hosting.check_host(owner, value)
            self.follower.settle_shape(<cnp.ndarray>owner)
            whole = expose(captured_array(self.follower, <cnp.ndarray>owner))
            whole._host = weakref.ref(owner, partial(self.hosted.pop, id(owner)))
            memory_of(whole).c_order = cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>owner)
            self.hosted[id(owner)] = whole
            pending.threads_hosting += not self.hosts
            self.hosts = True
        return self.lift(value)

    cpdef bint reaches(self, values, bint tracers_too, Py_ssize_t most=MOST_CHILDREN) except -1:
        """Whether hosted memory is among the values or their near parts."""
        cdef list waiting = list(values)
        cdef Py_ssize_t place = 0
        cdef set seen = set()
        while place < min(len(waiting), most) and (tracers_too or self.hosted):
            value, place = waiting[place], place + 1
            if is_traced(value):
                if tracers_too:
                    return True
            elif cnp.PyArray_Check(value) or type(value) is flatiter:
                if self.is_hosted(value):
                    return True
                if type(value) is ndarray and (<cnp.ndarray>value).descr.type_num == cnp.NPY_OBJECT:
                    waiting += value.flat[:most].tolist()
            elif value is None or is_number(value) or type(value) is str or id(value) in seen:
                pass
            elif PyFunction_Check(value):
                seen.add(id(value))
                waiting += value.__closure__ or ()
                waiting += [value.__globals__.get(name) for name in value.__code__.co_names[:64]]
            elif type(value) is list or type(value) is tuple:
                waiting += value[:most]
            elif len(waiting) < most and not isinstance(value, (type, types.ModuleType, Following)):
                seen.add(id(value))
                waiting += children_of(value)[:most]
        return False

    cdef int before_unfollowed(self, function, tuple args, dict kwargs) except -1:
        if (function is operator.getitem or function is operator.setitem) and type(args[0]) is ndarray \
                and dtype_of(args[0]).hasobject:
            return 0  # it only moves an object
        if self.hosted and not knows_hosts(function) and self.reaches((function, args, kwargs), False):
            self.follower.complete("nd4jpy looks at the arguments")
            compiled.check_unfollowed(self, function, args, kwargs)
        return 0

    cdef bint concerns(self, function, tuple args, dict kwargs) except -1:
        return self.reaches((args, kwargs), True) or self.reaches((function, args, kwargs), False)

    # ---- instructions

    cdef object operate(self, ufunc, python, bint in_place, tuple operands):
        if not holds_traced(self, operands, 0):
            if self.hosts and len(operands) == 2 and meets_an_object(operands) and self.reaches(operands, False):
                self.follower.complete("nd4jpy looks at an operand")
                followed.check_operands(python, operands)
            return declined
        cdef Elementwise primitive = None if ufunc is matmul else primitive_for(ufunc, operands)
        cdef bint is_plain = True
        first = operands[0]
        for value in operands:
            if not (is_traced(value) or is_number(value) or type(value) is ndarray or is_instance(value, generic)):
                primitive, is_plain = None, False
        self.follower.in_engine += 1
        try:
            if in_place and (cnp.PyArray_Check(first) or is_traced(first) and not (<Traced>first)._is_scalar):
                result = self.operate_in_place(primitive, python, first, operands[1])
            elif primitive is not None:
                result = operate(primitive, operands, True)
                if (<Traced>result)._is_weak and not is_finite(result):
                    followed.check_python_arithmetic(python, operands, result)
                result = self.handed_back(result, False)
            else:
                result = self.replayed(matmul, operands, None) if is_plain and ufunc is matmul else declined
                result = self.handed_back(followed.operate(self, python, operands) if result is declined else result)
        finally:
            self.follower.in_engine -= 1
        after_engine(self.follower)
        return result

    cdef object operate_in_place(self, Elementwise primitive, python, target, other):
        tracer = self.host(target)
        if primitive is None or not is_traced(tracer):
            return followed.operate_in_place(self, python, target, other)
        cdef Traced result = operate(primitive, (tracer, other), True)
        if result.dtype is (<Traced>tracer).dtype and result.shape == (<Traced>tracer).shape:
            assign(<Traced>tracer, plain_value(result))
        else:
            tracer._store(tracer, result, True)
        return target

    cdef object get_item(self, container, key):
        if not (is_traced(container) or self.is_hosted(container)
                or type(container) is ndarray and holds_traced(None, key, 0)):
            return declined
        self.follower.in_engine += 1
        try:
            container = self.lift(container)
            if type(container) is ndarray:  # with a traced index, which has no gradient
                key = followed.contents_of(key)
            else:
                return self.handed_back(item_of(<Traced>container, key) if is_traced(container) else container[key])
        finally:
            self.follower.in_engine -= 1
        return call_followed(operator.getitem, (container, key), None)

    cdef bint set_item(self, container, key, value) except -1:
        if not is_traced(container):
            if not (cnp.PyArray_Check(container) or type(container) is flatiter):
                self.note_store(container, value)
                return False
            if not (self.is_hosted(container) or holds_traced(self, (key, value), 0) or self.hosts
                    and not is_small(value) and is_inexact(container.dtype if cnp.PyArray_Check(container) else float64)
                    and self.reaches((value,), False)):
                return False
        self.follower.in_engine += 1
        try:
            target = container if is_traced(container) else self.host(container)
            if is_traced(target):
                set_item_of(<Traced>target, key, self.lift_all(value))
            elif cnp.PyArray_Check(target) or type(target) is flatiter:
                followed.set_plain_item(self, target, key, value)
            else:
                target[key] = value
        finally:
            self.follower.in_engine -= 1
        after_engine(self.follower)
        return True

    cdef object get_attribute(self, owner, str name):
        if not is_traced(owner):
            if not (name in ("real", "imag", "data", "ctypes") and self.is_hosted(owner)):
                return declined
        elif name == "__class__":
            return type(owner._example())
        self.follower.in_engine += 1
        try:
            return getattr(self.lift(owner), name)
        finally:
            self.follower.in_engine -= 1

    cdef object iterable_for(self, value):
        if is_traced(value) or self.is_hosted(value):
            return Items(self, value)
        if type(value) is ndarray and (<cnp.ndarray>value).ndim == 1 and is_inexact((<cnp.ndarray>value).descr):
            return Items(self, value)  # it may be given traced values before the loop ends
        return value

    # ---- calls

    cdef object call(self, callee, tuple args, dict kwargs):
        cdef Record record
        if PyFunction_Check(callee):
            record = record_of(<object>PyFunction_GET_CODE(callee))
            if record.is_users and PyFunction_GET_CLOSURE(callee) != NULL:
                self.remember(callee)
            if record.origin != ENGINE and (record.is_users or callee.__name__ not in names_with_rules):
                return declined
        elif type(callee) is MethodType or type(callee) is partial or keeps_arguments(self, callee, args):
            return declined
        receiver = callee.__self__ if PyCFunction_Check(callee) or type(callee) is MethodWrapperType else None
        cdef bint is_traced_call = (holds_traced(self, args, 0) or holds_traced(self, kwargs, 0)
                                    or self.is_hosted(receiver) or self.may_meet_tracers(callee, args))
        cdef bint evaluates = self.hosts and (callee is evaluate or callee is execute)
        if not (is_traced_call or evaluates) and (
                not self.hosts or type(callee) is ufunc_type or type(callee) is dispatcher_type
                or not (PyFunction_Check(callee) and record.origin != ENGINE
                        or self.reaches((callee, args, kwargs), False))):
            return declined
        self.follower.in_engine += 1
        try:
            if evaluates:
                compiled.check_evaluation(self, callee, args, <object>PyEval_GetFrame())
                return declined
            if not is_traced_call:
                return compiled.call_near_hosts(self, callee, args, kwargs or {})
            result = self.common_call(callee, args, kwargs) if not kwargs or "out" not in kwargs else declined
            if result is declined:
                result = followed.call(self, callee, args, kwargs or {})
        finally:
            self.follower.in_engine -= 1
        after_engine(self.follower)
        return result

    cdef bint may_meet_tracers(self, callee, tuple args) except -1:
        """In what a generator will yield, or in what one of the user's functions will return to NumPy."""
        if id(callee) in consumers or PyCFunction_Check(callee) and callee == from_iterable:
            return len(args) > 0 and not (cnp.PyArray_Check(args[0]) or is_sequence(args[0]) and not self.hosts)
        return id(callee) in callers and self.reaches(args, True)

    cdef object common_call(self, callee, tuple args, dict kwargs):
        cdef Elementwise primitive
        if type(callee) is ufunc_type and not kwargs and len(args) == (<cnp.ufunc>callee).nin and callee is not matmul:
            primitive = primitive_for(callee, args)
            return declined if primitive is None else self.handed_back(operate(primitive, args, False), False)
        if callee is numpy_array and len(args) == 1 and not kwargs and is_sequence(args[0]) and args[0]:
            return self.handed_back(as_tracer(stacked(args[0])))
        if len(args) == 1 and not kwargs and is_traced(args[0]) and (<Traced>args[0]).dtype is float64 \
                and not (<Traced>args[0]).shape and (callee is float or id(callee) in scalar_ufuncs):
            result = frozen(settled(<Traced>args[0])) if callee is float else operate(
                elementwise_for(scalar_ufuncs[id(callee)]), args, False)
            (<Traced>result)._is_weak = True
            if callee is float or is_finite(result):
                return result
        if callee is length and len(args) == 1 and is_traced(args[0]) and (<Traced>args[0]).shape:
            return (<Traced>args[0]).shape[0]
        if type(callee) is dispatcher_type or callee is matmul or PyFunction_Check(callee):
            return self.handed_back(self.replayed(callee, args, kwargs))
        return declined

    cdef object replayed(self, callee, tuple args, dict kwargs):
        implementation = implementations.get(callee)
        if implementation is None:
            return declined
        for value in args:
            if is_traced(value) and (<Traced>value)._labels is not None:
                return declined
        return replayed_call(implementation, self.prepared(args), kwargs and {
            name: self.prepared(value) for name, value in kwargs.items()})

    cpdef object prepared(self, value, int depth=0):
        """An argument with a tracer for each array, but for a small one of integers, which may be a shape."""
        if is_traced(value) or is_number(value) or value is None:
            return value
        if (type(value) is tuple or type(value) is list) and depth < DEEPEST:
            return type(value)([self.prepared(item, depth + 1) for item in value])
        if is_sequence(value) and depth < DEEPEST and holds_traced(self, value, depth):
            return self.prepared(tuple(value) if isinstance(value, tuple) else list(value), depth)
        if not (type(value) is ndarray or type(value) is memmap or isinstance(value, Array)
                or self.follower.is_pending_scalar(value)):
            await_value(self.follower, value)
            return value
        is_scalar = is_instance(value, generic)
        value = captured(value)
        if is_traced(value) or is_small(value) and value.dtype.kind not in "bfc":
            return value
        return expose(value, is_scalar)

    cpdef object handed_back(self, result, bint copies=True):
        """Masks and indices have no gradient, so followed code gets real ones."""
        if type(result) is tuple or type(result) is list:
            return type(result)([self.handed_back(item) for item in result])
        if not is_traced(result) or is_inexact((<Traced>result).dtype) or not self.for_ndarrays:
            return result
        return real_value(bottom_of(result), (<Traced>result)._is_scalar, (<Traced>result)._is_weak, copies)


cpdef object real_value(value, bint as_scalar, bint as_number=False, bint copies=True):
    """Within a call: the ndarray, NumPy scalar or Python number for a value. It may still be pending."""
    if type(value) is engine_class:
        value = value.copy("K") if copies else value
        if as_number or not current_follower().may_queue():
            value = np.array(value)
        else:
            return current_follower().present(new_array(view_of(<Array>value), False, as_scalar))
    if as_scalar:
        return value.item() if as_number else value[()] if is_ndarray(<PyObject*>value) else value
    return np.array(value) if copies or not is_ndarray(<PyObject*>value) else value


def differentiating():
    """For a `with` block within a call, in which followed code deals with tracers."""
    cdef Follower follower = current_follower()
    cdef Following made
    if follower.tracing is not None:
        return follower.tracing
    made = Following.__new__(Following)
    made.follower, made.tapes, made.for_ndarrays = follower, [], True
    made.hosted, made.lifted_views, made.snapshots, made.latest_copies, made.stores = {}, {}, {}, {}, {}
    return made


def current_following():
    return current_follower().tracing


def is_engine_calling():
    """Whether it was our own code that called the running function, which must be blind."""
    cdef PyObject* frame = caller_of(PyEval_GetFrame())
    return current_follower().in_engine or frame != NULL and record_of(<object>code_running_in(frame)).home == ENGINE


def expect_rules_for(names):
    names_with_rules.update(names)


def expect_items_in(callees):
    consumers.update(map(id, callees))


def hooks_follow(callee):
    return is_followed_by_hooks(callee)


def compute_as(function, ufunc):
    """Says that a function of one float is this ufunc, wherever the result is finite."""
    scalar_ufuncs[id(function)] = ufunc


def replay_as(callee, implementation):
    """Says that a call of this is one of the implementation, if that has a program for the arguments."""
    implementations[callee] = implementation


cdef bint meets_an_object(tuple operands) except -1:
    """Whether NumPy would be given something other than numbers and plain arrays of them."""
    cdef bint has_array = False, has_object = False
    for value in operands:
        has_array |= cnp.PyArray_Check(value) or is_instance(value, generic)
        has_object |= dtype_of(value).hasobject if type(value) is ndarray else not (is_number(value) or is_small(value))
    return has_array and has_object


cdef bint is_finite(value) except -1:
    """False too if it is not known yet."""
    cdef double number
    return read_real(bottom_of(value), &number) and isfinite(number)


cdef bint knows_hosts(function) except -1:
    """`nd.jvp`, `nd.checkpoint` and their kin run plainly, but follow the functions that they are given."""
    return PyFunction_Check(function) and str(function.__module__).startswith(("nd4jpy._autodiff.", "nd4jpy._fuse."))


cdef object owner_of(value):
    """The array that owns the memory, past the objects through which `as_strided` and `frombuffer` hold it."""
    cdef PyObject* base = cnp.PyArray_BASE(<cnp.ndarray>value)
    while base != NULL:
        holder = <object>base
        if not cnp.PyArray_Check(holder):
            holder = holder.obj if type(holder) is memoryview else getattr(holder, "__dict__", {}).get("base")
            if not cnp.PyArray_Check(holder):
                break
        value, base = holder, cnp.PyArray_BASE(<cnp.ndarray>holder)
    return value


cdef inline bint is_sequence(value) noexcept:
    """Whose items can be had without running the user's code."""
    return type(value) is list or type(value) is tuple or type(value) is deque or (
        isinstance(value, (list, tuple)) and not PyFunction_Check(type(value).__iter__))


cdef bint holds_traced(Following following, value, int depth) except -1:
    """A tracer, or with `following` a hosted array too, itself or in lists, tuples and dicts."""
    if is_sequence(value):
        for item in value if depth < DEEPEST else ():
            if is_traced(item) or not is_number(item) and holds_traced(following, item, depth + 1):
                return True
        return False
    if type(value) is dict:
        for item in (<dict>value).values() if depth < DEEPEST else ():
            if holds_traced(following, item, depth + 1):
                return True
        return False
    if is_traced(value):
        return True
    return following is not None and following.hosts and following.is_hosted(value)


def holds_tracers(value):
    return holds_traced(None, value, 0)


@cython.final
cdef class Items:
    """Runs through an array, whose items are traced from whenever it is."""
    cdef Following following
    cdef object array
    cdef Py_ssize_t place, count

    def __init__(self, Following following, array):
        if not (type(array) is flatiter or array.shape):
            raise TypeError("iteration over a 0-d array" if type(array) is ndarray or not array._is_scalar
                            else f"'{type(array._example()).__name__}' object is not iterable")
        if type(array) is ndarray:
            following.follower.settle_shape(<cnp.ndarray>array)
        self.following, self.array, self.count = following, array, len(array)

    def __iter__(self):
        return self

    def __len__(self):
        return self.count - self.place

    def __next__(self):
        if self.place >= self.count:
            raise StopIteration
        self.place += 1
        item = self.following.get_item(self.array, self.place - 1) if self.following.depth else declined
        if item is not declined:
            return item
        await_value(current_follower(), self.array)
        return self.array[self.place - 1]


declare_followed_iterator(Items)
