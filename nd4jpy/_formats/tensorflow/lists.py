"""TensorFlow 1's TensorArrays and TensorFlow 2's TensorLists.

A TensorList is a value: each write gives a new one. A TensorArray is changed through a handle, but every op on it also
takes the `flow` of the latest write. So the flow stands for the list here, and the handle for nothing.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._autodiff.composite import CompositeOp
from ..._autodiff.numpy_calls.table import values
from ..._samediff import SDVariable
from ...ops import _functions as f
from ...ops._core.operands import Shape, V, is_known
from .converters import INT32, INT64, Converter, common_shape, require_rank, scalar, vector
from .list_storage import MAX_ITEMS, Items
from .nodes import Node
from .shapes import as_sizes

F = TypeVar("F", bound=Callable[..., Any])

_TENSOR_ARRAY_WRITES = ("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3")


class TensorList(NamedTuple):
    """A list in a graph: the arrays of `list_storage`, and what is known of every item's shape."""

    pool: SDVariable
    table: SDVariable
    element: Shape


@dataclass(frozen=True)
class _ListOp(Converter):
    """The function runs only when the graph does.

    In the signature, L is a list, T an item or several, s integers, e a shape of items and h a handle, which the
    function does not get. `results` says by name what each output is; see `_layouts`.
    """

    results: Mapping[str, str] = field(default_factory=dict)


LIST_OPS: dict[str, _ListOp] = {}


def _list_op(op_type: str, signature: str, **results: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        LIST_OPS[op_type] = _ListOp(function, signature, results=results)
        return function

    return register


class ListCall(CompositeOp, name="tensorflow.list"):
    """The op that TensorFlow calls `op_type`. Each list is two of the inputs or of the outputs."""

    deterministic = False  # a few bytes can ask for a list of any size

    def compute(self, *inputs: Any, op_type: str, attributes: dict[str, Any], layouts: Any) -> Any:  # type: ignore[override]
        """Call the op's function."""
        op, rest = LIST_OPS[op_type], iter(inputs)
        readers: dict[str, Callable[[V], Any]] = {
            "L": lambda pool: Items(pool, next(rest)), "T": lambda x: x, "s": values, "e": _element_shape,
        }  # fmt: skip
        roles = op.signature.replace("h", "")
        found = op.function(*(readers[role](x) for role, x in zip(roles, rest, strict=True)), **attributes)
        results = found if isinstance(found, list) else [found]
        return [part for result in results for part in (result.arrays() if isinstance(result, Items) else [result])]

    def infer(self, *inputs: Any, **properties: Any) -> Sequence[tuple[Shape, Any]]:
        """What the importer could tell."""
        return properties["layouts"]


def _element_shape(listed: V) -> Shape:
    """A scalar -1 is an unknown rank."""
    sizes = values(listed)
    if not sizes.ndim and sizes == -1:
        return None
    return tuple(None if size < 0 else size for size in as_sizes(sizes, least=-1))


def _layouts(kind: str, element: Shape, dtype: np.dtype, attributes: dict[str, Any]) -> list[tuple[Shape, Any]]:
    count = attributes.get("num_elements", -1)
    by_kind: dict[str, list[tuple[Shape, Any]]] = {
        "list": [((None,), dtype), ((None, None), INT64)],
        "item": [(element, dtype)],
        "stack": [(None if element is None else (None if count < 0 else count, *element), dtype)],
        "joined": [(element and (None, *element[1:]), dtype)],
        "lengths": [((None,), INT64)],
        "number": [((), INT32)],
        "shape": [(None if element is None else (len(element),), attributes.get("shape_type"))],
    }
    return by_kind[kind]


def import_list_op(node: Node, inputs: list[Any], known: Callable[[SDVariable], np.ndarray | None]) -> list[Any]:
    """Add a node of `LIST_OPS` to its inputs' graph. `known` gives a variable's value if that can be had now."""
    op = LIST_OPS[node.op]
    pairs, attributes = list(zip(op.roles(len(inputs)), inputs, strict=True)), op.attributes(node)
    dtypes = {node.attribute(key, "np.dtype") for key in ("T", "dtype", "element_dtype") if key in node.attrs}
    shapes = [attributes.get("element_shape")]
    operands: list[SDVariable] = []
    for role, x in pairs:
        if isinstance(x, TensorList) != (role == "L"):
            raise TypeError("it has a list where it needs a tensor, or a tensor where it needs a list")
        if role in "se" and x.dtype.kind not in "iu":
            raise TypeError(f"its input {x.name!r} must hold integers, not {x.dtype}")
        if role in "LT":
            dtypes.add(x.pool.dtype if role == "L" else x.dtype)
        if role == "L":
            shapes.append(x.element)
        elif role == "e" and (listed := known(x)) is not None:
            shapes.append(_element_shape(listed))
        elif role == "s" and op.function in (_new_array, _reserve) and (count := known(x)) is not None:
            _check_count(count)
        operands += x[:2] if role == "L" else [] if role == "h" else [x]
    if not op.results:
        return []
    if len(dtypes) != 1:
        raise TypeError(f"a list and its items must have one dtype, not {sorted(map(str, dtypes))}")
    element, dtype = common_shape(*shapes), dtypes.pop()
    layouts = [layout for kind in op.results.values() for layout in _layouts(kind, element, dtype, attributes)]
    call = ListCall(*operands, op_type=node.op, attributes=attributes, layouts=layouts, num_outputs=len(layouts))
    rest = iter(call.outputs)
    # What a reader says of the items' shape need not hold for those that it leaves.
    kept = next((x.element for role, x in pairs if role == "L"), element)
    return [TensorList(next(rest), next(rest), kept) if kind == "list" else next(rest) for kind in op.results.values()]


def refuse_stale_flow(node: Node, nodes: dict[str, Node]) -> None:
    """Refuse an op on a TensorArray that would see a write only through the handle."""
    if node.op.startswith("TensorArray"):
        for write in (nodes[name] for name in node.waits_for if name in nodes):
            if write.op in _TENSOR_ARRAY_WRITES and write.inputs[-1:] == node.inputs[-1:]:
                raise ValueError(f"it waits for {write}, but does not take that node's flow")


def _check_count(count: np.ndarray) -> int:
    if not 0 <= (number := scalar(count, "the number of items")) <= MAX_ITEMS:
        raise ValueError(f"a list may have from 0 to {MAX_ITEMS} items, not {number}")
    return number


def _grown(items: Items, indices: Any) -> Items:
    count = int(np.max(indices, initial=-1)) + 1
    return items.resized(count) if count > len(items) else items


def _scattered(items: Items, indices: Any, rows: V) -> Items:
    require_rank(rows, "the items", 1)
    indices = vector(np.asarray(indices), "the indices", rows.shape[0])
    return _grown(items, indices).written(indices, rows, [rows.shape[1:]])


def _split(items: Items, joined: V, lengths: np.ndarray) -> Items:
    require_rank(joined, "the items", 1)
    counts = vector(lengths, "the lengths", len(items))
    if min(counts, default=0) < 0 or sum(counts) != joined.shape[0]:
        raise ValueError(f"the lengths {counts[:20]} do not add up to the {joined.shape[0]} rows that there are")
    return items.written(range(len(items)), joined, [(count, *joined.shape[1:]) for count in counts])


def _joined(items: Items, element: Shape, lengths: Sequence[int] = ()) -> list[V]:
    """The items end to end, and their lengths. One that has not been written has that of `element` or of `lengths`."""
    element, shapes = common_shape(items.element, element), items.shapes(range(len(items)))
    if () in (element, *shapes):
        raise ValueError("a list of scalars cannot be concatenated; stack it")
    rest: Any = common_shape(*{shape[1:] for shape in (element, *shapes) if shape})
    usual = element and element[0]
    counts: list[Any] = [
        shape[0] if shape else lengths[index] if usual is None and index < len(lengths) else usual
        for index, shape in enumerate(shapes)
    ]
    if not is_known(rest) or None in counts:
        raise ValueError(f"items of the list have not been written, and their shape {element} is not fully known")
    flat = items.elements(range(len(items)), [count * math.prod(rest) for count in counts])
    return [f.reshape(flat, (sum(counts), *rest)), np.array(counts, np.int64)]


def _item(items: Items, index: Any, element: Shape = None) -> V:
    return f.squeeze(items.stacked([scalar(np.asarray(index), "the index")], element), 0)


def _length(items: Items) -> V:
    return np.array(len(items), np.int32)


# TensorArrays


@_list_op("TensorArrayV3", "s", handle="number", flow="list")
def _new_array(size: np.ndarray, *, dtype: np.dtype, element_shape: Shape = None, dynamic_size: bool = False) -> Any:
    count = _check_count(size)
    return [np.zeros((), np.int32), Items.blank(dtype, element_shape, count, MAX_ITEMS if dynamic_size else count)]


@_list_op("TensorArrayScatterV3", "hsTL", flow_out="list")
def _scatter_once(indices: np.ndarray, rows: V, items: Items) -> Items:
    items = _grown(items, indices)
    if items.is_written(indices).any() or len(np.unique(indices)) < indices.size:
        raise ValueError("an item of a TensorArray can be written only once")
    return _scattered(items, indices, rows)


@_list_op("TensorArrayWriteV3", "hsTL", flow_out="list")
def _write_once(index: np.ndarray, item: V, items: Items) -> Items:
    return _scatter_once(np.array([scalar(index, "the index")]), f.expand_dims(item, 0), items)


@_list_op("TensorArraySplitV3", "hTsL", flow_out="list")
def _split_array(joined: V, lengths: np.ndarray, items: Items) -> Items:
    return _split(_grown(items, lengths.size - 1), joined, lengths)


@_list_op("TensorArrayGatherV3", "hsL", value="stack")
def _gather_array(indices: np.ndarray, items: Items, *, element_shape: Shape = None) -> V:
    return items.stacked(vector(indices, "the indices"), element_shape)


@_list_op("TensorArrayConcatV3", "hL", value="joined", lengths="lengths")
def _join_array(items: Items, *, element_shape_except0: Shape = None) -> list[V]:
    return _joined(items, None if element_shape_except0 is None else (None, *element_shape_except0))


_list_op("TensorArrayReadV3", "hsL", value="item")(lambda index, items: _item(items, index))
_list_op("TensorArraySizeV3", "hL", size="number")(_length)
_list_op("TensorArrayCloseV3", "h")(lambda: [])


# TensorLists


@_list_op("EmptyTensorList", "es", handle="list")
def _empty(element: Shape, most: np.ndarray, *, element_dtype: np.dtype) -> Items:
    limit = scalar(most, "the most items")
    return Items.blank(element_dtype, element, 0, MAX_ITEMS if limit < 0 else limit)


@_list_op("TensorListReserve", "es", handle="list")
def _reserve(element: Shape, count: np.ndarray, *, element_dtype: np.dtype) -> Items:
    return Items.blank(element_dtype, element, _check_count(count))


@_list_op("TensorListFromTensor", "Te", output_handle="list")
def _unstack(rows: V, element: Shape) -> Items:
    require_rank(rows, "the items", 1)
    return Items.blank(rows.dtype, element, rows.shape[0]).written(range(rows.shape[0]), rows, [rows.shape[1:]])


@_list_op("TensorListScatter", "Tse", output_handle="list")
@_list_op("TensorListScatterV2", "Tses", output_handle="list")
def _scatter_anew(rows: V, indices: np.ndarray, element: Shape, count: Any = -1) -> Items:
    if (number := scalar(np.asarray(count), "the number of items")) >= 0:
        Items.blank(rows.dtype, element, number).checked(indices)
    return _scattered(Items.blank(rows.dtype, element, max(number, 0)), indices, rows)


@_list_op("TensorListSplit", "Tes", output_handle="list")
def _split_anew(joined: V, element: Shape, lengths: np.ndarray) -> Items:
    return _split(Items.blank(joined.dtype, element, lengths.size), joined, lengths)


@_list_op("TensorListSetItem", "LsT", output_handle="list")
def _set_item(items: Items, index: Any, item: V, *, resize_if_index_out_of_bounds: bool = False) -> Items:
    indices = [scalar(np.asarray(index), "the index")]
    return (_grown(items, indices) if resize_if_index_out_of_bounds else items).written(indices, item, [item.shape])


@_list_op("TensorListPushBack", "LT", output_handle="list")
def _push(items: Items, item: V) -> Items:
    return _set_item(items, len(items), item, resize_if_index_out_of_bounds=True)


@_list_op("TensorListPopBack", "Le", output_handle="list", tensor="item")
def _pop(items: Items, element: Shape) -> list[Any]:
    if not len(items):
        raise IndexError("an empty list has no item to pop")
    return [items.resized(len(items) - 1), _item(items, len(items) - 1, element)]


@_list_op("TensorListStack", "Le", tensor="stack")
def _stack(items: Items, element: Shape, *, num_elements: int = -1) -> V:
    if num_elements not in (-1, len(items)):
        raise ValueError(f"the list should have {num_elements} items, but has {len(items)}")
    return items.stacked(range(len(items)), element)


@_list_op("TensorListGather", "Lse", values="stack")
def _gather(items: Items, indices: np.ndarray, element: Shape) -> V:
    return items.stacked(vector(indices, "the indices"), element)


@_list_op("TensorListConcat", "L", tensor="joined", lengths="lengths")
def _join(items: Items, *, element_shape: Shape = None) -> list[V]:
    return _joined(items, element_shape)


@_list_op("TensorListConcatV2", "Les", tensor="joined", lengths="lengths")
def _join_with_lengths(items: Items, element: Shape, lengths: np.ndarray) -> list[V]:
    return _joined(items, element, vector(lengths, "the leading sizes"))


@_list_op("TensorListElementShape", "L", element_shape="shape")
def _shape_of_items(items: Items, *, shape_type: np.dtype) -> V:
    sizes = -1 if items.element is None else [-1 if size is None else size for size in items.element]
    return np.array(sizes, shape_type)


_list_op("TensorListGetItem", "Lse", item="item")(_item)
_list_op("TensorListLength", "L", length="number")(_length)
_list_op("TensorListResize", "Ls", output_handle="list")(lambda items, count: items.resized(_check_count(count)))
_list_op("TensorListScatterIntoExistingList", "LTs", output_handle="list")(
    lambda items, rows, indices: _scattered(items, indices, rows)
)
