"""Each op type on its own: its values however much the graph knows, and its gradient."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from graph_defs import add, assert_matches, constant, new_graph, reloaded, with_constants_fed
from more_op_examples import EXAMPLES

import nd4jpy as nd
from nd4jpy._formats.tensorflow import converters, elementwise, library, lists, special, structure
from nd4jpy.ops._core.op import NoGradientError

SPECIAL = {"Lgamma", "Digamma", "Polygamma", "Zeta", "Igamma", "Igammac", "Betainc"}


def graph_of(example):
    """The example's node with constant inputs, and the names of its outputs."""
    if example.op in SPECIAL:
        pytest.importorskip("scipy")
    graph = new_graph()
    inputs = [constant(graph, f"in{place}", value) for place, value in enumerate(example.inputs)]
    add(graph, example.op, "out", *inputs, **example.attributes)
    return graph, [f"out:{place}" for place in range(len(example.outputs))]


def check(sd, feeds, names, example):
    found = sd.output(feeds, names)
    for name, expected in zip(names, example.outputs, strict=True):
        assert_matches(found[name], expected, sd[name])


def op_of(example):
    return example.op


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize("example", EXAMPLES, ids=op_of)
def test_values(example, request):
    graph, names = graph_of(example)
    check(nd.SameDiff.from_tensorflow(graph), {}, names, example)
    request.getfixturevalue("tiny_tiles")
    for kinds, shapes in (("fc", "known"), ("fc", "rank"), ("biufc", "known"), ("biufc", "unknown")):
        fed, feeds = with_constants_fed(graph, kinds, shapes)
        check(reloaded(nd.SameDiff.from_tensorflow(fed)), feeds, names, example)


def test_each_whole_array_call_has_a_row_of_its_own(engine):
    """The importer's calls are numbered in the opcode table, which cannot see the importer."""
    pytest.importorskip("scipy")
    x = nd.array(np.linspace(0.1, 0.9, 5))
    calls = {"tensorflow.drop_low_bits": partial(elementwise.DropLowBits.of, x, count=29)}
    for name, function in special._FUNCTIONS.items():
        calls[name] = partial(special.SpecialFunction.of, *[x] * function.operands, op_type=name)
    executioner, numbers = nd.get_executioner(), {}
    for name, call in calls.items():
        executioner.flush_queue()
        result = call()
        (step,) = executioner.grid_descriptor().grid_pointers
        assert (step.family, step.op_name, step.z.shape) == ("engine", name, result.shape)
        numbers[name] = step.op_num
    assert numbers == {
        "tensorflow.drop_low_bits": 105, "Lgamma": 106, "Digamma": 107, "Polygamma": 108, "Zeta": 109, "Igamma": 110,
        "Igammac": 111, "Betainc": 112,
    }  # fmt: skip


def is_smooth(example):
    """Whether finite differences can check the example: not at a pole, a jump or a tie."""
    arrays = [*example.inputs, example.outputs[0]]
    floats = [value for value in arrays if value.dtype.kind == "f"]
    return (
        example.op not in ("Cast", "Range", "Round", "Rint", "StopGradient", "DivNoNan", "FloorDiv")
        and example.outputs[0].dtype.kind == "f"
        and len(floats) > 1
        and all(value.size and (abs(value) < np.finfo(value.dtype).max).all() for value in floats)
    )


@pytest.mark.parametrize("shapes", ["known", "unknown"])
@pytest.mark.parametrize("example", list(filter(is_smooth, EXAMPLES)), ids=op_of)
def test_gradients(example, shapes):
    rng = np.random.default_rng(0)
    inputs = [value.astype(np.float64) if value.dtype.kind == "f" else value for value in example.inputs]
    graph, feeds = with_constants_fed(graph_of(example._replace(inputs=inputs))[0], "f", shapes)
    sd = nd.SameDiff.from_tensorflow(graph)
    loss = (sd["out"] * rng.normal(size=example.outputs[0].shape)).sum()
    names = list(feeds)[-1:] if example.op in SPECIAL else list(feeds)
    # Resizing always gives float32, but is linear.
    size, tolerance = (1e-6, 1e-5) if sd["out"].dtype == np.float64 else (1e-2, 2e-3)
    for name, gradient in sd.calculate_gradients(feeds, names, loss=loss).items():
        step = rng.normal(size=gradient.shape) * size
        ahead, behind = (loss.eval({**feeds, name: feeds[name] + sign * step}) for sign in (1, -1))
        assert np.sum(gradient * step) == pytest.approx((ahead - behind) / 2, rel=tolerance, abs=1e-12)


@pytest.mark.parametrize("shape", [(2, 4, 3), (2, 3), (3, 3)])
@pytest.mark.parametrize("is_full", [False, True])
def test_factors_multiply_to_their_matrix(shape, is_full):
    """Their signs are a matter of choice, so they have no example."""
    graph, x, inner = new_graph(), np.random.default_rng(0).normal(size=shape), min(shape[-2:])
    for op in ("Svd", "Qr"):
        add(graph, op, op, constant(graph, f"{op}/x", x), full_matrices=is_full)
    add(graph, "SelfAdjointEigV2", "eigen", constant(graph, "symmetric", x @ x.mT))
    sd = nd.SameDiff.from_tensorflow(graph)
    s, u, v, q, r, e, w = found = list(sd.output().values())
    assert [sd[name].shape for name in sd.outputs] == [each.shape for each in found]
    assert u.shape[-1] == q.shape[-1] == (shape[-2] if is_full else inner)
    np.testing.assert_allclose([u[..., :inner] * s[..., None, :] @ v[..., :inner].mT, q @ np.triu(r)], [x, x])
    np.testing.assert_allclose(w * e[..., None, :] @ w.mT, x @ x.mT)
    if is_full and shape[-1] != shape[-2]:
        with pytest.raises(NoGradientError, match="full_matrices"):
            sd.calculate_gradients({}, ["Svd/x"], loss=sd["Svd:1"].sum())
    if q.shape[-1] == inner:
        gradient = sd.calculate_gradients({}, ["Qr/x"], loss=(sd["Qr"] @ sd["Qr:1"] * x).sum())["Qr/x"]
        np.testing.assert_allclose(gradient, x)


def test_a_parameter_of_a_special_function_says_that_it_has_no_gradient():
    example = next(example for example in EXAMPLES if example.op == "Igamma")
    sd = nd.SameDiff.from_tensorflow(graph_of(example)[0])
    with pytest.raises(NoGradientError, match="only for its last operand"):
        sd.calculate_gradients({}, ["in0"], loss=sd["out"].sum())


def test_every_converter_has_an_example_and_is_documented():
    # AccumulateNV2 shares AddN's converter, and NoOp has no result.
    assert set(converters._converters) - set(map(op_of, EXAMPLES)) == {"AccumulateNV2", "NoOp"}
    page = (Path(__file__).resolve().parents[2] / "docs" / "tensorflow.md").read_text()
    assert {*converters._converters, *lists.LIST_OPS, *library.FUNCTIONAL, *structure.DATAFLOW} <= set(
        re.findall(r"\w+", page)
    )


def test_every_op_type_of_the_corpus_is_covered(shared_dir):
    section = (shared_dir / "tf-graphs" / "README.md").read_text().partition("## Op types")[2].partition("\n## ")[0]
    listed = set(re.findall(r"([A-Z]\w+)[,.]", section))
    assert len(listed) > 130 and listed - set(converters._converters) == {"Const", "Placeholder"}
