"""A child that is forked while another thread is in the middle of something can do the same thing."""

import gc
import sys
import threading
import time

import numpy as np
import pytest
from processes import holds_in_a_child, isolated

import nd4jpy as nd

X = np.ones(20_000)
FIRST_USES = {
    "nd4jpy._autodiff": lambda: nd.grad(lambda x: x * x)(3.0) == 6,
    "nd4jpy.ops": lambda: nd.ops.Sin.op_name == "sin",
    "nd4jpy._fuse.twins.rules": lambda: nd.fuse(np.sum)(X) == X.size,
    "nd4jpy._ndarray.numpy_api.forms": lambda: np.roll(nd.asarray(X), 1).sum() == X.size,
    "nd4jpy._base.random": lambda: nd.rand(3).shape == (3,),
    "numpy.ma": lambda: nd.from_byte_array(nd.to_byte_array(X)).sum() == X.size,
}


@pytest.mark.parametrize("module", FIRST_USES)
@isolated
def test_during_an_import(module):
    loading = threading.Event()

    def slow_disk(event, _):
        if event == "exec" and module in sys.modules and not loading.is_set():
            loading.set()
            time.sleep(0.2)

    assert module not in sys.modules
    sys.addaudithook(slow_disk)
    threading.Thread(target=FIRST_USES[module]).start()
    assert loading.wait(60) and holds_in_a_child(FIRST_USES[module])


def importing(x):
    __import__("colorsys")
    return x * x


@pytest.mark.parametrize("caller", ["plain", "grad"])
@isolated
def test_the_programs_own_imports_do_not_hold_a_fork_up(caller):
    entered, forked = threading.Event(), threading.Event()

    def serve(event, _):
        if event == "exec" and "colorsys" in sys.modules and not entered.is_set():
            entered.set()
            waited.append(forked.wait(20))

    waited = []
    sys.addaudithook(serve)
    importer = threading.Thread(target=nd.grad(importing) if caller == "grad" else importing, args=(1.0,))
    importer.start()
    assert entered.wait(60) and holds_in_a_child(lambda: True)
    forked.set()
    importer.join()
    assert waited == [True]


@isolated
def test_the_collector_runs_in_a_child_forked_while_a_fused_call_had_paused_it():
    paused, forked = threading.Event(), threading.Event()

    def pause(*_):
        if not gc.isenabled() and not paused.is_set():
            paused.set()
            forked.wait()

    def work():
        sys.setprofile(pause)
        nd.fuse(lambda x: np.where(x > 0, x, 0))(X)

    threading.Thread(target=work).start()
    try:
        assert paused.wait(60) and holds_in_a_child(gc.isenabled)
    finally:
        forked.set()
