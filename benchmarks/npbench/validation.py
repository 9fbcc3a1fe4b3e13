"""NPBench's rule for a right answer: each output is close to NumPy's element by element, or else as a whole."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..timing import as_tuple

_DEFAULT_TOLERANCES = {"rtol": 1e-5, "atol": 1e-8, "norm_error": 1e-5}

Outputs = dict[str, Any]


class Disagreement(AssertionError):
    """An output is not NumPy's."""


def outputs_of(result: Any, arguments: Mapping[str, Any], written: Iterable[str]) -> Outputs:
    """What a call returned and the arguments that it may have written, each under a label."""
    results = () if result is None else as_tuple(result)
    returned = {f"result {number}": value for number, value in enumerate(results)}
    return returned | {f"argument {name}": arguments[name] for name in written}


def validate(actual: Outputs, expected: Outputs, info: Mapping[str, Any]) -> None:
    """Raise unless the outputs agree within the tolerances of `info`. Their number and shapes must match too."""
    rtol, atol, norm_error = (info.get(name, default) for name, default in _DEFAULT_TOLERANCES.items())
    if len(actual) != len(expected):
        raise Disagreement(f"it has {len(actual)} outputs, but NumPy has {len(expected)}")
    for label in expected:
        got, wanted = np.asarray(actual[label]), np.asarray(expected[label])
        if got.shape != wanted.shape:
            raise Disagreement(f"{label} has the shape {got.shape}, but NumPy's has {wanted.shape}")
        # Equality comes first because it is cheap, and most large arguments are only read.
        if np.array_equal(wanted, got) or np.allclose(wanted, got, rtol, atol, equal_nan=True):
            continue
        wanted = wanted.astype(np.result_type(wanted, np.float64))
        with np.errstate(all="ignore"):
            error = np.linalg.norm(wanted - got) / np.linalg.norm(wanted)
        if not error < norm_error:
            raise Disagreement(f"{label} has a relative error of {error:.3g}, where {norm_error:g} is allowed")
