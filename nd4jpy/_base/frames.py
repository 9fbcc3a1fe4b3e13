"""Where the other threads are."""

import _thread
import gc
import sys
from types import FrameType


def frames_of_other_threads() -> list[FrameType]:
    """The innermost frame of each. A collection inside `_current_frames` can deadlock (CPython's gh-106883)."""
    collecting = gc.isenabled()
    try:
        if collecting:
            gc.disable()  # inside the `try`, since a Ctrl-C can come as it returns
        frames = sys._current_frames()
    finally:
        if collecting:
            gc.enable()
    frames.pop(_thread.get_ident(), None)
    return list(frames.values())
