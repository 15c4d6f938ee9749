"""How many workers this machine has room for. Only this module reads control groups."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from autograder.model.limits import MB

WORKER_MB = 1024  # a worker, and an ordinary notebook in it
CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
NO_LIMIT = 2**60  # the first version of control groups writes "no limit" as a huge number


def default_size(cgroups: Path = CGROUPS, membership: Path = MEMBERSHIP) -> int:
    """One worker for each core that we may use, as far as the memory that we may use goes."""
    cores = [len(os.sched_getaffinity(0))]
    for folder in _control_groups(cgroups, membership):
        quota = _numbers(folder / "cpu.max")
        quota += _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        if len(quota) == 2:
            cores.append(math.ceil(quota[0] / quota[1]))
    memory = min([psutil.virtual_memory().available // MB, *memory_limits_mb(cgroups, membership)])
    return max(1, min(*cores, memory // WORKER_MB))


def memory_limits_mb(cgroups: Path = CGROUPS, membership: Path = MEMBERSHIP) -> list[int]:
    """Every limit that a container or a batch system has set on this process."""
    return [
        limit // MB
        for folder in _control_groups(cgroups, membership)
        for name in ("memory.max", "memory.limit_in_bytes")
        for limit in _numbers(folder / name)
        if limit < NO_LIMIT
    ]


def _control_groups(cgroups: Path, membership: Path) -> Iterator[Path]:
    """Ours and those above it, as a limit may be set on any: Slurm sets it on the job."""
    yield from (cgroups, cgroups / "memory")  # a container's own, where it lists no membership
    with suppress(OSError):
        for line in membership.read_text("utf-8").splitlines():
            _, controllers, path = line.split(":", 2)
            for group in (Path(path), *Path(path).parents):
                yield cgroups / controllers / group.relative_to("/")


def _numbers(path: Path) -> list[int]:
    """No limit is written as "max" or -1."""
    with suppress(OSError):
        return [int(word) for word in path.read_text("utf-8").split() if word.isdigit()]
    return []
