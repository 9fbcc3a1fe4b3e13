"""What differs between versions and builds of Python."""

import functools
import inspect
import os
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pytest

import nd4jpy as nd


def run(source):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-W", "error", "-c", source]
    done = subprocess.run(command, cwd=Path(nd.__file__).parents[1], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    ("disguise", "reason"),
    [
        (
            "sys.version_info, opcode.opmap = Version(3, 99), types.MappingProxyType(opcode.opmap)\n"
            "del opcode._nb_ops, opcode._inline_cache_entries, opcode.hasjrel",
            "bytecode is known only up to",
        ),
        ("sys.abiflags = 't'", "free-threaded"),
    ],
    ids=["later", "free-threaded"],
)
def test_an_unknown_python_gives_numpys_answer_and_says_why(disguise, reason):
    source = f"""
import dis, opcode, sys, types, numpy as np
from collections import namedtuple
Version = namedtuple("Version", "major minor")
vars(sys).setdefault("monitoring", type("Monitoring", (), {{"get_tool": lambda number: None}}))
real = sys.version_info, sys.abiflags
{disguise}
import nd4jpy as nd
sys.version_info, sys.abiflags = real
def energy(x):
    return np.sum(np.exp(x) * x)
x = np.linspace(0, 1, 100_000)
assert nd.fuse(energy)(x) == energy(x)
print(nd.explain(energy, x))
"""
    assert reason in run(source)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux")
def test_a_fork_after_fused_work_finds_no_thread_to_warn_of():
    source = """
import os, warnings, numpy as np
threads = lambda: print(len(os.listdir("/proc/self/task")), flush=True)
import nd4jpy as nd
nd.set_num_threads(3)
work = lambda: nd.fuse(lambda x: np.tanh(x) * 2)(np.ones(2_000_000))
for _ in range(2):
    nd.explain(work)
    threads()
    with warnings.catch_warnings(record=True, action="always") as caught:
        if os.fork() == 0:
            os._exit(0)
    assert not caught, caught[0]
    os.wait()
    threads()
"""
    assert run(source).split() == ["3", "1", "3", "1"]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14")
@pytest.mark.parametrize("body", ["return x * 2", "yield x * 2"])
@pytest.mark.parametrize("decorate", [nd.fuse, nd.unfused, nd.grad, nd.custom_vjp, nd.checkpoint])
def test_decorating_leaves_annotations_unevaluated(decorate, body):
    namespace = {}
    exec(f"def double(x: Later) -> Later:\n    {body}", namespace)
    decorated = decorate(namespace["double"])
    namespace["Later"] = np.ndarray
    if decorate is nd.fuse:
        assert decorated.__annotations__ == typing.get_type_hints(decorated) == {"x": np.ndarray, "return": np.ndarray}
    assert inspect.signature(decorated).return_annotation is np.ndarray


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14")
def test_a_custom_op_may_have_annotations_that_are_not_defined():
    namespace = {"__name__": __name__}
    exec("def scale(x: Absent, times: int) -> Absent:\n    return x * times", namespace)
    op = nd.ops.DynamicCustomOp.register("annotated_scale")(namespace["scale"])
    try:
        assert list(op(nd.ones(2), times=3).i_args) == [3]
    finally:
        nd.ops.DynamicCustomOp.unregister("annotated_scale")


def test_a_fused_function_has_the_originals_annotations():
    def double(x: float) -> int:
        return x * 2

    assert nd.fuse(double).__annotations__ == {"x": float, "return": int}
    assert not hasattr(nd.fuse(np.exp), "__annotations__") and not hasattr(nd.fuse(double), "absent")


@pytest.mark.filterwarnings("ignore:functools.partial will be a method descriptor")
def test_a_fused_callable_in_a_class_binds_as_the_original_does():
    class Echo:
        def returns(*args):
            return args

        def yields(*args):
            yield from args

        @classmethod
        def class_yields(*args):
            yield from args

        __call__ = returns

    echo = Echo()
    for original in (Echo.returns, Echo.yields, echo.returns, echo.yields, Echo.class_yields, echo,
                     staticmethod(Echo.yields), functools.partial(Echo.returns, 0)):  # fmt: skip
        holder = type("Holder", (), {"plain": original, "fused": nd.fuse(original)})()
        assert tuple(holder.fused(1)) == tuple(holder.plain(1))
