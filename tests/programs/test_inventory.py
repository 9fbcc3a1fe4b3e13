"""What `python -m nd4jpy check` finds in a program's globals, and what it admits to leaving out."""

import collections
import dataclasses
import enum
import types

import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr

import nd4jpy as nd
from nd4jpy._fuse.programs.inventory import Inventory

A = np.array([1.5, 2.5])
Kind = enum.Enum("Kind", ["HOT"])


@dataclasses.dataclass(slots=True)
class Slotted:
    a: object


class Field:
    def __init__(self):
        self._u = A

    def magnitude(self):
        return 0

    def to_numpy(self):
        raise AssertionError


class Base:
    weights = A


class Derived(Base):
    pass


class Tagged(dict):
    def __init__(self):
        self.tag = A


class Closed(collections.UserDict):
    def items(self):
        raise OSError


def objects(*items):
    return np.fromiter(items, object)


def nested(value, depth):
    return [nested(value, depth - 1)] if depth else value


def take(**namespace):
    inventory = Inventory()
    return list(inventory.values_in(namespace)), inventory.skipped


@pytest.mark.parametrize(
    ("value", "paths"),
    [
        ({np.int64(1): A, Kind.HOT: A, (1, "a"): A, None: A}, ["v[1]", "v[Kind.HOT]", "v[(1, 'a')]", "v[None]"]),
        ({0.1 + 0.2: A, object(): A}, ["list(v.values())[0]", "list(v.values())[1]"]),
        (types.MappingProxyType({"a": A}), ["v['a']"]),
        (collections.deque([A]), ["v[0]"]),
        ([1.5, 2.5], ["v"]),
        ((1.5, np.float32(2.5)), ["v"]),
        (Slotted(A), ["v.a"]),
        (Field(), ["v._u"]),
        (Tagged(), ["v.tag"]),
        (Base, ["v.weights"]),
        (Derived(), ["Base.weights"]),
        (types.SimpleNamespace(a=nd.array(A)), ["v.a"]),
        (objects(A, [A]), ["v[0]", "v[1][0]"]),
        (objects(1.5, 2.5), ["v"]),
        (np.array([(1.5, 1.5), (2.5, 2.5)], [("a", float), ("b", object)]), ["v['a']", "v['b']"]),
        (nested(A, 10), ["v" + "[0]" * 10]),
        (pd.DataFrame(np.c_[A, A], A, ["a", "a"]), ["v['a']", "v['a'] (number 2)", "v.index"]),
        (pd.Series(A), ["v"]),
        (xr.Dataset({"a": ("t", A)}, {"t": A}), ["v['a']", "v['t']"]),
        (xr.DataArray(A, {"t": A}), ["v", "v.coords['t']"]),
        (pint.Quantity(A, "m"), ["v.magnitude"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_arrays_are_found_in(value, paths):
    found, skipped = take(v=value)
    assert ([path for path, _ in found], skipped) == (paths, [])
    assert all(type(each) is np.ndarray and each.tolist() == A.tolist() for _, each in found)


def test_text_among_objects_is_found():
    found, _ = take(v=objects("a", None, 0.5))
    assert [(path, np.asarray(each).tolist()) for path, each in found] == [("v", ["'a'", "None", ""]), ("v[2]", 0.5)]


def test_a_circle_ends():
    circle = [A]
    circle.append(circle)
    assert [path for path, _ in take(v=circle)[0]] == ["v[0]"]


@pytest.mark.parametrize(
    ("value", "why"),
    [
        ((lambda a: lambda: a)(A + 1), "v: this function keeps arrays out of reach"),
        ((each for each in [A + 1]), "v: this generator keeps arrays out of reach"),
        ({Field()}, "v: this set keeps arrays out of reach"),
        (type("Bag", (set,), {})([Field()]), "v: this Bag keeps arrays out of reach"),
        (types.SimpleNamespace(_a=A), "v: this SimpleNamespace keeps arrays out of reach"),
        (nested(A, 60), "it holds arrays more than 50 levels down"),
        ([iter([A + k]) for k in range(3)], "keeps arrays out of reach, and so do 2 more parts"),
        (Closed(), "v: reading it raised OSError"),
        ([A] * 100_001, "v: all after its first 100,000 parts"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_compared_is_named(value, why):
    (line,) = take(v=value)[1]
    assert line.endswith(why)


def test_what_holds_no_other_array_is_not_named():
    assert take(f=(lambda a: lambda: a)(A), a=A, rng=np.random.default_rng(), np=np, names={"a"})[1] == []
