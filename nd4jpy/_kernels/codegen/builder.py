"""Runs Cython and the C compiler on every core, skipping each step whose inputs have not changed."""

import filecmp
import hashlib
import os
import shutil
import subprocess
import sysconfig
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import Cython
import numpy as np

from .sources import RUNTIME, Module, SourceTree, find_modules
from .toolchain import Toolchain, annotate, machine_levels, requested_levels
from .translator import run_cython, translators


class BuildError(Exception):
    """Cython or the C compiler failed."""


def extension_names() -> list[str]:
    """The names of the compiled modules that a build produces."""
    return [module.extension_name(level) for module in find_modules() for level in _levels_of(module)]


def _levels_of(module: Module) -> list[str | None]:
    return [*requested_levels()] if module.per_level else [None]


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _stamp(output: Path) -> Path:
    return output.with_name(f"{output.name}.inputs")


def _is_current(output: Path, digest: str) -> bool:
    return output.exists() and _stamp(output).exists() and _stamp(output).read_text() == digest


def _run_command(command: list[str]) -> tuple[int, str]:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return result.returncode, result.stdout


def _run(label: str, step: Callable[[], tuple[int, str]], output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    _stamp(output).unlink(missing_ok=True)
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    status, text = step()
    if status:
        raise BuildError(f"{label} failed:\n{text}")
    print(f"{text}{label} ({time.perf_counter() - start:.0f} s)", flush=True)


def _install(built: Path, destination: Path) -> None:
    """Replace by renaming: writing into a library would crash the processes that have it loaded."""
    if destination.exists() and filecmp.cmp(built, destination, shallow=False):
        return
    destination.parent.mkdir(parents=True, exist_ok=True)
    temporary = destination.with_name(f".{os.getpid()}.{destination.name}")
    shutil.copy(built, temporary)
    temporary.replace(destination)


class Builder:
    """Builds the checkout in the working directory. `destination` maps an extension's name to its file."""

    def __init__(self, destination: Callable[[str], str]) -> None:
        self.destination = destination
        self.toolchain = Toolchain.from_environment()
        variant = sysconfig.get_config_var("SOABI") + ("-checked" if self.toolchain.checked else "")
        self.cache = Path(os.environ.get("ND4JPY_BUILD_CACHE") or "build") / variant
        self.sources = SourceTree(self.cache / "generated")

    def build(self) -> None:
        """Build all that can be built, then report every failure."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        modules = find_modules()
        with translators(cores or 1) as cython, ThreadPoolExecutor(cores) as pool:
            # Jobs start in order, so a compilation only ever waits for a translation that is already running.
            translations = {module: pool.submit(self._translate, module, cython) for module in modules}
            jobs = [
                pool.submit(self._compile, module, level, translations[module])
                for module in modules
                for level in reversed(_levels_of(module))
            ]
            try:
                failures = self.sources.errors + [str(error) for job in jobs if (error := job.exception())]
            finally:
                pool.shutdown(cancel_futures=True)
        if failures:
            raise BuildError("\n".join(dict.fromkeys(failures)))
        self._remove_stale_levels([module for module in modules if module.per_level])

    def _c_file(self, module: Module) -> Path:
        return self.cache / module.path.with_suffix(".c")

    def _library(self, module: Module, level: str | None) -> Path:
        return self.cache / f"{module.extension_name(level)}.so"

    def _translate(self, module: Module, cython: Executor) -> None:
        options = self.toolchain.cython_options() + [f"--shared={RUNTIME.name}"] * module.vectorised
        digest = _digest([Cython.__version__, np.__version__, annotate(""), *options, *self.sources.inputs(module)])
        c_file = self._c_file(module)
        if _is_current(c_file, digest):
            return
        if module == RUNTIME:
            options = [f"--generate-shared={c_file}"]
        else:
            options += [f"-I{folder}" for folder in self.sources.search_path(module)]
            options += ["--module-name", module.name, str(self.sources.locate(module.path)), "-o", str(c_file)]
        _run(f"translating {module.name}", lambda: cython.submit(run_cython, options).result(), c_file)
        if module.vectorised:
            c_file.write_text(annotate(c_file.read_text(encoding="utf-8")), encoding="utf-8")
        _stamp(c_file).write_text(digest)

    def _c_options(self, module: Module, level: str | None) -> list[str]:
        return self.toolchain.c_options(level, 3 if module.vectorised else 1 if module == RUNTIME else 2)

    def _library_digest(self, module: Module, level: str | None) -> str:
        translated = _stamp(self._c_file(module)).read_text()
        return _digest([translated, self.toolchain.version, *self._c_options(module, level)])

    def _compile(self, module: Module, level: str | None, translation: Future[None]) -> None:
        translation.result()
        name, library = module.extension_name(level), self._library(module, level)
        digest = self._library_digest(module, level)
        if not _is_current(library, digest):
            includes = [f"-I{folder}" for folder in (*self.sources.search_path(module), np.get_include())]
            options = [*includes, *self._c_options(module, level), "-lm", "-o", str(library)]
            command = [*self.toolchain.compiler, str(self._c_file(module)), *options]
            _run(f"compiling {name}", lambda: _run_command(command), library)
            _stamp(library).write_text(digest)
        _install(library, Path(self.destination(name)))

    def _remove_stale_levels(self, modules: list[Module]) -> None:
        """A level left out of this build must not be chosen at import with the code of an earlier one."""
        for level in set(machine_levels()) - set(requested_levels()):
            pairs = [(module, Path(self.destination(module.extension_name(level)))) for module in modules]
            if not all(self._is_installed(module, level, installed) for module, installed in pairs):
                for _, installed in pairs:
                    installed.unlink(missing_ok=True)

    def _is_installed(self, module: Module, level: str, installed: Path) -> bool:
        library = self._library(module, level)
        current = _is_current(library, self._library_digest(module, level))
        return current and installed.exists() and filecmp.cmp(library, installed, shallow=False)
