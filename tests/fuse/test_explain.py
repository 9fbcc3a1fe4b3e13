"""What `nd.explain` says of each line."""

import functools
import html.parser
import json
import pickle
import statistics
import threading
import time
import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

import nd4jpy as nd

X = np.linspace(1, 2, 200_000)
rng = np.random.default_rng(0)


def line_of(report, function, offset):
    (line,) = [
        each for each in report.lines if (each.file, each.line) == (__file__, function.__code__.co_firstlineno + offset)
    ]
    return line


def reasons_in(report):
    return [reason for line in report.lines for each in (line, *line.library) for reason in each.reasons]


def slow_items():
    time.sleep(0.1)
    yield 1


def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def test_each_line_has_its_own_time():
    def work(x):
        y = np.exp(x) * 2
        time.sleep(0.1)
        z = y + 1
        for _ in map(time.sleep, [0.1]):
            z = z + 1
        nd.unfused(spin)(0.1)
        list(slow_items())
        return z

    report = nd.explain(work, X)
    assert all(line_of(report, work, offset).seconds >= 0.099 for offset in (2, 4, 6))
    assert line_of(report, slow_items, 1).seconds >= 0.099
    assert sum(line.seconds for line in report.lines) == pytest.approx(report.seconds, rel=0.02)
    assert sum(line.share for line in report.lines) == pytest.approx(1, rel=0.02)
    assert line_of(report, work, 1).fused == {"exp": 1, "multiply": 1}


def test_a_call_that_raises_keeps_its_time():
    def fail():
        spin(0.1)
        raise KeyError

    def work():
        try:
            nd.unfused(fail)()
        except KeyError:
            return np.ones(3)

    assert line_of(nd.explain(work), work, 2).seconds >= 0.099


def test_the_parts_of_a_numpy_function_are_one_reason():
    found = [
        reason for reason in reasons_in(nd.explain(lambda x: np.median(x), X)) if reason.kind in ("NumPy", "no kernel")
    ]
    assert [(reason.text, reason.count) for reason in found] == [
        ("median ran in NumPy, because there is no kernel for it", 1)
    ]


def test_a_loop_fuses_large_work_that_it_does_only_now_and_then():
    def work(x):
        for step in range(1000):
            if step % 200 == 199:
                float((np.exp(x) * 2).sum())

    assert nd.explain(work, X).pass_count == 5


def test_a_pass_is_charged_to_the_lines_whose_ops_it_ran():
    def work(x):
        y = np.sin(np.exp(x))
        z = y + 1
        return z[0]

    report = nd.explain(work, X)
    costly, cheap, reader = (line_of(report, work, offset) for offset in (1, 2, 3))
    assert costly.fused_seconds > cheap.fused_seconds > reader.fused_seconds == 0
    assert report.fused_seconds == pytest.approx(costly.fused_seconds + cheap.fused_seconds)
    assert "Python needs an element" in reader.reasons[0].text


@functools.cache
def cached(size):
    return size


@pytest.mark.parametrize(
    ("function", "kind", "words", "advice"),
    [
        (lambda x: np.sort(x), "no kernel", "sort ran in NumPy, because there is no kernel", ""),
        (lambda x: np.fft.rfft(x), "no kernel", "rfft", ""),
        (lambda x: x.argsort(), "no kernel", "argsort", ""),
        (lambda x: np.linalg.inv(np.eye(200) + x[0]), "no kernel", "inv", ""),
        (lambda x: special.ellipj(x, 0.5), "no kernel", "ellipj", ""),
        (lambda x: x[:5] * 2, "too small", "too small", ""),
        (lambda x: [x[i : i + 5] * 2 for i in range(2000)], "too small", "too small", "whole arrays"),
        (lambda x: rng.normal(size=5), "compiled code", "Generator.normal is compiled", ""),
        (lambda x: [(x * 2 + rng.random()).sum() for _ in range(50)], "cut", "Generator.random", "Move this call"),
        (lambda x: [float((x * 2).sum()) for _ in range(50)], "cut", "Python needs the value", "less often"),
        (lambda x: x.astype(np.longdouble) * 2, "NumPy", "no kernels for", "float64"),
        (lambda x: x.reshape(400, 500) @ x.reshape(500, 400), "NumPy", "BLAS", ""),
        (lambda x: np.vectorize(abs)(x), "no kernel", "vectorize", "np.where"),
        (lambda x: statistics.fmean([1, 2]), "not followed", "fmean was not followed", ""),
        (lambda x: max(x), "Python", "max went through an array item by item", "np.max"),
        (lambda x: sum(x), "Python", "sum went through an array", "np.sum"),
        (lambda x: np.array([1.0] * 5000), "Python", "array went through a list", ""),
        (lambda x: 3.0 in x, "no kernel", "`in`", ""),
        (lambda x: cached(3), "not followed", "cached", "beneath"),
        (lambda x: [i * i for i in range(100_000)], "not followed", "the loop", "whole arrays"),
        (nd.unfused(lambda x: x * 2), "not followed", "nd.unfused", "Remove"),
        (np.errstate(all="raise")(lambda x: x * 2), "NumPy", "np.errstate", "few lines"),
    ],
)
def test_what_does_not_fuse_has_a_reason(function, kind, words, advice):
    report = nd.explain(function, X)
    found = [reason for reason in reasons_in(report) if reason.kind == kind and words in reason.text]
    assert found and advice in found[0].advice and bool(advice) == bool(found[0].advice), reasons_in(report)


def test_a_librarys_lines_are_beneath_the_users():
    def work(x):
        return stats.norm.logpdf(x, 0.5, 2).sum()

    report = nd.explain(work, X)
    line = line_of(report, work, 1)
    assert {each.file for each in report.lines} == {__file__}
    assert any("scipy" in each.file and each.fused for each in line.library)
    assert line.seconds >= sum(each.seconds for each in line.library) > 0
    assert "scipy/stats/" in str(report)


def test_a_long_loop_has_exact_totals_and_a_short_report():
    def work(x, small, turns):
        for _ in range(turns):
            float((x * 2).sum())
            np.argsort(x[:20_000] > 3)
            for _ in range(50):
                small = small + 1

    one, many = (nd.explain(work, X[:20_000], np.ones(3), turns) for turns in (1, 5200))
    for total in ("pass_count", "cut_count", "fallback_count", "small_ops", "bytes_moved"):
        assert getattr(many, total) == 5200 * getattr(one, total) > 0, total
    assert len(many.passes) == len(many.cuts) == len(many.fallbacks) == 5000
    assert len(str(many).splitlines()) <= 36 and len(many.to_html()) < 200_000


def test_memory_does_not_grow_with_the_run(engine):
    def peak(turns):
        tracemalloc.start()
        try:
            nd.explain(lambda x: sum(float((x * 2).sum()) for _ in range(turns)), X[:50])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(20_000) < peak(6000) + 50_000


def test_many_lines_and_causes_still_fit_a_screen():
    namespace = {"np": np}
    exec(compile("def work(x):\n" + "    x = np.sort(x * 2)\n" * 300, "many.py", "exec"), namespace)
    text = str(nd.explain(namespace["work"], X[:20_000]))
    assert len(text.splitlines()) <= 36 and "other lines" in text


def test_a_report_does_not_depend_on_earlier_calls():
    def work(x):
        return np.sum(x * 2) if len(x) > 10**6 else len(x)

    for _ in range(50):
        nd.fuse(work)(X)
    assert not [reason for reason in reasons_in(nd.explain(work, X)) if reason.kind == "not followed"]


class Tags(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_source_and_names_stay_text(tmp_path):
    path = tmp_path / "<img src=x>.py"
    source = "def work(x):\n    return marked(x * 2)  # </code><script>alert(1)</script> \x1b[2J\n"
    path.write_text(source)
    marked = nd.unfused(lambda x: x)
    marked.__qualname__ = "<iframe>"
    exec(compile(source, str(path), "exec"), namespace := {"marked": marked})
    report = nd.explain(namespace["work"], X)
    page = Tags(report.to_html())
    assert page.tags.isdisjoint({"script", "img", "iframe", "link", "a"})
    assert all(text in page.text for text in ("<script>alert(1)</script>", "<img src=x>.py", "<iframe>"))
    assert "\x1b" not in str(report) + page.text


def test_a_report_is_data():
    report = nd.explain(lambda x: np.sort(x * 2), X)
    data = json.loads(report.to_json())
    assert data["passes"][0]["ops"] == list(report.passes[0].ops) and data["seconds"] == report.seconds
    assert pickle.loads(pickle.dumps(report)) == report


def test_reports_nest_and_keep_to_their_threads():
    reports = {}

    def inner(name):
        reports[name] = nd.explain(lambda x: (time.sleep(0.05), x * 2), X)

    def outer(x):
        thread = threading.Thread(target=inner, args=("thread",))
        thread.start()
        inner("nested")
        thread.join()
        return np.exp(x)

    assert [each.ops for each in nd.explain(outer, X).passes] == [("exp",)]
    for report in reports.values():
        assert [each.ops for each in report.passes] == [("multiply",)] and report.lines[0].seconds >= 0.049
