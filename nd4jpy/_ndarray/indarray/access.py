"""INDArray's ways to read and write elements, rows, columns and slices."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .arguments import as_vector, integers, operand, overwrites, require_matrix


def _position(array: Any, index: tuple[Any, ...]) -> tuple[int, ...]:
    """The position of one element, given as an index for each axis or as one index in row-major order."""
    position = integers(index)
    if len(position) == array.ndim:
        return position
    if len(position) != 1:
        raise IndexError(f"an array of shape {array.shape} takes 1 or {array.ndim} indices, not {len(position)}")
    if not -array.size <= position[0] < array.size:
        raise IndexError(f"index {position[0]} is out of bounds for an array of {array.size} elements")
    if array.ndim == 2:
        return divmod(position[0] % array.size, array.shape[1])
    return tuple(map(int, np.unravel_index(position[0] % array.size, array.shape)))


def _vector_as_list(array: Any, dtype: type) -> list[Any]:
    if not (array.is_vector or array.is_scalar):
        raise ValueError(f"an array of shape {array.shape} is not a vector; use ravel or tolist")
    return array.astype(dtype).reshape(-1).tolist()


class AccessMethods:
    __slots__ = ()

    def get(self: Any, *indices: Any) -> Any:
        """`self[indices]`, with Python's integers, slices and None for ND4J's NDArrayIndex."""
        return self[indices]

    def get_double(self: Any, *index: Any) -> float:
        """One element as a float, by an index for each axis or by one index in row-major order."""
        return float(self[_position(self, index)])

    def get_float(self: Any, *index: Any) -> float:
        """One element, rounded to float32."""
        return float(np.float32(self[_position(self, index)]))

    def get_int(self: Any, *index: Any) -> int:
        """One element, truncated to an int."""
        return int(self[_position(self, index)])

    def get_scalar(self: Any, *index: Any) -> Any:
        """A 0-d copy of one element."""
        return self[(*_position(self, index), ...)].copy()

    def get_row(self, row: int) -> Any:
        """A 1-D view of a row."""
        return require_matrix(self, "get_row")[operator.index(row)]

    def get_column(self, column: int) -> Any:
        """A 1-D view of a column."""
        return require_matrix(self, "get_column")[:, operator.index(column)]

    def get_rows(self, *rows: Any) -> Any:
        """A new matrix of these rows."""
        return require_matrix(self, "get_rows")[list(integers(rows))]

    def get_columns(self, *columns: Any) -> Any:
        """A new matrix of these columns."""
        return require_matrix(self, "get_columns")[:, list(integers(columns))]

    @overwrites
    def put_scalar(self: Any, *index_then_value: Any) -> Any:
        """Set the element that `get_double` would read to the last argument, and return this array."""
        if not index_then_value:
            raise TypeError("put_scalar takes an index and then a value")
        self[_position(self, index_then_value[:-1])] = index_then_value[-1]
        return self

    def put_row(self, row: int, values: Any) -> Any:
        """Copy a vector into a row, and return this array."""
        target = require_matrix(self, "put_row")[operator.index(row)]
        target[...] = as_vector(values, target.size, "row")
        return self

    def put_column(self, column: int, values: Any) -> Any:
        """Copy a vector into a column, and return this array."""
        target = require_matrix(self, "put_column")[:, operator.index(column)]
        target[...] = as_vector(values, target.size, "column")
        return self

    def put_slice(self: Any, index: int, values: Any) -> Any:
        """Copy values into one position along the first axis, and return this array."""
        self[operator.index(index), ...] = values
        return self

    @overwrites
    def assign(self: Any, values: Any) -> Any:
        """Set every element from a number or an array that broadcasts to this shape, and return this array."""
        self[...] = values
        return self

    def get_where(self: Any, compare: Any, condition: Callable[[Any, Any], Any]) -> Any:
        """A 1-D array of the elements for which `condition(self, compare)` holds."""
        return self[_mask(condition(self, compare))]

    def put_where(self: Any, compare: Any, put: Any, condition: Callable[[Any, Any], Any]) -> Any:
        """A copy that has `put` wherever `condition(self, compare)` holds."""
        return self.dup().replace_where(put, lambda values: condition(values, compare))

    @overwrites
    def replace_where(self: Any, replacement: Any, condition: Callable[[Any], Any]) -> Any:
        """Take elements from `replacement` wherever `condition(self)` holds, in place, and return this array."""
        self[...] = np.where(condition(self), operand(replacement).astype(self.dtype, copy=False), self)
        return self

    def to_double_vector(self) -> list[float]:
        """A vector as a list of floats."""
        return _vector_as_list(self, np.float64)

    def to_float_vector(self) -> list[float]:
        """A vector as a list of floats, each rounded to float32."""
        return _vector_as_list(self, np.float32)

    def to_int_vector(self: Any) -> list[int]:
        """A vector as a list of ints, each truncated."""
        return [int(value) for value in _vector_as_list(self, self.dtype)]

    def to_double_matrix(self) -> list[list[float]]:
        """A matrix as a list of rows of floats."""
        return require_matrix(self, "to_double_matrix").astype(np.float64).tolist()


def _mask(holds: Any) -> Any:
    return holds.astype(bool, copy=False)  # a mask of 1s and 0s would otherwise be taken for indices
