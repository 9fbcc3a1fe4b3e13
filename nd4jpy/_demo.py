"""Runs NumPy functions, a class and a library call plain and under `nd.fuse`, and compares results, time and memory."""

import copy
import functools
import importlib.util
import multiprocessing
import statistics
import timeit
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

import nd4jpy as nd

from . import _kernels
from ._base.peak_memory import peak_memory

SIZE = 4_000_000
_ROW = "{:<16}{:>11}{:>11}{:>10}{:>14}{:>14}  {}"
_LIBRARY_ROW = "colour.delta_E"


def put_price(spot: np.ndarray, strike: np.ndarray, years: np.ndarray) -> np.ndarray:
    """Black-Scholes price of European puts, with a tanh approximation of the normal distribution."""
    rate, volatility = 0.03, 0.25
    deviation = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + rate * years) / deviation + deviation / 2
    below_d1, below_d2 = (0.5 - 0.5 * np.tanh(d * (0.79788 + 0.035677 * d * d)) for d in (d1, d1 - deviation))
    return strike * np.exp(-rate * years) * below_d2 - spot * below_d1


def sobel_edges(image: np.ndarray) -> np.ndarray:
    """The strength of the edges in a grey image."""
    top, middle, bottom = image[:-2], image[1:-1], image[2:]
    across = top[:, 2:] - top[:, :-2] + 2 * (middle[:, 2:] - middle[:, :-2]) + bottom[:, 2:] - bottom[:, :-2]
    down = bottom[:, :-2] - top[:, :-2] + 2 * (bottom[:, 1:-1] - top[:, 1:-1]) + bottom[:, 2:] - top[:, 2:]
    return np.clip(np.sqrt(across**2 + down**2) / 4, 0, 1)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Each row of scores as probabilities."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def logistic_loss(score: np.ndarray, label: np.ndarray) -> Any:
    """The mean loss of a classifier whose labels are 1 and -1."""
    return np.mean(np.log1p(np.exp(-label * score)))


class Pendulums:
    """Damped pendulums of many lengths. Their state is in `self`, so `advance` takes no array."""

    def __init__(self, length: np.ndarray, angle: np.ndarray) -> None:
        self.length, self.angle, self.speed = length, angle, np.zeros_like(angle)

    def acceleration(self) -> np.ndarray:
        """From gravity and air resistance."""
        return -9.81 / self.length * np.sin(self.angle) - 0.05 * self.speed * np.abs(self.speed)

    def advance(self, steps: int) -> np.ndarray:
        """Move on by some hundredths of a second, and give the angles."""
        for _ in range(steps):
            self.speed += 0.01 * self.acceleration()
            self.angle += 0.01 * self.speed
        return self.angle


def _has_colour_science() -> bool:
    spec = importlib.util.find_spec("colour")
    return spec is not None and spec.submodule_search_locations is not None  # another project has a colour.py


def _delta_e() -> Callable[..., Any]:
    with warnings.catch_warnings(action="ignore"):  # it warns of each optional package that is absent
        return importlib.import_module("colour").delta_E


def _cases(size: int) -> dict[str, Callable[[], tuple[Any, ...]]]:
    """For each row, what makes its function followed by the arguments."""
    rng = np.random.default_rng(0)
    side = max(3, int(size**0.5))
    return {
        "option pricing": lambda: (put_price, *rng.uniform(20, 60, (2, size)), rng.uniform(0.1, 3, size)),
        "image filter": lambda: (sobel_edges, rng.random((side, side), np.float32)),
        "softmax": lambda: (softmax, rng.standard_normal((side, side), np.float32)),
        "logistic loss": lambda: (logistic_loss, rng.standard_normal(size), rng.choice([-1.0, 1.0], size)),
        "pendulum class": lambda: (Pendulums(rng.uniform(0.5, 2, size), rng.uniform(-2, 2, size)).advance, 2),
        _LIBRARY_ROW: lambda: (_delta_e(), *rng.uniform([5, -70, -70], [95, 70, 70], (2, size // 3 + 1, 3))),
    }


def _measure(name: str, size: int, fused: bool) -> tuple[Any, float, int]:
    function, *arguments = _cases(size)[name]()
    call = functools.partial(nd.fuse(function) if fused else function, *arguments)
    result, peak = peak_memory(call)
    result = copy.copy(result)  # it may be an object's state, which the timed calls change
    return result, statistics.median(timeit.repeat(call, number=1, repeat=7)), peak


def _agree(actual: Any, expected: Any) -> bool:
    if (type(actual), actual.dtype, actual.shape) != (type(expected), expected.dtype, expected.shape):
        return False
    return bool(np.abs(actual - expected).max() <= 64 * np.finfo(expected.dtype).eps * np.abs(expected).max())


def main(size: int = SIZE) -> int:
    """Print the comparison. The exit status is 1 if any result differs from NumPy's."""
    print(
        f"NumPy {np.__version__} against nd.fuse ({_kernels.level}, {nd.get_num_threads()} threads), {size:,} elements"
    )
    print("\n" + _ROW.format("", "NumPy", "fused", "speed-up", "NumPy peak", "fused peak", "results"))
    verdicts = []
    # A process for each measurement, so that none reuses the memory that another has freed.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        for name in _cases(size):
            if name == _LIBRARY_ROW and not _has_colour_science():
                print(f"{name} is left out: `pip install colour-science` adds it.")
                continue
            expected, plain_time, plain_peak = processes.submit(_measure, name, size, False).result()
            actual, fused_time, fused_peak = processes.submit(_measure, name, size, True).result()
            verdicts.append(_agree(actual, expected))
            times = f"{plain_time * 1e3:.1f} ms", f"{fused_time * 1e3:.1f} ms", f"{plain_time / fused_time:.1f}x"
            peaks = f"{plain_peak / 1e6:.0f} MB", f"{fused_peak / 1e6:.0f} MB"
            print(_ROW.format(name, *times, *peaks, "agree" if verdicts[-1] else "DIFFER"), flush=True)
    print("\nTimes are medians of 7 calls. Peak memory is what one call adds, its result included.")
    return 0 if all(verdicts) else 1
