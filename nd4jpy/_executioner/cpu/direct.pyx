"""Runs one small op at once, with no descriptor or plan. Its arrays are dense, laid out alike, and ready."""
from libc.string cimport memcpy

from nd4jpy._executioner.buffers.layout cimport itemsize_of
from nd4jpy._executioner.buffers.storage cimport View, check_intact, materialise
from nd4jpy._executioner.cpu.kernels cimport KERNEL, Loop, loop_for, reducer_for
from nd4jpy._executioner.cpu.tiles cimport Operand, Reduction, fold_run, mover_for
from nd4jpy._executioner.descriptor.nodes cimport Constant
from nd4jpy._executioner.descriptor.opcodes cimport COMPENSATED, MAX_OPERANDS, Opcode
from nd4jpy._kernels.abi cimport Kernel

cdef enum:
    FILLED = 128        # elements, of at most two words, that stand for a constant


cdef bint runs_directly(Opcode opcode) except -1:
    """Whether it is one plain call of a kernel. If not, NumPy is quicker than planning a pass."""
    cdef Loop loop = loop_for(opcode)
    return loop.entry == KERNEL and not loop.widened


cdef inline char* memory_of(View view) except NULL:
    check_intact(view.storage)
    materialise(view.storage)
    return view.storage.data + view.offset


cdef int run_directly(Opcode opcode, tuple inputs, View target) except -1:
    cdef unsigned long long filled[<int>MAX_OPERANDS][2 * <int>FILLED]
    cdef char* pointers[<int>MAX_OPERANDS]
    cdef Py_ssize_t advance[<int>MAX_OPERANDS]
    cdef Py_ssize_t size, left = target.layout.size, tile = left
    cdef Loop loop = loop_for(opcode)
    cdef int i
    for i in range(opcode.arity + 1):
        item = target if i == opcode.arity else inputs[i]
        if type(item) is View:
            pointers[i], advance[i] = memory_of(<View>item), (<View>item).layout.itemsize
        else:
            size, tile = itemsize_of(opcode.inputs[i]), min(tile, FILLED)
            pointers[i], advance[i] = <char*>filled[i], 0
            mover_for(size)(pointers[i], 0, size, <char*>(<Constant>item).bits, 0, 0, 1, tile)
    while left:
        size = min(left, tile)
        (<Kernel>loop.function)(pointers, size)
        left -= size
        for i in range(opcode.arity + 1):
            pointers[i] += size * advance[i]
    return 0


cdef int fold_directly(Opcode opcode, View source, double divisor, View target) except -1:
    """Reduces all of `source` to one number of its own type."""
    cdef Reduction reduction
    cdef Operand out
    out.itemsize = reduction.itemsize = reduction.input_size = source.layout.itemsize
    reduction.out, reduction.count, reduction.divisor, reduction.rows = &out, 1, divisor, reducer_for(opcode).rows
    reduction.compensated, reduction.indexed = opcode.traits & COMPENSATED, False
    memcpy(reduction.identity, opcode.identity, sizeof(opcode.identity))
    fold_run(&reduction, memory_of(source), source.layout.size, memory_of(target))
    return 0
