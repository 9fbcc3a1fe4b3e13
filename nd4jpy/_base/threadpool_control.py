"""Registers the thread pool with threadpoolctl, without importing it.

threadpoolctl has no entry points, and importing it takes longer than importing nd4jpy. So if it is not loaded yet,
a finder waits in `sys.meta_path` for whoever imports it.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import VERSION

_NAME = "threadpoolctl"


def register_pool(get_threads: Callable[[], int], set_threads: Callable[[int], None]) -> None:
    """Let threadpoolctl read and set the number of threads, now or once it is imported."""

    def register(threadpoolctl: Any) -> None:
        if not hasattr(threadpoolctl, "register"):  # before version 3.2
            return

        class Nd4jpyController(threadpoolctl.LibController):
            user_api = internal_api = "nd4jpy"
            filename_prefixes = ("thread_pool.",)
            check_symbols = ("PyInit_thread_pool",)

            def get_num_threads(self) -> int:
                return get_threads()

            def set_num_threads(self, num_threads: int) -> None:
                set_threads(num_threads)

            def get_version(self) -> str:
                return VERSION

        threadpoolctl.register(Nd4jpyController)

    if _NAME in sys.modules:
        register(sys.modules[_NAME])
    else:
        sys.meta_path.insert(0, _Watcher(register))


class _Watcher:
    """Finds threadpoolctl as the other finders would, and leaves once it has been loaded."""

    def __init__(self, loaded: Callable[[ModuleType], None]) -> None:
        self._loaded = loaded

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name == _NAME:
            for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
                if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)) is not None:
                    spec.loader = _Loader(spec.loader, self._finish)  # type: ignore[assignment]
                    return spec
        return None

    def _finish(self, module: ModuleType) -> None:
        if self in sys.meta_path:
            # A new list, since another thread's import may be walking the old one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        self._loaded(module)


class _Loader:
    """Another loader, with a call after the module has run."""

    def __init__(self, loader: Any, loaded: Callable[[ModuleType], None]) -> None:
        self._loader, self._loaded = loader, loaded

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._loaded(module)
