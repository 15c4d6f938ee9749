"""Keeps a dry run to its own copy of the files, and off the network, as grading would.

It guards against accidents, such as a full path in the code. It is not a sandbox.
"""

import errno
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.error import URLError

import matplotlib

import autograder

SYSTEM = ("/usr", "/lib", "/lib64", "/bin", "/etc", "/dev", "/proc", "/sys", "/System", "/Library")
FONTS = (".ttf", ".otf", ".ttc", ".afm")
WRITING = os.O_WRONLY | os.O_RDWR
# Python's audit events, with how many of their first arguments are paths.
READS = {"os.listdir": 1, "os.scandir": 1, "os.chdir": 1}
CHANGES = {
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.truncate", "os.chmod"), 1),
    **dict.fromkeys(("os.utime", "shutil.rmtree", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.rename", "os.link"), 2),
}
COMMANDS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.spawn")
NETWORK = ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect", "socket.sendto")


def install(scratch: Path, originals: Iterable[str]) -> None:
    """From now on this process writes only in `scratch`, and reads only that and the libraries."""
    private = _folders(originals)
    python = (sys.prefix, sys.base_prefix, *autograder.__path__, matplotlib.get_cachedir())
    libraries = _folders(python) + tuple(
        each for each in _folders(filter(None, sys.path)) if not each.startswith(private)
    )
    # A library's folder may hold the student's own, as /usr holds /usr/home.
    inside_private = tuple(each for each in libraries if each.startswith(private))
    writable = _folders([str(scratch), os.devnull, "/dev"])
    readable = libraries + _folders([*SYSTEM, os.environ.get("SYSTEMROOT", "/usr")])

    def check(path: Any, *, writing: bool) -> None:
        if isinstance(path, int) or path is None:
            return
        name = os.fsdecode(path)
        real = _real(name)
        if real.startswith(writable) or name.startswith("\\\\.\\pipe"):
            return
        allowed = inside_private if real.startswith(private) else readable
        if writing or not (real.startswith(allowed) or name.lower().endswith(FONTS)):
            raise PermissionError(errno.EACCES, "Grading has only the files handed in", name)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            check(arguments[0], writing=bool(arguments[2] & WRITING))
        elif count := READS.get(event) or CHANGES.get(event):
            for path in arguments[:count]:
                check(path, writing=event in CHANGES)
        elif event in NETWORK and not _is_local(event, arguments):
            raise URLError("Grading has no network")
        elif event in COMMANDS:
            parts = (p for a in arguments[:2] for p in (a if isinstance(a, list | tuple) else [a]))
            command = os.path.normcase(" ".join(map(str, parts)).replace(sys.prefix, ""))
            if any(folder.rstrip(os.sep) in command for folder in private):
                raise PermissionError(errno.EACCES, "Grading has only the files handed in")

    sys.addaudithook(audit)


def _is_local(event: str, arguments: tuple[Any, ...]) -> bool:
    """Windows makes the socket pair of an event loop by connecting to itself."""
    return os.name == "nt" and event == "socket.connect" and arguments[1][0] in ("127.0.0.1", "::1")


def _folders(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(_real, paths))


def _real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path)).rstrip(os.sep) + os.sep
