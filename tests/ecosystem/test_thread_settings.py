import math
import os

import pytest
from fresh_python import python

import nd4jpy as nd
from nd4jpy._base import machine

linux = pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"OMP_NUM_THREADS": "64"}, 8),
        ({"OMP_NUM_THREADS": "many"}, 8),
        ({"OMP_NUM_THREADS": "1", "ND4JPY_NUM_THREADS": "12"}, 12),
    ],
)
def test_the_default_on_eight_cores(variables, expected):
    code = (
        "import os, nd4jpy as nd\n"
        "os.sched_getaffinity = lambda pid: range(8)\n"
        "nd._base.machine.cgroup_quota = lambda: float('inf')\n"
        "print(nd.get_num_threads())"
    )
    assert int(python("-c", code, **variables)) == expected


@linux
def test_affinity_counts_and_counts_again_after_a_fork():
    code = (
        "import os, nd4jpy as nd\n"
        "print(nd.get_num_threads(), flush=True)\n"
        "if os.fork() == 0:\n"
        "    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "    print(nd.get_num_threads())\n"
        "else:\n"
        "    os.wait()"
    )
    assert list(map(int, python("-c", code).split())) == [machine.usable_cores(), 1]


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {}, math.inf),
        ("0::/", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "200000 100000", "c/cpu.max": "1 100000"}, 2),
        ("0::/a:b", {"a:b/cpu.max": "50000 100000"}, 0.5),
        ("0::/seen/from/the/host", {"cpu.max": "300000 100000"}, 3),
        ("4:cpu,cpuacct:/job\n3:memory:/other", version_1("cpu,cpuacct/job", 250000), 2.5),
        ("4:cpuacct,cpu:/docker/1f", version_1("cpu", 200000), 2),
        ("4:cpuacct,cpu:/job", version_1("cpu,cpuacct/job", 150000), 1.5),
        ("4:cpu,cpuacct:/job", version_1("cpuacct,cpu/job", 150000), 1.5),
        ("4:cpuacct,cpu:/job", version_1("cpu/job", 150000), 1.5),
        ("4:cpuset:/job\n3:cpu:/", version_1("cpu/job", 150000), math.inf),
        ("4:cpu:/", version_1("cpu", -1), math.inf),
        ("nonsense", {"cpu.max": "1 0"}, math.inf),
    ],
)
def test_cgroup_quotas(tmp_path, membership, files, expected):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine.cgroup_quota(str(tmp_path), str(tmp_path / "membership")) == expected


@pytest.mark.parametrize(("quota", "expected"), [(0.1, 1), (2.5, 3), (100, 8)])
def test_a_quota_is_rounded_up_to_whole_cores(monkeypatch, quota, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8), raising=False)
    monkeypatch.setattr(machine, "cgroup_quota", lambda: quota)
    assert machine.usable_cores() == expected


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (5000, ValueError), (2.0, TypeError), (True, TypeError)])
def test_a_wrong_count_is_refused(count, error):
    with pytest.raises(error, match="number of threads"):
        nd.set_num_threads(count)


def test_a_wrong_variable_is_refused():
    with pytest.raises(AssertionError, match="ND4JPY_NUM_THREADS='0' is not a whole number"):
        python("-c", "import nd4jpy", ND4JPY_NUM_THREADS="0")


LIMITED = """
import os, sys, numpy as np
started = lambda before=len(os.listdir("/proc/self/task")): len(os.listdir("/proc/self/task")) - before
[pool] = [each for each in threadpoolctl.threadpool_info() if each["user_api"] == "nd4jpy"]
assert (pool["num_threads"], pool["version"]) == (3, nd.__version__)
with threadpoolctl.threadpool_limits(1):
    nd.fuse(np.tanh)(np.ones(2_000_000))
    assert (nd.get_num_threads(), started()) == (1, 0)
with threadpoolctl.threadpool_limits(1, user_api="blas"):
    nd.fuse(np.tanh)(np.ones(2_000_000))
    assert (nd.get_num_threads(), started()) == (3, 2)
assert "threadpool_control" not in repr([*sys.meta_path, threadpoolctl.__loader__, threadpoolctl.__spec__.loader])
"""


@linux
@pytest.mark.parametrize(
    "imports",
    [
        "import threadpoolctl, nd4jpy as nd",
        "import sys, nd4jpy as nd; assert 'threadpoolctl' not in sys.modules; import threadpoolctl",
        "import importlib.util, nd4jpy as nd; assert importlib.util.find_spec('threadpoolctl'); import threadpoolctl",
    ],
    ids=["first", "second", "looked up first"],
)
def test_threadpoolctl_sees_and_limits_the_pool(imports):
    pytest.importorskip("threadpoolctl")
    python("-c", imports + LIMITED, ND4JPY_NUM_THREADS="3", OPENBLAS_NUM_THREADS="1")


@pytest.mark.parametrize(("setting", "expected"), [("", 3), ("nd.set_num_threads(8)", 8)])
def test_the_end_of_a_threadpoolctl_limit_leaves_a_default_a_default(setting, expected):
    pytest.importorskip("threadpoolctl")
    code = (
        "import os, threadpoolctl, nd4jpy as nd\n"
        "os.sched_getaffinity = lambda pid: range(8)\n"
        f"nd._base.machine.cgroup_quota = lambda: float('inf')\n{setting}\n"
        "with threadpoolctl.threadpool_limits(1): pass\n"
        "os.sched_getaffinity = lambda pid: range(3)\n"
        "os.wait() if os.fork() else print(nd.get_num_threads())"
    )
    assert int(python("-c", code)) == expected
