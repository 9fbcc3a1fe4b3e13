"""The opcode table, the grid descriptor, and its public form."""

import numpy as np
import pytest
from agreement import assert_same
from interpreter import interpret, interpreted

import nd4jpy as nd
from nd4jpy._executioner import flush
from nd4jpy._executioner.descriptor import opcodes
from nd4jpy._executioner.descriptor.decoding import decode

X = np.linspace(-1, 1, 600).reshape(20, 30)
KNOTS = np.linspace(-1, 1, 7)


def descriptors_of(function, *args):
    seen = []

    def watch(descriptor, bindings):
        seen.append(descriptor)
        interpret(descriptor, bindings)

    with interpreted(watch):
        nd.fuse(function)(*args)
    return seen


def grid_of(function):
    flush()
    result = function()
    grid = nd.get_executioner().grid_descriptor()
    del result
    return grid


def test_a_row_has_the_number_of_its_class():
    for cls in nd.ops.all_ops():
        owner = getattr(cls, "formula", None) or cls
        if isinstance(getattr(owner, "kernel", None), (str, dict)):
            row = opcodes.numbered[cls.family, cls.op_num]
            assert (row.family, row.op_num) == (owner.family, owner.op_num)
            assert row.name in (owner.op_name, getattr(owner.ufunc, "__name__", None))
    classes = {"copy": "CopyOp", "cast": "Cast", "where": "Where", "sum": "Sum", "mean": "Mean", "argmax": "IMax"}
    for handle, name in classes.items():
        assert nd.ops.by_num(opcodes.named[handle].family, opcodes.named[handle].op_num) is getattr(nd.ops, name)


def test_no_two_rows_share_a_number():
    keys = [(row.family, row.op_num) for row in opcodes.rows]
    assert len(set(keys)) == len(keys)
    assert [row for row in opcodes.rows if opcodes.numbered[row.family, row.op_num] is not row] == []


def test_every_numeric_ufunc_has_a_row():
    ufuncs = [each for each in vars(np).values() if isinstance(each, np.ufunc) and each.nout == 1]
    numeric = {each.__name__ for each in ufuncs if not each.signature and any(t[0] in "dl" for t in each.types)}
    assert len(numeric) > 80 and numeric <= opcodes.by_ufunc.keys()


def test_an_opcode_is_its_number_and_types():
    add, double, single = opcodes.numbered["pairwise", 0], np.dtype("d"), np.dtype("f")
    words = {row.at(*[dtype] * 3).word for row in (add, opcodes.by_ufunc["subtract"]) for dtype in (double, single)}
    assert len(words) == 4 and add.at(double, double, double).signature == "dd->d"
    assert add.at(*[np.dtype("D")] * 3).borrowed and not add.at(double, double, double).borrowed
    assert opcodes.named["cast"].at(np.dtype("D"), double) is None


EVERY_KIND = {
    "where": lambda x: np.where(x > 0, x, 0),
    "cast": lambda x: x.astype(np.float32),
    "copy": lambda x: x.copy(),
    "mean": lambda x: x.mean(0),
    "argmin": lambda x: x.argmin(1),
    "cumsum": lambda x: np.cumsum(x, 1),
    "matmul": lambda x: x @ x.T,
    "interp": lambda x: np.interp(x, KNOTS, KNOTS**2),
    "searchsorted": lambda x: np.searchsorted(KNOTS, x, "right"),
    "take": lambda x: np.take(x[0], (x > 0).astype(int)),
    "spacing": np.spacing,
    "gcd": lambda x: np.gcd((x * 50).astype(int), 12),
    "complex": lambda x: (x * 1j + 2).sum(0),
}


@pytest.mark.parametrize("name", EVERY_KIND)
def test_everything_queued_has_a_number_and_can_be_interpreted(name, engine):
    x = nd.array(X)
    (step,) = [each for each in grid_of(lambda: EVERY_KIND[name](x)).grid_pointers if each.op_name == name]
    assert opcodes.numbered[step.family, step.op_num].name == name
    assert_same(nd.fuse(EVERY_KIND[name])(X), EVERY_KIND[name](X))
    with interpreted():
        assert_same(nd.fuse(EVERY_KIND[name])(X), EVERY_KIND[name](X))


def test_counted_positions_are_interpreted(engine):
    (descriptor,) = descriptors_of(lambda: np.arange(50) * 2)
    assert [buffer.flags for buffer in decode(descriptor)[1] if "counts" in buffer.flags] == [{"counts"}]
    with interpreted():
        assert_same(nd.fuse(lambda: np.arange(50) * 2)(), np.arange(50) * 2)


def test_a_descriptor_holds_structure_and_no_data(engine):
    def scaled(a, b, rate):
        return (a - b) * rate

    first = descriptors_of(scaled, X, X + 1, 2.0)
    assert first == descriptors_of(scaled, X * 3, X, -7.0)
    assert hash(first[0]) == hash(descriptors_of(scaled, X * 3, X, -7.0)[0])
    for others in ((X, X, 2.0), (X, X.T.copy().T, 2.0), (X, X.astype("f"), 2.0), (X[1:], X[1:] + 1, 2.0)):
        assert descriptors_of(scaled, *others) != first
    ops, buffers = decode(first[0])
    assert [(op.opcode.row.name, op.opcode.signature) for op in ops] == [("subtract", "dd->d"), ("multiply", "dd->d")]
    assert ["kept" in buffers[op.out.buffer].flags for op in ops] == [False, True]


def test_overlapping_memory_has_an_alias_group(engine):
    memory, other = np.zeros(100), np.zeros(100)
    seen = []
    with interpreted(lambda descriptor, bindings: (seen.append(descriptor), interpret(descriptor, bindings))):
        with nd.batch():
            low, high, apart = nd.asarray(memory[:60]), nd.asarray(memory[40:]), nd.asarray(other[:60])
            high += 1
            apart += low
    assert [(each.alias_group, each.alias_offset) for each in decode(seen[0])[1]] == [(1, 320), (0, 0), (1, 0)]
    assert other.sum() == 20 and memory.sum() == 60


def test_the_public_descriptor_tells_operands_apart(engine):
    a, b = nd.array(X), nd.array(X)
    forward, backward = grid_of(lambda: a - b), grid_of(lambda: b - a)
    assert forward != backward and forward == grid_of(lambda: a - b)
    (step,) = backward.grid_pointers
    assert (step.x.buffer, step.y.buffer, step.z.buffer) == (1, 0, 2)
    (step,) = grid_of(lambda: a[1:] - a[:-1]).grid_pointers
    assert (step.x.buffer, step.x.offset, step.y.buffer, step.y.offset) == (0, 30, 0, 0)


@pytest.mark.parametrize("wrap", [np.asarray, lambda values: nd.array(values) * 1])
def test_an_array_pointer_describes_any_array_without_reading_it(wrap, engine):
    a = nd.array(X)
    (step,) = grid_of(lambda: -a).grid_pointers
    x, executioner = wrap(X), nd.get_executioner()
    waiting = executioner.queue_length
    assert step.x.of(x) == step.x
    pointers = [step.x.of(view) for view in (x.T, x[:, ::2], x[:, :7])]
    assert [(each.shape, each.strides, each.length, each.order, each.element_stride) for each in pointers] == [
        ((30, 20), (1, 30), 600, "f", 1),
        ((20, 15), (30, 2), 300, "c", 2),
        ((20, 7), (30, 1), 140, "c", -1),
    ]
    assert executioner.queue_length == waiting


def test_a_meta_op_shows_which_result_feeds_which_op():
    a, b = nd.array(X), nd.array(X)

    def grid(x, y):
        difference = nd.ops.by_num("pairwise", 9)(x, y)
        return nd.ops.InvertedPredicateMetaOp(difference, nd.ops.Tanh(difference.z)).grid_descriptor()

    first, second = grid(a, b).grid_pointers
    assert first.z == second.x != second.z
    assert grid(a, b) == grid(a, b) != grid(b, a)


def test_a_look_up_reuses_its_plan_with_another_table(stats):
    def smooth(x, heights):
        return np.interp(x, KNOTS, heights) + np.interp(x, KNOTS, -2 * heights)

    for call, heights in enumerate((KNOTS**2, KNOTS**3, np.cos(KNOTS))):
        stats.reset()
        assert_same(nd.fuse(smooth)(X, heights), smooth(X, heights))
        assert stats.passes and not (call and stats.plans)
