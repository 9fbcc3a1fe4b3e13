"""The kernels of an NPBench checkout: their functions, inputs and tolerances."""

import importlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..options import MissingInputError, OptionError

_HOW_TO_GET_ONE = "run `git clone https://github.com/spcl/npbench`, and pass `--checkout npbench`"

Arguments = dict[str, Any]  # by name, in the order of the kernel's parameters


@dataclass(frozen=True)
class Kernel:
    """One kernel, and what its file in bench_info says."""

    name: str
    checkout: Path
    info: dict[str, Any]

    def _module(self, suffix: str) -> Any:
        if str(self.checkout) not in sys.path:
            sys.path.insert(0, str(self.checkout))
            sys.dont_write_bytecode = True  # the checkout is not ours to write in
        package = self.info["relative_path"].replace("/", ".")
        return importlib.import_module(f"npbench.benchmarks.{package}.{self.info['module_name']}{suffix}")

    def function(self, version: str) -> Callable[..., Any]:
        """Import the "numpy" version, or one of `numba_ports`."""
        return getattr(self._module(f"_{version}"), self.info["func_name"])

    def numba_ports(self) -> list[str]:
        """The versions written for Numba, such as "numba_np"."""
        folder = self.checkout / "npbench" / "benchmarks" / self.info["relative_path"]
        prefix = f"{self.info['module_name']}_"
        return sorted(path.stem.removeprefix(prefix) for path in folder.glob(f"{prefix}numba_*.py"))

    def arguments(self, preset: str) -> Arguments:
        """The preset's parameters, and what the kernel's initialiser makes of them."""
        values = dict(self.info["parameters"][preset])
        if initialiser := self.info.get("init"):
            made = getattr(self._module(""), initialiser["func_name"])(*map(values.get, initialiser["input_args"]))
            names = initialiser["output_args"]
            values.update(zip(names, made if len(names) > 1 else [made], strict=True))
        return {name: values[name] for name in self.info["input_args"]}

    def copied(self, arguments: Arguments) -> Arguments:
        """Arguments that a call may write into."""
        return arguments | {name: np.copy(arguments[name]) for name in self.info["array_args"]}


def read_kernels(checkout: Path | None) -> dict[str, Kernel]:
    """Every kernel, by name. None of the checkout's code is run."""
    if checkout is None:
        raise MissingInputError(f"the npbench suite needs a checkout of NPBench: {_HOW_TO_GET_ONE}")
    paths = sorted(checkout.glob("bench_info/*.json"))
    if not paths:
        raise OptionError(f"{checkout} has no bench_info/*.json, so it is no checkout of NPBench: {_HOW_TO_GET_ONE}")
    root = checkout.resolve()
    return {path.stem: Kernel(path.stem, root, json.loads(path.read_bytes())["benchmark"]) for path in paths}
