"""The error for code through which a gradient cannot be followed, and the user's line that it names."""

from __future__ import annotations

import linecache
import os
import sys
from types import FrameType

_LIBRARIES = ("nd4jpy", "numpy", "scipy", "pandas", "xarray", "sklearn")
ADVICE = "Give it one with nd.custom_vjp, or use nd.stop_gradient(x) for a value that is meant to be constant."


class LostGradientError(TypeError):
    """A call or a conversion inside `nd.grad` would have dropped part of the gradient."""


def user_line() -> str:
    """The innermost line being run that is not in nd4jpy or an array library, as `file:line: source`.

    The library's function that it called is named too.
    """
    frame: FrameType = sys._getframe(1)
    called = ""
    while frame.f_back and (package := str(frame.f_globals.get("__name__")).partition(".")[0]) in _LIBRARIES:
        if package != "nd4jpy" and "wrap" not in frame.f_code.co_name:
            called = f" (inside {package}'s {frame.f_code.co_name})"
        frame = frame.f_back
    path, number = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(path, number, frame.f_globals).strip()
    return f"{os.path.basename(path)}:{number}" + (f": {source}" if source else "") + called


def lost_gradient(cause: str, advice: str = "") -> LostGradientError:
    """The error for `cause`, placed at the user's line."""
    return LostGradientError(f"{cause}, at {user_line()}" + (f"\n{advice}" if advice else ""))


def no_rule(what: str) -> LostGradientError:
    """The error for a call that is given a traced value, and has no rule."""
    return lost_gradient(f"{what} has no gradient", ADVICE)
