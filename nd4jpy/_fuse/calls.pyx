"""One call of a fused function: arrays in as stand-ins, the body, a flush, and real arrays out."""
cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM

from types import MethodType

import numpy as np

from nd4jpy._executioner.controls cimport tune
from nd4jpy._executioner.layout cimport FOREIGN, type_code
from nd4jpy._executioner.queue cimport Queue, current_queue
from nd4jpy._executioner.storage cimport UNUSED, Storage, view_of_ndarray
from nd4jpy._fuse.surroundings cimport Surroundings
from nd4jpy._ndarray.core cimport Array, count_stand_ins, enter_quiet, is_symbol, leave_quiet, new_array, release

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject*)

cnp.import_array()

cdef enum:
    MAX_DEPTH = 32          # of containers; arrays further down stay plain
    PROBE = 16              # a long list that starts with this many numbers is taken to hold no arrays

cdef object ndarray = np.ndarray, memmap = np.memmap


cdef inline bint fusable(value) noexcept:
    return (type(value) is ndarray or type(value) is memmap) and type_code((<cnp.ndarray>value).descr) != FOREIGN


cdef object contents(value):
    """The items of a container that we can rebuild, or None."""
    cdef Py_ssize_t i
    if type(value) is dict:
        return (<dict>value).values()
    if not (type(value) is list or type(value) is tuple or isinstance(value, tuple) and hasattr(value, "_make")):
        return None
    if len(value) > 4 * PROBE:
        for i in range(PROBE):
            if not isinstance(value[i], (int, float, str)):
                return value
        return None
    return value


cdef object rebuild(value, list items):
    if type(value) is dict:
        return dict(zip(value, items))
    return items if type(value) is list else tuple(items) if type(value) is tuple else type(value)._make(items)


cdef struct Survey:
    Py_ssize_t largest      # plain array, or -1 if there is none
    Py_ssize_t axes         # a digest of their ranks and unit axes, which decide what broadcasting can make of them
    bint ours               # there is an NDArray, a stand-in or a graph value
    Py_ssize_t budget       # containers still to be opened, in case they form cycles


cdef int survey(items, Survey* found, int depth) except -1:
    cdef int axis
    for value in items:
        if fusable(value):
            found.largest = max(found.largest, cnp.PyArray_SIZE(value))
            for axis in range(cnp.PyArray_NDIM(value)):
                found.axes = found.axes * 3 + 1 + (cnp.PyArray_DIM(value, axis) == 1)
            found.axes *= 3
        elif isinstance(value, Array):
            found.ours = True
        elif depth < MAX_DEPTH and found.budget > 0 and isinstance(value, (tuple, list, dict)):
            found.budget -= 1
            survey(contents(value) or (), found, depth + 1)
        elif type(value) is not float and type(value) is not int and is_symbol(value):
            found.ours = True
    return 0


@cython.final
cdef class Scope:
    """The stand-ins of one call. While it is open, the queue trusts their memory to stay still."""
    cdef dict inside        # id of an argument or container -> what the body sees
    cdef list copies        # (container, the copy that the body sees, the copy's first items)
    cdef list storages
    cdef dict outside       # id of something the body saw or made -> (it, what the caller sees)
    cdef Surroundings surroundings
    cdef Queue queue
    cdef Py_ssize_t stand_ins_before
    cdef list others        # if the caller runs between `close` and the next `open`: what the body sees as it is
    cdef bint failed        # an exception is on its way, and must not be held up or replaced

    def __cinit__(self, function=None, bint lasting=False):
        self.inside, self.copies, self.storages, self.outside = {}, [], [], {}
        self.others = [function] if lasting else None
        self.stand_ins_before = count_stand_ins()
        self.surroundings = Surroundings.__new__(Surroundings)
        self.surroundings.visit(function)

    @property
    def needs_real_arrays(self):
        """Whether the body may call what cannot take stand-ins, or is to run unfused for nd.check."""
        return self.surroundings.obstacle is not None or current_queue().unfused_depth > 0

    cpdef object admit(self, value, int depth=0):
        """What the body sees for an argument. Containers with arrays are copied: other threads may be using them."""
        cdef Array stand_in
        if not (fusable(value) or depth < MAX_DEPTH and self.can_copy(value)):
            self.surroundings.visit(value)
            if self.others is not None:
                self.others.append(value)
            return value
        known = self.inside.get(id(value))
        if known is not None:
            return known
        if fusable(value):
            stand_in = new_array(view_of_ndarray(value, True), False, False)
            stand_in._argument, stand_in._readonly = value, not cnp.PyArray_ISWRITEABLE(value)
            self.storages.append(stand_in.view.storage)
            self.inside[id(value)] = stand_in
            return stand_in
        self.inside[id(value)] = value  # until we know better, in case it holds itself
        originals = contents(value) or ()
        cdef list items = [self.admit(item, depth + 1) for item in originals]
        if same_items(items, originals):
            return value
        copy = self.inside[id(value)] = rebuild(value, items)
        self.outside[id(copy)] = copy, value
        if not isinstance(value, tuple):
            self.copies.append((value, copy, copy.copy()))
        return copy

    cdef bint can_copy(self, value) except -1:
        """Whether it is a container for which the body could not tell a copy from the original."""
        if type(value) is list or type(value) is dict:
            return self.others is None and not self.surroundings.holds(value)
        return type(value) is tuple or isinstance(value, tuple) and hasattr(value, "_make")

    cpdef int open(self) except -1:
        cdef Storage storage
        self.inside.clear()
        if self.others is not None:
            self.surroundings = Surroundings.__new__(Surroundings)
            self.surroundings.visit(self.others)
        self.queue = current_queue()
        self.queue.fuse_depth += 1
        for storage in self.storages:
            if not self.surroundings.overlaps(storage):
                storage.trusted_by = self.queue
        self.queue.arguments += self.storages
        return 0

    cpdef int close(self, error=None) except -1:
        """Runs everything, so that all writes have landed, and carries changes to containers over to the caller's."""
        cdef Storage storage
        self.failed = True
        try:
            self.queue.flush("the function returned" if error is None else "the function raised",
                             isinstance(error, KeyboardInterrupt))
            self.failed = error is not None
        finally:
            self.queue.fuse_depth -= 1
            del self.queue.arguments[len(self.queue.arguments) - len(self.storages):]
            for storage in self.storages:
                storage.trusted_by = None
            for container, copy, before in self.copies:
                self.write_back(container, copy, before)
        return 0

    cdef int write_back(self, container, copy, before) except -1:
        if type(container) is list:
            if not same_items(copy, before):
                container[:] = [self.restore(item, 1) for item in copy]
                before[:] = copy
            return 0
        for key in before.keys() - copy.keys():
            container.pop(key, None)
            del before[key]
        for key, item in copy.items():
            if key not in before or before[key] is not item:
                container[key], before[key] = self.restore(item, 1), item
        return 0

    cpdef object restore(self, value, int depth=0):
        """What the caller sees for something that the body made. Lists and dicts are changed in place."""
        if not (isinstance(value, Array) or depth < MAX_DEPTH and isinstance(value, (tuple, list, dict))):
            return value
        known = self.outside.get(id(value))
        if known is not None:
            return known[1]
        if isinstance(value, Array):
            if is_trusted(<Array>value) or self.failed and not is_complete(<Array>value):
                return value
            real = release(<Array>value)
            self.outside[id(value)] = value, real
            return real
        self.outside[id(value)] = value, value
        originals = contents(value) or ()
        cdef list items = [self.restore(item, depth + 1) for item in originals]
        if same_items(items, originals):
            return value
        if type(value) is list:
            value[:] = items
        elif type(value) is dict:
            value.update(zip(list(value), items))
        else:
            self.outside[id(value)] = value, rebuild(value, items)
        return self.outside[id(value)][1]

    def original_of(self, container):
        """The caller's container if this is the body's copy of one, else None."""
        seen, real = self.outside.get(id(container), (None, None))
        return None if real is seen else real

    cpdef int forget(self) except -1:
        """Drops what was restored, except what is held elsewhere too: that becomes one object wherever it is found."""
        cdef Py_ssize_t count = -1
        while self.outside and count != len(self.outside):  # dropping a container lets go of its items
            count = len(self.outside)
            self.outside = {key: pair for key, pair in self.outside.items() if held_elsewhere(pair)}
        return 0

    cpdef bint leaked(self) except -1:
        """Whether stand-ins outlive the call, once the scope has let go of its own."""
        return self.leaks() > 0

    cpdef Py_ssize_t leaks(self) except? -1:
        """How many do."""
        self.copies = []
        self.forget()
        return count_stand_ins() - self.stand_ins_before


cdef bint is_trusted(Array array) noexcept:
    """Whether it is an argument of a call that is still running, whose body must not get the real array."""
    return array.view is not None and array.view.storage.trusted_by is not None


cdef bint is_complete(Array array) noexcept:
    return array.view is not None and array.view.storage.failure is None and array.view.storage.suspended == UNUSED


cdef bint held_elsewhere(tuple pair) noexcept:
    return PyTuple_GET_ITEM(pair, 0) != PyTuple_GET_ITEM(pair, 1) and Py_REFCNT(PyTuple_GET_ITEM(pair, 0)) > 1


cdef bint same_items(list items, others) except -1:
    cdef Py_ssize_t i = 0
    if len(items) != len(others):
        return False
    for other in others:
        if items[i] is not other:
            return False
        i += 1
    return True


cdef class Fused:
    """The compiled base of fused functions. A subclass supplies `_recover`."""
    cdef readonly object __wrapped__
    # Calls with arguments of this form and at most this size have queued nothing, so they need no stand-ins.
    cdef Py_ssize_t small_axes, small_size

    def __init__(self, function):
        self.__wrapped__ = function

    def __get__(self, instance, owner):
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args, **kwargs):
        cdef Survey found = Survey(-1, 0, False, 10000)
        cdef Queue queue = current_queue()
        survey(args, &found, 0)
        if kwargs:
            survey(kwargs.values(), &found, 0)
        if found.ours and queue.fuse_depth or queue.unfused_depth:  # part of an outer fused call, or of nd.check
            return self.__wrapped__(*args, **kwargs)
        cdef bint small = found.largest < tune.small_size and not queue.forced_depth and queue.trace is None
        if small and (found.largest * found.largest < tune.small_size
                      or found.axes == self.small_axes and found.largest <= self.small_size):
            return self.call_directly(queue, args, kwargs)
        cdef Py_ssize_t issued = queue.issued
        result = self.call_fused(args, kwargs)
        if small and queue.issued == issued:
            self.small_axes, self.small_size = found.axes, min(found.largest + found.largest // 4, tune.small_size)
        return result

    cdef object fall_back(self, Queue queue, tuple args, dict kwargs, str why):
        if queue.trace is not None:
            queue.trace.fell_back(self.__wrapped__, why)
        return self.call_directly(queue, args, kwargs)

    cdef object call_directly(self, Queue queue, tuple args, dict kwargs):
        if queue.visible:
            queue.flush("a fused function runs in NumPy, and may be given an alias of a queued array")
        token = enter_quiet()
        try:
            result = self.__wrapped__(*args, **kwargs)
        finally:
            leave_quiet(token)
        cdef Survey found = Survey(-1, 0, False, 10000)
        if not fusable(result) and not queue.fuse_depth:
            survey((result,), &found, 0)
        return Scope().restore(result) if found.ours else result

    cdef object call_fused(self, tuple args, dict kwargs):
        cdef Scope scope = Scope.__new__(Scope, self.__wrapped__)
        positional = [scope.admit(value) for value in args]
        named = {name: scope.admit(value) for name, value in kwargs.items()}
        if scope.surroundings.obstacle is not None:
            return self.fall_back(current_queue(), args, kwargs, scope.surroundings.obstacle)
        scope.open()
        try:
            token = enter_quiet()
            try:
                result = self.__wrapped__(*positional, **named)
            finally:
                positional = named = None
                leave_quiet(token)
        except BaseException as error:
            scope.close(error)
            self._recover(scope, (error, args, kwargs))
            raise
        scope.close()
        result = scope.restore(result)
        if scope.leaked():
            self._recover(scope, (result, args, kwargs))
        return result
