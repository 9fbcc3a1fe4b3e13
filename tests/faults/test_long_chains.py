"""Memory that went to NumPy and back many times is freed without recursion."""

import weakref

import numpy as np
from processes import isolated, on_a_small_stack

import nd4jpy as nd


@isolated
def test_a_chain_of_wrappings_is_freed_on_a_small_stack():
    def frees(wrap):
        x = np.ones(20_000)
        first = weakref.ref(x)
        for _ in range(5000):
            x = wrap(x)
        total = x.sum()
        del x
        return total == 20_000 and first() is None

    assert on_a_small_stack(frees, nd.fuse(lambda x: np.asarray(nd.asarray(x)[::-1])))
    assert on_a_small_stack(frees, lambda x: np.from_dlpack(nd.asarray(x)))
