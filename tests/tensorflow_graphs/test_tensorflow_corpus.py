"""The graphs that ND4J tests its own importer on, against TensorFlow's results."""

import contextlib
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from graph_defs import GraphDef, as_text, assert_matches, reloaded, with_constants_fed

import nd4jpy as nd

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "tf-graphs"
COUNTS = {"cases.zip": 654, "more-cases.zip": 213}
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the outside test data in ../shared is absent")


def case_names(file):
    if not FOLDER.is_dir():
        return ["absent"]
    with zipfile.ZipFile(FOLDER / file) as archive:
        return [name.removesuffix("/model.pb") for name in archive.namelist() if name.endswith("/model.pb")]


@pytest.fixture(scope="module")
def archives():
    with contextlib.ExitStack() as stack:
        yield {file: stack.enter_context(zipfile.ZipFile(FOLDER / file)) for file in COUNTS}


def test_the_corpus_is_whole():
    assert {file: len(case_names(file)) for file in COUNTS} == COUNTS


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize(("file", "name"), [(file, name) for file in COUNTS for name in case_names(file)])
def test_case(file, name, archives, request):
    archive = archives[file]
    model = archive.read(f"{name}/model.pb")
    feeds, expected = (dict(np.load(io.BytesIO(archive.read(f"{name}/{part}.npz")))) for part in ("inputs", "outputs"))

    def check(sd, constants=()):
        found = sd.output({**feeds, **dict(constants)}, list(expected))
        for tensor, value in expected.items():
            assert_matches(found[tensor], value, sd[tensor])

    check(nd.SameDiff.from_tensorflow(model))
    request.getfixturevalue("engine")
    graph = GraphDef.FromString(model)
    check(reloaded(nd.SameDiff.from_tensorflow(as_text(graph).encode())))
    for kinds, shapes in (("f", "known"), ("biuf", "known"), ("biuf", "unknown")):
        fed, constants = with_constants_fed(graph, kinds, shapes)
        check(nd.SameDiff.from_tensorflow(fed), constants)
