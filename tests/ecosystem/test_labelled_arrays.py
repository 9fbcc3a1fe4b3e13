"""pandas and xarray give what they give without `nd.fuse`, also where they meet the function's ndarrays."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd

pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")

pytestmark = pytest.mark.usefixtures("engine")

MATRIX = np.random.default_rng(0).random((50, 3))
VECTOR = MATRIX[:, 0].copy()
FRAME = pd.DataFrame(MATRIX, index=np.arange(50)[::-1], columns=["u", "v", "w"])
FIELD = xr.DataArray(MATRIX, dims=["t", "k"], coords={"t": np.arange(50)}, attrs={"unit": "m"})


def assert_alike(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, (pd.Series, pd.DataFrame)):
        pd.testing.assert_frame_equal(pd.DataFrame(actual), pd.DataFrame(expected))
    elif isinstance(expected, xr.DataArray):
        xr.testing.assert_allclose(actual, expected)
        assert (type(actual.data), actual.dtype, actual.attrs) == (np.ndarray, expected.dtype, expected.attrs)
    else:
        assert_same(actual, expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, frame: np.exp(frame) / frame.sum(),
        lambda a, frame: frame.u + frame.v.sort_index() * (a * 2),
        lambda a, frame: (a * 2) * frame.u.astype("Float64"),
        lambda a, frame: np.where(a > 0.5, frame.v, a),
        lambda a, frame: frame * (a[:, None] * 2),
        lambda a, frame: frame[a > 0.5],
        lambda a, frame: frame.iloc[a.argmax()],
        lambda a, frame: frame.v.clip(a.min(), a.mean()),
        lambda a, frame: frame.assign(total=a.sum(), twice=a * 2),
        lambda a, frame: frame.groupby(a > 0.5).mean(),
    ],
)
def test_pandas_arguments(function):
    assert_alike(nd.fuse(function)(VECTOR, FRAME), function(VECTOR, FRAME))


class Table(pd.DataFrame):
    pass


class Filter:
    def __init__(self):
        self.frame = FRAME

    def __call__(self, a):
        return self.frame[a > 0.5]


def summary(a):
    return pd.Series({"mean": a.mean(), "largest": a.max()})


def imports_pandas(a):
    import pandas

    return pandas.Series([a.sum()])


def yields(a, frame):
    yield frame[a > 0.5]


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (summary, ()),
        (imports_pandas, ()),
        (pd.unique, ()),
        (lambda a: summary(a * 2), ()),
        (lambda a: nd.fuse(summary)(a * 2), ()),
        (lambda a: [FRAME[a > limit] for limit in (0.2, 0.5)][1], ()),
        (lambda a, frame=FRAME: frame[a > 0.5], ()),
        (functools.partial(lambda frame, a: frame[a > 0.5], FRAME), ()),
        (Filter(), ()),
        (Filter().__call__, ()),
        (lambda a, frames: frames["all"][0][a > 0.5], ({"all": [FRAME]},)),
        (lambda a, holder: holder.frame[a > 0.5], (SimpleNamespace(frame=FRAME),)),
        (lambda a, table: table[a > 0.5], (Table(FRAME),)),
    ],
)
def test_pandas_reached_in_other_ways(function, arguments):
    assert_alike(nd.fuse(function)(VECTOR, *arguments), function(VECTOR, *arguments))


def test_pandas_in_a_generator():
    assert_alike(next(nd.fuse(yields)(VECTOR, frame=FRAME)), FRAME[VECTOR > 0.5])


@pytest.mark.parametrize(
    "function",
    [
        lambda m, field: np.exp(field).sum("t"),
        lambda m, field: (m * 2) * field + m.mean(),
        lambda m, field: np.maximum(m * 2, field),
        lambda m, field: field.where(m > 0.5),
        lambda m, field: field.isel(t=m[:, 0] > 0.5),
        lambda m, field: field.sel(t=m[:, 0].argmax()),
        lambda m, field: field.copy(data=m * 2),
        lambda m, field: field.assign_coords(t=m[:, 0] * 2),
        lambda m, field: xr.DataArray(m * 2, dims=field.dims).rolling(t=3).mean(),
        lambda m, field: xr.DataArray(m.mean()),
    ],
)
def test_xarray_arguments(function):
    assert_alike(nd.fuse(function)(MATRIX, FIELD), function(MATRIX, FIELD))


def test_to_and_from_an_ndarray():
    array = nd.array(FRAME) * 2
    assert_alike(pd.DataFrame(array, FRAME.index, FRAME.columns), FRAME * 2)
    assert_alike(FRAME.u + array[:, 1], FRAME.u + MATRIX[:, 1] * 2)
    np.testing.assert_allclose(xr.DataArray(array, dims=FIELD.dims).mean("t"), (nd.array(FIELD) * 2).mean(0))
