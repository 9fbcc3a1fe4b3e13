"""Functions from many fields stay in the engine."""

import pytest

import nd4jpy as nd
from benchmarks.cases import USER_CASES

LEFT_TO_NUMPY = {
    "cross_entropy": {"setitem"},
}


@pytest.mark.parametrize("name", USER_CASES)
def test_nothing_else_falls_back(name, engine):
    try:
        function, arguments = USER_CASES[name](20_000)
    except ModuleNotFoundError as error:
        pytest.skip(f"it needs {error.name}")
    assert {note.name for note in nd.explain(function, *arguments).fallbacks} == LEFT_TO_NUMPY.get(name, set())
