"""Control flow in a twin, including loops that change to their plain copies and back."""

import contextlib
import textwrap
import threading

import numpy as np
import pytest
from following import LARGE, Cases, agree, each_size, fused, values

from nd4jpy._executioner import counters

case = Cases()
TOTAL = None


@case
def handlers(x):
    try:
        try:
            x += 1
            raise KeyError(x.max())
        except KeyError as error:
            x *= 2
            raise ValueError(str(error)) from error
        finally:
            x += 3
    except (TypeError, ValueError) as error:
        return x + 1, error.args, error.__cause__.args


@case
def finally_after_return(x):
    try:
        return x + 1
    finally:
        x *= 2


@case
def exception_groups(x):
    seen = []
    try:
        raise ExceptionGroup("both", [KeyError(x.max()), ValueError(x.min())])
    except* KeyError as group:
        seen.append(x * group.exceptions[0].args[0])
    except* ValueError as group:
        seen.append(repr(group))
    return seen


@case
def failed_assertion(x):
    try:
        compiled("assert x.max() < 0, x.min()")(x, [])  # pytest would rewrite one in this file
    except AssertionError as error:
        return str(error)


@case
def managers(x):
    with threading.Lock(), np.errstate(all="ignore"), contextlib.suppress(KeyError), contextlib.nullcontext(x + 1) as y:
        y *= 2
        raise KeyError
    return y


@case
def errors_that_numpy_is_asked_to_raise(x):
    y = x - x
    try:
        with np.errstate(divide="raise"):
            return x / y
    except FloatingPointError as error:
        return str(error), y


@case
def patterns(x):
    found = []
    for subject in ([x + 1, 2, 3], {"peak": x.max(), "more": 1}, (x > 0).sum() // len(x), x.max(), x[x > 2], None):
        match subject:
            case [first, *rest]:
                found.append(first * len(rest))
            case {"peak": 5.75, **rest}:
                found.append(rest)
            case np.ndarray(shape=(length,)):
                found.append(length)
            case 0 | 1 as number:
                found.append(number)
            case float(real=peak) if peak > 5:
                found.append(peak)
            case _:
                found.append("other")
    return found


@case
def scalar_as_a_pattern(x):
    class Limits:
        peak = None

    Limits.peak = x.max()
    match {5.75: 1}:
        case {Limits.peak: found}:
            return found


@case
def outer_variables(x):
    global TOTAL
    TOTAL, local = x + 1, x + 2

    def bump():
        nonlocal local
        local = local * TOTAL

    bump()
    TOTAL = None
    return local


@case
def class_body(x):
    y = x + 1

    class Inside:
        first = float(y[0])
        doubled = y * 2

    return Inside.first, Inside.doubled


@case
def decorators_and_annotations(x):
    def plus(y):
        return lambda function: lambda: function() + y

    @plus(x + 1)
    @plus(x.max())
    def inner(z: int = x * 2) -> float:
        return z

    return inner()


@case
def imports(x):
    y = x + 1
    import os.path as path
    from math import sqrt

    return y * sqrt(4), path.sep


@case
def convergence(x):
    turns = 0
    while x.max() > 1e-30:
        x, turns = x / 2, turns + 1
    return x, turns


@case
def element_loop(x):
    y = x + 1
    for k in range(1, min(len(x), 500)):
        y[k] = y[k - 1] / 2 + x[k]
    return y * 2


@case
def rows_written_while_iterating(x):
    table, firsts = x.reshape(4, -1), []
    for row in table:
        table += 1
        firsts.append(row[0])
    return firsts


@case
def elements_written_while_iterating(x):
    seen = []
    for element in x[:5]:
        x += 1
        seen.append(element)
    return seen


@case.each()
@each_size
def test_statement(function, size):
    agree(function, size)


LOOPS = {
    "for": "for k in range(400):\nBODY\nelse:\n    log.append('else')",
    "while": "k = -1\nwhile k < 399:\n    k += 1\nBODY\nelse:\n    log.append('else')",
    "endless": "k = -1\nwhile True:\n    k += 1\n    if k == 400:\n        break\nBODY",
    "nested": "for k in range(400):\n  for _ in range(k % 3):\nBODY\n  log.append(k)",
    "guarded": "try:\n  for k in range(400):\nBODY\nexcept IndexError:\n  log.append('left')\nfinally:\n  y = y + 1",
    "driven": "for k in (int(n + x[0] * 0) for n in range(400)):\nBODY",
    "in_a_handler": "try:\n  raise KeyError\nexcept KeyError:\n  for k in range(400):\nBODY",
}
BODIES = {
    "idle": "log.append(k)",
    "now_and_then": "if k % 130 == 1:\n    y = y + x\nlog.append(float(y[0]) if k % 50 == 2 else k)",
    "break": "if k == 301:\n    y = y * 2\n    break",
    "continue": "if k % 2:\n    continue\nif k == 200:\n    y += 1\nlog.append(k)",
    "return": "if k == 301:\n    return y * 2",
    "caught": "try:\n    log.append(1 // (k % 7))\nexcept ZeroDivisionError:\n    continue\nfinally:\n    y[0] += 1",
    "handler_works": "try:\n    1 // (k % 101)\nexcept ZeroDivisionError:\n    y = y + 1\nlog.append(y[1])",
    "raises": "log.append([1][k == 301])",
    "with": "with suppress(KeyError):\n    log.append({0: 1}[k % 2])\n    if k == 300:\n        break",
    "comprehension": "log.append([k * n for n in range(3)] + [(lambda: k)()])",
    "yield": "sent = yield k\nif sent is not None:\n    log.append(float(sent[0] + y[0]))",
    "yield_in_try": "try:\n    yield y[0]\nexcept KeyError:\n    log.append(y[0])",
    "yield_from": "yield from (k, y[0])",
    "long": "\n".join(["k = k + 0"] * 40) + "\nif k > 200:\n    y = y + 1\nlog.append(y[0] if k % 50 == 0 else 0)",
}


def compiled(body):
    namespace = {"suppress": contextlib.suppress}
    exec("def function(x, log):\n" + textwrap.indent(body, "    "), namespace)
    return namespace["function"]


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("loop", LOOPS)
def test_long_loop(loop, body):
    source = LOOPS[loop].replace("BODY", textwrap.indent(BODIES[body], "    "))
    function = compiled(f"y = x\n{source}\nreturn y + 1")

    def run(x):
        log = []
        try:
            result = function(x, log)
            for turn, item in enumerate(result if "yield" in body else ()):
                log.append(item)
                if turn % 90 == 5:
                    x += 1
                    log.append(result.throw(KeyError()) if body == "yield_in_try" else
                               result.send(x + 1) if body == "yield" else None)
        except (IndexError, StopIteration) as error:
            return repr(log), type(error)
        return repr(log), None if "yield" in body else result

    agree(run)


def test_work_after_an_idle_loop_fuses():
    function = compiled("for k in range(1000):\n    log.append(k)\nreturn (x + 1) * 2")
    assert np.array_equal(fused(function, values(), []), function(values(), []))
    assert (counters.passes, counters.buffers_allocated) == (1, 1)


def test_a_loop_that_meets_large_arrays_late_fuses_again():
    function = compiled("for k in range(1000):\n    for _ in range(2):\n        if k > 500:\n"
                        "            log.append(float((x + 1).max()))")
    fused(function, values(), log := [])
    assert log == [values().max() + 1] * 998
    assert counters.passes > 400


HUGE = {
    "constants": "".join(f"x = x + {k}.5\n" for k in range(400)),
    "variables": "".join(f"v{k} = x\n" for k in range(400)) + "x = v399 + v257\n",
    "attributes": "o = lambda: 0\n" + "".join(f"o.a{k} = {k}\n" for k in range(400)) + "x = x + o.a399\n",
    "jumps": "for k in range(100):\n    if k % 2:\n" + "        log.append(k + 1)\n" * 90 + "    x = x + 1\n",
    "far_jumps": "for k in range(2):\n    if k:\n" + "        log.append(k + 1)\n" * 4000 + "    x = x + 1\n",
    "handlers": "try:\n    x = x + [1][len(log) % 2]\nexcept IndexError:\n    pass\nlog.append(1)\n" * 150,
    "arguments": f"x = (lambda *a, **k: a[-1] + k['k13'])({'x, ' * 14}{''.join(f'k{k}=x, ' for k in range(14))})\n",
    "many_arguments": f"x = (lambda *a: a[-1] + len(a))({'x + 1, ' * 300})\n",
    "displays": f"x = [{'x, ' * 300}][-1] + len({{{''.join(f'len(log) + {k}: x, ' for k in range(300))}}})\n",
    "unpacking": f"{''.join(f'v{k}, ' for k in range(200))}*rest, last = [x + 1] * 300\nx = v199 + last\n",
}


@pytest.mark.parametrize("kind", HUGE)
def test_huge_function(kind):
    function = compiled(HUGE[kind] + "return x, len(log)")
    agree(lambda x: function(x, []), LARGE)
