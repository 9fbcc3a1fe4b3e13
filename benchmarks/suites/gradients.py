"""Gradients of the twelve workloads: the sum of the squared result, for every argument, in float64."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nd4jpy._base.peak_memory import peak_memory

from ..cases.workloads import WORKLOADS, inputs
from ..engines import Call, Workload, is_installed
from ..options import Options, choose
from ..report import Table
from ..timing import as_tuple, check_close, in_own_process, progress, steady_time

SIZE = 1_000_000
_CHECKED_STEP = 97


def _loss(workload: Workload, xp: Any) -> Callable[..., Any]:
    def loss(*arrays: Any) -> Any:
        return sum(xp.sum(result**2) for result in as_tuple(workload(xp, *arrays)))

    return loss


def _nd4jpy(workload: Workload, arrays: Sequence[np.ndarray]) -> Call:
    import nd4jpy as nd

    return functools.partial(nd.grad(_loss(workload, np), tuple(range(len(arrays)))), *arrays)


def _autograd(workload: Workload, arrays: Sequence[np.ndarray]) -> Call:
    import autograd.numpy

    return functools.partial(autograd.grad(_loss(workload, autograd.numpy), tuple(range(len(arrays)))), *arrays)


def _jax(workload: Workload, arrays: Sequence[np.ndarray]) -> Call:
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(jax.grad(_loss(workload, jax.numpy), tuple(range(len(arrays)))))
    placed = jax.block_until_ready([jax.device_put(array) for array in arrays])
    return lambda: jax.block_until_ready(compiled(*placed))


def _torch(workload: Workload, arrays: Sequence[np.ndarray]) -> Call:
    import torch

    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    return lambda: torch.autograd.grad(_loss(workload, torch)(*tensors), tensors)


ENGINES = {"nd4jpy": _nd4jpy, "autograd": _autograd, "jax": _jax, "torch": _torch}
# JAX's first call compiles, and PyTorch's starts its threads, so only these two have a peak to compare.
_MEMORY_ENGINES = ("nd4jpy", "autograd")


def _measure_times(engine: str, names: list[str], size: int, seconds: float) -> dict[str, tuple[float, list[Any]]]:
    """Each workload's time, and a sample of its gradients."""
    found = {}
    for name in names:
        progress(f"gradients: {engine} {name}")
        call = ENGINES[engine](WORKLOADS[name], inputs(name, "float64", size))
        sample = [np.asarray(gradient).ravel()[::_CHECKED_STEP].copy() for gradient in call()]
        found[name] = steady_time(call, seconds), sample
    return found


def _measure_peak(engine: str, name: str, size: int) -> int:
    ENGINES[engine](WORKLOADS[name], inputs(name, "float64", 64))()  # imports, but leaves no large buffer in a pool
    return peak_memory(ENGINES[engine](WORKLOADS[name], inputs(name, "float64", size)))[1]


def run(options: Options) -> list[Table]:
    """Steady times, with each engine in its own process, and the peak memory of a first call."""
    size, names = options.size or SIZE, choose(options.rows, WORKLOADS, "workload")
    engines = [name for name in choose(options.engines, ENGINES, "engine") if is_installed(name)]
    measured = {engine: in_own_process(_measure_times, engine, names, size, options.seconds) for engine in engines}
    judge = next((engine for engine in ("jax", "autograd", "torch") if engine in engines), None)

    times, peaks = [], []
    for name in names:
        seconds = {engine: measured[engine][name][0] for engine in engines}
        times.append({"workload": name, **{f"{engine}, ms": value * 1e3 for engine, value in seconds.items()}})
        if judge:
            for engine in engines:
                check_close(measured[engine][name][1], measured[judge][name][1], f"{engine} on {name}, against {judge}")
        if "autograd" in engines:
            times[-1] |= {f"{each}, x": seconds["autograd"] / seconds[each] for each in engines if each != "autograd"}
        if {"nd4jpy", "jax"} <= seconds.keys():
            times[-1]["nd4jpy over jax"] = seconds["jax"] / seconds["nd4jpy"]
        peak = {each: in_own_process(_measure_peak, each, name, size) for each in _MEMORY_ENGINES if each in engines}
        peaks.append({"workload": name, **{f"{engine}, MB": value / 1e6 for engine, value in peak.items()}})
        if len(peak) == 2 and peak["autograd"]:
            peaks[-1]["nd4jpy / autograd"] = peak["nd4jpy"] / peak["autograd"]

    notes = ["x is times as fast as autograd. jax is `jax.jit(jax.grad(...))`, and torch is eager."]
    notes.append(f"Every {_CHECKED_STEP}th element agrees with {judge}'s." if judge else "No peer checked the values.")
    ratios = [*(f"{each}, x" for each in engines), "nd4jpy over jax"]
    return [
        Table(f"Gradients at {size:,} float64 elements", times, notes).with_mean(ratios),
        Table("Peak memory of a first call, with its results", peaks).with_mean(["nd4jpy / autograd"]),
    ]
