"""`python -m nd4jpy check`: a program plain and fused, each in a process of its own, which this module also runs."""

from __future__ import annotations

import functools
import itertools
import math
import os
import pickle
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._executioner import current_queue
from ..comparison import Comparison, Findings, _tolerance
from ..reports.wording import count
from ..twins.hooks import program_twin
from . import script
from .inventory import Inventory

_MOST_LINES = 20
# In units of an array's last place. A mean of many elements averages their rounding down, and a formula adds it up.
_LEAST_ROUNDING, _MOST_ROUNDING = 1e-6, 16
_NEAR_ZERO = 1e-3  # of another array's largest magnitude
_MEANING = "Floats agree if they differ by at most 1e-10 of their array's largest magnitude (float32: 1e-4)."
_NOTHING = (
    "NOT CHECKED: no array was found in the program's globals, so nothing was compared. "
    "Keep the results in global variables, as with `results = main()`."
)
_HINT = (
    "Timings, unseeded random numbers and piped input differ between any two runs, "
    "and a chaotic computation magnifies rounding."
)


def check_program(target: str, is_module: bool, args: Sequence[str]) -> int:
    """Run both, print the verdict and give the exit status."""
    seed = str(random.randrange(1, 2**32))
    environment = {"PYTHONHASHSEED": seed, **os.environ}
    start = sys.stdin.tell() if sys.stdin is not None and sys.stdin.seekable() else None
    source = sys.stdin.buffer.read() if target == "-" and start is None and sys.stdin is not None else None
    with tempfile.TemporaryDirectory() as folder:
        files = {mode: os.path.join(folder, mode) for mode in ("plain", "fused")}
        for mode, file in files.items():
            if start is not None:
                os.lseek(sys.stdin.fileno(), start, os.SEEK_SET)
            command = [sys.executable, "-m", __name__, mode, file, seed, "-m" if is_module else "", target, *args]
            status = subprocess.run(command, input=source, env=environment, check=False).returncode
            if status or not os.path.exists(file):
                cause = f"ended with status {status}" if status else "left the process without returning"
                print(f"error: the {mode} run {cause}, so nothing was compared", file=sys.stderr)
                return 2
        return _compare(files["plain"], files["fused"])


def _compare(plain_file: str, fused_file: str) -> int:
    numpy_seconds, *values, skipped = _records(plain_file)
    expected, records = dict(values), _records(fused_file)
    arrays = [value for value in expected.values() if isinstance(value, np.ndarray)]
    fused_seconds, largest, where = next(records), 0.0, ""
    problems: list[str] = []
    near_zero: list[str] = []
    floats: list[str] = []
    scales = functools.cache(lambda: [*map(_scale, arrays)])
    for path, value in (record for record in records if isinstance(record, tuple)):
        findings, plain = Findings(), expected.pop(path, None)
        if plain is None:
            findings.problems.append(f"only the fused run has {path}")
        else:
            findings.compare(value, plain, path)
        if not isinstance(value, np.ndarray) and not isinstance(plain, np.ndarray):
            floats += [path] * bool(findings.problems)
            continue
        if findings.largest > largest:
            largest, where = findings.largest, findings.where
        is_rounding = findings.problems and _is_cancellation(plain, findings.largest, scales())
        (near_zero if is_rounding else problems).extend(findings.problems)
    problems += [f"only the plain run has {path}" for path, value in expected.items() if isinstance(value, np.ndarray)]

    comparison = Comparison(largest, where, _first(problems), numpy_seconds, fused_seconds)
    if arrays or problems:
        found = count(len(arrays), "array", "arrays")
        print(f"{found} in the program's globals; the fused run {comparison}\n{_HINT if problems else _MEANING}")
    else:
        print(f"{_NOTHING}\n{comparison._times()}")
    for title, lines in (
        ("Near zero, and apart by no more than the rounding of the program's larger arrays", near_zero),
        ("Single Python floats that differ, as timings do, and are left out of the verdict", floats),
        ("Not compared", skipped),
    ):
        if lines:
            print(f"{title} ({len(lines):,}):", *_first(lines), sep="\n    ")
    return 1 if problems else 0 if arrays else 2


def _first(lines: list[str]) -> tuple[str, ...]:
    rest = len(lines) - _MOST_LINES
    return (*lines[:_MOST_LINES], *[f"and {rest:,} more"] * (rest > 0))


def _scale(array: np.ndarray) -> tuple[float, int]:
    """The largest finite magnitude among an array's floats, and their number."""
    if array.dtype.kind not in "fc":
        return 0.0, 0
    return float(np.abs(array).max(where=np.isfinite(array), initial=0)), array.size


def _is_cancellation(array: Any, difference: float, scales: list[tuple[float, int]]) -> bool:
    """Whether a difference is tiny, and of the size that rounding has in one of the program's arrays.

    A residual, or the mean of centred data, is itself only rounding, so its own magnitude is no measure.
    """
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fc" or not difference:
        return False
    epsilon, least_scale = float(np.finfo(array.dtype).eps), _scale(array)[0] / _NEAR_ZERO
    return difference <= _tolerance(array.dtype) and any(
        _LEAST_ROUNDING * epsilon * scale <= difference <= _MOST_ROUNDING * epsilon * scale * math.sqrt(terms)
        for scale, terms in ((scale, max(size / array.size, 1)) for scale, size in scales if scale >= least_scale)
    )


def _records(path: str) -> Iterator[Any]:
    """A run's seconds, then a path and a value for each thing that it left, then the list of what was skipped."""
    with open(path, "rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _run_once(mode: str, path: str, seed: str, module_flag: str, target: str, *args: str) -> None:
    random.seed(int(seed))
    np.random.seed(int(seed))
    current_queue().unfused_depth += mode == "plain"  # the functions that it has decorated run in NumPy too
    main, process, start = script.new_main_module(), os.getpid(), time.perf_counter()
    try:
        script.run(main, target, bool(module_flag), args, program_twin if mode == "fused" else lambda code: code)
    except SystemExit as leaving:
        if leaving.code not in (None, 0):
            raise
    seconds = time.perf_counter() - start
    if os.getpid() == process:
        with open(path, "wb") as file:
            inventory = Inventory()
            for record in itertools.chain([seconds], inventory.values_in(vars(main)), [inventory.skipped]):
                pickle.dump(record, file, protocol=5)


if __name__ == "__main__":
    _run_once(*sys.argv[1:])
