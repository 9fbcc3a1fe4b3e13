"""Imports on first use. A fork waits for those of other threads, since the child could never finish them."""

import os
import time
from importlib import import_module
from types import FrameType, ModuleType

from .frames import frames_of_other_threads

_PATIENCE = 30  # seconds, in case the import is itself waiting for the thread that forks
_PACKAGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_STANDARD = ("<frozen ", os.path.dirname(os.__file__))


def load(name: str, package: str | None = None) -> ModuleType:
    """`importlib.import_module` for compiled code, which has no frame to show a fork that the import is ours."""
    return import_module(name, package)


def _imports_for_us(frame: FrameType | None) -> bool:
    """Whether the package's code has led to an import, be it through a library, but not through the user's code."""
    in_import = False
    while frame is not None:
        file = frame.f_code.co_filename
        if in_import and file.startswith(_PACKAGE):
            return True
        in_library = file.startswith(_STANDARD) or "-packages" in file
        in_import = file == "<frozen importlib._bootstrap>" or in_import and in_library
        frame = frame.f_back
    return False


def _wait_for_other_threads() -> None:
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline and any(map(_imports_for_us, frames_of_other_threads())):
        time.sleep(0.001)


os.register_at_fork(before=_wait_for_other_threads)
