"""Remembers the ops that have passed their checks, and the route by which each kind reaches the queue.

An op's outline is its class, its settings, and the shapes and dtypes of its arrays. A class that sets `_is_plain`
promises that its checks and its route depend on nothing else, so one op is checked for all that share its outline.
Nothing here raises an error of its own: whatever is unusual is left to `Op.exec`.
"""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongAndOverflow
from libc.string cimport memcmp

import functools
import sys

import numpy as np

from nd4jpy._ndarray import NDArray, array, core

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.layout cimport (
    FOREIGN, MAX_DIMS, Layout, dense_layout, memory_order, same_layout, type_code,
)
from nd4jpy._executioner.buffers.storage cimport UNUSED, View, exposed, lazy_view
from nd4jpy._executioner.queueing.queue cimport Queue, current_queue
from nd4jpy._ndarray.core cimport Array, assign, call_ufunc, new_array, note_write, view_of
from nd4jpy._ndarray.small cimport errors_watched
from nd4jpy.ops._core.recordings cimport MAX_WORDS, Recording, Recordings, Words, give_up, put, put_address

cdef extern from "Python.h":
    object PyObject_GenericGetDict(object, void*)

cdef enum:
    MAX_ROUTES = 4096
    RECENT_ROUTES = 61
    MAX_RECORDINGS = 8      # of a route, for other strides or other numbers

cdef dict known = {}
cdef list recent = [None] * RECENT_ROUTES   # by the address of the class, which spares hashing an outline
cdef object declined = core.DECLINED, apply_opcode = core.apply_opcode, reshaped = core.reshaped
cdef object public_class = NDArray, dtype_class = np.dtype, ufunc_class = np.ufunc
# Names are compared by identity. One that was never interned passes for a setting's, so at worst there is no outline.
cdef str ARGS = sys.intern("args"), OUTPUTS = sys.intern("_outputs"), EXTRAS = sys.intern("_extras")
cdef str SCALAR = sys.intern("_scalar"), HAS_RUN = sys.intern("_has_run"), NUM_PROCESSED = sys.intern("num_processed")
cdef str OWNS_OUTPUTS = sys.intern("_owns_outputs")


cdef class Route:
    """Queues an op by its `forward`, which gives one result, until there is a recording of that."""
    cdef bytes key          # its outline
    cdef object count       # what one run adds to `num_processed`
    cdef bint rechecks
    cdef dict checked       # the latest extra args to pass, if it rechecks. An op replaces its dict to change one
    cdef tuple named        # the objects whose addresses are in its outline
    cdef Layout blank       # of a new z in C order, once one has been asked for
    cdef Recordings recordings

    cdef object queue(self, op, dict state, tuple args, Array z):
        """The result, which is z if that has been written, or DECLINED if nothing was queued."""
        cdef Queue queue = current_queue()
        cdef tuple numbers = tuple((<dict>state[EXTRAS]).values()) if EXTRAS in state else ()
        if SCALAR in state:
            numbers += (state[SCALAR],)
        if self.recordings is None:
            self.recordings = Recordings(MAX_RECORDINGS)
        recording = self.recordings.find(queue, args, 0, numbers)
        if recording is not None and type(recording) is not Recording:
            recording = self.recordings.record(recording, functools.partial(try_route, self, op), False)
        return self.compute(op, state, args) if recording is None else (<Recording>recording).replay(queue, args)[0]

    cdef object compute(self, op, dict state, tuple args):
        return op.forward(*args)[0]


def try_route(Route route, op, *inputs):
    twin = op._rebound(inputs, ())  # so that the recording cannot come to hold the op's own arrays
    return [route.compute(twin, state_of(twin), inputs)]


@cython.final
cdef class Call(Route):
    """Queues an op as `function(*args, *extra_args, *more)`, cast to `dtype` if one is given."""
    cdef object function, dtype
    cdef tuple more

    def __init__(self, function, *more, dtype=None):
        self.function, self.more, self.dtype = function, more, dtype

    cdef object compute(self, op, dict state, tuple args):
        if EXTRAS in state:
            args += tuple((<dict>state[EXTRAS]).values())
        args += self.more
        return cast(self.function(*args), self.dtype)


@cython.final
cdef class Copy(Route):
    """Queues another route, whose result may be a view of an input, and then a copy in C order unless there is a z."""
    cdef Route route

    def __init__(self, Route route not None):
        self.route = route

    cdef object queue(self, op, dict state, tuple args, Array z):
        result = self.route.queue(op, state, args, z)
        if z is not None or result is declined:
            return result
        return copy_into_new(<Array?>result, view_of(<Array>result).layout.dtype, NULL)


@cython.final
cdef class Transfer(Route):
    """Queues a copy of the last input, which has the result's shape and dtype."""

    cdef object queue(self, op, dict state, tuple args, Array z):
        cdef Array source = args[len(args) - 1]
        if z is not None:
            return source
        if not source.view.layout.c_contiguous:  # the copy follows its order
            return Route.queue(self, op, state, args, z)
        return copy_into_new(source, source.view.layout.dtype, NULL)


@cython.final
cdef class Map(Route):
    """Queues an op as one ufunc or opcode, whose result has `dtype`, straight into z if `fits_z`.

    The operands are x and then y, seen under `y_shape`, or the scalar. The extra args named in `extras` follow.
    """
    cdef object formula, dtype
    cdef tuple extras
    cdef bint is_ufunc
    cdef public bint swapped, fits_z
    cdef public tuple y_shape

    def __init__(self, formula, dtype, tuple extras=()):
        self.formula, self.dtype, self.extras = formula, dtype, extras
        self.is_ufunc = isinstance(formula, ufunc_class)

    cdef object queue(self, op, dict state, tuple args, Array z):
        if SCALAR in state:
            args = (args[0], state[SCALAR])
        elif self.y_shape is not None:
            args = (args[0], reshaped(args[1], self.y_shape))
            if not isinstance(args[1], Array):
                return declined
        if self.swapped:
            args = (args[1], args[0])
        for name in self.extras:
            args += ((<dict>state[EXTRAS])[name],)
        out = z if self.fits_z else None
        result = call_ufunc(self.formula, args, out) if self.is_ufunc else apply_opcode(self.formula, args, out)
        return cast(result, self.dtype)


cdef object cast(result, dtype):
    """As `astype`, unless no dtype is given or the result has it."""
    cdef int order[<int>MAX_DIMS]
    if dtype is None or result is declined or result.dtype is dtype or result.dtype == dtype:
        return result
    if type(result) is not public_class or (<Array>result)._scalar:
        return result.astype(dtype)
    memory_order(view_of(<Array>result).layout, order)
    copy = copy_into_new(<Array>result, dtype, order)
    return result.astype(dtype) if copy is declined else copy


cdef object copy_into_new(Array source, dtype, const int* order):
    cdef Layout layout = source.view.layout
    return assign(new_array(lazy_view(dense_layout(dtype, layout.ndim, layout.shape, order)), True, False), source)


cdef Array new_blank(Route route, op):
    """An array in C order for the op's result, with no memory yet."""
    if route.blank is None:
        (shape,), (dtype,) = op.calculate_output_shape(), op.calculate_output_data_types()
        route.blank = view_of(core.new_like(None, shape, dtype)).layout
    return new_array(lazy_view(route.blank), True, False)


cdef void put_operand(Words* words, value) noexcept:
    """An NDArray by its dtype and shape, or a Python number by its type alone."""
    cdef Layout layout
    cdef int axis
    put_address(words, type(value))
    if type(value) is public_class and (<Array>value).view is not None:
        layout = (<Array>value).view.layout
        put(words, layout.code)
        put(words, layout.ndim)
        for axis in range(layout.ndim):
            put(words, layout.shape[axis])
        if layout.code == FOREIGN:
            give_up(words)
    elif type(value) is not float and type(value) is not int and type(value) is not bool:
        give_up(words)


cdef int put_setting(Words* words, value) except -1:
    cdef int overflow = 0
    put_address(words, type(value))
    if type(value) is int or type(value) is bool:
        put(words, PyLong_AsLongAndOverflow(value, &overflow))
    elif type(value) is tuple:
        put(words, len(<tuple>value))
        for item in <tuple>value:
            if type(item) is tuple:
                give_up(words)
            else:
                put_setting(words, item)
    elif isinstance(value, dtype_class) and type_code(value) != FOREIGN:
        put(words, type_code(value))
    elif value is not None:
        give_up(words)
    if overflow:
        give_up(words)
    return 0


cdef inline dict state_of(op):
    return <dict>PyObject_GenericGetDict(op, NULL)  # several times as quick as the attribute


cdef inline bytes as_bytes(Words* words):
    return PyBytes_FromStringAndSize(<char*>words.items, words.count * sizeof(Py_ssize_t))


cdef bint write_outline(Words* words, op, dict state) except -1:
    """False if the op has none, as when an operand is a graph variable or z cannot be written.

    Types and attribute names are written as addresses. A Route keeps those of its outline alive.
    """
    args = state.get(ARGS)
    if type(args) is not tuple or not args or type((<tuple>args)[0]) is not public_class:
        return False
    words.count = 0
    put_address(words, type(op))
    for name, value in state.items():
        if name is HAS_RUN or name is NUM_PROCESSED:
            continue
        put_address(words, name)
        if name is ARGS:
            for operand in <tuple>args:
                put_operand(words, operand)
        elif name is OUTPUTS:
            for z in value:
                if type(z) is not public_class or (<Array>z)._readonly or (<Array>z)._scalar or len(value) > 1:
                    return False
                put_operand(words, z)
                put(words, z is (<tuple>args)[0])
        elif name is EXTRAS and type(value) is dict:
            for number in (<dict>value).values():
                put_operand(words, number)
        elif name is SCALAR and not isinstance(value, Array):
            put_operand(words, value)
        else:
            put_setting(words, value)
    return words.count <= MAX_WORDS


cdef Route route_of(op, dict state):
    cdef Words words
    if not write_outline(&words, op, state):
        return None
    cdef Py_ssize_t size = words.count * sizeof(Py_ssize_t), place = <size_t>words.items[0] // 16 % RECENT_ROUTES
    cdef Route route = <Route>recent[place]
    if route is None or len(route.key) != size or memcmp(<char*>route.key, words.items, size):
        route = recent[place] = <Route>known.get(as_bytes(&words))
    if route is not None and route.rechecks:
        extras = state.get(EXTRAS)
        if extras is None or extras is not route.checked and extras != route.checked:
            op._check()
            route.checked = extras
    return route


def is_checked(op):
    """Whether an op of the same outline has passed its checks."""
    return op._is_plain and route_of(op, state_of(op)) is not None


def bind(op, tuple operands):
    """Gives an op its operands as they are, if it then has an outline that is known, and says whether it did."""
    if not op._is_plain:
        return False
    cdef dict state = state_of(op)
    state[ARGS] = operands
    if route_of(op, state) is None:
        del state[ARGS]
        return False
    return True


def remember(op):
    """Note that the op has just passed its checks."""
    cdef Words words
    if not op._is_plain or not write_outline(&words, op, state_of(op)):
        return
    key = as_bytes(&words)
    if key in known:
        return
    cdef Route route = op._route()
    if route is not None:
        route.count, route.rechecks = op._count_processed(), op._checks_numbers()
        route.key, route.named = key, (type(op), *state_of(op))
        if len(known) >= MAX_ROUTES:
            known.clear()
        known[key] = route


def new_output(op):
    """Gives an op that has no output a new one, if its outline is known and x is in C order. Otherwise gives None."""
    cdef dict state = state_of(op)
    cdef Route route = route_of(op, state) if op._is_plain else None
    if route is None or not (<Array>(<tuple>state[ARGS])[0]).view.layout.c_contiguous:
        return None
    z = new_blank(route, op)
    state[OUTPUTS], state[OWNS_OUTPUTS], state[HAS_RUN] = [z], True, False
    return z


def launch(op):
    """Queues an op whose outline is known, and gives its output. For any other it does nothing, and gives None."""
    if errors_watched():
        return None
    cdef Queue queue = current_queue()
    cdef Route route = open_route(queue, op)
    return None if route is None else follow(queue, route, op)


def launch_grid(grid):
    """`launch` for a grid. None of its ops may run before all are known to be sound."""
    cdef list ops = grid._ops
    if not grid._is_plain or not ops or errors_watched():
        return None
    cdef Queue queue = current_queue()
    cdef Route route
    cdef list found = []
    for op in ops:
        route = open_route(queue, op)
        if route is None:
            return None
        found.append(route if not found or state_of(op).get(OUTPUTS) else None)
    queue.forced_depth += 1
    try:
        for position, op in enumerate(ops):
            route = <Route>found[position]
            if route is None:  # it has an output by now if it is listed twice
                route = open_route(queue, op)
            z = None if route is None else follow(queue, route, op)
            if z is None:
                op._launch()
                z = op._returned()
    finally:
        queue.forced_depth -= 1
    note_run(state_of(grid), <Route>found[0])
    return z


cdef Route open_route(Queue queue, op):
    """The op's route, unless it has none or NumPy can see one of its arrays."""
    if not op._is_plain:
        return None
    cdef dict state = state_of(op)
    cdef Route route = route_of(op, state)
    if route is None:
        return None
    for value in <tuple>state[ARGS]:
        if is_volatile(queue, value):
            return None
    outputs = state.get(OUTPUTS)
    return None if outputs and is_volatile(queue, outputs[0]) else route


cdef Array follow(Queue queue, Route route, op):
    """The op's output, or None if the route declined."""
    cdef dict state = state_of(op)
    cdef tuple args = state[ARGS]
    outputs = state.get(OUTPUTS)
    cdef Array z = outputs[0] if outputs else None
    queue.forced_depth += 1
    try:
        result = route.queue(op, state, args, z)
        if result is declined:
            return None
        if z is None:
            z = as_output(result, args)
            state[OUTPUTS], state[OWNS_OUTPUTS] = [z], True
        elif result is not z:
            store(op, args, z, result)
    finally:
        queue.forced_depth -= 1
    note_run(state, route)
    return z


cdef inline int note_run(dict state, Route route) except -1:
    state[HAS_RUN], state[NUM_PROCESSED] = True, state.get(NUM_PROCESSED, 0) + route.count
    return 0


cdef int store(op, tuple args, Array z, result) except -1:
    if isinstance(result, Array) and can_take_over(z.view, view_of(<Array>result)) and not is_among(result, args):
        z._become(result)
        note_write()
    elif result.shape != z.shape or assign(z, result) is declined:
        op._store(z, result)
    return 0


cdef bint can_take_over(View z, View result) noexcept:
    """Whether z may have the result's storage in place of a copy, which for a small op costs as much as the op."""
    return (z.layout.size < tune.small_size and z.layout.code == result.layout.code
            and same_layout(z.layout, result.layout) and is_alone(z) and is_alone(result))


cdef inline bint is_alone(View view) noexcept:
    """Whether it is the only way to a whole, sound storage."""
    return (view.storage.handles == 1 and view.layout is view.storage.layout and not exposed(view.storage)
            and view.storage.failure is None and view.storage.suspended == UNUSED)


cdef inline bint is_among(result, tuple args) noexcept:
    for value in args:
        if value is result:
            return True
    return False


cdef inline bint is_volatile(Queue queue, value) noexcept:
    return isinstance(value, Array) and queue.is_volatile((<Array>value).view.storage)


cpdef Array as_output(Array result, tuple args):
    """A new result as an op's output: a writable array even if 0-d, and never in the memory of an input."""
    for value in args:
        if result is value or result._scalar and (
                not isinstance(value, Array) or view_of(<Array>value).layout.size == 1):
            return array(result)
    return new_array(result.view, result.public, False) if result._scalar else result
