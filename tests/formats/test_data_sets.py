import gzip
import io
import json
import pickle
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nd4jpy as nd

X, Y, MASK = np.arange(6, dtype=np.float32).reshape(2, 3), np.array([[0], [1]]), np.array([[1.0, 1, 0], [1, 0, 0]])
JAVA_LIST = b"\xac\xed\x00\x05sr"


def streams(*arrays):
    return b"".join(map(nd.to_byte_array, arrays))


def counts(*numbers):
    return struct.pack(">4i", *numbers)


def saved(data):
    data.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("flags", "parts"),
    [(0, [None] * 4), (3, [X, Y, None, None]), (9, [X, None, MASK, None]), (27, [X, Y, MASK, -MASK]),
     (18, [None, Y, None, MASK])],
)  # fmt: skip
def test_a_data_set_is_flags_and_then_arrays(flags, parts):
    content = bytes([flags]) + streams(*(part for part in parts if part is not None))
    assert saved(nd.DataSet(*parts)) == content
    data = nd.DataSet.load(io.BytesIO(content))
    read = [data.features, data.labels, data.features_mask_array, data.labels_mask_array]
    for got, part in zip(read, parts, strict=True):
        assert_array_equal(np.asarray(got), np.asarray(part), strict=True)


def test_labels_that_are_the_features_are_stored_once():
    assert saved(nd.DataSet(X, X)) == b"\x05" + streams(X)
    data = pickle.loads(pickle.dumps(nd.DataSet.load(io.BytesIO(b"\x05" + streams(X)))))
    assert data.labels is data.features
    assert_array_equal(data.labels, X)


def test_a_multi_data_set_marks_a_missing_mask(tmp_path):
    content = counts(2, 1, 2, 0) + streams(X, -X, Y, np.float32([-1]), MASK)
    nd.MultiDataSet([X, -X], Y, [None, MASK]).save(tmp_path / "a.bin")
    assert (tmp_path / "a.bin").read_bytes() == content
    data = nd.MultiDataSet.load(tmp_path / "a.bin")
    assert_array_equal(data.features, [X, -X])
    assert_array_equal(data.labels, [Y])
    assert (data.features_mask_arrays[0], data.labels_mask_arrays) == (None, [])
    assert_array_equal(data.features_mask_arrays[1], MASK)
    assert "features_mask_arrays [None, (2, 3)]" in repr(data)


def test_an_open_file_may_hold_several():
    file = io.BytesIO(saved(nd.DataSet(X, Y)) + saved(nd.MultiDataSet(-X)) + saved(nd.DataSet(MASK)))
    read = [nd.DataSet.load(file).features, *nd.MultiDataSet.load(file).features, nd.DataSet.load(file).features]
    assert_array_equal(read, [X, -X, MASK])


@pytest.mark.parametrize(
    ("cls", "content"),
    [(nd.DataSet, b"\x21" + streams(X)), (nd.MultiDataSet, counts(1, 0, 0, 0) + streams(X) + b"\0\0\0\1")],
)
def test_java_metadata_is_passed_over_with_a_warning(tmp_path, cls, content):
    (tmp_path / "a.bin").write_bytes(content + JAVA_LIST)
    with pytest.warns(UserWarning, match="metadata"):
        assert np.sum(cls.load(tmp_path / "a.bin").features) == 15


@pytest.mark.parametrize(
    ("cls", "content", "cause"),
    [
        (nd.DataSet, b"", "truncated"),
        (nd.DataSet, b"\x03" + streams(X), "in labels: the file is truncated"),
        (nd.DataSet, b"\x01" + streams(X, Y), "more data follows"),
        (nd.DataSet, b"\x07" + streams(X, Y), "first byte, 7"),
        (nd.DataSet, b"\x04", "first byte, 4"),
        (nd.DataSet, b"\x21" + streams(X, Y), "no Java object"),
        (nd.DataSet, gzip.compress(b"\x01" + streams(X)), "gzip"),
        (nd.DataSet, counts(1, 0, 0, 0) + streams(X), "MultiDataSet.load"),
        (nd.MultiDataSet, b"\x01" + streams(X), "use DataSet.load"),
        (nd.MultiDataSet, gzip.compress(counts(0, 0, 0, 0)), "gzip"),
        (nd.MultiDataSet, counts(1, -1, 0, 0), "labels has -1 arrays"),
        (nd.MultiDataSet, counts(60_000, 0, 0, 0) + streams(X), r"in features\[1\]: the file is truncated"),
        (nd.MultiDataSet, counts(2, 0, 1, 0) + streams(X, X, MASK), "but 1 mask"),
        (nd.MultiDataSet, counts(1, 0, 0, 0) + streams(X, Y), "more data follows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_names_the_cause(tmp_path, cls, content, cause):
    (tmp_path / "a.bin").write_bytes(content)
    with pytest.raises(ValueError, match=f"a.bin: .*{cause}"):
        cls.load(tmp_path / "a.bin")


def test_another_format_in_an_open_file_is_not_taken_for_an_empty_data_set():
    with pytest.raises(ValueError, match="MultiDataSet.load"):
        nd.DataSet.load(io.BytesIO(saved(nd.MultiDataSet(X, Y))))


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.bin").write_bytes(b"old")
    with pytest.raises(ValueError, match="only element is -1"):
        nd.MultiDataSet(X, Y, np.array([-1])).save(path)
    with pytest.raises(TypeError, match="complex"):
        nd.DataSet(X, 1j * Y).save(path)
    with pytest.raises(TypeError, match="use load"):
        nd.DataSet(path)
    assert path.read_bytes() == b"old"


def test_data_sets_that_nd4j_saved(shared_dir):
    folder = shared_dir / "nd4j" / "saved"
    listed = json.loads((folder / "expected.json").read_text())["data_sets"]
    assert listed
    for name, expected in listed.items():
        with gzip.open(folder / name) as file:
            data = nd.DataSet.load(file)
        features, labels = data.features.numpy(), data.labels.numpy()
        assert (list(features.shape), features.dtype) == (expected["features"]["shape"], "float32")
        np.testing.assert_allclose(features.sum(1, np.float64)[:3], expected["first_row_sums"])
        assert labels.argmax(1)[:8].tolist() == expected["first_classes"]
