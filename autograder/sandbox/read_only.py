"""The lockdown for a fork of the grader that works on a notebook's data. It may write nowhere."""

import os
from pathlib import Path

from autograder.sandbox import landlock, landlock_rules, linux, readable_files
from autograder.sandbox.messages import Setup
from autograder.sandbox.resource_limits import set_limits


class ReadOnlyLockdown:
    """It is prepared before the fork, which may then read the libraries and the current folder."""

    def __init__(self, setup: Setup, notebook_folder: Path) -> None:
        self._limits = setup.limits
        self._filter = None
        self._landlock = landlock.working_version() if setup.protection == "landlock" else 0
        if self._landlock:
            folder = notebook_folder.resolve()
            found = readable_files.readable(folder, [Path(s).resolve() for s in setup.secrets])
            # The checks are unpacked beside the notebook's folder, and may be on `sys.path`.
            self._readable = {p: found[p] for p in found if not p.is_relative_to(folder.parent)}
            self._readable[Path.cwd()] = True
        if setup.protection != "none":
            from autograder.sandbox.seccomp_filter import build_filter

            self._filter = build_filter(landlock_version=self._landlock, deny_signals=True)

    def enter(self, keep: int) -> None:
        """`keep` is the one descriptor that stays."""
        os.environ.clear()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in [int(path.name) for path in Path("/dev/fd").iterdir()]:
            if descriptor != keep:  # its number stays taken, as some object may yet close it
                os.dup2(nowhere, descriptor)
        set_limits(self._limits)
        if self._landlock:
            landlock_rules.hold_open(self._readable)
            with landlock_rules.build_ruleset(self._landlock, None, self._readable) as ruleset:
                ruleset.restrict()
        linux.die_with_parent()
        if self._filter:
            linux.drop_privileges()
            self._filter.load()
