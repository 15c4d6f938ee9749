"""The limits on memory and files that Linux itself holds each of a kernel's processes to.

`host.watch_usage` watches the time, and what all of its processes use together.
"""

import resource

import psutil

from autograder.model.limits import MB, Limits

OPEN_FILES = 512


def set_limits(limits: Limits) -> None:
    in_use = psutil.Process().memory_info().vms
    for kind, limit in (
        (resource.RLIMIT_AS, in_use + limits.memory_mb * MB),
        # A little over, so that the watch outside sees the folder's limit passed.
        (resource.RLIMIT_FSIZE, (limits.disk_mb + 1) * MB),
        (resource.RLIMIT_NOFILE, OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ):
        ceiling = resource.getrlimit(kind)[1]
        allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (allowed, allowed))
