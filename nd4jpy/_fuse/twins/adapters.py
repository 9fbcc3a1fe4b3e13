"""What lets arithmetic on labelled arrays and quantities stay queued from one operator to the next.

The libraries' own Python code runs, followed, so the types, labels, units and missing values are theirs. An adapter
only names the parts that would otherwise have everything completed although they never look into an array. Nothing
is imported here: a line takes effect once the program has imported its module, and one that names something which
the installed version lacks is passed over, at the cost of speed alone.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .hooks import Way, declare_blind, declare_blind_type, declare_wrapper, set_rule

_OPERATORS = {np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "truediv", np.power: "pow"}


def _ufunc_as_operator(labelled: Any, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    """pandas turns `np.add(series, other)` into its operator in compiled code, which could not be followed."""
    if method != "__call__" or kwargs or ufunc not in _OPERATORS or len(inputs) != 2:
        return None
    if inputs[0] is labelled:
        return getattr(labelled, f"__{_OPERATORS[ufunc]}__"), inputs[1]
    return getattr(labelled, f"__r{_OPERATORS[ufunc]}__"), inputs[0]


def _without_numexpr(*args: Any, **kwargs: Any) -> Any:
    """pandas passes the operator, its symbol and the two operands."""
    return (args[0], *args[2:]) if len(args) == 4 and not kwargs else None


def _equal_names(index: Any, other: Any) -> Any:
    """`Index.equals` for labels such as column names, which are never pending."""
    if not type(index) is type(other) is sys.modules["pandas"].Index or {index.dtype.kind, other.dtype.kind} != {"O"}:
        return None
    return _blindly, index.equals, other


def _blindly(function: Callable[..., Any], *args: Any) -> Any:
    return function(*args)


declare_blind(_blindly)


def _redirected_by(redirect: Callable[..., Any]) -> Callable[[Any], None]:
    return lambda callee: set_rule(callee, Way.REDIRECTS, redirect)


def _reads_arguments(callee: Any) -> None:
    set_rule(callee, Way.BLIND, reads=-1)


def _reads_label(method: Any) -> None:
    """The look-up of one label, as for `frame["x"]`. Making the engine was foreign, so its labels are complete."""
    set_rule(method, Way.BLIND, reads=2)


def _blind_class(cls: type) -> None:
    """Making an instance is blind, and so are its attributes."""
    declare_blind(cls)
    declare_blind_type(cls)


def _blind_type_check(cls: type) -> None:
    """pandas has one function behind `isinstance` for all its `ABC...` classes, which looks at a class attribute."""
    declare_blind(type(cls).__instancecheck__.__func__)  # type: ignore[attr-defined]


# (what to declare, the module, names in it)
_LINES: list[tuple[Callable[[Any], None], str, str]] = [
    (declare_wrapper, "pandas.core.series", "Series"),
    (declare_wrapper, "pandas.core.frame", "DataFrame"),
    (_redirected_by(_ufunc_as_operator), "pandas._libs.ops_dispatch", "maybe_dispatch_ufunc_to_dunder_op"),
    (_redirected_by(_without_numexpr), "pandas.core.computation.expressions", "_evaluate_numexpr"),
    (_redirected_by(_equal_names), "pandas.core.indexes.base", "Index.equals"),
    (declare_blind, "pandas._libs.lib", "is_scalar is_list_like is_iterator is_integer is_float is_bool is_complex"),
    (declare_blind, "pandas._libs.lib", "is_np_dtype item_from_zerodim"),
    (declare_blind, "pandas._libs.missing", "is_matching_na checknull"),
    (declare_blind, "pandas._libs.arrays", "NDArrayBacked._ndarray NDArrayBacked._dtype NDArrayBacked.ndim"),
    (declare_blind, "pandas._libs.internals", "BlockValuesRefs.add_index_reference slice_len"),
    (_blind_class, "pandas._libs.internals", "Block BlockManager BlockPlacement BlockValuesRefs"),
    (_blind_class, "pandas._libs.indexing", "NDFrameIndexerBase"),
    (declare_blind_type, "pandas._libs.properties", "AxisProperty CachedProperty"),
    (_blind_type_check, "pandas.core.dtypes.generic", "ABCSeries"),
    (_reads_arguments, "pandas._libs.lib", "array_equivalent_bytes"),
    (declare_blind_type, "pandas._libs.index", "IndexEngine ObjectEngine StringObjectEngine"),
    (_reads_label, "pandas._libs.index", "IndexEngine.get_loc StringObjectEngine.get_loc"),
    (declare_wrapper, "xarray.core.dataarray", "DataArray"),
    (declare_wrapper, "xarray.core.variable", "Variable"),
    (declare_wrapper, "pint.facets.plain.quantity", "PlainQuantity"),
    (declare_wrapper, "astropy.units.quantity", "Quantity"),
    (declare_blind, "astropy.units.quantity", "Quantity.__array_finalize__"),
]
_declared: set[int] = set()


def adapt() -> None:
    """Declare what belongs to the modules that have been imported since the last time."""
    for line, (declare, module_name, names) in enumerate(_LINES):
        module = sys.modules.get(module_name)
        if line in _declared or module is None or getattr(module.__spec__, "_initializing", False):
            continue
        _declared.add(line)
        for name in names.split():
            found: Any = module
            for part in name.split("."):
                found = getattr(found, part, None)
            if found is not None:
                declare(found)
