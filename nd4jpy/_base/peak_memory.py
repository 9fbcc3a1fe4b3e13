"""Measures memory as the operating system sees it, so that every allocator counts, not only NumPy's."""

import contextlib
import ctypes
import resource
import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def _high_water_mark() -> int:
    with contextlib.suppress(OSError), open("/proc/self/status") as status:
        for line in status:
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _forget_earlier_peaks() -> None:
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)  # freed memory that glibc still holds would be reused unseen
    with contextlib.suppress(OSError), open("/proc/self/clear_refs", "w") as clear_refs:
        clear_refs.write("5")


def peak_memory(call: Callable[[], T]) -> tuple[T, int]:
    """The result of a call, and the most bytes by which it raised the process's resident memory.

    Only Linux can forget an earlier, higher peak. Elsewhere, measure in a fresh process.
    """
    _forget_earlier_peaks()
    before = _high_water_mark()
    result = call()
    return result, _high_water_mark() - before
