# Part of core.pyx: recording steps, and walking them backwards.

cdef long long tapes_made = 0

cdef enum:  # of a slot's gradient, during a walk
    PRIVATE = 1     # nothing else holds it, so it may be changed in place
    WANTED = 2


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Step:
    """One use of a primitive. Values are known by their slots, and a constant's is -1."""
    cdef Primitive primitive
    cdef Py_ssize_t count, target, outputs
    cdef Py_ssize_t* sources
    cdef Py_ssize_t few[3]
    cdef tuple saved        # the inputs, as far as the rule reads them
    cdef object first, second, result   # likewise for a ufunc, since many tuples would keep the collector busy
    cdef object rule

    def __dealloc__(self):
        if self.sources != self.few:
            PyMem_Free(self.sources)


cdef Step new_step(Primitive primitive, Py_ssize_t count):
    cdef Step step = Step.__new__(Step)
    step.primitive, step.count = primitive, count
    step.sources = &step.few[0] if count <= 3 else <Py_ssize_t*>PyMem_Malloc(count * sizeof(Py_ssize_t))
    if step.sources == NULL:
        raise MemoryError
    return step


@cython.final
cdef class Tape:
    """One differentiation in progress, for a `with` block, whose end lets go of every value.

    A later tape has a higher level. The values on it may be tracers of lower tapes, so that its backward walk is
    itself recorded by them, and no tape ever mistakes another's variable for its own.
    """
    cdef readonly long long level
    cdef public bint is_open
    cdef list steps, shapes, dtypes     # the last two by slot
    cdef Segment segment                # that is being recorded for a checkpoint

    def __cinit__(self):
        global tapes_made
        tapes_made += 1
        self.level, self.is_open, self.steps, self.shapes, self.dtypes = tapes_made, True, [], [], []

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.is_open, self.steps, self.segment = False, [], None

    cdef Traced new_variable(self, value, tuple shape, cnp.dtype dtype):
        self.shapes.append(shape)
        self.dtypes.append(dtype)
        return new_traced(value, shape, dtype, self, len(self.shapes) - 1)

    def backward(self, seeds, wanted, bint keep=False):
        """The gradients of the `wanted` slots, or None for each that the (slot, gradient) `seeds` do not depend on.

        Unless `keep`, it uses the steps up as it goes, so that a value dies once the last rule that reads it has run.
        """
        cdef Walk walk = Walk.__new__(Walk)
        cdef Py_ssize_t slot, place
        cdef list steps = self.steps
        self.is_open = False
        walk.tape, walk.gradients, walk.flags = self, [None] * len(self.shapes), bytearray(len(self.shapes))
        for slot in wanted:
            walk.flags[slot] = WANTED
        for slot, seed in seeds:
            walk.add(slot, plain_value(seed))
        for place in range(len(steps) - 1, -1, -1):
            walk.visit(<Step>(steps[place] if keep else steps.pop()))
            if place % 256 == 255:
                PyErr_CheckSignals()
        return [walk.gradients[slot] for slot in wanted]


@cython.final
cdef class Walk:
    cdef Tape tape
    cdef list gradients
    cdef bytearray flags

    cdef int visit(self, Step step) except -1:
        cdef Py_ssize_t slot
        for slot in range(step.target, step.target + step.outputs):
            if self.gradients[slot] is not None:
                return step.primitive.pull(self, step)
        return 0

    cdef object take(self, Py_ssize_t slot):
        gradient = self.gradients[slot]
        if self.flags[slot] & WANTED:
            self.flags[slot] = WANTED
        else:
            self.gradients[slot] = None
        return gradient

    cdef object take_or_zeros(self, Py_ssize_t slot):
        gradient = self.take(slot)
        return self.zeros(slot) if gradient is None else gradient

    cdef object zeros(self, Py_ssize_t slot):
        return filled(<tuple>self.tape.shapes[slot], <cnp.dtype>self.tape.dtypes[slot], 0)

    cdef inline bint is_private(self, Py_ssize_t slot) except -1:
        return self.flags[slot] == PRIVATE

    cdef int add(self, Py_ssize_t slot, gradient, bint private=False) except -1:
        """It may still have the broadcast shape and the promoted dtype of an output."""
        if slot < 0 or gradient is None:
            return 0
        cdef tuple shape = <tuple>self.tape.shapes[slot]
        cdef cnp.dtype dtype = <cnp.dtype>self.tape.dtypes[slot]
        if not (is_float64(<PyObject*>gradient) and dtype is float64 and not shape
                or not is_number(gradient) and dtype_of(gradient) is dtype and has_shape(gradient, shape)):
            gradient, private = fitted(gradient, shape, dtype), False
        earlier = self.gradients[slot]
        if earlier is not None:
            gradient, private = apply_one(adding, (earlier, gradient)), True
        return self.put(slot, gradient, private)

    cdef inline int put(self, Py_ssize_t slot, gradient, bint private) except -1:
        self.gradients[slot], self.flags[slot] = gradient, self.flags[slot] & WANTED | PRIVATE * private
        return 0

    cdef int add_at(self, Py_ssize_t slot, Index index, gradient) except -1:
        """At the cost of the part, which keeps a loop over rows linear."""
        total = self.gradients[slot]
        if total is None:
            change = new_change(index, not index.is_distinct(), True)
            return self.put(slot, apply_one(change, (self.zeros(slot), gradient)), True)
        return self.put(slot, apply_one(new_change(index, True, self.flags[slot] & PRIVATE), (total, gradient)), True)


cdef object fitted(gradient, tuple shape, cnp.dtype dtype):
    """Summed over the axes that were broadcast, and in the dtype."""
    if is_ndarray(<PyObject*>gradient) and dtype_of(gradient) is dtype and not shape and direct_limit():
        return summing.run((gradient,))
    if is_ndarray(<PyObject*>gradient) or is_number(gradient):
        return in_best_form(operations.fitted_array(np.asarray(gradient), shape, dtype))
    return operations.fitted(gradient, shape, dtype)


cdef object apply_one(Primitive primitive, tuple inputs):
    """The result, or a list of them, noted on every open tape that an input is on."""
    cdef Tape tape = None
    cdef Traced traced
    cdef Py_ssize_t place, count = len(inputs)
    cdef bint any_traced = False, is_nested = False
    for value in inputs:
        if is_traced(value):
            any_traced, traced = True, settled(<Traced>value)
            if traced._tape is not None and (tape is None or traced._tape.level > tape.level):
                tape = traced._tape
    if not any_traced:
        return primitive.compute(inputs)
    if tape is None or primitive.is_constant:
        return primitive.compute(tuple([bottom_of(value) for value in inputs]))

    cdef Step step = new_step(primitive, count)
    cdef tuple values = PyTuple_New(count), shape = None
    for place in range(count):
        value, step.sources[place] = inputs[place], -1
        if is_traced(value):
            traced = <Traced>value
            shape = traced.shape
            if traced._tape is tape:
                step.sources[place] = traced._slot
            value = traced._value if traced._tape is tape or traced._tape is None else frozen(traced)
            is_nested |= is_traced(value)
        Py_INCREF(value)
        PyTuple_SET_ITEM(values, place, value)
    if tape.segment is not None:
        primitive = tape.segment.admit(step, values)
    result = primitive.run(step, values, is_nested)
    return record(tape, step, values, result, shape)


cdef object record(Tape tape, Step step, tuple values, result, tuple likely_shape):
    cdef cnp.dtype dtype
    step.target = len(tape.shapes)
    if type(result) is list:
        if not any([is_inexact(dtype_of(each)) for each in result]):
            return result
        made = [tape.new_variable(each, shape_of(each), dtype_of(each)) for each in result]
        made = [each if is_inexact(dtype_of(each)) else value for each, value in zip(made, result)]
    else:
        dtype = dtype_of(result)
        if not is_inexact(dtype):
            return result
        made = tape.new_variable(result, likely_shape if has_shape(result, likely_shape) else shape_of(result), dtype)
    step.outputs = len(tape.shapes) - step.target
    if tape.segment is not None:
        tape.segment.log(step, values)
    else:
        step.primitive.save(step, values, result)
        tape.steps.append(step)
    return made


def apply_primitive(Primitive primitive not None, inputs):
    """The list of its results."""
    result = apply_one(primitive, tuple(inputs))
    return result if type(result) is list else [result]


def watch(Tape tape not None, value):
    """`value` as a variable of the tape. One that is on it already gets a step of its own."""
    if is_traced(value) and settled(<Traced>value)._tape is tape:
        return apply_one(elementwise_for(np.positive), (value,))
    value = plain_value(value)
    return tape.new_variable(value, shape_of(value), dtype_of(value))
