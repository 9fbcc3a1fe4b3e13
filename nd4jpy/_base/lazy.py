"""Imports on first use. A fork waits for those of other threads, since the child could never finish them."""

import _thread
import os
import sys
import time
from importlib import import_module
from types import FrameType, ModuleType

_PATIENCE = 30  # seconds, in case the import is itself waiting for the thread that forks
_PACKAGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")


def load(name: str, package: str | None = None) -> ModuleType:
    """`importlib.import_module` for compiled code, which has no frame to show a fork that the import is ours."""
    return import_module(name, package)


def _imports_for_us(frame: FrameType | None) -> bool:
    """Whether the package's code has led to an import, be it through NumPy or the standard library."""
    in_import = False
    while frame is not None:
        if in_import and frame.f_code.co_filename.startswith(_PACKAGE):
            return True
        in_import |= frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        frame = frame.f_back
    return False


def _wait_for_other_threads() -> None:
    deadline, own = time.monotonic() + _PATIENCE, _thread.get_ident()
    while time.monotonic() < deadline:
        if not any(_imports_for_us(frame) for thread, frame in sys._current_frames().items() if thread != own):
            return
        time.sleep(0.001)


os.register_at_fork(before=_wait_for_other_threads)
