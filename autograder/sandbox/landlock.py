"""How much of Landlock works here. It is tried, since what a kernel reports may not be so."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from landlockpy import AccessFS, Ruleset, abi_version, fs_for_abi, net_for_abi, scope_for_abi

FIRST_WITH_MOVES = 2
FIRST_WITH_TRUNCATE = 3
FIRST_WITH_SIGNALS = 6


def working_version() -> int:
    """The newest version that can be enforced, or 0. Some RHEL 9 kernels say 6 and have 5."""
    try:
        reported = abi_version()
    except OSError:  # a container's own filter refuses the call
        return 0
    return next(filter(_works, range(reported, 0, -1)), 0)


def new_ruleset(version: int) -> Ruleset:
    """A ruleset that denies all that this version of Landlock can."""
    return Ruleset(
        handled_fs=fs_for_abi(version),
        handled_net=net_for_abi(version),
        scoped=scope_for_abi(version),
    )


def _works(version: int) -> bool:
    # Landlock binds only the thread that asks for it, and this thread then ends.
    with suppress(OSError), new_ruleset(version) as ruleset, ThreadPoolExecutor(1) as thread:
        ruleset.allow_path("/", AccessFS.READ_FILE)
        thread.submit(ruleset.restrict).result()
        return True
    return False
