"""`python -m nd4jpy check`: a program plain and fused, each in a process of its own, which this module also runs."""

from __future__ import annotations

import os
import pickle
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ..._executioner import current_queue
from ..._ndarray import NDArray
from ..comparison import Comparison, Findings
from ..twins.hooks import program_twin
from . import script

_DEEPEST = 6  # containers and objects around an array
_MOST_PROBLEMS = 20
_HINT = (
    "Timings, unseeded random numbers and piped input differ between any two runs, "
    "and a chaotic computation magnifies rounding."
)


def check_program(target: str, is_module: bool, args: Sequence[str]) -> int:
    """Run both, print the verdict and give the exit status."""
    seed = str(random.randrange(1, 2**32))
    environment = {"PYTHONHASHSEED": seed, **os.environ}
    start = sys.stdin.tell() if sys.stdin is not None and sys.stdin.seekable() else None
    with tempfile.TemporaryDirectory() as folder:
        files = {mode: os.path.join(folder, mode) for mode in ("plain", "fused")}
        for mode, file in files.items():
            if start is not None:
                os.lseek(sys.stdin.fileno(), start, os.SEEK_SET)
            command = [sys.executable, "-m", __name__, mode, file, seed, "-m" if is_module else "", target, *args]
            status = subprocess.run(command, env=environment, check=False).returncode
            if status or not os.path.exists(file):
                cause = f"ended with status {status}" if status else "left the process without returning"
                print(f"error: the {mode} run {cause}, so nothing was compared", file=sys.stderr)
                return 2
        return _compare(files["plain"], files["fused"])


def _compare(plain_file: str, fused_file: str) -> int:
    (_, numpy_seconds), *arrays = _records(plain_file)
    expected, findings, records = dict(arrays), Findings(), _records(fused_file)
    count, (_, fused_seconds) = len(expected), next(records)
    for path, array in records:
        if path in expected:
            findings.compare(array, expected.pop(path), path)
        else:
            findings.problems.append(f"only the fused run has {path}")
    problems = findings.problems + [f"only the plain run has {path}" for path in expected]
    if len(problems) > _MOST_PROBLEMS:
        problems[_MOST_PROBLEMS:] = [f"and {len(problems) - _MOST_PROBLEMS:,} more"]
    comparison = Comparison(findings.largest, findings.where, tuple(problems), numpy_seconds, fused_seconds)
    if count or problems:
        print(f"{count:,} {'array' if count == 1 else 'arrays'} in the program's globals; the fused run {comparison}")
    else:
        print(f"The program leaves no array in its globals, so nothing was compared.\n{comparison._times()}")
    if problems:
        print(_HINT)
    return 1 if problems else 0


def _records(path: str) -> Iterator[tuple[str, Any]]:
    with open(path, "rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _arrays_in(value: Any, path: str, depth: int, seen: dict[int, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Each array that a value is or holds, as a plain one, with the expression that reaches it."""
    if isinstance(value, np.ma.MaskedArray):
        yield f"{path}.mask", np.ma.getmaskarray(value)
        value = np.ma.filled(value)
    if isinstance(value, (np.ndarray, np.number, np.bool_, NDArray)):
        if not value.dtype.hasobject:
            yield path, np.asarray(value)
    elif depth < _DEEPEST and id(value) not in seen and not isinstance(value, (type, ModuleType, FunctionType)):
        if type(value) in (list, tuple) and value and all(type(item) is type(value[0]) for item in value):
            if isinstance(value[0], np.number):  # as a history of losses is
                yield path, np.array(value)
                return
        for step, part in _parts(value):
            seen[id(value)] = value
            yield from _arrays_in(part, path + step, depth + 1, seen)


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, (list, tuple)):
        yield from ((f"[{index}]", item) for index, item in enumerate(value) if type(item) not in (int, float, str))
    elif isinstance(value, dict) or hasattr(type(value), "columns") and hasattr(type(value), "items"):
        yield from ((f"[{key!r}]", item) for key, item in value.items() if isinstance(key, (str, int, float, tuple)))
    elif hasattr(type(value), "to_numpy"):
        yield "", value.to_numpy()
    elif hasattr(type(value), "magnitude"):
        yield ".magnitude", value.magnitude
    elif isinstance(attributes := getattr(value, "__dict__", None), Mapping):
        is_own = type(value).__module__ == "__main__"  # a library's private parts are its own business
        yield from ((f".{name}", item) for name, item in list(attributes.items()) if is_own or name[:1] != "_")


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
            pickle.dump(("", seconds), file)
            seen: dict[int, Any] = {}
            for name, value in list(vars(main).items()):
                for record in () if name.startswith("__") else _arrays_in(value, name, 0, seen):
                    pickle.dump(record, file, protocol=5)


if __name__ == "__main__":
    _run_once(*sys.argv[1:])
