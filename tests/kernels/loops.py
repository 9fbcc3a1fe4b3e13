"""Calls compiled loops directly, as the executioner does: by address."""

import ctypes
import functools

import numpy as np

from nd4jpy import _kernels

_GUARD_BYTES = 256
_GUARD = 0xA5


@functools.cache
def tables(level):
    return _kernels.Tables(_kernels.load("elementwise", level))


def find_formula(level, name_or_key):
    """A formula by (family, opNum), by the ufunc that it equals, or by op name."""
    found = tables(level)
    if isinstance(name_or_key, tuple):
        return found.formulas[name_or_key]
    return {**{formula.name: formula for formula in found.formulas.values()}, **found.by_ufunc}[name_or_key]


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
    formula = find_formula(level, name_or_key)
    assert len(arrays) == formula.arity, f"{formula.name} takes {formula.arity} operands"
    operands = np.broadcast_arrays(*(np.asarray(array, dtype) for array in arrays))
    address = formula.loops[np.dtype(dtype).name]
    result = call(address, bool if formula.predicate else dtype, *(operand.ravel() for operand in operands))
    return result.reshape(operands[0].shape)
