import gzip
import io
import json
import os
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

import nd4jpy as nd

DTYPES = ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?", ">f8"]


def buffer(mode, type_name, count, payload):
    def string(text):
        return struct.pack(">H", len(text)) + text.encode()

    width = ">i" if mode in ("JAVACPP", "HEAP", "DIRECT") else ">q"
    return string(mode) + struct.pack(width, count) + string(type_name) + payload


def stream(shape=(2, 3), strides=(3, 1), *, mode="MIXED_DATA_TYPES", name="DOUBLE", count=6, **changes):
    """A file built without the writer, holding 0 to 5 unless changed."""
    extra = changes.get("extra", 16384 if mode == "MIXED_DATA_TYPES" else 0)
    info = [changes.get("rank", len(shape)), *shape, *strides, extra, 1, changes.get("order", 99)]
    info_type, code = ("INT", ">i4") if mode in ("JAVACPP", "HEAP", "DIRECT") else ("LONG", ">i8")
    payload = changes.get("payload", np.arange(6, dtype=">f8").tobytes())
    head = buffer(mode, info_type, changes.get("entries", len(info)), np.array(info, code).tobytes())
    return head + buffer(mode, name, count, payload)


def test_every_file_from_nd4j_opens(shared_dir):
    folder = shared_dir / "nd4j" / "arrays"
    cases = json.loads((folder / "expected.json").read_text())["arrays"]
    assert len(cases) == len(list(folder.glob("*.bin")))
    for case in cases:
        values = nd.read(folder / case["file"]).numpy()
        assert (values.dtype, list(values.shape)) == (case["dtype"], case["shape"])
        for size, stride, expected in zip(values.shape, values.strides, case["strides"], strict=True):
            assert size == 1 or stride == expected * values.itemsize
        assert values.ravel()[:5].tolist() == case["first5"]
        assert values.sum(dtype=np.float64) == pytest.approx(case["sum"], rel=1e-12)


@pytest.mark.parametrize("pattern", ["*beta6*", "*beta4-float16*", "*beta4-float32-permuted*", "samediff*"])
def test_rewriting_gives_nd4js_bytes(shared_dir, pattern):
    (path,) = (shared_dir / "nd4j" / "arrays").glob(pattern)
    assert nd.to_byte_array(nd.read(path)) == path.read_bytes()


@pytest.mark.parametrize("mode", ["JAVACPP", "HEAP", "DIRECT", "LONG_SHAPE", "MIXED_DATA_TYPES"])
def test_strides_decide_the_layout_in_every_mode(mode):
    assert nd.from_byte_array(stream(strides=(1, 2), mode=mode)).tolist() == [[0, 2, 4], [1, 3, 5]]


def test_writer_matches_a_file_built_by_hand():
    assert nd.to_byte_array(np.arange(6.0).reshape(2, 3)) == stream()
    assert nd.to_byte_array(np.arange(6.0).reshape(3, 2).T) == stream(strides=(1, 2), order=102)


def test_bfloat16_becomes_float32():
    data = stream((2,), (1,), name="BFLOAT16", extra=2048, count=2, payload=bytes.fromhex("3fc0c020"))
    np.testing.assert_array_equal(nd.from_byte_array(data).numpy(), np.float32([1.5, -2.5]), strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_round_trip(dtype):
    base = (np.arange(24) % 7).astype(dtype).reshape(2, 3, 4)
    views = [base, base.T, base.transpose(1, 0, 2), base[:, ::-1, ::2], base[0, 1, 2, ...], base[:, :0], base[:1, 1:2]]
    for view in [*views, np.broadcast_to(base[0, 0], (3, 4))]:
        result = nd.from_byte_array(nd.to_byte_array(view)).numpy()
        np.testing.assert_array_equal(result, view.astype(view.dtype.newbyteorder("=")), strict=True)
        assert result.flags.writeable


def test_pending_ops_land_before_a_large_write(tmp_path):
    values = np.arange(400_000.0)
    nd.write(nd.array(values) * 2, tmp_path / "a.bin")
    np.testing.assert_array_equal(nd.read(str(tmp_path / "a.bin")).numpy(), values * 2)


def test_arrays_follow_each_other_in_an_open_file(tmp_path):
    with open(tmp_path / "two.bin", "wb", buffering=0) as file:
        nd.write([1, 2], file)
        nd.write([3.5], file)
    with open(tmp_path / "two.bin", "rb") as file:
        assert [nd.read(file).tolist(), nd.read(file).tolist()] == [[1, 2], [3.5]]
    with pytest.raises(ValueError, match=r"two\.bin: more data follows"):
        nd.read(tmp_path / "two.bin")


def test_compressed_containers(tmp_path):
    with gzip.open(tmp_path / "a.gz", "wb") as file:
        nd.write(np.ones(5000), file)
    with gzip.open(tmp_path / "a.gz") as file:
        assert nd.read(file).tolist() == [1] * 5000
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("coefficients.bin", stream())
    with zipfile.ZipFile(tmp_path / "model.zip") as archive, archive.open("coefficients.bin") as member:
        assert nd.read(member).shape == (2, 3)
    with pytest.raises(ValueError, match="zip archive"):
        nd.read(tmp_path / "model.zip")


def test_every_truncation_is_named():
    data = stream()
    for end in range(len(data)):
        with pytest.raises(ValueError, match="truncated"):
            nd.read(io.BytesIO(data[:end]))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"strides": (4, 1)}, "leave"),
        ({"strides": (-3, 1)}, "leave"),
        ({"strides": (1, 1)}, "overlap"),
        ({"strides": (0, 0)}, "overlap"),
        ({"shape": (10**8, 10**8), "strides": (0, 0)}, "data buffer claims 6"),
        ({"shape": (2**62, 2**62)}, "too large"),
        ({"shape": (-2, -3)}, "negative size"),
        ({"count": -1}, "negative element count"),
        ({"rank": 3}, "rank of 3"),
        ({"entries": 2**40}, "entries"),
        ({"order": 7}, "order code"),
        ({"name": "COMPRESSED"}, "COMPRESSED"),
        ({"mode": "OTHER"}, "allocation mode"),
        ({"extra": 8192}, "disagrees"),
        ({"extra": 16384 + 2}, "sparse"),
        ({"extra": 16384 + 8}, "empty"),
        ({"mode": "JAVACPP", "extra": 3}, "offset"),
        ({"name": "BOOL", "extra": 524288, "payload": bytes(range(6))}, "0 or 1"),
    ],
)
def test_inconsistent_files_name_the_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        nd.from_byte_array(stream(**changes))


def test_a_false_count_allocates_nothing_large(tmp_path):
    data = stream((2**30,), (1,), count=2**30)
    (tmp_path / "a.bin").write_bytes(data)
    read = nd.read
    tracemalloc.start()
    try:
        for source in (tmp_path / "a.bin", io.BytesIO(data)):
            with pytest.raises(ValueError, match="needs 8589934592 bytes, but only 48 remain"):
                read(source)
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_a_changed_byte_is_read_or_refused_cleanly():
    data, refused = stream(), 0
    for position in range(len(data)):
        for byte in (0, 1, 0x7F, 0x80, 0xFF):
            try:
                result = nd.from_byte_array(data[:position] + bytes([byte]) + data[position + 1 :])
            except ValueError:
                refused += 1
            else:
                assert result.shape == (2, 3)
    assert refused > 400


def test_wrong_arguments(tmp_path):
    with pytest.raises(TypeError, match="complex128"):
        nd.write(np.ones(2, complex), tmp_path / "a.bin")
    with pytest.raises(TypeError, match="array comes first"):
        nd.write(tmp_path / "a.bin", np.ones(2))
    with pytest.raises(TypeError, match="text mode"):
        nd.read(io.StringIO(""))
    with pytest.raises(FileNotFoundError, match=r"missing.a\.bin"):
        nd.write([1], tmp_path / "missing" / "a.bin")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("write", ["write", "write_txt"])
def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch, write):
    def disk_full(descriptor):
        raise OSError("no space left")

    (tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        getattr(nd, write)([1.0], tmp_path / "a")
    assert os.listdir(tmp_path) == ["a"]
    assert (tmp_path / "a").read_bytes() == b"old"


def test_writing_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    nd.write([7], tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert nd.read(tmp_path / "real").tolist() == [7]
