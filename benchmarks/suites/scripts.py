"""The scripts of examples/, unchanged: `python SCRIPT` beside `python -m nd4jpy fuse SCRIPT` and `explain`."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from ..options import Options, choose
from ..report import Table
from ..timing import progress, timed

SCRIPTS = {path.stem: path for path in sorted((Path(__file__).parents[2] / "examples").glob("*.py"))}
_WAYS = {"python": (), "fuse": ("-m", "nd4jpy", "fuse"), "explain": ("-m", "nd4jpy", "explain")}
_ROUNDS, _EMPTY_ROUNDS = 3, 15


def _times(script: Path, arguments: list[str], rounds: int, environment: dict[str, str]) -> dict[str, float]:
    """The median time of the whole process, each way in turn. All must print the same."""
    times: dict[str, list[float]] = {way: [] for way in _WAYS}
    printed = set()
    for _ in range(rounds):
        for way, prefix in _WAYS.items():
            command = [sys.executable, *prefix, str(script), *arguments]
            run, seconds = timed(partial(subprocess.run, command, env=environment, capture_output=True, check=True))
            times[way].append(seconds)
            printed.add(run.stdout)
    if len(printed) > 1:
        raise AssertionError(f"{script.name} printed {sorted(printed)}")
    return {way: median(each) for way, each in times.items()}


def run(options: Options) -> list[Table]:
    """Bytecode is cached, as it is after an install. `--size` is each script's argument."""
    rows, starts = [], []
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        for name, source in (("does nothing", ""), ("imports NumPy", "import numpy")):
            (script := Path(folder, "start.py")).write_text(source)
            times = _times(script, [], 1 if options.size else _EMPTY_ROUNDS, environment)
            starts.append(
                {"script": name, "python, s": times["python"], "fuse adds, s": times["fuse"] - times["python"]}
            )
        for name in choose(options.rows, SCRIPTS, "row"):
            progress(name)
            times = _times(
                SCRIPTS[name], [str(options.size)] * bool(options.size), 1 if options.size else _ROUNDS, environment
            )
            rows.append(
                {
                    "script": name,
                    "python, s": times["python"],
                    "fuse, s": times["fuse"],
                    "speed-up": times["python"] / times["fuse"],
                    "explain / fuse": times["explain"] / times["fuse"],
                }
            )
    return [Table("Whole scripts", rows).with_mean(["speed-up", "explain / fuse"]), Table("Starting", starts)]
