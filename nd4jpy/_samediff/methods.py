"""What the groups of SameDiff's methods share: adding ops under a name, all at once or not at all."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..ops._core.operands import is_literal
from .bodies import all_or_nothing


class Methods:
    """A base of the groups, each of which is a base of `SameDiff`."""

    def _built(self: Any, name: str | None, build: Callable[[], Any]) -> Any:
        """What `build` adds to the graph. Several results are a tuple, named `name`, `name:1` and so on."""
        if name is not None:
            self._check_free(name)
        with all_or_nothing(self):
            result = build()
            results = tuple(result) if isinstance(result, (list, tuple)) else (result,)
            names = [] if name is None else [f"{name}:{index}" if index else name for index in range(len(results))]
            for each in names:
                self._check_free(each)
        for variable, each in zip(results, names, strict=False):
            self._name(variable, each)
        return results if isinstance(result, (list, tuple)) else result

    def _operands(self: Any, first: Any, *others: Any) -> list[Any]:
        """Inputs as variables of this graph. None is left out, and after the first a Python number stays one."""
        return [self._adopt(first), *(x if is_literal(x) else self._adopt(x) for x in others if x is not None)]

    def _node(self, op: Any, name: str | None, *inputs: Any, **settings: Any) -> Any:
        """The output of a custom op, or a tuple if it may have several."""

        def build() -> Any:
            outputs = op._call(*self._operands(*inputs), **settings)
            return outputs[0] if op._num_outputs == 1 else outputs

        if any(value is None for value in inputs[: op._num_inputs]):
            raise TypeError(f"{op.op_name} needs {op._num_inputs} inputs that are not None")
        return self._built(name, build)
