"""The error for code through which a gradient cannot be followed, and the user's line that it names."""

from __future__ import annotations

import linecache
import os
import sys
import traceback
from types import FrameType

_PYTHONS_OWN = (os.path.join(os.path.dirname(os.__file__), ""), "<frozen ")
ADVICE = "Give it one with nd.custom_vjp, or use nd.stop_gradient(x) for a value that is meant to be constant."


class LostGradientError(TypeError):
    """A call or a conversion inside `nd.grad` would have dropped part of the gradient."""


def user_line() -> str:
    """The innermost line being run that is not in nd4jpy or a library, as `file:line: source`.

    The library's function that it called is named too. A library that calls `nd.grad` itself counts as the user.
    """
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(1))]
    outside = [frame for frame in frames if _package_of(frame) != "nd4jpy"] or frames
    ends = [place for place, frame in enumerate(frames) if frame.f_code.co_name == "_within_call"]
    within = [frame for frame in frames[: ends[-1] if ends else None] if frame in outside] or outside
    frame = next((frame for frame in within if not _is_installed(frame)), within[-1])
    entries = [each for each in within[: within.index(frame)] if "wrap" not in each.f_code.co_name]
    called = f" (inside {_package_of(entries[-1])}'s {entries[-1].f_code.co_name})" if entries else ""
    path, number = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(path, number, frame.f_globals).strip()
    return f"{os.path.basename(path)}:{number}" + (f": {source}" if source else "") + called


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_installed(frame: FrameType) -> bool:
    return "-packages" in frame.f_code.co_filename or frame.f_code.co_filename.startswith(_PYTHONS_OWN)


def lost_gradient(cause: str, advice: str = "") -> LostGradientError:
    """The error for `cause`, placed at the user's line."""
    return LostGradientError(f"{cause}, at {user_line()}" + (f"\n{advice}" if advice else ""))


def no_rule(what: str) -> LostGradientError:
    """The error for a call that is given a traced value, and has no rule."""
    return lost_gradient(f"{what} has no gradient", ADVICE)
