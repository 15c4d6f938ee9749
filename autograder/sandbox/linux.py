"""The few Linux calls that Python has no function for."""

import ctypes
import os
import signal
import struct
import weakref
from collections.abc import Callable
from contextlib import suppress
from enum import IntFlag
from pathlib import Path

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION_3 = 0x20080522
CLONE_NEWNS = 0x20000
CLONE_NEWUSER = 0x10000000
SYS_MOUNT_SETATTR = 442  # on every processor
AT_FDCWD = -100
AT_RECURSIVE = 0x8000
MOUNT_ATTR_RDONLY = 1
MS_BIND = 0x1000
MS_REC = 0x4000
MS_PRIVATE = 0x40000
PF_EXITING = 0x4
INOTIFY_EVENT = struct.Struct("iIII")  # the watch, what happened, a cookie, the length of a name

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: object) -> int:
    result: int = getattr(_libc, name)(*arguments)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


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


def own_users_and_mounts() -> None:
    """Needs no privilege. The process keeps its user and group."""
    user, group = os.geteuid(), os.getegid()
    _call("unshare", CLONE_NEWUSER)
    Path("/proc/self/setgroups").write_bytes(b"deny")
    Path("/proc/self/uid_map").write_bytes(b"%d %d 1" % (user, user))
    Path("/proc/self/gid_map").write_bytes(b"%d %d 1" % (group, group))
    own_mounts()


def make_read_only(target: Path) -> None:
    """The mount at `target`, and every mount beneath it. Needs Linux 5.12."""
    change = (ctypes.c_uint64 * 4)(MOUNT_ATTR_RDONLY)
    call, start, flags, size = map(
        ctypes.c_long, (SYS_MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE, ctypes.sizeof(change))
    )
    _call("syscall", call, start, os.fsencode(target), flags, change, size)


def works(step: Callable[[], None]) -> bool:
    """Tries a step that cannot be undone, in a fork."""
    if not (child := os.fork()):
        try:
            step()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def mount(source: str, target: Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    names = map(os.fsencode, (source, str(target), kind))
    _call("mount", *names, ctypes.c_ulong(flags), options.encode())


def is_exiting(pid: int) -> bool:
    """True from the moment a process starts to die, which is before it can be waited for."""
    flags = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[6]
    return bool(int(flags) & PF_EXITING)


class FileEvent(IntFlag):
    MODIFY = 0x2
    ATTRIB = 0x4
    CLOSE_WRITE = 0x8
    OPEN = 0x20
    DELETE_SELF = 0x400
    MOVE_SELF = 0x800
    OVERFLOW = 0x4000


class FileEvents:
    """inotify: what any process does to the watched files, by whichever name."""

    def __init__(self) -> None:
        descriptor = _call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
        weakref.finalize(self, os.close, descriptor)
        self._descriptor = descriptor

    def watch(self, path: Path, events: FileEvent) -> int:
        return _call("inotify_add_watch", self._descriptor, os.fsencode(path), int(events))

    def take(self) -> list[tuple[int, int]]:
        """Each event since the last call, after the number that `watch` gave."""
        found = []
        with suppress(BlockingIOError):
            while chunk := os.read(self._descriptor, 65536):
                at = 0
                while at < len(chunk):
                    watch, event, _, length = INOTIFY_EVENT.unpack_from(chunk, at)
                    found.append((watch, event))
                    at += INOTIFY_EVENT.size + length
        return found
