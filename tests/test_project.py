"""The public names, the import, and the manual with its examples."""

import importlib.util
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import nd4jpy as nd
from tools import api_reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES_WITH_EXAMPLES = [path for path in PAGES if "```python" in path.read_text(encoding="utf-8")]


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


def test_the_reference_has_every_public_name_once_and_with_a_docstring():
    pytest.importorskip("onnx")
    pages = "\n".join(api_reference.expand(path.read_text()) for path in ROOT.glob("docs/api/*.rst"))
    entries = Counter(re.findall(r"^\.\. auto(?:function|class):: ([\w.]+)", pages, re.MULTILINE))
    modules = [nd, nd.ops, importlib.import_module("nd4jpy.onnx_backend")]
    public = {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}
    del public["nd4jpy.ops"]
    assert [name for name in public if entries[name] != 1] == []
    assert [name for name, value in public.items() if not value.__doc__] == []


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+)", PAGES[0].read_text(encoding="utf-8")))
    assert {path.relative_to(ROOT).as_posix() for path in PAGES[1:]} - linked == {"docs/index.md"}


def test_no_name_is_exported_twice():
    owners = {}
    for module in map(nd._load, nd._LAZY):
        for name in module.__all__:
            assert owners.setdefault(name, getattr(module, name)) is getattr(module, name), name


def hub_is_reachable():
    probe = "hf_hub_download('Xenova/all-MiniLM-L6-v2', 'config.json', etag_timeout=5)"
    return run_python(f"from huggingface_hub import hf_hub_download; {probe}").returncode == 0


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda path: path.name)
def test_examples_in_the_docs_run(page, tmp_path):
    def available(need):
        return hub_is_reachable() if need == "network" else importlib.util.find_spec(need) is not None

    blocks = re.findall(r"(?:<!-- needs: (.*?) -->\n)?```python\n((?s:.*?))```", page.read_text(encoding="utf-8"))
    runnable = [code for needs, code in blocks if all(map(available, re.findall(r"\w+", needs)))]
    if not runnable:
        pytest.skip(f"its examples need {blocks[0][0]}")
    run = run_python("\n".join(runnable), cwd=tmp_path)
    assert run.returncode == 0, run.stderr[-3000:]
