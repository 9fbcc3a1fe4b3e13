# Part of hooks.pyx: loops, unpacking and generators.
#
# A twin generator completes everything when it yields, returns or raises, unless followed code has just resumed it.

cdef enum:
    MOST_ROWS = 64          # of a pending array, that are unpacked as views
    END_SAVING = 300        # nanoseconds


@cython.final
@cython.freelist(4)
cdef class Rows:
    """A loop's iterator over a plain ndarray. NumPy's own finds the end by making an IndexError."""
    cdef object array       # None once it has ended
    cdef Py_ssize_t place

    def __iter__(self):
        return self

    def __next__(self):
        cdef cnp.ndarray array = <cnp.ndarray>self.array
        if array is None or array.ndim and self.place >= array.shape[0]:
            self.array = None
            note_saving(END_SAVING)
            raise StopIteration
        self.place += 1
        if array.ndim == 1 and is_aligned_float64(array):
            note_direct(ELEMENT_SAVING)
            return new_float64((<double*>(array.data + (self.place - 1) * array.strides[0]))[0])
        return PySequence_GetItem(array, self.place - 1)


cdef frozenset blind_iterators = frozenset([type(each) for each in (
    iter([]), iter(()), iter(range(1)), iter(range(1 << 70)), iter({}), iter({}.values()), iter({}.items()),
    iter(set()), iter(""), iter("\u20ac"), iter(b""), reversed([]), reversed({}), reversed({}.values()),
    reversed({}.items()), iter(OrderedDict()))])
cdef object chain = itertools.chain, starmap = itertools.starmap, tuple_iterator = type(iter(()))
cdef frozenset relaying_iterators = frozenset({zip, enumerate, reversed, map, filter, chain, starmap, Rows,
                                               type(iter(np.empty(1)))})


cdef set followed_iterators = set()


def declare_followed_iterator(cls):
    """Says that taking an item of this compiled type completes what it needs."""
    followed_iterators.add(cls)


cdef inline bint is_twin_generator(value) except -1:
    return PyGen_CheckExact(value) and record_of(value.gi_code).origin == TWIN


cdef int prepare_step(iterator) except -1:
    """Before followed code takes an iterator's next item."""
    if not is_twin_generator(iterator):
        return await_step(iterator)
    frame = iterator.gi_frame
    if frame is not None and not iterator.gi_running:
        current_follower().driven.append(frame)
    return 0


cdef inline int prepare_loop_step(iterator) except -1:
    prepare_step(iterator)
    if ticker.users and not (is_among(type(iterator), blind_iterators) or type(iterator) is Rows):
        hand_over(current_follower())
    return 0


cdef int await_step(iterator) except -1:
    cdef Follower follower = waiting_follower()
    if follower is not None and effects_of_step(follower, iterator, 0) == RUNS_UNKNOWN:
        complete_for(follower, iterator, "is an iterator that is not followed")
    return 0


cdef inline bint is_driven(Follower follower) except -1:
    return len(follower.driven) > 0 and <PyObject*>follower.driven[len(follower.driven) - 1] == PyEval_GetFrame()


cdef int resume_generator() except -1:
    """Whoever resumed it while something was pending is followed or blind."""
    cdef Follower follower = waiting_follower()
    if follower is not None and not is_driven(follower):
        follower.driven.append(<object>PyEval_GetFrame())
    return 0


cdef int leave_generator(bint for_good) except -1:
    cdef Follower follower = current_follower()
    if is_driven(follower):
        follower.driven.pop()
        return 0
    return finish(follower, "a generator yields to code that is not followed" if follower.depth
                  else "the function returned", for_good)


cdef int finish(Follower follower, str reason, bint for_good) except -1:
    """Completes everything even if a signal interrupts that, since no followed code comes after."""
    try:
        return follower.complete(reason)
    except BaseException as error:
        follower.complete(reason)
        insist_on(error, for_good)  # the generator may be closing because it was freed
        raise


cdef int collect_child(PyObject* child, void* children) noexcept:
    (<list>children).append(<object>child)
    return 0


cdef list children_of(value):
    cdef list children = []
    visit_children(value, collect_child, <void*>children)
    return [each for each in children if each is not type(value)]


cdef enum:  # what taking an iterator's next item may do
    READS_ARRAY = 1         # one that nothing is pending on now
    MAY_QUEUE = 2
    RUNS_UNKNOWN = READS_ARRAY | MAY_QUEUE


cdef int effects_of_step(Follower follower, iterator, int depth) except -1:
    cdef int effects = 0
    if is_among(type(iterator), blind_iterators) or is_of_blind_type(iterator):
        return 0
    if is_twin_generator(iterator) or is_among(type(iterator), followed_iterators):
        return MAY_QUEUE
    if depth > 4 or not is_among(type(iterator), relaying_iterators):
        return RUNS_UNKNOWN
    cdef list parts = children_of(iterator)
    if type(iterator) is zip:  # it keeps its iterators in a tuple, and its last result in another
        parts = list(parts[0])
    elif type(iterator) is enumerate:
        parts = parts[:1]
    elif type(iterator) is chain:  # an iterator over the tuple of its iterables, and perhaps the one that it is in
        if parts and type(parts[0]) is not tuple_iterator:
            return RUNS_UNKNOWN
        sources = children_of(parts[0]) if parts else ()
        parts = [each for each in parts[1:] + list(sources[0] if sources else ()) if not holds_items(each)]
    elif type(iterator) in (map, filter, starmap):  # their calls of a Python function trip the wire
        others = [each for each in parts if not is_python_callee(each)]
        if len(others) != 1 or len(parts) != 2 or type(iterator) is starmap and type(others[0]) is not zip:
            return RUNS_UNKNOWN
        parts = list(others[0]) if type(others[0]) is tuple else others
    elif parts and type(parts[0]) is ndarray:
        return RUNS_UNKNOWN if follower.is_awaited(<cnp.ndarray>parts[0], False) else READS_ARRAY
    else:
        return RUNS_UNKNOWN if parts and not is_builtin_container(parts[0]) else 0
    for part in parts:
        effects |= effects_of_step(follower, part, depth + 1)
    return effects


cdef inline bint is_python_callee(value) except -1:
    return PyFunction_Check(value.__func__ if type(value) is MethodType else value)


cdef object iterate_for_loop(iterable):
    iterable = iterable_for(iterable)
    if not is_ndarray(<PyObject*>iterable) or (<cnp.ndarray>iterable).ndim == 0:
        return iterate(iterable)
    await_iterable(iterable)
    cdef Rows rows = Rows.__new__(Rows)
    rows.array = iterable
    return rows


cdef object iterate(iterable):
    """`iter`."""
    iterable = iterable_for(iterable)
    method = None if is_sequence(iterable) else python_method(iterable, "__iter__")
    if method is not None:
        iterator = call(method, (iterable,), None)
        if not is_iterator(iterator):
            raise TypeError(f"iter() returned non-iterator of type {type_name(iterator)!r}")
        return iterator
    await_iterable(iterable)
    return iter(iterable)


cdef int await_iterable(iterable) except -1:
    """Before compiled code makes an iterator of it."""
    cdef Follower follower = waiting_follower()
    if follower is None or holds_items(iterable) or is_iterator(iterable) or is_inert(iterable) \
            or is_numpy_scalar(iterable) or is_of_blind_type(iterable):
        return 0
    if type(iterable) is ndarray:
        return follower.settle_shape(<cnp.ndarray>iterable)
    return complete_for(follower, iterable, "is iterated over by compiled code")


cdef inline bint holds_items(value) except -1:
    return isinstance(value, (list, tuple, dict, set, frozenset, str, range)) or isinstance(value, dict_views)


@cython.final
cdef class Steps:
    """Takes an iterator's items for a builtin that runs through them at once, as followed code would."""
    cdef object iterator
    cdef object function    # for a `map`, which is given the next item of each iterator in a tuple of them
    cdef bint reading       # the builtin looks into each item
    cdef bint storing       # it adds each to a container that is not new

    def __iter__(self):
        return self

    def __next__(self):
        return enter_method(next_step, self)


cdef object next_step(object receiver):
    cdef Steps steps = <Steps>receiver
    if steps.function is None:
        item = step(steps.iterator)
    else:
        item = call(steps.function, tuple([step(iterator) for iterator in steps.iterator]), None)
    if steps.reading:
        await_value(waiting_follower(), item)
    if steps.storing:
        publish(item)
    return item


cdef object reiterable(iterator):
    """An iterator that is about to be asked for an iterator again, which some cannot give."""
    return iterator if type_attribute(type(iterator), "__iter__") else iter(partial(next, iterator), declined)


cdef object step(iterator):
    prepare_step(iterator)
    return next(iterator)


cdef object items_of(iterable, bint reading, bint storing=False):
    """What compiled code can run through in place of an iterable."""
    cdef Steps steps
    cdef Follower follower = waiting_follower()
    iterable = iterable_for(iterable)
    if not is_sequence(iterable) and python_method(iterable, "__iter__") is not None:
        iterable = reiterable(iterate(iterable))
        follower = waiting_follower()
    if is_twin_generator(iterable) or type(iterable) is map or follower is not None and is_iterator(iterable):
        steps = Steps.__new__(Steps)
        steps.iterator, steps.reading, steps.storing = iterable, reading, storing
        recipe = iterable.__reduce__() if type(iterable) is map else ()
        if len(recipe) == 2:  # a strict map has more
            steps.function, steps.iterator = recipe[1][0], recipe[1][1:]
        return steps
    if follower is None:
        return iterable
    if holds_items(iterable):
        if reading:
            await_value(follower, iterable)
    elif type(iterable) is ndarray and cnp.PyArray_NDIM(iterable) > 1 and not reading and length(iterable) <= MOST_ROWS:
        return iter([array_item(follower, <cnp.ndarray>iterable, row) for row in range(len(iterable))])
    else:
        await_value(follower, iterable)
    return iterable
