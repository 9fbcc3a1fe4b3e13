"""What importing nd4jpy adds to importing NumPy, and what the first use of each part adds."""

import os
import subprocess
import sys
import tempfile
from statistics import median

from ..options import Options
from ..report import Table

STEPS = ("import nd4jpy as nd", "nd.fuse", "nd.ops", "nd.SameDiff")
_RUNS = 9
_SCRIPT = "import time, numpy\n" + "".join(
    f"start = time.perf_counter(); {step}; print(time.perf_counter() - start)\n" for step in STEPS
)


def run(options: Options) -> list[Table]:
    """The median over fresh interpreters, with bytecode cached as it is after an install."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        runs = [subprocess.check_output([sys.executable, "-c", _SCRIPT], env=environment) for _ in range(1 + _RUNS)]
    times = zip(*(map(float, output.split()) for output in runs[1:]), strict=True)
    rows = [{"step": step, "adds, ms": median(own) * 1e3} for step, own in zip(STEPS, times, strict=True)]
    return [Table("Import time after NumPy's", rows)]
