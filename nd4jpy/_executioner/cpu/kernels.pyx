"""Maps an opcode to the address of the code that runs it."""
cimport cython
cimport numpy as cnp
from libc.string cimport memcpy, memset

import sys

import numpy as np

from nd4jpy import _kernels
from nd4jpy._executioner.descriptor.opcodes import by_ufunc
from nd4jpy._kernels import gathers
from nd4jpy._kernels.tables import Kernels

from nd4jpy._executioner.buffers.layout cimport BOOL, COMPLEX64, FLOAT32, FLOAT64, type_code
from nd4jpy._executioner.descriptor.opcodes cimport BORROWED, COPIES, LOOKUP, Opcode, Row, conversion
from nd4jpy._kernels.abi cimport Fold, RowProducts, ScaledRow

cdef extern from *:
    """
    #define nd_loop_types(ufunc) ((const char*)((PyUFuncObject*)(ufunc))->types)
    """
    # NumPy 2.5 does not declare this field to Cython, so `ufunc.types` would be Python's list of signatures.
    const char* nd_loop_types(cnp.ufunc ufunc)

cnp.import_array()

cdef object tile_loops = _kernels.load("tile_loops"), elementwise = Kernels(_kernels.load("elementwise"))
# On ARM the compiler fuses the products in NumPy's complex division, so only that loop has its bits.
cdef Row borrowed_when_complex = by_ufunc["divide"] if _kernels.level == "neon" else None
known = []


@cython.final
@cython.no_gc
cdef class Loop:
    pass


@cython.final
@cython.no_gc
cdef class Reducer:
    pass


def can_run(Opcode opcode not None):
    """Whether there is code for an elementwise opcode. A ufunc may not have the loop that is to be borrowed."""
    return not opcode.traits & BORROWED or loop_for(opcode).function != NULL


cdef Loop first_loop_for(Opcode opcode):
    return <Loop>remember(opcode, new_loop(opcode))


cdef Reducer reducer_for(Opcode opcode):
    if opcode.index < len(known) and known[opcode.index] is not None:
        return <Reducer>known[opcode.index]
    cdef Reducer reducer = Reducer.__new__(Reducer)
    whole_rows, rows, columns = tile_loops.folds[opcode.row.family, opcode.row.op_num, opcode.signature]
    reducer.opcode, reducer.whole_rows = opcode, <Fold><size_t>whole_rows
    reducer.rows, reducer.columns = <Fold><size_t>rows, <Fold><size_t>columns
    products, distances, squares, scaled_row = tile_loops.row_products.get(opcode.dtype.name, (0, 0, 0, 0))
    reducer.squares, reducer.scaled_row = <RowProducts><size_t>squares, <ScaledRow><size_t>scaled_row
    reducer.products, reducer.distances = <RowProducts><size_t>products, <RowProducts><size_t>distances
    return <Reducer>remember(opcode, reducer)


cdef object remember(Opcode opcode, code):
    known.extend([None] * (opcode.index + 1 - len(known)))
    if known[opcode.index] is None:  # values are told apart by the identity of their loop
        known[opcode.index] = code
    return known[opcode.index]


cdef Loop new_loop(Opcode opcode):
    cdef Loop loop = Loop.__new__(Loop)
    cdef Row row = opcode.row
    loop.opcode = opcode
    if opcode.traits & BORROWED or row.ufunc and "." not in row.ufunc:  # our own ops must not depend on SciPy
        borrow(loop)
    if opcode.traits & BORROWED or row is borrowed_when_complex and opcode.output >= COMPLEX64:
        loop.entry, loop.function = UFUNC, <void*>loop.strided
    elif opcode.kind == LOOKUP:
        loop.entry, loop.function = TABLE, <void*><size_t>gathers.lookups[row.family, row.op_num, opcode.signature]
    elif not (opcode.traits & COPIES and opcode.inputs[0] == opcode.output):
        addresses = elementwise.of(row.family, row.op_num)
        loop.entry, loop.widened = KERNEL, opcode.signature not in addresses
        loop.function = <void*><size_t>addresses[opcode.signature.replace("e", "f" if loop.widened else "e")]
        join_chains(loop)
    return loop


cdef int join_chains(Loop loop) except -1:
    cdef Opcode opcode = loop.opcode
    cdef int code = FLOAT32 if loop.widened else opcode.inputs[opcode.arity - 1]
    steps = tile_loops.steps_on_masks if code == BOOL else tile_loops.steps_on_floats
    cdef bytes codes = steps.get((opcode.row.family, opcode.row.op_num))
    if codes is not None and (code == BOOL or code == FLOAT32 or code == FLOAT64):
        loop.role = (LOGIC if code == BOOL else COMPARISON if opcode.output == BOOL
                     else SELECTION if opcode.inputs[0] == BOOL else NUMERIC)
        memcpy(loop.steps, <char*>codes, sizeof(loop.steps))
    return 0


cdef int borrow(Loop loop) except -1:
    """Finds the ufunc's loop for exactly the opcode's types, if it has one."""
    cdef Opcode opcode = loop.opcode
    library, _, name = opcode.row.ufunc.rpartition(".")
    cdef cnp.ufunc ufunc = getattr(sys.modules.get("scipy.special") if library else np._core.umath, name, None)
    cdef int index, k, count = opcode.arity + 1
    wanted = [opcode.inputs[k] for k in range(opcode.arity)] + [opcode.output]
    for index in range(0 if ufunc is None else ufunc.ntypes):
        types = [type_code(cnp.PyArray_DescrFromType(nd_loop_types(ufunc)[index * count + k])) for k in range(count)]
        if ufunc.functions[index] != NULL and types == wanted:
            loop.strided, loop.may_raise = <UfuncLoop><void*>ufunc.functions[index], bool(library)
            loop.data = NULL if ufunc.data == NULL else ufunc.data[index]
            break
    return 0


cdef Loop lone_step(int step, Role role):
    cdef Loop loop = Loop.__new__(Loop)
    loop.opcode, loop.role = conversion(FLOAT64, FLOAT64), role
    memset(loop.steps, step, sizeof(loop.steps))
    return loop


chained_copy, packing = lone_step(tile_loops.copy_step, NUMERIC), lone_step(tile_loops.pack_step, UNCHAINED)
