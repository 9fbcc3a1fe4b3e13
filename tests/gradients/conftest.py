import pytest


@pytest.fixture(params=["small", "engine"])
def either_path(request):
    """Small arrays skip the queue, unless the `engine` fixture sends them through it."""
    if request.param == "engine":
        request.getfixturevalue("engine")
