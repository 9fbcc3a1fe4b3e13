import os
import subprocess
import sys
from pathlib import Path

import pytest

from nd4jpy import _kernels
from nd4jpy._kernels.cpu import supported_levels


def import_with(setting):
    script = "from nd4jpy import _kernels; print(_kernels.level, _kernels.load('elementwise').__file__)"
    environment = {**os.environ, "ND4JPY_SIMD": setting}
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)


def test_the_fastest_level_is_the_default():
    assert import_with("").stdout.split()[0] == _kernels.available_levels()[-1]


@pytest.mark.parametrize("level", _kernels.available_levels())
def test_the_environment_chooses_a_level(level):
    chosen, file = import_with(level.upper()).stdout.strip().split(" ", 1)
    assert chosen == Path(file).parent.name == level


def test_an_unknown_level_is_refused_with_the_choices():
    choices = ", ".join(_kernels.available_levels())
    assert f"ND4JPY_SIMD='avx3' is not a SIMD level; the choices here are {choices}" in import_with("avx3").stderr


def test_a_level_that_the_machine_lacks_is_refused_before_it_is_loaded():
    foreign = "avx2" if "neon" in supported_levels() else "neon"
    with pytest.raises(ValueError, match=f"'{foreign}' is not supported by this machine"):
        _kernels.load("elementwise", foreign)


def test_detection_agrees_with_the_operating_system():
    if not Path("/proc/cpuinfo").exists() or "neon" in supported_levels():
        pytest.skip("needs Linux on x86-64")
    flags = set(Path("/proc/cpuinfo").read_text().split())
    assert ("avx2" in supported_levels()) == ({"avx2", "fma", "f16c"} <= flags)
    assert ("avx512" in supported_levels()) == ({"avx512f", "avx512vl", "avx512bw", "avx512dq"} <= flags)
