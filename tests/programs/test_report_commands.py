"""`python -m nd4jpy explain` and `check`, and the examples."""

import json
import re

import pytest
from commands import ROOT, nd4jpy, write

SORTING = """
    import os, sys, numpy as np
    x = np.linspace(1, 2, 1_000_000)
    y = np.exp(x) * 2
    z = np.sort(np.sin(1e6 * y), kind="stable")
    print(z[0] < 0, sys.argv[1:])
    os.chdir("/")
    if os.fork() == 0:
        sys.exit()
    os.wait()
    sys.stderr = sys.stdout
    sys.exit(3)
"""


def test_explain_reports_on_stderr_and_in_files(tmp_path):
    run = nd4jpy(tmp_path, "explain", "--html", "a.html", "--json=a.json", write(tmp_path, SORTING), "-v")
    assert (run.returncode, run.stdout) == (3, "True ['-v']\n")
    assert run.stderr.count("in all") == 1 and "program.py:4" in run.stderr.splitlines()[3]
    report = json.loads((tmp_path / "a.json").read_text())
    costliest = report["lines"][0]
    assert (costliest["line"], costliest["reasons"][0]["kind"]) == (4, "no kernel")
    assert report["pass_count"] == len(report["passes"]) > 0
    assert "np.sort(np.sin(1e6 * y), kind=&quot;stable&quot;)" in (tmp_path / "a.html").read_text()


def test_explain_reports_a_script_that_fails(tmp_path):
    run = nd4jpy(tmp_path, "explain", write(tmp_path, "import time\ntime.sleep(0.2)\n1 / 0"), "--html", "a.html")
    assert run.returncode == 1 and run.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert "program.py:2" in run.stderr and "nd4jpy/" not in run.stderr
    assert "--html goes to the program" in run.stderr


@pytest.mark.parametrize(
    "options", [["--html", "absent/a.html"], ["--json", "program.py"], ["--html", "a", "--json", "a"]]
)
def test_a_bad_report_file_is_refused_before_the_run(tmp_path, options):
    run = nd4jpy(tmp_path, "explain", *options, write(tmp_path, "print('ran')"))
    assert (run.returncode, run.stdout) == (2, "") and options[0] in run.stderr.splitlines()[-1]
    assert (tmp_path / "program.py").read_text() == "print('ran')"


NESTED = """
    import sys, numpy as np
    class Model:
        def __init__(self):
            self._state = {"u": [np.exp(np.random.rand(100_000)) * scale]}
    scale = float(sys.stdin.read()) + DIFFERENCE
    model, masked, history = Model(), np.ma.masked_less(np.arange(3.0), 1), [np.float64(1)] * 5
    print("ran")
    sys.exit()
"""


@pytest.mark.parametrize(
    ("difference", "status", "verdict"),
    [
        ("0", 0, "4 arrays in the program's globals; the fused run agrees with NumPy"),
        ("1e-6 * (sys.orig_argv[3] == 'fused')", 1, "model._state['u'][0]["),
    ],
)
def test_check_compares_the_arrays_in_the_globals(tmp_path, difference, status, verdict):
    with open(tmp_path / write(tmp_path, "2", "input.txt")) as stdin:
        run = nd4jpy(tmp_path, "check", write(tmp_path, NESTED.replace("DIFFERENCE", difference)), stdin=stdin)
    assert run.returncode == status, run.stderr
    assert run.stdout.startswith("ran\nran\n") and verdict in run.stdout and "x)" in run.stdout


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("x, shape = 1.5, (2, 3)", 2, "nothing was compared"),
        ("1 / 0", 2, "the plain run ended with status 1"),
        ("import os; os._exit(0)", 2, "without returning"),
    ],
)
def test_check_claims_nothing_that_it_has_not_seen(tmp_path, source, status, message):
    run = nd4jpy(tmp_path, "check", write(tmp_path, source))
    assert run.returncode == status and message in run.stdout + run.stderr and "agrees" not in run.stdout


def test_check_takes_a_script_from_a_pipe_and_says_what_it_leaves_out(tmp_path):
    source = "import os, numpy as np\nx, now = np.ones(3), os.getpid() / 2\nrows = iter([x + 1])"
    run = nd4jpy(tmp_path, "check", "-", input=source)
    assert run.returncode == 0 and run.stdout.startswith("1 array in the program's globals; the fused run agrees")
    assert "left out of the verdict (1):\n    now\nNot compared (1):\n    rows: this list_iterator keeps" in run.stdout


def test_check_excuses_only_rounding_near_zero(tmp_path):
    source = """
        import sys, numpy as np
        shift = sys.orig_argv[3] == "fused"
        x = np.linspace(-5, 5, 1000)
        residual, mean = np.full(1000, 2e-16 * shift), np.float64(3e-18 * shift)
        small, tiny, huge, wrong = np.full(1000, 1e-12 * shift), np.full(9, 1e-30 * shift), x * 1e16, x + shift
        loss = np.float32(0.5 + 9e-5 * shift)
    """
    run = nd4jpy(tmp_path, "check", write(tmp_path, source))
    differing, excused = (re.findall(r"^    (\w+)", part, re.MULTILINE) for part in run.stdout.split("Near zero"))
    assert (run.returncode, differing, excused) == (1, ["small", "tiny", "wrong", "loss"], ["residual", "mean"])


SIZES = {"reaction_diffusion": 30, "loan_stress_test": 50_000, "solar_yield": 160, "cell_populations": 40_000}


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_an_example_agrees_with_numpy_and_fuses(tmp_path, script):
    assert "nd4jpy" not in script.read_text()
    checked = nd4jpy(tmp_path, "check", script, SIZES[script.stem])
    assert checked.returncode == 0 and "agrees with NumPy" in checked.stdout, checked.stdout + checked.stderr
    nd4jpy(tmp_path, "explain", "--json", "report.json", script, SIZES[script.stem])
    report = json.loads((tmp_path / "report.json").read_text())
    assert sum(sum(line["fused"].values()) for line in report["lines"]) > 5 * report["pass_count"] > 0
