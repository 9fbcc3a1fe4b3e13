import hazards
import pytest
from agreement import assert_same
from conftest import tuned

import nd4jpy as nd

CASES = [name for name in vars(hazards) if name.startswith("case_")]
SETTINGS = {
    "as shipped": {},
    "all queued": {"small_size": 0, "threads": 1},
    "odd tiles": {"small_size": 0, "threads": 3, "tile_bytes": 808, "block_size": 1000, "chunk_size": 5003,
                  "wide_columns": 400, "stream_bytes": 4096, "max_queued_ops": 37},
}


def outcome(function, inputs):
    try:
        return function(*inputs), None
    except Exception as error:
        return None, type(error)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("name", CASES)
def test_hazard_matches_numpy(name, settings):
    function, expected_inputs = getattr(hazards, name)()
    expected, expected_error = outcome(function, expected_inputs)
    function, inputs = getattr(hazards, name)()
    with tuned(**SETTINGS[settings]):
        actual, error = outcome(nd.fuse(function), inputs)
    assert (expected_error is not None) == name.endswith("_raises")
    assert error is expected_error
    assert_same(actual, expected, exact="strict" in name)
    assert_same(inputs, expected_inputs, path="inputs")
