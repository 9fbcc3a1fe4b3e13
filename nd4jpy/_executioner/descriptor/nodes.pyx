"""Queued ops, and the loops that they name."""
cimport cython
cimport numpy as cnp
from libc.string cimport memcpy

import numpy as np

from nd4jpy import _kernels

from nd4jpy._executioner.buffers.layout cimport BOOL, FLOAT32, FLOAT64, TYPE_COUNT, Layout, dtype_of, type_code
from nd4jpy._executioner.buffers.storage cimport View
from nd4jpy._kernels cimport abi

_tile_loops = _kernels.load("tile_loops")
cdef dict chain_codes = _tile_loops.chain_codes
_ROLES = dict.fromkeys(("less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "isnan"), COMPARISON)
_ROLES.update(logical_and=LOGIC, logical_or=LOGIC, logical_not=LOGIC, where=SELECTION)
_ON_BOOLEANS = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "invert": "logical_not"}


@cython.final
@cython.no_gc
cdef class Loop:
    def __init__(self, str name, dict numbers, LoopKind kind, inputs, output, size_t function=0, size_t data=0,
                 int cost=1, bint widened=False, ufunc_name=None, owner=None):
        if not 0 < len(inputs) < abi.MAX_OPERANDS:
            raise ValueError(f"{name} has {len(inputs)} inputs; a loop takes 1 to {abi.MAX_OPERANDS - 1}")
        self.name, self.numbers, self.kind, self.cost, self.widened = name, numbers, kind, cost, widened
        self.function, self.data, self.owner = <void*>function, <void*>data, owner
        self.dtype, self.output, self.arity = output, type_code(output), len(inputs)
        for index, dtype in enumerate(inputs):
            self.inputs[index] = type_code(dtype)
        join_chains(self, "where" if name == "where" else _ON_BOOLEANS.get(ufunc_name, ufunc_name))


cdef int join_chains(Loop loop, name) except -1:
    cdef int code = FLOAT32 if loop.widened else loop.inputs[loop.arity - 1]
    cdef Role role = _ROLES.get(name, ARITHMETIC)
    if name in chain_codes and (code == BOOL if role == LOGIC else code == FLOAT32 or code == FLOAT64):
        loop.role = role
        memcpy(loop.steps, <char*>chain_codes[name], sizeof(loop.steps))
    return 0


cdef Loop chain_loop(str name):
    """An op that only ever runs inside a chain."""
    cdef Loop loop = Loop.__new__(Loop)
    loop.name, loop.role = name, ARITHMETIC
    memcpy(loop.steps, <char*>chain_codes[name], sizeof(loop.steps))
    return loop


@cython.final
@cython.no_gc
cdef class Reducer:
    def __init__(self, str name, str family, int op_num, dtype, addresses, identity):
        cdef bytes raw = np.array(identity, dtype).tobytes()
        self.name, self.numbers, self.code = name, {family: op_num}, type_code(dtype)
        self.whole_rows = <abi.Fold><size_t>addresses[0]
        self.rows = <abi.Fold><size_t>addresses[1]
        self.columns = <abi.Fold><size_t>addresses[2]
        if name == "sum":
            self.counter = Reducer("count", family, op_num, dtype, _tile_loops.folds["reduce", 1002, dtype.name], 0)
        self.compensated = name == "sum" and dtype.kind == "f"
        self.scans = family == "transform"
        self.ordered = self.scans or name == "prod" and dtype.kind == "f"
        self.indexed = family == "index_reduce"
        memcpy(self.identity, <char*>raw, len(raw))


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Constant:
    @property
    def value(self):
        return np.frombuffer((<char*>self.bits)[:sizeof(self.bits)], dtype_of(self.code), 1)[0]


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Node:
    pass


cdef Node make_node(NodeKind kind, object action, str name, tuple inputs, View out, Layout space):
    cdef Node node = Node.__new__(Node)
    node.kind, node.action, node.name, node.inputs, node.out, node.space = kind, action, name, inputs, out, space
    node.divisor = 1
    return node


cdef list casts = [None] * (TYPE_COUNT * TYPE_COUNT)


cdef Loop cast_loop(int source, int target):
    """The loop from one type to another, or the copy within one. Complex to real has none."""
    cdef int index = source * TYPE_COUNT + target
    if casts[index] is None:
        before, after = dtype_of(source), dtype_of(target)
        if source == target:
            casts[index] = Loop("copy", {"pairwise": 1}, COPY, (before,), after, cost=0)
        else:
            casts[index] = Loop("cast", {}, KERNEL, (before,), after, _kernels.casts[before.name, after.name])
    return <Loop>casts[index]


cdef Loop copy_loop(int code):
    return cast_loop(code, code)


cdef extern from *:
    """
    #define nd_loop_types(ufunc) ((const char*)((PyUFuncObject*)(ufunc))->types)
    """
    # NumPy 2.5 does not declare this field to Cython, so `ufunc.types` would be Python's list of signatures.
    const char* nd_loop_types(cnp.ufunc ufunc)


def inner_loop(cnp.ufunc ufunc not None, tuple dtypes):
    """The function and data addresses of a ufunc's loop for exactly these dtypes, or None."""
    cdef int index, count = len(dtypes)
    for index in range(ufunc.ntypes):
        if ufunc.functions[index] != NULL and [nd_loop_types(ufunc)[index * count + k] for k in range(count)] == [
                dtype.num for dtype in dtypes]:
            return <size_t>ufunc.functions[index], 0 if ufunc.data == NULL else <size_t>ufunc.data[index]
    return None
