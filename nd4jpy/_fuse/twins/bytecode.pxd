cimport cython


@cython.final
cdef class Handler:
    # Where exceptions go, and how much of the stack is kept.
    cdef Instruction target
    cdef int depth_and_lasti


@cython.final
cdef class Instruction:
    cdef str name
    cdef int argument           # worked out by `assemble` if there is a target
    cdef Instruction target     # of a jump
    cdef Handler handler        # None outside any `try`
    cdef tuple position         # as from `co_positions`
    cdef int index              # in the list that `disassemble` gave
    cdef int offset, prefixes   # in code units, while assembling


cdef Instruction instruction(str name, int argument, Instruction model)
cdef list disassemble(code)
cdef object assemble(code, list instructions, tuple constants, int extra_stack)
