"""The addresses of one SIMD level's elementwise kernels, indexed by family, opNum and signature."""

from types import ModuleType


class Kernels:
    """What a compiled `elementwise` module holds.

    Each is a `Kernel` of abi.pxd. A predicate writes bytes, and an output may be exactly one of the inputs.
    """

    def __init__(self, module: ModuleType) -> None:
        self._addresses: list[int] = module.addresses
        self._rows: dict[str, str] = dict([line.split("|") for line in module.kernel_table.splitlines()])

    def of(self, family: str, op_num: int) -> dict[str, int]:
        """An op's addresses by signature. Reading every op's at once would be a tenth of the time of our import."""
        items = [item.split(":") for item in self._rows.get(f"{family} {op_num}", "").split()]
        return {signature: self._addresses[int(position)] for signature, position in items}
