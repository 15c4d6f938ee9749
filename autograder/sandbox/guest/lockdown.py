"""What is taken from a kernel before any student code runs. It is prepared once, in the parent."""

import os
import resource
import sys
import tempfile
from pathlib import Path

import psutil

from autograder.sandbox.guest import filesystem, linux
from autograder.sandbox.guest.signals import SignalRelay
from autograder.sandbox.limits import MB
from autograder.sandbox.messages import Setup

OPEN_FILES = 512
FIRST_FREE_USER = 60_000
FREE_USERS = 4_000


class Lockdown:
    def __init__(self, setup: Setup, folder: Path) -> None:
        self._limits = setup.limits
        self._folder = folder
        self._ruleset = self._user = self._filter = None
        self.relay: SignalRelay | None = None
        if setup.protection == "none":
            return
        from autograder.sandbox.guest.syscalls import build_filter

        secrets = [Path(secret).resolve() for secret in setup.secrets]
        if setup.protection == "landlock":
            self._ruleset = filesystem.landlock_rules(folder, secrets)
            if not self._ruleset.scoped:
                self.relay = SignalRelay()
        else:
            self._user = FIRST_FREE_USER + os.getpid() % FREE_USERS
            filesystem.close_to_others(folder, secrets, self._user)
        version = self._ruleset.abi_version if self._ruleset else 0
        self._filter = build_filter(landlock_version=version, deny_signals=bool(self.relay))

    def enter(self) -> None:
        for name in ("HOME", "TMPDIR"):
            os.environ[name] = str(self._folder)
        tempfile.tempdir = None
        sys.path.append(str(self._folder))
        sys.dont_write_bytecode = True
        self._limit_resources()
        if self._user:
            os.setgroups([])
            os.setgid(self._user)
            os.setuid(self._user)
        if self._ruleset:
            self._ruleset.restrict()
            self._ruleset.close()
        linux.die_with_parent()
        linux.adopt_orphans()
        if self.relay:
            self.relay.stand_in_for_kill()
        if self._filter:
            linux.drop_privileges()
            self._filter.load()

    def _limit_resources(self) -> None:
        in_use = psutil.Process().memory_info().vms
        for kind, limit in (
            (resource.RLIMIT_AS, in_use + self._limits.memory_mb * MB),
            # A little over, so that the watch outside sees the folder's limit passed.
            (resource.RLIMIT_FSIZE, (self._limits.disk_mb + 1) * MB),
            (resource.RLIMIT_NOFILE, OPEN_FILES),
            (resource.RLIMIT_CORE, 0),
        ):
            ceiling = resource.getrlimit(kind)[1]
            allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
            resource.setrlimit(kind, (allowed, allowed))
