"""Imports on first use. A fork waits for those of other threads, since the child could never finish them."""

import _thread
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

_PATIENCE = 30  # seconds, in case the import is itself waiting for the thread that forks
_importers: list[int] = []


@contextmanager
def importing() -> Iterator[None]:
    """Marks a stretch of imports."""
    _importers.append(_thread.get_ident())
    try:
        yield
    finally:
        _importers.remove(_thread.get_ident())


def load(name: str, package: str | None = None) -> ModuleType:
    """`importlib.import_module`."""
    with importing():
        return import_module(name, package)


def _wait_for_other_threads() -> None:
    deadline = time.monotonic() + _PATIENCE
    while set(_importers) - {_thread.get_ident()} and time.monotonic() < deadline:
        time.sleep(0.001)


os.register_at_fork(before=_wait_for_other_threads)
