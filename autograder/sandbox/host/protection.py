"""Which kind of sandbox this machine can give."""

import os
import sys
from pathlib import Path

from autograder.model.errors import WrongCall
from autograder.sandbox.start_options import Protection


def landlock_version() -> int:
    """0 where there is none that works."""
    if sys.platform != "linux":
        return 0
    from autograder.sandbox.landlock import working_version

    return working_version()


def has_libseccomp() -> bool:
    from ctypes.util import find_library

    return sys.platform == "linux" and find_library("seccomp") is not None


def has_private_mounts() -> bool:
    """Whether a process may have a view of the files that no other process shares."""
    from autograder.sandbox import linux

    def without_privilege() -> None:
        linux.own_users_and_mounts()
        linux.make_read_only(Path("/"))

    return linux.works(linux.own_mounts) or linux.works(without_privilege)


def choose(*, no_sandbox: bool = False, optional: bool = True) -> Protection:
    """`optional` says whether the command has --no-sandbox."""
    way_out = ", or pass --no-sandbox if you trust every notebook." if optional else "."
    if sys.platform != "linux":
        raise WrongCall(
            "Running notebooks needs Linux, whose kernel provides the sandbox and the limits. "
            "Run this command in WSL 2 on Windows, or on a Linux virtual machine or server. "
            "What works here: `review`, `export`, pytest on the solution, and "
            "`grade --scheduler` with Linux workers."
        )
    if no_sandbox:
        return "none"
    if not has_libseccomp():
        raise WrongCall(
            "The sandbox needs libseccomp. Install it (Debian and Ubuntu: libseccomp2)" + way_out
        )
    if landlock_version():
        return "landlock"
    if os.geteuid() == 0 or has_private_mounts():
        return "user"
    raise WrongCall(
        "This machine allows neither Landlock (Linux 5.13 or later) nor user namespaces, so only "
        "root can sandbox a notebook. In a container, allow the three landlock_* system calls. "
        "Or grade on another machine or as root" + way_out
    )
