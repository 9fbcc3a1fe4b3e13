"""The base of ND4J's numbered ops: x, y, z, n and extra arguments."""

from __future__ import annotations

import enum
import numbers
import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ..._ndarray import NDArray, adopt
from .forms import Form, is_integer, read_form, without_trailing_none
from .op import Op, Rule
from .operands import Axes, V, as_dimensions, as_shape, held_operand, replaced, shape_of, shapes_agree, size_of
from .routes import Route, bind
from .symbol import Graph, Symbol

_NUMBERS = frozenset({bool, int, float})
# The families that have ND4J's positional forms. In the others, the same places mean other things.
TRANSFORM_FAMILIES = ("transform", "pairwise", "scalar")
# Members that no op's own code uses, so an extra arg may take the name.
_SPARE_NAMES = ("arg", "init")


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

    Transforms, pairwise ops and scalar ops also take ND4J's positional forms: ``(x, z, n)``, ``(x, y, z)`` and
    ``(x, y, z, n)``; and after a graph and its variables, an in-place flag, a shape and extra args.
    """

    # Extra arguments in ND4J's order, with their defaults.
    extra: ClassVar[Mapping[str, Any]] = {}
    # ND4J passes some ops one more extra argument, an element count, which nothing reads.
    _takes_unused_count: ClassVar[bool] = False
    # The numbers of inputs that the op may have.
    _input_counts: ClassVar[tuple[int, ...]] = (1,)

    _extras: Mapping[str, Any] = {}

    def __init_subclass__(cls, **keywords: Any) -> None:
        for name in vars(cls).get("extra", ()):
            if name in dir(LegacyOp) and name not in _SPARE_NAMES:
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
        in_place: bool = False,
        **named: Any,
    ) -> None:
        if x is not None or y is not None:
            if len(operands) != (x is None):
                raise TypeError(f"{type(self).__name__} needs x exactly once, before y")
            operands = (*operands, *(value for value in (x, y) if value is not None))
        on_ndarray = bool(operands) and type(operands[0]) is NDArray
        if operands and (
            len(operands) not in self._input_counts
            or operands[-1] is None
            or (not on_ndarray and isinstance(operands[0], Graph))
        ):
            operands, z, n, extra_args = self._read_positions(operands, z, n, extra_args)
        if self.extra or named or (extra_args is not None and len(extra_args)):
            self._extras = self._gather_extras(extra_args, named)
        if n is not None:
            self._n = operator.index(n)
        if z is not None:
            self._outputs = (self._as_output(z),)
            if self._outputs[0] is not z:
                operands = replaced(operands, z, self._outputs[0])
        if not (on_ndarray and bind(self, operands)):
            self._bind(*operands)
        if in_place and self.args and not self._in_graph:
            if self._outputs and not self.in_place:
                raise ValueError(f"{type(self).__name__} cannot work in place and also write into another z")
            self.in_place = True

    def _read_positions(self, operands: tuple[Any, ...], z: Any, n: int | None, extra_args: Any) -> tuple[Any, ...]:
        """The inputs, z, n and extra args, from the positional arguments and those three keywords."""
        if self.family not in TRANSFORM_FAMILIES:
            return self._without_graph(without_trailing_none(operands)), z, n, extra_args
        form = read_form(operands, self._input_counts)
        placed = {"z": form.z, "n": form.n, "extra_args": self._positional_extras(form)}
        settings = []
        for (name, by_place), by_name in zip(placed.items(), (z, n, extra_args), strict=True):
            if by_place is not None and by_name is not None:
                raise TypeError(f"{type(self).__name__} got {name} both by position and by name")
            settings.append(by_name if by_place is None else by_place)
        inputs = self._without_graph(form.inputs)
        if form.shape is not None:
            self._expect_shape(form.shape, inputs[0])
        return inputs, *settings

    def _positional_extras(self, form: Form) -> Sequence[float] | None:
        if not form.numbers:
            return form.extra_args or None
        name = type(self).__name__
        if form.extra_args or len(form.numbers) > len(self.extra):
            raise TypeError(f"{name} has no place for the argument {form.numbers[-1]!r}; {self._list_extras()}")
        # Some of ND4J's classes put n before their extra args and some after, so only the types can tell.
        if form.n is not None and (len(form.numbers) < len(self.extra) or any(map(is_integer, form.numbers))):
            raise TypeError(f"{name} cannot tell n from its extra args; name them, or give them all as floats")
        return form.numbers

    def _expect_shape(self, shape: Sequence[int | None], x: Any) -> None:
        if not shapes_agree(as_shape(shape), shape_of(x)):
            raise ValueError(f"{type(self).__name__} was told to expect shape {tuple(shape)}, not {shape_of(x)}")

    def init(self, x: Any, y: Any, z: Any, n: int | None) -> None:
        """Set all the operands at once. Without z the result is a new array, and without n all is processed."""
        self._require_own_operands()
        if x is None and y is not None:
            raise ValueError(f"{type(self).__name__} needs x if it has y")
        if isinstance(x, Symbol) or isinstance(y, Symbol):
            raise TypeError(f"give graph variables to the constructor of {type(self).__name__}")
        inputs = without_trailing_none((x, y))
        args, count = tuple(map(held_operand, inputs)), None if n is None else operator.index(n)
        self.z = next((held for given, held in zip(inputs, args, strict=True) if given is z), z)
        self.args, self._n = args, count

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

    def _setting_names(self) -> Collection[str]:
        return {**self.properties, **self.extra, "n": None}

    def _with_settings(self, changes: dict[str, Any]) -> Op:
        changed: Any = super()._with_settings(changes)
        changed.n = changes.get("n", self._n)  # `properties` leaves out one that covers everything
        return changed

    def _set_dimensions(self, dimensions: Axes) -> None:
        axes = as_dimensions(dimensions)
        if axes == self.dimensions or "dimensions" not in self.properties:
            return super()._set_dimensions(axes)
        self._require_arrays("given other dimensions")
        before, self.dimensions = self.dimensions, axes
        try:
            self._check()
            if self.args:
                self._check_layout()
        except Exception:
            self.dimensions = before
            raise
        if self._has_run:  # a result along other dimensions is another result
            self._forget_outputs()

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
        elif self._n is not None and self._in_graph:  # so that a gradient need not ask its values for their size
            self._n = None

    def _unlimited(self, args: Sequence[V], outputs: Sequence[V]) -> Self:
        """A twin that processes all of `args`."""
        twin = self._rebound(args, outputs, self._wanted)
        twin._n = None
        return twin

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

    def _processed(self) -> NDArray:
        """The mask of the elements of z that `n` takes in."""
        shape: Any = self.calculate_output_shape()[0]
        return adopt(np.arange(self._length() or 0).reshape(shape) < self._count_processed())

    def _diff_within_n(self, rule: Rule, grads: list[V]) -> list[V]:
        if not self._is_partial:
            return rule(self, grads)
        mask = self._processed().reshape(self.z.shape)
        found = rule(self._unlimited(self.args, self._outputs), [self.f.where(mask, grads[0], 0)])
        # Once more, since an element that was left out may have an infinite slope.
        return [self.f.where(mask, grad, 0) if getattr(grad, "shape", None) == mask.shape else grad for grad in found]


def _leading_blocks(shape: tuple[int, ...], count: int) -> Iterator[tuple[Any, ...]]:
    """The indices of a few blocks that together are the first `count` elements in row-major order."""
    if count == 0:
        return iter(())
    corner = tuple(map(int, np.unravel_index(count, shape)))
    return ((*corner[:axis], slice(stop)) for axis, stop in enumerate(corner) if stop)
