"""Finds the opcode for a NumPy function at given dtypes."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

import numpy as np

from nd4jpy._executioner.buffers.layout import DTYPES
from nd4jpy._executioner.cpu.kernels import can_run
from nd4jpy._executioner.descriptor.opcodes import Opcode, Row, by_ufunc, named

_KINDS: tuple[Any, ...] = (*DTYPES, int, float, complex)
_BOOL, _INT64 = np.dtype(np.bool_), np.dtype(np.int64)


def is_numpys(ufunc: np.ufunc) -> bool:
    """Whether it is one of NumPy's own, which run no code of anyone else's."""
    return vars(np._core._multiarray_umath).get(ufunc.__name__) is ufunc  # type: ignore[attr-defined]


def row_of(ufunc: np.ufunc) -> Row | None:
    """The ufunc's row in the opcode table. Another library's ufunc of the same name has none."""
    name = ufunc.__name__
    if is_numpys(ufunc):
        return by_ufunc.get(name)
    return by_ufunc.get(f"scipy.{name}") if getattr(sys.modules.get("scipy.special"), name, None) is ufunc else None


def resolve_opcode(ufunc: np.ufunc, kinds: list[int], dtype: np.dtype[Any] | None) -> Opcode | None:
    """The loop that NumPy would choose for operands of these kinds, or None if it would raise or we have none."""
    try:
        dtypes = ufunc.resolve_dtypes(
            (*(_KINDS[kind] for kind in kinds), None), signature=(*(None for _ in kinds), dtype)
        )
    except TypeError:
        return None
    row = row_of(ufunc)
    opcode = row.at(*dtypes) if row else None
    if opcode is None or (opcode.borrowed and ufunc is np.power and opcode.dtype.kind == "i"):  # it raises in Python
        return None
    return opcode if can_run(opcode) else None


@cache
def formula_opcode(row: Row, arity: int, dtype: np.dtype[Any]) -> Opcode | None:
    """A declared formula at one dtype, or None if it has no such kernel."""
    opcodes = (row.at(*[dtype] * arity, result) for result in (dtype, _BOOL))
    return next((opcode for opcode in opcodes if opcode and not opcode.borrowed), None)


def select_opcode(dtype: np.dtype[Any]) -> Any:
    """`np.where` for results of one dtype."""
    return opcode_named("where", _BOOL, dtype, dtype, dtype)


def reducer(name: str, dtype: np.dtype[Any]) -> Opcode | None:
    """A reduction or scan at one dtype, or None if there is no such kernel."""
    return opcode_named(name, dtype, _INT64 if name in ("argmax", "argmin") else dtype)


@cache
def opcode_named(handle: str, *dtypes: np.dtype[Any]) -> Any:
    """An op that is no ufunc, at the dtypes of its inputs and output; or None."""
    return named[handle].at(*dtypes)
