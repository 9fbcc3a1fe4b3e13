"""The fuzzer's targets on a few seeded inputs, and the faults that have been found in the readers."""

import io
import json
import random
import sys

import pytest
from fuzz_targets import TARGETS, graph_of, op_node, zipped

import nd4jpy as nd
from nd4jpy._base.nesting import json_depth


def load(*nodes):
    return nd.SameDiff.load(io.BytesIO(zipped(graph_of(*nodes))))


@pytest.mark.parametrize("target", TARGETS)
def test_changed_seeds_are_read_or_refused(target):
    check, seeds = TARGETS[target][0], TARGETS[target][1]()
    assert any([check(seed) for seed in seeds])
    rng, verdicts = random.Random(0), set()
    for _ in range(400):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.choice([1, 1, 4])):
            data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), rng.choice(data)])
        verdicts.add(check(bytes(data)))
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (op_node("custom", "backprop", ["x", "x"], {}), "missing its argument 'of'"),
        (op_node("composite", "matching_labels", ["x"], {"num_outputs": [1]}), "'num_outputs' should be of type int"),
        (op_node("composite", "matching_labels", ["x"], {"num_outputs": 10**12}), "but lists 1 outputs"),
    ],
)
def test_an_op_that_could_not_be_saved_again_is_refused(node, cause):
    with pytest.raises(ValueError, match=f"node 1: .*{cause}"):
        load(node)


def test_an_unknown_name_is_not_compared_with_the_others():
    with pytest.raises(ValueError, match="no variable named '(ab){100}'$"):
        load(op_node("transform", "exp", ["x"], {}, ["ab" * 500]), op_node("transform", "exp", ["ab" * 501], {}))


@pytest.mark.parametrize(
    ("text", "depth"),
    [("", 0), ("[[], {}]", 2), ('{"[[[": "]]]]", "a": [[1]]}', 3), (r'["\"[[", "\\", [[]]]', 3), ('["[[[', 1)],
)
def test_brackets_in_strings_are_not_nesting(text, depth):
    assert json_depth(text.encode()) == depth


@pytest.mark.parametrize(
    "read", [lambda data: nd.read_txt(io.BytesIO(data)), lambda data: nd.SameDiff.load(io.BytesIO(zipped(data)))]
)
def test_deep_brackets_cannot_overflow_the_stack_whatever_the_recursion_limit(read):
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10**8)
    try:
        with pytest.raises(ValueError, match="nested"):
            read(b"[" * 3_000_000)
    finally:
        sys.setrecursionlimit(limit)


def test_the_limits_themselves_are_allowed():
    text = json.dumps({"filefrom": "dl4j", "shape": [1] * 64, "data": json.loads("[" * 64 + "2" + "]" * 64)})
    array = nd.read_txt(io.StringIO(text))
    assert (array.ndim, array.item()) == (64, 2)
    assert nd.from_byte_array(nd.to_byte_array(array)).shape == array.shape

    value = {"array": {"index": 1, "dtype": "int32", "shape": [2]}}
    for _ in range(32):
        value = {"tuple": [value]}
    assert load(op_node("composite", "matching_labels", ["x"], {"deep": value})).ops[0].properties["deep"]
    with pytest.raises(ValueError, match="nested more than 32"):
        load(op_node("composite", "matching_labels", ["x"], {"deep": [value]}))
