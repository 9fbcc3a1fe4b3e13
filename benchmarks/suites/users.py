"""Functions from many fields, written with no thought of fusion, beside NumPy."""

import copy
import functools
from typing import Any

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory
from nd4jpy._executioner.buffers.memory import release_pool

from ..cases import USER_CASES
from ..options import Options, choose
from ..report import Table, bar_chart
from ..timing import check_close, in_own_process, progress, steady_time

SIZE = 3_000_000


def _measure_engine(engine: str, names: list[str], options: Options) -> dict[str, tuple[float, int]]:
    found = {}
    for number, name in enumerate(names, 1):
        try:
            function, arguments = USER_CASES[name](options.size or SIZE)
        except ModuleNotFoundError as error:
            progress(f"{engine} {number}/{len(names)} {name}: skipped, since it needs {error.name}")
            continue
        if engine == "nd4jpy":
            expected = function(*copy.deepcopy(arguments))
            function = nd.fuse(function)
            check_close(function(*copy.deepcopy(arguments)), expected, name, inputs=arguments)
            del expected
        call = functools.partial(function, *arguments)
        steady = steady_time(call, options.seconds)
        release_pool()
        found[name] = steady, peak_memory(call)[1]
        progress(f"{engine} {number}/{len(names)} {name}: {steady * 1e3:.3g} ms")
    return found


def run(options: Options) -> list[Table]:
    """Time and peak memory of each function, plain and fused."""
    names = choose(options.rows, USER_CASES, "row")
    fused, plain = (in_own_process(_measure_engine, engine, names, options) for engine in ("nd4jpy", "numpy"))
    rows = [
        {
            "function": name,
            "NumPy, ms": plain[name][0] * 1e3,
            "nd4jpy, ms": fused[name][0] * 1e3,
            "speed-up": plain[name][0] / fused[name][0],
            "NumPy, peak MB": round(plain[name][1] / 1e6),
            "nd4jpy, peak MB": round(fused[name][1] / 1e6),
        }
        for name in plain
    ]
    return [Table(f"Users' functions at about {options.size or SIZE:,} elements", rows).with_mean(["speed-up"])]


def chart(tables: list[Table], figure: Any) -> None:
    """The speed-up of each function."""
    bar_chart(figure, tables[0], ["speed-up"])
