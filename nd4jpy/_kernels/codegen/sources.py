"""Finds the extension modules, writes their generated sources, and follows their dependencies."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from Cython import Tempita

from . import elementwise
from .declarations import OpClasses
from .opcodes import opcode_table, table_text

PACKAGE = Path("nd4jpy")
KERNELS = PACKAGE / "_kernels"
_PER_LEVEL = ("elementwise", "tile_loops")
_SCALAR_FUNCTIONS = ("maths/all.pxi", "formula_helpers.pxi", "cast_helpers.pxi", "complex_helpers.pxi")


@dataclass(frozen=True)
class Module:
    """A Cython module. `path` is where its .pyx lies, in the checkout or among the generated files."""

    path: Path

    @property
    def name(self) -> str:
        """The dotted name that Cython compiles it under."""
        return ".".join(self.path.with_suffix("").parts)

    @property
    def per_level(self) -> bool:
        """Whether it is compiled once for each SIMD level."""
        return self.path.parent == KERNELS and self.path.stem in _PER_LEVEL

    @property
    def vectorised(self) -> bool:
        """Whether it holds numeric loops, which are worth the compiler's time."""
        return self.per_level or (self.path.parent == KERNELS and self.path.stem.startswith("special"))

    def extension_name(self, level: str | None) -> str:
        """The name to import it by: each level has a folder of its own."""
        return ".".join([*self.path.parent.parts, level, self.path.stem]) if level else self.name


# Cython's support code for memoryviews, which has no source. Compiled into each kernel module it would take
# a quarter of the build.
RUNTIME = Module(KERNELS / "cython_runtime_support.pyx")


def find_modules() -> list[Module]:
    """Every module of the checkout in the working directory, the slowest to compile first."""
    paths = {KERNELS / "elementwise.pyx", RUNTIME.path, *PACKAGE.rglob("*.pyx")}
    paths |= {template.with_suffix("") for template in PACKAGE.rglob("*.pyx.tp")}
    return sorted(map(Module, paths), key=lambda module: (not module.vectorised, module.name))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


class SourceTree:
    """The text of every Cython and C source, by its path in the package, whether written or generated."""

    def __init__(self, generated_root: Path) -> None:
        self.generated_root = generated_root
        self.texts = {path: _read(path) for end in ("pyx", "pxd", "pxi", "h") for path in PACKAGE.rglob(f"*.{end}")}
        self._generated: set[Path] = set()
        self.errors: list[str] = []
        rows = opcode_table(OpClasses(PACKAGE / "ops")) if (PACKAGE / "ops").is_dir() else []
        self._add(KERNELS / "generated_opcodes.pxi", table_text(rows))
        for template in PACKAGE.rglob("*.tp"):
            try:
                text = Tempita.Template(_read(template), name=str(template)).substitute(OPCODES=rows)
                self._add(template.with_suffix(""), text)
            except Exception as error:  # a template runs arbitrary Python
                self.errors.append(f"expanding {template} failed: {error!r}")

        includes = [name for name in _SCALAR_FUNCTIONS if KERNELS / name in self.texts]
        defined = elementwise.defined_functions(self.closure(self.texts[KERNELS / name] for name in includes))
        for name, text in elementwise.generate(rows, includes, defined).items():
            self._add(KERNELS / name, text)
        for path in generated_root.rglob("*.px[di]"):
            if path.relative_to(generated_root) not in self._generated:
                path.unlink()

    def _add(self, path: Path, text: str) -> None:
        self.texts[path] = text
        self._generated.add(path)
        self.locate(path).parent.mkdir(parents=True, exist_ok=True)
        self.locate(path).write_text(text, encoding="utf-8")

    def locate(self, path: Path) -> Path:
        """The file that holds a source."""
        return self.generated_root / path if path in self._generated else path

    def search_path(self, module: Module) -> list[Path]:
        """Where a module's includes and cimports are looked for."""
        folders = dict.fromkeys([module.path.parent, KERNELS, KERNELS / "maths", Path()])
        return [root / folder for folder in folders for root in (Path(), self.generated_root)]

    def closure(self, texts: Iterable[str]) -> list[str]:
        """Some sources and all that they may include or cimport. Matching by file name errs on the safe side."""
        found = list(texts)
        seen: set[Path] = set()
        for text in found:
            names = set(re.findall(r'(?:include|extern from) +["<](?:[\w./]*/)?([\w.]+)', text))
            for statement in re.findall(r"^.*\bcimport\b(?: *\([^)]*\)|.*)", text, re.MULTILINE):
                names.update(f"{word}.pxd" for word in re.findall(r"\w+", statement))
            for path in sorted(path for path in self.texts if path.name in names and path not in seen):
                seen.add(path)
                found.append(self.texts[path])
        return found

    def inputs(self, module: Module) -> list[str]:
        """The text of everything in the package that a module is compiled from."""
        return self.closure(self.texts.get(module.path.with_suffix(end), "") for end in (".pyx", ".pxd"))
