"""What ND4J knows of a custom op before it is built: its hash and how many arguments it needs."""

from __future__ import annotations

import functools
from dataclasses import dataclass

_MASK = (1 << 64) - 1


@dataclass(frozen=True)
class CustomOpDescriptor:
    """What a custom op needs. The counts are minimums, and a negative one is not checked."""

    hash: int
    num_inputs: int
    num_outputs: int
    allows_inplace: bool
    num_t_args: int
    num_i_args: int


@functools.cache
def _byte_table() -> list[int]:
    table, state = [], 0x544B2FBACAAF1684
    for _ in range(256):
        for _ in range(31):
            state ^= state >> 7
            state ^= (state << 11) & _MASK
            state ^= state >> 10
        table.append(state)
    return table


def signed(value: int, bits: int) -> int:
    """The low `bits` of `value` in two's complement."""
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def name_hash(name: str) -> int:
    """The 64-bit hash by which ND4J finds a custom op."""
    table, state = _byte_table(), 0xBB40E64DA205B064
    for byte in name.encode("utf-16-le"):
        state = (state * 7664345821815920749 & _MASK) ^ table[byte]
    return signed(state, 64)
