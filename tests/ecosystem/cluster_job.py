"""A job on two worker processes, one of which dies in the middle of a fused call. Prints what happened as JSON.

It is a script so that its function belongs to `__main__`, and because a cluster changes its client's environment.
"""

import json
import os
import signal
import sys
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from scipy.stats import zscore

import nd4jpy as nd
from nd4jpy._base.machine import usable_cores


@nd.fuse
def density(x, marker, block_id=None):
    result = np.exp(-x * x / 2) / np.sqrt(2 * np.pi)
    if block_id == (9,) and not marker.exists():
        marker.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return result


def library_call(x):
    """Whether SciPy's own code, fused in this worker, made passes and gave its plain answer."""
    before = passes()
    scores = nd.fuse(zscore)(x)
    return passes() > before and np.allclose(scores, zscore(x), 1e-12, 1e-12)


def passes():
    from nd4jpy._executioner import counters

    return counters.passes


if __name__ == "__main__":
    marker = Path(sys.argv[1], "killed")
    x = da.linspace(-5, 5, 1_600_000, chunks=100_000)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": sys.argv[1]}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health endpoint would take port 8787
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        report = {"workers": list(client.run(os.getpid).values())}
        report["worker threads"] = list(client.run(nd.get_num_threads).values())
        result = x.map_blocks(density, marker, meta=np.empty(0)).compute()
        client.wait_for_workers(2)
        report["passes"] = sum(client.run(passes).values())
        report["library call"] = client.submit(library_call, x.blocks[0].compute()).result()
    expected = density.__wrapped__(x.compute(scheduler="synchronous"), marker)
    report["error"] = np.abs(result / expected - 1).max()
    report["killed"] = int(marker.read_text())
    print(json.dumps(report | {"client threads": nd.get_num_threads(), "usable cores": usable_cores()}))
