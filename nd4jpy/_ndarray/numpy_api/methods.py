"""ndarray's methods and Python's protocols, for NDArray and for stand-ins alike."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import core
from . import dispatch, lookups, matrices, reductions, shapes
from .dispatch import attempt
from .elementwise import clip, round_
from .flags import Flags
from .selections import cast, on_selections

METHOD_FORMS: dict[str, Callable[..., Any]] = {}  # by the name of ndarray's method


def _in_numpy(name: str) -> Callable[..., Any]:
    def call(array: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(array, name)(*args, **kwargs)

    call.__name__ = name
    return call


def _method(name: str, implementation: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """ndarray's method of this name: queued if the implementation accepts, else run in NumPy."""
    in_numpy, numpys = _in_numpy(name), getattr(np.ndarray, name, None)
    if implementation is not None:
        METHOD_FORMS[name] = implementation

    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if implementation is None:
            return core.run_in_numpy(in_numpy, (self, *args), kwargs, "it has no fused form")
        result = self._at_once(numpys, args, kwargs)
        return attempt(implementation, in_numpy, (self, *args), kwargs) if result is None else result

    method.__name__, method.__doc__ = name, f"As `numpy.ndarray.{name}`."
    return method


def _read(name: str) -> Callable[..., Any]:
    """ndarray's method of this name, which only reads the values and gives something other than an array."""

    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._value(), name)(*args, **kwargs)

    method.__name__, method.__doc__ = name, f"As `numpy.ndarray.{name}`. Runs what the values need."
    return method


def _through(function: Callable[..., Any]) -> Callable[..., Any]:
    """The method that is the NumPy function with the array first, for as long as that has a fused form."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        return dispatch.implementation_of(function)(*args, **kwargs)

    return forward


def _view(name: str) -> Callable[..., Any]:
    in_numpy = _in_numpy(name)
    return _method(name, lambda a, /, *args, **kwargs: core.view_through(shapes.ours(a), in_numpy, *args, **kwargs))


def _reinterpret(a: Any, dtype: Any = ...) -> Any:
    if isinstance(dtype, type) and issubclass(dtype, np.ndarray):
        raise dispatch.Declined("the view is of an ndarray class")
    return core.view_through(shapes.ours(a), np.ndarray.view, a.dtype if dtype is ... else dtype)


def _reshape(a: Any, first: Any, /, *rest: Any, order: Any = "C") -> Any:
    return shapes.reshape(a, (first, *rest) if rest else first, order)


def _clip(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    return np.clip(a, min, max) if core.any_symbol((type(min), type(max))) and out is None else clip(a, min, max, out)


def _dot(a: Any, b: Any, /) -> Any:
    return np.dot(a, b) if core.any_symbol([type(b)]) else matrices.dot(a, b)


def _copy(a: Any, order: Any = "C") -> Any:
    return core.as_result(a) if a._scalar else shapes.copy(a, order)


def _conjugate(a: Any) -> Any:
    if a.dtype.kind not in "biufc":
        raise dispatch.Declined(f"there are no kernels for dtype {a.dtype}")
    return np.conjugate(a) if a.dtype.kind == "c" else a


def _fill(a: Any, value: Any) -> None:
    if np.ndim(value):
        raise dispatch.Declined("the value is not a scalar")
    dispatch.accepted(core.assign(a, value))


class NumpyMethods(core.Array):
    """Everything that an ndarray offers, beyond the compiled operators."""

    __slots__ = ()
    __array_priority__ = 0.0

    all = _method("all", reductions.all_)
    any = _method("any", reductions.any_)
    argmax = _method("argmax", reductions.argmax)
    argmin = _method("argmin", reductions.argmin)
    cumprod = _method("cumprod", reductions.cumprod)
    cumsum = _method("cumsum", reductions.cumsum)
    _max = _method("max", reductions.max_)
    _mean = _method("mean", reductions.mean)
    _min = _method("min", reductions.min_)
    prod = _method("prod", reductions.prod_)
    std = _method("std", reductions.std)
    _sum = _method("sum", reductions.sum_)
    var = _method("var", reductions.var)

    astype = _method("astype", on_selections(shapes.astype, cast, 2))
    clip = _method("clip", _clip)
    conj = _method("conj", _conjugate)
    conjugate = _method("conjugate", _conjugate)
    copy = _method("copy", _copy)
    dot = _method("dot", _dot)
    fill = _method("fill", _fill)
    round = _method("round", round_)

    diagonal = _method("diagonal", _through(np.diagonal))
    flatten = _method("flatten", shapes.flatten)
    ravel = _method("ravel", _through(np.ravel))
    repeat = _method("repeat", _through(np.repeat))
    reshape = _method("reshape", _reshape)
    squeeze = _view("squeeze")
    swapaxes = _view("swapaxes")
    transpose = _view("transpose")
    view = _method("view", _reinterpret)

    argpartition = _method("argpartition")
    argsort = _method("argsort")
    byteswap = _method("byteswap")
    choose = _method("choose")
    compress = _method("compress")
    getfield = _method("getfield")
    nonzero = _method("nonzero", lookups.nonzero)
    partition = _method("partition")
    put = _method("put")
    searchsorted = _method("searchsorted", _through(np.searchsorted))
    setfield = _method("setfield")
    sort = _method("sort")
    take = _method("take", _through(np.take))
    to_device = _method("to_device")
    trace = _method("trace")

    dump = _read("dump")
    dumps = _read("dumps")
    item = _read("item")
    tobytes = _read("tobytes")
    tofile = _read("tofile")
    tolist = _read("tolist")
    __array_namespace__ = _read("__array_namespace__")

    @property
    def T(self) -> Any:
        """A view with the axes reversed."""
        return self if self._scalar else core.view_through(self, np.ndarray.transpose)

    @property
    def mT(self) -> Any:
        """A view with the last two axes swapped."""
        return core.view_through(self, operator.attrgetter("mT"))

    def _part(self, name: str) -> Any:
        if self.dtype.kind != "c" and name == "imag":
            return core.run_in_numpy(operator.attrgetter(name), (self,), None, "a real array has no imaginary part")
        part = core.view_through(self, operator.attrgetter(name))
        return core.as_result(part) if self._scalar else part

    @property
    def real(self) -> Any:
        """A view of the real parts."""
        return self._part("real")

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Any:
        """A view of the imaginary parts."""
        return self._part("imag")

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        self.imag[...] = value

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all the elements."""
        return self.size * self.dtype.itemsize

    @property
    def base(self) -> Any:
        """The array that this one is a view of, or None."""
        return self._base

    @property
    def device(self) -> str:
        """Always "cpu"."""
        return "cpu"

    @property
    def flags(self) -> Flags:
        """As `numpy.ndarray.flags`."""
        return Flags(self)

    def setflags(self, write: bool | None = None) -> None:
        """Make the array read-only, or writeable again."""
        if write is not None:
            self.flags.writeable = write

    @property
    def flat(self) -> Any:
        """As `numpy.ndarray.flat`."""
        return self._export().flat

    @flat.setter
    def flat(self, values: Any) -> None:
        self._export().flat = values

    @property
    def data(self) -> memoryview:
        """A memoryview of the elements."""
        return memoryview(self._export())

    @property
    def ctypes(self) -> Any:
        """As `numpy.ndarray.ctypes`. Ops on this memory never wait in the queue afterwards."""
        return self._pin().ctypes

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        """As `numpy.ndarray.resize`. Views made before keep the old memory."""
        if self._base is not None:
            raise ValueError("cannot resize this array: it does not own its data")
        resized = self._value().copy("K")
        resized.resize(*shape, refcheck=False)
        self._become(core.adopt(resized))

    # ---- NumPy's protocols

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._value() if self._scalar else self._export(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.__array__().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return core.outline(self).__dlpack_device__()

    # ---- Python's protocols

    def __matmul__(self, other: Any) -> Any:
        result = self._product_at_once(self, other)
        return _matrix_product(self, other) if result is None else result

    def __rmatmul__(self, other: Any) -> Any:
        result = self._product_at_once(other, self)
        return _matrix_product(other, self) if result is None else result

    def __imatmul__(self, other: Any) -> Any:
        if core.any_symbol([type(other)]):
            return NotImplemented
        return core.run_in_numpy(operator.imatmul, (self, other), None, "it has no fused form")

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __iter__(self) -> Iterator[Any]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d array")
        if self.ndim == 1:
            return iter(self._export("Python iterates over the elements"))
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    def __bool__(self) -> bool:
        return bool(self._value())

    def __int__(self) -> int:
        return int(self._value())

    def __complex__(self) -> complex:
        return complex(self._value())

    def __index__(self) -> int:
        return operator.index(self._value() if self.ndim == 0 else core.outline(self))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._value(), digits)

    def __format__(self, specification: str) -> str:
        return format(self._value(), specification)

    def __str__(self) -> str:
        return str(self._value())

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if self.dtype.hasobject:
            return core.run_in_numpy(_in_numpy("__deepcopy__"), (self, memo), None, "it holds objects")
        return self.copy("K")


def _matrix_product(left: Any, right: Any) -> Any:
    if core.any_symbol((type(left), type(right))):
        return NotImplemented
    return attempt(matrices.matmul, operator.matmul, (left, right), {})
