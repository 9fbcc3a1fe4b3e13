import collections
import dataclasses
import functools
import warnings

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd
from nd4jpy._executioner import counters

Pair = collections.namedtuple("Pair", "low high")


@pytest.fixture
def x():
    return np.linspace(-1, 1, 50_000)


def test_results_are_ordinary_arrays_and_scalars(x):
    result, total = nd.fuse(lambda a: (a * 2, a.max()))(x)
    assert type(result) is np.ndarray and result.flags.owndata and result.base is None
    assert type(total) is np.float64
    result.resize(60_000, refcheck=False)
    np.testing.assert_array_equal(result, np.concatenate([x * 2, np.zeros(10_000)]))


def test_arguments_go_in_without_a_copy_and_come_back_as_themselves(x, stats):
    same, view = nd.fuse(lambda a: (a, a[::2]))(x)
    assert same is x and view.base is not None and np.shares_memory(view, x)
    assert (stats.passes, stats.buffers_allocated) == (0, 0)


def test_one_result_returned_twice_is_one_array(x):
    first, second = nd.fuse(lambda a: [a + 1] * 2)(x)
    assert first is second


def test_keywords_and_containers_fuse(x, stats):
    def f(pair, *, table):
        return Pair(pair.low * table["scale"][0], {"high": pair.high + 1})

    arguments = {"pair": Pair(x, x + 1), "table": {"scale": [x + 2], "name": "untouched"}}
    assert_same(nd.fuse(f)(**arguments), f(**arguments))
    assert (stats.passes, stats.fallbacks) == (1, 0)


def test_changes_to_containers_reach_the_caller(x):
    def f(state, history):
        state["v"] = state["v"] * 2
        del state["old"]
        history.append(state["v"].sum())
        return state

    state, history = {"v": x, "old": x}, [x]
    assert nd.fuse(f)(state, history) is state
    assert_same((state, history), ({"v": x * 2}, [x, history[1]]))
    assert type(history[1]) is np.float64


def test_a_container_that_holds_itself_is_no_trouble(x):
    loop = [x]
    loop += [loop, loop]
    assert_same(nd.fuse(lambda items: items[0] + 1)(loop), x + 1)


def test_what_the_body_stores_elsewhere_becomes_real(x):
    @dataclasses.dataclass(slots=True)
    class Fit:
        residual: object

    class Scaler:
        @nd.fuse
        def fit(self, a):
            self.centred = a - 1
            self.range = (a.min(), a.max())
            log.append(a.max())
            return Fit(self.centred)

    log, scaler = [], Scaler()
    fit = scaler.fit(x)
    assert_same((scaler.centred, scaler.range, log), (x - 1, (x.min(), x.max()), [x.max()]))
    assert fit.residual is scaler.centred


@pytest.mark.parametrize("function", [np.exp, np.sum, functools.partial(np.multiply, 2), abs])
def test_any_callable_fuses(function, x, stats):
    np.testing.assert_allclose(nd.fuse(function)(x), function(x), rtol=1e-14, atol=1e-10)
    assert (stats.passes, stats.fallbacks) == (1, 0)


def test_what_cannot_be_called_is_refused():
    with pytest.raises(TypeError, match="needs a callable, not int"):
        nd.fuse(3)


def test_name_and_docstring_are_kept():
    @nd.fuse
    def named(a):
        """Its own words."""

    assert (named.__name__, named.__doc__) == ("named", "Its own words.")


def test_small_calls_skip_the_engine_but_large_broadcasts_of_small_arrays_do_not():
    f = nd.fuse(lambda a, b: (a - b) ** 2)
    line = np.arange(1000.0)
    counters.reset()
    for _ in range(3):
        assert_same(f(line, line), np.zeros(1000))
    assert counters.passes == 0
    assert_same(f(line[:, None], line), (line[:, None] - line) ** 2)
    assert counters.passes == 1


@pytest.mark.parametrize("size", [5, 500, 50_000])
def test_default_warnings_are_not_emitted_at_any_size(size):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.isinf(nd.fuse(lambda a: 1 / a)(np.zeros(size))).all()
        assert np.isinf((1 / nd.zeros(size)).numpy()).all()


def test_errstate_call_is_honoured(x):
    seen = []
    with np.errstate(invalid="call", call=lambda kind, flag: seen.append(kind)):
        nd.fuse(np.sqrt)(x)
    assert seen == ["invalid value"]


def test_explain_names_passes_bytes_cuts_and_fallbacks(x):
    def f(a):
        shifted = a - a.mean()
        return np.sort(np.exp(shifted))

    report = nd.explain(f, x)
    first_line = f.__code__.co_firstlineno
    assert [each.ops for each in report.passes] == [("mean",), ("subtract", "exp", "copy")]
    assert report.passes[0].bytes_read == x.nbytes
    assert [(note.name, note.file, note.line) for note in report.fallbacks] == [("sort", __file__, first_line + 2)]
    assert "reduction" in report.cuts[0].reason and report.cuts[0].file == __file__
    assert f"{__file__}:{first_line + 2}: sort ran in NumPy" in str(report)


class Watched(list):
    """Counts how often it is gone through."""

    walks = 0

    def __iter__(self):
        self.walks += 1
        return super().__iter__()


def test_a_long_container_that_is_only_passed_on_is_not_gone_through(x):
    other, records = nd.ones(3), Watched((k, str(k)) for k in range(5000))
    assert nd.fuse(lambda a, rows: rows)(x, records) is records
    result = nd.fuse(lambda a, rows: {"sum": a * rows[3][0], "rows": (rows,), "other": other})(x, records)
    assert result["rows"][0] is records and records.walks == 0
    assert type(result["other"]) is np.ndarray


def test_ndarrays_come_out_of_long_containers_that_the_call_built_or_filled():
    def fill(rows):
        rows.append(nd.ones(2))
        return rows

    def batches():
        rows = [0] * 5000
        yield fill(rows)

    old, rows = nd.ones(2), [0] * 5000
    assert nd.fuse(fill)(rows) is rows
    built = nd.fuse(lambda: [old] * 5000)(), nd.fuse(lambda: {"rows": (old,) * 5000})()["rows"]
    for each in (rows, next(nd.fuse(batches)()), *built):
        assert type(each[-1]) is np.ndarray


def test_ndarrays_that_replace_others_in_a_long_list_come_out_as_plain_arrays():
    def double(arrays):
        for place in range(len(arrays)):
            arrays[place] = arrays[place] * 2
        return arrays

    arrays = [nd.ones(2) for _ in range(1500)]
    assert {type(each) for each in nd.fuse(double)(arrays)} == {np.ndarray}
