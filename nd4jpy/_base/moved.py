"""The former names of modules that have moved. Pickles hold them, so a row is never removed.

A finder serves each as a module that reads its attributes from the present one. It is last in `sys.meta_path`, so only
an import that would otherwise fail reaches it.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import lazy


def _rows(old: str, new: str, names: str) -> dict[str, str]:
    return {f"nd4jpy.{old}{name}": f"nd4jpy.{new}{name}" for name in names.split()}


MOVED = {
    **_rows(
        "_ndarray.",
        "_ndarray.numpy_api.",
        """complexes dispatch elementwise flags lookups loops methods powers reductions selections shapes ufuncs
        forms forms.arguments forms.borders forms.calculus forms.choices forms.factories forms.gaps forms.joining
        forms.products forms.searching""",
    ),
    **_rows(
        "_ndarray.nd4j_",
        "_ndarray.indarray.",
        "access arguments arithmetic conditions formulas layout methods reductions",
    ),
    **_rows(
        "ops._",
        "ops._core.",
        "counterparts elementwise layout legacy op operands random reduction registry symbol",
    ),
    **_rows(
        "ops._",
        "ops._numbered.",
        """activations arithmetic broadcast conditions copies distances distributions dropout index_reductions logic
        maths reductions remainders scalar slice_transforms special trigonometry""",
    ),
    **_rows("ops._custom.", "ops._", "adapters"),
    **_rows("_samediff.", "_fuse.", "containers"),
    **{f"nd4jpy._samediff.{name}": "nd4jpy._autodiff.core" for name in ("parts", "snapshots", "tape")},
    **_rows(
        "_samediff.",
        "_autodiff.",
        """array_symbol calls composite conversions gradient lost_gradient retention tracer views
        numpy_calls numpy_calls.arranging numpy_calls.elementwise numpy_calls.linear_algebra numpy_calls.products
        numpy_calls.reducing numpy_calls.selecting numpy_calls.table""",
    ),
}


class _MovedModules:
    """The finder and the loader."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in MOVED:
            return None
        # A former package gets an empty path. On the present one's, its files would be run again under old names.
        is_package = any(other.startswith(f"{name}.") for other in MOVED)
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        present = lazy.load(MOVED[module.__name__])
        vars(module)["__getattr__"] = lambda name: getattr(present, name)


sys.meta_path.append(_MovedModules())
