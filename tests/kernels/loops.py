"""Calls compiled loops directly, as the executioner does: by address."""

import ctypes
import functools

import numpy as np

from nd4jpy import _kernels, ops
from nd4jpy._executioner.buffers.layout import DTYPES
from nd4jpy._executioner.descriptor import opcodes
from nd4jpy._kernels.tables import Kernels

DECLARED = [op for op in ops.all_ops() if isinstance(getattr(op, "kernel", None), (str, dict))]
BY_OP_NAME = {op.op_name: opcodes.numbered[op.family, op.op_num] for op in DECLARED}
_GUARD_BYTES = 256
_GUARD = 0xA5
LETTERS = dict(zip((dtype.name for dtype in DTYPES), "?bhiqBHIQefdFD", strict=True))
NAMES = {letter: name for name, letter in LETTERS.items()}


@functools.cache
def kernels(level, row):
    """An op's addresses at one level, by the names of the dtypes of its inputs and output."""
    found = Kernels(_kernels.load("elementwise", level)).of(row.family, row.op_num)
    return {tuple(NAMES[letter] for letter in key.replace("->", "")): address for key, address in found.items()}


class Formula:
    """The real loops of a declared formula, which is named by (family, opNum), by its ufunc or by its op's name."""

    def __init__(self, level, name):
        self.row = opcodes.numbered.get(name) or opcodes.by_ufunc.get(name) or BY_OP_NAME[name]
        loops = {key: address for key, address in kernels(level, self.row).items() if "complex" not in key[0]}
        self.loops = {key[0]: address for key, address in loops.items()}
        self.arity = len(next(iter(loops))) - 1
        self.predicate = any(key[-1] != key[0] for key in loops)


def call_into(address, *arrays):
    """Run a loop on contiguous 1-d arrays of one length; the last is the output."""
    assert all(array.flags.c_contiguous and array.shape == (arrays[-1].size,) for array in arrays)
    operands = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_ssize_t)(address)(operands, arrays[-1].size)


def call(address, result_dtype, *inputs):
    """Run a loop into a new array, and check that it wrote nothing on either side."""
    memory = np.full(inputs[0].size * np.dtype(result_dtype).itemsize + 2 * _GUARD_BYTES, _GUARD, np.uint8)
    result = memory[_GUARD_BYTES:-_GUARD_BYTES].view(result_dtype)
    call_into(address, *inputs, result)
    assert (memory[:_GUARD_BYTES] == _GUARD).all() and (memory[-_GUARD_BYTES:] == _GUARD).all()
    return result


def run_loop(level, name_or_key, dtype, *arrays):
    """Apply one formula's loop to operands, which are cast to `dtype` and broadcast together."""
    formula = Formula(level, name_or_key)
    assert len(arrays) == formula.arity, f"{formula.row.name} takes {formula.arity} operands"
    operands = np.broadcast_arrays(*(np.asarray(array, dtype) for array in arrays))
    address = formula.loops[np.dtype(dtype).name]
    result = call(address, bool if formula.predicate else dtype, *(operand.ravel() for operand in operands))
    return result.reshape(operands[0].shape)
