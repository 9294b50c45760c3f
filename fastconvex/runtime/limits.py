"""The process's limits on cores and memory. The package imports this before any other library."""

import os
import sys
from functools import cache

# Read once, as OpenMP does, since starting a local Dask cluster sets it to 1 in the client's process too.
OMP_NUM_THREADS = os.environ.get("OMP_NUM_THREADS", "")


def heed_memory_cap() -> None:
    """Ask Arrow to use malloc if `ulimit -d` or `ulimit -v` is in force.

    Arrow's default allocator reserves 1 GiB at a time, which those limits count as used. Arrow reads the
    setting when it is imported.
    """
    if sys.platform == "win32":  # it has no such limits
        return
    import resource

    limits = map(resource.getrlimit, (resource.RLIMIT_DATA, resource.RLIMIT_AS))
    if any(soft != resource.RLIM_INFINITY for soft, _ in limits):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def usable_cores() -> int:
    """The least of the CPU affinity, a container's CPU quota and OMP_NUM_THREADS."""
    return _within_limits(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None)


@cache
def _within_limits(_affinity: int | None) -> int:
    """joblib reads the quota from files, so it is asked again only when the affinity has changed."""
    from joblib import cpu_count

    outermost = OMP_NUM_THREADS.split(",")[0].strip()  # it may list a number for each level of nesting
    asked = int(outermost) if outermost.isdecimal() else 0
    return min(cpu_count(), asked) if asked else cpu_count()


heed_memory_cap()  # scikit-learn may import Arrow before any file is read
