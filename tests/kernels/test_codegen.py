"""The generator and the incremental build, on declarations and modules made up here."""

import ctypes
import os
import platform
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

pytest.importorskip("Cython")

from nd4jpy._kernels.codegen import builder, elementwise, sources, toolchain
from nd4jpy._kernels.codegen.declarations import DeclarationError, OpClasses
from nd4jpy._kernels.codegen.opcodes import formula_row

KERNELS = Path(elementwise.__file__).parents[1]


def declare(kernel="x + y", rule="NUMERIC", body="", name="Sample", num=7):
    return textwrap.dedent(f"""
        class {name}(PairwiseOp, num={num}, name="{name.lower()}"):
            kernel = {kernel!r}
            dtype_rule = {rule}
            {body}
    """)


def generate(directory, text):
    (directory / "sample.py").write_text(text)
    return elementwise.generate(map(formula_row, OpClasses(directory).declarations()), [], {"exp_f32", "exp_f64"})


def test_prose_and_order_do_not_change_the_generated_code(tmp_path):
    first, second = declare(), declare("x - y", name="Other", num=3)
    original = generate(tmp_path, first + second)
    assert generate(tmp_path, f'"""Words."""{second}\n# More words.{first}') == original
    assert generate(tmp_path, declare("x * y") + second) != original


@pytest.mark.parametrize(("kernel", "loops"), [("x + y", 6), ("x if x < y else y", 10)])
def test_signed_and_unsigned_share_a_loop_only_where_the_bits_are_equal(tmp_path, kernel, loops):
    files = generate(tmp_path, declare(kernel) + declare(kernel, name="Twin", num=8))
    assert files["generated_pairwise.pxi"].count("cdef void") == loops


def test_extra_args_that_the_formula_names_become_operands_in_declared_order(tmp_path):
    generate(tmp_path, declare("b * x + a", body='extra = {"a": 1, "unused": 2, "b": REQUIRED}'))
    assert OpClasses(tmp_path).declarations()[0].operands == ["x", "y", "a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (declare("x +"), "kernel must be an expression"),
        (declare("x + gain"), "`gain` is not among the operands"),
        (declare("exp(x)"), r"no function exp\(\) for int8"),
        (declare("x / y"), "`x / y` is not supported for"),
        (declare("x * 0.5"), "0.5 is not a value of"),
        (declare("x & y", "FLOATING"), "not supported for float32"),
        (declare(rule="REAL"), "dtype_rule must be one of"),
        (declare(name="First") + declare(), "already belongs to"),
        ('class Sample(ScalarOp, num=1, name="s"):\n    formula = Missing', "formula names no op class: Missing"),
    ],
)
def test_a_faulty_declaration_is_reported_with_its_place(tmp_path, text, message):
    with pytest.raises(DeclarationError, match=rf"sample.py:\d+ \(Sample\): .*{message}"):
        generate(tmp_path, text)


def test_an_unknown_level_to_build_is_refused(monkeypatch):
    monkeypatch.setenv("ND4JPY_BUILD_SIMD", "mmx")
    with pytest.raises(ValueError, match="ND4JPY_BUILD_SIMD names mmx"):
        toolchain.requested_levels()


def test_a_rebuild_follows_content_and_leaves_a_loaded_library_intact(tmp_path, monkeypatch, capsys):
    package = tmp_path / "nd4jpy"
    package.mkdir()
    (package / "sample.pyx").write_text('cdef extern from "outer.h":\n    pass\n')
    (package / "outer.h").write_text(
        '#include "inner.h"\n__attribute__((visibility("default"))) int answer = ANSWER;\n'
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(builder, "find_modules", lambda: [sources.Module(Path("nd4jpy/sample.pyx"))])
    monkeypatch.setenv("CFLAGS", "-O0")
    for name in ("ND4JPY_BUILD_CACHE", "ND4JPY_CHECKED"):
        monkeypatch.delenv(name, raising=False)
    installed = tmp_path / "sample.so"

    def build(answer):
        (package / "inner.h").write_text(f"#define ANSWER {answer}\n")
        builder.Builder(lambda name: str(installed)).build()
        return "compiling" in capsys.readouterr().out

    def load_answer(alias):
        os.link(installed, tmp_path / alias)
        return ctypes.c_int.in_dll(ctypes.CDLL(str(tmp_path / alias)), "answer")

    assert build(1)
    old = load_answer("old.so")
    assert not build(1)
    assert build(2)
    assert (old.value, load_answer("new.so").value) == (1, 2)


@pytest.mark.parametrize("loop", ["add_float32", "lt_float64", "3_exp_float32", "float32_to_float16", "select_4"])
def test_loops_use_whole_vectors(loop):
    libraries = list(KERNELS.glob("avx2/elementwise.*.so"))
    if not libraries or not shutil.which("objdump") or platform.system() != "Linux" or "LD_PRELOAD" in os.environ:
        pytest.skip("needs objdump, and an AVX2 build without sanitizers")
    symbols = subprocess.check_output(["objdump", "--syms", libraries[0]], text=True).split()
    symbol = next(name for name in symbols if name.endswith(loop))
    assert "%ymm" in subprocess.check_output(["objdump", f"--disassemble={symbol}", libraries[0]], text=True)
