"""The functions of `scipy.special` that come in families of an order or a degree, and a few rarer ones."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ops._core.operands import V, is_literal
from .elementwise import call_special as call
from .special import declare
from .table import implements, operand


def _lowered(factor: V, function: str, n: V, *others: V) -> V:
    """The slope of an orthogonal polynomial is a multiple of one of the degree below."""
    return factor * (n != 0) * call(function, n - 1 + (n == 0), *others)


def _skewed_density(x: V, centre: V, scale: V, skew: V, z: V) -> V:
    t = (x - centre) / scale
    return np.exp(-t * t / 2) * call("erfc", -skew * t / math.sqrt(2)) / (math.sqrt(2 * math.pi) * scale)


def _skewness_slope(x: V, centre: V, scale: V, skew: V, z: V) -> V:
    stretch = 1 + skew * skew
    return -np.exp(-(((x - centre) / scale) ** 2) * stretch / 2) / (math.pi * stretch)


declare({
    "eval_legendre": (None, lambda n, x, z: _lowered(1, "eval_gegenbauer", n, 1.5, x)),
    "eval_chebyt": (None, lambda n, x, z: _lowered(n, "eval_chebyu", n, x)),
    "eval_chebyu": (None, lambda n, x, z: _lowered(2, "eval_gegenbauer", n, 2.0, x)),
    "eval_hermite": (None, lambda n, x, z: _lowered(2 * n, "eval_hermite", n, x)),
    "eval_hermitenorm": (None, lambda n, x, z: _lowered(n, "eval_hermitenorm", n, x)),
    "eval_laguerre": (None, lambda n, x, z: _lowered(-1, "eval_genlaguerre", n, 1.0, x)),
    "eval_genlaguerre": (None, None, lambda n, a, x, z: _lowered(-1, "eval_genlaguerre", n, a + 1, x)),
    "eval_gegenbauer": (None, None, lambda n, a, x, z: _lowered(2 * a, "eval_gegenbauer", n, a + 1, x)),
    "eval_jacobi": (
        None, None, None, lambda n, a, b, x, z: _lowered((n + a + b + 1) / 2, "eval_jacobi", n, a + 1, b + 1, x),
    ),
    "lpmv": (None, None, lambda m, v, x, z: (m * x * z + np.sqrt(1 - x * x) * call("lpmv", m + 1, v, x)) / (x * x - 1)),
    "hyperu": (None, None, lambda a, b, x, z: -a * call("hyperu", a + 1, b + 1, x)),
    "struve": (None, lambda v, x, z: call("struve", v - 1, x) - v * z / x),
    "modstruve": (None, lambda v, x, z: call("modstruve", v - 1, x) - v * z / x),
    "_skewnorm_cdf": (_skewed_density, None, None, _skewness_slope),
    "_log1mexp": lambda x, z: -1 / np.expm1(-x),
    "sindg": lambda x, z: math.pi / 180 * call("cosdg", x),
    "cosdg": lambda x, z: -math.pi / 180 * call("sindg", x),
    "tandg": lambda x, z: math.pi / 180 * (1 + z * z),
})  # fmt: skip


def _declare_spherical(function: str, below: int, above: int) -> None:
    """The slope comes from the orders on either side, and so stays finite at zero. Order 0 needs none below."""

    def slope(n: V, x: V, z: V = None) -> V:
        return (below * n * call(function, abs(n - 1), x) + above * (n + 1) * call(function, n + 1, x)) / (2 * n + 1)

    def spherical(n: Any, z: Any, derivative: bool = False) -> V:
        return slope(n if is_literal(n) else operand(n), z) if derivative else call(function, n, z)

    declare({function: (None, slope)})
    implements(f"scipy.special.{function}")(spherical)


for _kind, _signs in {"j": (1, -1), "y": (1, -1), "i": (1, 1), "k": (-1, -1)}.items():
    _declare_spherical(f"spherical_{_kind}n", *_signs)
