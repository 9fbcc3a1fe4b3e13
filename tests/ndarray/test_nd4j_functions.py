"""The factories and the static methods of the Nd4j class."""

import re
from pathlib import Path

import numpy as np
import pytest

import nd4jpy as nd

pytestmark = pytest.mark.usefixtures("engine")

A = np.array([[1.0, -2.0, 3.0], [-4.0, 5.0, 0.5]])


def check(array, expected):
    assert isinstance(array, nd.NDArray)
    np.testing.assert_array_equal(array.numpy(), np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.zeros((2, 3), np.int8),
        lambda m: m.ones(3),
        lambda m: m.full((2, 2), 7),
        lambda m: m.full((2, 3), m.array(A[0])),
        lambda m: m.zeros_like(A),
        lambda m: m.ones_like([1, 2], dtype=bool),
        lambda m: m.full_like(m.array(A), 2, shape=4),
        lambda m: m.arange(4),
        lambda m: m.arange(1, m.array(2.0), 0.25, dtype=np.float32),
        lambda m: m.linspace(0, 1, 5, endpoint=False),
        lambda m: m.eye(2, 3, 1),
        lambda m: m.diag([1, 2]),
        lambda m: m.diag(A, 1),
        lambda m: m.meshgrid([1, 2], [3, 4, 5])[1],
        lambda m: m.hstack([A, A]),
        lambda m: m.vstack([A, A[0]]),
        lambda m: m.append(A, [[1, 2, 3]], 0),
        lambda m: m.sort(A, 0),
    ],
)
def test_numpys_names_have_numpys_meaning(call):
    check(call(nd), call(np))


def test_layout_and_impossible_sizes():
    assert nd.empty((2, 3), np.int16, "F").strides == nd.empty_like(np.ones((2, 3), np.int16, "F")).strides == (2, 4)
    for make in (nd.zeros, nd.ones, nd.empty, nd.arange, nd.rand):
        with pytest.raises(MemoryError):
            make(2**56)
    with pytest.raises(ValueError, match="negative"):
        nd.zeros(-1)


def test_nd4js_factories(tmp_path):
    check(nd.create([1, 2, 3, 4], [2, 2]), [[1.0, 2], [3, 4]])
    check(nd.create([1, 2, 3, 4], [2, 2], "f"), [[1.0, 3], [2, 4]])
    check(nd.value_array_of((2,), 3), [3.0, 3])
    check(nd.scalar(2), 2.0)
    assert nd.create_uninitialized(2, 3, order="f").strides == (8, 16)
    np.save(tmp_path / "a.npy", A)
    check(nd.create_from_npy_file(tmp_path / "a.npy"), A)
    with pytest.raises(TypeError, match="use zeros"):
        nd.create(3)


def test_combining():
    a = nd.array(A)
    check(nd.hstack(a, A), np.hstack([A, A]))
    check(nd.pile(a, a), [A, A])
    check(nd.to_flattened(a, [9.0], order="f"), [*A.ravel("F"), 9])
    check(nd.prepend(a, 1, 7, 0), [[7, 7, 7], *A])
    check(nd.roll_axis(a[None], 2), A.T[:, None])
    check(nd.sort(a, ascending=False), -np.sort(-A))
    check(nd.pull_rows(a, 1, [1, 1]), A[[1, 1]])
    check(nd.pull_rows(a, 0, [2]), A[:, [2]])
    check(nd.tensor_mmul(a, a, [[0], [0]]), A.T @ A)


def test_gemm():
    check(nd.gemm(A, A, True, False), A.T @ A)
    c = nd.full((2, 2), np.nan)
    assert nd.gemm(A, A, False, True, c=c, alpha=2) is c
    check(nd.gemm(A, A, False, True, c=c, beta=0.5), 2 * A @ A.T)
    with pytest.raises(ValueError, match="does not fit"):
        nd.gemm(A, A, True, c=c)


def test_random_factories_follow_the_seed():
    nd.get_random().set_seed(5)
    expected = np.random.default_rng(5)
    check(nd.rand(2, 3), expected.random((2, 3)))
    check(nd.randn((4,), dtype=np.float32, seed=1), np.random.default_rng(1).standard_normal(4, np.float32))
    check(nd.randn(2), expected.standard_normal(2))
    picks = nd.choice([3, 4, 5], [0.25, 0, 0.75], 10_000).numpy()
    assert set(picks.tolist()) == {3, 5} and abs((picks == 3).mean() - 0.25) < 0.02


def test_shuffle_keeps_rows_and_labels_together():
    features, labels = nd.arange(40).reshape(20, 2), np.arange(20)
    pending = features + 0
    nd.shuffle([features, labels], seed=0)
    assert labels.tolist() != sorted(labels) == list(range(20))
    check(features, np.arange(40).reshape(20, 2)[labels])
    check(pending, np.arange(40).reshape(20, 2))
    columns = nd.arange(40).reshape(20, 2).T
    nd.shuffle(columns, 0, seed=0)
    check(columns.T, features.numpy())
    with pytest.raises(ValueError, match="equally many"):
        nd.shuffle([features, labels[1:]])


def test_every_nd4j_name_exists_or_has_its_python_way(shared_dir):
    page = (Path(__file__).parents[2] / "docs" / "coming-from-nd4j.md").read_text(encoding="utf-8")
    replaced = page.partition("## The Python way")[2].partition("\n## ")[0]
    listing = (shared_dir / "nd4j" / "README.md").read_text(encoding="utf-8")
    groups = re.findall(r"^- (INDArray|Nd4j|Transforms), [\w ]+: (.*)$", listing, re.MULTILINE)
    assert len(groups) == 12
    for owner, names in groups:
        for name in re.findall(r"\w+", re.sub(r"\(.*?\)", "", names)):
            snake_case = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)
            exists = hasattr(nd.NDArray if owner == "INDArray" else nd, snake_case)
            assert exists or re.search(rf"`({owner}\.)?{name}[(`]", replaced), f"{owner}.{name}"
