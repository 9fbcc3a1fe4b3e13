"""Each op of ND4J's saved graphs, against results recorded from ND4J or worked out in NumPy."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nd4jpy as nd
from nd4jpy._formats.flat.converters import REFUSED, converters

pytest.importorskip("flatbuffers")
from flat_graphs import one_node  # noqa: E402
from flat_op_cases import CASES, REFUSALS, X  # noqa: E402

DATA = Path(__file__).parents[1] / "data"
with open(DATA / "legacy-ops.tsv", encoding="utf-8") as _table:
    NUMBERED = {(row["family"], int(row["op_num"])): row["op_name"] for row in csv.DictReader(_table, delimiter="\t")}
RECORDED = [
    case | {"op": name}
    for case in json.loads((DATA / "legacy-values.json").read_text())["cases"]
    if (name := NUMBERED[case["family"], case["op_num"]]) and name not in REFUSED
]


def test_every_op_that_nd4j_names_is_mapped_or_refused_with_a_reason():
    def plain(name):
        return name.lower().replace("_", "")

    theirs = {*(DATA / "nd4j-op-names.txt").read_text().partition("\n")[2].split(), *filter(None, NUMBERED.values())}
    ours = {*(plain(cls.op_name) for cls in nd.ops.all_ops()), *map(plain, dir(nd.SameDiff()))}
    shared = {name for name in theirs if plain(name) in ours}
    assert sorted(shared - converters.keys() - REFUSED.keys()) == []
    assert REFUSED.keys() <= shared


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["op"])
def test_numbered_ops_give_the_results_recorded_from_nd4j(case):
    arguments = {"t": case.get("extra_args", ()), "scalar": case.get("scalar")}
    if case["family"] == "summary_stats":
        arguments = {"biasCorrected": bool(arguments["t"][0])}
    arguments["dimension" if case["family"] == "broadcast" else "dimensions"] = np.int64(case.get("dimensions") or [])
    graph, feeds = one_node(case["op"], [case[name] for name in "xy" if name in case], fed=2, **arguments)
    tolerance = case.get("tol", 1e-13)
    assert_allclose(graph.load().output(feeds)["z0"], np.float64(case["z"]), tolerance, tolerance, strict=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_an_op_reads_its_arguments_as_nd4j_does(case):
    """Whether its settings are constants, or come only with the feeds; and still when the graph has been saved."""
    for fed in {min(1, len(case.inputs)), len(case.inputs)}:
        graph, feeds = one_node(case.op, case.inputs, [z.dtype.name for z in case.outputs], fed, **case.arguments)
        graph.load().save(file := io.BytesIO())
        results = nd.SameDiff.load(file).output(feeds, [f"z{index}" for index in range(len(case.outputs))])
        for result, expected in zip(results.values(), case.outputs, strict=True):
            assert_allclose(result, expected, 1e-9, 1e-12, strict=True)


@pytest.mark.parametrize(("op", "inputs", "arguments", "use"), REFUSALS, ids=[refusal[0] for refusal in REFUSALS])
def test_a_setting_that_is_not_understood_is_refused_by_name(op, inputs, arguments, use):
    with pytest.raises(NotImplementedError, match=f"{op} {use}.*'{op}_node'"):
        one_node(op, inputs, **arguments)[0].load()


def test_a_gradient_passes_through_a_node_that_waits_for_its_setting():
    graph, feeds = one_node("reduce_mean", [X, [1]], fed=2)
    graph.losses = ["z0"]
    assert_allclose(graph.load().calculate_gradients(feeds, "x0")["x0"], np.full(X.shape, 1 / X.shape[1]))


@pytest.mark.parametrize(
    ("op", "t", "mean"),
    [("uniform", [2, 4], 3), ("gaussian", [5, 0.1], 5), ("bernoulli", [0.2], 0.2), ("binomial", [4, 0.25], 1),
     ("binomial_ex", [4, 0.25], 1), ("truncated", [5, 0.1], 5), ("lognormal", [0, 0.1], np.exp(0.005))],
)  # fmt: skip
def test_distributions_draw_anew_in_the_shape_of_their_property(op, t, mean):
    sd = one_node(f"distribution_{op}", [], t=t, shape=[200, 100])[0].load()
    first, second = (sd.output()["z0"] for _ in range(2))
    assert first.shape == (200, 100) and (first != second).any() and first.mean() == pytest.approx(mean, abs=0.05)


def test_dropout_may_have_its_chance_only_as_a_property():
    graph, feeds = one_node("dropout_inverted", [np.ones(1000)], p=0.25)
    assert set(graph.load().output(feeds)["z0"]) == {0, 4}
