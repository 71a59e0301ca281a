"""How much memory this process can have."""

import math
import os
from functools import cache
from pathlib import Path, PurePosixPath

# Where Linux mounts each version of control groups, by the controller that
# /proc/self/cgroup names, and the file in which a group keeps its limit.
_LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


@cache
def physical_memory() -> float:
    """Return the bytes of the machine's memory, or a container's limit if it is less.

    There is no limit on Windows, which refuses an array that it cannot back.
    """
    if not hasattr(os, "sysconf"):
        return math.inf
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(machine, container_limit(Path("/")))


def container_limit(root: Path) -> float:
    """Return the lowest memory limit of our control group and of those above it."""
    limits = [math.inf]
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            mount, name = _LIMIT_FILES[controller]
            group = PurePosixPath(path.lstrip("/"))
            # Inside a container, the mount itself is often the group.
            texts = [_read(root / mount / p / name) for p in (group, *group.parents)]
            limits += [int(text) for text in texts if text.isdigit()]  # or "max"
    return min(limits)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
