"""The compiled shortcuts do just what the general INDArray methods behind them do."""

import inspect

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy._ndarray.indarray.shortcuts import Shortcuts

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAMES = [name for name in vars(Shortcuts) if not name.startswith("_")]
VALUES = np.array([[0.5, -2.1, 3.0], [1.0, 0.0, 2.0]])
ARRAYS = {
    "matrix": lambda: nd.array(VALUES),
    "float32 vector": lambda: nd.array(VALUES[0], np.float32),
    "int8, transposed": lambda: nd.array(VALUES, np.int8).T,
    "bool": lambda: nd.array(VALUES > 0),
    "0-d": lambda: nd.array(1.5),
    "sum": lambda: nd.array(VALUES).sum(),
    "selection": lambda: (x := nd.array(VALUES))[x > 0],
    "read-only": lambda: np.broadcast_to(nd.array(VALUES[0]), (2, 3)),
}
ARGUMENTS = [(), (1,), (-1,), (5,), (1000,), (2.5,), (True,), (1, 1), (1, 7.5), (1, -1, 7.5), (0, 9, 1), ([1, 0],)]


def general(array, name):
    return getattr(super(Shortcuts, array), name)


def outcome(find, name, new_array, new_arguments):
    array = new_array()
    try:
        result = find(array, name)(*new_arguments(array))
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        return type(error), repr(array)
    return type(result), result is array, repr(result), repr(array)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", ARRAYS)
def test_the_same_results_and_errors(name, kind):
    with_arrays = [lambda x: (x,), lambda x: (nd.array(VALUES),), lambda x: (VALUES[0],), lambda x: (2, x.dup())]
    for arguments in [*(lambda x, given=given: given for given in ARGUMENTS), *with_arrays]:
        assert outcome(getattr, name, ARRAYS[kind], arguments) == outcome(general, name, ARRAYS[kind], arguments)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_parameters_and_description(name):
    x = nd.array(VALUES)
    short, long = getattr(x, name), general(x, name)
    assert list(inspect.signature(short).parameters) == list(inspect.signature(long).parameters)
    assert short.__doc__ == long.__doc__


def test_they_take_the_pending_values_of_a_fused_call(engine):
    def work(x, plain):
        total = x.add(plain * 2).muli((plain + 1).max())
        total.put_scalar(0, (plain * 3).argmin(), plain.sum())
        x.rsub(1, plain)
        return total.tolist(), total.get_double(1, (plain - 1).argmax() % 3), plain + 1

    found, expected = (each(nd.array(VALUES), VALUES.copy()) for each in (nd.fuse(work), work))
    assert repr(found) == repr(expected)
