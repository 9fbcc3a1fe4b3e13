"""The memory that Black-Scholes needs for 40 million float64 options, beyond its inputs and its result."""

from typing import Any

import numpy as np

from nd4jpy._base.peak_memory import peak_memory

from ..cases.workloads import black_scholes, inputs
from ..engines import ENGINES
from ..options import Options
from ..report import Table
from ..timing import check_close, in_own_process, progress, timed

SIZE = 40_000_000
_CHECKED_STEP = 97


def _measure(engine: str, size: int) -> dict[str, Any]:
    progress(f"memory: {engine}")
    arguments = inputs("black_scholes", "float64", size)
    call = ENGINES[engine](black_scholes, arguments)
    (result, seconds), peak = peak_memory(lambda: timed(call))
    check_close(result[::_CHECKED_STEP], black_scholes(np, *(array[::_CHECKED_STEP] for array in arguments)), engine)
    return {
        "engine": engine,
        "inputs, MB": sum(array.nbytes for array in arguments) / 1e6,
        "result, MB": result.nbytes / 1e6,
        "beyond those, MB": (peak - result.nbytes) / 1e6,
        "first call, ms": seconds * 1e3,
    }


def run(options: Options) -> list[Table]:
    """The first call of a fresh process, so that threads and scratch space count too."""
    size = options.size or SIZE
    rows = [in_own_process(_measure, engine, size) for engine in ("numpy", "nd4jpy")]
    return [Table(f"Black-Scholes on {size:,} float64 options", rows)]
