# Part of assembler.pyx: a stage as a list of values, each computed once.

cdef enum Source:
    LOADED
    CONSTANT
    COMPUTED
    FOLDED          # the step that feeds a tile into a reduction; only a scan's is a tile itself


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Value:
    cdef Source source
    cdef object origin          # its Access, Constant, Loop or Task, by source
    cdef tuple arguments
    cdef int code
    cdef int index
    cdef int last_use           # index of its last reader; AT_END if it is copied out once the tile is done
    cdef list stores            # the accesses whose final value it is, or None
    cdef int slot               # of its tile; 0 while it has none
    cdef int scalar_slot        # of the single number that it is, if it is one
    cdef bint in_register       # its slot can be reused once it is dead


cdef enum:
    AT_END = 1 << 30


@cython.final
@cython.no_gc
cdef class Numbering:
    cdef list values
    cdef dict known
    cdef Stage stage

    cdef Value add(self, Source source, object origin, tuple arguments, int code):
        cdef Value value = Value.__new__(Value)
        value.source, value.origin, value.arguments, value.code = source, origin, arguments, code
        value.index, value.last_use = len(self.values), -1
        self.values.append(value)
        return value

    cdef Value constant(self, Constant constant):
        key = constant.bits[0] ^ constant.bits[1]
        cdef Value value = <Value>self.known.get(key)
        if (value is None or value.code != constant.code
                or (<Constant>value.origin).bits[0] != constant.bits[0]):
            value = self.known[key] = self.add(CONSTANT, constant, (), constant.code)
        return value

    cdef Value compute(self, Loop loop, tuple arguments, int code):
        key = (loop, arguments)
        cdef Value value = <Value>self.known.get(key)
        if value is None:
            value = self.known[key] = self.add(COMPUTED, loop, arguments, code)
        return value

    cdef Value convert(self, Value value, int code):
        return value if value.code == code else self.compute(cast_loop(value.code, code), (value,), code)

    cdef Value read(self, operand, int code):
        if type(operand) is Constant:
            return self.convert(self.constant(<Constant>operand), code)
        cdef Access access = <Access>operand
        if access.value is None:
            access.value = self.add(LOADED, access, (), access.layout.code)
        return self.convert(<Value>access.value, code)

    cdef Value apply(self, Task task):
        cdef Loop loop = <Loop>task.node.action
        cdef list arguments = []
        cdef Value value
        cdef int i
        for i in range(loop.arity):
            value = self.read(task.inputs[i], loop.inputs[i])
            arguments.append(self.convert(value, FLOAT32) if loop.widened else value)
        if loop.kind != COPY:
            value = self.compute(loop, tuple(arguments),
                                 FLOAT32 if loop.widened and loop.output == FLOAT16 else loop.output)
            return self.convert(value, loop.output)
        if value.source == LOADED and value.origin in self.stage.stores:  # the original is about to change
            return self.compute(copy_loop(value.code), (value,), value.code)
        return value


cdef list number_values(Stage stage):
    """The stage's live values, in order. Afterwards a loaded access's `value` is what was loaded from it."""
    cdef Numbering numbering = Numbering.__new__(Numbering)
    cdef Task task
    cdef Access access
    cdef Value value, argument
    cdef int code
    numbering.values, numbering.known, numbering.stage = [], {}, stage
    for access in stage.loads:
        access.value = None
    for task in stage.tasks:
        task.out.value = None
    for task in stage.tasks:
        if task.totals is not None:
            code = (<Reducer>task.node.action).code
            task.out.value = numbering.add(FOLDED, task, (numbering.read(task.inputs[0], code),), code)
        else:
            task.out.value = numbering.convert(numbering.apply(task), task.out.layout.code)
    for access in stage.stores:
        if not access.reduced:
            value = <Value>access.value
            value.stores = [access] if value.stores is None else value.stores + [access]
        access.value = None

    cdef list live = []
    for value in reversed(numbering.values):
        if value.last_use >= 0 or value.stores is not None or value.source == FOLDED:
            live.append(value)
            for argument in value.arguments:
                argument.last_use = max(argument.last_use, value.index)
            if value.source == LOADED:
                (<Access>value.origin).value = value
    live.reverse()
    return live
