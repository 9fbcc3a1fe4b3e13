"""The four elementwise families. They differ in where the second operand comes from, not in their formulas."""

from __future__ import annotations

import enum
import functools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from ..._ndarray import NDArray, apply_kernel, asarray
from ..._ndarray.indarray.conditions import Condition
from ..._ndarray.numpy_api.elementwise import kernel_opcode
from .forms import is_variable, read_form
from .layout import aligned_shape
from .legacy import PerElementOp, as_number
from .op import Op, OpType
from .operands import (
    Axes,
    Shape,
    V,
    as_array,
    as_dimensions,
    as_operand,
    broadcast_shapes,
    in_one_batch,
    is_literal,
    kinds_of,
    promoted,
    result_dtype,
    shape_of,
    working_dtype,
)
from .routes import Call, Map, Route, bind
from .symbol import Graph, Symbol


class DtypeRule(enum.Enum):
    """The dtype kinds for which a kernel has loops."""

    FLOATING = "f"
    NUMERIC = "fiu"
    INTEGER = "iu"
    BITS = "iub"
    ANY = "fiub"
    BOOLEAN = "b"


FLOATING, NUMERIC, INTEGER, BITS, ANY, BOOLEAN = DtypeRule
_BOOL = np.dtype(bool)


class ElementwiseOp(PerElementOp):
    """An op that makes each element of z from the matching elements of its operands.

    A class says what it computes with a `ufunc`, a `kernel` (or both), or `compose`.
    """

    kernel: ClassVar[str | Mapping[str, str] | None] = None
    dtype_rule: ClassVar[DtypeRule] = FLOATING
    ufunc: ClassVar[np.ufunc | None] = None
    # The op as NumPy code over NDArrays, which fuses. It takes the operands, then the extra arguments.
    compose: ClassVar[Callable[..., Any]]
    # NumPy code equal to the kernel, for the tests.
    reference: ClassVar[Callable[..., Any]]
    # The formula gives bools. ND4J's classes cast them to their operands' type, unless `keeps_bool`.
    predicate: ClassVar[bool] = False
    keeps_bool: ClassVar[bool] = False
    # The slope is zero wherever there is one.
    piecewise_constant: ClassVar[bool] = False
    # The name under which nd4jpy offers the op as a function.
    function: ClassVar[str | None] = None
    _kernel_extras: ClassVar[tuple[int, ...]] = ()
    _is_plain = True

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.function = vars(cls).get("function")
        if cls.kernel is not None:
            words = set(
                re.findall(r"\w+", cls.kernel if isinstance(cls.kernel, str) else " ".join(cls.kernel.values()))
            )
            cls._kernel_extras = tuple(place for place, name in enumerate(cls.extra) if name in words)

    @classmethod
    def _routed_ufunc(cls) -> np.ufunc | None:
        if cls.predicate:
            return cls.ufunc if cls.keeps_bool else None
        return vars(cls).get("ufunc")

    @classmethod
    def _dtype(cls, operands: tuple[V, ...], extras: tuple[Any, ...]) -> np.dtype | None:
        """The dtype of the result."""
        return cls._dtype_for(len(operands), *kinds_of(operands), *map(type, extras))

    @classmethod
    @functools.lru_cache(maxsize=1024, typed=True)  # typed, as a dtype equals the Python type that it was made from
    def _dtype_for(cls, count: int, *kinds: Any) -> np.dtype | None:
        """`_dtype`, from the kinds of `count` operands and then of the extra arguments."""
        dtype = promoted(*kinds[:count])
        if dtype is None or cls.keeps_bool:
            return _BOOL if cls.keeps_bool else None
        if cls.ufunc is not None:
            if cls.predicate:
                return dtype
            return cls.ufunc.resolve_dtypes((*(_BOOL if kind is bool else kind for kind in kinds[:count]), None))[-1]
        if dtype.kind == "c" and cls.dtype_rule is not ANY:
            raise TypeError(f"{cls.__name__} is defined for real numbers, not {dtype}")
        if len(kinds) > count and not cls.predicate:
            dtype = np.result_type(dtype, *(kind() for kind in kinds[count:]))
        return dtype if dtype.kind in cls.dtype_rule.value + "c" else np.dtype(np.float64)

    @classmethod
    def _evaluate(cls, operands: tuple[V, ...], extras: tuple[Any, ...] = ()) -> NDArray:
        """Queue the op on arrays and Python numbers."""
        if type(operands[0]) is not NDArray and all(map(is_literal, operands)):
            operands = (asarray(operands[0]), *operands[1:])
        if cls.ufunc is not None and (cls.keeps_bool or not cls.predicate):
            return cls.ufunc(*operands)
        dtype: Any = cls._dtype(operands, extras)
        if cls.ufunc is not None:
            result = cls.ufunc(*operands)
        elif cls.kernel is not None:
            if dtype.itemsize > 8:
                raise TypeError(f"{cls.__name__} has no kernel for {dtype}")
            named = [extras[place] for place in cls._kernel_extras]
            result = apply_kernel(cls.family, cls.op_num, (*operands, *named), dtype)
        else:
            working = working_dtype(dtype)
            result = cls.compose(*(v if is_literal(v) else v.astype(working, copy=False) for v in operands), *extras)
        return result if result.dtype == dtype else result.astype(dtype)

    @classmethod
    def _has_own_evaluate(cls) -> bool:
        return cls._evaluate.__func__ is not ElementwiseOp._evaluate.__func__  # type: ignore[attr-defined]

    @classmethod
    def _map(cls, operands: tuple[V, ...], extras: tuple[Any, ...] = ()) -> Map | None:
        """`_evaluate` for operands of these kinds, if it comes to one ufunc or kernel."""
        if cls._has_own_evaluate():
            return None
        dtype = cls._dtype(operands, extras)
        if cls.ufunc is not None:
            return Map(cls.ufunc, dtype)
        if cls.kernel is None:
            return None
        names = tuple(list(cls.extra)[place] for place in cls._kernel_extras)
        opcode = kernel_opcode(cls.family, cls.op_num, len(operands) + len(names), dtype)
        return None if opcode is None else Map(opcode, dtype, names)

    def _forward_ufunc(self) -> np.ufunc | None:
        is_own = type(self).forward is not ElementwiseOp.forward or self._has_own_evaluate()
        return None if is_own or (self.predicate and not self.keeps_bool) else self.ufunc

    def _own_map(self) -> Map | None:
        if type(self).forward is not ElementwiseOp.forward:
            return None
        return self._map(self.args, tuple(self._extras.values()))

    def _short_route(self) -> Route | None:
        route = self._own_map()
        if route is None:
            return self._composed_route()
        route.fits_z = self._fits_z()
        return route

    def _composed_route(self) -> Call | None:
        """`compose` itself, if `_evaluate` would call it on the operands as they are."""
        cls = type(self)
        if cls.forward is not ElementwiseOp.forward or cls._has_own_evaluate() or cls.ufunc or cls.kernel:
            return None
        dtype: Any = self.calculate_output_data_types()[0]
        as_they_are = all(is_literal(value) or value.dtype == working_dtype(dtype) for value in self.args)
        return Call(cls.compose, dtype=dtype) if as_they_are else None

    @classmethod
    def apply(cls, *operands: Any, **extras: Any) -> V:
        """The op's result at once: queued for arrays, with no op object, and a new node for graph variables."""
        for value in operands:
            if type(value) is not NDArray:
                operands = tuple(map(as_operand, operands))
                if any(isinstance(value, Symbol) for value in operands):
                    return cls(*operands, **extras).z
                break
        else:
            if cls.ufunc is not None and (cls.keeps_bool or not cls.predicate):
                return cls.ufunc(*operands)
        numbers = tuple(cls._gather_extras(None, extras).values()) if cls.extra else ()
        return in_one_batch(operands, cls._evaluate, operands, numbers)

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operands, changing neither them nor the op."""
        return [self._evaluate(inputs, tuple(self._extras.values()))]

    def calculate_output_shape(self) -> list[Shape]:
        """The broadcast shape of the operands."""
        return [broadcast_shapes(*map(shape_of, self.args)) if len(self.args) > 1 else shape_of(self.x)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of z."""
        return [self._dtype(self.args, tuple(self._extras.values()))]

    def _length(self) -> int | None:
        if len(self.args) < 2:
            return super()._length()
        shape: Any = self.calculate_output_shape()[0]
        return None if shape is None or None in shape else math.prod(shape)

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of each input, given that of the output."""
        if self.keeps_bool:
            return [None] * len(self.args)
        if self.predicate or self.piecewise_constant:
            return [self.f.zeros_like(grads[0])] * len(self.args)
        return super().do_diff(grads)


def _new_by_y(cls: Any, *operands: Any, **keywords: Any) -> Any:
    may_have_y = cls.with_y is not None and (len(operands) > 1 or "x" in keywords or "y" in keywords)
    return cls.with_y(*operands, **keywords) if may_have_y and _has_y(operands, keywords) else object.__new__(cls)


def _has_y(operands: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    if len(operands) == 2 and not isinstance(operands[0], Graph):  # the usual form, spared the general reading
        return operands[1] is not None and not isinstance(operands[1], Condition)
    named = [keywords[name] for name in ("x", "y") if keywords.get(name) is not None]
    return read_form((*(value for value in operands if not isinstance(value, Condition)), *named), (1, 2)).has_y


class TransformOp(ElementwiseOp):
    """z = op(x). A class gives its gradient as `_grad`."""

    family = "transform"
    op_type = OpType.TRANSFORM
    # ND4J shares a few classes between two families, and sends them to the pairwise one when they have a y.
    with_y: ClassVar[type[PairwiseOp] | None] = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.with_y is not None and cls.__new__ is object.__new__:  # the others are spared the call
            cls.__new__ = staticmethod(_new_by_y)  # type: ignore[assignment, method-assign]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x, given that of the output."""
        return super().do_diff(grads) if self.predicate or self.piecewise_constant else [self._grad(grads[0])]

    def _grad(self, grad: V) -> V:
        return Op.do_diff(self, [grad])


class PairwiseOp(ElementwiseOp):
    """z = op(x, y), with NumPy's broadcasting. A class gives its gradient as `_grad_x` and `_grad_y`."""

    family = "pairwise"
    op_type = OpType.PAIRWISE
    _input_counts: ClassVar[tuple[int, ...]] = (2,)

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradients of x and y, given that of the output."""
        if self.predicate or self.piecewise_constant:
            return super().do_diff(grads)
        return [self._grad_x(grads[0]) if self._wants(0) else None, self._grad_y(grads[0]) if self._wants(1) else None]

    def _grad_x(self, grad: V) -> V:
        return Op.do_diff(self, [grad])

    def _grad_y(self, grad: V) -> V:
        return Op.do_diff(self, [grad])

    def _typed(self, value: V) -> V:
        """An operand in z's dtype, so that a function of it alone is neither wider nor narrower than z."""
        dtype = self.z.dtype
        return value if dtype is None or getattr(value, "dtype", None) is dtype else self.f.cast(value, dtype)


class _SharedFormulaOp(ElementwiseOp):
    """A form of the pairwise op named by `formula`."""

    formula: ClassVar[type[PairwiseOp]]
    _imports = False

    def __init_subclass__(cls, **keywords: Any) -> None:
        if "formula" in vars(cls):
            keywords = {"onnx": cls.formula.onnx_names, "tf": cls.formula.tensorflow_names, **keywords}
        super().__init_subclass__(**keywords)

    def _formula_diff(self, y: V, grads: list[V], wanted: tuple[bool, bool]) -> list[V]:
        return object.__new__(self.formula)._rebound((self.x, y), [self.z], wanted).do_diff(grads)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, np.number)) or (isinstance(value, (NDArray, np.ndarray)) and not value.ndim)


def _split_scalar(operands: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """The scalar and the other arguments. It follows the variable in a graph form, and ends an array form."""
    place = 2 if isinstance(operands[0], Graph) else 1 if is_variable(operands[0]) else len(operands) - 1
    if place < len(operands) and _is_number(operands[place]):
        return operands[place], (*operands[:place], *operands[place + 1 :])
    return None, operands


class ScalarOp(_SharedFormulaOp):
    """z = op(x, scalar): ``Cls(x, scalar=2.0)``. The scalar takes the float type of x.

    It may also be a one-element NDArray, such as the z of a reduction, which is read when the op runs.
    ND4J's forms ``(x, scalar)``, ``(x, None, z, n, scalar)`` and ``(graph, variable, scalar, in_place)`` work too.
    """

    family = "scalar"
    op_type = OpType.SCALAR
    _scalar: Any = None

    def __init__(self, *operands: Any, scalar: Any = None, **keywords: Any) -> None:
        if scalar is None and len(operands) == 2 and _is_number(operands[1]):
            scalar, operands = operands[1], operands[:1]
        elif scalar is None and len(operands) > 2:
            scalar, operands = _split_scalar(operands)
        if type(scalar) is float or type(scalar) is int:  # spared the setter's call
            self._scalar = scalar
        else:
            self.scalar = scalar
        if keywords or not bind(self, operands):
            super().__init__(*operands, **keywords)

    @property
    def scalar(self) -> Any:
        """The second operand."""
        return self._scalar

    @scalar.setter
    def scalar(self, value: Any) -> None:
        as_given = value is None or type(value) is float or (isinstance(value, NDArray) and value.size == 1)
        self._scalar = value if as_given else as_number(value, f"scalar of {type(self).__name__}")

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data but for a scalar that is an array."""
        return {"scalar": self._scalar, **super().properties}

    def _check(self) -> None:
        if self.args and self._scalar is None:
            raise TypeError(f"{type(self).__name__} needs a scalar: {type(self).__name__}(x, scalar=...)")
        if isinstance(self._scalar, NDArray) and self._in_graph:  # a graph keeps the value that it has now
            self._scalar = self._scalar.item()
        super()._check()

    def _second(self, x: V) -> V:
        if not isinstance(self._scalar, NDArray):
            return self._scalar
        value = self._scalar.reshape(())
        dtype = result_dtype(x)
        return value.astype(dtype, copy=False) if dtype is not None and dtype.kind == "f" else value

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operand, changing neither them nor the op."""
        return [self.formula._evaluate((inputs[0], self._second(inputs[0])))]

    def _own_map(self) -> Map | None:
        return self.formula._map((self.x, self._scalar))

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of z."""
        return [self.formula._dtype((self.x, self._second(self.x)), ())]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x, given that of the output."""
        return self._formula_diff(self._second(self.x), grads, (True, False))[:1]


class BroadcastOp(_SharedFormulaOp):
    """z = op(x, y) for each slice of x that spans `dimensions`: for a matrix and ``[1]``, y is a row.

    Without `dimensions`, y must broadcast to x by NumPy's rule.
    """

    family = "broadcast"
    op_type = OpType.BROADCAST
    _input_counts: ClassVar[tuple[int, ...]] = (2,)

    def __init__(self, *operands: Any, dimensions: Axes = None, **keywords: Any) -> None:
        self.dimensions = as_dimensions(dimensions)
        if keywords or not bind(self, operands):
            super().__init__(*operands, **keywords)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        return {"dimensions": None if self.dimensions is None else list(self.dimensions), **super().properties}

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operands, changing neither them nor the op."""
        x, y = inputs
        shape = self._y_shape(shape_of(x), shape_of(y))
        return [self.formula._evaluate((x, y if shape == shape_of(y) or is_literal(y) else y.reshape(shape)))]

    def _own_map(self) -> Map | None:
        x, y = self.args
        route = self.formula._map((x, y))
        shape: Any = self._y_shape(x.shape, shape_of(y))
        if route is not None and not is_literal(y) and shape != y.shape:
            route.y_shape = shape
        return route

    def _y_shape(self, x: Shape, y: Shape) -> Shape:
        if self.dimensions is not None:
            return aligned_shape(y, x, self.dimensions)
        both = broadcast_shapes(x, y)
        if x is not None and both is not None and None not in x + both and both != x:
            raise ValueError(f"y of shape {y} does not broadcast to x of shape {x}")
        return y

    def calculate_output_shape(self) -> list[Shape]:
        """The shape of x."""
        self._y_shape(shape_of(self.x), shape_of(self.y))
        return [shape_of(self.x)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of z."""
        return [self.formula._dtype(self.args, ())]

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradients of x and y, given that of the output."""
        wanted = (self._wants(0), self._wants(1))
        if self.dimensions is None or is_literal(self.y):
            return self._formula_diff(self.y, grads, wanted)
        y = self.f.align(self.y, as_array(self.x), self.dimensions)
        grad_x, grad_y = self._formula_diff(y, grads, wanted)
        return [grad_x, None if grad_y is None else self.f.reshape_as(self.f.sum_like(grad_y, y), self.y)]
