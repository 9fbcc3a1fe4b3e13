"""Reading and writing part of an array at the cost of that part, forwards and backwards.

With plain GetItem and SetItem, each step of a loop over rows would copy the whole array and keep that copy on the
tape. These forms reuse a buffer that nothing else can read. That is safe because neither op's gradient looks at
the values of the array that is indexed.
"""

from __future__ import annotations

from typing import Any

from .._ndarray import NDArray, array, empty
from ..ops._core.backward import BackwardWalk
from ..ops._core.op import Op
from ..ops._core.operands import V
from ..ops._core.symbol import Symbol
from ..ops._custom import keys
from ..ops._custom.indexing import GetItem, SetItem


class CopiedPart(GetItem):
    """A GetItem whose result stays as it is when x is overwritten."""

    def apply(self, x: NDArray, *others: V) -> NDArray:
        """A copy of the part."""
        return super().apply(x, *others).copy(order="K")


class Overwrite(SetItem):
    """A SetItem that uses up x."""

    def forward(self, *inputs: V) -> list[NDArray]:
        """Write into x itself."""
        inputs[0][keys.decode(self.key, inputs[2:])] = inputs[1]
        return [inputs[0]]


_INPUTS_WITH_A_BASIC_INDEX = {GetItem: 1, CopiedPart: 1, SetItem: 2, Overwrite: 2}


def sliced_by(op: Any) -> tuple[Any, ...] | None:
    """The index of a GetItem or SetItem that uses no arrays in it, and otherwise None."""
    if _INPUTS_WITH_A_BASIC_INDEX.get(type(op)) != len(op.args):
        return None
    return keys.as_view_index(keys.decode(op.key, ()))


class PartsWalk(BackwardWalk):
    """A backward walk that writes the gradient of a part into that of the whole."""

    def pull_in_place(self, op: Op, sources: Any, target: int) -> bool:
        """Do the work of `op.do_diff` in place, if the op takes a slice and no outer tape has to see it."""
        index = sliced_by(op)
        if index is None or any(isinstance(self.by_slot.get(slot), Symbol) for slot in (target, *sources)):
            return False
        if isinstance(op, GetItem):
            gradient = self.by_slot.pop(target)
            if sources[0] in self.by_slot:
                part = self._writable(sources[0])[index]
                part += gradient
            else:
                total = self._keep(sources[0], empty(op.x.shape, gradient.dtype))
                if gradient.size < total.size:
                    total[...] = 0
                total[index] = gradient
            return True
        gradient = self._writable(target)
        del self.by_slot[target]
        if sources[1] is not None:
            part = gradient[index].copy(order="K")
            self.add(sources[1], op._fitted(part[(None,) * (op.y.ndim - part.ndim) + (...,)], op.y))
        if sources[0] is not None:
            gradient[index] = 0
            if sources[0] in self.by_slot:
                self.add(sources[0], gradient)
            else:
                self._keep(sources[0], gradient)
        return True

    def _writable(self, slot: int) -> NDArray:
        gradient = self.by_slot[slot]
        return gradient if slot in self._private else self._keep(slot, array(gradient))

    def _keep(self, slot: int, gradient: Any) -> NDArray:
        self.by_slot[slot] = gradient
        self._private.add(slot)
        return gradient
