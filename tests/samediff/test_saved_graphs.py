"""Saving and loading graphs, and what damaged files give."""

import copy
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy._autodiff.composite import CompositeOp

VERSION_1 = Path(__file__).parent.parent / "data" / "graph-version-1.sd"
FEEDS = {"x": np.array([[1.0, 2.0, 3.0], [0.0, -1.0, 0.5]], np.float32), "labels": [1, 0]}
WEIGHTS = np.array([[0.5, -1.0], [0.25, 2.0], [1.0, 0.0]], np.float32)


class Keeps(CompositeOp, name="test.keeps"):
    def compute(self, x, **properties):
        return x


def example():
    """The graph that the version 1 file holds."""
    sd = nd.SameDiff()
    x, labels = sd.placeholder("x", ["batch", 3], "float32"), sd.placeholder("labels", ["batch"], "int64")
    logits = sd.leaky_relu(x[:, ::-1] @ sd.var("dense/w", WEIGHTS) + sd.constant("b", [1, -1], "float32"), 0.5)
    sd.alias("logits:0", np.minimum(logits, np.inf).rename("logits"))
    sd.loss_variables = sd.loss.sparse_softmax_cross_entropy(labels, sd["logits"], name="loss")
    sd.outputs = ["logits:0", sd.split(logits, 2, 1, name="half")[1]]
    return sd


def saved(sd):
    sd.save(file := io.BytesIO())
    return file.getvalue()


def load(data):
    return nd.SameDiff.load(io.BytesIO(data))


def test_the_version_1_file_still_loads():
    sd = nd.SameDiff.load(VERSION_1)
    logits = np.array([[4, 0], [1, -1.75]], np.float32)
    np.testing.assert_equal(sd.output({"x": FEEDS["x"]}), {"logits:0": logits, "half:1": logits[:, 1:]})
    assert sd["loss"].eval(FEEDS) == pytest.approx((np.logaddexp(0, 4) + np.logaddexp(0, -2.75)) / 2)
    assert sd["x"].symbolic_shape == ("batch", 3) and sd.calculate_gradients(FEEDS)["dense/w"].any()


def test_a_round_trip_keeps_everything(tmp_path):
    sd = example()
    sd.fit(FEEDS, nd.Adam())
    sd.save(tmp_path / "graph.sd")
    for twin in (nd.SameDiff.load(str(tmp_path / "graph.sd")), pickle.loads(pickle.dumps(sd)), copy.deepcopy(sd)):
        assert (twin.summary(), saved(twin)) == (sd.summary(), saved(sd))
        np.testing.assert_equal(twin.calculate_gradients(FEEDS), sd.calculate_gradients(FEEDS))


@pytest.mark.parametrize("duplicate", [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy])
def test_variables_stay_in_the_graph_that_is_copied_with_them(duplicate):
    sd = example()
    variables, twin = duplicate((sd.variables, sd))
    assert twin is not sd and list(map(id, variables)) == list(map(id, twin.variables))

    weights, loss = duplicate((sd["dense/w"], sd["loss"]))
    weights.value = WEIGHTS * 2
    assert (loss * 1).eval(FEEDS) == sd["loss"].eval({**FEEDS, "dense/w": WEIGHTS * 2}) != sd["loss"].eval(FEEDS)


def test_a_variable_of_a_deep_graph_pickles():
    y = nd.SameDiff().placeholder("x", [])
    for _ in range(1500):
        y = y + 1
    assert pickle.loads(pickle.dumps(y)).eval({"x": 0.0}) == 1500


@pytest.mark.parametrize(
    "value",
    [
        *(
            None,
            True,
            2**70,
            -0.0,
            float("inf"),
            float("nan"),
            1 - 2j,
            "é\n\ud800",
            b"\x00\xff",
            ...,
            slice(1, None, -1),
        ),
        *((1, [2, (3,)]), {"tuple": [1]}, np.dtype("uint8"), np.float16(1.5), np.array(True), np.zeros((0, 3), "c8")),
        np.arange(6).reshape(2, 3).T,
    ],
    ids=ascii,
)
def test_properties_of_every_kind(value):
    sd = nd.SameDiff()
    Keeps(sd.placeholder("x"), value=value)
    assert repr(load(saved(sd)).ops[0].properties["value"]) == repr(value)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    sd, path = example(), tmp_path / "graph.sd"
    sd.save(path)
    before = path.read_bytes()
    Keeps(sd["x"], value=print).z.rename("odd")
    with pytest.raises(ValueError, match="cannot save 'odd'"):
        sd.save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def rewritten(edit, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(VERSION_1) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["graph.json"])
    members["graph.json"] = edit(manifest, manifest["nodes"]) or json.dumps(manifest)
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def first(nodes, kind):
    return next(node for node in nodes if node["kind"] == kind)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda top, nodes: top.update(version=3), "version 3.* upgrade"),
        (lambda top, nodes: top.update(format="other"), "not a saved graph"),
        (lambda top, nodes: "{", "not valid JSON"),
        (lambda top, nodes: "[" * 100_000, "nested more than 32"),
        (lambda top, nodes: first(nodes, "op").update(properties={"key": json.loads("[" * 40 + "]" * 40)}), "nested"),
        (lambda top, nodes: nodes[0].update(shape=[1] * 65), "rank 65; the limit is 64"),
        (lambda top, nodes: nodes[0].update(dtype="object"), "dtype 'object'"),
        (lambda top, nodes: nodes[1].update(name="x"), "node 1: .*already has a variable named 'x'"),
        (lambda top, nodes: nodes.reverse(), "node 0: .*no variable named"),
        (lambda top, nodes: first(nodes, "op").update(op="os.system"), "no custom op named 'os.system'"),
        (lambda top, nodes: first(nodes, "op").update(outputs=[]), "lists 0 outputs"),
        (lambda top, nodes: first(nodes, "variable")["value"]["array"].update(shape=[10**9, 10**9]), "holds 24 bytes"),
        (lambda top, nodes: first(nodes, "constant").update(value=first(nodes, "variable")["value"]), "used twice"),
        (lambda top, nodes: top.update(losses=["logits"]), "loss 'logits' has shape"),
    ],
)
def test_a_wrong_manifest_is_a_clear_error(edit, message):
    with pytest.raises(ValueError, match=f"cannot load the file: .*{message}"):
        load(rewritten(edit))


def test_nothing_is_unpacked_or_inferred_from_what_a_file_claims():
    with pytest.raises(ValueError, match="compressed"):
        load(rewritten(lambda top, nodes: None, zipfile.ZIP_DEFLATED))
    split = load(rewritten(lambda top, nodes: nodes[-1]["properties"].update(num=10**15))).ops[-1]
    assert len(split.outputs) == 2


def test_a_cut_or_changed_file_is_refused_or_unharmed():
    data = VERSION_1.read_bytes()
    intact = saved(load(data))
    for place in range(0, len(data), 7):
        with pytest.raises(ValueError, match="cannot load"):
            load(data[:place])
    for place in [*range(0, len(data) - 400, 31), *range(len(data) - 400, len(data))]:
        try:
            loaded = load(data[:place] + bytes([data[place] ^ 0x81]) + data[place + 1 :])
        except ValueError as error:
            assert "cannot load" in str(error)
        else:
            assert saved(loaded) == intact  # the byte was one of the zip's that nothing reads


def test_any_field_of_the_wrong_type_loads_or_is_a_value_error():
    def fields(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from fields(value[key])

    def spoil(top, nodes):
        holder, key = list(fields(top))[place]
        holder[key] = wrong

    with zipfile.ZipFile(VERSION_1) as archive:
        count = len(list(fields(json.loads(archive.read("graph.json")))))
    refused = 0
    for place in range(count):
        wrong = [None, -1, "x", [[]], {}, 1e308, 10**30][place % 7]
        try:
            load(rewritten(spoil))
        except ValueError as error:
            refused += "cannot load" in str(error)
    assert refused > count / 2
