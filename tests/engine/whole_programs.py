"""Runs a random whole program plainly and as one fused call, and compares all that its caller can tell.

As in programs.py, guards leave each value one right answer, so the comparison is exact.
"""

import collections
import contextlib
import copy
import functools
import itertools
import math
import operator
import pickle
import traceback
from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
import program_library
from conftest import tuned
from program_layout import NAME, Layout, Line
from programs import ERRORS, HELPERS, Run, first_difference, shrink

import nd4jpy as nd

IMPORTS = HELPERS | {name: value for name, value in vars(program_library).items() if not name.startswith("_")}
IMPORTS |= {m.__name__: m for m in (collections, contextlib, copy, functools, itertools, math, operator, pickle)}


def observed(what, value):
    """Entries of (description, form, values) for a value and all that it holds."""
    if isinstance(value, (np.ndarray, np.generic)):
        steps = [stride for length, stride in zip(value.shape, value.strides, strict=True) if length > 1 and value.size]
        return [(what, (type(value), value.dtype, value.shape, steps, value.flags.writeable), np.array(value))]
    if isinstance(value, (float, complex)):
        return [(what, type(value), np.array(value))]
    if value is None or isinstance(value, (int, str, bytes, bytearray)):
        return [(what, (type(value), copy.copy(value)), None)]
    if isinstance(value, (program_library.Quantity, program_library.Body)):
        value = vars(value)
    if isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, list) and value and type(value[0]) in (bool, int, float, complex, list):
        return [(what, list, np.array(value))]  # from tolist, and too long to go through
    else:
        parts = enumerate(value) if isinstance(value, (list, tuple, collections.deque)) else ()
    return [(what, type(value).__name__, None)] + [e for key, part in parts for e in observed(f"{what}[{key!r}]", part)]


def new_namespace(seen, unfused):
    def caught(error):
        seen.append((f"caught {type(error).__name__}", next(kind for kind in ERRORS if isinstance(error, kind)), None))

    return IMPORTS | {"__name__": "program", "ERRORS": ERRORS, "caught": caught, "unfused": unfused,
                      "read": lambda value: seen.extend(observed("a read", value))}  # fmt: skip


class Model(Run):
    """Runs steps one by one in NumPy. All names are globals, so that lambdas and comprehensions see them."""

    def __init__(self):
        super().__init__()
        self.helpers, self.lines, self.bound = new_namespace(self.seen, None), [], frozenset()

    def execute(self, step):
        before, raises = self.bound, False
        try:
            exec(step.code, self.helpers)
        except ERRORS as error:
            self.helpers["caught"](error)
            raises = True
        for name in NAME.findall(step.line):
            self.names.pop(name, None)
            if name in self.helpers:
                self.names[name] = self.helpers[name]
        self.bound = frozenset(self.names)
        if not step.argument:
            self.lines.append(Line(step.line, raises, before, self.bound))
        return not raises


def replay(steps):
    """The arguments are made first, as they will be in the module."""
    model = Model()
    for step in sorted(steps, key=lambda step: not step.argument):
        model.execute_checked(step)
    return model


def source_of(steps, seed):
    return Layout(seed).module([step.line for step in steps if step.argument], replay(steps).lines)


def run(source, call=lambda main: main, unfused=lambda function: function):
    """What the program read and caught, then its results and arguments, and which of those share memory."""
    seen = []
    module = new_namespace(seen, unfused)
    exec(compile(source, "<program>", "exec"), module)
    arguments, keywords = module["prepare"](SimpleNamespace(), {}, program_library.Shelf())
    results = call(module["main"])(**keywords)
    left = results | {f"argument {name}": value for name, value in arguments.items()}
    left |= {name: module[name] for name in sorted(module) if name.startswith("G_")}
    left |= {"state": vars(keywords["state"]), "table": keywords["table"], "shelf": keywords["shelf"].contents}
    seen += observed("at the end, ", left)
    arrays = {name: value for name, value in left.items() if isinstance(value, np.ndarray)}
    for (first, a), (second, b) in itertools.combinations(arrays.items(), 2):
        if a is b or np.may_share_memory(a, b):
            seen.append(("shared memory", (first, "is" if a is b else "overlaps", second), None))
    for name, value in results.items():
        if isinstance(value, Iterator) and not isinstance(value, np.flatiter):
            try:
                seen += observed(f"the rest of {name}", tuple(value))
            except ERRORS as error:
                module["caught"](error)
    return seen + observed("after the iterators, ", arrays)


def run_fused(source, tuning):
    with tuned(**tuning):
        return run(source, nd.fuse, nd.unfused)


def difference(source, run_ours):
    expected = run(source)
    try:
        outcome = run_ours(source)
    except Exception:
        return f"it raised\n{traceback.format_exc(-6)}"
    return first_difference(expected, outcome)


def check(steps, seed, run_ours):
    """Fail, showing the shortest and plainest program that we can find, unless `run_ours` agrees with a plain call."""
    if first := difference(source_of(steps, seed), run_ours):
        if difference(source_of(steps, None), run_ours):
            seed = None
        steps = shrink(steps, lambda shorter, _: difference(source_of(shorter, seed), run_ours), replay)
        source = source_of(steps, seed)
        listing = "\n".join(f"{number:4}  {line}" for number, line in enumerate(source.splitlines(), 1))
        raise AssertionError(f"{listing}\n{difference(source, run_ours) or f'it does not fail every time: {first}'}")
