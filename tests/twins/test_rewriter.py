"""Real Python code gives the same outcomes through twins: the standard library, and CPython's tests of the language.

The code is compiled afresh under another file name, since twins leave the standard library alone where they can.
"""

import ast
import doctest
import functools
import gc
import importlib.util
import operator
import subprocess
import sys
import types
import unittest
import warnings
from pathlib import Path

import numpy as np
import pytest

import nd4jpy as nd


class KeepPending(ast.NodeTransformer):
    """Queues an op before each statement of a function, so that every hook meets something pending."""

    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        body = node.body[:1] if ast.get_docstring(node) is not None else []
        for statement in node.body[len(body):]:
            queued = ast.parse("_ones_ * 2").body[0]
            for part in ast.walk(queued):
                ast.copy_location(part, statement)
            body += [queued, statement]
        node.body = body
        return node


def copy_of(name, pending, monkeypatch):
    try:
        spec = importlib.util.find_spec(name)
    except ModuleNotFoundError:
        spec = None
    if spec is None:
        pytest.skip(f"this Python has no {name}")
    tree = ast.parse(Path(spec.origin).read_bytes())
    module = types.ModuleType(f"{name}_copy")
    vars(module).update(_ones_=np.ones(2), __package__=name.rpartition(".")[0], __file__=spec.origin)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(compile(KeepPending().visit(tree) if pending else tree, f"copy of {name}", "exec"), vars(module))
    return module


def followed(function, *args):
    """`nd.explain` follows a function however little its earlier calls gained."""
    results = []
    nd.explain(lambda: results.append(function(*args)))
    return results[0]


TEXT = "The quick brown fox, having jumped over well-known dogs, rests. " * 6
CODE = "def f(a, /, *b, c=1):\n    with a as d:\n        return [e async for e in b if not -c < 1 ** 2], f'{d!r:>{c}}'"
USES = {
    "difflib": lambda m: list(m.ndiff(TEXT.split(), TEXT.replace("o", "a").split())),
    "textwrap": lambda m: (m.fill(TEXT, 23), m.shorten(TEXT, 30), m.dedent("  a\n   b")),
    "pprint": lambda m: m.pformat({k: [TEXT[:k], {k, 1.5}, (None,) * k] for k in range(20)}, width=40),
    "fractions": lambda m: str(sum(m.Fraction(1, k) ** 2 for k in range(1, 90)).limit_denominator(999)),
    "_pydecimal": lambda m: [str(each) for each in (m.Decimal(2).sqrt(), m.Decimal("1.5").exp(), m.Decimal(7).ln())],
    "statistics": lambda m: (m.stdev(range(99)), m.quantiles(range(99)), m.NormalDist(1, 2).inv_cdf(0.3)),
    "ast": lambda m: (m.unparse(m.parse(CODE)), m.dump(m.parse(CODE), indent=1), m.literal_eval("{1: [-2j]}")),
    "pickle": lambda m: m._loads(m._dumps([TEXT, {1: (2.5, b"3")}, set(range(300)), 10**40])),
    "tomllib._parser": lambda m: m.loads('a = [1, 2.5, {b = "c\\n"}]\n[[d.e]]\nf = 1979-05-27T07:32:00Z\n'),
    "ipaddress": lambda m: [str(n) for n in m.collapse_addresses(m.ip_network("2001:db8::/32").subnets(7))],
    "calendar": lambda m: m.TextCalendar().formatyear(2024),
    "shlex": lambda m: m.split("a 'b c' \"d\\\"e\" f\\ g # h " * 20),
    "re._parser": lambda m: repr(m.parse(r"(?P<a>[^\da-f]+?)|(?<!b)(c{2,5})*(?(1)d|e)\b" + "x?" * 90)),
}
modes = pytest.mark.parametrize("pending", [False, True], ids=["idle", "pending"])


@modes
@pytest.mark.parametrize("name", USES)
def test_standard_library(name, pending, monkeypatch, engine):
    expected = USES[name](importlib.import_module(name))
    assert followed(USES[name], copy_of(name, pending, monkeypatch)) == expected


SUITES = """
    augassign binop bool class compare contains decorators descr dict enumerate except_star exception_variations
    exceptions fstring generators grammar index isinstance iter keywordonlyarg named_expressions opcodes patma
    positional_only_arg property raise richcmp scope subclassinit super unary with yield_from
""".split()
LEFT_OUT = {
    "test_recursion_in_except_handler",  # leaves no room under the recursion limit for a hook
    "test_slots",  # counts the collector's objects, among which are new twins
    "test_special_method_lookup", "test_merge_and_mutate", "test_super_argcount", "test_super_argtype",
    "test_raise_and_yield_from",  # these pin the interpreter's own order of steps, or its wording
}


def cases_of(suite):
    for each in suite:
        if isinstance(each, unittest.TestSuite):
            yield from cases_of(each)
        elif each._testMethodName not in LEFT_OUT and not isinstance(each, doctest.DocTestCase):
            yield each


def failure_of(case, run):
    result, method = unittest.TestResult(), getattr(case, case._testMethodName)
    setattr(case, case._testMethodName, functools.wraps(method)(lambda: run(method)))
    case.run(result)
    return "".join(text for _, text in result.errors + result.failures)


@pytest.fixture
def quick_collections():
    """Many of CPython's tests run the collector, which would go through all that other tests have imported."""
    gc.freeze()
    yield
    gc.unfreeze()


@modes
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SUITES)
def test_language_suite(name, pending, monkeypatch, engine, quick_collections):
    """What fails as a twin must fail plainly too, as it may under another name."""
    module = copy_of(f"test.test_{name}", pending, monkeypatch)
    monkeypatch.setattr(subprocess, "Popen", skip_subprocess)
    cases, failures = list(cases_of(unittest.TestLoader().loadTestsFromModule(module))), {}
    for case in cases:
        text = failure_of(case, followed)
        if text and not failure_of(type(case)(case._testMethodName), operator.call):
            failures[case.id()] = text.strip().splitlines()[-1]
    assert not failures, failures
    assert cases


def skip_subprocess(*args, **kwargs):
    raise unittest.SkipTest("no twin runs in another process")
