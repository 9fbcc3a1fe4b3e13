"""NPBench's unchanged NumPy kernels under `nd.fuse`, beside NumPy and the best of NPBench's Numba ports."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..engines import ENGINES, is_installed
from ..isolation import ProcessFailure, in_limited_process
from ..npbench.checkout import Kernel, read_kernels
from ..npbench.measuring import Timing, checked_preset, measure_fused, measure_port
from ..options import Options, choose
from ..report import Table, bar_chart
from ..timing import progress

SLOWEST_WANTED = 0.9  # of NumPy's speed


class Result(NamedTuple):
    """A kernel whose fused answer is right. `ports` holds each Numba port's timing, or why it has none."""

    numpy: Timing
    nd4jpy: Timing
    ports: dict[str, Timing | str]


def _try_port(kernel: Kernel, port: str, options: Options) -> Timing | str:
    try:
        return in_limited_process(options.time_limit, measure_port, kernel, port, options.preset, options.seconds)
    except ProcessFailure as failure:
        progress(f"npbench: {kernel.name}, {port}: {failure}")
        return str(failure)


def _measure(kernel: Kernel, options: Options, with_numba: bool) -> Result:
    timings = in_limited_process(options.time_limit, measure_fused, kernel, options.preset, options.seconds)
    ports = kernel.numba_ports() if with_numba else []
    return Result(*timings, {port: _try_port(kernel, port, options) for port in ports})


def _listed(what: str, names: Iterable[str]) -> str:
    names = list(names)
    return f"{what} ({len(names)}): {', '.join(names) or 'none'}."


def _speed_table(results: dict[str, Result], failures: dict[str, str], preset: str) -> Table:
    rows: list[dict[str, Any]] = [
        {
            "kernel": name,
            "NumPy, ms": own.numpy.steady * 1e3,
            "nd4jpy, ms": own.nd4jpy.steady * 1e3,
            "speed-up": own.numpy.steady / own.nd4jpy.steady,
            "rounds": own.nd4jpy.rounds,
            "checked at": checked_preset(name, preset),
        }
        for name, own in results.items()
    ]
    slow = (row["kernel"] for row in rows if row["speed-up"] < SLOWEST_WANTED)
    notes = [
        _listed(f"Under {SLOWEST_WANTED} times NumPy's speed", slow),
        _listed("Wrong or failed, and so in no mean", failures),
    ]
    if chaotic := [name for name in results if checked_preset(name, preset) != preset]:
        notes.append(_listed(f"Chaotic at {preset}, and so checked at a smaller preset", chaotic))
    return Table(f"NPBench at preset {preset}", rows, notes).with_mean(["speed-up"])


def _first_call_table(results: dict[str, Result]) -> Table:
    rows = []
    for name, (numpy, nd4jpy, _) in results.items():
        times = {"NumPy, ms": numpy.first * 1e3, "nd4jpy, ms": nd4jpy.first * 1e3}
        rows.append({"kernel": name, **times, "speed-up": numpy.first / nd4jpy.first})
        if numpy.peak_bytes is not None and nd4jpy.peak_bytes is not None:
            rows[-1] |= {"NumPy's peak, MB": numpy.peak_bytes / 1e6, "nd4jpy's peak, MB": nd4jpy.peak_bytes / 1e6}
    notes = [
        "nd4jpy's call includes `nd.fuse(f)` and comes first, so it also pays what a process pays once, such as BLAS's"
        " buffers. A peak is the rise in resident memory, with the results and without the inputs."
    ]
    return Table("First call in a new process", rows, notes).with_mean(["speed-up"])


def _numba_table(results: dict[str, Result]) -> Table:
    rows: list[dict[str, Any]] = []
    for name, own in results.items():
        valid = {port: timing for port, timing in own.ports.items() if isinstance(timing, Timing)}
        if valid:
            port, best = min(valid.items(), key=lambda pair: pair[1].steady)
            rows.append(
                {
                    "kernel": name,
                    "port": port,
                    "Numba, ms": best.steady * 1e3,
                    "its first call, ms": best.first * 1e3,
                    "Numba over NumPy": own.numpy.steady / best.steady,
                    "nd4jpy over NumPy": own.numpy.steady / own.nd4jpy.steady,
                    "nd4jpy over Numba": best.steady / own.nd4jpy.steady,
                    "with compilation": best.first / own.nd4jpy.first,
                }
            )
    compared = {row["kernel"] for row in rows}
    notes = [
        "Ratios are of speeds. The last is that of the first calls, in which Numba compiles and nd4jpy translates.",
        _listed("Numba wins", (row["kernel"] for row in rows if row["nd4jpy over Numba"] < 1)),
        _listed("Numba wins with compilation", (row["kernel"] for row in rows if row["with compilation"] < 1)),
        _listed("No valid port", (name for name in results if name not in compared)),
    ]
    table = Table("Against the fastest valid Numba port", rows or [{"kernel": "none"}], notes)
    return table.with_mean(["Numba over NumPy", "nd4jpy over NumPy", "nd4jpy over Numba", "with compilation"])


def _failure_table(results: dict[str, Result], failures: dict[str, str]) -> Table:
    faults = [(name, "nd4jpy", why) for name, why in failures.items()]
    faults += [(name, *port) for name, own in results.items() for port in own.ports.items() if isinstance(port[1], str)]
    rows = [{"kernel": name, "version": version, "why": why.replace("|", "/")} for name, version, why in faults]
    return Table("Wrong or failed", rows)


def run(options: Options) -> list[Table]:
    """Each kernel, and each of its ports, has a process of its own."""
    kernels = read_kernels(options.checkout)
    names = choose(options.rows, kernels, "kernel")
    with_numba = "numba" in choose(options.engines, ENGINES, "engine") and is_installed("numba")
    results, failures = {}, {}
    for number, name in enumerate(names, 1):
        progress(f"npbench: {number}/{len(names)} {name}")
        try:
            results[name] = _measure(kernels[name], options, with_numba)
        except ProcessFailure as failure:
            progress(f"npbench: {name}: {failure}")
            failures[name] = str(failure)
    tables = []
    if results:
        tables += [_speed_table(results, failures, options.preset), _first_call_table(results)]
        tables += [_numba_table(results)] if with_numba else []
    return [table for table in (*tables, _failure_table(results, failures)) if table.rows]


def chart(tables: list[Table], figure: Any) -> None:
    """The speed-up of each kernel."""
    if "speed-up" in tables[0].columns:
        bar_chart(figure, tables[0], ["speed-up"])
