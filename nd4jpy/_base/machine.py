"""How many cores and how much memory this process may really use."""

import math
import os

_CGROUP_ROOT = "/sys/fs/cgroup"


def physical_memory() -> int:
    """The machine's memory in bytes."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def usable_cores() -> int:
    """The cores that CPU affinity allows, limited by any cgroup quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min(cores, cgroup_quota())))


def cgroup_quota(root: str = _CGROUP_ROOT, membership: str = "/proc/self/cgroup") -> float:
    """The tightest CPU quota on this process's cgroup and its ancestors, in cores; infinite if there is none."""
    # Version 1 mounts several controllers together, and the folder need not list them in the membership's order.
    mounts = [name for name in (os.listdir(root) if os.access(root, os.R_OK) else ()) if "cpu" in name.split(",")]
    folders = {root, *(os.path.join(root, mount) for mount in mounts)}
    for line in _read(membership).splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        parts = [part for part in path.split("/") if part]
        for mount in mounts if "cpu" in controllers.split(",") else [] if controllers else [""]:
            folders.update(os.path.join(root, mount, *parts[:depth]) for depth in range(len(parts) + 1))
    return min(map(_quota_in, folders))


def _quota_in(folder: str) -> float:
    version_2 = _read(os.path.join(folder, "cpu.max")).split()
    version_1 = [_read(os.path.join(folder, name)).strip() for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    for fields in (version_2, version_1):
        if len(fields) == 2 and all(field.isdecimal() and int(field) > 0 for field in fields):
            return int(fields[0]) / int(fields[1])
    return math.inf


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
