"""Runs one test module in a process of its own, and goes on in another after a crash or a hang."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from .modules import PROJECTS

Outcome = dict[str, Any]
Outcomes = dict[str, Outcome]

LOST = ("crashed", "hung")
ENDED, INTERRUPTED = (0, 1), (2, -signal.SIGINT)  # pytest's exit statuses
MOST_RESTARTS = 20
PYTEST = ["-m", "pytest", "-q", "--tb=no", "--disable-warnings", "-m", "not slow and not network",
          "-p", f"{__package__}.plugin", "-p", "no:cacheprovider"]  # fmt: skip
SETTINGS = {"ND4JPY_MIN_ELEMENTS": "0", "PYTHONHASHSEED": "0", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1",
            "SKLEARN_SKIP_NETWORK_TESTS": "1"}  # fmt: skip


class ModuleFailed(Exception):
    """There is nothing to compare: the module is missing, was interrupted, or has no test that passes plainly."""


def versions_key(packages: Path) -> str:
    versions = [sys.version]
    for name in [*PROJECTS.values(), "pytest"]:
        versions += [found.version for found in metadata.distributions(name=name, path=[str(packages), *sys.path])][:1]
    return hashlib.sha256(repr(versions).encode()).hexdigest()[:12]


@dataclass
class Runner:
    checkout: Path  # whose nd4jpy is tested
    packages: Path  # comes before the installed packages
    cache: Path
    timeout: float

    def plain(self, module: str) -> Outcomes:
        path = self.cache / f"{module}.json"
        if not path.exists():
            outcomes, output = self._run(module, False, None, [])
            if not any(outcome["status"] == "passed" for outcome in outcomes.values()):
                raise ModuleFailed(f"no test of {module} passes plainly:\n{output}")
            self.cache.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            unfinished.write_text(json.dumps(outcomes))
            unfinished.replace(path)
        return json.loads(path.read_text())

    def fused(self, module: str, plain: Outcomes, only: Collection[str] | None = None) -> Outcomes:
        """An outcome for each test that passes plainly. The others run too, as later ones may share their state."""
        lost = [test for test, outcome in plain.items() if outcome["status"] in LOST]
        outcomes, output = self._run(module, True, only, lost)
        missing = {"status": "not run", "traceback": output}
        return {test: outcomes.get(test, missing) for test, outcome in plain.items()
                if outcome["status"] == "passed" and (only is None or test in only)}  # fmt: skip

    def _run(self, module: str, fused: bool, only: Collection[str] | None, skip: list[str]) -> tuple[Outcomes, str]:
        outcomes: Outcomes = {}
        for _ in range(MOST_RESTARTS + 1):
            order = {"fused": fused, "only": None if only is None else list(only), "skip": [*skip, *outcomes]}
            entries, status, output = self._attempt(module, order)
            outcomes |= {entry["finished"]: entry["outcome"] for entry in entries if "finished" in entry}
            if entries and status in INTERRUPTED:
                raise ModuleFailed(f"{module} was interrupted:\n{output}")
            if entries and "started" in entries[-1]:
                outcomes[entries[-1]["started"]] = {
                    "status": "hung" if status is None else "crashed",
                    "message": f"no end after {self.timeout:g} s" if status is None else f"exit status {status}",
                    "traceback": output,
                }
            elif not entries or status in ENDED:
                break
        return outcomes, output

    def _attempt(self, module: str, order: dict[str, Any]) -> tuple[list[dict[str, Any]], int | None, str]:
        """The log's entries, the exit status (None after a hang), and the telling part of what was printed."""
        project = PathFinder.find_spec(module.partition(".")[0], [str(self.packages), *sys.path])
        if project is None:
            raise ModuleFailed(f"{module} is not installed")
        root = Path(project.submodule_search_locations[0]).parent
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            log, printed = folder / "log", folder / "printed"
            log.touch()
            (folder / "pytest.ini").touch()
            (folder / "order").write_text(json.dumps(order | {"log": str(log), "checkout": str(self.checkout)}))
            command = [sys.executable, *PYTEST, "-c", "pytest.ini", f"--basetemp={folder / 'tmp'}",
                       f"--rootdir={root}", f"--confcutdir={root}",
                       str(root / f"{module.replace('.', '/')}.py")]  # fmt: skip
            own = {"PEER_ORDER": str(folder / "order"), "PYTHONPATH": f"{self.checkout}{os.pathsep}{self.packages}"}
            with printed.open("w") as output:
                process = subprocess.Popen(command, cwd=folder, env=os.environ | SETTINGS | own,
                                           stdin=subprocess.DEVNULL, stdout=output, stderr=output)  # fmt: skip
                try:
                    status = self._wait(process, log)
                finally:
                    process.kill()
                    process.wait()
            text = printed.read_text(errors="replace")
            _, fatal, stack = text.partition("Fatal Python error")
            entries = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
            return entries, status, (fatal + stack)[:2500] or text[-2500:]

    def _wait(self, process: subprocess.Popen, log: Path) -> int | None:
        size, deadline = 0, time.monotonic() + max(self.timeout, 120)  # importing and collecting is not a test
        while time.monotonic() < deadline:
            if (status := process.poll()) is not None:
                return status
            time.sleep(0.02)
            if (now := log.stat().st_size) > size:
                size, deadline = now, time.monotonic() + self.timeout
        process.send_signal(signal.SIGABRT)  # faulthandler prints where it is stuck
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            pass
        return None
