"""The pytest plugin that runs one module for the runner, plainly or fused.

PEER_ORDER names a JSON file: `fused`, `checkout`, the node ids to run `only` (or null) and to `skip`, and a `log`.
The log gets a line before and after each test, so that the runner can tell which one crashed or hung.
"""

import functools
import json
import os
import random
import re
import sys
import warnings
from collections.abc import Callable, Generator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from . import evidence

# With these installed, the peers would download data, collect other tests, or compute with something else than NumPy.
HIDDEN = frozenset("bottleneck cupy dask jax matplotlib mpmath numba numexpr polars pooch pyarrow torch xarray".split())
FLOATING_POINT = re.compile(r"(divide by zero|overflow|underflow|invalid value) encountered in ")


class FinderWithoutOptions(PathFinder):
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return None if name in HIDDEN else super().find_spec(name, path, target)


def seed() -> None:
    """Some tests draw their data, or even their ids, from the global generators."""
    random.seed(0)
    np.random.seed(0)


class Recorder:
    def __init__(self, order: dict[str, Any]) -> None:
        self.order, self.outcome = order, {}
        self.log = open(order["log"], "a", buffering=1)
        self.float_warnings = 0
        if order["fused"]:
            import nd4jpy
            from nd4jpy._executioner import counters, tuning

            if Path(nd4jpy.__file__).resolve().parents[1] != Path(order["checkout"]).resolve():
                raise pytest.UsageError(f"imported {nd4jpy.__file__}, which is not in {order['checkout']}")
            tuning.traps_early_reads = True
            self.fuse, self.counters = nd4jpy.fuse, counters
        self.count_float_warnings()

    def count_float_warnings(self) -> None:
        """Unlike `showwarning`, this private hook also sees the warnings that a test records for itself."""
        show = warnings._showwarnmsg

        def counted(warning: warnings.WarningMessage) -> None:
            self.float_warnings += bool(FLOATING_POINT.match(str(warning.message)))
            show(warning)

        warnings._showwarnmsg = counted

    def write(self, **entry: Any) -> None:
        self.log.write(json.dumps(entry) + "\n")

    def as_fused_call(self, test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def call(*args: Any, **kwargs: Any) -> Any:
            before = self.counters.passes
            try:
                return self.fuse(test)(*args, **kwargs)
            finally:
                self.outcome["passes"] = self.counters.passes - before

        return call

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        only = {item.nodeid for item in items} if self.order["only"] is None else set(self.order["only"])
        wanted = only - set(self.order["skip"])
        items[:] = [item for item in items if item.nodeid in wanted]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self.write(started=item.nodeid)
        self.outcome, self.float_warnings = {"status": "passed"}, 0
        seed()
        result = yield
        self.write(finished=item.nodeid, outcome=self.outcome | {"float_warnings": self.float_warnings})
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None, Any, Any]:
        if self.order["fused"]:
            item.obj = self.as_fused_call(item.obj)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo) -> Generator[None, Any, Any]:
        report = yield
        if not report.passed and self.outcome["status"] == "passed":
            self.outcome["status"] = report.outcome
            if call.excinfo:
                self.outcome |= evidence.gather(call.excinfo.value)
        return report


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Recorder(json.loads(Path(os.environ["PEER_ORDER"]).read_text())))
    seed()


# On import, because pytest loads the peers' conftest.py before it configures plugins.
sys.meta_path[sys.meta_path.index(PathFinder)] = FinderWithoutOptions
