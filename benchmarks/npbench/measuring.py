"""Checks and times one kernel. Each public function expects a fresh process. Times are in seconds."""

import importlib
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

import nd4jpy as nd
from nd4jpy._base.peak_memory import peak_memory

from ..timing import timed, wait_until_idle
from .checkout import Arguments, Kernel
from .validation import Outputs, outputs_of, validate

# On longer runs of these, a difference in the last bit grows until it is as large as the result.
_CHAOTIC = {"nbody": "S"}
_WANTED_ROUNDS = 3
# In units of `--seconds`: how long rounds go on, and how long while there are fewer than the wanted number.
_BUDGET, _STRETCHED_BUDGET = 4, 20


class Timing(NamedTuple):
    """One engine on one kernel."""

    steady: float
    first: float
    rounds: int
    peak_bytes: int | None


class _Call(NamedTuple):
    outputs: Outputs
    seconds: float
    peak_bytes: int | None = None


def checked_preset(name: str, preset: str) -> str:
    """The preset at which a kernel's answer is compared with NumPy's."""
    return _CHAOTIC.get(name, preset)


class _Trial:
    """Calls versions of a kernel, each time on fresh copies of the same inputs."""

    def __init__(self, kernel: Kernel, preset: str, written: Sequence[str]) -> None:
        self._kernel, self._preset, self._written = kernel, preset, written
        self._arguments: Arguments = kernel.arguments(preset)

    def call(self, function: Callable[..., Any]) -> _Call:
        arguments = self._kernel.copied(self._arguments)
        wait_until_idle()
        result, seconds = timed(lambda: function(*arguments.values()))
        return _Call(outputs_of(result, arguments, self._written), seconds)

    def call_watching_memory(self, function: Callable[..., Any]) -> _Call:
        if sys.platform != "linux":  # only Linux can forget the peak that making the inputs left
            return self.call(function)
        arguments = self._kernel.copied(self._arguments)
        (result, seconds), peak = peak_memory(lambda: timed(lambda: function(*arguments.values())))
        return _Call(outputs_of(result, arguments, self._written), seconds, peak)

    def checked_time(self, call: _Call, expected: Outputs) -> float:
        if checked_preset(self._kernel.name, self._preset) == self._preset:
            validate(call.outputs, expected, self._kernel.info)
        return call.seconds

    def check_if_chaotic(self, function: Callable[..., Any]) -> None:
        if (preset := checked_preset(self._kernel.name, self._preset)) != self._preset:
            short = _Trial(self._kernel, preset, self._written)
            short.checked_time(short.call(function), short.call(self._kernel.function("numpy")).outputs)


def _rounds(seconds: float) -> Iterator[int]:
    """Count rounds, at least one, until the budget is spent. Copying and checking spend it too."""
    start, done = time.perf_counter(), 0
    while not done or time.perf_counter() - start < seconds * (_STRETCHED_BUDGET if done < _WANTED_ROUNDS else _BUDGET):
        yield done
        done += 1


def measure_fused(kernel: Kernel, preset: str, seconds: float) -> tuple[Timing, Timing]:
    """NumPy's timing and ours. Every array argument is checked, since NPBench does not list all that are written."""
    trial, plain = _Trial(kernel, preset, kernel.info["array_args"]), kernel.function("numpy")
    fused, wrapping = timed(lambda: nd.fuse(plain))
    # Ours goes first, so what a process pays only once, such as BLAS's buffers, never counts in our favour.
    ours, theirs = trial.call_watching_memory(fused), trial.call_watching_memory(plain)
    first, peak = wrapping + trial.checked_time(ours, theirs.outputs), ours.peak_bytes
    del ours
    plain_times, fused_times = [], []
    for _ in _rounds(seconds):
        fused_times.append(trial.checked_time(trial.call(fused), theirs.outputs))
        plain_times.append(trial.call(plain).seconds)
    trial.check_if_chaotic(fused)
    return (
        Timing(median(plain_times), theirs.seconds, len(plain_times), theirs.peak_bytes),
        Timing(median(fused_times), first, len(fused_times), peak),
    )


def measure_port(kernel: Kernel, port: str, preset: str, seconds: float) -> Timing:
    """A Numba port's timing. It is held only to the outputs that NPBench lists, as its authors were."""
    importlib.import_module("numba")  # not timed, as importing nd4jpy is not
    warnings.simplefilter("ignore")  # Numba's advice on each port would bury the progress lines
    trial = _Trial(kernel, preset, kernel.info.get("output_args", ()))
    expected = trial.call(kernel.function("numpy")).outputs
    function, loading = timed(lambda: kernel.function(port))  # a port with signatures compiles here
    first = loading + trial.checked_time(trial.call(function), expected)
    times = [trial.checked_time(trial.call(function), expected) for _ in _rounds(seconds)]
    trial.check_if_chaotic(function)
    return Timing(median(times), first, len(times), None)
