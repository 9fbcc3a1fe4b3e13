"""The number of threads that a pass may use, and the size from which ops are queued."""

import functools
import operator
import os
from collections.abc import Callable

from .machine import usable_cores
from .threadpool_control import register_pool

MAX_THREADS = 1024


def _threads_from_environment() -> int | None:
    text = os.environ.get("ND4JPY_NUM_THREADS", "").strip()
    if text and not (text.isdecimal() and 1 <= int(text) <= MAX_THREADS):
        raise ValueError(f"ND4JPY_NUM_THREADS={text!r} is not a whole number from 1 to {MAX_THREADS}")
    return int(text) if text else None


def min_elements(default: int) -> int:
    """The size under which an op on ready data is not queued."""
    text = os.environ.get("ND4JPY_MIN_ELEMENTS", "").strip()
    if text and not (text.isdecimal() and len(text) <= 18):
        raise ValueError(f"ND4JPY_MIN_ELEMENTS={text!r} is not a whole number from 0 and under 10**18")
    return int(text) if text else default


def _openmp_limit() -> int:
    # OMP_NUM_THREADS belongs to other libraries too, so a value that we cannot read is not ours to refuse.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(int(outermost), MAX_THREADS) if outermost.isdecimal() and int(outermost) > 0 else MAX_THREADS


# The environment is read at import, as OpenMP reads it: starting a Dask cluster sets OMP_NUM_THREADS=1 in the client
# too, though only for its workers' sake. The cores are counted at first use, and again in a forked child.
_threads = _threads_from_environment()
_imposed: int | None = None  # by threadpoolctl
_limit = _openmp_limit()
_cores = functools.cache(usable_cores)
os.register_at_fork(after_in_child=_cores.cache_clear)
forget_threads: list[Callable[[], None]] = []  # called after a change, for those who remember the number


def get_num_threads() -> int:
    """The most threads that one pass uses, the calling thread included.

    The default is ND4JPY_NUM_THREADS, or else the cores that affinity, cgroup quotas and OMP_NUM_THREADS allow.
    """
    return _imposed or _own_threads()


def _own_threads() -> int:
    return _threads or min(_cores(), _limit)


def set_num_threads(count: int) -> None:
    """Set the most threads that one pass uses, for the whole process. Results do not depend on it."""
    global _threads
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise TypeError(f"the number of threads must be an integer, not {count!r}")
    if not 1 <= operator.index(count) <= MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MAX_THREADS}, not {count}")
    _threads = operator.index(count)
    _impose(_threads)


def _impose(count: int) -> None:
    """threadpoolctl ends a limit by setting the number that it read before. That must not pin a default."""
    global _imposed
    count = min(max(operator.index(count), 1), MAX_THREADS)
    _imposed = None if count == _own_threads() else count
    for forget in forget_threads:
        forget()


register_pool(get_num_threads, _impose)
