"""ND4J's table and recorded results, and the comparisons that the tests of ops share."""

import csv
import json
import math
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent.parent / "data"
with open(DATA / "legacy-ops.tsv", encoding="utf-8") as table:
    ROWS = [{**row, "op_num": int(row["op_num"])} for row in csv.DictReader(table, delimiter="\t")]
RECORDED = json.loads((DATA / "legacy-values.json").read_text())["cases"]


def slices_of(array, dimensions):
    """The slices that span `dimensions`, as the last axis."""
    within = range(array.ndim) if dimensions is None else sorted(axis % array.ndim for axis in dimensions)
    between = [axis for axis in range(array.ndim) if axis not in within]
    sizes = [array.shape[axis] for axis in between]
    return array.transpose(*between, *within).reshape(*sizes, math.prod(array.shape[axis] for axis in within))


def reduce_slices(definition, arrays, dimensions, extras):
    parts = [slices_of(array.astype(float), dimensions) for array in arrays]
    shape = parts[0].shape[:-1]
    return np.reshape([definition(*(part[place] for part in parts), *extras) for place in np.ndindex(shape)], shape)


def assert_close(actual, expected, dtype=np.float64):
    actual, expected = np.asarray(actual), np.asarray(expected, float)
    tolerance = 1e-12 if dtype == np.float64 else 2e-5
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
