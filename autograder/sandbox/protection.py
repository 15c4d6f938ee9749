"""Which kind of sandbox this machine can give."""

import os
import sys

from autograder.errors import WrongCall
from autograder.sandbox.messages import Protection


def landlock_version() -> int:
    """0 where there is none."""
    if sys.platform != "linux":
        return 0
    import landlockpy

    return landlockpy.abi_version() if landlockpy.supported() else 0


def has_libseccomp() -> bool:
    from ctypes.util import find_library

    return sys.platform == "linux" and find_library("seccomp") is not None


def choose(*, no_sandbox: bool = False) -> Protection:
    if sys.platform != "linux":
        raise WrongCall(
            "Grading needs Linux, whose kernel provides the sandbox and the limits. Choose one: "
            "WSL 2 on Windows; a Linux virtual machine or server; `--scheduler` with Linux "
            "workers; or upload the autograder.zip of `autograder build` to Gradescope. "
            "Here you can still run checks with pytest, review and export."
        )
    if no_sandbox:
        return "none"
    if not has_libseccomp():
        raise WrongCall(
            "The sandbox needs libseccomp. Install it (Debian and Ubuntu: libseccomp2), "
            "or pass --no-sandbox if you trust every notebook."
        )
    if landlock_version():
        return "landlock"
    if os.geteuid() == 0:
        return "user"
    raise WrongCall(
        "This kernel has no Landlock (Linux 5.13 or later), so only root can sandbox a notebook. "
        "Grade on a newer kernel or as root, or pass --no-sandbox if you trust every notebook."
    )
