"""Gradients of code that was written with no thought for them: whole jobs, loops of small ops, and a time loop."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from typing import Any

import numpy as np

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory

from ..cases import gradient_fields, gradient_jobs
from ..engines import is_installed
from ..options import Options, choose
from ..report import Table
from ..timing import check_close, compare, in_own_process, progress

JOBS = {
    name.removeprefix("case_"): case
    for module in (gradient_jobs, gradient_fields)
    for name, case in vars(module).items()
    if name.startswith("case_")
}
_STEP = 1e-6
_LOOP_STEPS, _STENCIL_STEPS, _STENCIL_SIDE = 500, 400, 400


def check_job(name: str) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """The job's function and inputs, once both modes have agreed with a central difference."""
    f, (x, *others) = JOBS[name]()
    direction = np.random.default_rng(1).normal(size=x.shape)
    slope = (f(x + _STEP * direction, *others) - f(x - _STEP * direction, *others)) / (2 * _STEP)
    value, gradient = nd.value_and_grad(f)(x, *others)
    tangent = nd.jvp(lambda x: f(x, *others), (x,), (direction,))[1]
    np.testing.assert_allclose(value, f(x, *others), rtol=1e-9, err_msg=name)
    np.testing.assert_allclose([np.sum(gradient * direction), tangent], slope, rtol=1e-5, err_msg=name)
    return f, (x, *others)


def _time_job(name: str, seconds: float) -> dict[str, Any]:
    progress(name)
    f, inputs = check_job(name)
    times = compare({"plain": partial(f, *inputs), "gradient": partial(nd.grad(f), *inputs)}, seconds)
    ratio = times["gradient"] / times["plain"]
    return {"job": name, **{f"{key}, ms": value * 1e3 for key, value in times.items()}, "gradient / plain": ratio}


def _pendulum(xp: Any, steps: int, p: Any) -> Any:
    angle, speed = p[0], p[1]
    for _ in range(steps):
        speed = speed - 0.01 * (p[2] * xp.sin(angle) + 0.1 * speed)
        angle = angle + 0.01 * speed
    return angle**2 + speed**2


def _recurrence(xp: Any, steps: int, p: Any) -> Any:
    weights, state = p.reshape(8, 8) / 4, xp.ones(8)
    for _ in range(steps):
        state = xp.tanh(xp.dot(weights, state) + 0.1)
    return xp.sum(state**2)


def _lookups(xp: Any, steps: int, p: Any) -> Any:
    total = 0.0
    for step in range(steps):
        total = total + xp.sum(p[step % 60 : step % 60 + 4] ** 2) * p[step % 64]
    return total


def _time_loops(steps: int, seconds: float) -> list[dict[str, Any]]:
    rows, p = [], np.linspace(0.2, 1, 64)
    for loop in (_pendulum, _recurrence, _lookups):
        calls = {"nd4jpy": partial(nd.grad(partial(loop, np, steps)), p)}
        calls["longer"] = partial(nd.grad(partial(loop, np, 8 * steps)), p)
        if is_installed("autograd"):
            import autograd.numpy

            calls["autograd"] = partial(autograd.grad(partial(loop, autograd.numpy, steps)), p)
            check_close(calls["nd4jpy"](), calls["autograd"](), loop.__name__)
        times = compare(calls, seconds)
        rows.append({"loop": loop.__name__.strip("_"), "nd4jpy, us a step": times["nd4jpy"] / steps * 1e6})
        rows[-1]["8 times the steps, x time"] = times["longer"] / times["nd4jpy"]
        if "autograd" in times:
            rows[-1]["x autograd"] = times["autograd"] / times["nd4jpy"]
    return rows


def _diffuse(xp: Any, steps: int, u: Any, rate: Any) -> Any:
    for _ in range(steps):
        u = u + rate * (xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u)
    return u


def _fields_kept(way: str, steps: int, side: int) -> float:
    start, stretch = np.random.default_rng(0).random((side, side)), isqrt(steps)
    grad, xp = nd.grad, np
    if way == "autograd":
        import autograd.numpy

        grad, xp = autograd.grad, autograd.numpy
    advance = nd.checkpoint(_diffuse) if way == "nd.checkpoint" else _diffuse

    def loss(rate: Any) -> Any:
        u = start
        for _ in range(steps // stretch):
            u = advance(xp, stretch, u, rate)
        return xp.sum(u**2)

    return peak_memory(partial(grad(loss), np.full(start.shape, 0.1)))[1] / start.nbytes


def run(options: Options) -> list[Table]:
    """`--size` is the number of steps of the loops."""
    jobs = [in_own_process(_time_job, name, options.seconds) for name in choose(options.rows, JOBS, "job")]
    memory = []
    for way in ["nd.grad", "nd.checkpoint"] + ["autograd"] * is_installed("autograd"):
        for steps in ((options.size or _STENCIL_STEPS) // 4, options.size or _STENCIL_STEPS):
            fields = in_own_process(_fields_kept, way, steps, options.size or _STENCIL_SIDE)
            memory.append({"way": way, "steps": steps, "fields": fields, "fields a step": fields / steps})
    checked = "Each gradient, and the forward mode too, agrees with a central difference."
    return [
        Table("A gradient beside the plain NumPy call", jobs, [checked]).with_mean(["gradient / plain"]),
        Table("Loops of small ops", _time_loops(options.size or _LOOP_STEPS, options.seconds)),
        Table("Peak memory of a stencil's gradient", memory, ["A checkpoint holds the square root of the steps."]),
    ]
