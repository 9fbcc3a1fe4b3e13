"""What a failed test's exception shows: where it was raised, and how far apart the compared numbers were."""

import ast
import inspect
import linecache
import re
import traceback
import warnings
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

# The names that NumPy's, SciPy's and pandas' assertions give to the two sides.
SIDES = [("actual", "desired"), ("x", "y"), ("left", "right")]
ASSERTION = re.compile(r"_?(xp_)?assert_")
NOT_ABOUT_VALUES = re.compile(r'(?i)(shapes|dtypes) (.* mismatch|do not match)|Attribute "\w+" are different')
NUMBER = r"(?:(?:np\.(float\d+)|array)\()?(-?\d+\.\d*(?:e[-+]?\d+)?|-?\d+e[-+]?\d+)\)?"
EQUATION = re.compile(rf"assert {NUMBER} == {NUMBER}$", re.MULTILINE)


def gather(error: BaseException) -> dict[str, Any]:
    steps = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if not _is_harness(frame)]
    own = [(frame, line) for frame, line in steps if Path(frame.f_code.co_filename).name.startswith("test_")]
    shown = traceback.StackSummary.extract(steps if len(steps) <= 8 else steps[:3] + steps[-5:])
    found = {
        "exception": type(error).__name__,
        "message": str(error).strip()[:1500],
        "traceback": "".join(shown.format()),
        "statement": _statement(*own[-1]) if own else "",
        "reads_geterr": any("geterr" in frame.f_code.co_names for frame, _ in own),
    }
    if isinstance(error, AssertionError) and not NOT_ABOUT_VALUES.search(str(error)):
        sides = _sides_in_frames([frame for frame, _ in steps]) or _sides_in_message(str(error))
        found |= distance(*sides) if sides else {}
    return found


def distance(first: Any, second: Any) -> dict[str, float]:
    """The largest difference, in `ulps` of each element and `ulps_of_largest`; nothing if it is not one of rounding."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            a, b = np.broadcast_arrays(*(np.ma.filled(side, 0) for side in (first, second)))
        except Exception:  # the sides can be any objects
            return {}
        inexact = [np.finfo(side.dtype) for side in (a, b) if side.dtype.kind in "fc"]
        if not inexact or not {a.dtype.kind, b.dtype.kind} <= set("fciu"):
            return {}
        coarser = max(inexact, key=lambda info: info.eps)
        a, b = a.astype(np.clongdouble), b.astype(np.clongdouble)
        differ = (a != b) & ~(np.isnan(a) & np.isnan(b))
        gaps, sizes = np.abs(a - b)[differ], np.maximum(np.abs(a), np.abs(b))
        if not gaps.size or not np.isfinite(gaps).all():
            return {}
        units = np.maximum(sizes * coarser.eps, coarser.smallest_subnormal)
        return {"ulps": float((gaps / units[differ]).max()),
                "ulps_of_largest": float(gaps.max() / units[np.isfinite(units)].max())}  # fmt: skip


def _is_harness(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").startswith(("_pytest.", "pluggy.", __package__ + "."))


def _statement(frame: FrameType, line: int) -> str:
    """The whole statement at this line, or the head of a compound one."""
    lines = linecache.getlines(frame.f_code.co_filename)
    for end in range(line, min(line + 8, len(lines)) + 1):
        text = inspect.cleandoc("".join(lines[line - 1 : end]))
        try:
            ast.parse(text + " pass" if text.endswith(":") else text)
        except SyntaxError:
            continue
        return text
    return "".join(lines[line - 1 : line]).strip()


def _sides_in_frames(frames: list[FrameType]) -> tuple[Any, Any] | None:
    """From the innermost assertion, as the outer ones may hold lists or data frames."""
    for frame in reversed(frames):
        if ASSERTION.match(frame.f_code.co_name):
            for first, second in SIDES:
                if {first, second} <= set(frame.f_code.co_varnames[: frame.f_code.co_argcount]):
                    return frame.f_locals.get(first), frame.f_locals.get(second)
    return None


def _sides_in_message(message: str) -> tuple[Any, Any] | None:
    if match := EQUATION.search(message):
        return np.array(match[2], match[1] or "float64"), np.array(match[4], match[3] or "float64")
    return None
