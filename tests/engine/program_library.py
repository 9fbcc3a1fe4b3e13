"""The functions and classes that random whole programs import, as a user's program imports its own modules.

They only add and copy, which is exact for every dtype, so they need no guard whenever they come to run.
"""

import contextlib
import functools

import numpy as np


class Interrupted(Exception):
    pass


class Shelf:
    """Keeps values behind attribute and item methods that are written in Python."""

    def __init__(self):
        vars(self)["contents"] = {}

    def __getitem__(self, name):
        return self.contents[name]

    def __setitem__(self, name, value):
        self.contents[name] = value

    def __delitem__(self, name):
        del self.contents[name]

    def __getattr__(self, name):
        try:
            return vars(self)["contents"][name]
        except KeyError:
            raise AttributeError(name) from None

    __setattr__, __delattr__ = __setitem__, __delitem__


class Quantity:
    """Wraps an array, as the unit libraries do."""

    __array_ufunc__ = None

    def __init__(self, value):
        self._value = np.asanyarray(value)

    @property
    def value(self):
        return self._value

    @value.setter
    def value(self, value):
        self._value = np.asanyarray(value)

    @functools.cached_property
    def twice(self):
        return self._value + self._value

    def __add__(self, other):
        return Quantity(self._value + getattr(other, "value", other))

    __radd__ = __add__

    def __iadd__(self, other):
        self._value += other.value
        return self

    def __getitem__(self, key):
        return type(self)(self._value[key])

    def __setitem__(self, key, value):
        self._value[key] = value

    def __array__(self, dtype=None, copy=None):
        return np.array(self._value, dtype, copy=copy)

    def __bool__(self):
        return bool((self._value > 1).any())


class Body:
    def __init__(self, position):
        self.position, self.history = position, []

    def step(self):
        self.position += self.position


class Particle(Body):
    def __init__(self, position):
        super().__init__(position)
        self.speed = np.ones(np.shape(position))

    def step(self):
        self.history.append(self.position + 1)
        super().step()
        self.speed, self.previous = self.speed + (self.position > 0), self.speed
        return self


class Doubling:
    """Doubles an array on the way in and again on the way out, and swallows an interruption."""

    def __init__(self, array):
        self.array = array

    def __enter__(self):
        return doubled(self.array) + 1

    def __exit__(self, kind, error, traceback):
        doubled(self.array)
        return kind is Interrupted


class DoublesWhenDropped:
    def __init__(self, array):
        self.array = array

    def __del__(self):
        with contextlib.suppress(ValueError):  # it may be read-only
            doubled(self.array)


@contextlib.contextmanager
def cleared(array):
    saved = array.copy()
    array[...] = 0
    try:
        yield saved
    finally:
        array[...] = saved


def decorated(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def own(array):
    return array


def doubled(array):
    array += array
    return array


def interrupt(array):
    unfinished = array + 1
    doubled(array)
    raise Interrupted(unfinished)


def repeatedly(array, times):
    return repeatedly(array + array, times - 1) + 1 if times else array


def running_total(start):
    total = start

    def add(value=1):
        nonlocal total
        total = total + value
        return total

    return add


def stages(array):
    """Holds a value across each yield, and writes between them."""
    for _ in range(3):
        before = array + 1
        yield array + array
        if array.flags.writeable:
            doubled(array)
        yield before
