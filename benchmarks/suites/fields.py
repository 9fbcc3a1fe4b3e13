"""Long three-dimensional model kernels beside NumPy and `jax.jit`. With a checkout, NPBench's two take part."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import nd4jpy as nd

from ..cases.model_kernels import MODEL_KERNELS, inputs
from ..engines import ENGINES, is_installed
from ..npbench.checkout import Kernel, read_kernels
from ..options import Options, choose
from ..report import Table
from ..timing import as_tuple, check_close, in_own_process, progress, steady_time

SIZE = 2_000_000
_ENGINES = ("numpy", "nd4jpy", "jax")
_FROM_NPBENCH = {"hdiff": "out_field", "vadv": "utens_stage"}  # the argument that each one writes


def _npbench_call(engine: str, kernel: Kernel, preset: str) -> Callable[[], Any]:
    """A JAX port returns last what the NumPy kernel writes."""
    arguments = kernel.arguments(preset)
    if engine == "jax":
        port, arrays = kernel.function("jax"), [np.asarray(each) for each in arguments.values()]
        return ENGINES[engine](lambda xp, *arrays: as_tuple(port(*arrays))[-1], arrays)
    function = kernel.function("numpy")
    call = partial(nd.fuse(function) if engine == "nd4jpy" else function, *arguments.values())
    return lambda: (call(), arguments[_FROM_NPBENCH[kernel.name]])[1]


def _call(engine: str, name: str, options: Options) -> Callable[[], Any]:
    if name in MODEL_KERNELS:
        return ENGINES[engine](MODEL_KERNELS[name], inputs(name, options.size or SIZE))
    return _npbench_call(engine, read_kernels(options.checkout)[name], options.preset)


def _measure(engine: str, name: str, options: Options) -> float:
    progress(f"fields: {engine} {name}")
    call = _call(engine, name, options)
    check_close(call(), _call("numpy", name, options)(), f"{engine}, {name}")
    return steady_time(call, 2 * options.seconds)


def run(options: Options) -> list[Table]:
    """Each engine has a process of its own."""
    names = choose(options.rows, [*MODEL_KERNELS, *(_FROM_NPBENCH if options.checkout else ())], "row")
    peers = [name for name in choose(options.engines, ENGINES, "engine") if name in _ENGINES[1:] and is_installed(name)]
    rows: list[dict[str, Any]] = []
    for name in names:
        plain = in_own_process(_measure, "numpy", name, options)
        ratios = {engine: plain / in_own_process(_measure, engine, name, options) for engine in peers}
        rows.append({"kernel": name, "NumPy, ms": plain * 1e3, **ratios})
    return [Table("Model kernels in float64, times NumPy's speed", rows).with_mean(peers)]
