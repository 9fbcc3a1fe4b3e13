"""ND4J's numbered ops, which are our op classes with the node's extra arguments, scalar and dimensions.

Several were renamed after the release that our classes follow, so a name may be given as "in a file=ours".
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ...ops._core.legacy import REQUIRED
from ...ops._core.operands import V
from ...ops._core.registry import by_name
from .converters import MANY, Arguments, Refused, axes_or_all, converts, integers, number, result_of


def _declare(family: str, names: str, **options: Any) -> Callable[[Any], Any]:
    """Register the decorated function, which first takes the op class, for each of the names."""

    def register(function: Any) -> Any:
        for entry in names.split():
            in_file, _, ours = entry.partition("=")
            converts(in_file, **options)(functools.partial(function, by_name(family, ours or in_file)))
        return function

    return register


def _extras(cls: Any, arguments: Arguments) -> list[float]:
    """The extra arguments. Some of ND4J's constructors keep them only as properties."""
    extras = arguments.t or [arguments.properties[name][0] for name in cls.extra if name in arguments.properties]
    if len(extras) > len(cls.extra) + cls._takes_unused_count or REQUIRED in list(cls.extra.values())[len(extras) :]:
        raise Refused(f"with {len(extras)} extra argument(s)")
    if not arguments.t and 0 < len(extras) < len(cls.extra):
        raise Refused("with only some of its extra arguments")
    return extras


@_declare(
    "transform",
    """abs ceil cos exp floor log neg round sigmoid sign sin softplus sqrt tanh acos asin atan hardtanh
    softsign eluderivative _tanhderivative timesoneminus hardtanhderivative old_identity stabilize _sigmoidderivative
    softsignderivative oneminus old_softmax _softmaxderivative logsoftmax legacy_dropout legacy_dropout_inverted cube
    cubederivative hard_sigmoid hard_sigmoidderivative rational_tanh rational_tanh_derivative rectified_tanh
    rectified_tanh_derivative sinh cosh tan tanderivative selu seluderivative old_reverse legacypooling2d
    match_condition_transform swish _swishderivative rsqrt log1p erf isinf isnan isfinite acosh asinh rint logsigmoid
    _logsigmoidderivative erfc expm1 atanh Reciprocal boolean_not bool_not=boolean_not square=sqr
    rationaltanh=rational_tanh rectifiedtanh=rectified_tanh hardsigmoid=hard_sigmoid Log1p=log1p Floor=floor""",
    t=MANY,
)
@_declare("random", "dropout_inverted alpha_dropout", t=MANY)
def _transform(cls: Any, arguments: Arguments, x: V) -> V:
    return result_of(cls(x, extra_args=_extras(cls, arguments)))


@_declare(
    "pairwise",
    """old_add copy olddiv oldeq oldgt oldlt oldmul old_sub oldgte oldlte old_max_transform old_min_transform
    old_neq set axpy oldrdiv oldfloordiv floormod RelativeError BinaryRelativeError BinaryMinimalRelativeError car
    boolean_and boolean_or boolean_xor remainder fmod old_atan2 and=boolean_and or=boolean_or xor=boolean_xor
    pow_pairwise=pow max_pairwise=old_max_transform min_pairwise=old_min_transform amax_pairwise=pairwise_amax
    amin_pairwise=pairwise_amin""",
    t=MANY,
)
@_declare("random", "probablistic_merge", t=MANY)
def _pairwise(cls: Any, arguments: Arguments, x: V, y: V) -> V:
    return result_of(cls(x, y, extra_args=_extras(cls, arguments)))


@converts("cas", t=4)
def compare_and_set(arguments: Arguments, x: V, y: V = None) -> V:
    """The new value is an extra argument, or comes from y."""
    if y is None:
        return _transform(by_name("transform", "cas"), arguments, x)
    return _pairwise(by_name("pairwise", "cas"), arguments, x, y)


@_declare("transform", "relu relu6 step leakyrelu leakyreluderivative log_x replace_nans _powderivative", t=1)
def _transform_with_number(cls: Any, arguments: Arguments, x: V, y: V = None) -> V:
    """These became scalar ops. The scalar is what ND4J computes with, whatever the extra argument says."""
    scalar = arguments.scalar if y is None else number(y)
    return result_of(cls(x, extra_args=_extras(cls, arguments) if scalar is None else [scalar]))


@converts("pow", t=1)
def power(arguments: Arguments, x: V, y: V = None) -> V:
    """The exponent is the scalar, or y."""
    return _transform_with_number(by_name("transform", "pow"), arguments, x) if y is None else x**y


@_declare(
    "scalar",
    """add_scalar sub_scalar mul_scalar div_scalar rdiv_scalar rsub_scalar max_scalar scalar_min set_scalar
    remainder_scalar fmod_scalar lessthan_scalar greaterthan_scalar equals_scalar lessthanorequal_scalar
    notequals_scalar greaterthanorequal_scalar""",
)
def _scalar(cls: Any, arguments: Arguments, x: V, y: V = None) -> V:
    if y is None and arguments.scalar is None:
        raise ValueError("it has no scalar")
    return result_of(cls(x, scalar=arguments.scalar if y is None else number(y)))


@_declare(
    "broadcast",
    """broadcastadd broadcastsub broadcastmul broadcastdiv broadcastrdiv broadcastrsub broadcastcopy broadcast_equalto
    broadcast_greaterthan broadcast_greaterthanorequal broadcast_lessthan broadcast_lessthanorequal broadcast_notequal
    broadcast_min broadcast_max broadcast_amin broadcast_amax""",
)
def _broadcast(cls: Any, arguments: Arguments, x: V, y: V) -> V:
    return result_of(cls(x, y, dimensions=axes_or_all(arguments.properties.get("dimension", arguments.dimensions))))


def _keeps_dims(arguments: Arguments) -> bool:
    return arguments.b_arg(0, arguments.is_set("keepDims"))


def _reduced(cls: Any, arguments: Arguments, x: V, axes: V, extras: Any) -> V:
    """An input of no axes reduces nothing, as in TensorFlow, but no dimensions mean all of them."""
    if axes is None and arguments.is_set("isEmptyReduce"):
        raise Refused("with isEmptyReduce")
    axis = axes_or_all(arguments.dimensions) if axes is None else tuple(integers(axes))
    return cls.apply(x, axis, _keeps_dims(arguments), **dict(zip(cls.extra, extras, strict=False)))


@_declare(
    "reduce",
    """mean sum max min norm1 norm2 normmax prod asum match_condition amax amin amean entropy logentropy logexpsum any
    all countNonZero countZero reduce_mean=mean reduce_sum=sum reduce_max=max reduce_min=min reduce_prod=prod
    reduce_norm1=norm1 reduce_norm2=norm2 reduce_normmax=normmax reduce_norm_max=normmax reduce_sqnorm=squared_norm""",
    t=MANY,
    b=2,
)
@_declare("index_reduce", "imax imin iamax iamin first_index last_index", t=MANY, b=2)
def _reduction(cls: Any, arguments: Arguments, x: V, axes: V = None) -> V:
    return _reduced(cls, arguments, x, axes, _extras(cls, arguments))


@_declare("summary_stats", "var std", b=2)
def _spread(cls: Any, arguments: Arguments, x: V, axes: V = None) -> V:
    return _reduced(cls, arguments, x, axes, [arguments.is_set("biasCorrected", True)])


@_declare("index_reduce", "argmax=imax argmin=imin argamax=iamax argamin=iamin", i=MANY, b=1)
def _position(cls: Any, arguments: Arguments, x: V, axes: V = None) -> V:
    """Custom ops, whose dimensions are the iArgs."""
    dimensions = arguments.i if arguments.i or axes is None else integers(axes)
    return cls.apply(x, axes_or_all(dimensions), _keeps_dims(arguments))


@_declare(
    "reduce3",
    "manhattan euclidean cosinesimilarity dot equals_with_eps cosinedistance jaccarddistance hammingdistance",
    t=3,
    b=2,
)
def _distance(cls: Any, arguments: Arguments, x: V, y: V) -> V:
    """The first two extra arguments are the kernel's scratch space."""
    if arguments.is_set("isComplex"):
        raise Refused("between all pairs of slices")
    extras = arguments.t[-1:] if cls.extra else []
    dimensions = axes_or_all(arguments.dimensions)
    return result_of(cls(x, y, dimensions=dimensions, keepdims=_keeps_dims(arguments), extra_args=extras))


@_declare(
    "random",
    """distribution_uniform distribution_gaussian distribution_bernoulli distribution_binomial distribution_binomial_ex
    distribution_lognormal distribution_truncated""",
    t=2,
    source=True,
)
def _distribution(cls: Any, arguments: Arguments, zero: V) -> V:
    if "shape" not in arguments.properties or len(arguments.t) != len(cls.extra):
        raise Refused("without its shape or its parameters")
    return cls(zero.same_diff, shape=arguments.properties["shape"], dtype=zero.dtype, extra_args=arguments.t).z
