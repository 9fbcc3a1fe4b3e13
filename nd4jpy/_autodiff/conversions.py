"""The ways of reading a traced value. Those that are constant between jumps, as bool and int are, lose no gradient."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._ndarray import NDArray
from .array_symbol import ArraySymbol
from .lost_gradient import ADVICE, lost_gradient


class ReadableSymbol(ArraySymbol):
    """A symbol that has a value, which it hands to Python or NumPy only where that loses no gradient."""

    __slots__ = ()

    shape: tuple[int, ...]
    _is_scalar = _is_weak = False

    def _array(self) -> NDArray:
        raise NotImplementedError

    @property
    def _is_followed(self) -> bool:
        raise NotImplementedError

    def _contents(self) -> Any:
        """The values, cut off from the gradient. Reading them runs the queue."""
        contents = np.asarray(self._array()).view()
        contents.flags.writeable = False
        return contents

    def _plain_contents(self) -> Any:
        """`_contents`, as the kind of thing that the plain function would have."""
        contents = self._contents()
        return contents.item() if self._is_weak else contents[()] if self._is_scalar else contents

    def searchsorted(self, *args: Any, **kwargs: Any) -> Any:
        """As `np.searchsorted`."""
        return np.searchsorted(self, *args, **kwargs)  # type: ignore[call-overload]

    def argpartition(self, *args: Any, **kwargs: Any) -> np.ndarray:
        """As `np.argpartition`."""
        return self._contents().argpartition(*args, **kwargs)

    def argsort(self, *args: Any, **kwargs: Any) -> np.ndarray:
        """As `np.argsort`."""
        return self._contents().argsort(*args, **kwargs)

    def nonzero(self) -> tuple[np.ndarray, ...]:
        """As `np.nonzero`."""
        return self._contents().nonzero()

    @property
    def itemsize(self) -> int:
        """The bytes in an element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all the elements."""
        return math.prod(self.shape) * self.itemsize

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not (hasattr(np.ndarray, name) or self._is_scalar and hasattr(float, name)):
            raise AttributeError(f"an array traced by nd.grad has no attribute {name!r}")
        if name != "is_integer":
            self._converted(f".{name}")
        return getattr(self._plain_contents(), name)

    def _converted(self, conversion: str) -> np.ndarray:
        if self._is_followed:
            raise lost_gradient(f"{conversion} of a traced value would lose its gradient", ADVICE)
        return self._contents()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._converted("in code that is not followed, making a plain NumPy array"), dtype, copy=copy)

    def __float__(self) -> float:
        return float(self._converted("in code that is not followed, making a Python float"))

    def __complex__(self) -> complex:
        return complex(self._converted("making a Python complex"))

    def __bool__(self) -> bool:
        return bool(self._array())

    def __int__(self) -> int:
        return int(self._array())

    def __index__(self) -> int:
        return operator.index(self._array())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._contents()[()], ndigits)

    def __floor__(self) -> int:
        return math.floor(self._contents()[()])

    def __trunc__(self) -> int:
        return int(self)

    def __ceil__(self) -> int:
        return math.ceil(self._contents()[()])

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __reduce__(self) -> Any:
        return np.array, (self._converted("pickling"),)

    def __format__(self, spec: str) -> str:
        return format(self._plain_contents(), spec)

    def __str__(self) -> str:
        return str(self._plain_contents())

    def __repr__(self) -> str:
        return repr(self._plain_contents())
