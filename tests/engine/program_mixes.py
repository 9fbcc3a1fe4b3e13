"""How often each kind of step is drawn, and the tunings under which random programs run."""

import os

from conftest import TINY

LONG_RUN = int(os.environ.get("ND4JPY_RANDOM_STEPS", "0"))

ARITHMETIC = ["binary"] * 8 + ["unary"] * 3 + ["select", "select", "rounded", "cast", "create"]
ROWS = ARITHMETIC + ["reduce"] * 9 + ["scan", "scan", "view", "reshape", "stencil", "stencil"]
VIEWS = ARITHMETIC + ["view"] * 5 + ["reshape"] * 3 + ["rearrange", "rearrange", "reduce", "reduce", "matmul"]
VIEWS += ["stencil"] * 4
WRITES = ARITHMETIC + ["assign", "update"] * 6 + ["view", "view", "mask", "mask", "reshape", "reduce", "scan"]
WRITES += ["overwrite"] * 4 + ["matmul"] * 3
SHARING = WRITES + ["share"] * 6 + ["scribble", "tangle"] * 3 + ["batch", "batch", "read"]
EVERYTHING = ROWS + VIEWS + WRITES + ["mask", "matmul", "mistake", "mistake", "read", "read", "share", "batch"]


def random_tuning(random):
    """Mostly the tiny sizes, each sometimes changed so that they do not always divide each other in the same way."""
    changes = {"small_size": [30, 200], "tile_bytes": [128, 512], "min_run": [2, 16], "block_size": [5, 64, 300],
               "chunk_size": [7, 100, 2000], "wide_columns": [4, 64], "max_row_size": [8, 400, 5000],
               "stream_bytes": [1 << 20], "large_bytes": [1 << 20], "sweep_size": [20],
               "max_queued_ops": [5, 23], "max_retained_bytes": [2000]}  # fmt: skip
    chosen = {name: random.choice(values) for name, values in changes.items() if random.random() < 0.2}
    return TINY | chosen | {"threads": random.choice([1, 2, 3])}


def new_program(random, writer):
    """A writer and its tuning. A few programs have large arrays and the real tuning."""
    return (writer(random, scale=300), {"threads": 3}) if random.random() < 0.005 else (
        writer(random), random_tuning(random))  # fmt: skip
