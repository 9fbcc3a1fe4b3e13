"""The functions of `scipy.special`: formulas in ops for some, and for the others their partial derivatives."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops._core.operands import V, is_literal
from ...ops._core.symbol import functions as f
from .complexes import is_complex
from .elementwise import call_special as _call
from .elementwise import slopes
from .shape_slopes import beta_shape_slope, freedom_slope, gamma_shape_slope, order_slope
from .table import Unsupported, dtype_of, implements, operand, rank, values

_ROOT_PI, _ROOT_TWO, _ROOT_TWO_PI = math.sqrt(math.pi), math.sqrt(2), math.sqrt(2 * math.pi)
# Taylor series at zero.
_ELLIPK_SLOPE = [math.pi / 2 * n * (math.comb(2 * n, n) / 4**n) ** 2 for n in range(1, 17)]
_ELLIPE_SLOPE = [term / (1 - 2 * n) for n, term in enumerate(_ELLIPK_SLOPE, 1)]
_psi = functools.partial(_call, "psi")


def _ratio(top: V, bottom: V, limit: Any) -> V:
    """A quotient that tends to `limit` where its denominator is zero."""
    return f().where(bottom == 0, limit, top / f().where(bottom == 0, 1, bottom))


def _times_unless_zero(x: V, function: Callable[[V], V], y: V, harmless: float) -> V:
    """x * function(y), which is 0 where x is 0 even if the function is infinite or undefined there."""
    return x * function(f().where((x == 0) & (y == y) & ~np.isfinite(function(y)), harmless, y))


def _xlogy(x: V, y: V) -> V:
    return _times_unless_zero(x, np.log, y, 1.0)


def _xlog1py(x: V, y: V) -> V:
    return _times_unless_zero(x, np.log1p, y, 0.0)


def _rel_entr(x: V, y: V) -> V:
    inside = (x > 0) & (y > 0)
    edge = f().where(np.isnan(x + y), x + y, f().where((x == 0) & (y >= 0), 0.0 * x, np.inf))
    return f().where(inside, x * np.log(f().where(inside, x, 1.0) / f().where(inside, y, 1.0)), edge)


def _near_zero(x: V, coefficients: list[float], formula: Callable[[V], V]) -> V:
    """`formula`, or its Taylor series where its terms would cancel."""
    is_near = abs(x) < 0.1
    small = f().where(is_near, x, 0.0)
    series = functools.reduce(lambda total, term: total * small + term, coefficients[::-1])
    return f().where(is_near, series, formula(f().where(is_near, 1.0, x)))


def _exprel_slope(x: V) -> V:
    series = [(k + 1) / math.factorial(k + 2) for k in range(10)]
    return _near_zero(x, series, lambda t: (np.exp(t) - np.expm1(t) / t) / t)


def _inverse_boxcox_slope(y: V, power: V) -> V:
    """Of log1p(y * power) / power, in the power."""
    series = [(-1) ** (k + 1) * (k + 1) / (k + 2) for k in range(16)]
    return y * y * _near_zero(y * power, series, lambda t: (t / (1 + t) - np.log1p(t)) / (t * t))


def _gamma_density(a: V, x: V) -> V:
    """Zero for a negative x, which `scipy.stats` passes in branches that it then leaves out."""
    inside = f().where(x < 0, 1, x)
    return f().where(x < 0, 0, np.exp(_xlogy(a - 1, inside) - inside - _call("gammaln", a)))


def _beta_density(a: V, b: V, x: V) -> V:
    return np.exp(_xlogy(a - 1, x) + _xlog1py(b - 1, -x) - _call("betaln", a, b))


def _student_density(df: V, t: V) -> V:
    return np.exp(-(df + 1) / 2 * np.log1p(t * t / df) - _call("betaln", df / 2, 0.5)) / np.sqrt(df)


def _snedecor_density(m: V, n: V, x: V) -> V:
    return _beta_density(m / 2, n / 2, m * x / (m * x + n)) * m * n / (m * x + n) ** 2


def _snedecor_slope(place: int, m: V, n: V, x: V) -> V:
    through_x = _snedecor_density(m, n, x) * x * (-1 / n if place else 1 / m)
    return beta_shape_slope(place, m / 2, n / 2, m * x / (m * x + n)) / 2 + through_x


def _binomial_step(k: V, n: V, p: V) -> V:
    """How fast the chance of more than k successes grows with p."""
    k = np.floor(k)
    inside = (k >= 0) & (k < n)
    return f().where(inside, _beta_density(f().where(inside, k + 1, 1), f().where(inside, n - k, 1), p), 0)


def _rgamma_slope(x: V, z: V) -> V:
    """The reflection formula takes over on the left, where the poles of psi meet the zeros of the function."""
    is_left = x < 0.5
    mirror, angle = f().where(is_left, 1 - x, x), math.pi * x
    reflected = _call("gamma", mirror) * (np.cos(angle) - np.sin(angle) * _psi(mirror) / math.pi)
    return f().where(is_left, reflected, -z * _psi(mirror))


def _voigt_slope(place: int, x: V, sigma: V, gamma: V, z: V) -> V:
    """With no Gaussian width the profile is Cauchy's."""
    is_cauchy = operand(sigma) == 0
    width = f().where(is_cauchy, 1.0, sigma)
    point = (x + 1j * gamma) / (width * _ROOT_TWO)
    slope = (2j / _ROOT_PI - 2 * point * _call("wofz", point)) / (2 * _ROOT_PI * width * width)
    if place == 1:
        return f().where(is_cauchy, 0, -_ROOT_TWO * np.real(point * slope) - z / width)
    spread = math.pi * f().where(is_cauchy, x * x + gamma * gamma, 1.0) ** 2
    cauchy, general = (x * x - gamma * gamma, -np.imag(slope)) if place else (-2 * x * gamma, np.real(slope))
    return f().where(is_cauchy, cauchy / spread, general)


def _by_neighbours(name: str, before: float, after: float, own: Callable[[V], Any] | None = None) -> tuple[Any, ...]:
    """A Bessel function's slope in x, from the orders on either side. `own` is the slope of its scale's logarithm."""

    def slope(v: V, x: V, z: V) -> V:
        found = before * _call(name, v - 1, x) + after * _call(name, v + 1, x)
        return found if own is None else found + own(x) * z

    return None, slope


def _negated(partials: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(each and (lambda *args, each=each: -each(*args)) for each in partials)


def _elliptic_root(phi: V, m: V) -> V:
    return np.sqrt(1 - m * np.sin(phi) ** 2)


def _ellipk_slope(m: V, complement: V, z: V) -> V:
    return _near_zero(m, _ELLIPK_SLOPE, lambda t: (_call("ellipe", m) - complement * z) / (2 * t * complement))


def _in_small_parameter(phi: V, m: V, top: V, first: float, second: float) -> V:
    """top / m. Near zero it is a series in m, with the integrals of the sine's second and fourth powers."""
    is_near, double = abs(m) < 1e-5, np.sin(2 * phi)
    series = first * (2 * phi - double) / 4 + second * m * (12 * phi - 8 * double + np.sin(4 * phi)) / 32
    return f().where(is_near, series, top / f().where(is_near, 1.0, m))


def _ellipkinc_slope(phi: V, m: V, z: V) -> V:
    top = _call("ellipeinc", phi, m) - (1 - m) * z - m * np.sin(2 * phi) / (2 * _elliptic_root(phi, m))
    return _in_small_parameter(phi, m, top / (2 * (1 - m)), 0.5, 0.75)


def _ellipeinc_slope(phi: V, m: V, z: V) -> V:
    return _in_small_parameter(phi, m, (z - _call("ellipkinc", phi, m)) / 2, -0.5, -0.25)


def _spence_slope(x: V) -> V:
    return _near_zero(1 - x, [-1 / n for n in range(1, 17)], lambda t: np.log(x) / t)


# For each argument, a function of the arguments and the results; None where there is no formula.
_SLOPES: dict[str, Any] = {
    "gamma": lambda x, z: z * _psi(x),
    "gammaln": lambda x, z: _psi(x),
    "loggamma": lambda x, z: _psi(x),
    "rgamma": _rgamma_slope,
    "gammasgn": lambda x, z: 0.0,
    "psi": lambda x, z: _call("polygamma", x, order=1),
    "polygamma": lambda x, z, order: _call("polygamma", x, order=order + 1),
    "_zeta": (None, lambda s, q, z: -s * _call("_zeta", s + 1, q)),
    "beta": (lambda a, b, z: z * (_psi(a) - _psi(a + b)), lambda a, b, z: z * (_psi(b) - _psi(a + b))),
    "betaln": (lambda a, b, z: _psi(a) - _psi(a + b), lambda a, b, z: _psi(b) - _psi(a + b)),
    "binom": (lambda n, k, z: z * (_psi(n + 1) - _psi(n - k + 1)), lambda n, k, z: z * (_psi(n - k + 1) - _psi(k + 1))),
    "poch": (lambda x, m, z: z * (_psi(x + m) - _psi(x)), lambda x, m, z: z * _psi(x + m)),
    "gammainc": (lambda a, x, z: gamma_shape_slope(a, x), lambda a, x, z: _gamma_density(a, x)),
    "gammaincinv": (
        lambda a, y, z: -gamma_shape_slope(a, z) / _gamma_density(a, z),
        lambda a, y, z: 1 / _gamma_density(a, z),
    ),
    "betainc": (
        lambda a, b, x, z: beta_shape_slope(0, a, b, x),
        lambda a, b, x, z: beta_shape_slope(1, a, b, x),
        lambda a, b, x, z: _beta_density(a, b, x),
    ),
    "betaincinv": (None, None, lambda a, b, y, z: 1 / _beta_density(a, b, z)),
    # Error functions
    "erf": lambda x, z: 2 / _ROOT_PI * np.exp(-x * x),
    "erfi": lambda x, z: 2 / _ROOT_PI * np.exp(x * x),
    "erfinv": lambda x, z: _ROOT_PI / 2 * np.exp(z * z),
    "erfcx": lambda x, z: 2 * x * z - 2 / _ROOT_PI,
    "ndtri": lambda x, z: _ROOT_TWO_PI * np.exp(z * z / 2),
    "ndtri_exp": lambda x, z: _ROOT_TWO_PI * np.exp(z * z / 2 + x),
    "log_ndtr": lambda x, z: np.exp(-x * x / 2 - z) / _ROOT_TWO_PI,
    "wofz": lambda x, z: 2j / _ROOT_PI - 2 * x * z,
    "dawsn": lambda x, z: 1 - 2 * x * z,
    "voigt_profile": tuple(functools.partial(_voigt_slope, place) for place in range(3)),
    "owens_t": (
        lambda h, a, z: -np.exp(-h * h / 2) * _call("erf", a * h / _ROOT_TWO) / (2 * _ROOT_TWO_PI),
        lambda h, a, z: np.exp(-h * h * (1 + a * a) / 2) / (2 * math.pi * (1 + a * a)),
    ),
    "fresnel": lambda x, s, c: (np.sin(math.pi / 2 * x * x), np.cos(math.pi / 2 * x * x)),
    # Bessel functions
    "i0": lambda x, z: _call("i1", x),
    "i1": lambda x, z: _call("i0", x) - _ratio(z, x, 0.5),
    "i0e": lambda x, z: _call("i1e", x) - np.sign(x) * z,
    "i1e": lambda x, z: _call("i0e", x) - _ratio(z, x, 0.5) - np.sign(x) * z,
    "j0": lambda x, z: -_call("j1", x),
    "j1": lambda x, z: _call("j0", x) - _ratio(z, x, 0.5),
    "y0": lambda x, z: -_call("y1", x),
    "y1": lambda x, z: _call("y0", x) - z / x,
    "k0": lambda x, z: -_call("k1", x),
    "k1": lambda x, z: -_call("k0", x) - z / x,
    "k0e": lambda x, z: z - _call("k1e", x),
    "k1e": lambda x, z: z - _call("k0e", x) - z / x,
    **{name: _by_neighbours(name, 0.5, -0.5) for name in ("jv", "yv", "yn", "hankel1", "hankel2")},
    "kn": _by_neighbours("kn", -0.5, -0.5),
    "kv": (order_slope, _by_neighbours("kv", -0.5, -0.5)[1]),
    "iv": _by_neighbours("iv", 0.5, 0.5),
    "ive": _by_neighbours("ive", 0.5, 0.5, lambda x: -np.sign(x)),
    "kve": (order_slope, _by_neighbours("kve", -0.5, -0.5, lambda x: 1)[1]),
    "airy": lambda x, ai, of_ai, bi, of_bi: (of_ai, x * ai, of_bi, x * bi),
    # Integrals
    "exp1": lambda x, z: -np.exp(-x) / x,
    "expi": lambda x, z: np.exp(x) / x,
    "expn": (None, lambda n, x, z: -f().where(n < 1, z * (1 + 1 / x), _call("expn", n - (n >= 1) * 1, x))),
    "sici": lambda x, si, ci: (np.sinc(x / math.pi), np.cos(x) / x),
    "shichi": lambda x, shi, chi: (_ratio(np.sinh(x), x, 1.0), np.cosh(x) / x),
    "spence": lambda x, z: _spence_slope(x),
    "ellipk": lambda m, z: _ellipk_slope(m, 1 - m, z),
    "ellipkm1": lambda p, z: -_ellipk_slope(1 - p, p, z),
    "ellipe": lambda m, z: _near_zero(m, _ELLIPE_SLOPE, lambda t: (z - _call("ellipk", m)) / (2 * t)),
    "ellipkinc": (lambda phi, m, z: 1 / _elliptic_root(phi, m), _ellipkinc_slope),
    "ellipeinc": (lambda phi, m, z: _elliptic_root(phi, m), _ellipeinc_slope),
    "hyp0f1": (None, lambda b, x, z: _call("hyp0f1", b + 1, x) / b),
    "hyp1f1": (None, None, lambda a, b, x, z: a / b * _call("hyp1f1", a + 1, b + 1, x)),
    "hyp2f1": (None, None, None, lambda a, b, c, x, z: a * b / c * _call("hyp2f1", a + 1, b + 1, c + 1, x)),
    # Transforms and losses
    "_lambertw": (lambda x, k, tolerance, z: np.exp(-z) / (1 + z), None, None),
    "wrightomega": lambda x, z: z / (1 + z),
    "exprel": lambda x, z: _exprel_slope(x),
    "cosm1": lambda x, z: -np.sin(x),
    "powm1": (lambda x, y, z: y * x ** (y - 1), lambda x, y, z: _xlogy(z + 1, x)),
    "boxcox": (lambda x, p, z: x ** (p - 1), lambda x, p, z: np.log(x) ** 2 * _exprel_slope(p * np.log(x))),
    "boxcox1p": (
        lambda x, p, z: (1 + x) ** (p - 1.0),
        lambda x, p, z: np.log1p(x) ** 2 * _exprel_slope(p * np.log1p(x)),
    ),
    "inv_boxcox": (lambda y, p, z: z / (1 + p * y), lambda y, p, z: z * _inverse_boxcox_slope(y, p)),
    "inv_boxcox1p": (lambda y, p, z: (z + 1) / (1 + p * y), lambda y, p, z: (z + 1) * _inverse_boxcox_slope(y, p)),
    "huber": (lambda d, r, z: np.maximum(abs(r) - d, 0), lambda d, r, z: f().where(abs(r) <= d, r, d * np.sign(r))),
    "pseudo_huber": (lambda d, r, z: z * z / (d * (z + d * d)), lambda d, r, z: r * d / np.hypot(d, r)),
    "kl_div": (lambda x, y, z: np.log(x / y), lambda x, y, z: 1 - x / f().where(x == 0, y + (y == 0), y)),
    # Distributions. `scipy.stats` calls those whose names are private.
    "stdtr": (lambda df, t, z: freedom_slope(df, t), lambda df, t, z: _student_density(df, t)),
    "stdtrit": (None, lambda df, p, z: 1 / _student_density(df, z)),
    "chdtr": (
        lambda df, x, z: gamma_shape_slope(df / 2, x / 2) / 2,
        lambda df, x, z: _gamma_density(df / 2, x / 2) / 2,
    ),
    "fdtr": (
        lambda m, n, x, z: _snedecor_slope(0, m, n, x),
        lambda m, n, x, z: _snedecor_slope(1, m, n, x),
        lambda m, n, x, z: _snedecor_density(m, n, x),
    ),
    "pdtr": (lambda k, m, z: 0.0, lambda k, m, z: -_gamma_density(np.floor(k) + 1, m)),
    "_binom_sf": (lambda *_: 0.0, None, lambda k, n, p, z: _binomial_step(k, n, p)),
    "_binom_pmf": (None, None, lambda k, n, p, z: _binomial_step(k - 1, n, p) - _binomial_step(k, n, p)),
    "_nbinom_cdf": (
        lambda *_: 0.0,
        lambda k, n, p, z: beta_shape_slope(0, n, np.floor(k) + 1, p),
        lambda k, n, p, z: _beta_density(n, np.floor(k) + 1, p),
    ),
    "_nbinom_pmf": (
        None,
        lambda k, n, p, z: z * (_psi(n + k) - _psi(n) + np.log(p)),
        lambda k, n, p, z: z * (n / p - k / (1 - p)),
    ),
    "fdtri": (None, None, lambda m, n, p, z: 1 / _snedecor_density(m, n, z)),
    "_beta_ppf": (lambda p, a, b, z: 1 / _beta_density(a, b, z), None, None),
    "_cosine_cdf": lambda x, z: (1 + np.cos(x)) / (2 * math.pi),
    "_beta_pdf": (
        lambda x, a, b, z: z * ((a - 1) / x - (b - 1) / (1 - x)),
        lambda x, a, b, z: _xlogy(z, x) + z * (_psi(a + b) - _psi(a)),
        lambda x, a, b, z: _xlog1py(z, -x) + z * (_psi(a + b) - _psi(b)),
    ),
}
slopes.update({name: each if isinstance(each, tuple) else (each,) for name, each in _SLOPES.items()})
_COMPLEMENTS = {
    "erfc": "erf", "erfcinv": "erfinv", "gammaincc": "gammainc", "gammainccinv": "gammaincinv", "betaincc": "betainc",
    "chdtrc": "chdtr", "fdtrc": "fdtr", "pdtrc": "pdtr", "_binom_cdf": "_binom_sf", "_nbinom_sf": "_nbinom_cdf",
}  # fmt: skip
slopes.update({name: _negated(slopes[other]) for name, other in _COMPLEMENTS.items()})
slopes["gammainccinv"] = slopes["gammaincinv"][0], slopes["gammainccinv"][1]  # either tail fixes the same point


def _caller(name: str) -> Callable[..., V]:
    if len(slopes[name]) == 1:
        return lambda x, function=name: _call(function, x)
    return (lambda a, b: _call(name, a, b)) if len(slopes[name]) == 2 else lambda *args: _call(name, *args)


def _whole_by_default(normalise: str) -> Callable[..., V]:
    def along_axes(x: Any, axis: Any = None) -> V:
        x = operand(x)
        return getattr(f(), normalise)(x, tuple(range(rank(x))) if axis is None else axis)

    return along_axes


_FORMULAS: dict[str, Callable[..., V]] = {
    **{name: _caller(name) for name in slopes},
    "erf": lambda x: _call("erf", x) if is_complex(x) else f().erf(x),
    "erfc": lambda x: _call("erfc", x) if is_complex(x) else f().erfc(x),
    "expit": lambda x: f().sigmoid(x),
    "log_expit": lambda x: f().log_sigmoid(x),
    "logit": lambda x: np.log(x / (1 - x)),
    "ndtr": lambda x: 0.5 * _FORMULAS["erfc"](x * -math.sqrt(0.5)),
    "log1p": np.log1p,
    "expm1": np.expm1,
    "exp2": np.exp2,
    "exp10": lambda x: 10.0**x,
    "cbrt": np.cbrt,
    "xlogy": _xlogy,
    "xlog1py": _xlog1py,
    "entr": lambda x: f().where(x < 0, -np.inf, -_xlogy(x, x)),
    "rel_entr": _rel_entr,
    "softmax": _whole_by_default("softmax"),
    "log_softmax": _whole_by_default("log_softmax"),
}
for _name, _formula in _FORMULAS.items():
    implements(f"scipy.special.{_name}")(_formula)


def declare(table: dict[str, Any]) -> None:
    """Add functions that SciPy computes, with their slopes as in `_SLOPES`."""
    for name, given in table.items():
        slopes[name] = given if isinstance(given, tuple) else (given,)
        implements(f"scipy.special.{name}")(functools.partial(_call, name))


@implements("scipy.special.polygamma")
def polygamma(n: Any, x: Any) -> V:
    if np.ndim(n):
        raise Unsupported("an array of orders")
    return _call("polygamma", x, order=int(values(n)))


@implements("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False) -> Any:
    a, weights = operand(a), [] if b is None or is_literal(b) and not isinstance(b, complex) else [operand(b)]
    if any(map(is_complex, (a, *weights))) or a.size == 0 or not rank(a):
        raise Unsupported("an array that is complex, empty or without axes")
    if b is None and not return_sign:
        return f().logsumexp(a, axis, keepdims=keepdims)
    a = f().cast(a, np.result_type(*map(dtype_of, (a, *weights)), 1.0))
    b = weights[0] if weights else 1 if b is None else b
    top = f().stop_gradient(f().max(f().where(b == 0, -np.inf, a) if weights else a, axis, keepdims=True))
    shift = f().where(np.isfinite(top), top, 0)
    # A term with no weight may be too large to take the exponential of.
    exponents = f().where((b == 0) & ~(a - shift < math.log(np.finfo(a.dtype).max)), -np.inf, a - shift)
    total = f().sum(b * np.exp(exponents), axis, keepdims=True)
    size = f().where(total == 0, 1, abs(total) if return_sign else total)
    results = f().where(total == 0, -np.inf, np.log(size) + shift), np.sign(total)
    results = results if keepdims else tuple(f().squeeze(x, axis) for x in results)
    return results if return_sign else results[0]
