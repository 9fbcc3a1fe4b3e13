"""TensorArrays and TensorLists, alone and in loops."""

import numpy as np
import pytest
from flow_graphs import assert_gradients, calling, cond, counted_loop, function, node
from graph_defs import new_graph, placeholder, reloaded

import nd4jpy as nd
from nd4jpy._formats.tensorflow import list_storage
from nd4jpy.ops._core.operands import shapes_agree

load = nd.SameDiff.from_tensorflow
X = np.arange(1.0, 9.0).reshape(4, 2)
f64 = np.float64


@pytest.fixture
def g():
    graph = new_graph()
    placeholder(graph, "x", (None, 2), f64)
    return graph


def result(graph, name):
    sd = reloaded(load(graph))
    found = sd[name].eval({"x": X})
    assert found.dtype == sd[name].dtype and shapes_agree(found.shape, sd[name].shape)
    return found.tolist()


def tensor_array(g, size, **attributes):
    handle = node(g, "TensorArrayV3", size, dtype=f64, **attributes)
    return handle, f"{handle}:1"


def unstacked(g):
    return node(g, "TensorListFromTensor", "x", [2])


def stacked(g, items):
    return node(g, "TensorListStack", items, -1)


def test_a_tensor_array_of_ragged_items(g):
    handle, flow = tensor_array(g, 0, dynamic_size=True)
    flow = node(g, "TensorArraySplitV3", handle, "x", np.int64([1, 0, 3]), flow)
    flow = node(g, "TensorArrayWriteV3", handle, 3, -X[:2], flow)
    joined = node(g, "TensorArrayConcatV3", handle, flow)
    node(g, "TensorArrayCloseV3", handle)
    assert result(g, node(g, "TensorArrayReadV3", handle, 2, flow)) == X[1:].tolist()
    assert result(g, node(g, "TensorArraySizeV3", handle, flow)) == 4
    assert result(g, joined) == [*X.tolist(), *(-X[:2]).tolist()] and result(g, f"{joined}:1") == [1, 0, 3, 2]


def test_an_item_that_was_never_written_is_zeros(g):
    handle, flow = tensor_array(g, 6)
    flow = node(g, "TensorArrayScatterV3", handle, [5, 0, 1, 3], "x", flow)
    assert result(g, node(g, "TensorArrayGatherV3", handle, [1, 2, 4, 5], flow)) == [[5, 6], [0, 0], [0, 0], [1, 2]]
    assert result(g, stacked(g, node(g, "TensorListReserve", [1], 2, element_dtype=f64))) == [[0], [0]]


def test_each_version_of_a_list_keeps_its_items(g):
    first = node(g, "TensorListPushBack", node(g, "TensorListPushBack", unstacked(g), -X[0]), -X[1])
    versions = [first, *(node(g, "TensorListSetItem", first, 0, value) for value in (10 * X[0], 20 * X[0]))]
    heads = [node(g, "TensorListGetItem", version, 0, -1) for version in versions]
    assert result(g, node(g, "Pack", *heads)) == [[1, 2], [10, 20], [20, 40]]


def test_the_other_ops_on_lists(g):
    items, empty = unstacked(g), node(g, "EmptyTensorList", [-1, 2], -1, element_dtype=f64)
    popped, split = node(g, "TensorListPopBack", items, -1), node(g, "TensorListSplit", "x", [-1, 2], np.int64([3, 1]))
    longer = node(g, "TensorListResize", split, 3)
    expected = {
        f"{popped}:1": [7, 8],
        node(g, "TensorListLength", popped): 3,
        node(g, "TensorListGather", items, [3, 3, 0], -1): X[[3, 3, 0]].tolist(),
        node(g, "TensorListElementShape", empty, shape_type=np.int32): [-1, 2],
        node(g, "TensorListConcat", empty): [],
        node(g, "TensorListConcat", split): X.tolist(),
        node(g, "TensorListConcatV2", longer, -1, np.int64([0, 0, 1])): [*X.tolist(), [0, 0]],
        stacked(g, node(g, "TensorListScatter", "x", [3, 2, 1, 0], -1)): X[::-1].tolist(),
        stacked(g, node(g, "TensorListScatterV2", X[:1], [1], -1, 3)): [[0, 0], [1, 2], [0, 0]],
        stacked(g, node(g, "TensorListScatterIntoExistingList", items, -X[:1], [1])): [
            [1, 2],
            [-1, -2],
            [5, 6],
            [7, 8],
        ],
        node(
            g, "TensorListLength", node(g, "TensorListSetItem", items, 6, X[0], resize_if_index_out_of_bounds=True)
        ): 7,
    }
    found = reloaded(load(g)).output({"x": X}, list(expected))
    assert {name: value.tolist() for name, value in found.items()} == expected


def recurrence_by_arrays(g):
    (source, rows), (target, flow) = tensor_array(g, 4), tensor_array(g, 4, element_shape=(2,))
    rows = node(g, "TensorArrayScatterV3", source, [0, 1, 2, 3], "x", rows)

    def step(_, i, h, flow, source, rows, target):
        h = node(g, "Sin", node(g, "AddV2", h, node(g, "TensorArrayReadV3", source, i, rows)))
        return [h, node(g, "TensorArrayWriteV3", target, i, h, flow)]

    _, flow = counted_loop(g, 4, step, [np.zeros(2), flow], [source, rows, target])
    return node(g, "TensorArrayGatherV3", target, [0, 1, 2, 3], flow)


def recurrence_by_lists(g):
    def step(f, i, h, rows, results):
        h = node(f, "Sin", node(f, "AddV2", h, node(f, "TensorListGetItem", rows, i, [2])))
        return [node(f, "AddV2", i, 1), h, rows, node(f, "TensorListSetItem", results, i, h)]

    function(g, "more", 4, lambda f, i, h, rows, results: [node(f, "Less", i, node(f, "TensorListLength", rows))])
    state = 0, np.zeros(2), unstacked(g), node(g, "TensorListReserve", -1, 4, element_dtype=f64)
    return stacked(g, calling(g, "While", *state, cond="more", body=function(g, "step", 4, step)) + ":3")


@pytest.mark.parametrize("build", [recurrence_by_arrays, recurrence_by_lists])
def test_a_recurrence_and_its_gradient(g, build):
    y, states = build(g), [np.zeros(2)]
    for row in X:
        states.append(np.sin(states[-1] + row))
    np.testing.assert_allclose(result(g, y), states[1:])
    assert_gradients(load(g), y, {"x": X}, ["x"])


def test_a_list_passes_through_a_branch(g):
    def dropped(_, items):
        return [node(g, "TensorListPopBack", items, node(g, "Identity", -1))]

    y = stacked(g, cond(g, placeholder(g, "p", (), bool), dropped, lambda _, items: [items], unstacked(g))[0])
    assert [len(load(g)[y].eval({"x": X, "p": p})) for p in (True, False)] == [3, 4]


def test_writes_share_a_buffer_and_overwritten_items_are_dropped():
    items, buffers = list_storage.Items.blank(np.dtype(f64), None, 2), []
    items = items.written([1], nd.array([5.0]), [()])
    for turn in range(200):
        items = items.written([0], nd.array(np.full(4096, float(turn))), [(4096,)])
        buffers.append(list_storage._buffers.get(id(items.pool), [None] * 2)[1])
    assert len(set(map(id, buffers))) < 70 and items.pool.size < 40 * 4096
    assert (items.stacked([0], None).min().item(), items.stacked([1], None).tolist()) == (199, [5])


def written(g, index, **attributes):
    handle, first = tensor_array(g, 2, **attributes)
    flow = node(g, "TensorArrayWriteV3", handle, 0, "x", first)
    return node(g, "TensorArraySizeV3", handle, node(g, "TensorArrayWriteV3", handle, index, "x", flow))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g: written(g, 0), "written only once"),
        (lambda g: written(g, 2), "from 0 to 2 items, not 3"),
        (lambda g: written(g, -1), "index -1 is out of bounds"),
        (lambda g: written(g, 2**30, dynamic_size=True), f"from 0 to {list_storage.MAX_ITEMS} items"),
        (lambda g: written(g, 1, element_shape=(3, None)), r"\(3, None\) and \(4, 2\) should be the same"),
        (lambda g: node(g, "TensorListGetItem", unstacked(g), 4, -1), "out of bounds for a list of 4"),
        (lambda g: stacked(g, node(g, "TensorListReserve", -1, 2, element_dtype=f64)), "not fully known"),
        (lambda g: stacked(g, node(g, "TensorListSplit", "x", -1, [3, 1])), "should be the same"),
        (lambda g: stacked(g, node(g, "TensorListSplit", "x", -1, [3, 2])), "do not add up to the 4 rows"),
        (lambda g: node(g, "TensorListStack", unstacked(g), -1, num_elements=3), "should have 3 items"),
    ],
)
def test_a_run_refuses(g, build, message):
    name = build(g)
    sd = load(g)
    with pytest.raises((ValueError, IndexError), match=message):
        sd[name].eval({"x": X})


def read_by_waiting(g):
    handle, flow = tensor_array(g, 1)
    node(g, "TensorArrayReadV3", handle, 0, flow, "^" + node(g, "TensorArrayWriteV3", handle, 0, "x", flow))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g: tensor_array(g, 2**31 - 1), f"from 0 to {list_storage.MAX_ITEMS} items"),
        (lambda g: node(g, "TensorListReserve", -1, 2**30, element_dtype=f64), "items, not 1073741824"),
        (lambda g: node(g, "Neg", unstacked(g)), "is a list of tensors, where a tensor is needed"),
        (lambda g: stacked(g, "x"), "a tensor where it needs a list"),
        (lambda g: node(g, "TensorListPushBack", unstacked(g), [1, 2]), "must have one dtype"),
        (unstacked, "cannot be an output"),
        (read_by_waiting, "does not take that node's flow"),
    ],
)
def test_an_import_refuses(g, build, message):
    build(g)
    with pytest.raises(ValueError, match=message):
        load(g)
