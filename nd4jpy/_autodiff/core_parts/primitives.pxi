# Part of core.pyx: the kinds of step that compute, each with the way in which it passes a gradient back.

cdef enum:
    MOST_RULES = 256    # that a ufunc keeps; a power has one for each exponent


cdef class Primitive:
    cdef readonly bint is_constant      # no gradient passes through it

    cdef object compute(self, tuple values):
        """The result, or a list of them, for values that are not tracers."""
        raise NotImplementedError

    cdef object run(self, Step step, tuple values, bint is_nested):
        return apply_one(self, values) if is_nested else self.compute(values)

    cdef int save(self, Step step, tuple values, result) except -1:
        return 0

    cdef int pull(self, Walk walk, Step step) except -1:
        raise NotImplementedError


@cython.final
cdef class Call:
    """`Call(callee, count, *args, **kwargs)` does an op's work on its first `count` inputs, if they are small."""
    cdef object callee
    cdef Shortcut shortcut
    cdef readonly Py_ssize_t count
    cdef tuple args, tail, names
    cdef dict kwargs

    def __init__(self, callee, Py_ssize_t count, /, *args, **kwargs):
        self.callee, self.count, self.args, self.kwargs = callee, count, args, kwargs
        self.shortcut, self.tail, self.names = shortcuts.get(callee), (*args, *kwargs.values()), tuple(kwargs) or None

    cdef object run(self, tuple values):
        cdef Map map
        cdef tuple given = values + self.tail if self.tail else values
        result = None
        if self.shortcut is None:
            pass
        elif not self.shortcut.is_map:
            result = self.shortcut.run(PySequence_Fast_ITEMS(given), self.count + len(self.args), self.names,
                                       direct_limit())
        elif self.names is None and self.shortcut.parse(&map, PySequence_Fast_ITEMS(given), len(given)):
            result = run_map(&map, 0) if map.size < direct_limit() else None
        return in_best_form(PyObject_Call(self.callee, values + self.args, self.kwargs) if result is None else result)


cdef Call summing = Call(np.sum, 1)


# ---- ufuncs

cdef enum Arithmetic:
    NO_ARITHMETIC, PLUS, MINUS, TIMES, OVER, NEGATED

cdef list arithmetic_ufuncs = [None, np.add, np.subtract, np.multiply, np.divide, np.negative]
cdef dict by_ufunc = {}
cdef object power = np.power


cdef inline bint read_real(value, double* number) noexcept:
    if is_float64(<PyObject*>value) or type(value) is float:
        number[0] = PyFloat_AS_DOUBLE(value)
    elif is_short_int(<PyObject*>value):
        number[0] = short_int_of(<PyObject*>value)
    else:
        return False
    return True


@cython.final
cdef class Elementwise(Primitive):
    """A ufunc. Its rule is a program of the gradient, the inputs and the result, which serves for any shapes."""
    cdef object ufunc
    cdef Shortcut shortcut
    cdef Arithmetic arithmetic
    cdef dict rules

    def __init__(self, ufunc, bint is_constant):
        self.ufunc, self.shortcut, self.is_constant, self.rules = ufunc, ufunc_for(ufunc), is_constant, {}
        self.arithmetic = <Arithmetic><int>(arithmetic_ufuncs.index(ufunc) if ufunc in arithmetic_ufuncs else 0)

    cdef object compute(self, tuple values):
        cdef double a, b
        cdef Map map
        cdef Arithmetic op = self.arithmetic
        if op and read_real(values[0], &a) and read_real(values[len(values) - 1], &b) and direct_limit():
            a = a + b if op == PLUS else a - b if op == MINUS else a * b if op == TIMES else a / b if op == OVER else -a
            if isnormal(a) or not errors_watched():
                return new_float64(a)
        cdef tuple small = all_small(values, len(values))
        if small is not None:
            if (parse_power(&map, PySequence_Fast_ITEMS(small), NULL) if self.ufunc is power else
                    self.shortcut is not None and self.shortcut.parse(&map, PySequence_Fast_ITEMS(small), len(small))):
                result = run_map(&map, 0) if map.size < direct_limit() else declined
            else:
                result = None if broadcasts_to_few(small) else declined
            if result is not declined:
                return self.ufunc(*small) if result is None else result
        values = all_in_engine_form(values)
        result = call_ufunc(self.ufunc, values)
        return in_best_form(self.ufunc(*values) if result is declined else result)

    cdef int save(self, Step step, tuple values, result) except -1:
        cdef Py_ssize_t place
        cdef long code = 0
        number = None
        for place in range(step.count):
            value = values[place]
            if is_number(value):
                code = code << 7 | (62 if type(value) is float else 63 if type(value) is complex else 61) << 1
                number = None if self.arithmetic else value or repr(value)  # another rule may look at it
            else:
                code = code << 7 | dtype_of(value).type_num << 1 | (step.sources[place] >= 0)
        key = code if number is None else (code, number)
        cdef Program rule = self.rules.get(key)
        if rule is None:
            if len(self.rules) >= MOST_RULES:
                self.rules.clear()
            rule = self.rules[key] = recording.elementwise_rule(
                self.ufunc, [value if is_number(value) else dtype_of(value) for value in values], dtype_of(result),
                wanted_of(step), self.arithmetic != NO_ARITHMETIC)
        step.rule = rule
        if rule.reads & 2:
            step.first = values[0]
        if rule.reads & 4 and step.count > 1:
            step.second = values[1]
        if rule.reads >> step.count + 1 & 1:
            step.result = result
        return 0

    cdef int pull(self, Walk walk, Step step) except -1:
        cdef Program rule = <Program>step.rule
        cdef list registers = rule.registers[:]
        cdef Py_ssize_t place
        registers[0], registers[1], registers[2] = walk.take(step.target), step.first, step.second
        registers[step.count + 1] = step.result
        rule.run(registers)
        for place in range(step.count):
            walk.add(step.sources[place], rule.result_in(registers, place))
        return 0


cdef bint broadcasts_to_few(tuple values) except -1:
    cdef double product = 1
    for value in values:
        product *= cnp.PyArray_SIZE(<cnp.ndarray>value) if is_ndarray(<PyObject*>value) else 1
    return product < direct_limit() or count_in(np.broadcast_shapes(*map(np.shape, values))) < direct_limit()


cdef tuple wanted_of(Step step):
    return tuple([step.sources[place] >= 0 for place in range(step.count)])


cpdef Elementwise elementwise_for(ufunc):
    """None unless the ufunc is an op that has a rule or needs none."""
    known = by_ufunc.get(ufunc, declined)
    if known is declined:
        is_constant = operations.constancy_of(ufunc)
        if is_constant is None:
            return None
        known = by_ufunc[ufunc] = Elementwise(ufunc, is_constant)
    return known


cdef Elementwise adding = by_ufunc.setdefault(np.add, Elementwise(np.add, False))


# ---- other ops

@cython.final
cdef class Operation(Primitive):
    """Any op. One that belongs to a program always gets values of one shape, so its rule can be a program too."""
    cdef readonly object op
    cdef public Call on_small
    cdef object origin      # the user's line, for an op that has no rule
    cdef dict blanks, rules

    def __init__(self, op, bint is_constant, origin=None, bint is_repeated=False):
        self.op, self.is_constant, self.origin, self.blanks = op, is_constant, origin, {}
        self.rules = {} if is_repeated else None

    cdef object compute(self, tuple values):
        cdef tuple small = None if self.on_small is None else all_small(values, self.on_small.count)
        if small is not None:
            return self.on_small.run(small)
        results = [in_best_form(result) for result in self.op.forward(*all_in_engine_form(values))]
        return results[0] if len(results) == 1 else results

    cdef int save(self, Step step, tuple values, result) except -1:
        cdef tuple kept = values + (tuple(result) if type(result) is list else (result,))
        step.rule = wanted_of(step)
        blanks = self.blanks.get(step.rule)
        if blanks is None:
            blanks = self.blanks[step.rule] = operations.blanks_for(self.op, step.rule, kept)
        step.saved = tuple([value if blank is None else blank for value, blank in zip(kept, <list>blanks)])
        return 0

    cdef int pull(self, Walk walk, Step step) except -1:
        cdef list given = [walk.take_or_zeros(slot) for slot in range(step.target, step.target + step.outputs)]
        cdef Py_ssize_t place
        rule = False if self.rules is None else self.rules.get(step.rule)
        if rule is None:
            self.rules[step.rule], found = recording.rule_of(self.op, given, step.saved, step.rule)
        elif rule is False:
            found = operations.run_rule(self.op, given, step.saved, step.rule, self.origin)
        else:
            found = (<Program>rule).results_for(given + list(step.saved))
        for place in range(step.count):
            walk.add(step.sources[place], found[place])
        return 0


@cython.final
cdef class Stacking(Primitive):
    """`np.array` of values of one shape, which small loops do at every turn."""

    cdef object compute(self, tuple values):
        cdef tuple small = all_small(values, len(values))
        if small is not None and len(values) * count_in(shape_of(values[0])) < direct_limit():
            return np.array(small)
        return np.stack([array(value) if is_number(value) else in_engine_form(value) for value in values])

    cdef int pull(self, Walk walk, Step step) except -1:
        cdef Py_ssize_t place
        gradient = walk.take(step.target)
        for place in range(step.count):
            if step.sources[place] >= 0:
                walk.add(step.sources[place], gradient[place] if is_ndarray(<PyObject*>gradient) else apply_one(
                    new_part(basic_index((place,)), False), (gradient,)))
        return 0


cdef Stacking stacking = Stacking()


@cython.final
cdef class Custom(Primitive):
    """`forward(values, is_recorded)` gives the results and a function from their gradients to those of the values.

    It is given the tracers of older tapes, so they follow what it does.
    """
    cdef object forward

    def __init__(self, forward):
        self.forward = forward

    cdef object compute(self, tuple values):
        return self.forward(values, False)[0]

    cdef object run(self, Step step, tuple values, bint is_nested):
        results, step.rule = self.forward(values, True)
        return results

    cdef int pull(self, Walk walk, Step step) except -1:
        found = step.rule([walk.take_or_zeros(slot) for slot in range(step.target, step.target + step.outputs)])
        cdef Py_ssize_t place
        for place in range(step.count):
            walk.add(step.sources[place], found[place])
        return 0
