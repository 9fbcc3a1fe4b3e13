"""Optional dependencies."""

from types import ModuleType

from . import lazy


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional module, or say how to install it."""
    try:
        return lazy.load(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs the {error.name or module!r} package: run `pip install \".[{extra}]\"` in the nd4jpy clone"
        ) from error
