"""How each engine runs the same workload text. An engine turns a function and its inputs into a call to time."""

import functools
import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Workload = Callable[..., Any]
Call = Callable[[], Any]


class UnsupportedError(Exception):
    """The engine cannot run a workload as it is written."""


def _numpy(workload: Workload, inputs: Sequence[np.ndarray]) -> Call:
    return functools.partial(workload, np, *inputs)


def _nd4jpy(workload: Workload, inputs: Sequence[np.ndarray]) -> Call:
    import nd4jpy as nd

    return functools.partial(nd.fuse(workload), np, *inputs)


def _numexpr(workload: Workload, inputs: Sequence[np.ndarray]) -> Call:
    from .numexpr_namespace import run

    return functools.partial(run, workload, inputs)


def _numba(workload: Workload, inputs: Sequence[np.ndarray]) -> Call:
    import numba

    inner = numba.njit(parallel=True)(workload)
    compiled = numba.njit(lambda arrays: inner(np, *arrays))  # only compiled code can pass it a module

    def call() -> Any:
        try:
            return compiled(tuple(inputs))
        except (numba.core.errors.NumbaError, AssertionError) as error:  # its parallel loops do not broadcast
            raise UnsupportedError from error

    return call


def _jax(workload: Workload, inputs: Sequence[np.ndarray]) -> Call:
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(functools.partial(workload, jax.numpy))
    arrays = jax.block_until_ready([jax.device_put(array) for array in inputs])
    return lambda: jax.block_until_ready(compiled(*arrays))


def _torch(workload: Workload, inputs: Sequence[np.ndarray]) -> Call:
    import torch

    torch.compiler.reset()  # past a few recompilations of one function it would silently stop compiling
    return functools.partial(torch.compile(workload, dynamic=False, fullgraph=True), torch, *map(torch.tensor, inputs))


ENGINES = {"numpy": _numpy, "nd4jpy": _nd4jpy, "numexpr": _numexpr, "numba": _numba, "jax": _jax, "torch": _torch}
JITS = ("jax", "torch")


def is_installed(engine: str) -> bool:
    """Whether an engine's package can be imported."""
    return importlib.util.find_spec(engine) is not None
