"""Pending arrays, scalars and selections have their true values, however Python and NumPy look at them."""

import collections
import copy
import decimal
import fractions
import functools
import heapq
import itertools
import json
import math
import operator
import pickle
import struct
import sys
import types

import numpy as np
from following import agree_on_each, each_line, each_size, fail_alike, function_of

NAMES = {module.__name__: module for module in (
    collections, copy, decimal, fractions, functools, heapq, itertools, json, math, operator, pickle, struct, sys, types
)}


class Holder:
    def __init__(self, value):
        self.value = value


NAMES |= {"np": np, "Holder": Holder, "Pair": collections.namedtuple("Pair", "first second")}
COUNT = "items = list(range(10, 30)); table = np.arange(40.0).reshape(8, 5); n = (x > 0).sum() // len(x) * 3; "
PEAK = "s = x.max(); "
SELECTION = "y = x[x > 2]; "


@each_size
@each_line("""
    x[n], x[-n]
    x[n:], x[:n], x[::n]
    x[[n, n]]
    x[n] = 100; x
    x[:n] = 100; x
    x[n:] += 1; x
    table[n], table[n, n], table[:n, n]
    table[n, 1:n] = 7; table
    items[n]
    items[n:], tuple(items)[:n], "abcdef"[n], b"abcdef"[n:], range(9)[n]
    items[n] = 0; items
    items[:n] = [0]; items
    del items[n]; items
    items.pop(n)
    items.insert(n, 0); items
    items.__getitem__(slice(n))
    operator.getitem(items, n)
    items * n
    n * items
    items *= n; items
    "ab" * n, n * b"c"
    list(range(n)), list(range(1, 9, n))
    list(enumerate("ab", n))
    list(enumerate("ab", start=n))
    list(itertools.islice(items, n))
    slice(n).indices(9)
    {3: "three"}[n]
    {3: "three"}.get(n)
    {3: "three"}.pop(n)
    {n: 1}[3]
    {k: 1 for k in [n]}[3]
    dict([(n, 1)])[3]
    dict(zip([n], "a"))[3]
    dict.fromkeys([n])[3]
    d = {}; d[n] = 1; d[3]
    d = {}; d.setdefault(n, 1); d[3]
    d = {}; d.update([(n, 1)]); d[3]
    d = {}; d |= [(n, 1)]; d[3]
    d = {(n, 1): 2}; d[3, 1]
    d = collections.defaultdict(list); d[n].append(1); d[3]
    collections.Counter([n, n + 0])[3]
    n in {3}, n in {3: 0}, n in [3], n in range(2, 4), n in {3: 0}.keys()
    3 in {n}
    3 in [n]
    3 in {0: n}.values()
    3 in iter([n])
    3 in (k for k in [n])
    3 in {k for k in [n]}
    3 in {*[n]}
    3 in set([n])
    3 in frozenset(iter([n]))
    s = set(); s.add(n); 3 in s
    s = set(); s.update(k + 0 for k in [n]); 3 in s
    [1, 3].index(n), [n].count(3)
    hash(n), hash((n, 1))
    chr(n + 62), hex(n), bin(n), operator.index(n)
    1 << n, 2**n, pow(2, n), divmod(7, n), round(1.23456, n)
    math.factorial(n), math.comb(5, n), math.gcd(n, 6), math.ldexp(1, int(n))
    f"{n:03d} {1.5:{n}.{n}f}"
    "%d %*d" % (n, 5, n)
    "a b c d e".split(" ", n)
    bytes(n), bytearray([n])
    np.zeros(n), np.ones((n, n)), np.arange(n), np.linspace(0, 1, n), np.eye(n)
    np.zeros((n, len(x)))
    x.reshape(n, -1)
    x.reshape((-1, n)).sum(axis=n - 2)
    np.reshape(x, (n, -1))
    np.roll(x, n)
    np.split(x, n)
    np.repeat(x, n)
    np.broadcast_to(x, (n, len(x)))
    np.round(x / 7, n)
    np.diff(x, n)
    x**n
    x.reshape(2, 2, 2, -1).swapaxes(0, n)
""")
def test_integer_scalar(source, size):
    agree_on_each(COUNT + source, NAMES, size)


@each_size
@each_line("""
    float(s), int(s), complex(s), bool(s)
    str(s)
    repr(s)
    ascii(s)
    format(s, ".2f")
    f"{s}"
    f"{s!r:>30}"
    f"{[s]} {(s,)} { {1: s} }"
    "%.3f" % s
    "%(peak)s" % {"peak": s}
    "{} {peak}".format(1, peak=s)
    "{0[0]}".format([s])
    "{0.value}".format(Holder(s))
    "{peak.value}".format_map({"peak": Holder(s)})
    " ".join(str(k) for k in [s, s + 1])
    " ".join(map(str, [s]))
    repr(Pair(s, 1))
    repr(types.SimpleNamespace(peak=s))
    types.SimpleNamespace(peak=s) == types.SimpleNamespace(peak=5.75)
    repr(functools.partial(max, s))
    repr(slice(s))
    proxy = types.MappingProxyType(d := {}); d[1] = s * 2; str(proxy)
    proxy = types.MappingProxyType(d := {}); d[1] = s * 2; proxy == {1: 11.5}
    repr({1: s}.items())
    str(ValueError(s))
    math.sqrt(s), math.floor(s), math.isnan(s)
    math.isclose(5.7, 5.8, abs_tol=s)
    math.fsum([s, s]), math.prod([s, s])
    math.fsum(k * 2 for k in [s, s])
    math.prod([2], start=s)
    math.dist([s, 0], (0, s))
    round(s), round(s, 1), abs(-s), divmod(s, 2)
    max(s, 1), min(s, 100)
    max([1, s]), min([100, s])
    max([], default=s)
    max([Holder(1), Holder(s)], key=operator.attrgetter("value")).value
    max([Holder(1), Holder(s)], key=lambda each: each.value).value
    max({"a": 1, "b": s}.items(), key=operator.itemgetter(1))
    d = {"a": 1, "b": s}; max(d, key=d.get)
    sorted([9, s, 1]), sorted(zip([9, s, 1], "abc"))
    items = [9, s, 1]; items.sort(); items
    items = [1, 9]; heapq.heappush(items, s - 9); items
    sum([1, 2.5, s]), sum([1], s), sum(iter([s])), sum([s], start=1)
    any([s - s]), all(k - s for k in [s])
    [s] == [5.75], (s, 1) < (6, 0), {1: s} == {1: 5.75}
    1 if s - 5.75 else 2
    not s - 5.75
    (s - 5.75) or "zero"
    1 < s < 6
    s.is_integer(), s.as_integer_ratio(), s.hex()
    s.item()
    s.real, s.imag
    s.T
    s.tobytes()
    bytes(s.data)
    s.dtype, s.shape, s.ndim, s.size, s.itemsize, type(s), isinstance(s, float)
    s[()], s[None], s[...]
    s.astype(np.float32), s.round(1), s.conjugate(), s.sum()
    s.__add__(1), (1.0).__add__(s), float.__neg__(s)
    np.float32(s), np.int8(s), np.array(s), np.array([s, s]), np.asarray((s, 1))
    np.isnan(s), np.sqrt(s), np.isscalar(s), np.ndim(s), np.atleast_1d(s)
    np.full(3, s), np.full(len(x), s), np.arange(s), np.linspace(0, s, len(x))
    np.clip(x, 1, s - 1), np.where(x > 2, s, 0)
    small = np.zeros(3); small[1] = s; small
    small = np.zeros(3); small.fill(s); small
    small = np.zeros(3, object); small[1] = s; small.tolist()
    small = np.ones(3); small *= s; small
    t = s; t += 1; s, t
    fractions.Fraction(s), decimal.Decimal(s), fractions.Fraction(1, 2) + s
    struct.pack("d", s)
    json.dumps([s])
    pickle.loads(pickle.dumps(s)), copy.copy(s), copy.deepcopy([s])
    x.astype(np.float32).max(), x.astype(np.int8).max(), (x * 1j).sum(), (x > 1).any(), (x > 1).all()
    (x > 1).any() is np.True_
""")
def test_float_scalar(source, size):
    agree_on_each(PEAK + source, NAMES, size)


LOOKS = """
    y.shape
    y.size
    y.nbytes
    y.strides
    y.ndim, y.dtype, y.itemsize, type(y)
    y.base is None, y.flags.owndata, y.flags.c_contiguous
    len(y)
    y.__len__()
    operator.length_hint(y)
    getattr(y, "shape")
    operator.attrgetter("shape")(y)
    np.ndarray.shape.__get__(y)
    "{0.shape}".format(y)
    "{0.value.shape}".format(Holder(y))
    np.shape(y), np.size(y)
    np.shape(a=y)
    np.shape([y, y])
    y.__array_interface__["shape"]
    memoryview(y).shape
    y.data.tobytes()
    y.flat[3]
    y.T
    y.real, y.imag
    y[-1]
    y[-3:]
    y[::-1]
    y[:, None]
    y[...]
    y[[0, -1]]
    y[y > 4]
    y.reshape(-1, 1)
    y.ravel()
    y.view(np.int64)
    y.copy(), y.astype(int), y.flatten()
    y.tolist()
    y.item(-1)
    repr(y)
    f"{y}"
    list(y)[-3:]
    [*y][-1]
    first, *rest = y; first, len(rest)
    next(reversed(y))
    sum(1 for _ in y)
    list(zip(y, range(10**6)))[-1]
    list(enumerate(y))[-1]
    max(y), sum(y)
    5.75 in y
    np.asarray(y).shape
    np.array(y).shape
    np.array([y, y]).shape
    np.ascontiguousarray(y).shape
    np.atleast_2d(y).shape
    np.zeros_like(y), np.ones_like(y), np.full_like(y, 2), np.empty_like(y).shape
    np.zeros(y.shape), np.arange(len(y))
    np.broadcast_arrays(y, 1.0)[1].shape
    np.broadcast(y, y).shape
    np.broadcast_to(y, (2, len(y))).shape
    np.concatenate([y, x]), np.stack([y, y])
    np.sort(y), np.unique(y), np.cumsum(y), np.diff(y)
    y.sum(), y.mean(), y.min(), y.argmax(), np.median(y), y @ y
    (y * 2).shape
    (y > 4).shape, np.count_nonzero(y > 4)
    np.sqrt(y), -y, y + y
    np.where(y > 4, y, 0).shape
    y + np.arange(len(y))
    y += 1; y
    y[0] = 9; y
    y[:] = 9; y
    y[y > 4] = 0; y
    x += 1; y
    y.shape = (1, -1); y
    y.flags.writeable = False; y
    y.sort(); y
    pickle.loads(pickle.dumps(y)), copy.copy(y), copy.deepcopy(y)
    sys.getsizeof(y)
    np.shares_memory(y, x), np.may_share_memory(y, x), np.shares_memory(y, y[1:])
    Holder(y).value, [y], {"y": y}
"""


@each_size
@each_line(LOOKS)
def test_selection(source, size):
    agree_on_each(SELECTION + source, NAMES, size)


@each_size
@each_line(LOOKS)
def test_array(source, size):
    agree_on_each("y = x + 0; " + source, NAMES, size)


@each_size
@each_line("""
    x[x > 99].shape, x[x > 99].sum()
    x[x > 0]
    rows = x.reshape(-1, 4); rows[rows[:, 0] > 2]
    rows = x.reshape(-1, 4); rows[rows[:, 0] > 2].T.shape
    rows = x.reshape(-1, 4); rows[rows > 2].shape
    rows = x.reshape(-1, 4); rows.T[rows.T > 2]
    rows = x.reshape(-1, 4); rows[rows[:, 0] > 2, 1]
    rows = x.reshape(-1, 4); [*rows[rows[:, 0] > 5]][:3]
    mask = x > 2; y = x[mask]; mask[:] = False; y
    mask = x > 2; x[mask] = x[mask] * 2; x
    mask = x > 2; x[mask] += 1; x
    mask = x > 2; y = x[mask]; z = y * 2; y += 1; y, z
    bool(x[np.arange(len(x)) == 3]), x[np.arange(len(x)) == 3].item()
    x + x[np.arange(len(x)) == 3]
    (only,) = x[np.arange(len(x)) == 3]; only
""")
def test_other_selections(source, size):
    agree_on_each(source, NAMES, size)


@each_size
@each_line("""
    x[x > 2] + x
    x[x > 2] + x[x > 3]
    x[x > 2][len(x) - 1]
    x[x > 2].reshape(len(x))
    x[x > 99].max()
    x[:] = x[x > 2]; x
    x[x > 3] = x[x > 2]; x
    x[(x > 2)[1:]]
    x[(x > 0).sum()]
    [1][(x > 0).sum()]
    {}[(x > 0).sum()]
    x[x.max()]
    range(x.max())
    math.sqrt(-x.max())
    int(x.max() * np.inf)
    bool(x)
    float(x)
    hash(x)
    len(x.max())
    a, b = x; a
    a, b = x.reshape(4, -1); a
    x + x[1:]
    x.astype(int).__iadd__(0.5)
    x.flags.writeable = False; x += 1; x
    y = np.broadcast_to(x, (2, len(x))); y[0] = 1; y
    x.nothing
    x.sum(axis=1)
    x.reshape(5, -1)
""")
def test_errors(source, size):
    fail_alike(function_of(source, NAMES), size)
