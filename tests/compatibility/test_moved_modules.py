"""Modules that have moved still import under the names that old pickles hold."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from frozen_objects import read_pickles

import nd4jpy as nd
from nd4jpy._base.moved import MOVED

FROZEN = read_pickles()


@pytest.mark.parametrize("old", MOVED)
def test_a_former_name_gives_what_the_present_module_holds(old):
    former, present = importlib.import_module(old), importlib.import_module(MOVED[old])
    assert present.__name__ == present.__spec__.name == MOVED[old]
    if not hasattr(present, "__path__"):  # a checkout may keep a former folder for its __pycache__
        names = [name for name in vars(present) if not name.startswith("__")]
        assert names
        assert [name for name in names if getattr(former, name) is not getattr(present, name)] == []


@pytest.mark.parametrize("name", ["nd4jpy.ops._nothing", "nd4jpy._samediff.numpy_calls.nothing", "nd4jpy.ops._op.op"])
def test_other_names_are_still_missing(name):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(name)


@pytest.mark.parametrize(
    ("section", "name"),
    [
        ("names", "nd4jpy.ops.Exp"),
        ("names", "nd4jpy.grad"),
        ("objects", "Condition"),
        ("objects", "op as a custom op"),
        ("objects", "LostGradientError"),
        ("objects", "SDVariable, computed"),
    ],
)
def test_an_old_pickle_loads_in_a_process_that_has_not_imported_nd4jpy(section, name):
    code = "import pickle, sys; assert 'nd4jpy' not in sys.modules; pickle.load(sys.stdin.buffer)"
    data, folder = FROZEN[section][name][0], Path(nd.__file__).parents[1]
    assert any(old.encode() in data for old in MOVED)
    run = subprocess.run([sys.executable, "-c", code], input=data, cwd=folder, capture_output=True, timeout=600)
    assert run.returncode == 0, run.stderr.decode()[-3000:]
