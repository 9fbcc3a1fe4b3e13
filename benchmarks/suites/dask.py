"""The same Dask job with and without nd4jpy: the total value of a portfolio of options, by Black-Scholes."""

import functools
import importlib.util
from typing import Any

import numpy as np

import nd4jpy as nd

from ..cases.workloads import black_scholes, inputs
from ..options import Options, choose
from ..report import Table
from ..timing import check_close, compare, in_own_process, progress

SIZE = 32_000_000
_BLOCKS = 16


def _measure(scheduler: str, size: int, seconds: float) -> dict[str, Any]:
    from distributed import Client

    progress(f"dask: {scheduler}")
    cores = nd.get_num_threads()
    if scheduler == "threads":
        return _compare_jobs(size, seconds, num_workers=cores)
    options = {"dashboard_address": None, "env": {"ND4JPY_NUM_THREADS": "1"}}  # --threads sets that for all children
    with Client(n_workers=cores, threads_per_worker=1, host="127.0.0.1", **options):
        return _compare_jobs(size, seconds)


def _compare_jobs(size: int, seconds: float, **scheduling: Any) -> dict[str, float]:
    import dask
    import dask.array as da

    length = max(1, size // _BLOCKS)
    blocks = [dask.delayed(inputs, nout=3)("black_scholes", "float64", length, seed) for seed in range(_BLOCKS)]
    columns = zip(*blocks, strict=True)
    arrays = dask.persist(*(da.concatenate([da.from_delayed(b, (length,), float) for b in each]) for each in columns))
    price = functools.partial(black_scholes, np)
    jobs = {
        "Dask arrays": price(*arrays),
        "NumPy blocks": da.map_blocks(price, *arrays, dtype=float),
        "fused blocks": da.map_blocks(nd.fuse(price), *arrays, dtype=float),
    }
    calls = {name: functools.partial(job.sum().compute, **scheduling) for name, job in jobs.items()}
    check_close(calls["fused blocks"](), calls["NumPy blocks"](), "fused blocks")
    times = compare(calls, seconds)
    speed_up = min(times["Dask arrays"], times["NumPy blocks"]) / times["fused blocks"]
    return {f"{name}, ms": time * 1e3 for name, time in times.items()} | {"speed-up": speed_up}


def run(options: Options) -> list[Table]:
    """One row for Dask's threads and one for a cluster of single-threaded processes."""
    if importlib.util.find_spec("distributed") is None:
        progress("dask: skipped, since it needs the `dask` extra")
        return []
    size = options.size or SIZE
    rows = [
        {"scheduler": scheduler, **in_own_process(_measure, scheduler, size, options.seconds)}
        for scheduler in choose(options.rows, ["threads", "processes"], "row")
    ]
    note = "The inputs are in the workers' memory. The speed-up is over the faster of the two jobs without nd4jpy."
    return [Table(f"Black-Scholes on {size:,} float64 options in {_BLOCKS} blocks", rows, [note])]
