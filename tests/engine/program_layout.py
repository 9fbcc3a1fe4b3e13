"""Lays a list of steps out as the source of a module, without changing what they compute.

Each name gets a home: a local, a global, an attribute or an item. Stretches of steps move into functions, closures,
generators and methods, which Python or compiled code then calls once. Every choice is drawn from the seed and the
name or line that it concerns, so dropping a step leaves the rest of the layout nearly as it was.
"""

import re
from random import Random
from textwrap import indent
from typing import NamedTuple

NAME = re.compile(r"\b[ao]\d+\b")
HOMES = ["{0}", "G_{0}", "state.{0}", "table['{0}']", "shelf.{0}", "shelf['{0}']"]
PLACES = ["state", "table", "shelf"]


def _method(name, trigger, result="", decorator=""):
    decorator = decorator and f"    {decorator}\n"
    ending = result and f"        return {result}\n"
    return f"class Part:\n{decorator}    def {name}(self, *_):\n        BODY\n{ending}{trigger}"


def _callback(trigger):
    return f"def part(*_):\n    BODY\n    return 0\n{trigger}"


# BODY stays in the scope that it is in.
BLOCKS = [
    "for _ in range(1):\n    BODY", "while True:\n    BODY\n    break", "with np.errstate(all='ignore'):\n    BODY",
    "try:\n    BODY\n    raise Interrupted\nexcept Interrupted:\n    pass",
    "try:\n    raise Interrupted\nexcept Interrupted:\n    BODY", "try:\n    pass\nfinally:\n    BODY",
]  # fmt: skip
# BODY reaches the locals around it through cells.
CLOSURES = [
    *map(_callback, [
        "part()", "part()", "(lambda: part())()", "[part() for _ in 'x']", "functools.partial(part, 1)()",
        "list(map(part, 'x'))", "sorted('x', key=part)", "functools.reduce(part, 'xy')", "unfused(part)()",
        "np.fromiter(map(part, 'x'), float)", "np.vectorize(part, otypes='d')(0)", "eval('f()', {'f': part})",
    ]),
    "def part():\n    yield\n    BODY\n    yield\nfor _ in part():\n    pass",
    "def part():\n    BODY\n    yield\n    raise AssertionError\nnext(part())",
    "def part():\n    try:\n        yield\n    finally:\n        BODY\npart = part()\nnext(part)\npart.close()",
    "@contextlib.contextmanager\ndef part():\n    yield\n    BODY\nwith part():\n    pass",
    "class Part(contextlib.nullcontext):\n    def __exit__(self, *_):\n        BODY\nwith Part():\n    pass",
    _method("__init__", "Part()"), _method("__del__", "Part()"), _method("__call__", "Part()()"),
    _method("value", "Part().value", decorator="@property"), _method("run", "Part.run()", decorator="@classmethod"),
    _method("__getattr__", "Part().missing"), _method("__setattr__", "Part().value = 1"),
    _method("__getitem__", "Part()[0]"), _method("__setitem__", "Part()[0] = 1"), _method("__neg__", "-Part()"),
    _method("__add__", "Part() + 1"), _method("__rmul__", "2 * Part()"), _method("__lt__", "Part() < 1"),
    _method("__contains__", "1 in Part()"), _method("__bool__", "_ = not Part()", "True"),
    _method("__len__", "len(Part())", "0"), _method("__index__", "'x'[Part()]", "0"),
    _method("__iter__", "[*Part()]", "iter('')"), _method("__format__", "f'{Part()}'", "''"),
    _method("__hash__", "{Part(): 1}", "0"), _method("__array__", "np.asarray(Part())", "np.zeros(1)"),
]  # fmt: skip
# Definitions at the top of the module, and their calls. The locals go IN as arguments and come OUT as results.
FUNCTIONS = [
    *[("def part(IN):\n    BODY\n    return OUT", "OUT = part(IN)")] * 4,
    ("@decorated\ndef part(IN):\n    BODY\n    return OUT", "OUT = part(KEYWORDS)"),
    ("def part(*values):\n    IN = values\n    BODY\n    return OUT", "OUT = part(*[IN])"),
    ("def part(values):\n    IN = values\n    BODY\n    return OUT", "OUT = next(map(part, [(IN)]))"),
    ("def part(IN):\n    BODY\n    yield from OUT", "OUT = part(IN)"),
    ("def part():\n    IN = yield\n    BODY\n    yield OUT", "call = part()\nnext(call)\nOUT = call.send((IN))"),
    ("def part(IN):\n    BODY\n    raise Interrupted(*OUT)",
     "try:\n    part(IN)\nexcept Interrupted as error:\n    OUT = error.args"),
    ("class Part:\n    def __init__(self, *values):\n        self.values = values\n    def run(self):\n"
     "        IN = self.values\n        BODY\n        self.values = OUT\n        return self",
     "OUT = Part(IN).run().values"),
]  # fmt: skip


class Line(NamedTuple):
    """A step as NumPy ran it."""

    source: str
    raises: bool
    before: frozenset
    after: frozenset


class Layout:
    """With a seed of None, all names are locals and all steps stay in `main`."""

    def __init__(self, seed):
        random = Random(seed)
        self.seed, self.definitions, self.parts = seed, [], 0
        self.homes = HOMES[:1] if seed is None else HOMES[:1] * random.choice([3, 8, 40]) + HOMES[1:]
        self.nesting = 0 if seed is None else random.choice([0.03, 0.1, 0.25])

    def module(self, arguments, lines):
        """`prepare` makes the arguments, puts each in its home, and returns them all and `main`'s keywords."""
        given = [NAME.match(source)[0] for source in arguments]
        left = sorted(lines[-1].after if lines else given)
        parameters = PLACES + self._locals(given)
        moves = [f"{self._home(name)} = {name}" for name in given if name not in parameters]
        prepare = [*self._globals(given), *arguments, *moves, f"return {_as_dict(given)}, {_as_dict(parameters)}"]
        main = [*self._globals(_names(lines)), self._body(lines, 0), f"return {_as_dict(left, self._home)}"]
        functions = [_fill(f"def prepare({', '.join(PLACES)}):\n    BODY", prepare),
                     _fill(f"def main({', '.join(parameters)}):\n    BODY", main)]  # fmt: skip
        return "\n\n".join(self.definitions + functions) + "\n"

    def _home(self, name):
        return Random(f"{self.seed} {name}").choice(self.homes).format(name)

    def _locals(self, names):
        return [name for name in sorted(names) if self._home(name) == name]

    def _globals(self, names):
        names = [home for home in map(self._home, sorted(names)) if home.startswith("G_")]
        return [f"global {', '.join(names)}"] if names else []

    def _body(self, lines, depth):
        pieces = []
        while lines:
            random = Random(f"{self.seed} {depth} {lines[0].source}")
            nested = depth < 3 and random.random() < self.nesting
            length = random.choice([1, 2, 4, 8, 20]) if nested else 1
            pieces.append(self._part(lines[:length], depth + 1, random) if nested else self._step(lines[0]))
            lines = lines[length:]
        return "\n".join(pieces)

    def _step(self, line):
        source = NAME.sub(lambda match: self._home(match[0]), line.source)
        return _fill("try:\n    BODY\nexcept ERRORS as error:\n    caught(error)", [source]) if line.raises else source

    def _part(self, lines, depth, random):
        body, names = self._body(lines, depth), _names(lines)
        before, after = names & lines[0].before, names & lines[-1].after
        self.parts += 1

        def written(template, *body):
            return _fill(re.sub(r"\b[Pp]art\b", rf"\g<0>{self.parts}", template), body)

        kind = random.choice([BLOCKS, CLOSURES, CLOSURES, FUNCTIONS, FUNCTIONS])
        if kind is BLOCKS:
            return written(random.choice(BLOCKS), body)
        if kind is CLOSURES:
            cells = self._locals(names)
            declared = [f"nonlocal {', '.join(cells)}"] if cells else []
            bound = "".join(f"{name} = None\n" for name in self._locals(names - before))
            return bound + written(random.choice(CLOSURES), *self._globals(names), *declared, body)
        inputs = PLACES + self._locals(before)
        words = {"IN": ", ".join(inputs), "OUT": f"[{', '.join(self._locals(after))}]",
                 "KEYWORDS": ", ".join(f"{name}={name}" for name in inputs)}  # fmt: skip
        definition, call = (re.sub("IN|OUT|KEYWORDS", lambda word: words[word[0]], t) for t in random.choice(FUNCTIONS))
        self.definitions.append(written(definition, *self._globals(names), body))
        return written(call) + "".join(f"\ndel {name}" for name in self._locals(before - after))


def _names(lines):
    return {name for line in lines for name in NAME.findall(line.source)}


def _as_dict(names, place=str):
    return "{" + ", ".join(f"'{name}': {place(name)}" for name in names) + "}"


def _fill(template, body):
    return re.sub("( +)BODY", lambda match: indent("\n".join(body), match[1]), template)
