"""What a process holds besides its own memory. Its forks would share that, or lose it."""

import os
import stat
import time
from pathlib import Path
from typing import NamedTuple, Self

LOOKS_AT_THREADS = 20


class ProcessState(NamedTuple):
    threads: int
    descriptors: dict[int, str]
    mappings: frozenset[str]  # those that are shared, or of a file that a notebook can change

    @classmethod
    def of(cls, pid: int, folder: Path) -> Self:
        process, inside = Path(f"/proc/{pid}"), f" {folder.resolve()}/"
        lines = (process / "maps").read_text("utf-8", "replace").splitlines()
        return cls(
            len(list((process / "task").iterdir())),
            {int(link.name): str(link.readlink()) for link in (process / "fd").iterdir()},
            frozenset(line for line in lines if line.split()[1][3] == "s" or inside in line),
        )


def files_to_reopen(pid: int, folder: Path, at_first: ProcessState) -> dict[int, str] | None:
    """The files that it has since opened to read, and still holds.

    A fork opens those again, to have an offset of its own. None if it has come by anything else.
    """
    now = ProcessState.of(pid, folder)
    for _ in range(LOOKS_AT_THREADS):
        if now.threads > 1:  # one that Python has joined, as `read_csv` does, takes a while to go
            time.sleep(0.01)
            now = ProcessState.of(pid, folder)
    opened = dict(now.descriptors.items() - at_first.descriptors.items())
    is_plain = all(_is_only_read(pid, descriptor) for descriptor in opened)
    is_alone = now.threads == 1 and now.mappings <= at_first.mappings
    return opened if is_plain and is_alone else None


def _is_only_read(pid: int, descriptor: int) -> bool:
    file = Path(f"/proc/{pid}/fd/{descriptor}").stat()
    info = Path(f"/proc/{pid}/fdinfo/{descriptor}").read_text("utf-8", "replace")
    flags = int(info.partition("flags:")[2].split()[0], 8)
    is_file = stat.S_ISREG(file.st_mode) and file.st_nlink > 0
    return is_file and flags & os.O_ACCMODE == os.O_RDONLY and "lock:" not in info
