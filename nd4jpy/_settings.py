"""The settings that users see, gathered from the layers that own them."""

import operator
import platform
from typing import TextIO

import numpy as np

from nd4jpy import __version__, _kernels
from nd4jpy._base.settings import get_num_threads, set_num_threads
from nd4jpy._executioner import tuning
from nd4jpy._executioner.buffers import memory

__all__ = ["get_num_threads", "release_pool", "set_num_threads", "set_pool_limit", "show_config"]


def set_pool_limit(size: int) -> int:
    """Cap the bytes of freed buffers that are kept for reuse, and give the previous cap. 0 keeps none."""
    if operator.index(size) < 0:
        raise ValueError(f"the pool's limit must be 0 or more bytes, not {size}")
    previous = memory.pool_limit()
    memory.set_pool_limit(size)
    return previous


def release_pool() -> int:
    """Give the freed buffers that are kept for reuse back to the system, and tell how many bytes they were."""
    size = memory.pool_bytes()
    memory.release_pool()
    return size


def show_config(file: TextIO | None = None) -> None:
    """Print the versions, the SIMD level, the threads, the least size that is queued, and the buffer pool."""
    rows = {
        "nd4jpy": __version__,
        "NumPy": np.__version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "SIMD": f"{_kernels.level} (available: {', '.join(_kernels.available_levels())})",
        "threads": get_num_threads(),
        "queued from": f"{tuning.small_size:,} elements, or {min(tuning.quick_size, tuning.small_size):,} in fused calls",
        "buffer pool": f"{memory.pool_bytes() / 2**20:.0f} MiB held, of at most {memory.pool_limit() / 2**20:.0f} MiB",
    }
    for name, value in rows.items():
        print(f"{name + ':':13}{value}", file=file)
