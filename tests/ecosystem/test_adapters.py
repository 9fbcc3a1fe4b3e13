"""Arithmetic on labelled arrays and quantities is one pass, and gives what the library gives."""

import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest
from conftest import tuned

import nd4jpy as nd
from nd4jpy._executioner import counters

pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")
pint = pytest.importorskip("pint")
u = pytest.importorskip("astropy.units")

UNITS = pint.UnitRegistry()


@pytest.fixture(autouse=True)
def numpy_does_the_arithmetic():
    """Where numexpr is installed, plain pandas would use it, and not give NumPy's bits."""
    with pd.option_context("compute.use_numexpr", False):
        yield


def numbers(size):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, size)).copy()
    a[::7] = np.nan
    return a, b


def series(size):
    (a, b), times = numbers(size), pd.date_range("2021", periods=size, freq="min")
    return pd.Series(a, times, name="east"), pd.Series(b, times, name="north")


def frames(size):
    a, b = numbers(size)
    return pd.DataFrame({"p": a, "q": b}), pd.DataFrame({"p": b, "q": a})


def fields(size):
    pytest.importorskip("pandas", "3.1", reason="an older pandas compares equal indexes element by element")
    return [xr.DataArray(each, dims="time", attrs={"source": each.name}) for each in series(size)]


def pint_lengths(size):
    return [UNITS.Quantity(each, unit) for each, unit in zip(numbers(size), ("m", "km"), strict=True)]


def astropy_lengths(size):
    return [each * unit for each, unit in zip(numbers(size), (u.m, u.km), strict=True)]


KINDS = [series, frames, fields, pint_lengths, astropy_lengths]


def assert_identical(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_identical(*pair)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(actual, expected, check_exact=True)
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    elif isinstance(expected, xr.DataArray):
        xr.testing.assert_identical(actual, expected)
    elif isinstance(expected, pint.Quantity):
        assert actual.units == expected.units
        np.testing.assert_array_equal(actual.magnitude, expected.magnitude, strict=True)
    else:
        assert getattr(actual, "unit", None) == getattr(expected, "unit", None)
        np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)


def formula(x, y):
    return np.sqrt((x * y + y * x * 2) / y * x) * 1.5 - abs(-x) ** 2 / y


@pytest.mark.parametrize(("size", "small_size"), [(60, 0), (1_000_000, 16384)], ids=["tiny", "large"])
@pytest.mark.parametrize("make", KINDS)
def test_a_formula_is_one_pass(make, size, small_size):
    x, y = make(size)
    expected = formula(x, y)
    with tuned(small_size=small_size):
        counters.reset()
        assert_identical(nd.fuse(formula)(x, y), expected)
    assert (counters.passes, counters.buffers_allocated) == (1, 1)


@pytest.mark.parametrize("make", KINDS)
def test_another_thread_does_not_cut_the_pass(make, stats):
    (x, y), done = make(60), threading.Event()
    expected = formula(x, y)
    bystander = threading.Thread(target=done.wait)
    bystander.start()
    try:
        assert_identical(nd.fuse(formula)(x, y), expected)
    finally:
        done.set()
        bystander.join()
    assert stats.passes == 1


@pytest.mark.parametrize("make", [series, fields, pint_lengths, astropy_lengths])
def test_plain_arrays_and_where_join_in(make, stats):
    def f(x, y, weights):
        return np.where(x > y, weights * x, np.float64(2) * x) * weights

    arguments = *make(60), numbers(60)[1]
    expected = f(*arguments)
    assert_identical(nd.fuse(f)(*arguments), expected)
    assert stats.passes == 1


def test_columns_are_taken_from_a_frame_within_the_pass(stats):
    def f(frame):
        return np.sqrt(frame["p"] ** 2 + frame.q * frame["q"])

    frame = frames(60)[0]
    expected = f(frame)
    assert_identical(nd.fuse(f)(frame), expected)
    assert stats.passes == 1


def shuffled(labelled):
    return labelled[::-1][5:]


def integers(column):
    return (column.fillna(0) * 3).astype(int)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: (x * 2) + shuffled(y * 3),
        lambda x, y: ((x * y).sum(), (x * y).mean(), (x * y).count(), (x * y).max()),
        lambda x, y: (x * 2).add(y * 3, fill_value=1),
        lambda x, y: (integers(y) // integers(x), integers(y) % integers(x)),
        lambda x, y: (x * 2).astype("Float64") * (y + 1),
        lambda x, y: ((x * 2 > y) & (y * 2 > 3)) | (x * 2).isna(),
        lambda x, y: (x * 2).rename("z").to_frame().assign(w=y + 1).dropna(),
        lambda x, y: (x * 2).set_axis(y * 2).sort_index(),
        lambda x, y: pd.Series(np.asarray(x) * 2, pd.Index(np.asarray(y) + 1)) + pd.Series(1.0, pd.Index(y + 1)),
        lambda x, y: (repr(x * 2), (x * 2).iloc[3], (x * 2).tolist()[1:3]),
    ],
)
def test_pandas_keeps_its_rules_for_labels_and_missing_values(function, stats):
    actual, expected = nd.fuse(function)(*series(60)), function(*series(60))
    assert stats.passes > 0
    if isinstance(expected, tuple) and isinstance(expected[0], float):
        np.testing.assert_allclose(actual, expected, rtol=1e-14)
    else:
        assert_identical(actual, expected)


def test_a_copy_on_write_happens_as_it_would(stats):
    def f(x):
        doubled = x * 2
        alias = doubled[:]
        alias += 1
        doubled.iloc[1] = 5
        return doubled, alias

    assert_identical(nd.fuse(f)(series(60)[0]), f(series(60)[0]))


@pytest.mark.parametrize(
    ("make", "error"), [(pint_lengths, pint.DimensionalityError), (astropy_lengths, u.UnitConversionError)]
)
def test_units_that_do_not_match_raise(make, error, engine):
    with pytest.raises(error):
        nd.fuse(lambda x, y: x * y + x)(*make(60))


def test_offset_units_and_conversions(stats):
    def f(celsius, length):
        return (celsius.to("K") * 2).to("degC"), (length * 2).to(u.imperial.ft), np.sin(length / length.max() * u.deg)

    arguments = UNITS.Quantity(numbers(60)[1], "degC"), astropy_lengths(60)[1]
    actual, expected = nd.fuse(f)(*arguments), f(*arguments)
    assert_identical(actual[:2], expected[:2])
    assert stats.passes > 0 and u.allclose(actual[2], expected[2], rtol=1e-15)


def test_a_masked_array_and_an_unknown_subclass_keep_their_own_rules(engine):
    class Counting(np.ndarray):
        def __array_finalize__(self, source):
            self.total = float(np.asarray(self).sum())

    def f(a):
        return (np.ma.masked_greater(a * 2, 3) + 1).filled(0), (a * 2).view(Counting)[1:].total

    with warnings.catch_warnings(action="error"):
        assert_identical(nd.fuse(f)(numbers(60)[1]), f(numbers(60)[1]))


def test_no_library_is_imported_for_its_adapter():
    program = (
        "import sys, numpy as np, nd4jpy as nd\n"
        "nd.fuse(lambda a: a * 2)(np.ones(100_000))\n"
        "assert not {'pandas', 'xarray', 'pint', 'astropy'} & set(sys.modules)\n"
        "def late(a):\n"
        "    import pandas\n"
        "    s = pandas.Series(a)\n"
        "    return (s * 2 + 1) * s\n"
        "assert len(nd.explain(late, np.ones(100_000)).passes) <= 2\n"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
