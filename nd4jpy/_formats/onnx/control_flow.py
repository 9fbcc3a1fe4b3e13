"""If, Loop and Scan as a graph's own branches and loops. The importer walks the nodes of their subgraphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from ..._samediff import SameDiff, SDVariable
from ..._samediff.control_flow import branch, loop
from ...ops import _functions as f
from ..folding import Folder
from .operators import DeferredNode
from .operators.table import cast
from .reading import info_of

Variables = Sequence[SDVariable]


class Site(NamedTuple):
    """Where a node stands. `walk(graph, arguments)` imports a subgraph there, and gives its outputs."""

    sd: SameDiff
    walk: Callable[[onnx.GraphProto, Variables], list[SDVariable]]
    fixed: Folder
    version: int


def _scalar(variable: SDVariable, dtype: Any, role: str) -> SDVariable:
    if variable.dtype != dtype or variable.size not in (1, None):
        raise ValueError(f"{role} must be one {np.dtype(dtype)}, not {variable.dtype} of shape {variable.shape}")
    return variable if variable.shape == () else f.reshape(variable, ())


def _row_shapes(outputs: Sequence[onnx.ValueInfoProto]) -> list[Any]:
    return [info_of(output).shape for output in outputs]


def _if(site: Site, condition: SDVariable, *, then_branch: Any, else_branch: Any) -> Variables:
    known = site.fixed.value_of(condition) if condition.size == 1 and condition.dtype == bool else None
    if known is not None:  # exporters test shapes in this way, and the other branch may not even suit them
        site.fixed.mark_folded(condition)
        return site.walk(then_branch if known.item() else else_branch, [])
    results = branch(
        site.sd,
        _scalar(condition, bool, "the condition"),
        lambda: site.walk(then_branch, []),
        lambda: site.walk(else_branch, []),
    )
    for place in (place for place, result in enumerate(results) if result.dtype is None):
        raise ValueError(f"the branches give different types for the output {place}")
    return results


def _loop(site: Site, limit: Any = None, going: Any = None, *state: SDVariable, body: Any) -> Variables:
    if len(body.output) <= len(state):
        raise ValueError(f"the body has {len(body.output)} output(s) for a condition and a state of {len(state)}")
    limit = None if limit is None else _scalar(limit, np.int64, "the trip count")
    going = np.True_ if going is None else _scalar(going, bool, "the condition")

    def take_turn(turn: SDVariable, going: SDVariable, *state: SDVariable) -> list[SDVariable]:
        pairs = zip((turn, going), body.input, strict=False)
        counters = [f.reshape(value, (1,)) if info_of(declared).shape == (1,) else value for value, declared in pairs]
        going, *others = site.walk(body, [*counters, *state])
        return [turn + 1, _scalar(going, bool, "the body's condition"), *others]

    return loop(
        site.sd,
        lambda turn, going, *state: going if limit is None else going & (turn < limit),
        take_turn,
        [np.int64(0), going, *state],
        keeps_dtypes=True,
        row_shapes=_row_shapes(body.output[1 + len(state) :]),
    )[2:]


def _one_each(listed: Sequence[int] | None, count: int, name: str) -> Sequence[int]:
    if listed and (len(listed) != count or ("directions" in name and not {*listed} <= {0, 1})):
        raise ValueError(f"{name} cannot be {listed} for {count} sequence(s)")
    return listed or [0] * count


def _parted(inputs: Variables, count: int, body: Any) -> tuple[Variables, Variables]:
    """The state, and the inputs that are scanned."""
    if not 1 <= count <= len(inputs) or len(body.output) < len(inputs) - count:
        raise ValueError(f"cannot scan {count} of {len(inputs)} input(s) with a body of {len(body.output)} output(s)")
    return inputs[:-count], inputs[-count:]


def _moved(x: Any, source: int, destination: int) -> Any:
    """NumPy's function can wait for a rank that is not known yet, but then leaves the dtype open too."""
    return x if source == destination else cast(np.moveaxis(x, source, destination), x.dtype)


def _scan(site: Site, *inputs: Any, **attributes: Any) -> Variables:
    return (_batched_scan if site.version < 9 else _plain_scan)(site, *inputs, **attributes)


def _plain_scan(site: Site, *inputs: SDVariable, body: Any, num_scan_inputs: int, **layout: Any) -> Variables:
    state, sequences = _parted(inputs, num_scan_inputs, body)

    def arrangements(side: str, count: int) -> Any:
        names = f"scan_{side}_axes", f"scan_{side}_directions"
        return zip(*(_one_each(layout.get(name), count, name) for name in names), strict=True)

    scanned = []
    for x, (axis, is_reversed) in zip(sequences, arrangements("input", len(sequences)), strict=True):
        x = _moved(x, axis, 0)
        scanned.append(f.flip(x, 0) if is_reversed else x)
    results = loop(
        site.sd,
        None,
        lambda *arguments: site.walk(body, arguments),
        state,
        scanned=scanned,
        keeps_dtypes=True,
        row_shapes=_row_shapes(body.output[len(state) :]),
    )
    outputs, stacks = list(results[: len(state)]), results[len(state) :]
    for z, (axis, is_reversed) in zip(stacks, arrangements("output", len(stacks)), strict=True):
        z = f.flip(z, 0) if is_reversed else z
        outputs.append(_moved(z, 0, axis))
    return outputs


def _batched_scan(
    site: Site, lengths: Any, *inputs: SDVariable, body: Any, num_scan_inputs: int, directions: Any = None
) -> Variables:
    """Opset 8 scans each member of a batch by itself, as far as its length. The rest of an output is zeros."""
    states = len(_parted(inputs, num_scan_inputs, body)[0])
    settings = {"body": body, "num_scan_inputs": num_scan_inputs, "scan_input_directions": directions}

    def scan_member(*member: SDVariable) -> Variables:
        if lengths is None:
            return _plain_scan(site, *member, **settings)
        *member, length = member  # type: ignore[assignment]
        results = _plain_scan(site, *member[:states], *(x[:length] for x in member[states:]), **settings)
        pads = (f.shape_of(member[-1])[0] - length) * np.array([0, 1])
        padding = {"operator": "Pad", "names": ["data", "pads"], "settings": {"mode": "constant", "axes": [0]}}
        return [*results[:states], *(DeferredNode.of(z, pads, dtypes=[z.dtype], **padding) for z in results[states:])]

    return loop(site.sd, None, scan_member, [], scanned=inputs if lengths is None else [*inputs, lengths])


operators: dict[str, Callable[..., Variables]] = {"If": _if, "Loop": _loop, "Scan": _scan}
