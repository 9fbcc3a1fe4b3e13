"""Every name that a graph saved by release 0.1.0 can hold still resolves, and takes the same arguments."""

import pytest

pytest.importorskip("onnx")
pytest.importorskip("tensorboard")

from graph_names import accepts, current_names, parameters_of, read_names  # noqa: E402

FROZEN = read_names()


@pytest.mark.parametrize("kind", sorted({kind for kind, _ in FROZEN}))
def test_saved_names_keep_their_parameters(kind):
    current, frozen = current_names(), {key: old for key, old in FROZEN.items() if key[0] == kind}
    assert [key for key in frozen if key not in current] == []
    assert {key: (old, current[key]) for key, old in frozen.items() if not accepts(current[key], old)} == {}


@pytest.mark.parametrize(
    ("new", "is_accepted"),
    [
        (lambda a, axis=None, out=None, *, keepdims=False, where=True: 0, True),
        (lambda a, axis=None, keepdims=False: 0, True),
        (lambda x, axis=None, *, keepdims=False: 0, False),
        (lambda a, axis=0, *, keepdims=False: 0, False),
        (lambda a, out=None, axis=None, *, keepdims=False: 0, False),
        (lambda a, axis=None: 0, False),
        (lambda a, axis=None, *, keepdims=False, where: 0, False),
    ],
)
def test_only_optional_parameters_may_be_added(new, is_accepted):
    assert accepts(parameters_of(new), parameters_of(lambda a, axis=None, *, keepdims=False: 0)) is is_accepted
