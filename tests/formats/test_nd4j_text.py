import gzip
import io
import json

import numpy as np
import pytest

import nd4jpy as nd

VALUES = [[-2.5, 0.1, 0.0], [1e100, 3.0, 12345.678]]
TEXT = (
    '{\n"filefrom": "dl4j",\n"ordering": "c",\n"shape":\t[2, 3],\n"data":\n'
    "[[  -2.500000000000000000E0,  1.000000000000000000E-1,                        0], \n"
    " [ 1.000000000000000000E100,   3.000000000000000000E0,   1.234567800000000000E4]]\n}\n"
)


def written(array):
    stream = io.StringIO()
    nd.write_txt(array, stream)
    return stream.getvalue()


def document(shape, data):
    return f'{{"filefrom": "dl4j", "ordering": "c", "shape": {shape}, "data": {data}}}'


def test_the_layout_is_nd4js():
    assert written(VALUES) == TEXT
    assert written([[2.0]]).endswith('[1, 1],\n"data":\n2.000000000000000000E0\n}\n')
    zero = "0".rjust(25)
    assert written(np.zeros((2, 2, 1))).endswith(f"[[[{zero}], \n  [{zero}]], \n\n [[{zero}], \n  [{zero}]]]\n}}\n")


@pytest.mark.parametrize("shape", [(), (1,), (1, 1), (1, 1, 1), (1, 4), (4, 1), (2, 1, 3, 2), (0,), (3, 0), (20_000,)])
def test_round_trip_is_exact(tmp_path, shape):
    values = np.asarray(np.random.default_rng(0).normal(size=shape) ** 31)
    nd.write_txt(values, tmp_path / "a.txt")
    np.testing.assert_array_equal(nd.read_txt(tmp_path / "a.txt").numpy(), values, strict=True)


def test_special_values_and_order():
    values = np.asfortranarray([[np.nan, np.inf, 5e-324], [-np.inf, -0.0, np.finfo(float).max]])
    result = nd.read_txt(io.StringIO(written(values))).numpy()
    assert result.tobytes() == values.tobytes()
    assert result.flags.f_contiguous


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        ("\n\n" + TEXT.replace("\n", "  \n\n")).encode(),
        "".join(TEXT.split()).encode(),
        TEXT.replace(" ", "\xa0").encode(),
        TEXT.replace(".", ",").replace("-", "\u2212").encode(),
        json.dumps(json.loads(TEXT), indent=2, sort_keys=True).encode(),
    ],
)
def test_text_as_people_save_it(content):
    assert nd.read_txt(io.BytesIO(content)).tolist() == VALUES


OLD_FILE = '{\n"filefrom:" "dl4j",\n"ordering:" "c",\n"shape":\t%s,\n"data":\n%s\n}\n'
OLD_STREAM = '{\n"filefrom":"dl4j",\n"ordering":"c",\n"shape":%s,\n"data":\n%s\n}\n'


@pytest.mark.parametrize("layout", [OLD_FILE, OLD_FILE.replace("\n", "\r\n"), OLD_STREAM])
@pytest.mark.parametrize(
    ("data", "values"),
    [
        ("[[1.50 ,  -2.00],\n [-1,234,567.25 ,  100.00]]", [[1.5, -2], [-1234567.25, 100]]),
        ("[[1,000 ,   200] ,   \n [300 ,   4,005]]", [[1000, 200], [300, 4005]]),
        ("[[1,000.5 ;  \ufffd] ;  \n [-∞ ;  2.0]]", [[1000.5, np.nan], [-np.inf, 2]]),
        ("[1.00     2,000.00]", [[1], [2000]]),
        ("12,345.00", [[12345]]),
    ],
)
def test_text_from_before_release_1(layout, data, values):
    text = layout % (list(np.shape(values)), data)
    np.testing.assert_array_equal(nd.read_txt(io.BytesIO(text.encode())), values)


def test_commas_group_thousands_only_in_old_text():
    assert nd.read_txt(io.StringIO(OLD_STREAM % ([3], "[1,234,567]"))).tolist() == [1, 234, 567]
    with pytest.raises(ValueError, match="holds 3 entries"):
        nd.read_txt(io.StringIO(document([2], "[1,234, 5]")))


def test_java_8s_symbol_for_nan():
    text = TEXT.replace("3.000000000000000000E0", "\ufffd")
    assert np.argwhere(np.isnan(nd.read_txt(io.BytesIO(text.encode())).numpy())).tolist() == [[1, 1]]


def test_a_row_vector_may_have_one_pair_of_brackets():
    assert nd.read_txt(io.StringIO(document([1, 2], "[1, 2]"))).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("[1, 2]", "not an ND4J text array"),
        (TEXT.replace("dl4j", "other"), "filefrom"),
        (TEXT.replace('"c"', '"z"'), "ordering"),
        (TEXT.replace("[2, 3]", "[3, 2]"), "needs 3 entries in data, but it holds 2"),
        (TEXT.replace("3.0", "x3.0"), "line 7"),
        (document([2], "[1, ?]"), "for NaN or ∞"),
        (document([2], "[1, -\ufffd]"), "line 1"),
        (TEXT[:-3], "truncated"),
        (TEXT + TEXT, "line 9.*Extra data"),
        (document([2, 2], "[[1, 2, 3], [4]]"), r"data\[0\], but it holds 3"),
        (document([2], "[1, null]"), r"number at data\[1\], not null"),
        (document([2], "[1, true]"), "not true"),
        (document([2], "[[1], [2]]"), "not a list"),
        (document([10**9, 10**9], "[1]"), "needs 1000000000 entries"),
        (document([-1], "[]"), "negative"),
        (document([1.5], "[1]"), "whole numbers"),
        (document([1] * 65, "1"), "limit of 64"),
        pytest.param(document([1], "[" * 200_000), "nested deeper", id="deep"),
        (document([1], '[1], "data": [2]'), "twice"),
    ],
)
def test_bad_text_names_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        nd.read_txt(io.StringIO(text))


def test_each_reader_points_to_the_other():
    with pytest.raises(ValueError, match="use read_txt"):
        nd.read(io.BytesIO(TEXT.encode()))
    with pytest.raises(ValueError, match=r"use read$"):
        nd.read_txt(io.BytesIO(nd.to_byte_array(VALUES)))
    with pytest.raises(ValueError, match="gzip"):
        nd.read_txt(io.BytesIO(gzip.compress(TEXT.encode())))


def test_integers_are_never_rounded_silently():
    assert nd.read_txt(io.StringIO(written(np.int8([-3, 4])))).tolist() == [-3, 4]
    assert nd.read_txt(io.StringIO(written([2**60, 1]))).tolist() == [2**60, 1]
    with pytest.raises(ValueError, match="would round 9007199254740993"):
        written([2**53 + 1])
