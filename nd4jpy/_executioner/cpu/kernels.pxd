cimport cython

from nd4jpy._executioner.descriptor.opcodes cimport Opcode
from nd4jpy._kernels.abi cimport Fold, RowProducts, ScaledRow

ctypedef void (*UfuncLoop)(char** operands, Py_ssize_t* n, Py_ssize_t* steps, void* data) noexcept nogil

cdef enum Entry:
    NO_ENTRY    # a copy, which is its input
    KERNEL      # one of our typed-memoryview loops
    UFUNC       # a ufunc's own inner loop
    TABLE       # a Lookup

# What a chain can do with a loop. It holds booleans as masks, as wide as its floats.
cdef enum Role:
    UNCHAINED
    NUMERIC     # floats to a float
    COMPARISON  # floats to a boolean
    LOGIC       # booleans to a boolean
    SELECTION   # a boolean and two floats to a float


@cython.final
@cython.no_gc
cdef class Loop:
    # How the CPU runs an elementwise opcode.
    cdef Opcode opcode
    cdef Entry entry
    cdef void* function
    cdef UfuncLoop strided              # the ufunc's own loop, if it has one, which takes any strides
    cdef void* data                     # for that
    cdef bint may_raise                 # that loop is SciPy's, which reports errors if its caller holds the GIL
    cdef Role role
    cdef unsigned char steps[4]         # its codes in a chain, by the form of its operands
    cdef bint widened                   # float16, computed in float32


@cython.final
@cython.no_gc
cdef class Reducer:
    # How it runs a reduction, a scatter or a scan; see the kernels' reduce.pxi.
    cdef Opcode opcode
    cdef Fold whole_rows, rows, columns
    cdef RowProducts products, distances, squares
    cdef ScaledRow scaled_row           # for a sum of floats


cdef list known     # a Loop, a Reducer or None, by the opcode's index
cdef Loop first_loop_for(Opcode opcode)
cdef Reducer reducer_for(Opcode opcode)
cdef Loop chained_copy, packing     # the second turns a chain's mask into booleans


cdef inline Loop loop_for(Opcode opcode):
    if opcode.index < len(known) and known[opcode.index] is not None:
        return <Loop>known[opcode.index]
    return first_loop_for(opcode)
