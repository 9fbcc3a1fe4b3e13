"""Products and solves of constant sparse matrices with traced arrays."""

from __future__ import annotations

import copy
import sys
from typing import Any

import numpy as np

from ..._ndarray import adopt
from ...ops._core.op import reads_all_inputs_but_x, reads_no_values
from ...ops._core.operands import V
from .. import core
from ..composite import CompositeOp
from ..lost_gradient import no_rule
from .complexes import conjugate
from .routines import from_scipy
from .table import Unsupported, implements, operand

# The arrays that hold a matrix of each format. One of another format is converted.
_PARTS = {"csr": ("data", "indices", "indptr"), "csc": ("data", "indices", "indptr"), "dia": ("data", "offsets")}


def is_sparse(value: Any) -> bool:
    """Whether it is one of SciPy's sparse arrays or matrices."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and module.issparse(value)


def method_name(callee: Any) -> str | None:
    """The name under which a compiled method of SciPy's has an implementation, which takes its object first."""
    is_solve = type(getattr(callee, "__self__", None)).__name__ == "SuperLU" and callee.__name__ == "solve"
    return "scipy.sparse.linalg.SuperLU.solve" if is_solve else None


def parts_of(matrix: Any) -> tuple[Any, list[V]]:
    """A sparse matrix that lacks its arrays, and those as constants, which later writes to the matrix leave alone."""
    core.finish_arrays(matrix.format not in _PARTS)
    frame = copy.copy(matrix if matrix.format in _PARTS else matrix.tocsr())
    parts = [core.in_engine_form(core.captured(getattr(frame, name))) for name in _PARTS[frame.format]]
    for name in _PARTS[frame.format]:
        setattr(frame, name, None)
    return frame, parts


def assembled(frame: Any, parts: Any) -> Any:
    """The matrix that `parts_of` took apart, to be read and dropped at once."""
    matrix = copy.copy(frame)
    for name, part in zip(_PARTS[frame.format], parts, strict=True):
        setattr(matrix, name, part._value())
    return matrix


class SparseProduct(CompositeOp):
    """A sparse matrix, or its transpose, times x. The inputs after x are the matrix's arrays."""

    op_name, takes_complex = "sparse_product", True
    _rule_reads = staticmethod(reads_all_inputs_but_x)

    def compute(self, x: Any, *parts: Any, frame: Any, transposed: bool) -> Any:
        """Call SciPy."""
        matrix, x = assembled(frame, parts), np.asarray(x._value())
        return adopt(core.run_unseen(lambda: (matrix.T if transposed else matrix) @ x))

    def do_diff(self, grads: list[V]) -> list[V]:
        """The transposed product."""
        settings = self._settings | {"transposed": not self._settings["transposed"]}
        return [SparseProduct.of(grads[0], *self.args[1:], **settings), *[None] * (len(self.args) - 1)]


def _constant_parts(matrix: Any) -> tuple[Any, list[V]]:
    frame, parts = parts_of(matrix)
    if any(isinstance(part, core.Traced) and part._is_followed for part in parts):
        raise no_rule("a sparse matrix that holds traced values")
    return frame, parts


def _product(matrix: Any, x: V, transposed: bool) -> V:
    if matrix.ndim != 2 or x.ndim not in (1, 2):
        raise no_rule("a sparse product of anything but a matrix and a vector or a matrix")
    frame, parts = _constant_parts(matrix)
    return SparseProduct.of(x, *parts, frame=frame, transposed=transposed)


def operate(name: str, left: Any, right: Any) -> V:
    """An operator with one sparse operand. To SciPy's matrices, unlike its arrays, `*` is the matrix product."""
    matrix, dense = (left, right) if is_sparse(left) else (right, left)
    dense = operand(dense)
    if name == "matmul" or name == "mul" and dense.ndim and isinstance(matrix, sys.modules["scipy.sparse"].spmatrix):
        return _product(matrix, dense, False) if matrix is left else _product(matrix, dense.T, True).T
    raise no_rule(f"a sparse matrix's operator {name!r}, as opposed to its matrix product,")


class SparseSolve(CompositeOp):
    """Solves with the LU factors of a sparse matrix, or with their transposes. They cannot be changed."""

    op_name, takes_complex = "sparse_solve", True
    _rule_reads = staticmethod(reads_no_values)

    def compute(self, b: Any, *, factors: Any, trans: str) -> Any:
        """Call SciPy."""
        return adopt(core.run_unseen(factors.solve, np.asarray(b._value()), trans))

    def do_diff(self, grads: list[V]) -> list[V]:
        """The transposed solve."""
        return [SparseSolve.of(grads[0], **self._settings | {"trans": "T" if self._settings["trans"] == "N" else "N"})]


@implements("scipy.sparse.linalg.SuperLU.solve")
def solve_with_factors(factors: Any, rhs: Any, trans: str = "N") -> V:
    if trans == "H":
        return conjugate(solve_with_factors(factors, conjugate(rhs), "T"))
    return SparseSolve.of(operand(rhs), factors=factors, trans=trans)


@implements("scipy.sparse.linalg.spsolve")
def spsolve(A: Any, b: Any, permc_spec: Any = None, use_umfpack: bool = True) -> V:
    if not is_sparse(A) or is_sparse(b):
        raise Unsupported("a dense matrix or a sparse right-hand side")
    b, matrix = operand(b), assembled(*_constant_parts(A))
    dtype, factorise = np.result_type(matrix.dtype, b.dtype, np.float32), from_scipy("sparse.linalg", "splu")
    try:
        factors = core.run_unseen(lambda: factorise(matrix.astype(dtype).tocsc(), permc_spec))
    except RuntimeError as error:
        raise np.linalg.LinAlgError(f"spsolve has no gradient for this matrix: {error}") from None
    return solve_with_factors(factors, b[:, 0] if b.shape[1:] == (1,) else b)
