"""The base of ND4J's numbered ops: x, y, z, n and extra arguments."""

from __future__ import annotations

import enum
import numbers
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..._ndarray import NDArray
from .op import Op, without_graph
from .operands import replaced, size_of
from .routes import Route

_NUMBERS = frozenset({bool, int, float})


class _Required(enum.Enum):
    REQUIRED = enum.auto()

    def __repr__(self) -> str:
        return self.name


# In `extra`, the default of an argument that has none.
REQUIRED: Any = _Required.REQUIRED


def as_number(value: Any, what: str) -> Any:
    """`value` as a Python number, so that it takes the dtype of the array it meets."""
    if type(value) in _NUMBERS:
        return value
    if isinstance(value, (np.generic, np.ndarray, NDArray)) and value.size == 1:
        return as_number(value.item(), what) if value.dtype != np.longdouble else float(value.item())
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    raise TypeError(f"{what} must be a real number, not {type(value).__name__}")


class _ExtraArg:
    """An extra argument as an attribute of its op."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, op: LegacyOp | None, owner: type | None = None) -> Any:
        if op is None:
            return self
        if self.name not in op._extras:
            raise AttributeError(f"{type(op).__name__} has no attribute {self.name!r}")
        return op._extras[self.name]

    def __set__(self, op: LegacyOp, value: Any) -> None:
        op._extras = {**op._extras, self.name: as_number(value, f"{self.name} of {type(op).__name__}")}


class LegacyOp(Op):
    """An op that ND4J finds by family and number: ``Cls(x, y, *, z, n, extra_args)``.

    Without `z` the result is a new array, and ``z=x`` works in place. `n` limits the op to the first n elements in
    row-major order. Extra arguments come in order as `extra_args`, or by name.
    """

    # Extra arguments in ND4J's order, with their defaults.
    extra: ClassVar[Mapping[str, Any]] = {}
    # ND4J passes some ops one more extra argument, an element count, which nothing reads.
    _takes_unused_count: ClassVar[bool] = False
    # The numbers of inputs that the op may have.
    _input_counts: ClassVar[tuple[int, ...]] = (1,)

    _n: int | None = None
    _extras: Mapping[str, Any] = {}

    def __init_subclass__(cls, **keywords: Any) -> None:
        for name in vars(cls).get("extra", ()):
            if name in dir(LegacyOp):
                raise TypeError(f"every op has an attribute {name!r}, so {cls.__name__} must rename that extra arg")
            setattr(cls, name, _ExtraArg(name))
        super().__init_subclass__(**keywords)

    def __init__(
        self,
        *operands: Any,
        x: Any = None,
        y: Any = None,
        z: Any = None,
        n: int | None = None,
        extra_args: Sequence[float] | None = None,
        **named: Any,
    ) -> None:
        if x is not None or y is not None:
            if len(operands) != (x is None):
                raise TypeError(f"{type(self).__name__} needs x exactly once, before y")
            operands = (*operands, *(value for value in (x, y) if value is not None))
        while operands and operands[-1] is None:
            operands = operands[:-1]
        if operands and type(operands[0]) is not NDArray:
            operands = without_graph(operands)
        if self.extra or named or (extra_args is not None and len(extra_args)):
            self._extras = self._gather_extras(extra_args, named)
        if n is not None:
            self._n = operator.index(n)
        if z is not None:
            self._outputs = (self._as_output(z),)
            if self._outputs[0] is not z:
                operands = replaced(operands, z, self._outputs[0])
        self._bind(*operands)

    @classmethod
    def _gather_extras(cls, ordered: Sequence[float] | None, named: Mapping[str, Any]) -> dict[str, Any]:
        extras, count = {**cls.extra}, 0
        if ordered is not None:
            values = list(ordered)
            if (count := len(values)) > len(extras) + cls._takes_unused_count:
                raise ValueError(f"{cls.__name__} got {count} extra args, but {cls._list_extras()}")
            for place, name in enumerate(extras):
                if place < count:
                    extras[name] = values[place]
        for name in named:
            if name not in extras:
                raise TypeError(f"{cls.__name__} has no argument {name!r}; {cls._list_extras()}")
            if count and name in list(extras)[:count]:
                raise TypeError(f"{cls.__name__} got {name!r} both by name and in extra_args")
            extras[name] = named[name]
        for name in extras:
            if type(value := extras[name]) not in _NUMBERS and value is not REQUIRED:
                extras[name] = as_number(value, f"{name} of {cls.__name__}")
        return extras

    @classmethod
    def _list_extras(cls) -> str:
        return f"its extra args are {', '.join(cls.extra)}" if cls.extra else "it has no extra args"

    if TYPE_CHECKING:  # the extra arguments, which each class makes attributes

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...

    @property
    def extra_args(self) -> list[Any]:
        """The extra arguments in ND4J's order. Each is also an attribute under its own name."""
        return [None if value is REQUIRED else value for value in self._extras.values()]

    @extra_args.setter
    def extra_args(self, values: Sequence[float]) -> None:
        self._extras = self._gather_extras(values, {})

    @property
    def n(self) -> int | None:
        """The number of elements to process: all, unless set. None in a graph that does not know it yet."""
        return self._length() if self._n is None else self._n

    @n.setter
    def n(self, value: int | None) -> None:
        self._n = None if value is None else operator.index(value)

    def _length(self) -> int | None:
        if not self.args:
            return self._outputs[0].size if self._outputs else 0
        return size_of(self.args[0])

    @property
    def _is_partial(self) -> bool:
        return self._n is not None and self._n != self._length()

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data: ``type(op)(*op.args, **op.properties)`` does the same work."""
        settings = {name: value for name, value in self._extras.items() if value is not REQUIRED}
        return {**settings, "n": self._n} if self._is_partial else settings

    def _check(self) -> None:
        name = type(self).__name__
        if len(self.args) not in self._input_counts:
            if not self.args:
                return  # an empty op, to be filled in before it is executed
            wanted = " or ".join(("no input", "x", "x and y", "three inputs")[count] for count in self._input_counts)
            hint = "; the output is given as z=" if len(self.args) > max(self._input_counts) else ""
            raise TypeError(f"{name} takes {wanted}, but got {len(self.args)} input(s){hint}")
        if REQUIRED in self._extras.values():
            key = next(key for key, value in self._extras.items() if value is REQUIRED)
            raise ValueError(f"{name} is missing the extra arg {key!r}; {self._list_extras()}")
        if self._n is not None and self._is_partial:
            self._require_arrays("limited to n elements")
            if not 0 <= self._n <= (self._length() or 0):
                raise ValueError(f"n of {name} is {self._n}, outside the length of its operands, {self._length()}")

    def _checks_numbers(self) -> bool:
        return bool(self.extra) and type(self)._check is not LegacyOp._check

    def _route(self) -> Route | None:
        return None if self._is_partial else self._short_route() or Route()

    def _short_route(self) -> Route | None:
        """A route that does what `forward` would, with less left to decide."""
        return None

    def _check_executable(self) -> None:
        if not self.args and 0 not in self._input_counts:
            raise ValueError(f"this {type(self).__name__} is empty: give it x before executing it")
        super()._check_executable()


class PerElementOp(LegacyOp):
    """An op that makes each element of z apart from the others, so that `n` can leave the later ones alone."""

    def _new_output(self, shape: Any, dtype: Any) -> NDArray:
        like_x = isinstance(self.x, NDArray) and self.x.shape == shape and self.x.ndim > 1
        z: Any = np.empty_like(self.x, dtype) if like_x else super()._new_output(shape, dtype)
        return np.zeros_like(z) if self._is_partial else z

    def _queue(self) -> None:
        if self._n is None or not self._is_partial:
            return super()._queue()
        z = self.z
        result = self._run()[0].reshape(z.shape)
        for block in _leading_blocks(z.shape, self._n):
            z[block] = result[block]


def _leading_blocks(shape: tuple[int, ...], count: int) -> Iterator[tuple[Any, ...]]:
    """The indices of a few blocks that together are the first `count` elements in row-major order."""
    if count == 0:
        return iter(())
    corner = tuple(map(int, np.unravel_index(count, shape)))
    return ((*corner[:axis], slice(stop)) for axis, stop in enumerate(corner) if stop)
