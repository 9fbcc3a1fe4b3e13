"""SDVariable: a named value in a SameDiff graph."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np

from .._autodiff.array_symbol import ArraySymbol, read_only
from .._autodiff.numpy_calls import NotKnownYet, NumPyCall
from .._ndarray import array, core
from ..ops._core.op import Op
from ..ops._core.operands import Shape, shapes_agree
from .archive import MAX_RANK

if TYPE_CHECKING:
    from .graph import SameDiff

Kind = Literal["placeholder", "variable", "constant", "array"]
SymbolicShape = tuple[int | str | None, ...] | None


def as_symbolic_shape(shape: Any, name: str | None) -> SymbolicShape:
    """`shape` as a tuple of sizes, names of sizes and None; -1 also means an unknown size."""
    if shape is None:
        return None
    sizes: list[int | str | None] = []
    for size in shape if isinstance(shape, (Sequence, np.ndarray)) and not isinstance(shape, str) else (shape,):
        if size is not None and not isinstance(size, str):
            if not isinstance(size, (int, np.integer)) or size < -1:
                raise ValueError(f"the shape of {name!r} may hold sizes, names of sizes and None, not {size!r}")
            size = None if size == -1 else int(size)
        sizes.append(size)
    if len(sizes) > MAX_RANK:
        raise ValueError(f"{name!r} has rank {len(sizes)}; the limit is {MAX_RANK}")
    return tuple(sizes)


def _sizes(shape: SymbolicShape) -> Shape:
    return None if shape is None else tuple(None if isinstance(size, str) else size for size in shape)


class SDVariable(ArraySymbol):
    """A value in a `SameDiff` graph: a placeholder, a trainable variable, a constant or the output of an op.

    Operators, array methods, `nd` functions and NumPy's functions add ops to the graph and return further variables.
    """

    __slots__ = (
        "_dtype", "_is_folded", "_kind", "_name", "_name_is_generated", "_op", "_same_diff", "_shape", "_sizes",
        "_value",
    )  # fmt: skip

    def __init__(self, same_diff: SameDiff, kind: Kind, shape: SymbolicShape, dtype: Any, op: Op | None = None) -> None:
        self._same_diff, self._kind, self._op = same_diff, kind, op
        self._shape, self._sizes, self._dtype = shape, _sizes(shape), dtype
        self._name = ""
        self._name_is_generated = True
        self._value: Any = None
        # Whether an importer wrote ops that stand on this value without reading the variable.
        self._is_folded = False

    same_diff: Any = read_only("_same_diff", "The graph that the variable belongs to.")
    kind: Any = read_only("_kind", 'One of "placeholder", "variable", "constant" and "array", which an op computes.')
    op: Any = read_only("_op", "The op that computes the variable, or None.")
    dtype: Any = read_only("_dtype", "The type of the elements, or None if it is not known until the graph runs.")
    shape: Any = read_only("_sizes", "The length of each axis, or None for one that is unknown. None if the rank is.")
    symbolic_shape: Any = read_only("_shape", "`shape`, with the names that were given to unknown lengths.")

    @property
    def name(self) -> str:
        """The variable's name, which is unique in its graph."""
        return self._name

    def rename(self, name: str) -> SDVariable:
        """Give the variable another name, and return it."""
        self.same_diff._rename(self, name)
        return self

    @property
    def is_placeholder(self) -> bool:
        """Whether the value must be fed."""
        return self.kind == "placeholder"

    @property
    def value(self) -> np.ndarray:
        """A copy of the array that a trainable variable or a constant holds. Assign to replace it."""
        self._require_stored()
        return np.array(np.asarray(self._value))

    @value.setter
    def value(self, value: Any) -> None:
        self._require_stored()
        value = self._checked(value, "the new value of")
        self._require_effective(value, "changed")
        self._value = array(value)
        if self.kind == "constant":
            self.same_diff._schedules.clear()

    def eval(self, feeds: Any = None) -> Any:
        """Run the graph for this one variable."""
        return self.same_diff.output(feeds, [self])[self.name]

    def _require_stored(self) -> None:
        if self._value is None:
            raise ValueError(f"{self.name!r} holds no value, as it is not a variable or a constant; use eval(feeds)")

    def _require_unfolded(self, action: str) -> None:
        if self._is_folded:
            raise ValueError(
                f"{self.name!r} cannot be {action}: the importer folded it into the nodes that read it. To make it a "
                f"placeholder, import the model with inputs={{{self.name!r}: ({self.shape}, {str(self.dtype)!r})}}"
            )

    def _require_effective(self, value: Any, action: str) -> None:
        """Refuse a value that some of the variable's readers would not see. The value that it has does no harm."""
        if self._is_folded:
            own = None if isinstance(value, ArraySymbol) else self.same_diff._constant_value(self)
            if own is None or not np.array_equal(own, np.asarray(value), equal_nan=True):
                self._require_unfolded(action)

    def _checked(self, value: Any, role: str) -> Any:
        """`value` as an array of this variable's dtype, if it has its shape."""
        if isinstance(value, SDVariable):
            raise TypeError(f"{role} {self.name!r} must be an array, not the graph variable {value.name!r}")
        is_array = isinstance(value, (core.Array, np.ndarray, np.generic, ArraySymbol))
        if not isinstance(value, (core.Array, ArraySymbol)):
            try:
                value = np.asarray(value)
            except ValueError as error:
                raise ValueError(f"{role} {self.name!r} is not an array: {error}") from None
        if value.dtype.kind not in "biufc":
            raise TypeError(f"{role} {self.name!r} must hold numbers, not {value.dtype}")
        if not shapes_agree(self.shape, value.shape):
            raise ValueError(f"{role} {self.name!r} has shape {value.shape}, but {self.symbolic_shape} is needed")
        if self.dtype is None or value.dtype == self.dtype:
            return value
        if value.dtype.kind in "iu" and self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype)
            may_overflow = value.size and not np.can_cast(value.dtype, self.dtype)
            if may_overflow and not limits.min <= int(value.min()) <= int(value.max()) <= limits.max:
                raise ValueError(f"{role} {self.name!r} has values that {self.dtype} cannot hold")
        elif (is_array or value.size) and not np.can_cast(value.dtype, self.dtype, "same_kind"):
            raise TypeError(f"{role} {self.name!r} is {value.dtype}, but {self.dtype} is needed")
        return value.astype(self.dtype)

    def _refine(self, shape: Any, dtype: Any) -> None:
        """Take from a declared shape and dtype what inference left unknown."""
        declared = as_symbolic_shape(shape, self.name)
        if self.symbolic_shape is None:
            self._shape = declared
        elif declared is not None and len(declared) == len(self.symbolic_shape):
            pairs = zip(self.symbolic_shape, declared, strict=True)
            self._shape = tuple(new if old is None else old for old, new in pairs)
        self._sizes = _sizes(self.symbolic_shape)
        if self.dtype is None and dtype is not None:
            self._dtype = np.dtype(dtype)

    def _record(self, op: Op) -> list[SDVariable]:
        return self.same_diff._add_op(op)

    def _call(self, name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        try:
            return implementation(*args, **kwargs)
        except NotKnownYet:
            return NumPyCall.record(name, args, kwargs)

    def _call_unsupported(self, what: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> NoReturn:
        raise TypeError(f"{what} cannot be a node of a graph, so it cannot take the variable {self.name!r}")

    # A variable has no value until the graph runs.

    def _refuse_reading(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            f"the graph variable {self.name!r} has no value yet: "
            "use eval(feeds) to compute one, or nd.where to choose between variables"
        )

    __array__ = __bool__ = __float__ = __int__ = _refuse_reading

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError(f"the graph variable {self.name!r} cannot be written into; use nd.where, or set its value")

    def __len__(self) -> int:
        if not self.shape or self.shape[0] is None:
            raise TypeError(f"the length of {self.name!r}, whose shape is {self.symbolic_shape}, is not known")
        return self.shape[0]

    def __iter__(self) -> Iterator[SDVariable]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        # A graph is rebuilt from its saved form, with variables of its own. The copy must be one of those.
        return operator.getitem, (self.same_diff, self.name)

    def __repr__(self) -> str:
        return f"SDVariable({self.name!r}, {self.kind}, shape={self.symbolic_shape}, dtype={self.dtype})"
