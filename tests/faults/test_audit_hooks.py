"""A program's audit hook is Python code that runs at many places inside the engine."""

import sys

import numpy as np
from agreement import assert_same
from processes import isolated

import nd4jpy as nd


@isolated
def test_an_audit_hook_changes_no_result():
    x = np.arange(20_000.0)
    sys.addaudithook(lambda *_: None)
    for function in [
        np.sum,
        lambda x: x * 2,
        lambda x: (x[1:] - x.mean())[::-1],
        lambda x: x[x > 5] * x.max(),
        lambda x: np.roll(x + 1, 1) + np.roll(x + 1, -1),
        lambda x: sum(x * weight for weight in range(3)),
    ]:
        assert_same(nd.fuse(function)(x), function(x))
    assert_same(nd.grad(lambda x: (x * x).sum())(x), 2 * x)


@isolated
def test_a_profiler_is_not_taken_for_one():
    def pair(x):
        return x * 2, x + 1

    def note(frame, event, result):
        if event == "return" and frame.f_code.co_name == "pair":
            seen.append(result[0].copy())

    x, seen = np.arange(20_000.0), []
    sys.setprofile(note)
    nd.fuse(pair)(x)
    sys.setprofile(None)
    assert_same(seen, [x * 2])
