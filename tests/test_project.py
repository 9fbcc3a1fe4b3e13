"""The public names, the import, and the examples in the docs."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

import nd4jpy as nd

ROOT = Path(__file__).resolve().parents[1]
PAGES = [path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in path.read_text()]


def run_python(code, **options):
    return subprocess.run([sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{code}"],
                          capture_output=True, text=True, check=False, timeout=600, **options)


def test_import_is_quiet_and_light():
    run = run_python(
        "import os, numpy\n"
        "threads = lambda: len(os.listdir('/proc/self/task')) if os.path.isdir('/proc/self/task') else 0\n"
        "before = threads()\n"
        "import nd4jpy\n"
        "assert threads() == before\n"
        "assert not {'nd4jpy.ops', 'nd4jpy._autodiff', 'nd4jpy._samediff', 'scipy', 'onnx'} & set(sys.modules)"
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


@pytest.mark.parametrize("namespace", [nd, nd.ops], ids=["nd", "nd.ops"])
def test_public_names_are_listed_and_documented(namespace):
    visible = {name for name in vars(namespace) if not name.startswith("_")} - {"annotations", "onnx_backend"}
    assert visible <= set(namespace.__all__)
    assert [name for name in namespace.__all__ if not getattr(namespace, name).__doc__] == []


@pytest.mark.parametrize("cls", [nd.NDArray, nd.SameDiff, nd.SDVariable])
def test_public_methods_are_documented(cls):
    assert [name for name in dir(cls) if not name.startswith("_") and not getattr(cls, name).__doc__] == []


def test_no_name_is_exported_twice():
    owners = {}
    for module in map(nd._load, nd._LAZY):
        for name in module.__all__:
            assert owners.setdefault(name, getattr(module, name)) is getattr(module, name), name


def hub_is_reachable():
    probe = "hf_hub_download('Xenova/all-MiniLM-L6-v2', 'config.json', etag_timeout=5)"
    return run_python(f"from huggingface_hub import hf_hub_download; {probe}").returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_examples_in_the_docs_run(page, tmp_path):
    def available(need):
        return hub_is_reachable() if need == "network" else importlib.util.find_spec(need) is not None

    blocks = re.findall(r"(?:<!-- needs: (.*?) -->\n)?```python\n((?s:.*?))```", page.read_text())
    runnable = [code for needs, code in blocks if all(map(available, re.findall(r"\w+", needs)))]
    if not runnable:
        pytest.skip(f"its examples need {blocks[0][0]}")
    run = run_python("\n".join(runnable), cwd=tmp_path)
    assert run.returncode == 0, run.stderr[-3000:]
