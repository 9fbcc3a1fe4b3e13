"""The targets for ND4J's saved graphs. A file is refused by name or as damaged, or gives a graph that can be saved."""

import io

import numpy as np
from flat_graphs import one_node, small_model
from flat_op_cases import CASES

import nd4jpy as nd
from nd4jpy._formats.flat.converters import converters
from nd4jpy._formats.model_graph import UnsupportedModelError

OPS = sorted(converters)
INTEGERS = [0, 1, 2, -1, 3, -2, 4, 64, -99, 10**5, 2**31 - 1, 2**40, 2**63 - 1, -(2**63)]
FLOATS = [0, 1, -1, 0.5, 3, 1e12, 1e308, np.inf, np.nan]
INPUTS = [
    0, 1.5, True, 2**40, [1], [1, 0], [2**31, 2**31], [-1, 10**6], [[1, 1], [10**9, 0]], [0.5, np.nan], np.int32([]),
    np.ones((2, 3), np.float32), np.ones((1, 2, 2, 2)), np.ones((0, 2**31)), np.ones((2, 2), np.uint8),
]  # fmt: skip


def check_flat(data):
    try:
        sd = nd.SameDiff.from_flat_file(io.BytesIO(data))
    except (ValueError, UnsupportedModelError) as error:
        assert type(error) in (ValueError, UnsupportedModelError) and str(error), repr(error)
        return False
    sd.summary()
    sd.save(file := io.BytesIO())
    assert nd.SameDiff.load(file).outputs == sd.outputs
    return True


def check_flat_node(data):
    """The bytes choose a sound node and then changes to it, which changing a file's bytes would seldom reach."""
    choices = iter(data)

    def pick(options):
        return options[(next(choices, 0) * 256 + next(choices, 0)) % len(options)]

    op, inputs, outputs, arguments = pick(CASES)
    lists = {name: list(arguments.get(name, ())) for name in ("i", "t", "b", "dimensions")}
    lists |= {"inputs": list(inputs), "dtypes": [z.dtype.name for z in outputs]}
    stock = {"i": INTEGERS, "t": FLOATS, "b": [False, True], "dimensions": INTEGERS[:-3], "inputs": INPUTS}
    stock["dtypes"] = [None, "bool", "int8", "float16"]
    while name := pick([None, "op", *stock, "i", "inputs"]):
        if name == "op":
            op = pick(OPS)
            continue
        place = pick(range(len(lists[name]) + 1))
        lists[name][place : place + 1] = [pick(stock[name]) for _ in range(pick([1, 1, 1, 0, 2]))]
    return check_flat(bytes(one_node(op, fed=pick([1, 0, 9]), **arguments | lists)[0]))


TARGETS = {
    "flat": (check_flat, lambda: [bytes(small_model())]),
    "flat_node": (check_flat_node, lambda: [number.to_bytes(2) + bytes(12) for number in range(len(CASES))]),
}
