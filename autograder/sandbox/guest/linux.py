"""The few Linux calls that Python has no function for."""

import ctypes
import os
import signal
from pathlib import Path

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION_3 = 0x20080522
CLONE_NEWNS = 0x20000
MS_BIND = 0x1000
MS_REC = 0x4000
MS_PRIVATE = 0x40000
PF_EXITING = 0x4

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: object) -> None:
    if getattr(_libc, name)(*arguments) != 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")


def _prctl(option: int, value: int) -> None:
    _call("prctl", option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def adopt_orphans() -> None:
    _prctl(PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def drop_privileges() -> None:
    """For good: not even running a program as user 0 brings a capability back."""
    _prctl(PR_SET_NO_NEW_PRIVS, 1)
    _call("capset", (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())


def own_mounts() -> None:
    _call("unshare", CLONE_NEWNS)
    mount("none", Path("/"), flags=MS_REC | MS_PRIVATE)


def mount(source: str, target: Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    names = map(os.fsencode, (source, str(target), kind))
    _call("mount", *names, ctypes.c_ulong(flags), options.encode())


def is_exiting(pid: int) -> bool:
    """True from the moment a process starts to die, which is before it can be waited for."""
    flags = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[6]
    return bool(int(flags) & PF_EXITING)
