cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.buffers.storage cimport View
from nd4jpy._kernels.abi cimport MAX_OPERANDS, Fold

cpdef enum LoopKind:
    COPY        # the input itself, once cast
    KERNEL      # one of our typed-memoryview loops
    UFUNC       # a ufunc's own inner loop

# What a chain can do with a loop. It holds booleans as masks, as wide as its floats.
cdef enum Role:
    UNCHAINED
    ARITHMETIC  # floats to a float
    COMPARISON  # floats to a boolean
    LOGIC       # booleans to a boolean
    SELECTION   # a boolean and two floats to a float

cdef enum NodeKind:
    MAP
    REDUCE
    SCAN        # a reduction in strict order that also gives every running total
    CALL


@cython.final
@cython.no_gc
cdef class Loop:
    # An elementwise op at one signature. Operands of other types are cast on the way in and out.
    cdef readonly str name
    cdef readonly dict numbers          # family -> opNum
    cdef readonly LoopKind kind
    cdef readonly int arity, cost, output
    cdef int inputs[<int>MAX_OPERANDS]
    cdef Role role
    cdef unsigned char steps[4]         # its codes in a chain, by the form of its operands
    cdef bint widened                   # float16, computed in float32
    cdef void* function
    cdef void* data
    cdef object owner                   # of `data`, if that belongs to one call
    cdef readonly object dtype          # of the result


@cython.final
@cython.no_gc
cdef class Reducer:
    # A reduction at one type; see the kernels' reduce.pxi.
    cdef readonly str name
    cdef readonly dict numbers
    cdef readonly int code
    cdef bint compensated, indexed, ordered, scans
    cdef Fold whole_rows, rows, columns
    cdef Reducer counter                # for a sum: the same sum, straight from booleans
    cdef char identity[8]


@cython.final
@cython.no_gc
cdef class Constant:
    cdef int code
    cdef unsigned long long bits[2]
    cdef int number                     # within the batch being planned; equal constants usually share one


@cython.final
@cython.no_gc
cdef class Node:
    # One queued op. Its output never overlaps an input, unless the two are the very same view.
    cdef NodeKind kind
    cdef readonly object action         # a Loop, a Reducer or a function of (out, *inputs)
    cdef readonly tuple inputs          # Views, which broadcast to `space`, and Constants
    cdef readonly View out
    cdef View totals                    # REDUCE, SCAN: new, dense in the order of `space`, reduced axes kept
    cdef readonly Layout space          # its shape is the loop's, and its strides give the order of the axes
    cdef double divisor                 # turns a sum into a mean
    cdef readonly str name
    cdef readonly object origin         # the user's line, while explaining


cdef Node make_node(NodeKind kind, object action, str name, tuple inputs, View out, Layout space)
cdef Loop cast_loop(int source, int target)
cdef Loop copy_loop(int code)
cdef Loop chain_loop(str name)
