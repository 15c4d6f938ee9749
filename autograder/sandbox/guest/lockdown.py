"""What is taken from a kernel before any student code runs. It is prepared once, in the parent."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from autograder.sandbox import file_permissions, landlock, landlock_rules, linux, readable_files
from autograder.sandbox.guest.private_root import PrivateRoot
from autograder.sandbox.guest.rename_by_copy import stand_in_for_moves
from autograder.sandbox.guest.signal_relay import SignalRelay
from autograder.sandbox.messages import SandboxError, Setup
from autograder.sandbox.resource_limits import set_limits

FIRST_FREE_USER = 60_000
FREE_USERS = 4_000


class Lockdown:
    def __init__(self, setup: Setup, folder: Path) -> None:
        self._limits = setup.limits
        self._folder = folder
        self._filter = None
        self._landlock = self._user = 0
        self._held: list[int] = []
        self._close_files: Callable[[], None] = lambda: None
        self.relay: SignalRelay | None = None
        if setup.protection == "none":
            return
        from autograder.sandbox.seccomp_filter import build_filter

        secrets = [Path(secret).resolve() for secret in setup.secrets]
        readable = readable_files.readable(folder.resolve(), secrets)
        if setup.protection == "landlock":
            self._use_landlock(readable)
        else:
            self._do_without_landlock(readable, secrets)
        self._filter = build_filter(landlock_version=self._landlock, deny_signals=bool(self.relay))

    def _use_landlock(self, readable: dict[Path, bool]) -> None:
        self._landlock = landlock.working_version()
        if not self._landlock:
            raise SandboxError("Landlock does not work here.")
        if self._landlock < landlock.FIRST_WITH_SIGNALS:
            self.relay = SignalRelay()
        self._held = landlock_rules.hold_open([*readable, self._folder.resolve()])
        ruleset = landlock_rules.build_ruleset(self._landlock, self._folder, readable)

        def restrict() -> None:
            with ruleset:
                ruleset.restrict()

        self._close_files = restrict
        self._readable = readable

    def _do_without_landlock(self, readable: dict[Path, bool], secrets: list[Path]) -> None:
        root = PrivateRoot(self._folder, readable, secrets)
        is_root = os.geteuid() == 0
        if is_root and linux.works(root.enter_as_root):
            self._close_files = root.enter_as_root
        elif linux.works(root.enter_as_oneself):
            self._close_files = root.enter_as_oneself
            self.relay = SignalRelay()
            return
        elif is_root:
            self._folder.parent.chmod(0o711)
            file_permissions.require_closed(self._folder.resolve(), secrets)
        else:
            raise SandboxError(
                "this machine has no Landlock, and does not allow the mounts that stand in for it. "
                "Grade on another machine, or as root."
            )
        self._user = FIRST_FREE_USER + os.getpid() % FREE_USERS
        os.chown(self._folder, self._user, self._user)

    def enter_as_template(self) -> None:
        """As `enter`, which `leave_template` completes in each fork. It needs Landlock."""
        from autograder.sandbox.seccomp_filter import build_filter, group_filter

        self._inner_rules = landlock_rules.build_ruleset(
            self._landlock, self._folder, self._readable
        )
        self._inner_filter = group_filter()
        self._filter = build_filter(
            landlock_version=self._landlock, deny_signals=bool(self.relay), for_template=True
        )
        self.enter()

    def leave_template(self) -> None:
        """The same rules once more make a domain inside the template's, which cannot reach out."""
        with self._inner_rules:
            self._inner_rules.restrict()
        linux.die_with_parent()
        linux.adopt_orphans()
        self._inner_filter.load()

    def enter(self) -> None:
        for name in ("HOME", "TMPDIR"):
            os.environ[name] = str(self._folder)
        tempfile.tempdir = None
        sys.path.append(str(self._folder))
        sys.dont_write_bytecode = True
        for descriptor in self._held:  # the parent goes on holding them
            os.close(descriptor)
        set_limits(self._limits)
        self._close_files()
        if self._user:
            os.setgroups([])
            os.setgid(self._user)
            os.setuid(self._user)
        if 0 < self._landlock < landlock.FIRST_WITH_MOVES:
            stand_in_for_moves(self._folder.resolve())
        linux.die_with_parent()
        linux.adopt_orphans()
        if self.relay:
            self.relay.stand_in_for_kill()
        if self._filter:
            linux.drop_privileges()
            self._filter.load()
