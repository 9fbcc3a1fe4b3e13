import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nd4jpy as nd
from benchmarks.options import Options
from benchmarks.results import check_result
from benchmarks.suites import libraries

ROOT = Path(__file__).parents[2]
X = np.array([1.0, 2.0, np.nan])


def plain_results():
    expected = {"a": (X, np.float64(2)), "b": 3}
    return expected, [
        {"a": (X + 1e-6, np.float64(2)), "b": 3},
        {"a": (X.astype(np.float32), np.float64(2)), "b": 3},
        {"a": (nd.array(X), np.float64(2)), "b": 3},
        {"a": (X, 2.0), "b": 3},
        {"a": [X, np.float64(2)], "b": 3},
        {"a": (X,), "b": 3},
        {"a": (X, np.float64(2)), "b": 4},
        {"b": 3, "a": (X, np.float64(2))},
    ]


def pandas_results():
    frame = pytest.importorskip("pandas").DataFrame({"a": X, "b": [1, 2, 3]})
    return frame, [frame * 2, frame.astype(float), frame.set_axis([1, 2, 3]), frame[["b", "a"]], frame.fillna(0)]


def xarray_results():
    array = pytest.importorskip("xarray").DataArray(X, {"t": [1, 2, 3]})
    return array, [array * 2, array.rename(t="u"), array.assign_coords(t=[0, 1, 2]), array.assign_attrs(unit="m")]


def astropy_results():
    units = pytest.importorskip("astropy.units")
    return X * units.m, [X * units.km, 2 * X * units.m, (X * units.m).to(units.km), X]


def pint_results():
    quantity = pytest.importorskip("pint").get_application_registry().Quantity
    return quantity(X, "m"), [quantity(X, "km"), quantity(2 * X, "m"), quantity(nd.array(X), "m"), X]


@pytest.mark.parametrize("results", [plain_results, pandas_results, xarray_results, astropy_results, pint_results])
def test_the_checker_refuses_other_values_types_labels_and_units(results):
    expected, wrong_ones = results()
    check_result(results()[0], expected, "sample")
    for wrong in wrong_ones:
        with pytest.raises(AssertionError, match="sample"):
            check_result(wrong, expected, "sample")


@pytest.mark.parametrize("function", [lambda x, n: x * n, lambda x, n: x.fill(n)], ids=["result", "argument"])
def test_a_wrong_job_stops_the_suite(function, monkeypatch):
    numbers = iter([1, 2])

    def job():
        number = next(numbers)
        return lambda x: function(x, number), (X.copy(),)

    monkeypatch.setitem(libraries.JOBS, "unsteady", job)
    with pytest.raises(AssertionError, match="unsteady"):
        libraries.run(Options(rows=["unsteady"]))


def test_a_job_without_its_library_is_left_out(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pymap3d", None)
    assert libraries.run(Options(rows=["pymap3d_look_angles"])) == []
    assert "pymap3d_look_angles: left out, since it needs pymap3d" in capsys.readouterr().err


def test_the_chosen_rows_are_measured(tmp_path):
    job = "program_rotation_curve_fit"
    options = [f"--rows={job},recursion", "--seconds=0", f"--output={tmp_path}"]
    subprocess.run([sys.executable, "-m", "benchmarks", "libraries", *options], cwd=ROOT, check=True)
    speed, first, python = (table["rows"] for table in json.loads((tmp_path / "libraries.json").read_text())["tables"])
    assert [row["job"] for row in speed] == [job, "geometric mean", "median"]
    assert speed[0]["speed-up"] == pytest.approx(speed[0]["NumPy, ms"] / speed[0]["nd4jpy, ms"])
    assert [row["job"] for row in first] == [job]
    assert [row["workload"] for row in python] == ["recursion", "geometric mean"]
