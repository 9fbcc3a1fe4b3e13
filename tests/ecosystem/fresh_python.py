"""Runs code in a new interpreter, for what depends on import order, the environment or `__main__`."""

import os
import subprocess
import sys
from pathlib import Path

import nd4jpy as nd


def python(*arguments, stdin=b"", **variables):
    """What the interpreter printed. It inherits no thread setting."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(nd.__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, *map(str, arguments)]
    run = subprocess.run(command, input=stdin, env=environment | variables, capture_output=True, timeout=600)
    assert run.returncode == 0, run.stderr.decode()[-3000:]
    return run.stdout
