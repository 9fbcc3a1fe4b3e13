"""`nd.unfused`, the size threshold, the choice to follow a function, and what a call leaves behind."""

import builtins
import ctypes
import functools
import gc
import os
import subprocess
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from following import LARGE, agree, error_of, function_of, fused, values

import nd4jpy as nd
from nd4jpy._executioner import counters


def new_function():
    return function_of("x * 3 + 1", {})


def new_class():
    namespace = {}
    exec("""class Model:
        def __init__(self, x=1): self.field = x * 3 + 1
        def __call__(self, x): return x * 3 + 1
        def method(self, x): return x * 3 + 1
        @classmethod
        def of_class(cls, x): return x * 3 + 1
        @staticmethod
        def static(x): return x * 3 + 1
        def generator(self, x): yield x * 3 + 1
    """, namespace)
    return namespace["Model"]


def same(callee):
    return callee, callee


KINDS = {  # each gives what is marked and what is then called
    "function": lambda cls: same(new_function()),
    "bound_method": lambda cls: (cls().method, cls().method),
    "method": lambda cls: (cls.method, cls().method),
    "class_method": lambda cls: same(cls.of_class),
    "classmethod_object": lambda cls: (vars(cls)["of_class"].__func__, cls.of_class),
    "staticmethod_object": lambda cls: (vars(cls)["static"], cls.static),
    "class": lambda cls: (cls, lambda x: cls(x).field),
    "object": lambda cls: same(cls()),
    "partial": lambda cls: same(functools.partial(new_function())),
    "generator": lambda cls: (cls.generator, lambda x: next(cls().generator(x))),
    "fused": lambda cls: same(nd.fuse(new_function())),
}


@pytest.mark.parametrize("kind", KINDS)
def test_unfused(kind):
    marked, callee = KINDS[kind](new_class())
    assert nd.unfused(marked) is marked
    assert np.array_equal(fused(lambda x: callee(x * 2) - 1, values()), values() * 6)
    report = nd.explain(lambda x: callee(x * 2) - 1, values())
    assert any("nd.unfused" in note.reason and note.file == __file__ for note in report.fallbacks), report
    assert kind == "fused" or [len(each.ops) for each in report.passes] == [1, 1], report


def test_unfused_holds_for_what_it_calls():
    inner = new_function()
    assert np.array_equal(fused(nd.unfused(lambda x: inner(x)), values()), inner(values()))
    assert counters.passes == 0


def test_unfused_holds_for_a_property_and_an_operator():
    class Model:
        field = values()

        @property
        @nd.unfused
        def energy(self):
            return self.field * 2

        @nd.unfused
        def __neg__(self):
            return -self.field

    assert np.array_equal(fused(lambda model: (model.energy, -model), Model()), (Model().energy, -Model()))
    assert counters.passes == 0


def test_unfused_marks_one_closure_and_does_not_keep_it():
    def scaler(factor):
        return lambda x: x * factor

    marked = weakref.ref(nd.unfused(scaler(2)))
    fused(scaler(3), values())
    assert counters.passes == 1 and marked() is None


def test_unfused_needs_a_callable():
    with pytest.raises(TypeError, match="needs a callable, not int"):
        nd.unfused(1)


def test_explain_names_compiled_code_that_cut_the_pass():
    def function(x):
        y = x * 2
        os.getpid()
        return y + 1

    (cut,) = nd.explain(function, values()).cuts
    assert "getpid" in cut.reason and (cut.file, cut.line) == (__file__, function.__code__.co_firstlineno + 2)


def test_explain_says_why_a_function_was_not_followed():
    async def waits():
        pass

    report = nd.explain(lambda x: (x * 2, waits().close()), values())
    assert any(note.name == "waits" and "asynchronous" in note.reason for note in report.fallbacks), report


def in_new_python(code, **variables):
    variables["PYTHONPATH"] = str(Path(nd.__file__).parents[1])
    return subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True,
                          timeout=20)


@pytest.mark.parametrize("setting, passes", [("0", "1 1 1"), (" 100 ", "0 1 1"), ("", "0 0 1"), ("1000000", "0 0 0")])
def test_min_elements(setting, passes):
    code = ("import numpy as np, nd4jpy as nd\n"
            "print(*[len(nd.explain(lambda x: x * 2 + 1, np.ones(n)).passes) for n in (99, 100, 10**5)])")
    run = in_new_python(code, ND4JPY_MIN_ELEMENTS=setting)
    assert run.stdout.strip() == passes, run.stderr


@pytest.mark.parametrize("setting", ["-1", "1.5", "many", "9" * 30])
def test_bad_min_elements(setting):
    run = in_new_python("import nd4jpy", ND4JPY_MIN_ELEMENTS=setting)
    assert run.returncode == 1 and f"ValueError: ND4JPY_MIN_ELEMENTS={setting!r}" in run.stderr


def test_deep_recursion_does_not_exhaust_the_c_stack():
    run = in_new_python("import sys, numpy as np, nd4jpy as nd\n"
                        "sys.setrecursionlimit(10**6)\n"
                        "def nest(x, n): return nest(x, n - 1) if n else x + 1\n"
                        "print(nd.fuse(lambda x: nest(x * 2, 200_000))(np.ones(10**5))[0])")
    assert run.stdout.strip() == "3.0", (run.returncode, run.stderr)


def test_deep_recursion_in_another_thread_while_ops_are_pending():
    run = in_new_python("import sys, threading, numpy as np, nd4jpy as nd\n"
                        "sys.setrecursionlimit(10**6)\n"
                        "def nest(n): return nest(n - 1) if n else 0\n"
                        "def work(x):\n"
                        "    thread.start()\n"
                        "    while not done: y = x * 2\n"
                        "done = []\n"
                        "thread = threading.Thread(target=lambda: done.append([nest(200_000) for _ in range(5)]))\n"
                        "nd.fuse(work)(np.ones(10**5))\n"
                        "print(done)")
    assert run.stdout.strip() == "[[0, 0, 0, 0, 0]]", (run.returncode, run.stderr)


@pytest.mark.parametrize("source, argument", [
    ("x * 2 + 1", values),
    ("inner(x)", values),
    ("np.arange(x) * 2 + 1", int),
    ("np.ones(x) * 2 + 1", lambda size: (size, 2)),
    ("x.field * 2 + 1", lambda size: SimpleNamespace(field=values(size))),
    ("x['fields'][0] * 2 + 1", lambda size: {"fields": [values(size)]}),
    ("x[:, None] * x + 1", lambda size: values(4 if size < LARGE else 400)),
    ("sum(inner(x) for _ in range(2))", values),
])
def test_a_function_that_was_idle_fuses_large_arguments_at_once(source, argument):
    function = function_of(source, {"np": np, "inner": new_function()})
    for _ in range(300):
        fused(function, argument(4))
    assert counters.passes == 0
    assert np.array_equal(fused(function, argument(LARGE)), function(argument(LARGE)))
    assert counters.passes == 1


def test_a_function_that_was_idle_fuses_a_global_that_has_grown():
    function = function_of("field * 2 + 1", {"field": values(4)})
    for _ in range(300):
        fused(function, None)
    function.__globals__["field"] = values(1_000_000)
    for _ in range(4):
        result = fused(function, None)
    assert counters.passes == 1 and np.array_equal(result, function(None))


@pytest.mark.parametrize("ufunc", [np.matmul, np.vecdot, np.divmod, np.ldexp], ids=lambda ufunc: ufunc.__name__)
def test_numpys_ufuncs_without_kernels_complete_only_their_arguments(ufunc):
    def function(x):
        doubled = x * 2
        ufunc(np.arange(1, 4), np.arange(1, 4))
        return doubled + 1

    agree(function, passes=1)


def test_small_arrays_run_no_pass():
    function = new_function()
    assert np.array_equal(fused(function, values(100)), function(values(100)))
    assert counters.passes == 0


@pytest.mark.parametrize("source", ["sys._getframe().f_code, x + 1", "(x + k for k in [1]).gi_code, x + 1"])
def test_a_twin_dies_with_its_code(source):
    function = function_of(source, {"sys": sys})
    twin, original = weakref.ref(fused(function, values())[0]), weakref.ref(function.__code__)
    assert twin() is not None and counters.passes == 1
    del function
    gc.collect()
    assert (twin(), original()) == (None, None)


@pytest.mark.parametrize("source", ["x + 1", "x[x > 2].sum()", "x += 1; 0", "x * 2 + x[1:]", "next(-x for _ in [1])"])
def test_a_call_keeps_no_array(source):
    def run(x):
        try:
            return weakref.ref(np.asarray(fused(function_of(source, {}), x)))
        except ValueError:
            return lambda: None

    argument = weakref.ref(x := values())
    result = run(x)
    del x
    assert (argument(), result()) == (None, None)


def installed():
    api = ctypes.PyDLL(None)
    api.PyInterpreterState_Get.restype = api._PyInterpreterState_GetEvalFrameFunc.restype = ctypes.c_void_p
    evaluator = api._PyInterpreterState_GetEvalFrameFunc(ctypes.c_void_p(api.PyInterpreterState_Get()))
    members = [{name: id(value) for name, value in vars(module).items()} for module in (np, builtins, functools)]
    return evaluator, sys.gettrace(), sys.getprofile(), list(gc.callbacks), list(sys.meta_path), np.geterr(), members


@pytest.mark.parametrize("ending", ["return", "error", "suspended generator"])
def test_nothing_is_left_installed(ending):
    function = function_of({"return": "np.zeros(len(x)) + x", "error": "x * 2 + x[1:]",
                            "suspended generator": "g = (x + k for k in [1, 2]); next(g), g"}[ending], {"np": np})
    fused(new_function(), values())
    before, code = installed(), function.__code__
    kept = error_of(nd.fuse(function), values()) if ending == "error" else fused(function, values())
    assert installed() == before and function.__code__ is code and not vars(function), kept
