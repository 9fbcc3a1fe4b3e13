"""Runs `python` and `python -m nd4jpy` in a folder of the test's."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT)}
FUSE = ("-m", "nd4jpy", "fuse")
# A program's way to count passes without importing anything, which a plain run could not.
PASSES = "sys.modules['nd4jpy._executioner'].counters.passes"


def python(folder, *arguments, **options):
    options = {"env": ENVIRONMENT, "capture_output": True, "text": True, "timeout": 120, **options}
    if "stdin" not in options:
        options.setdefault("input", "")
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, **options)


def nd4jpy(folder, *arguments, **options):
    return python(folder, "-m", "nd4jpy", *arguments, **options)


def write(folder, source, name="program.py"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).lstrip("\n").encode())
    return name
