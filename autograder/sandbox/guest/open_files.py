"""Gives a fork its own copy of each open file. It would share offsets and locks with the next."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path


def open_for_reading() -> dict[int, str]:
    """Each such file of this process, by its descriptor. /proc must still be open to it."""
    found = {}
    for link in list(Path("/proc/self/fd").iterdir()):
        with suppress(OSError):  # the listing's own descriptor is among them
            path, flags = link.readlink(), fcntl.fcntl(int(link.name), fcntl.F_GETFL)
            if path.is_absolute() and path.exists() and not flags & (os.O_ACCMODE | os.O_PATH):
                found[int(link.name)] = str(path)
    return found


def reopen(files: dict[int, str]) -> None:
    for descriptor, path in files.items():
        try:
            offset = os.lseek(descriptor, 0, os.SEEK_CUR)
        except OSError:  # it is no longer that file: a library may close its own in a fork
            continue
        own = os.open(path, os.O_RDONLY)
        os.lseek(own, offset, os.SEEK_SET)
        os.dup2(own, descriptor, os.get_inheritable(descriptor))
        os.close(own)
