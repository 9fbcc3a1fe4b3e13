# Part of assembler.pyx: a stage as a list of values, each computed once.

cdef enum Source:
    LOADED
    CONSTANT
    COMPUTED
    FOLDED          # the step that feeds a tile into a reduction; only a scan's is a tile itself


cdef enum Pairing:
    PRODUCTS
    SQUARED_DIFFERENCES
    SCALED_ROWS     # the second argument is a single number for each row


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Value:
    cdef Source source
    cdef object origin          # its Access, Scalar, Loop or Task, by source
    cdef tuple arguments
    cdef Access table           # a look-up's
    cdef int code
    cdef bint chained           # computed in a chain; a boolean op then gives a mask, and `code` is a float's
    cdef int chain_code         # that of its chain's floats, which is its own unless it is packed from a mask
    cdef int product_step       # the chain step, if it has taken over a product as its last two arguments
    cdef Pairing pairing        # of a sum with two arguments
    cdef int index
    cdef int uses
    cdef int last_use           # index of its last reader; AT_END if it is copied out once the tile is done
    cdef list stores            # the accesses whose final value it is, or None
    cdef int slot               # of its tile; 0 while it has none
    cdef int scalar_slot        # of the single number that it is, if it is one
    cdef bint in_register       # its slot can be reused once it is dead


cdef enum:
    AT_END = 1 << 30
    SHORTER_PRODUCTS = 8    # times shorter than `min_run`, rows still gain from summing products as they are made

cdef Loop chained_and = loop_for((<Row>by_ufunc["logical_and"]).opcode([BOOL, BOOL, BOOL], 3))


cdef inline bint is_float(int code) noexcept:
    return code == FLOAT32 or code == FLOAT64


cdef inline Value mask_of(Value value, int code):
    """Booleans as a mask for floats of one type, or None unless they come from comparing such floats."""
    return <Value>value.arguments[0] if value.origin is packing and value.chain_code == code else None


@cython.final
@cython.no_gc
cdef class Numbering:
    cdef list values
    cdef dict known
    cdef Stage stage
    cdef Py_ssize_t min_run

    cdef Value add(self, Source source, object origin, tuple arguments, int code):
        cdef Value value = Value.__new__(Value)
        value.source, value.origin, value.arguments, value.code = source, origin, arguments, code
        value.last_use, value.chain_code = -1, code
        self.values.append(value)
        return value

    cdef Value constant(self, Scalar constant):
        cdef Value value = <Value>self.known.get(constant.slot)
        if value is None:
            value = self.known[constant.slot] = self.add(CONSTANT, constant, (), constant.code)
        return value

    cdef Value compute(self, Loop loop, tuple arguments, int code, bint chained=False, Access table=None):
        key = (loop, arguments, chained if table is None else table)
        cdef Value value = <Value>self.known.get(key)
        if value is None:
            value = self.known[key] = self.add(COMPUTED, loop, arguments, code)
            value.chained, value.table = chained, table
        return value

    cdef Value packed(self, Loop loop, tuple arguments):
        """The booleans of an op that a chain can compute as a mask; or None. They die if only chains read them."""
        cdef Value first = <Value>arguments[0], value
        cdef int code = first.code if loop.role == COMPARISON else first.chain_code
        if loop.role == LOGIC:
            arguments = tuple([mask_of(<Value>argument, code) for argument in arguments])
            if None in arguments:
                return None
        value = self.compute(packing, (self.compute(loop, arguments, code, True),), BOOL, True)
        value.chain_code = code
        return value

    cdef Value convert(self, Value value, int code):
        if value.code == code:
            return value
        cdef Value mask = mask_of(value, code)
        if mask is not None:
            return self.compute(chained_and, (mask, self.constant(one(code))), code, True)
        return self.compute(loop_for(conversion(value.code, code)), (value,), code)

    cdef Value read(self, operand, int code):
        if type(operand) is Scalar:
            return self.convert(self.constant(<Scalar>operand), code)
        cdef Access access = <Access>operand
        if access.value is None:
            access.value = self.add(LOADED, access, (), access.layout.code)
        return self.convert(<Value>access.value, code)

    cdef Value apply(self, Task task):
        cdef Opcode opcode = task.opcode
        cdef Value value, mask
        if opcode.traits & COPIES:
            value = self.read(task.inputs[0], opcode.output)
            if value.source == LOADED and value.origin in self.stage.stores:  # the original is about to change
                return self.compute(loop_for(conversion(value.code, value.code)), (value,), value.code)
            return value
        cdef Loop loop = loop_for(opcode)
        cdef list arguments = []
        cdef int i
        for i in range(opcode.arity):
            value = self.read(task.inputs[i], opcode.inputs[i])
            arguments.append(self.convert(value, FLOAT32) if loop.widened else value)
        if loop.role == SELECTION:
            mask = mask_of(<Value>arguments[0], opcode.output)
            if mask is not None:
                return self.compute(loop, (mask, arguments[1], arguments[2]), opcode.output, True)
        value = self.packed(loop, tuple(arguments)) if loop.role == COMPARISON or loop.role == LOGIC else None
        if value is not None:
            return value
        value = self.compute(loop, tuple(arguments),
                             FLOAT32 if loop.widened and opcode.output == FLOAT16 else opcode.output,
                             loop.role == NUMERIC, task.table)
        return self.convert(value, opcode.output)

    cdef Value fold_products(self, Task task, tuple factors):
        cdef Value value, first = <Value>factors[0]
        cdef bint subtracts = (first is factors[1] and first.chained and (<Loop>first.origin).steps[0] == SUBTRACT)
        value = self.add(FOLDED, task, first.arguments if subtracts else factors, task.opcode.output)
        value.pairing = SQUARED_DIFFERENCES if subtracts else PRODUCTS
        return value

    cdef bint scales_rows(self, Value factor, Py_ssize_t width) noexcept:
        """Whether it is one number along rows that are so long that no tile holds two."""
        cdef Layout layout = (<Access>factor.origin).layout if factor.source == LOADED else None
        return (layout is not None and layout.ndim > 1 and layout.strides[layout.ndim - 1] == 0
                and layout.shape[layout.ndim - 1] == width >= self.min_run)

    cdef Value fold(self, Task task):
        cdef Value value = self.read(task.inputs[0], task.opcode.inputs[0])
        cdef Layout out = task.totals.layout
        if task.opcode.arity == 2:
            return self.add(FOLDED, task, (value, self.read(task.inputs[1], task.opcode.inputs[1])), task.opcode.output)
        if (task.opcode.traits & COMPENSATED and out.strides[out.ndim - 1] == 0
                and out.shape[out.ndim - 1] >= self.min_run // SHORTER_PRODUCTS and factors_of(value) is not None):
            return self.fold_products(task, factors_of(value))
        if task.opcode.traits & COMPENSATED and out.strides[out.ndim - 1] and is_product(value):
            for factors in (value.arguments, value.arguments[::-1]):
                if self.scales_rows(<Value>factors[1], out.shape[out.ndim - 1]):
                    value = self.add(FOLDED, task, factors, task.opcode.output)
                    value.pairing = SCALED_ROWS
                    return value
        if (value.source == COMPUTED and (<Loop>value.origin).opcode is conversion(BOOL, value.code)
                and counting(task.opcode) is not None):
            value = <Value>value.arguments[0]
        return self.add(FOLDED, task, (value,), totals_type(task.opcode))


cdef tuple factors_of(Value value):
    """The two arrays whose product it is, or None."""
    if value.chained and (<Loop>value.origin).steps[0] == SQUARE:
        return value.arguments * 2
    if is_product(value) and CONSTANT != (<Value>value.arguments[0]).source \
            and CONSTANT != (<Value>value.arguments[1]).source:
        return value.arguments
    return None


cdef Opcode counting(Opcode reduction):
    """The same reduction straight from booleans, which then need not be widened first; or None."""
    return None if reduction.inputs[0] == BOOL else reduction.row.opcode([BOOL, reduction.output], 2)


cdef Scalar one(int code):
    cdef Scalar constant = Scalar.__new__(Scalar)
    constant.code, constant.slot = code, -code
    return constant


cdef list number_values(Stage stage, const Limits* limits):
    """The stage's live values, in order. Afterwards a loaded access's `value` is what was loaded from it."""
    cdef Numbering numbering = Numbering.__new__(Numbering)
    cdef Task task
    cdef Access access
    cdef Value value
    numbering.values, numbering.known, numbering.stage, numbering.min_run = [], {}, stage, limits.min_run
    for access in stage.loads:
        access.value = None
    for task in stage.tasks:
        task.out.value = None
    for task in stage.tasks:
        task.out.value = (numbering.convert(numbering.apply(task), task.out.layout.code) if task.totals is None
                          else numbering.fold(task))
    for access in stage.stores:
        if not access.reduced:
            value = <Value>access.value
            if value.source != COMPUTED and is_float(value.code) and streams(access, limits):  # only a chain can stream
                value = numbering.compute(chained_copy, (value,), value.code, True)
            value.stores = [access] if value.stores is None else value.stores + [access]
        access.value = None
    return in_running_order(numbering.values)


cdef inline bint is_live(Value value) noexcept:
    return value.uses > 0 or value.stores is not None or value.source == FOLDED


cdef bint can_wait(Value value) except -1:
    """Whether it is better computed just before its only reader, where it needs no register meanwhile."""
    cdef Value argument
    if not value.chained or value.uses != 1 or value.stores is not None:
        return False
    for argument in value.arguments:
        if argument.source != LOADED and argument.source != CONSTANT:
            return False
    return True


cdef list in_running_order(list values):
    cdef Value value, argument
    cdef list ordered = []
    for value in reversed(values):
        if is_live(value):
            for argument in value.arguments:
                argument.uses += 1
    for value in values:
        if is_live(value) and not can_wait(value):
            for argument in value.arguments:
                if can_wait(argument):
                    ordered.append(argument)
            ordered.append(value)
    cdef int index = 0
    for value in ordered:
        value.index = index
        index += 1
        for argument in value.arguments:
            argument.last_use = value.index
        if value.source == LOADED:
            (<Access>value.origin).value = value
    return ordered
