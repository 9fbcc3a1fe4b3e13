"""The container of ND4J's saved graphs: variables, arrays, wiring, and files that are damaged."""

import gzip
import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nd4jpy as nd

pytest.importorskip("flatbuffers")
from flat_graphs import CODES, WEIGHTS, Graph, flat_array, one_node, small_model  # noqa: E402

X, Y = np.arange(6.0).reshape(2, 3), np.eye(2)


def load(data):
    return nd.SameDiff.from_flat_file(io.BytesIO(data))


@pytest.mark.parametrize("name", ["moon-mlp", "cnn3d", "lstm"])
def test_graphs_that_nd4j_saved_give_its_outputs(shared_dir, name):
    folder = shared_dir / "nd4j" / "saved"
    sd, recorded = nd.SameDiff.from_flat_file(folder / f"{name}.fb"), np.load(folder / f"{name}.npz")
    assert_allclose(sd.output({"in": recorded["in"]}, "out")["out"], recorded["out"], rtol=1e-3)
    expected = json.loads((folder / "expected.json").read_text())["graphs"][f"{name}.fb"]
    sums = {each.name: each.value.sum(dtype=np.float64) for each in sd.trainable_variables}
    assert sums == pytest.approx({key: value["sum"] for key, value in expected["variables"].items()})
    assert [each.name for each in sd.loss_variables] == expected["loss_variables"]
    assert (sd.data_set_mapping["features"], sd.data_set_mapping["labels"]) == (["in"], ["label"])


def test_a_graph_that_nd4j_saved_gives_its_gradients(shared_dir):
    folder = shared_dir / "nd4j" / "saved"
    sd, recorded = nd.SameDiff.from_flat_file(folder / "moon-mlp.fb"), np.load(folder / "moon-mlp.npz")
    gradients = sd.calculate_gradients({"in": recorded["batch/in"], "label": recorded["batch/label"]})
    assert sorted(gradients) == ["b0", "b1", "w0", "w1"]
    for name, gradient in gradients.items():
        assert_allclose(gradient, recorded[f"gradient/{name}"], rtol=1e-3, atol=1e-6)


def test_a_model_predicts_and_trains_on_a_data_set():
    sd = small_model().load()
    assert sd.outputs == ["out", "loss"]
    assert_allclose(sd.output({"x": X, "y": Y})["loss"], np.mean((X @ WEIGHTS - Y) ** 2))  # y is declared with 4 rows
    sd.fit(nd.DataSet(X, Y), nd.Sgd(0.1), batch_size=None)
    assert_allclose(sd["w"].value, WEIGHTS - 0.1 * X.T @ (X @ WEIGHTS - Y) / 2)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", [name for name in CODES if name not in ("bfloat16", "string", None)])
def test_arrays_keep_their_values_in_any_layout(dtype, order):
    values = {"c": X, "f": X.T, "mixed": np.arange(24).reshape(2, 3, 4).swapaxes(0, 1), "0-d": 3, "empty": X[:0]}
    values = {name: np.asarray(value).astype(dtype) for name, value in values.items()}
    graph = Graph()
    for name, value in values.items():
        graph.stored(name, value, trainable=True, order=order)
    sd = graph.load()
    for name, value in values.items():
        assert_array_equal(sd[name].value, value, strict=True)
    assert sd["c"].kind == ("variable" if "float" in dtype else "constant")


def test_bfloat16_becomes_float32():
    graph = Graph()
    graph.stored("w", np.uint16([0x3FC0, 0xC000]), dtype="bfloat16")
    assert_array_equal(graph.load()["w"].value, np.float32([1.5, -2]), strict=True)


def test_nodes_may_come_in_any_order_and_name_their_own_outputs():
    graph = small_model()
    graph.nodes.reverse()
    graph.variables = [table for table in graph.variables if table[1] != "out"]
    assert_allclose(graph.load().output({"x": X}, "out")["out"], X @ WEIGHTS)


def test_a_loss_that_is_no_scalar_is_summed():
    graph = small_model()
    graph.nodes[1][9] = np.int64([0])
    assert_allclose(graph.load().calculate_gradients({"x": X, "y": Y})["w"], 2 * X.T @ (X @ WEIGHTS - Y))


def test_a_constant_that_was_read_as_a_setting_cannot_be_changed():
    sd = one_node("reshape", [X, [3, 2]])[0].load()
    with pytest.raises(ValueError, match="cannot be changed"):
        sd["x1"].value = [1, 6]


def test_everything_unsupported_is_listed_by_name():
    graph = small_model()
    graph.placeholder("words", [1], "string")
    graph.node("switch", ["x", "y"], ["a", "b"])
    graph.node("confusion_matrix", ["x", "y"], ["c"])
    with pytest.raises(NotImplementedError) as caught:
        graph.load()
    assert [use.split(" (")[0] for use in caught.value.operators] == [
        "a variable of strings", "confusion_matrix", "switch"
    ]  # fmt: skip
    assert "switch, used by the node 'switch_node'" in str(caught.value)


def change(part, index, field, value):
    def changed(graph):
        getattr(graph, part)[index][field] = value

    return changed


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (change("variables", 2, 4, None), "'w' has no value"),
        (change("variables", 2, 4, {**flat_array(X), 0: np.int64([1, 2**40, 1, 0, 1, 99])}), "claims 6"),
        (change("variables", 2, 4, {**flat_array(X), 0: np.int64([2, 2, 3, 1, 1, 0, 1, 99])}), "overlap"),
        (change("variables", 2, 4, {**flat_array(X), 1: np.zeros(47, np.uint8)}), "47 bytes"),
        (change("variables", 2, 1, "x"), "name or the id of another"),
        (change("variables", 2, 6, np.int8(9)), "kind 9"),
        (change("nodes", 0, 16, None), "layout of 2018"),
        (change("nodes", 0, 6, [{0: np.int32(77)}]), r"id \(77, 0\)"),
        (change("nodes", 0, 6, [{0: np.int32(6)}, {0: np.int32(3)}]), "cycle"),
        (change("nodes", 0, 15, ["x"]), "disagree about its outputs"),
        (change("nodes", 1, 9, None), "'mean_sqerr_loss_node'.*needs 1 iArg"),
        (lambda graph: graph.nodes.pop(), "no node computes 'loss'"),
        (lambda graph: graph.losses.append("absent"), "'absent' is not a variable"),
        (lambda graph: setattr(graph, "config", "[" * 10**5), "nested"),
        (lambda graph: setattr(graph, "config", {"dataSetLabelMapping": "y"}), "not a list of names"),
    ],
)
def test_a_damaged_file_names_the_cause(tmp_path, damage, cause):
    damage(graph := small_model())
    (tmp_path / "a.fb").write_bytes(bytes(graph))
    with pytest.raises(ValueError, match=f"a.fb: .*{cause}"):
        nd.SameDiff.from_flat_file(tmp_path / "a.fb")


def test_every_truncation_is_refused():
    data = bytes(small_model())
    for size in range(0, len(data) - 4, 3):  # the last bytes are padding
        with pytest.raises(ValueError, match="truncated"):
            load(data[:size])


def test_other_formats_are_named():
    nd.SameDiff().save(own := io.BytesIO())
    for data, cause in ((gzip.compress(bytes(small_model())), "gzip"), (own.getvalue(), "SameDiff.load")):
        with pytest.raises(ValueError, match=cause):
            load(data)


def test_a_small_file_cannot_ask_for_much_memory():
    shared = one_node("gather", [X], i=range(10**4))[0]
    shared.nodes *= 10**4
    large = Graph()
    large.node("fill", [large.stored("shape", [10**6, 10**6])], ["filled"], t=[1])
    large.node("range", [], ["counted"], t=[0, 1e12, 1])
    large.node("repeat", ["filled"], ["repeated"], i=[1000, 0])
    large.node("onehot", ["shape"], ["hot"], i=[-1, 10**12])
    files = bytes(shared), bytes(large)
    small_model().load()  # the imports
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="overlap"):
            load(files[0])
        assert load(files[1])["filled"].shape == (10**6, 10**6)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_huge_axis_of_an_unknown_rank_is_refused():
    with pytest.raises(ValueError, match="no array has the axis 2147483647"):
        one_node("split_v", [0, [1, 3]], ["float64"] * 2, i=[2**31 - 1])[0].load()


def test_without_the_extra_the_error_says_how_to_get_it():
    code = "import io, sys, nd4jpy; sys.modules['flatbuffers'] = None; nd4jpy.SameDiff.from_flat_file(io.BytesIO())"
    assert '".[flatbuffers]"' in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


def test_an_imported_graph_is_saved_and_loads_without_the_extra(tmp_path):
    graph, _ = one_node("trace", [Y])
    graph.config = {"dataSetFeatureMapping": ["x0"]}
    graph.load().save(tmp_path / "graph.sd")
    code = (
        "import sys, nd4jpy; sys.modules['flatbuffers'] = None; sd = nd4jpy.SameDiff.load(sys.argv[1]);"
        "print(sd.ops[0].op_name, sd.output({'x0': [[1, 2], [3, 4]]})['z0'], *sd.data_set_mapping['features'])"
    )
    finished = subprocess.run([sys.executable, "-c", code, tmp_path / "graph.sd"], capture_output=True, text=True)
    assert finished.stdout.split() == ["flat.deferred", "5.0", "x0"], finished.stderr
