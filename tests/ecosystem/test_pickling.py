import copy
import functools
import pickle
import sys

import numpy as np
import pytest
from fresh_python import python

import nd4jpy as nd

cloudpickle = pytest.importorskip("cloudpickle")
tokenize = functools.partial(pytest.importorskip("dask.tokenize").tokenize, ensure_deterministic=True)

X = np.arange(6.0)


@nd.fuse
def decorated(x):
    return x * 2 + 1


def plain(x, offset=1):
    return x * 2 + offset


class Model:
    def __call__(self, x):
        return x * 2 + 1

    @nd.fuse
    def method(self, x):
        return x * 2 + 1

    @staticmethod
    @nd.fuse
    def static(x):
        return x * 2 + 1

    @classmethod
    @nd.fuse
    def of_class(cls, x):
        return x * 2 + 1


def closure(factor):
    @nd.fuse
    def scale(x, depth=1):
        """Calls itself."""
        return scale(x, depth - 1) + 1 if depth else x * factor

    return scale


IMPORTABLE = {
    "decorated": decorated,
    "wrapped": nd.fuse(plain),
    "partial": nd.fuse(functools.partial(plain, offset=1)),
    "callable object": nd.fuse(Model()),
    "bound method, fused": nd.fuse(Model().__call__),
    "fused method, bound": Model().method,
    "static method": Model.static,
    "class method": Model.of_class,
}
LOCAL = {"lambda": nd.fuse(lambda x: x * 2 + 1), "recursive closure": closure(2)}
CASES = [(pickle, name) for name in IMPORTABLE] + [(cloudpickle, name) for name in IMPORTABLE | LOCAL]


@pytest.mark.parametrize(("pickler", "name"), CASES, ids=lambda value: getattr(value, "__name__", value))
def test_a_copy_still_fuses(pickler, name, stats):
    twin = pickle.loads(pickler.dumps((IMPORTABLE | LOCAL)[name]))
    np.testing.assert_array_equal(twin(X), X * 2 + 1)
    assert stats.passes == 1


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_decorated_function_comes_back_as_itself(protocol):
    for function in (decorated, Model.method, Model.static):
        assert pickle.loads(pickle.dumps(function, protocol)) is function is copy.deepcopy(function)


def test_names_and_attributes_travel():
    function = closure(2)
    function.unit = "metres"
    twin = pickle.loads(cloudpickle.dumps(function))
    assert (twin.unit, twin.__doc__, twin.__qualname__) == ("metres", "Calls itself.", "closure.<locals>.scale")


def test_a_module_registered_with_cloudpickle_travels_as_code():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    try:
        data = cloudpickle.dumps(decorated)
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[__name__])
    assert python("-c", "import pickle, sys; print(pickle.load(sys.stdin.buffer)(3))", stdin=data) == b"7\n"


MAIN = """
import pickle, sys, cloudpickle, dask.tokenize, numpy as np, nd4jpy as nd
OFFSET = 1

@nd.fuse
def halve(x, times=2):
    return halve(np.divide(x, 2), times - 1) if times else x + OFFSET

assert pickle.loads(pickle.dumps(halve)) is halve
token = dask.tokenize.tokenize(halve, nd.fuse(lambda x: x + OFFSET), nd.fuse(np.exp), ensure_deterministic=True)
sys.stdout.buffer.write(cloudpickle.dumps((halve, token)))
"""


def test_a_function_of_main_runs_elsewhere_and_has_one_token_in_every_process(stats):
    (halve, token), (_, other_token) = (pickle.loads(python("-c", MAIN, PYTHONHASHSEED=seed)) for seed in "12")
    np.testing.assert_array_equal(halve(X), X / 4 + 1)
    assert stats.passes == 1
    assert token == other_token


def test_tokens_follow_the_function_and_not_its_use(engine):
    functions = [*IMPORTABLE.values(), *LOCAL.values(), closure(3), nd.fuse(lambda x: x * 2 + 2), plain]
    tokens = list(map(tokenize, functions))
    assert len(set(tokens)) == len(functions)
    for function in functions:
        function(X)
    assert list(map(tokenize, functions)) == tokens
    assert tokenize(closure(3), nd.fuse(plain)) == tokenize(closure(3), nd.fuse(plain))


def test_the_token_of_an_ndarray_follows_its_values(engine):
    array = nd.array(X)
    before = tokenize(array)
    assert tokenize(array * 1) == before
    array += 1
    assert tokenize(array) != before
