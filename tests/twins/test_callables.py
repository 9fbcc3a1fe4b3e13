"""Every way to reach Python code is followed, so that the work on both sides of it shares one pass."""

import abc
import contextlib
import dataclasses
import functools
import operator
import sys
from typing import NamedTuple

import numpy as np
import pytest
from following import LARGE, agree, each_line, each_size, fail_alike, function_of, fused, values

import nd4jpy as nd
from nd4jpy._executioner import counters


def scale(x, factor=3, /, *more, offset=1, **named):
    return x * factor + offset + len(more) + len(named)


def scaler(factor):
    return lambda x: x * factor


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) * 2

    return wrapper


class Tripled:
    def __set_name__(self, owner, name):
        self.name = f"_{name}"

    def __get__(self, instance, owner):
        return getattr(instance, self.name) * 3

    def __set__(self, instance, value):
        setattr(instance, self.name, value + 1)


class Base:
    tripled = Tripled()

    def __init__(self, field):
        self.field = field + 1

    def __call__(self, x):
        return self.field * x

    def __getitem__(self, key):
        return self.field[key] * 2

    def __setitem__(self, key, value):
        self.field[key] = value * 2

    def __iter__(self):
        return iter([self.field + 1, self.field + 2])

    def __len__(self):
        return len(self.field)

    def __contains__(self, x):
        self.field = self.field + x
        return True

    def __enter__(self):
        return self.field * 2

    def __exit__(self, *error):
        self.field = self.field * 3

    def step(self, by=1):
        return self.field + by

    step_twice = functools.partialmethod(step, 2)

    @property
    def energy(self):
        return self.field * self.field

    @energy.setter
    def energy(self, value):
        self.field = value / 2

    @functools.cached_property
    def cached(self):
        return self.field * 5

    @classmethod
    def make(cls, x):
        return cls(x * 2)

    @staticmethod
    def halve(x):
        return x / 2


class Derived(Base):
    def __init__(self, field):
        super().__init__(field * 2)

    def step(self, by=1):
        return super().step(by=by) * 2

    def explicit(self):
        return super(Derived, self).step() + Base.step(self)  # noqa: UP008

    def saved(self):
        parent = super()
        return parent.step() + parent.energy

    def starred(self, *args):
        return super().step(*args)

    def nested(self):
        return (lambda me: super().step())(self)

    @property
    def energy(self):
        return super().energy + 1

    @classmethod
    def make(cls, x):
        return super().make(x + 1)


class Lazy:
    def __init__(self, field):
        self.field = field

    def __getattr__(self, name):
        if name.startswith("times"):
            return self.field * int(name[5:])
        raise AttributeError(name)

    @property
    def times7(self):
        raise AttributeError("falls back")


class Watchful:
    def __setattr__(self, name, value):
        super().__setattr__(name, value + 1)

    def __getattribute__(self, name):
        return object.__getattribute__(self, name) * 2


class Slotted:
    __slots__ = ("field",)

    def __new__(cls, x):
        made = super().__new__(cls)
        made.field = x + 1
        return made


@dataclasses.dataclass
class State:
    field: np.ndarray
    rate: float = 2.0

    def __post_init__(self):
        self.field = self.field * self.rate


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    field: np.ndarray


class Pair(NamedTuple):
    first: np.ndarray
    second: np.ndarray

    def total(self):
        return self.first + self.second


class Shifting(type):
    def __call__(cls, x):
        return super().__call__(x + 5)

    @property
    def unit(cls):
        return np.ones(3)


class Shifted(Base, metaclass=Shifting):
    pass


class Abstract(abc.ABC):
    @abc.abstractmethod
    def step(self): ...


class Concrete(Base, Abstract):
    pass


class Returns:
    def __init__(self):
        return 1


class Substitute:
    def __new__(cls, x):
        return x * 2


@contextlib.contextmanager
def bumped(x):
    x += 1
    try:
        yield x * 2
    finally:
        x -= 1


@functools.singledispatch
def dispatched(x):
    return x * 2


def entered(manager):
    with manager as inner:
        return inner + 1


def nest(x, depth):
    return x if depth == 0 else nest(x + 1, depth - 1)


fused_scale = nd.fuse(scale)
NAMES = dict(globals(), operator=operator, sys=sys)


@each_size
@each_line("""
    scale(x)
    scale(x, 2, 3, offset=x, self=1)
    scale(*[x, 2], *(3,), **{"offset": x}, **{"other": 1})
    scale(*(x + k for k in range(2)))
    scaler(x + 1)(x)
    (lambda y=x + 1, *, z=x * 2: y + z)()
    doubled(doubled(scale))(x)
    functools.partial(scale, x + 1, offset=2)(4)
    functools.partial(functools.partial(np.add, x), x)() * 2
    fused_scale(x) + 1
    Base(x).step() + Base.step(Base(x), by=x)
    method = Base(x).step; method(x)
    Base(x)(x)
    Base(x)[:] + 1
    b = Base(x); b[:] = x; b.field
    low, high = Base(x); low + high
    sum(each for each in Base(x))
    b = Base(x); len(b) * b.field if b and x in b else None
    Base.make(x).field + Base.halve(x) + Base(x).halve(x)
    Base(x).energy + getattr(Base(x), "energy")
    b = Base(x); b.energy += x; b.field
    b = Base(x); b.tripled = x; b.tripled
    b = Base(x); setattr(b, "energy", x); b.field * hasattr(b, "energy")
    b = Base(x); entered(b) + b.field
    Derived(x).step(2)
    Derived(x).explicit()
    Derived(x).saved()
    Derived(x).starred(x)
    Derived(x).nested()
    Derived(x).energy
    Derived.make(x).field
    Lazy(x).times3 + 1
    w = Watchful(); w.field = x; w.field
    Slotted(x).field * 2
    Substitute(x) + 1
    State(x, rate=3).field + Frozen(x + 1).field
    Pair(x + 1, second=x * 2).total()
    Shifted(x).step()
    Concrete(x).step() * isinstance(Concrete(x), Abstract)
    [x * k for k in range(3)]
    {k: x * k for k in range(3) if k}
    [a + b for a in (x, x + 1) for b in (x * 2, x * 3)]
    [y for k in range(2) if (y := x * k) is not None]
    sum([x, x + 1]) + sum(x * k for k in range(3))
    functools.reduce(operator.mul, [x, x + 1]) + functools.reduce(lambda a, b: a - b, (x, x * 3), 1)
    operator.add(abs(-x), operator.neg(+x))
    first, *rest = x + 1, x + 2, x + 3; first * rest[1]
    d = dict(a=x + 1); d.update(b=x * 2); d.get("a") + d.pop("b") + d.setdefault("c", x)
    items = []; items.append(x + 1); items.extend([x * 2]); items += [x]; items.pop() + items[0] + items[1]
    [k * a + b for k, (a, b) in enumerate(zip([x + 1], reversed([x * 2])))]
    y = x + 1; locals()["y"] * vars()["x"]
    x * len(f"{x.shape} {x.dtype.itemsize:>4}")
    nest(x, 20)
""")
def test_followed(source, size):
    agree(function_of(source, NAMES), size, passes=1)


@each_size
@each_line("""
    Base(x).step_twice()
    Lazy(x).times7 + getattr(Lazy(x), "other", 1)
    b = Base(x); b.cached + 1, b.cached is b.cached
    entered(bumped(x)), x
    dispatched(x + 1)
    functools.cache(lambda: x + 1)() + 1
    dataclasses.replace(State(x), rate=3).field, dataclasses.astuple(State(x))
    repr(Frozen(x.max())), Frozen(x.max()) == Frozen(5.75), hash(Frozen(x.max()))
    Pair(x, x)._replace(first=x + 1).total(), Pair(x, x + 1)._asdict()
    Shifted.unit * x[:3]
    list(map(scale, [x, x + 1])), list(filter(np.any, [x, x - x]))
    np.apply_along_axis(scale, 1, x.reshape(2, -1))
    np.piecewise(x, [x > 2], [scale, 1])
    np.vectorize(scale)(x[:9] + 1)
    y = x + 1; eval("y * 2"), sorted(locals()), dir()
    y = x + 1; exec("y += 1"); y
    space = {}; exec("def made(x): return x * 3", space); space["made"](x + 1)
    sys._getframe().f_code.co_name, sys._getframe().f_lineno, sys._getframe(1).f_code.co_name
    type("Made", (Base,), {"extra": x + 1})(x).extra
    Reader = type("Reader", (), {"__getitem__": x.__getitem__}); reader = Reader(); x += 1; reader[3]
    Reader = type("Reader", (), {"__float__": x[:1].item}); reader = Reader(); x += 1; float(reader)
    Reader = type("Reader", (), {"peak": property(np.max), "__array__": x.__array__}); x += 1; Reader().peak
    nest(x, 300)
""")
def test_right_whether_followed_or_not(source, size):
    agree(function_of(source, NAMES), size)


@each_line("""
    scale()
    scale(x, **{"offset": 1}, **{"offset": 2})
    scale(*1)
    scale(**1)
    scale(x, **{1: 2})
    len(*None)
    Base(x).step(1, 2)
    Base()
    Base(x).nothing
    Base(x).cached()
    Derived(x).energy = 1; 0
    del Base(x)[0]; 0
    Lazy(x).other
    Slotted(x).other = 1; 0
    Frozen(x).field = 1; 0
    Returns()
    Abstract()
    Tripled(1)
    Pair(x)
    x()
    entered(x)
    entered(Lazy(x))
    a, b, c = Base(x); 0
    a, b = Slotted(x); 0
    [*Slotted(x)]
    len(Slotted(x))
    len(x, x)
    1 in Slotted(x)
    Slotted(x)[0]
    sum([x, "a"])
    sum(["a"], "")
    dict([x])
    dict([(x, 1)])
    dict([1])
    functools.reduce(operator.add, [])
    next([x])
    getattr(x, 1)
    "".join([x])
    "".join(1)
    max(k for k in ())
    super().step
""")
def test_errors(source):
    fail_alike(function_of(source, NAMES))


@pytest.mark.parametrize("name", ["__len__", "__bool__", "__iter__", "__contains__", "__getitem__", "__call__"])
@pytest.mark.parametrize("method", [None, lambda *_: -1, lambda *_: "a", lambda *_: 2**70, lambda *_: np.int8(2)],
                         ids=["none", "negative", "text", "huge", "numpy"])
def test_special_methods_that_misbehave(name, method, engine):
    def tried(use, odd):
        try:
            return use(odd)
        except (TypeError, ValueError, OverflowError) as error:
            return type(error), str(error)

    uses = [lambda odd: len(odd), lambda odd: not odd, lambda odd: odd[0], lambda odd: odd()]
    if name != "__getitem__":  # with which iteration would never end
        uses += [lambda odd: 1 in odd, lambda odd: [each for each in odd]]
    odd = type("Odd", (), {name: method})()
    assert [fused(lambda x, use: (x * 2, tried(use, odd))[1], values(8), use) for use in uses] == [
        tried(use, odd) for use in uses]


def test_a_function_made_by_exec_fuses():
    namespace = {"np": np}
    exec(compile("def typed(x):\n    return np.sqrt(x * 2) + 1", "<stdin>", "exec"), namespace)
    assert np.array_equal(fused(namespace["typed"], values()), namespace["typed"](values()))
    assert (counters.passes, counters.buffers_allocated) == (1, 1)


def test_closures_share_code_but_not_cells():
    x = values()
    assert [fused(scaler(k), x)[0] for k in (2, 3)] == [x[0] * 2, x[0] * 3]


def test_changes_to_a_function_are_seen():
    def shift(x, by=1):
        return x + by

    x, function = values(), nd.fuse(lambda x: shift(x))
    assert function(x)[0] == x[0] + 1
    shift.__defaults__ = (5,)
    assert function(x)[0] == x[0] + 5
    shift.__code__ = (lambda x, by: x * by).__code__
    assert function(x)[0] == x[0] * 5


def test_recursion_goes_almost_as_deep_as_without():
    def deepest(x, depth):
        try:
            return deepest(x, depth + 1)
        except RecursionError:
            return depth

    assert fused(lambda x: deepest(x * 2, 0), values()) > 0.8 * deepest(None, 0)


def test_endless_recursion_is_an_error_after_which_fusing_works():
    with pytest.raises(RecursionError):
        fused(nest, values(LARGE), -1)
    agree(scale, passes=1)
