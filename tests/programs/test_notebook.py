"""`%load_ext nd4jpy` in a real kernel."""

import re

import nbformat
import pytest
from commands import ENVIRONMENT, PASSES, ROOT
from nbclient import NotebookClient

CELLS = {
    "load": "%load_ext nd4jpy",
    "start": f"import sys, numpy as np\npasses = lambda: {PASSES}\nx = np.linspace(0, 1, 1_000_000)",
    "statements": "before = passes()\ny = np.exp(x) + 1\ny *= 2\ny = y - 1\nz = y * y",
    "one pass": "passes() - before, type(y), float(y[0]), float(z[0])",
    "display": "y[:2] * 0 + 1",
    "silent": "y * 2;",
    "magic": "%whos ndarray",
    "time": "before = passes()\n%time w = np.sqrt(x) * 2\npasses() - before, float(w[-1])",
    "timeit": "before = passes()\n%timeit -q -n2 -r3 x * 2 + 1\npasses() - before",
    "warnings": "np.geterr()['divide'], float((1 / x)[0]), float(1 / np.zeros(1, np.longdouble)[0])",
    "seterr": "old = np.seterr(divide='raise')",
    "raises": "print(np.geterr()['divide'], old['divide'])\n1 / x",
    "reset": "np.seterr(**old);",
    "fails": "def fail(a):\n    return a + np.ones(3)\nkept = x + 5\nfail(kept * 2)\nkept = None",
    "after failing": "float(kept[0])",
    "await": "import asyncio\na = x + 1\nawait asyncio.sleep(0)\nfloat((a * 2)[0])",
    "future": "from __future__ import annotations\nb: Missing = x * 3\nfloat(b[-1])",
    "explain": "%%explain\n\nc = np.exp(x) * 2  # <b>$1 & $2</b>\nd = np.sort(np.sin(1e6 * c), kind='stable')\nd.shape",
    "explain fails": "%%explain\nc = x * 2\nundefined",
    "explain silent": "%%explain\nx * 2;  # no value",
    "explain awaits": "%%explain\ne = np.exp(x) * 2\ne -= 1\nawait asyncio.sleep(0, float(e[0]))",
    "explain awaits and fails": "%%explain\nawait asyncio.sleep(0)\nundefined;",
    "around await": "before = passes()\ng = x + 1\ng *= 2\nawait asyncio.sleep(0)\npasses() - before",
    "docstring": "'About this cell.'\nf = x + 1\n__doc__",
    "reload": "%reload_ext nd4jpy",
    "unload": "%unload_ext nd4jpy",
    "plain": "before = passes()\ny = 1 / x\npasses() - before",
    "no magic": "%%explain\n1",
}


def execute(notebook, folder, **options):
    environment = {**ENVIRONMENT, "IPYTHONDIR": str(folder), "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    return NotebookClient(notebook, timeout=120, kernel_name="python3", **options).execute(cwd=folder, env=environment)


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in CELLS.values()])
    execute(notebook, tmp_path_factory.mktemp("notebook"), allow_errors=True)
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def text_of(outputs):
    parts = [
        each.get("text") or each.get("data", {}).get("text/plain") or "\n".join(each.traceback) for each in outputs
    ]
    return re.sub("\x1b\\[[0-9;]*m", "", "".join(parts))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("one pass", "(1, numpy.ndarray, 3.0, 9.0)"),
        ("display", "array([1., 1.])"),
        ("silent", ""),
        ("timeit", "6"),
        ("warnings", "('warn', inf, inf)"),
        ("after failing", "5.0"),
        ("await", "2.0"),
        ("around await", "1"),
        ("docstring", "'About this cell.'"),
        ("future", "3.0"),
        ("unload", ""),
    ],
)
def test_a_cell_shows(outputs, name, expected):
    assert text_of(outputs[name]) == expected


def test_loading_says_in_one_line_that_warnings_are_off(outputs):
    for name in ("load", "reload"):
        (line,) = text_of(outputs[name]).splitlines()
        assert "floating-point warnings" in line


def test_magics_see_arrays_and_time_fused_code(outputs):
    assert re.search(r"z +ndarray +1000000: 1000000 elems", text_of(outputs["magic"]))
    assert text_of(outputs["time"]).endswith("(1, 2.0)")


def test_seterr_lasts_across_cells(outputs):
    assert outputs["raises"][0].text == "raise warn\n" and outputs["raises"][1].ename == "FloatingPointError"


def test_a_traceback_has_only_the_cells_frames(outputs):
    text = text_of(outputs["fails"])
    assert re.findall(r"Cell In\[\d+\], line (\d)", text) == ["4", "2"] and "File" not in text


def test_explain_shows_the_cell_and_its_value(outputs):
    report, value = outputs["explain"]
    assert re.search(r"Cell In\[18\]:4 +d = np.sort", report.data["text/plain"].splitlines()[3])
    assert "# &lt;b&gt;$1 &amp; $2&lt;/b&gt;" in report.data["text/html"]
    assert value.data["text/plain"] == "(1000000,)"
    assert [each.output_type for each in outputs["explain fails"]] == ["display_data", "error"]


def test_explain_heeds_a_semicolon_and_awaits(outputs):
    assert [each.output_type for each in outputs["explain silent"]] == ["display_data"]
    report, value = outputs["explain awaits"]
    assert "e = np.exp(x) * 2" in report.data["text/plain"] and value.data["text/plain"] == "1.0"
    assert [each.get("ename") for each in outputs["explain awaits and fails"]] == [None, "NameError"]


def test_unloading_ends_it_all(outputs):
    assert "divide by zero" in outputs["plain"][0].text and outputs["plain"][1].data["text/plain"] == "0"
    assert "not found" in text_of(outputs["no magic"])


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "island_wave.ipynb", 4)
    assert not any("import nd4jpy" in cell.source for cell in notebook.cells)
    notebook.cells.append(nbformat.v4.new_code_cell(f"import sys; {PASSES}"))
    execute(notebook, tmp_path)
    shown = {kind for cell in notebook.cells for output in cell.get("outputs", ()) for kind in output.get("data", ())}
    assert {"image/png", "text/html"} <= shown
    assert 0 < int(text_of(notebook.cells[-1].outputs)) < 1300  # for 600 steps of nine ops
