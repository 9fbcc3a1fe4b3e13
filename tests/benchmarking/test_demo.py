import subprocess
import sys

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy import _demo
from nd4jpy.__main__ import main
from nd4jpy._base.peak_memory import peak_memory

OWN_ROWS = ["option pricing", "image filter", "softmax", "logistic loss", "pendulum class"]


def agreeing_rows(output):
    return [line[:16].strip() for line in output.splitlines() if line.endswith(" agree")]


def test_every_row_of_the_demo_agrees():
    pytest.importorskip("colour.difference")
    output = subprocess.check_output([sys.executable, "-m", "nd4jpy", "demo", "--size", "100000"], text=True)
    assert agreeing_rows(output) == [*OWN_ROWS, "colour.delta_E"]


def test_without_the_library_its_row_is_a_hint(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "colour", None)
    assert main(["demo", "--size", "1"]) == 0
    output = capsys.readouterr().out
    assert agreeing_rows(output) == OWN_ROWS
    assert "colour.delta_E is left out: `pip install colour-science` adds it." in output


def test_the_class_is_compared_after_one_call_of_a_fresh_object():
    advance, steps = _demo._cases(100)["pendulum class"]()
    np.testing.assert_array_equal(_demo._measure("pendulum class", 100, fused=False)[0], advance(steps))


def test_the_demo_would_notice_a_difference():
    expected = np.array([1.0, 2.0])
    for wrong in (expected + 1e-9, expected.astype(np.float32), np.array([1.0, np.nan])):
        assert not _demo._agree(wrong, expected)


def test_a_bad_size_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["demo", "--size", "0"])
    assert "must be a positive whole number, not '0'" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can forget an earlier peak")
def test_peak_memory_sees_a_temporary_after_a_larger_one():
    np.ones(30_000_000)
    total, peak = peak_memory(lambda: np.ones(10_000_000).sum())
    assert total == 10_000_000
    assert 70e6 < peak < 160e6


@pytest.mark.parametrize("row", OWN_ROWS)
def test_the_demos_own_functions_fuse(row):
    report = nd.explain(*_demo._cases(100_000)[row]())
    assert (len(report.passes), len(report.cuts), len(report.fallbacks)) == (1, 0, 0), str(report)
