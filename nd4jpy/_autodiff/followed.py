"""The calls and operators on traced values that `core` does not deal with itself, in followed code."""

from __future__ import annotations

import collections
import functools
import operator
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodWrapperType, WrapperDescriptorType
from typing import Any

import numpy as np

from .._fuse.call import follow
from .._fuse.containers import leaves
from . import calls, compiled, core
from .calls import contents_of
from .core import Following, Traced, expose
from .lost_gradient import LostGradientError, lost_gradient, no_rule
from .numpy_calls import Unsupported, implementation_of, name_of, sparse
from .numpy_calls.table import implementations
from .python_calls import DECLINED, handled_names, handler_of
from .tracer import Tracer

_DISPATCHER = type(np.sum)
_WRITING_METHODS = frozenset({"fill", "put", "__setitem__", "sort", "partition"})
# For these a plain array that holds traced values is what it seems.
_BLIND_TO_HOSTS = frozenset(map(id, (type, isinstance, hasattr, getattr, setattr, len, dict, np.isscalar)))
_ARRAYS, _SEQUENCES = (Traced, np.ndarray, np.generic), (list, tuple, collections.deque)
_PLACE_OF_OUT = {"np.dot": 2, "np.outer": 2, "np.clip": 3, "np.cumsum": 3, "np.sum": 3, "np.mean": 3}
_TAKING_OVER = ("__array_ufunc__", "__array_priority__")
_REFLECTED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}

for _name in "sum prod mean max min any all argmax argmin cumsum cumprod dot trace take repeat".split():
    core.replay_as(getattr(Tracer, _name), implementation_of(f"np.{_name}"))
core.replay_as(np.matmul, implementation_of("np.matmul"))
core.expect_rules_for(compiled.HANDING_OVER)
core.expect_rules_for([*handled_names(), *(name.rpartition(".")[2] for name in implementations if "scipy." in name)])


def _scipy_name(callee: Any) -> str | None:
    module = getattr(callee, "__module__", None)
    if type(module) is not str or not module.startswith("scipy."):
        return None
    name = getattr(callee, "__name__", "")
    while module != "scipy":
        if getattr(sys.modules.get(module), name, None) is callee and implementation_of(f"{module}.{name}"):
            return f"{module}.{name}"
        module = module.rpartition(".")[0]
    return None


def call(following: Following, callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A call with a tracer or a hosted array among its arguments, or DECLINED if the hooks can make it as it is."""
    if (handler := handler_of(callee)) is not None:
        if id(callee) not in _BLIND_TO_HOSTS:
            args, kwargs = following.lift_all(args), {key: following.lift_all(value) for key, value in kwargs.items()}
        return following.handed_back(handler(*args, **kwargs))
    receiver = callee.__self__ if type(callee) in (BuiltinFunctionType, MethodWrapperType) else None
    if type(callee) in (np.ufunc, _DISPATCHER) or type(receiver) is np.ufunc:
        return _call_numpy(following, callee, args, kwargs)
    if isinstance(receiver, _ARRAYS):
        return _call_method(following, callee.__name__, receiver, args, kwargs)
    if type(callee) in (MethodDescriptorType, WrapperDescriptorType) and issubclass(callee.__objclass__, _ARRAYS):
        return _call_method(following, callee.__name__, args[0], args[1:], kwargs)
    if (name := _scipy_name(callee)) is not None or (name := sparse.method_name(callee)) is not None:
        return _call_scipy(following, name, callee, args, kwargs)
    if type(callee) is FunctionType and isinstance(args[0] if args else None, Traced):
        if getattr(Tracer, callee.__name__, None) is callee or callee.__module__ in _METHOD_MODULES:
            return _call_own_method(following, callee, args, kwargs)
    if type(callee) is compiled.CACHED and calls.is_followed(following.lift_all((*args, *kwargs.values()))):
        return follow(callee.__wrapped__, args, kwargs)  # a stored result would be a constant
    if type(callee) is FunctionType and callee.__name__ in compiled.HANDING_OVER:
        return compiled.call_near_hosts(following, callee, args, kwargs)
    if compiled.is_compiled_library(callee):
        return compiled.call_library(following, callee, args, kwargs)
    if id(callee) in _BLIND_TO_HOSTS or not (type(callee) is FunctionType or compiled.is_compiled(callee)):
        return DECLINED
    lifted = tuple(map(following.lift, args)), {key: following.lift(value) for key, value in kwargs.items()}
    is_same = all(map(operator.is_, (*args, *kwargs.values()), (*lifted[0], *lifted[1].values())))
    return DECLINED if is_same else follow(callee, *lifted)


_METHOD_MODULES = frozenset(cls.__module__ for cls in Tracer.__mro__ if cls.__module__.startswith("nd4jpy._autodiff"))


def _call_own_method(following: Following, method: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    out = kwargs.get("out")
    kwargs = {key: following.host(out) if key == "out" else following.prepared(value) for key, value in kwargs.items()}
    try:
        result = method(*following.prepared(args), **kwargs)
    except calls.NoRule as error:
        raise LostGradientError(*error.args) from None
    if out is not None:
        return out
    is_numpys = hasattr(np.ndarray, method.__name__) or method.__name__ == "<lambda>"
    return following.handed_back(result) if is_numpys else result


def _call_method(following: Following, name: str, receiver: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A plain array's or a NumPy scalar's."""
    if isinstance(receiver, np.ndarray) and (name in _WRITING_METHODS or name.startswith("__i")):
        tracer = following.host(receiver)
        if not isinstance(tracer, Traced):
            return follow(getattr(receiver, name), *_for_plain_target(receiver, (following.lift_all(args), kwargs)))
    else:
        tracer = _as_tracer(receiver)
    out = kwargs.get("out")
    kwargs = {key: following.host(out) if key == "out" else following.prepared(value) for key, value in kwargs.items()}
    result = getattr(tracer, name)(*following.prepared(args), **kwargs)
    return out if out is not None else receiver if result is tracer else following.handed_back(result)


def _for_plain_target(target: Any, arguments: Any) -> Any:
    """What is written into an array of integers has no slope. An array of objects takes tracers as they are."""
    if target.dtype.names and calls.is_followed(arguments):
        raise lost_gradient("a structured array cannot hold traced values")
    return arguments if target.dtype == object else contents_of(arguments)


def set_plain_item(following: Following, target: Any, key: Any, value: Any) -> None:
    """An assignment into an array that is not of floats."""
    array = getattr(target, "base", None) if type(target) is np.flatiter else target
    value = _for_plain_target(array, following.lift_all(value))
    core.finish_arrays()
    target[contents_of(key)] = value


def _call_numpy(following: Following, callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    ufunc = callee if type(callee) is np.ufunc else getattr(callee, "__self__", None)
    name = name_of(callee) if ufunc is None or ufunc is callee else f"{name_of(ufunc)}.{callee.__name__}"
    if ufunc is callee and len(args) > ufunc.nin:
        args, kwargs = args[: ufunc.nin], {**kwargs, "out": args[ufunc.nin :]}
    if len(args) == _PLACE_OF_OUT.get(name, -2) + 1:
        args, kwargs = args[:-1], {**kwargs, "out": args[-1]}
    out = kwargs.get("out")
    out = out[0] if type(out) is tuple and len(out) == 1 else out
    target = args[0] if name in calls.WRITERS and args else out
    hosted = following.host(target)
    if isinstance(hosted, np.ndarray):
        rest = following.lift_all(args), {key: following.lift_all(value) for key, value in kwargs.items()}
        if hosted.dtype == object:
            raise no_rule(f"{name} into an array of objects")
        return follow(callee, *_for_plain_target(hosted, rest))
    given = following.prepared(args)
    options = {key: hosted if key == "out" else following.prepared(value) for key, value in kwargs.items()}
    if name in calls.WRITERS and args:
        given = (hosted, *given[1:])
    tracer = next((leaf for leaf in leaves((given, options)) if isinstance(leaf, Traced)), None)
    if tracer is None:  # they are all in a function that it will call
        return follow(callee._implementation, args, kwargs)
    try:
        if ufunc is None:
            result = tracer.__array_function__(callee, (), given, options)
        else:
            result = _call_ufunc(tracer, ufunc, "__call__" if ufunc is callee else callee.__name__, given, options)
    except calls.NoRule as error:
        if error.function is not callee or type(getattr(callee, "_implementation", None)) is not FunctionType:
            raise LostGradientError(*error.args) from None
        refusal = LostGradientError(*error.args)
    else:
        if ufunc is None and calls.needs_no_care(name) and (implementation := implementation_of(name)):
            core.replay_as(callee, implementation)
        return following.handed_back(result) if out is None else out
    try:
        return follow(callee._implementation, args, kwargs)
    except LostGradientError:
        if implementation_of(name) is None:
            raise
        raise refusal from None  # which names the arguments that its rule does not cover


def _call_ufunc(tracer: Any, ufunc: np.ufunc, method: str, args: Any, options: dict[str, Any]) -> Any:
    """With the arguments as NumPy puts them for `__array_ufunc__`."""
    if method in ("reduce", "accumulate"):
        options |= dict(zip(("axis", "dtype", "out", "keepdims"), args[1:], strict=False))
        args = args[:1]
    out = options.pop("out", None)
    if out is not None:
        options["out"] = out if type(out) is tuple else (out,)
    if method != "at":
        args = [expose(core.operand_of(each)) if type(each) in (list, tuple) else each for each in args]
    return tracer.__array_ufunc__(ufunc, method, *args, **options)


def _call_scipy(following: Following, name: str, callee: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    given = following.prepared(args if name == _scipy_name(callee) else (callee.__self__, *args))
    options = {key: following.prepared(value) for key, value in kwargs.items()}
    tracer = next(leaf for leaf in leaves((given, options)) if isinstance(leaf, Traced))
    if not calls.is_followed((given, options)):
        return compiled.call_with_constants(following, functools.partial(follow, callee), args, kwargs)
    try:
        result = tracer._dispatch(name, implementation_of(name), callee, given, options, None, True)
    except (calls.NoRule, Unsupported) as error:
        if type(callee) is FunctionType:
            return DECLINED  # its own code may yet be followed
        raise LostGradientError(*error.args) from None
    if type(callee) is FunctionType:
        core.replay_as(callee, implementation_of(name))
    return following.handed_back(result)


# Operators


def operate(following: Following, python: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
    """An operator that is not a plain ufunc of plain operands, or DECLINED."""
    if isinstance(operands[0], (str, bytes)):
        return python(operands[0], contents_of(following.lift_all(operands[1])))
    extends = python is operator.iadd and isinstance(operands[0], (list, collections.deque))
    if extends or not any(isinstance(each, _ARRAYS) for each in operands):
        return DECLINED
    name = python.__name__.strip("_")
    name = name[1:] if name.startswith("i") and name != "invert" else name
    for place, other in enumerate(operands):
        if sparse.is_sparse(other):
            return sparse.operate(name, *following.prepared(operands))
        if not (isinstance(other, (*_ARRAYS, int, float, complex, *_SEQUENCES)) or hasattr(type(other), "__array__")):
            special = python.__name__.strip("_") if not place else _REFLECTED.get(name, f"r{name}")
            for method in filter(None, (getattr(other, f"__{each}__", None) for each in (special, name)[: 2 - place])):
                if (result := follow(method, (operands[1 - place],), {})) is not NotImplemented:
                    return result
            if name in ("eq", "ne"):
                return name == "ne"
    first, *rest = (
        each
        if isinstance(each, (Traced, int, float, complex)) and not isinstance(each, np.generic)
        else _as_tracer(each)
        for each in operands
    )
    return getattr(operator, f"__{name}__")(first, *rest)


def check_operands(python: Callable[..., Any], operands: tuple[Any, ...]) -> None:
    """For an operator on a plain array and an object that leads to hosted memory, which NumPy might convert."""
    left, right = operands
    has_own_method = type(getattr(type(left), f"__{python.__name__.strip('_')}__", None)) is FunctionType
    takes_over = not isinstance(right, np.ndarray) and any(hasattr(right, name) for name in _TAKING_OVER)
    if not (has_own_method or takes_over):
        raise compiled.unfollowed_reader("NumPy's conversion of an operand")


def _as_tracer(value: Any) -> Traced:
    operand = core.operand_of(value)
    return operand if isinstance(operand, Traced) else expose(operand, isinstance(value, np.generic))


def operate_in_place(following: Following, python: Callable[[Any, Any], Any], target: Any, other: Any) -> Any:
    """`target += other` and its kin, for an array."""
    tracer = following.host(target)
    if not isinstance(tracer, Traced):
        other = _for_plain_target(target, following.lift_all(other))
        core.finish_arrays()
        return python(target, other)
    python(tracer, other if isinstance(other, Traced) else core.operand_of(other))
    return target


def check_python_arithmetic(python: Callable[..., Any], operands: tuple[Any, ...], result: Any) -> None:
    """Python's numbers raise where NumPy's give an infinity or NaN."""
    if isinstance(python(*contents_of(operands)), complex) and result.dtype.kind != "c":
        raise lost_gradient("a negative Python float to a fractional power is complex", "Write complex(x) ** y.")
