"""Landlock's rules for which files a kernel can reach."""

import os
import resource
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil
from landlockpy import AccessFS, Ruleset

from autograder.sandbox.landlock import new_ruleset
from autograder.sandbox.readable_files import GONE

READ = AccessFS.READ_FILE | AccessFS.EXECUTE
WRITE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
OWN = (
    READ | WRITE | AccessFS.READ_DIR | AccessFS.REFER | AccessFS.MAKE_SYM | AccessFS.MAKE_FIFO
) | (AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR)


def build_ruleset(version: int, folder: Path | None, readable: dict[Path, bool]) -> Ruleset:
    """`folder` is the only one that may be written to."""
    ruleset = new_ruleset(version)
    for path, whole in readable.items():
        listing = AccessFS.READ_DIR if path.is_dir() else AccessFS.NONE
        with suppress(*GONE):
            ruleset.allow_path(path, listing | READ if whole else listing)
    ruleset.allow_path(os.devnull, AccessFS.READ_FILE | WRITE)
    if folder:
        ruleset.allow_path(folder, OWN)
    return ruleset


def hold_open(paths: Iterable[Path]) -> list[int]:
    """Descriptors for those paths that are on 9p, as WSL 2's /mnt/c is.

    A rule belongs to an inode, and 9p makes a new inode for a path whenever nobody has it open.
    """
    drives = [each.mountpoint for each in psutil.disk_partitions(all=True) if each.fstype == "9p"]
    fleeting = [path for path in paths if any(map(path.is_relative_to, drives))]
    if fleeting:
        ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, ceiling))
    return [os.open(path, os.O_PATH) for path in fleeting if path.exists()]
