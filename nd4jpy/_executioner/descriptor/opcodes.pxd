cimport cython
from libc.stdint cimport uint64_t

cdef enum:
    MAX_OPERANDS = 7    # the output included
    CHEAP = 3           # the cost up to which an op is exact, and so the same in any loop

cdef enum Kind:
    MAP                 # each result comes from one element of each input
    LOOKUP              # likewise, and from a table: one more input, a contiguous vector that is read whole
    REDUCE
    SCATTER             # adds its last input, or one, to the total that its first input names, if there is such a total
    SCAN                # a reduction in strict order that also gives every running total
    CALL                # a function of whole arrays, which the bindings hold

cdef enum Trait:
    COPIES = 1          # the result is the only input, converted
    ARITHMETIC = 2      # a single operator, which is cheap in any type
    BORROWED = 4        # we have no kernel for these types, so it is the ufunc's own loop
    COMPENSATED = 8     # rounding errors are carried along, and added at the end
    ORDERED = 16        # regrouping would change the result
    INDEXED = 32        # it gives the position of the winning element
    MOVES = 64          # it only moves data, which NumPy does as fast


@cython.final
@cython.no_gc
cdef class Row:
    # An op, at all of its types. _kernels/codegen/opcodes.py says where the rows come from.
    cdef readonly str family, name, ufunc
    cdef readonly int op_num, cost
    cdef readonly dict numbers          # its opNum in each family that shares it
    cdef readonly double identity
    cdef Kind kind
    cdef int traits
    cdef str spelled_signatures
    cdef dict opcodes                   # by signature, as they are asked for

    cdef Opcode opcode(self, int* types, int count)


@cython.final
@cython.no_gc
cdef class Opcode:
    # An op at one signature. Operands of other types are cast on the way in and out.
    cdef readonly uint64_t word         # the family, the opNum and the types, as a descriptor holds them
    cdef readonly Row row
    cdef readonly str signature
    cdef readonly object dtype          # of the result
    cdef readonly int arity, cost
    cdef int inputs[<int>MAX_OPERANDS]
    cdef int output
    cdef Kind kind
    cdef int traits
    cdef char identity[8]               # in the type of a reduction's totals
    cdef int index                      # counts the opcodes in use, so that a back end can keep a list by it


cdef Opcode opcode_of(uint64_t word)
cdef Opcode conversion(int source, int target)


cdef inline bint is_elementwise(Opcode opcode) noexcept:
    return opcode.kind <= LOOKUP


cdef inline int totals_type(Opcode opcode) noexcept:
    return opcode.inputs[0] if opcode.traits & INDEXED else opcode.output
