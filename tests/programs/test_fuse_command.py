"""`python -m nd4jpy fuse` beside `python`."""

import py_compile
import signal
import subprocess
import sys
import zipfile

import pytest
from commands import ENVIRONMENT, FUSE, PASSES, nd4jpy, python, write

SURROUNDINGS = """
    "A docstring."
    import sys, traceback, warnings
    print(sys.argv, sys.path[:2], __name__, __file__, __doc__, __package__)
    print(type(__loader__), __spec__ and __spec__.name)
    print(sorted(globals()), type(__builtins__), sys.modules["__main__"].__dict__ is globals(), locals() is globals())
    traceback.print_stack()
    warnings.warn("from above", stacklevel=2)
    print(sys.stdin.read().upper())
"""
PROGRAMS = {
    "surroundings": SURROUNDINGS,
    "error": """
        import numpy as np
        def add(a, b):
            return np.exp(a) + b
        try:
            add(np.ones(100_000), np.ones(3))
        except ValueError as error:
            raise KeyError("outer") from error
    """,
    "error with arrays pending": """
        import atexit, numpy as np
        atexit.register(lambda: print(y.sum(), x[0]))
        x = np.ones(100_000)
        y = x * 2
        x += 1
        1 / 0
    """,
    "excepthook": """
        import sys, traceback
        sys.excepthook = lambda kind, error, entries: print([each.name for each in traceback.extract_tb(entries)])
        (lambda: [][0])()
    """,
    "status": "import sys, numpy as np\nx = np.ones(100_000) * 3\nsys.exit(int(x[0]))",
    "message": "raise SystemExit('no luck')",
    "interrupt": "import atexit\natexit.register(print, 'bye')\nraise KeyboardInterrupt",
    "thread and finaliser": """
        import threading, time, numpy as np
        class Last:
            def __del__(self):
                print("freed", self.x[0])
        last = Last()
        last.x = np.ones(100_000) + 1
        threading.Thread(target=lambda: (time.sleep(0.1), print(last.x.sum()))).start()
    """,
    "pickles and processes": """
        import dataclasses, multiprocessing, pickle, numpy as np
        @dataclasses.dataclass
        class Field:
            values: np.ndarray
        def total(field):
            return type(field).__name__, float((field.values * 2).sum())
        if __name__ == "__main__":
            field = pickle.loads(pickle.dumps(Field(np.ones(1_000_000) + 1)))
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.apply(total, (field,)), total(field))
    """,
    "error state": """
        import numpy as np
        def modes():
            return np.geterr()
        print([modes() for _ in range(3)])
        before = np.seterr(divide="raise")
        try:
            1 / np.zeros(100_000)
        except FloatingPointError as error:
            print(error, before, modes())
    """,
    "statements of a module": """
        from __future__ import annotations
        from math import *
        import numpy as np
        size: int = 100_000
        class Grid:
            x: Missing = np.linspace(0, 1, size) * 2
        exec("y = Grid.x + 1")
        del size
        print(__annotations__, eval("y")[-1], vars()["y"][0], [v for v in (y * tau)[:2]])
    """,
    "syntax error": "x = (1,\ny = 2 +\n",
    "indentation": "if True:\nx = 1\n",
    "error of the compiler": "print(1)\nreturn 2\n",
    "byte order mark": b"\xef\xbb\xbfprint('\xc3\xa9' == '\\xe9')\r\nx = 1",
    "declared encoding": b"# coding: latin-1\nprint('\xe9' == '\\xe9')\n",
    "null byte": b"print(1)\nx = 1\0\n",
    "bad UTF-8": b"print(1)\nx = 1\ny = '\xe9'\n",
    "bad UTF-8 in a comment": b"print(1)\nx = 1\n# \xe9\n",
    "unknown encoding": b"# coding: klingon\nprint(1)\n",
    "empty": "",
}


def assert_as_under_python(folder, *arguments, flags=(), **options):
    runs = [python(folder, *flags, *way, *arguments, **options) for way in ((), FUSE)]
    plain, fused = ((run.returncode, run.stdout, run.stderr) for run in runs)
    assert fused == plain
    return runs[0]


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_script_behaves_as_under_python(tmp_path, name):
    script = write(tmp_path, PROGRAMS[name], "folder/program.py")
    plain = assert_as_under_python(tmp_path, script, "--", "-m", "--help", "two words", input="typed")
    assert name == "empty" or plain.stdout or plain.stderr or plain.returncode


@pytest.mark.parametrize("name", ["surroundings", "error", "syntax error"])
def test_a_module_behaves_as_under_python(tmp_path, name):
    write(tmp_path, "import sys; print(sys.argv)", "package/__init__.py")
    write(tmp_path, PROGRAMS[name], "package/__main__.py")
    assert assert_as_under_python(tmp_path, "-m", "package", "-h").stderr


@pytest.mark.parametrize("name", ["surroundings", "error", "syntax error", "null byte"])
def test_a_script_on_standard_input_behaves_as_under_python(tmp_path, name):
    source = (tmp_path / write(tmp_path, PROGRAMS[name])).read_text()
    assert assert_as_under_python(tmp_path, "-", "--help", input=source).stderr


@pytest.mark.parametrize("arguments", [["absent.py"], ["-m", "absent"], ["-m", "json.absent"], ["."]])
def test_what_is_missing_gets_pythons_message(tmp_path, arguments):
    assert assert_as_under_python(tmp_path, *arguments).returncode in (1, 2)


@pytest.mark.parametrize("kind", ["link", "folder", "zip", "compiled", "safe path"])
def test_other_ways_to_name_a_script(tmp_path, kind):
    script = tmp_path / write(tmp_path, SURROUNDINGS, "folder/__main__.py")
    (tmp_path / "link.py").symlink_to(script)
    py_compile.compile(script, tmp_path / "compiled.pyc")
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.write(script, "__main__.py")
    target = {"link": "./link.py", "folder": "folder", "zip": "app.zip", "compiled": "compiled.pyc"}.get(kind, script)
    assert assert_as_under_python(tmp_path, target, flags=["-P"] * (kind == "safe path")).returncode == 0


@pytest.mark.parametrize("arguments", [["program.py"], ["-m", "program"]])
def test_top_level_code_and_what_it_calls_fuse(tmp_path, arguments):
    write(tmp_path, "def damped(x):\n    return x * 0.5 - 1", "helpers.py")
    write(
        tmp_path,
        f"""
        import contextlib, sys, timeit, numpy as np
        from helpers import damped
        x = np.linspace(0, 1, 1_000_000)
        y = damped(np.exp(x) + 1)
        y += 2
        print(y[0], {PASSES})
        @contextlib.contextmanager
        def timing():
            yield
        @timing()
        def main():
            return damped(np.sin(x))
        main()
        print({PASSES})
        timeit.timeit(lambda: damped(y), number=3)
        print({PASSES})
        1 / (x * 0), 1 / np.zeros(3, np.longdouble)
    """,
    )
    run = nd4jpy(tmp_path, "fuse", *arguments)
    assert (run.stdout.split(), run.stderr) == (["2.0", "1", "2", "5"], "")


def test_ctrl_c_ends_a_script_as_it_does_under_python(tmp_path):
    script = write(
        tmp_path,
        """
        import atexit, numpy as np
        atexit.register(lambda: print(x.min() == x.max() >= 0))
        x = np.zeros(1_000_000)
        print("ready", flush=True)
        while True:
            x = np.sqrt(x * x) + 1
    """,
    )
    with subprocess.Popen(
        [sys.executable, *FUSE, script],
        cwd=tmp_path,
        env=ENVIRONMENT,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, stdout) == (-signal.SIGINT, "True\n")
    assert stderr.endswith("KeyboardInterrupt\n") and stderr.count("File") == 1


def test_the_help_explains_each_command(tmp_path):
    helps = {name: " ".join(nd4jpy(tmp_path, *name.split(), "--help").stdout.split()) for name in ("", "fuse", "check")}
    assert all(command in helps[""] for command in ("fuse", "explain", "check", "demo", "inspect", "run", "%load_ext"))
    assert all("floating-point warnings" in text for text in helps.values())
    assert "side effects happen twice" in helps["check"]
    assert nd4jpy(tmp_path, "fuse").returncode == 2
