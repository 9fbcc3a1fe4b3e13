"""Small NumPy programs as lines of source: running them in each way, comparing the runs, and shrinking a failure.

Every value in a program has one right answer, so runs are compared exactly. A step whose result could depend on
rounding, on the order of a sum or on the sign of a zero has a guard, which NumPy's run must satisfy first.
Names starting with `a` are the engine's arrays; those starting with `m` are plain NumPy memory.
"""

import re
import warnings
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache

import numpy as np
from conftest import tuned
from interpreter import interpreted

import nd4jpy as nd
from nd4jpy._executioner import flush

PLAIN_NAME = re.compile(r"\bm\d")
_NOISE = np.random.default_rng(0).integers(0, 1 << 16, 1 << 21, np.uint16)
ERRORS = (np.exceptions.AxisError, IndexError, OverflowError, TypeError, ValueError, AttributeError, ZeroDivisionError)


class Invalid(Exception):
    """The step has no single right answer here."""


class Step:
    """One line. An `argument` is made before the call when the program is the body of a fused function."""

    __slots__ = ("argument", "code", "guard", "line")

    def __init__(self, line, guard=None, argument=False):
        self.line, self.guard, self.argument = line, guard, argument
        self.code = _compiled(line, "exec")


@lru_cache(4096)
def _compiled(source, mode):
    return compile(source, "<program>", mode)


def data(seed, shape, dtype, order="C"):
    """Small multiples of a half. One seed in eight adds NaN, infinities or the integer type's extremes."""
    dtype, size = np.dtype(dtype), int(np.prod(shape))
    noise = _NOISE[seed : seed + size].astype(np.int64)
    values = noise % 2 if dtype.kind == "b" else noise % 13 - (0 if dtype.kind == "u" else 6)
    if dtype.kind in "fc":
        values = values / 2 + (1j * (noise // 13 % 7 - 3) if dtype.kind == "c" else 0)
    values = values.astype(dtype)
    if seed % 8 == 0 and dtype.kind in "fiu":
        special = [np.nan, np.inf, -np.inf] if dtype.kind == "f" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
        for index, value in enumerate(special):
            values[noise // 128 % 32 == index] = value
    return np.array(values.reshape(shape), order=order)


def tame(*values):
    """Whether these are small multiples of a quarter, so that their products, and short sums of those, are exact."""
    for value in map(np.asarray, values):
        if value.dtype.kind in "fc" and not (np.rint(value * 4) == value * 4).all():
            return False
        if not (np.abs(value * 1.0) <= 16).all():
            return False
    return True


def summable(value, dtype=None):
    """Whether every order of adding gives the same total."""
    value = np.asarray(value)
    dtype = np.dtype(dtype or value.dtype)
    if dtype.kind not in "fc":
        return castable(value, dtype)
    if value.dtype.kind == "c":
        return summable(value.real) and summable(value.imag)
    quarters = value[np.isfinite(value)].astype(np.float64) * 4
    return (np.rint(quarters) == quarters).all() and np.abs(quarters).sum() < 2 ** np.finfo(dtype).nmant


def steady(value, ulps=8):
    """Whether rounding to whole numbers hides an error of a few units in the last place."""
    value = np.asarray(value)
    if value.dtype.kind not in "fc":
        return True
    slack = ulps * float(np.finfo(value.dtype).eps) * (np.abs(value).astype(np.float64) + 1)
    if value.dtype.kind == "c":
        return all((np.abs(part % 1 - 0.5) > slack).all() for part in (value.real, value.imag))
    return not (np.abs(value % 1 - 0.5) <= slack).any()


def signed(value):
    """Whether no element is a zero or a NaN, whose sign is left open."""
    value = np.asarray(value)
    return value.dtype.kind not in "fc" or (np.abs(value) > 0).all()


def castable(value, dtype):
    """Whether C defines the cast: a float that does not fit an integer type becomes anything."""
    value, dtype = np.asarray(value), np.dtype(dtype)
    if value.dtype.kind not in "fc" or dtype.kind not in "iu":
        return True
    return ((value.real >= (0 if dtype.kind == "u" else -127)) & (value.real <= 127)).all()


def apart(a, b):
    return not np.may_share_memory(a, b)


HELPERS = {"np": np, "nan": np.nan, "inf": np.inf} | {
    function.__name__: function for function in (data, tame, summable, steady, signed, castable, apart)
}


def _observed(value):
    """All that a reader can tell. The strides of empty arrays and of unit axes mean nothing."""
    if not hasattr(value, "dtype"):
        return "python", np.array(value)
    steps = [stride for length, stride in zip(value.shape, value.strides, strict=True) if length > 1 and value.size]
    return (value.dtype, value.shape, steps), np.array(value)


class Run:
    """A namespace in which steps are executed, and what they showed: one entry for each read and each error."""

    def __init__(self, own=lambda array: array, wrap=lambda array: array, batch=nullcontext):
        self.seen, self.arguments, self.batches = [], {}, []
        self.names = {}
        self.helpers = HELPERS | {
            "own": own,
            "wrap": wrap,
            "read": lambda value: self.seen.append(("a read", *_observed(value))),
            "enter_batch": lambda: self.batches.append(_entered(batch)),
            "leave_batch": lambda: self.batches.pop().close(),
        }

    def execute(self, step):
        try:
            exec(step.code, self.helpers, self.names)
        except ERRORS as error:
            kind = next(kind for kind in ERRORS if isinstance(error, kind))
            self.seen.append((f"`{step.line}` raising {error!r}", kind, None))
            return False
        return True

    def execute_checked(self, step):
        """As `execute`, for NumPy's run, which decides whether the step is allowed at all."""
        if self.batches and PLAIN_NAME.search(step.line):
            raise Invalid
        try:
            allowed = step.guard is None or eval(_compiled(step.guard, "eval"), self.helpers, self.names)
        except ERRORS:
            allowed = False
        if not allowed:
            raise Invalid
        succeeded = self.execute(step)
        if step.argument and succeeded:
            name = step.line.partition(" ")[0]
            self.arguments[name] = self.names[name]
        return succeeded

    def leave_batches(self):
        while self.batches:
            self.batches.pop().close()

    def outcome(self, names):
        return self.seen + [(f"{name} at the end", *_observed(names[name])) for name in sorted(names)]


def _entered(batch):
    stack = ExitStack()
    stack.enter_context(batch())
    return stack


@contextmanager
def quiet():
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def run_in_numpy(steps):
    run = Run()
    for step in steps:
        run.execute_checked(step)
    return run


def run_queued(steps, after_each=lambda: None):
    run = Run(nd.array, nd.asarray, nd.batch)
    try:
        for step in steps:
            run.execute(step)
            after_each()
    finally:
        run.leave_batches()
    return run.outcome(run.names)


def run_op_by_op(steps):
    return run_queued(steps, flush)


def run_as_fused_body(steps):
    run = Run(wrap=nd.asarray, batch=nd.batch)
    for step in steps:
        if step.argument:
            run.execute(step)
    arguments = run.names

    def body(**names):
        run.names = names
        try:
            for step in steps:
                if not step.argument:
                    run.execute(step)
        finally:
            run.leave_batches()
        run.names = {}
        return names

    results = nd.fuse(body)(**arguments)
    plain = np.ndarray, np.generic, int  # NumPy 2.0's count_nonzero gives an int
    unconverted = [name for name, value in results.items() if not issubclass(type(value), plain)]
    assert not unconverted, f"{unconverted} came out of nd.fuse as something other than NumPy's types"
    return run.outcome(results | {f"argument {name}": value for name, value in arguments.items()})


def run_interpreted(steps):
    with interpreted():
        return run_queued(steps)


WAYS = {"queued": run_queued, "op by op": run_op_by_op, "as a fused body": run_as_fused_body,
        "from its descriptors": run_interpreted}


def difference(steps, model, way, tuning):
    """What sets one way of running the steps apart from NumPy's run of them, or None."""
    names = model.names
    if way == "as a fused body":
        names = names | {f"argument {name}": value for name, value in model.arguments.items()}
    try:
        with tuned(**tuning):
            outcome = WAYS[way](steps)
    except Exception as error:
        return f"it raised {error!r}"
    return first_difference(model.outcome(names), outcome)


def first_difference(expected, outcome):
    for (what, form, values), (our_what, our_form, our_values) in zip(expected, outcome, strict=False):
        if form != our_form:
            return f"NumPy has {what}: {form}\nwe have {our_what}: {our_form}"
        if values is not None and values.tobytes() != our_values.tobytes() and not _equal(values, our_values):
            return f"{what} differs\nNumPy:\n{values!r}\nours:\n{our_values!r}"
    if len(expected) != len(outcome):
        return f"only one run has {max(expected, outcome, key=len)[min(len(expected), len(outcome))][0]}"
    return None


def _equal(a, b):
    return a.shape == b.shape and ((a == b) | (a != a) & (b != b)).all()


def shrink(steps, fails, run_in_numpy=run_in_numpy):
    """Drop stretches of steps, then single ones, for as long as the program stays valid and still fails."""
    length = len(steps)
    while length:
        before = len(steps)
        for start in range(before - 1, -1, -length):
            shorter = steps[: max(start - length + 1, 0)] + steps[start + 1 :]
            try:
                model = run_in_numpy(shorter)
            except (Invalid, NameError):
                continue
            if fails(shorter, model):
                steps = shorter
        length = length // 2 if length > 1 else int(len(steps) < before)
    return steps


def check(steps, model, tuning):
    """Fail, showing the shortest program that we can find, unless every way agrees with NumPy."""
    for way in WAYS:
        if first := difference(steps, model, way, tuning):
            steps = shrink(steps, lambda shorter, model, way=way: difference(shorter, model, way, tuning))
            listing = "\n".join(f"    {step.line}" for step in steps)
            found = difference(steps, run_in_numpy(steps), way, tuning) or f"it does not fail every time\n{first}"
            raise AssertionError(f"run {way} with tuned(**{tuning}):\n{listing}\n{found}")
