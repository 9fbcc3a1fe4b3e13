"""The variables and nodes of a FlatGraph, as plain data. The numbers of fields are those of ND4J's schema."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

import numpy as np

from ..._base.nesting import json_depth
from ..nd4j_layout import ShapeInfo, as_values
from ..nd4j_streams import refuse_other_format
from .buffer import Buffer, Table

TRAINABLE, CONSTANT, COMPUTED, PLACEHOLDER = range(4)

_BFLOAT16 = 17
_DTYPES = {
    1: "bool", 3: "float16", 5: "float32", 6: "float64", 7: "int8", 8: "int16", 9: "int32", 10: "int64",
    11: "uint8", 12: "uint16", 13: "uint32", 14: "uint64", _BFLOAT16: "float32",
}  # fmt: skip
_STRINGS = (50, 51, 52)
_MAPPINGS = {
    "features": "dataSetFeatureMapping",
    "labels": "dataSetLabelMapping",
    "features_masks": "dataSetFeatureMaskMapping",
    "labels_masks": "dataSetLabelMaskMapping",
}
_MAX_JSON_DEPTH = 64
_TOO_OLD = "the file is damaged, or is in the earlier layout of 2018"


class Variable(NamedTuple):
    """`dtype` is None if the file states none, and `unsupported` names one that we lack."""

    name: str
    kind: int
    dtype: str | None
    unsupported: str | None
    shape: list[int]
    value: np.ndarray | None


class Node(NamedTuple):
    """`arguments` has the op's iArgs, tArgs and bArgs, its dimensions, its scalar and its numeric properties."""

    name: str
    op: str
    inputs: list[str]
    outputs: list[str]
    arguments: dict[str, Any]


class FlatGraph(NamedTuple):
    """`mapping` lists the placeholders that take each part of a data set."""

    variables: dict[str, Variable]
    nodes: list[Node]
    losses: list[str]
    mapping: dict[str, list[str]]


def read_graph(data: bytes) -> FlatGraph:
    """The graph that `data` holds. Every name that it uses is one of its variables."""
    if data.startswith(b"PK\x03\x04"):
        raise ValueError("not an ND4J graph but a zip archive; SameDiff.load reads those that SameDiff.save writes")
    if int.from_bytes(data[:4], "little") > len(data):
        refuse_other_format(data, "an ND4J graph")
    root = Buffer(data).root("the graph")
    variables: dict[str, Variable] = {}
    names: dict[tuple[int, int], str] = {}
    for table in root.tables(1, "a variable"):
        variable, key = _variable(table), _pair(table.table(0, "a variable's id"))
        if variable.name in variables or key in names:
            raise ValueError(f"the file is damaged: {variable.name!r} has the name or the id of another variable")
        variables[variable.name], names[key] = variable, variable.name
    if not variables:
        raise ValueError("not an ND4J graph, or an empty one: it has no variables")

    tables = root.tables(2, "a node")
    outputs = [_outputs(table, variables, names) for table in tables]
    nodes = [_node(table, results, names) for table, results in zip(tables, outputs, strict=True)]
    config = _training_config(root.string(7))
    mapping = {part: _listed(config, key) for part, key in _MAPPINGS.items()}
    losses = root.strings(6) or _listed(config, "lossVariables")
    for name in losses:
        if name not in variables:
            raise ValueError(f"the loss {name!r} is not a variable of the graph")
    return FlatGraph(variables, nodes, losses, mapping)


def _pair(table: Table | None) -> tuple[int, int]:
    if table is None:
        raise ValueError("the file is damaged: a variable has no id")
    return table.integer(0, 32), table.integer(1, 32)


def _variable(table: Table) -> Variable:
    name, code, kind = table.string(1), table.integer(2, 8), table.integer(6, 8)
    if not name or kind not in (TRAINABLE, CONSTANT, COMPUTED, PLACEHOLDER):
        raise ValueError(f"{_TOO_OLD}: a variable has the name {name!r} and the kind {kind}")
    value = None
    if kind in (TRAINABLE, CONSTANT):
        if (array := table.table(4, f"the array of {name!r}")) is None:
            raise ValueError(f"{_TOO_OLD}: {name!r} has no value")
        code = array.integer(2, 8)
        value = None if code in _STRINGS else _array(array, f"the array of {name!r}")
    unsupported = None if not code or code in _DTYPES else "strings" if code in _STRINGS else f"data type {code}"
    return Variable(name, kind, _DTYPES.get(code), unsupported, table.numbers(3, "i8").tolist(), value)


def _array(table: Table, what: str) -> np.ndarray:
    words, data = table.numbers(0, "i8").tolist(), table.numbers(1, "u1")
    code, order = table.integer(2, 8), table.integer(3, 8)
    try:
        if code not in _DTYPES or order not in (0, 1):
            raise ValueError(f"it has the data type {code} and the byte order {order}")
        dtype = np.dtype("uint16" if code == _BFLOAT16 else _DTYPES[code])
        if data.size % dtype.itemsize:
            raise ValueError(f"{data.size} bytes are not a whole number of elements of {dtype.itemsize} bytes")
        info = ShapeInfo.of(words)
        info.check_count(data.size // dtype.itemsize)
        flat = data.view(dtype.newbyteorder(">" if order else "<")).astype(dtype)
        return info.arrange(as_values(flat, is_bfloat16=code == _BFLOAT16))
    except ValueError as error:
        raise ValueError(f"{what} is damaged: {error}") from None


def _outputs(table: Table, variables: dict[str, Variable], names: dict[tuple[int, int], str]) -> list[str]:
    """The names of a node's outputs. One that only the node lists joins the variables."""
    number, listed = table.integer(0, 32), table.strings(15)
    for index, name in enumerate(listed):
        if (number, index) not in names and name and name not in variables:
            variables[name], names[number, index] = Variable(name, COMPUTED, None, None, [], None), name
    found: list[str] = []
    while (number, len(found)) in names:
        found.append(names[number, len(found)])
    if listed != found and (listed or len(found) > 1):
        raise ValueError(f"{_TOO_OLD}: the node {table.string(1)!r} and the variables disagree about its outputs")
    return found


def _node(table: Table, outputs: list[str], names: dict[tuple[int, int], str]) -> Node:
    name, op = table.string(1), table.string(16)
    if not op:
        raise ValueError(f"{_TOO_OLD}: the node {name!r} does not name its op")
    keys = [_pair(pair) for pair in table.tables(6, "an input")]
    for key in keys:
        if key not in names:
            raise ValueError(f"the node {name!r} reads the variable with the id {key}, which the file lacks")
    scalar = None
    if array := table.table(18, what := f"the scalar of the node {name!r}"):
        if (values := _array(array, what)).size != 1:
            raise ValueError(f"{what} has {values.size} elements")
        scalar = values.item()
    arguments = {
        "i": table.numbers(9, "i8").tolist(),
        "t": table.numbers(8, "f8").tolist(),
        "b": _booleans(table, 10),
        "dimensions": table.numbers(11, "i4").tolist(),
        "scalar": scalar,
        "properties": {each.string(0): value for each in table.tables(4, "a property") if (value := _property(each))},
    }
    return Node(name, op, [names[key] for key in keys], outputs, arguments)


def _booleans(table: Table, field: int) -> list[bool]:
    return (table.numbers(field, "u1") != 0).tolist()


def _property(table: Table) -> list[Any]:
    numbers = (table.numbers(field, dtype).tolist() for field, dtype in ((1, "i4"), (2, "i8"), (3, "f8")))
    return next(filter(None, numbers), None) or _booleans(table, 5)


def _training_config(text: str) -> dict[str, Any]:
    if json_depth(text.encode()) > _MAX_JSON_DEPTH:
        raise ValueError(f"the trainingConfig is nested more than {_MAX_JSON_DEPTH} deep")
    try:
        config = json.loads(text or "{}", parse_int=float)  # a very long integer then costs no more than its length
    except json.JSONDecodeError as error:
        raise ValueError(f"the trainingConfig is damaged: {error}") from None
    if not isinstance(config, dict):
        raise ValueError("the trainingConfig is damaged: it is not a JSON object")
    return config


def _listed(config: dict[str, Any], key: str) -> list[str]:
    names = config.get(key) or []
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"the trainingConfig is damaged: {key} is not a list of names")
    return names
