"""The opcode table: the number, types, cost and traits of everything that can be queued. It holds no address."""
cimport cython
from libc.math cimport isinf
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import numpy as np

from nd4jpy._executioner.buffers.layout cimport (
    COMPLEX64, FLOAT16, FOREIGN, TYPE_COUNT, dtype_of, type_code,
)

include "generated_opcodes.pxi"

cdef enum:
    # For complex numbers and borrowed loops, which the rows' costs do not describe.
    ARITHMETIC_FACTOR = 3
    UNKNOWN_COST = 30

cdef str LETTERS = "?bhiqBHIQefdFD"     # in the order of the type codes
cdef dict KINDS = {"map": MAP, "lookup": LOOKUP, "reduce": REDUCE, "scatter": SCATTER, "scan": SCAN, "call": CALL}
cdef dict TRAITS = {"copies": COPIES, "arithmetic": ARITHMETIC, "compensated": COMPENSATED, "ordered": ORDERED,
                    "indexed": INDEXED, "moves": MOVES}
cdef dict families = {}, by_word = {}


@cython.final
@cython.no_gc
cdef class Row:
    def __repr__(self):
        return f"<Row {self.family} {self.op_num} {self.name}>"

    @property
    def signatures(self):
        """Those that have a kernel of ours, written as in `ufunc.types`."""
        return self.spelled_signatures.split()

    def at(self, *dtypes):
        """The opcode for inputs and an output of these dtypes, or None if it has no loop for them."""
        cdef int types[<int>MAX_OPERANDS]
        cdef int i, count = len(dtypes)
        for i in range(min(count, MAX_OPERANDS)):
            types[i] = type_code(dtypes[i])
            if types[i] == FOREIGN:
                return None
        return self.opcode(types, count) if count <= MAX_OPERANDS else None

    cdef Opcode opcode(self, int* types, int count):
        letters = "".join([LETTERS[types[i]] for i in range(count)])
        signature = f"{letters[:count - 1]}->{letters[count - 1]}" if count else ""
        if self.opcodes is None:
            self.opcodes = {}
        if signature not in self.opcodes:
            own = f" {signature} " in f" {self.spelled_signatures} "
            self.opcodes[signature] = new_opcode(self, signature, types, count, own) if own or self.ufunc else None
        return <Opcode>self.opcodes[signature]


@cython.final
@cython.no_gc
cdef class Opcode:
    def __repr__(self):
        return f"<Opcode {self.row.family} {self.row.op_num} {self.row.name} {self.signature}>"

    @property
    def borrowed(self):
        return self.traits & BORROWED != 0


cdef Opcode new_opcode(Row row, str signature, const int* types, int count, bint own):
    cdef Opcode opcode = Opcode.__new__(Opcode)
    cdef int i
    opcode.row, opcode.signature, opcode.kind, opcode.cost = row, signature, row.kind, row.cost
    opcode.word = <uint64_t>families[row.family] << 56 | <uint64_t>row.op_num << 32 | count << 28
    for i in range(count):
        opcode.word |= types[i] << 4 * i
        opcode.inputs[i] = types[i]
    if count:
        opcode.arity, opcode.output, opcode.dtype = count - 1, types[count - 1], dtype_of(types[count - 1])
    opcode.traits = row.traits | BORROWED * (not own)
    if opcode.output < FLOAT16:  # integers are exact in any order
        opcode.traits &= ~(COMPENSATED | ORDERED)
    if row.ufunc and (not own or opcode.output >= COMPLEX64):
        opcode.cost = ARITHMETIC_FACTOR * row.cost if row.traits & ARITHMETIC else UNKNOWN_COST
    if row.kind == SCAN:
        opcode.traits |= ORDERED
    if REDUCE <= row.kind <= SCAN:
        set_identity(opcode)
    opcode.index = len(by_word)
    return by_word.setdefault(opcode.word, opcode)  # another thread may have made it meanwhile


cdef int set_identity(Opcode opcode) except -1:
    cdef object dtype = dtype_of(totals_type(opcode)), value = opcode.row.identity
    if dtype.kind in "iu" and isinf(opcode.row.identity):
        value = np.iinfo(dtype).max if value > 0 else np.iinfo(dtype).min
    cdef bytes raw = np.array(value, dtype).tobytes()
    memcpy(opcode.identity, <char*>raw, len(raw))
    return 0


cdef Opcode opcode_of(uint64_t word):
    return <Opcode>by_word[word]


cdef list conversions = [None] * (TYPE_COUNT * TYPE_COUNT)


cdef Opcode conversion(int source, int target):
    """The cast from one type to another, or the copy within one. From complex to real there is None."""
    cdef int index = source * TYPE_COUNT + target
    if conversions[index] is None:
        conversions[index] = (<Row>named["copy" if source == target else "cast"]).opcode([source, target], 2)
    return <Opcode>conversions[index]


rows, named, numbered, by_ufunc = [], {}, {}, {}


cdef int read_row(str line) except -1:
    cdef Row row = Row.__new__(Row)
    cdef str keys, key, traits
    keys, row.name, kind, row.spelled_signatures, cost, traits, identity, handle, row.ufunc = line.split("|")
    row.kind, row.cost, row.identity, row.numbers = KINDS[kind], int(cost), float(identity), {}
    for trait in traits.split():
        row.traits |= <int>TRAITS[trait]
    for key in keys.split():
        family, number = key.split(":")
        if row.family is None:
            row.family, row.op_num = family, int(number)
            families.setdefault(family, len(families))
        row.numbers.setdefault(family, int(number))
        numbered[family, int(number)] = row
    rows.append(row)
    if handle:
        named[handle] = row
    if row.ufunc:
        by_ufunc[row.ufunc] = row
    return 0


for _line in TABLE.splitlines():
    read_row(_line)
