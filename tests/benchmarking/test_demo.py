import subprocess
import sys

import numpy as np
import pytest

from nd4jpy import _demo
from nd4jpy.__main__ import main
from nd4jpy._base.peak_memory import peak_memory


def test_the_demo_runs_four_functions_that_agree():
    output = subprocess.check_output([sys.executable, "-m", "nd4jpy", "demo", "--size", "100000"], text=True)
    assert sum(line.endswith(" agree") for line in output.splitlines()) == 4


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
