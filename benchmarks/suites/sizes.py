"""The twelve workloads from 16 to 40 million elements (float64 unless asked), and single ops on small NDArrays."""

from typing import Any

import numpy as np

import nd4jpy as nd

from ..cases.workloads import WORKLOADS, inputs
from ..engines import ENGINES
from ..options import Options, choose
from ..report import Table
from ..timing import as_tuple, check_close, compare, copy_time, progress

SIZES = (16, 100, 1_000, 10_000, 100_000, 1_000_000, 4_000_000, 40_000_000)
SMALL = 10_000  # up to here, the aim is to cost no more than NumPy's time plus 10% and 2 microseconds

Times = dict[str, dict[int, dict[str, float]]]  # by row, then size, then engine


def _measure(name: str, dtype: str, size: int, seconds: float) -> dict[str, float]:
    arguments = inputs(name, dtype, size)
    calls = {engine: ENGINES[engine](WORKLOADS[name], arguments) for engine in ("numpy", "nd4jpy")}
    expected = calls["numpy"]()
    check_close(calls["nd4jpy"](), expected, f"{name} {dtype} at {size}")
    bytes_moved = sum(array.nbytes for array in (*arguments, *as_tuple(expected)))
    del expected
    times = compare(calls, seconds / 4 if size <= SMALL else seconds / 2)
    if size == SIZES[-1]:
        times["copy"] = copy_time(bytes_moved, nd.get_num_threads())
    return times


def _overhead_table(times: Times) -> Table:
    rows = [
        {"workload": row}
        | {f"{size:,}": (own["nd4jpy"] - 1.1 * own["numpy"]) * 1e6 for size, own in by_size.items() if size <= SMALL}
        for row, by_size in times.items()
    ]
    return Table("Small arrays: time beyond NumPy's plus 10%, microseconds", rows)


def _scaling_table(times: Times) -> Table:
    medium, large = SIZES[-2:]
    rows = [
        {
            "workload": row,
            f"ns an element at {medium:,}": own[medium]["nd4jpy"] / medium * 1e9,
            f"at {large:,}": own[large]["nd4jpy"] / large * 1e9,
            "ratio": own[large]["nd4jpy"] / large / (own[medium]["nd4jpy"] / medium),
            "time over a copy": own[large]["nd4jpy"] / own[large]["copy"],
        }
        for row, own in times.items()
    ]
    return Table("Large arrays", rows)


def _single_op_table(seconds: float) -> Table:
    operations = {
        "a + b": lambda a, b: a + b,
        "a * 2.0": lambda a, b: a * 2.0,
        "np.exp(a)": lambda a, b: np.exp(a),
        "(a + b)[0]": lambda a, b: (a + b)[0],
        "np.asarray(a + b)": lambda a, b: np.asarray(a + b),
        "float(a.sum())": lambda a, b: float(a.sum()),
    }
    rows = []
    for size in (16, 1000):
        plain = np.random.default_rng(0).random((2, size))
        a, b, x, y = *plain, *map(nd.array, plain)
        for text, op in operations.items():
            check_close(op(x, y), op(a, b), text)
            calls = {"numpy": lambda op=op, a=a, b=b: op(a, b), "nd4jpy": lambda op=op, x=x, y=y: op(x, y)}
            times = {f"{engine}, ns": time * 1e9 for engine, time in compare(calls, seconds / 4).items()}
            rows.append({"op": text, "elements": size, **times, "ratio": times["nd4jpy, ns"] / times["numpy, ns"]})
    return Table("One op on small NDArrays", rows)


def run(options: Options) -> list[Table]:
    """Speed at each size, then a closer look at both ends."""
    sizes = [size for size in SIZES if size <= max(options.size or SIZES[-1], SIZES[0])]
    dtypes = choose(options.dtypes or ["float64"], ["float32", "float64"], "dtype")
    times: Times = {}
    for name in choose(options.rows, WORKLOADS, "row"):
        for dtype in dtypes:
            progress(f"sizes: {name} {dtype}")
            times[f"{name} {dtype}"] = {size: _measure(name, dtype, size, options.seconds) for size in sizes}
    rows = [
        {"workload": row} | {f"{size:,}": own["numpy"] / own["nd4jpy"] for size, own in by_size.items()}
        for row, by_size in times.items()
    ]
    speeds = Table("Speed by number of elements, times NumPy's", rows)
    tables = [speeds.with_mean(speeds.columns[1:]), _overhead_table(times), _single_op_table(options.seconds)]
    return [*tables, _scaling_table(times)] if SIZES[-1] in sizes else tables


def chart(tables: list[Table], figure: Any) -> None:
    """Speed against size."""
    speeds, axes = tables[0], figure.subplots()
    columns = speeds.columns[1:]
    sizes = [int(column.replace(",", "")) for column in columns]
    for number, row in enumerate(speeds.rows):
        is_mean = row is speeds.rows[-1]
        style = {"color": "black", "linewidth": 3} if is_mean else {"linewidth": 1, "dashes": (4, number // 10)}
        axes.loglog(sizes, [row[column] for column in columns], label=row["workload"], **style)
    axes.axhline(1, color="grey", linewidth=0.8)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="elements", ylabel="times as fast as NumPy")
    figure.legend(loc="outside right center", fontsize="small")
