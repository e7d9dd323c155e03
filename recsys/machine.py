"""What this process may use of the machine, a container's limits included."""

import math
import os
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def thread_count(wanted: int = 0) -> int:
    """`wanted`, or when that is 0 the cores that this process may keep busy."""
    if wanted:
        return wanted
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for quota in _limits("", "cpu.max"), _limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
        limits += [math.ceil(share / period) for share, period in quota]
    return min(limits)


def memory_limit() -> int:
    """Bytes of memory that this process may use."""
    import psutil

    limits = _limits("", "memory.max") + _limits("memory", "memory.limit_in_bytes")
    return min([int(psutil.virtual_memory().total), *(limit for (limit,) in limits)])


def peak_memory() -> int:
    """The most bytes that this process has held at once."""
    import psutil

    if psutil.WINDOWS:
        return int(psutil.Process().memory_info().peak_wset)
    if psutil.LINUX:  # where getrusage would include the peak of the parent process
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) << 10
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


def _limits(controller: str, *names: str) -> list[list[int]]:
    """The numbers in these files, for each control group above this process that sets them.

    Version 1 has a tree for each controller. Version 2 has one tree, whose controller is "".
    """
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    own = Path()
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            own = Path(path.lstrip("/"))
    # A container sees its own group as the root, so any tail of the path may be the one there is.
    tails = [Path(*own.parts[start:]) for start in range(len(own.parts) + 1)]
    root = CGROUP / controller
    own = next((tail for tail in tails if (root / tail).is_dir()), Path())
    found = []
    for group in own, *own.parents:
        try:
            words = " ".join((root / group / name).read_text() for name in names).split()
        except OSError:
            continue
        if all(word.isdigit() for word in words):
            found.append([int(word) for word in words])
    return found
