"""Other classes' operators are tried in Python's order, with Python's results and messages."""

import enum
import fractions
import itertools
import typing

import numpy as np
import pytest
from following import agree, each_line, each_size, function_of, fused, values

SYMBOLS = {"+": "add", "*": "mul", "**": "pow", "@": "matmul", "|": "or", "%": "mod", ">>": "rshift"}
COMPARISONS = {"<": "lt", ">": "gt", "==": "eq", "!=": "ne"}
calls = []


def made(name, prefixes, answer, bases=(), **extra):
    """An instance of a class whose operators note their calls."""

    def method(called):
        def operate(self, other):
            calls.append((name, called, type(other).__name__))
            return answer

        return operate

    names = [prefix + each for prefix in prefixes for each in SYMBOLS.values()]
    names += ["lt", "gt", "eq"] if "" in prefixes else []
    return type(name, bases, {f"__{each}__": method(each) for each in names} | extra)


def operands():
    everything = ["", "r", "i"]
    parent = made("Parent", everything, "parent")
    classes = [
        made("Bare", [], None), parent, made("Declines", everything, NotImplemented), made("Reflects", ["r"], "right"),
        made("Child", everything, "child", (parent,)), made("Heir", [], None, (parent,)),
        made("Shy", everything, NotImplemented, (parent,)), made("InPlace", ["i"], "in place"),
        made("OptsOut", ["", "r"], "mine", __array_ufunc__=None), made("Refuses", [], None, __array_ufunc__=None),
        made("Urgent", ["", "r"], "urgent", __array_priority__=100),
        made("Blocked", ["r"], "right", __add__=None, __eq__=None, __imul__=None),
        made("Indexes", ["r"], NotImplemented, __index__=lambda self: 2),
        made("List", [], None, (list,)), made("ShyList", everything, NotImplemented, (list,)),
        made("Text", ["r"], "text", (str,)), made("Integer", ["r"], "integer", (int,)),
        made("Real", ["r"], "real", (float,)),
    ]
    subclass = made("Subclass", ["r"], "subclass", (np.ndarray,))
    flag = enum.IntFlag("Flag", "A B")
    return {cls.__name__: cls for cls in classes} | {
        "int": lambda: 2, "float": lambda: 2.5, "list": lambda: [1, 2], "str": lambda: "%s", "none": lambda: None,
        "dict": dict, "type": lambda: int, "fraction": lambda: fractions.Fraction(1, 2), "flag": lambda: flag.B,
        "float64": lambda: np.float64(2), "int64": lambda: np.int64(2), "array": lambda: np.array([1, 2]),
        "subclass": lambda: np.array([1, 2]).view(subclass),
    }


def outcome(function, *args):
    calls.clear()
    try:
        result = function(*args)
    except Exception as error:
        return type(error), str(error), list(calls)
    return type(result), repr(result), list(calls)


@pytest.mark.parametrize("symbol", [*SYMBOLS, *COMPARISONS, *(f"{each}=" for each in SYMBOLS)])
def test_every_pair_of_operands(symbol, engine):
    namespace, x, differences = {}, values(4), []
    statement = f"a {symbol} b" if symbol[:-1] in SYMBOLS else f"a = a {symbol} b"
    exec(f"def operate(a, b):\n    {statement}\n    return a", namespace)
    operate = namespace["operate"]
    for (first, left), (second, right) in itertools.product(operands().items(), repeat=2):
        a, b = left(), right()
        with np.errstate(all="ignore"):
            expected = outcome(operate, a, b)
        ids = f"{id(a):#x}", f"{id(b):#x}"
        actual = outcome(fused, lambda x, a, b: (x * 2, operate(a, b))[1], x, left(), right())
        if actual != expected and not any(each in expected[1] for each in ids):
            differences.append(f"{first} {symbol} {second}: {actual}, not {expected}")
    assert not differences, "\n".join(differences)


class Vector:
    def __init__(self, parts):
        self.parts = parts

    __array_ufunc__ = None

    def __add__(self, other):
        return Vector(self.parts + other.parts) if isinstance(other, Vector) else NotImplemented

    def __rmul__(self, other):
        return Vector(other * self.parts)

    def __isub__(self, other):
        self.parts -= other
        return self

    def __neg__(self):
        return Vector(-self.parts)

    def __abs__(self):
        return abs(self.parts)

    def __lt__(self, other):
        return self.parts < other


@each_size
@each_line("""
    (Vector(x) + Vector(x + 1)).parts
    (2 * Vector(x)).parts
    (np.float64(2) * Vector(x)).parts
    (x * Vector(x + 1)).parts
    v = Vector(x + 1); v -= x; v += v; v.parts
    abs(-Vector(x))
    Vector(x) < 2, 3 > Vector(x)
    sum([Vector(x), Vector(x)], Vector(1)).parts
""")
def test_operators_are_followed(source, size):
    agree(function_of(source, globals()), size, passes=1)


class Box(typing.Generic[typing.AnyStr]):
    """Its base is a compiled class from Python 3.12."""

    def __init__(self, content):
        object.__setattr__(self, "content", content)

    def __mul__(self, other):
        return Box(self.content * other.content)


@each_size
def test_a_generic_class_is_followed(size):
    agree(lambda x: (Box(x + 1) * Box(x - 1)).content + 2, size, passes=1)
