"""Hands the compiled modules to nd4jpy/_kernels/codegen. The metadata is in pyproject.toml."""

import compileall
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError


def load_builder() -> ModuleType:
    """Import the build code by path, because importing nd4jpy needs the kernels that it builds."""
    spec = importlib.util.spec_from_file_location(
        "codegen", Path(__file__).parent / "nd4jpy/_kernels/codegen/__init__.py"
    )
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    return importlib.import_module("codegen.builder")


builder = load_builder()


class BuildExtensions(build_ext):
    """Builds in parallel, and only what has changed."""

    def run(self) -> None:
        try:
            builder.Builder(self.get_ext_fullpath).build()
        except (builder.BuildError, ValueError) as error:
            raise CompileError(str(error)) from None
        if self.inplace:  # as an installer would: with PYTHONDONTWRITEBYTECODE, every import would compile the sources
            compileall.compile_dir("nd4jpy", quiet=1)


setup(
    ext_modules=[Extension(name, sources=[]) for name in builder.extension_names()],
    cmdclass={"build_ext": BuildExtensions},
)
