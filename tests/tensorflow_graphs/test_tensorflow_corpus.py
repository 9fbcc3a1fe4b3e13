"""The graphs that ND4J tests its own importer on, against TensorFlow's results."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from graph_defs import GraphDef, as_text, assert_matches, reloaded, with_constants_fed

import nd4jpy as nd

ARCHIVE = Path(__file__).resolve().parents[3] / "shared" / "tf-graphs" / "cases.zip"
pytestmark = pytest.mark.skipif(not ARCHIVE.is_file(), reason="the outside test data in ../shared is absent")


def case_names():
    if not ARCHIVE.is_file():
        return ["absent"]
    with zipfile.ZipFile(ARCHIVE) as archive:
        return [name.removesuffix("/model.pb") for name in archive.namelist() if name.endswith("/model.pb")]


@pytest.fixture(scope="module")
def archive():
    with zipfile.ZipFile(ARCHIVE) as opened:
        yield opened


def test_the_corpus_is_whole():
    assert len(case_names()) == 654


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize("name", case_names())
def test_case(name, archive, request):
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
