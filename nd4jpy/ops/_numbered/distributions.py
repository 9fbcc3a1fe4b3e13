"""Random ops that fill z from a distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..._ndarray import NDArray, adopt
from ..._ndarray.factories import choice
from .._core.legacy import REQUIRED
from .._core.op import without_graph
from .._core.operands import (
    Shape,
    V,
    as_array,
    as_axes,
    broadcast_shapes,
    dtype_of,
    float_dtype,
    is_known,
    shape_of,
)
from .._core.random import RandomOp, draw_dtype
from .._core.symbol import Graph

__all__ = [
    "BernoulliDistribution",
    "BinomialDistribution",
    "BinomialDistributionEx",
    "Choice",
    "ExponentialDistribution",
    "GaussianDistribution",
    "Linspace",
    "LogNormalDistribution",
    "TruncatedNormalDistribution",
    "UniformDistribution",
]


class _Filling(RandomOp):
    """An op that fills z. Its shape and dtype come from z, or from `shape` and `dtype`, or else from x."""

    _input_counts: ClassVar[tuple[int, ...]] = (0, 1)

    def __init__(self, *operands: Any, shape: Any = None, dtype: Any = None, **keywords: Any) -> None:
        self.shape, self.dtype = as_axes(shape), None if dtype is None else np.dtype(dtype)
        if keywords.get("z") is not None and keywords.get("y") is keywords["z"]:
            del keywords["y"]  # ND4J passes z for a y that is not there
        if len(operands) > 1 and operands[-1] is keywords.get("z"):
            operands = operands[:-1]
        if keywords.get("y") is not None and keywords.get("x") is None and not without_graph(operands):
            keywords["x"] = keywords["y"]
        if len(operands) == 1 and isinstance(operands[0], Graph) and self.shape is not None:
            operands = (*operands, np.zeros(()))  # a node needs an input to belong to its graph by
        if not operands and keywords.get("x") is None and self.shape is None and keywords.get("n") is not None:
            self.shape = as_axes(keywords["n"])
        super().__init__(*operands, **keywords)

    def _as_output(self, value: Any) -> NDArray:
        z = super()._as_output(value)
        self.shape, self.dtype = z.shape, float_dtype(z.dtype)
        return z

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        layout = {"shape": None if self.shape is None else list(self.shape), "dtype": getattr(self.dtype, "name", None)}
        return super().properties | {name: value for name, value in layout.items() if value is not None}

    @property
    def outputs(self) -> list[V]:
        """All the outputs."""
        if not self._outputs and not self.args and self.shape is not None:
            self._outputs = [self._new_output(self.shape, self._dtype(()))]
        return super().outputs

    def _length(self) -> int | None:
        shape: Any = self._shape(self.args) if self.args or self.shape is not None else (0,)
        return math.prod(shape) if is_known(shape) else None

    def _shape(self, inputs: Sequence[V]) -> Shape:
        if self.shape is None and not inputs:
            raise ValueError(f"{type(self).__name__} needs z, a shape, or an x to take the shape from")
        if self.shape is not None and min(self.shape, default=0) < 0:
            raise ValueError(f"{type(self).__name__} cannot fill the shape {self.shape}")
        return shape_of(inputs[0]) if self.shape is None else self.shape

    def _dtype(self, inputs: Sequence[V]) -> Any:
        dtype = self.dtype if self.dtype is not None else dtype_of(inputs[0]) if inputs else np.dtype(np.float64)
        if dtype is not None and (dtype.kind == "c" or (self.dtype is not None and dtype.kind != "f")):
            raise TypeError(f"{type(self).__name__} gives floating-point numbers, not {dtype}")
        return None if dtype is None else float_dtype(dtype)

    def calculate_output_shape(self) -> list[Shape]:
        return [self._shape(self.args)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        return [self._dtype(self.args)]

    def forward(self, *inputs: V) -> list[NDArray]:
        dtype = self._dtype(inputs)
        values = self._draw(self._shape(inputs), dtype, *inputs)
        return [(values if isinstance(values, NDArray) else adopt(np.asarray(values))).astype(dtype, copy=False)]

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        raise NotImplementedError

    def _per_element(self, values: V, shape: tuple[int, ...]) -> NDArray:
        """A parameter's array, checked against z's shape."""
        values = as_array(values)
        if values.size == math.prod(shape) and [n for n in values.shape if n != 1] == [n for n in shape if n != 1]:
            return values.reshape(shape)
        if broadcast_shapes(values.shape, shape) != shape:
            raise ValueError(f"{type(self).__name__} cannot spread parameters of shape {values.shape} over {shape}")
        return values

    def _chances(self, values: V) -> np.ndarray:
        chances = np.array(values, np.float64)
        self._require(((chances >= 0) & (chances <= 1)).all(), "an array of probabilities from 0 to 1")
        return chances


class _FromExtras(_Filling):
    """An op whose x gives nothing but a shape."""

    def do_diff(self, grads: list[V]) -> list[V]:
        return [None] * len(self.args)


class UniformDistribution(_FromExtras, num=0, name="distribution_uniform", onnx="RandomUniform", tf="RandomUniform"):
    """Uniform values in [from_, to)."""

    extra = {"from_": 0.0, "to": 1.0}

    def _check_extras(self) -> None:
        self._require(math.isfinite(self.to - self.from_), "finite bounds")

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        draws = adopt(self._generator().random(shape, draw_dtype(dtype)))
        if (self.from_, self.to) == (0, 1) and draws.dtype == dtype:
            return draws
        last = np.nextafter(dtype.type(self.to), dtype.type(self.from_))  # rounding can reach the open end
        limit = np.minimum if self.from_ <= self.to else np.maximum
        return limit((self.from_ + draws * (self.to - self.from_)).astype(dtype, copy=False), last)


class ExponentialDistribution(_FromExtras, num=13, name="distribution_exponential"):
    """Exponentially distributed values with the rate `lambda_`."""

    extra = {"lambda_": REQUIRED}

    def _check_extras(self) -> None:
        self._require(self.lambda_ > 0, "a rate above 0")

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        return adopt(self._generator().standard_exponential(shape, draw_dtype(dtype))) / self.lambda_


class Linspace(_FromExtras, num=4, name="linspace", tf="LinSpace"):
    """Evenly spaced values from `from_` to `to`, both included. Nothing about it is random but its family."""

    extra = {"from_": REQUIRED, "to": REQUIRED}

    def _check_extras(self) -> None:
        self._require(math.isfinite(self.to - self.from_), "finite ends")

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        if self._is_partial:
            return np.resize(np.linspace(self.from_, self.to, self.n or 0), shape)
        return np.linspace(self.from_, self.to, math.prod(shape)).reshape(shape)


class GaussianDistribution(
    _Filling, num=6, name="distribution_gaussian", onnx="RandomNormal", tf="RandomStandardNormal"
):
    """Normally distributed values. An array y gives a mean for each element, and receives the gradient."""

    extra = {"mean": 0.0, "stddev": 1.0}
    _input_counts = (0, 1, 2)

    def _standard(self, shape: Any, dtype: np.dtype) -> np.ndarray:
        return self._generator().standard_normal(shape, draw_dtype(dtype))

    def _check_extras(self) -> None:
        self._require(self.stddev >= 0, "a stddev of at least 0")

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        mean = self._per_element(inputs[1], shape) if len(inputs) > 1 else self.mean
        return mean + self.stddev * adopt(self._standard(shape, dtype))

    def do_diff(self, grads: list[V]) -> list[V]:
        if len(self.args) < 2:
            return [None] * len(self.args)
        same_size = self.y.size is not None and self.y.size == self.z.size
        return [None, self.f.reshape_as(grads[0], self.y) if same_size else grads[0]]


class LogNormalDistribution(GaussianDistribution, num=10, name="distribution_lognormal"):
    """e to the power of `GaussianDistribution`'s values."""

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        return np.exp(super()._draw(shape, dtype, *inputs))

    def do_diff(self, grads: list[V]) -> list[V]:
        return super().do_diff([grads[0] * self.z])


class TruncatedNormalDistribution(GaussianDistribution, num=11, name="distribution_truncated", tf="TruncatedNormal"):
    """`GaussianDistribution`'s values, each drawn again until it is within two standard deviations of its mean."""

    def _standard(self, shape: Any, dtype: np.dtype) -> np.ndarray:
        generator = self._generator()
        values = generator.standard_normal(math.prod(shape), draw_dtype(dtype))
        outside = np.flatnonzero(np.abs(values) > 2)
        while outside.size:
            values[outside] = generator.standard_normal(outside.size, values.dtype)
            outside = outside[np.abs(values[outside]) > 2]
        return values.reshape(shape)


class BernoulliDistribution(_Filling, num=7, name="distribution_bernoulli", onnx="Bernoulli"):
    """1 with the probability `prob`, and otherwise 0. An array x gives a probability for each element instead."""

    extra = {"prob": REQUIRED}
    _probabilities = ("prob",)

    def __init__(self, *operands: Any, **keywords: Any) -> None:
        if len(operands) == 1 and isinstance(operands[0], Graph) and keywords.get("x") is None:
            prob = self._gather_extras(keywords.get("extra_args"), {k: v for k, v in keywords.items() if k == "prob"})
            if prob["prob"] is not REQUIRED:
                operands = (*operands, np.array(float(prob["prob"])))
        super().__init__(*operands, **keywords)

    def _bind(self, *operands: Any) -> None:
        if self._extras["prob"] is REQUIRED and operands:
            self.prob = 0.0  # ND4J's filler
        elif operands and self._outputs and operands[0] is self._outputs[0]:
            operands = ()  # z itself, to be filled by `prob`
        super()._bind(*operands)

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        chances = self._chances(self._per_element(inputs[0], shape)) if inputs else self.prob
        return self._generator().random(shape) < chances


class _Counting(_Filling):
    extra = {"trials": REQUIRED, "probability": REQUIRED}
    _probabilities = ("probability",)
    _input_counts = (0, 1, 2)

    def _bind(self, *operands: Any) -> None:
        if self._extras["probability"] is REQUIRED and len(operands) == 2:
            self.probability = 0.0  # ND4J's filler
        super()._bind(*operands)

    def _check_extras(self) -> None:
        self._require(self.trials >= 0 and self.trials % 1 == 0, "a whole number of trials")

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        if len(inputs) < 2:
            return self._generator().binomial(int(self.trials), self.probability, shape)
        return self._count(shape, inputs[1])

    def _count(self, shape: Any, y: V) -> Any:
        raise NotImplementedError


class BinomialDistribution(_Counting, num=8, name="distribution_binomial"):
    """The number of successes in so many `trials`. An array y gives a probability for each trial."""

    def _count(self, shape: Any, y: V) -> Any:
        chances = self._chances(y)
        self._require(chances.size == self.trials, f"one probability in y for each trial, not {chances.size}")
        generator, successes = self._generator(), np.zeros(shape, np.int64)
        for chance, trials in zip(*np.unique(chances, return_counts=True), strict=True):
            successes += generator.binomial(trials, chance, shape)
        return successes


class BinomialDistributionEx(_Counting, num=9, name="distribution_binomial_ex"):
    """The number of successes in so many `trials`. An array y gives a probability for each element."""

    def _count(self, shape: Any, y: V) -> Any:
        chances = self._chances(self._per_element(y, shape))
        return self._generator().binomial(int(self.trials), chances, shape)


class Choice(_Filling, num=5, name="choice"):
    """Elements of x, drawn with replacement by the probabilities y. The last takes whatever probability is left."""

    _input_counts = (2,)
    _takes_unused_count = True

    def _draw(self, shape: Any, dtype: np.dtype, *inputs: V) -> Any:
        return choice(inputs[0], inputs[1], shape, seed=self._generator())
