"""tools/peers, on a small project whose tests go wrong in each way when they are called by a mock of nd4jpy."""

from pathlib import Path

import pytest

from tools.peers import differences, report
from tools.peers.runner import ModuleFailed, Runner

MOCK = """
import numpy as np
from ._executioner import counters

def fuse(function):
    def call(**fixtures):
        counters.passes += function.__name__ != "test_without_a_pass"
        with np.errstate(all="ignore"):
            return function(**fixtures)
    return call
"""
TESTS = """
import os, sys, time, unittest
import numpy as np, pytest
from numpy.testing import assert_array_equal, assert_equal

FUSED = "nd4jpy" in sys.modules
ERROR = FUSED * 2.0**-52

def test_without_a_pass(tmp_path): assert os.environ["ND4JPY_MIN_ELEMENTS"] == "0"
def test_fails_plainly(): assert FUSED
def test_crash(): FUSED and os._exit(9)
def test_hang(): time.sleep(60 * FUSED)
def test_skip(): FUSED and pytest.skip()
def test_geterr(): assert np.geterr()["divide"] == "warn"
def test_last_bit(): assert_array_equal(np.ones(3) + ERROR, np.ones(3))
def test_last_bit_of_a_scalar(): assert_equal(np.float32(1 + ERROR * 2**29), 1)
def test_last_bit_in_an_assert(): assert np.float64(1 + ERROR) == 1.0
def test_cancellation(): assert_array_equal([ERROR, 1], [0, 1])
def test_wrong_value(): assert_array_equal([1 + ERROR * 100, 1], [1, 1])
def test_wrong_nan(): assert_array_equal([1 + ERROR, np.nan if FUSED else 1], [1, 1])
def test_wrong_shape(): assert_array_equal(np.ones((1,) * FUSED + (2,)) + ERROR, np.ones(2))

def test_wrong_after_a_warning():
    assert np.ones(1) / 0 > 0 and not FUSED

def test_float_warning():
    with pytest.warns(RuntimeWarning):
        np.ones(1) / 0

def test_other_warning():
    with pytest.warns(RuntimeWarning):
        FUSED or np.nanmax([np.nan])

class TestOldStyle(unittest.TestCase):
    def test_method(self): pass
"""


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    root = tmp_path_factory.mktemp("peers")
    files = {"nd4jpy/__init__.py": MOCK, "nd4jpy/_executioner.py": "class counters: passes = 0\ntuning = counters",
             "packages/peer/__init__.py": "", "packages/peer/test_ways.py": TESTS,
             "packages/peer/test_broken.py": "import no_such_module"}  # fmt: skip
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "tools").symlink_to(Path(__file__).resolve().parents[2] / "tools")
    return Runner(root, root / "packages", root / "cache", timeout=3)


@pytest.fixture(scope="module")
def results(runner):
    plain = runner.plain("peer.test_ways")
    return {test.rpartition("::test_")[2]: report.Result("peer.test_ways", test, plain[test], fused)
            for test, fused in runner.fused("peer.test_ways", plain).items()}  # fmt: skip


def test_a_crash_or_a_hang_loses_only_its_own_test(results):
    assert (results["crash"].cause, results["hang"].cause) == ("crashed", "hung")
    assert "in test_hang" in report.details([results["hang"]])
    passes = {name: result.fused["passes"] for name, result in results.items() if result.passed}
    assert passes == {"without_a_pass": 0, "method": 1}


def test_only_documented_differences_are_explained(results):
    kinds = {name: r.explanation and r.explanation[0] for name, r in results.items() if not r.passed}
    assert kinds == (
        dict.fromkeys(["geterr", "float_warning"], differences.WARNINGS)
        | dict.fromkeys(["last_bit", "last_bit_of_a_scalar", "last_bit_in_an_assert", "cancellation"], "last bits")
        | dict.fromkeys("crash hang skip other_warning wrong_value wrong_nan wrong_shape wrong_after_a_warning".split())
    )


def test_a_pattern_explains_a_failure_but_not_a_crash(results, monkeypatch):
    monkeypatch.setattr(differences, "KNOWN", [("peer/*::test_wrong_v*", "kind", "why"), ("*crash", "kind", "why")])
    explained = [results[name].explanation for name in ("wrong_value", "wrong_nan", "crash")]
    assert explained == [("kind", "why"), None, None]


@pytest.mark.parametrize("counts, expected", [
    ({"method": 39, "without_a_pass": 59, "last_bit": 2}, []),
    ({"method": 97, "last_bit": 3}, ["under 98% pass fused"]),
    ({"method": 39, "without_a_pass": 61}, ["under 40% ran a pass"]),
    ({"method": 99, "wrong_value": 1}, ["1 unexplained"]),
])  # fmt: skip
def test_the_verdict(results, counts, expected):
    assert report.shortfalls([results[name] for name, n in counts.items() for _ in range(n)], True) == expected


def test_chosen_tests_run_alone(runner, results):
    only = [results["last_bit"].test]
    assert list(runner.fused("peer.test_ways", runner.plain("peer.test_ways"), only)) == only


def test_a_module_that_cannot_be_imported_is_an_error(runner):
    with pytest.raises(ModuleFailed, match="test_broken"):
        runner.plain("peer.test_broken")
