"""A code object as a list of instructions, and back. The formats are those of CPython's InternalDocs and Objects/."""
cimport cython

import opcode

cdef dict numbers = dict(opcode.opmap)
cdef list names = list(opcode.opname)
cdef int EXTENDED_ARG = opcode.EXTENDED_ARG
cdef bint jumps[256]
cdef int caches[256]        # code units that follow an instruction, for the interpreter's own use
# A later Python may lack these tables. Nothing is rewritten there, but this module must still load.
_cache_sizes = getattr(opcode, "_inline_cache_entries", {})  # by number up to Python 3.12, and then by name
for _number in range(256):
    jumps[_number] = _number in getattr(opcode, "hasjrel", ())
    caches[_number] = _cache_sizes[_number] if isinstance(_cache_sizes, list) else _cache_sizes.get(names[_number], 0)

cdef enum:
    LONG_FORM = 14          # kinds of entry in the table of locations
    NO_LOCATION = 15


@cython.final
cdef class Handler:
    pass


@cython.final
cdef class Instruction:
    pass


cdef Instruction instruction(str name, int argument, Instruction model):
    """A new instruction at the model's place in the source."""
    cdef Instruction made = Instruction.__new__(Instruction)
    made.name, made.argument, made.position, made.handler = name, argument, model.position, model.handler
    return made


cdef list disassemble(code):
    cdef bytes raw = code.co_code
    cdef const unsigned char* units = raw
    cdef list positions = list(code.co_positions()), found = []
    cdef list at = [None] * (len(raw) // 2)     # the instruction that starts at each code unit
    cdef Instruction current
    cdef int unit = 0, start, number, argument
    while unit < len(at):
        start, argument = unit, units[2 * unit + 1]
        while units[2 * unit] == EXTENDED_ARG:
            unit += 1
            argument = argument << 8 | units[2 * unit + 1]
        number = units[2 * unit]
        current = at[start] = Instruction.__new__(Instruction)
        current.name, current.argument, current.index = names[number], argument, len(found)
        current.position = positions[unit] if unit < len(positions) else (None,) * 4
        unit += 1 + caches[number]
        current.offset = -1 if not jumps[number] else unit - argument if goes_back(current.name) else unit + argument
        found.append(current)
    for current in found:
        if current.offset >= 0:
            current.target = at[current.offset]
    read_handlers(code.co_exceptiontable, at)
    return found


cdef inline bint goes_back(str name) except -1:
    return "BACKWARD" in name


cdef int read_handlers(bytes table, list at) except -1:
    cdef list fields = []
    cdef Handler handler
    cdef int value = 0, byte, first, unit
    for byte in table:
        value = value << 6 | byte & 63
        if not byte & 64:
            fields.append(value)
            value = 0
    for first in range(0, len(fields), 4):
        start, length, target, depth_and_lasti = tuple(fields[first:first + 4])
        handler = Handler.__new__(Handler)
        handler.target, handler.depth_and_lasti = at[target], depth_and_lasti
        for unit in range(start, start + length):
            if at[unit] is not None:
                (<Instruction>at[unit]).handler = handler
    return 0


cdef object assemble(code, list instructions, tuple constants, int extra_stack):
    """A copy of `code` with other instructions and constants."""
    cdef list sizes = place(instructions)
    cdef bytearray raw = bytearray()
    cdef Instruction current
    cdef int shift, number
    for current in instructions:
        number = numbers[current.name]
        for shift in range(current.prefixes, -1, -1):
            raw.append(EXTENDED_ARG if shift else number)
            raw.append(current.argument >> 8 * shift & 255)
        for _ in range(2 * caches[number]):
            raw.append(0)
    return code.replace(co_code=bytes(raw), co_consts=constants, co_stacksize=code.co_stacksize + extra_stack,
                        co_linetable=location_table(instructions, sizes, code.co_firstlineno),
                        co_exceptiontable=exception_table(instructions, len(raw) // 2))


cdef list place(list instructions):
    """Gives each instruction its offset and each jump its distance, and returns their sizes in code units."""
    cdef list bare = [1 + caches[<int>numbers[(<Instruction>each).name]] for each in instructions]
    cdef Instruction current
    cdef int i, offset, end
    cdef bint grown = True
    while grown:  # a longer jump needs a prefix, which lengthens others
        offset, grown = 0, False
        for i in range(len(instructions)):
            current = <Instruction>instructions[i]
            current.offset = offset
            offset += current.prefixes + <int>bare[i]
        for i in range(len(instructions)):
            current = <Instruction>instructions[i]
            if current.target is not None:
                end = current.offset + current.prefixes + <int>bare[i]
                current.argument = (current.target.offset - end) * (-1 if goes_back(current.name) else 1)
                if current.argument < 0:
                    raise ValueError(f"{current.name} would have to go the other way")
            while current.prefixes < 3 and current.argument >> 8 * (current.prefixes + 1):
                current.prefixes += 1
                grown = True
    return [(<Instruction>instructions[i]).prefixes + <int>bare[i] for i in range(len(instructions))]


cdef bytes location_table(list instructions, list sizes, int line):
    cdef bytearray table = bytearray()
    cdef int i = 0, units, length, start
    while i < len(instructions):
        position, units = (<Instruction>instructions[i]).position, 0
        while i < len(instructions) and (<Instruction>instructions[i]).position is position:
            units += <int>sizes[i]
            i += 1
        first_line, last_line, first_column, last_column = position
        while units:
            length = min(units, 8)
            units -= length
            table.append(128 | (NO_LOCATION if first_line is None else LONG_FORM) << 3 | length - 1)
            if first_line is not None:
                start = first_line
                add_low_first(table, (line - start) << 1 | 1 if start < line else (start - line) << 1)
                add_low_first(table, 0 if last_line is None else max(<int>last_line - start, 0))
                add_low_first(table, 0 if first_column is None else <int>first_column + 1)
                add_low_first(table, 0 if last_column is None else <int>last_column + 1)
                line = start
    return bytes(table)


cdef inline int add_low_first(bytearray table, unsigned int value) except -1:
    while value >= 64:
        table.append(64 | value & 63)
        value >>= 6
    table.append(value)
    return 0


cdef bytes exception_table(list instructions, int end):
    cdef bytearray table = bytearray()
    cdef Instruction first
    cdef int i = 0
    while i < len(instructions):
        first = <Instruction>instructions[i]
        while i < len(instructions) and (<Instruction>instructions[i]).handler is first.handler:
            i += 1
        if first.handler is not None:
            add_high_first(table, first.offset, 128)
            add_high_first(table, ((<Instruction>instructions[i]).offset if i < len(instructions) else end)
                           - first.offset, 0)
            add_high_first(table, first.handler.target.offset, 0)
            add_high_first(table, first.handler.depth_and_lasti, 0)
    return bytes(table)


cdef int add_high_first(bytearray table, unsigned int value, int start_bit) except -1:
    cdef int shift
    for shift in range(24, 0, -6):
        if value >> shift:
            table.append(start_bit | 64 | value >> shift & 63)
            start_bit = 0
    table.append(start_bit | value & 63)
    return 0
