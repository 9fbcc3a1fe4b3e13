# Part of core.pyx: straight-line programs of primitives, which stand for a rule's or a NumPy function's Python code.

cdef enum:
    MOST_CALLS = 2048       # programs of NumPy's functions
    MOST_ARGUMENTS = 64     # of such a call, counting the items of its lists

cdef dict call_programs = {}    # by the call's outline; False if it has none


@cython.final
cdef class Instruction:
    cdef Primitive primitive
    cdef tuple operands     # registers
    cdef Py_ssize_t target


@cython.final
cdef class Program:
    """Its first registers take its inputs. `instructions` are (primitive, operands' registers, first result's)."""
    cdef list registers, instructions, results
    cdef long long reads    # a bit for each of the first inputs that it uses
    cdef public object pack

    def __init__(self, list registers, instructions, list results):
        cdef Instruction made
        self.registers, self.results, self.instructions = registers, results, []
        for primitive, operands, target in instructions:
            made = Instruction.__new__(Instruction)
            made.primitive, made.operands, made.target = primitive, tuple(operands), target
            self.instructions.append(made)
        used = {register for each in instructions for register in each[1]}.union(results)
        self.reads = sum([1 << register for register in used if register is not None and register < 8])

    cdef int run(self, list registers) except -1:
        cdef Instruction instruction
        cdef tuple operands
        cdef Py_ssize_t place
        for instruction in self.instructions:
            operands = PyTuple_New(len(instruction.operands))
            for place in range(len(instruction.operands)):
                value = registers[<Py_ssize_t>instruction.operands[place]]
                Py_INCREF(value)
                PyTuple_SET_ITEM(operands, place, value)
            result = apply_one(instruction.primitive, operands)
            if type(result) is list:
                registers[instruction.target:instruction.target + len(<list>result)] = result
            else:
                registers[instruction.target] = result
        return 0

    cdef inline object result_in(self, list registers, Py_ssize_t place):
        register = self.results[place]
        return None if register is None else registers[<Py_ssize_t>register]

    cdef list results_for(self, list inputs):
        cdef list registers = inputs + self.registers[len(inputs):]
        self.run(registers)
        return [self.result_in(registers, place) for place in range(len(self.results))]


cdef bint add_to_outline(value, list outline, list inputs) except -1:
    """False if a program could not tell the value from another with the same outline."""
    if is_traced(value):
        inputs.append(value)
        outline.append((<Traced>value).shape)
        outline.append((<Traced>value).dtype)
        return (<Traced>value).dtype.kind not in b"iu"  # such an array may be a shape
    outline.append(type(value))
    if value is None or type(value) is int or type(value) is bool or type(value) is str or isinstance(value, type):
        outline.append(value)
    elif type(value) is float or is_instance(value, generic) or is_instance(value, np.dtype):
        outline.append(value if type(value) is float and value else repr(value))
    elif (type(value) is tuple or type(value) is list) and len(outline) + len(value) < 2 * MOST_ARGUMENTS:
        outline.append(len(value))
        for item in value:
            if not add_to_outline(item, outline, inputs):
                return False
    else:
        return False
    return True


cdef tuple outline_of(implementation, tuple args, dict kwargs, list inputs):
    cdef list outline = [implementation]
    for value in args:
        if not add_to_outline(value, outline, inputs):
            return None
    if kwargs:
        for name, value in kwargs.items():
            outline.append((name,))
            if not add_to_outline(value, outline, inputs):
                return None
    return tuple(outline)


cdef object replayed_call(implementation, tuple args, dict kwargs):
    """The result of a call that has a program, or DECLINED. Its arrays are tracers already."""
    cdef list inputs = []
    program = call_programs.get(outline_of(implementation, args, kwargs, inputs))
    if type(program) is not Program:
        return declined
    results = [expose(value, not shape_of(value)) for value in (<Program>program).results_for(inputs)]
    return results[0] if (<Program>program).pack is None else (<Program>program).pack(results)


def call_by_program(implementation, tuple args, dict kwargs):
    """Calls an implementation, which gives no views, and remembers what it did if that will do for the next time."""
    result = replayed_call(implementation, args, kwargs)
    if result is not declined:
        return result
    outline = outline_of(implementation, args, kwargs, [])
    if outline is None or outline in call_programs:
        return implementation(*args, **kwargs)
    if len(call_programs) >= MOST_CALLS:
        call_programs.clear()
    call_programs[outline], result = recording.call_of(implementation, args, kwargs)
    return result
