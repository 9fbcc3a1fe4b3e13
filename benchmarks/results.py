"""Checks a job's whole result against NumPy's: its types, labels and units as well as its numbers."""

from typing import Any

from .timing import check_close


def _require_equal(actual: Any, expected: Any, label: str) -> None:
    if actual != expected:
        raise AssertionError(f"{label}: {actual!r}, but NumPy gives {expected!r}")


def _check_pandas(actual: Any, expected: Any, label: str) -> None:
    from pandas.testing import assert_index_equal

    for axes in zip(actual.axes, expected.axes, strict=True):
        assert_index_equal(*axes, exact=True, obj=f"{label}, labels")
    if expected.ndim == 2:
        for number, name in enumerate(expected.columns):
            check_result(actual.iloc[:, number], expected.iloc[:, number], f"{label}[{name!r}]")
    else:
        _require_equal((actual.name, actual.dtype), (expected.name, expected.dtype), f"{label}, name and dtype")
        check_result(actual.values, expected.values, label)


def _check_xarray(actual: Any, expected: Any, label: str) -> None:
    for attribute in ("name", "dims", "attrs"):
        _require_equal(getattr(actual, attribute), getattr(expected, attribute), f"{label}.{attribute}")
    if not actual.coords.identical(expected.coords):
        raise AssertionError(f"{label}: its coordinates differ from NumPy's")
    check_result(actual.data, expected.data, label)


def check_result(actual: Any, expected: Any, label: str) -> None:
    """Raise unless the two are alike at every depth. A wrapper must hold the same type of array too."""
    _require_equal(type(actual), type(expected), f"{label}, type")
    library = type(expected).__module__.partition(".")[0]
    if isinstance(expected, dict):
        _require_equal(list(actual), list(expected), f"{label}, keys")
        for key, item in expected.items():
            check_result(actual[key], item, f"{label}[{key!r}]")
    elif isinstance(expected, tuple | list):
        _require_equal(len(actual), len(expected), f"{label}, length")
        for number, item in enumerate(expected):
            check_result(actual[number], item, f"{label}[{number}]")
    elif library == "pandas":
        _check_pandas(actual, expected, label)
    elif library == "xarray":
        _check_xarray(actual, expected, label)
    elif library == "astropy":
        _require_equal(actual.unit, expected.unit, f"{label}.unit")
        check_result(actual.value, expected.value, label)
    elif library == "pint":
        _require_equal(actual.units, expected.units, f"{label}.units")
        check_result(actual.magnitude, expected.magnitude, label)
    elif library == "numpy" or isinstance(expected, float):
        check_close(actual, expected, label)
    else:
        _require_equal(actual, expected, label)
