"""The names that a saved graph can hold, read from the tables that resolve them."""

import inspect
from pathlib import Path

import numpy as np

from nd4jpy import ops
from nd4jpy._autodiff.composite import composites
from nd4jpy._autodiff.numpy_calls.elementwise import slopes
from nd4jpy._autodiff.numpy_calls.routines import _routines
from nd4jpy._autodiff.numpy_calls.table import implementations
from nd4jpy._formats import onnx, tensorflow  # noqa: F401  (they fill the tables)
from nd4jpy._formats.onnx.operators.table import rules
from nd4jpy._formats.tensorflow.converters import _converters
from nd4jpy._formats.tensorflow.special import _FUNCTIONS

NAMES = Path(__file__).parents[1] / "data" / "graph-names-0.1.0.tsv"


def _is_ours(cls):
    return cls.__module__.startswith("nd4jpy.")


def _spelled(parameter):
    stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}
    if parameter.kind in stars:
        return stars[parameter.kind]
    default = parameter.default
    if default is parameter.empty:
        return parameter.name
    is_literal = default is None or type(default) in (bool, int, float, str, tuple)
    return f"{parameter.name}={repr(default).replace(' ', '') if is_literal else '...'}"


def parameters_of(function):
    """The parameters that can be given by position, and the others. A file omits defaults, so they count too."""
    if isinstance(function, np.ufunc):  # which has no signature in NumPy 2.0
        options = "casting='same_kind' dtype=None order='K' signature=None subok=True where=True"
        return [*(["x"] if function.nin == 1 else ["x1", "x2"]), "out=None"], options.split()
    parameters = inspect.signature(function).parameters.values()
    ordered = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return [_spelled(each) for each in ordered], sorted(_spelled(each) for each in parameters if each not in ordered)


def keywords_of(cls):
    """The settings that an op's constructor takes. Each class takes its own and passes the rest on."""
    found = {*getattr(cls, "extra", ()), *getattr(cls, "_settings", ())}
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            parameters = inspect.signature(base.__init__).parameters.values()
            found |= {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    return [f"{name}=..." for name in sorted(found - {"x", "y", "z"})]


def current_names():
    """By kind and name, the parameters whose order matters and those whose order does not."""
    names = {(cls.family, cls.op_name): ([], keywords_of(cls)) for cls in filter(_is_ours, ops.all_ops())}
    for name, cls in composites.items():
        if _is_ours(cls):
            names["composite", name] = [], parameters_of(cls.compute)[1]
    for name, function in implementations.items():
        names["numpy_call", name] = parameters_of(function)
    for name, rule in rules.items():
        names["onnx.deferred", name] = parameters_of(rule.function)
    for name, converter in _converters.items():
        names["tensorflow.deferred", name] = [f"({converter.signature})"], parameters_of(converter.function)[1]
    tables = {"linear_algebra": _routines, "scipy_function": slopes, "tensorflow.special_function": _FUNCTIONS}
    return names | {(kind, name): ([], []) for kind, table in tables.items() for name in table}


def write_names(names):
    rows = [(*key, " ".join(ordered), " ".join(others)) for key, (ordered, others) in sorted(names.items())]
    lines = [("kind", "name", "by position", "by keyword"), *rows]
    with open(NAMES, "x", encoding="utf-8") as file:
        file.writelines("\t".join(line).rstrip() + "\n" for line in lines)


def read_names():
    rows = [[*line.split("\t"), "", ""] for line in NAMES.read_text(encoding="utf-8").splitlines()[1:]]
    return {(kind, name): (ordered.split(), others.split()) for kind, name, ordered, others, *_ in rows}


def accepts(new, old):
    """Whether parameters `new` take every call that `old` took, with the same meaning."""
    (new_ordered, new_others), (old_ordered, old_others) = new, old
    added = {*new_ordered, *new_others} - {*old_ordered, *old_others}
    return (
        new_ordered[: len(old_ordered)] == old_ordered
        and {*old_others} <= {*new_ordered, *new_others}
        and all("=" in name or name.startswith("*") for name in added)
    )
