"""Tracebacks, warnings, debuggers, profilers, pickling and `inspect` see what they would without `nd.fuse`."""

import cProfile
import importlib
import inspect
import io
import logging
import pdb
import pickle
import pstats
import sys
import traceback
import warnings

import numpy as np
import pytest
from following import Cases, each_line, error_of, function_of, fused, on_pending, values

import nd4jpy as nd
from nd4jpy._executioner import counters

failure = Cases()


class Faulty:
    def __init__(self, x, fail=False):
        self.field = x + x[fail:]

    def __add__(self, other):
        return self.field + other[1:]

    def __getitem__(self, key):
        return self.field[key]

    def __getattr__(self, name):
        return {}[name]

    def __len__(self):
        return 1 // 0

    def __enter__(self):
        return self.field

    def __exit__(self, *error):
        raise ValueError("on leaving")

    @property
    def broken(self):
        return self.field.reshape(5, -1)


failure.extend([
    lambda x: 1 + (x * 2 + x[1:]) * 3,
    lambda x: np.add(x,
                     x[1:]),
    lambda x: x[len(x)] + 1,
    lambda x: x.sum(axis=3),
    lambda x: np.sum(x, axis=3),
    lambda x: np.stack([x, x[1:]]),
    lambda x: np.linspace(0, 1, -1),
    lambda x: np.ones(-len(x)),
    lambda x: x.nothing.more,
    lambda x: (x + 1)
    .reshape(5, -1),
    lambda x: Faulty(x, True),
    lambda x: Faulty(x) + x,
    lambda x: Faulty(x) - x,
    lambda x: Faulty(x)[len(x)],
    lambda x: Faulty(x).missing,
    lambda x: Faulty(x).broken,
    lambda x: not Faulty(x),
    lambda x: [x + x[k:] for k in range(2)],
    lambda x: sum(x + x[k:] for k in range(2)),
    lambda x: list(map(lambda k: x + x[k:], range(2))),
    lambda x: {x},
    lambda x: 1 if x else 2,
])


@failure
def in_a_manager(x):
    with Faulty(x) as field:
        return field + x[1:]


@failure
def in_a_long_loop(x):
    for k in range(300, -1, -1):
        x[0] = 1 // k


@failure
def reraised(x):
    try:
        x += x[1:]
    except ValueError as error:
        raise KeyError("outer") from error


@failure
def in_a_generator(x):
    def generator():
        yield x + 1
        yield x + x[1:]

    for _ in generator():
        pass


@failure.each()
def test_traceback(function):
    expected, actual = (traceback.format_exception(error_of(wrap(on_pending(function)), values()))
                        for wrap in (lambda plain: plain, nd.fuse))
    assert "".join(actual) == "".join(expected)


def test_a_traceback_does_not_depend_on_earlier_errors():
    for function in [*failure, *failure]:
        entries = traceback.extract_tb(error_of(nd.fuse(on_pending(function)), values()).__traceback__)
        assert not [entry for entry in entries if entry.name.startswith("nd4jpy.")]


def test_the_frames_of_a_traceback_hold_finished_values():
    def fails(x):
        y, peak = x + 1, x.max()
        return y + peak + x[1:]

    *_, (frame, _) = traceback.walk_tb(error_of(nd.fuse(fails), values()).__traceback__)
    assert np.array_equal(frame.f_locals["y"], values() + 1) and frame.f_locals["peak"] == values().max()


def warns(x, level):
    y = x + 1
    warnings.warn("careful", stacklevel=level)
    return y


class Warns:
    def __init__(self, x):
        self.field = warns(x, 3)

    def __neg__(self):
        return warns(self.field, 3)

    @property
    def old(self):
        return warns(self.field, 3)


@each_line("""
    warns(x, 1)
    warns(x, 2)
    warns(x, 3)
    -Warns(x), Warns(x).old
    [warns(x, 2) for _ in range(2)]
    (x * 1j).astype(float)
    np.asarray(x * 1j, float)
    x[:] = x * 1j; x
""")
def test_warnings_name_the_same_line(source):
    def warned(function):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            function(values())
        return [(each.category, str(each.message), each.filename, each.lineno) for each in caught]

    function = on_pending(function_of(source, globals()))
    assert warned(nd.fuse(function)) == warned(function) != []


def test_logging_names_the_same_line(caplog):
    def logs(x):
        logging.getLogger("twins").warning("peak %s", (x + 1).max())

    logs(values())
    fused(logs, values())
    plain, followed = ((each.pathname, each.lineno, each.funcName, each.getMessage()) for each in caplog.records)
    assert followed == plain


def helper(x):
    y = x + 1
    return y * 2


def program(x):
    total = x * 2
    for k in range(3):
        total = total + (helper(x) if k else x)
    return total


def traced(function, *args):
    events = []

    def trace(frame, event, argument):
        if frame.f_code.co_filename == __file__:
            firsts = {name: value.item(0) for name, value in frame.f_locals.items() if type(value) is np.ndarray}
            events.append((frame.f_code.co_name, event, frame.f_lineno, firsts))
            return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*args)
    finally:
        sys.settrace(previous)
    return events


def test_tracing_sees_the_same_lines_and_values():
    fused(program, values())
    assert traced(nd.fuse(program), values()) == traced(program, values()) != []


def test_tracing_that_starts_within_the_call():
    function = on_pending(lambda x: traced(program, x))
    assert fused(function, values()) == function(values()) != []


def test_tracing_of_a_generator_that_escaped():
    def generator(x):
        y = x + 1
        z = y * 2
        yield z

    def start(x):
        return generator(x)

    def past_the_heading(events):
        return [event for event in events if event[2] > generator.__code__.co_firstlineno]

    expected = past_the_heading(traced(list, start(values())))
    assert past_the_heading(traced(list, fused(start, values()))) == expected != []


def test_breakpoint(monkeypatch):
    def stops(x):
        y = x + 1
        peak = y.max()
        breakpoint()
        z = y * 2
        z = helper(z)
        return z + peak

    def session(function):
        commands = "p y[0], peak\nn\nn\np z[0]\nl\nn\np z[0]\nc\n"
        debugger = pdb.Pdb(stdin=io.StringIO(commands), stdout=io.StringIO(), nosigint=True, readrc=False)
        monkeypatch.setattr(sys, "breakpointhook", debugger.set_trace)
        previous = sys.gettrace()
        try:
            return function(values()).tolist(), debugger.stdout.getvalue()
        finally:
            sys.settrace(previous)

    assert session(nd.fuse(stops)) == session(stops)
    fused(program, values())
    assert counters.passes == 1


@pytest.mark.skipif(sys.version_info < (3, 12), reason="sys.monitoring is new in Python 3.12")
def test_coverage_by_monitoring_sees_the_same_lines():
    def covered(function):
        lines, monitoring = [], sys.monitoring
        if monitoring.get_tool(monitoring.COVERAGE_ID):
            pytest.skip("a coverage tool is running")
        monitoring.use_tool_id(monitoring.COVERAGE_ID, "test")
        monitoring.register_callback(monitoring.COVERAGE_ID, monitoring.events.LINE, lambda _, n: lines.append(n))
        for code in (program.__code__, helper.__code__):
            monitoring.set_local_events(monitoring.COVERAGE_ID, code, monitoring.events.LINE)
        try:
            function(values())
        finally:
            for code in (program.__code__, helper.__code__):
                monitoring.set_local_events(monitoring.COVERAGE_ID, code, 0)
            monitoring.free_tool_id(monitoring.COVERAGE_ID)
        return lines

    assert covered(nd.fuse(program)) == covered(program) != []


def idle(k):
    return k + 1


def busy(x):
    for k in range(500):
        idle(k)
    return sum(helper(x) for _ in range(3)) + program(x) + idle(0)


def deep(x, depth=100):
    return deep(x, depth - 1) if depth else x + 1


def called_back(x):
    return helper(x) + max(map(idle, range(5))) + idle(0)


def profiled(function):
    profile = cProfile.Profile()
    counters.reset()
    profile.runcall(function, values())
    return {place: entry[1] for place, entry in pstats.Stats(profile).stats.items() if place[0] == __file__}


@pytest.mark.parametrize("function", [program, busy, called_back, deep])
def test_a_profiler_counts_the_same_calls(function):
    expected = profiled(function)
    assert profiled(nd.fuse(function)) == expected != {}


@pytest.mark.parametrize("function", [program, busy])
def test_a_profiled_call_still_fuses(function):
    profiled(nd.fuse(function))
    assert (counters.passes, counters.buffers_allocated) == (1, 1)


def maker(x):
    y = x + 1

    def made(factor: float = 2) -> np.ndarray:
        """Scales."""
        return y * factor

    class Made:
        def scaled(self):
            return y * 2

    made()
    Made().scaled()
    return made, Made, (k for k in y)


def test_what_a_twin_makes_has_the_original_code():
    (made, cls, generator), (expected, expected_cls, _) = fused(maker, values()), maker(values())
    assert made.__code__ is expected.__code__ and cls.scaled.__code__ is expected_cls.scaled.__code__
    for look in (inspect.getsource, inspect.signature, inspect.getdoc, lambda function: function.__qualname__):
        assert look(made) == look(expected)
    assert inspect.getgeneratorstate(generator) == "GEN_CREATED"


def test_what_a_twin_makes_can_be_pickled_by_value():
    cloudpickle = pytest.importorskip("cloudpickle")
    for data in (cloudpickle.dumps(fused(maker, values())[:2]),
                 fused(lambda x: cloudpickle.dumps(maker(x)[:2]), values())):
        made, cls = pickle.loads(data)
        assert np.array_equal(made(), (values() + 1) * 2) and np.array_equal(cls().scaled(), made())


def test_a_followed_function_is_pickled_by_name():
    assert fused(lambda x: (helper(x), pickle.dumps(helper))[1], values()) == pickle.dumps(helper)


def test_the_stack_is_the_same():
    def inner(x):
        stack = inspect.stack()[:3]
        return [(each.filename, each.function, each.code_context, tuple(each.positions)) for each in stack], (
            inspect.getsource(stack[0].frame), inspect.getargvalues(stack[0].frame).args)

    function = on_pending(lambda x: inner(x + 1))
    assert fused(function, values()) == function(values())


def test_argument_specification():
    def model(x, rate, offset=0.0):
        return np.exp(-rate * x) + offset

    assert inspect.getfullargspec(nd.fuse(model)) == inspect.getfullargspec(model)


def test_a_notebook_reloads_a_fused_function(tmp_path, monkeypatch):
    superreload = pytest.importorskip("IPython.extensions.autoreload").superreload
    source = "import nd4jpy as nd\n\n@nd.fuse\ndef scale(x):\n    return x * {}\n"
    (tmp_path / "edited.py").write_text(source.format(2))
    monkeypatch.syspath_prepend(tmp_path)
    try:
        module = importlib.import_module("edited")
        scale = module.scale
        scale(values())
        (tmp_path / "edited.py").write_text(source.format(300))
        superreload(module)
    finally:
        sys.modules.pop("edited", None)
    assert np.array_equal(scale(values()), values() * 300)
