"""Folders and zips as lists of files that are read on demand. Nothing is ever unpacked to disk."""

import io
import os
import re
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, cast

from autograder.gradebook.database import FILE_NAME as GRADEBOOK
from autograder.lms.attempts import CLUTTER, DAMAGE, File, reason_for, text_name
from autograder.lms.personal_names import is_notebook
from autograder.notebooks.reader import Unreadable

MAX_UNPACKED = 2 * 2**30
MAX_ENTRIES = 100_000
MAX_INDEX_BYTES = 64 * 2**20
MAX_DEPTH = 32
CLUTTER_REASON = "was made by a program, not by a student"
ESCAPES = "has a path that leaves its folder"


def disk_file(path: Path, parts: tuple[str, ...], status: os.stat_result) -> File:
    if not stat.S_ISREG(status.st_mode):
        kind = "a link, which is not followed" if stat.S_ISLNK(status.st_mode) else "not a file"
        return File(parts, refusal=f"is {kind}")
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
    return File(parts, status.st_size, stamp, status.st_mtime, partial(_open_path, path))


def _open_path(path: Path) -> IO[bytes]:
    return path.open("rb")


def list_folder(folder: Path, parts: tuple[str, ...] = ()) -> Iterator[File]:
    """Every file below a folder. One that is not entered is listed in place of its files."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        if not parts:
            raise
        yield File(parts, refusal=f"cannot be read ({reason_for(error)})")
        return
    if parts and (not entries or len(parts) >= MAX_DEPTH):
        yield File(parts, refusal="is nested too deeply" if entries else "is an empty folder")
        return
    if (folder / GRADEBOOK).is_file():
        entries = [entry for entry in entries if not _written_by_grading(entry)]
        if parts and not any(is_notebook(entry.name) for entry in entries):
            yield File(parts, refusal=CLUTTER_REASON)
            return
    names = {entry.name for entry in entries}
    for entry in entries:
        name = text_name(entry.name)
        below = (*parts, name if name == entry.name or name not in names else ascii(entry.name))
        if entry.is_dir(follow_symlinks=False) and not CLUTTER.fullmatch(name):
            yield from list_folder(Path(entry), below)
        else:
            yield disk_file(Path(entry), below, entry.stat(follow_symlinks=False))


def _written_by_grading(entry: os.DirEntry[str]) -> bool:
    reports = entry.is_dir() and Path(entry, "grades.csv").exists()
    return reports or entry.name.startswith((GRADEBOOK, "."))


@contextmanager
def open_zip(file: File) -> Iterator[list[File]]:
    """The files in a zip. Raises Unreadable for one that is damaged or past a limit."""
    on_disk = not file.zipped and not file.refusal
    content = None if on_disk else io.BytesIO(file.read())
    try:
        stream = content or file.open()
    except OSError as error:
        raise Unreadable(file.name, f"cannot be read ({reason_for(error)})") from error
    with stream:
        try:
            archive = zipfile.ZipFile(cast(IO[bytes], guard := _IndexGuard(stream, file.name)))
        except DAMAGE as error:
            cause = f"is not a whole zip archive ({reason_for(error)})"
            raise Unreadable(file.name, cause) from error
        guard.watching = False
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
            raise Unreadable(file.name, f"is over the limit of {MAX_UNPACKED >> 30} GB unpacked")
        yield _members(archive)


class _IndexGuard:
    """Refuses a zip with too many entries before `zipfile` spends seconds on listing them."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.stream, self.name, self.watching = stream, name, True
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        if not self.watching:
            return self.stream.read(size)
        index = self.stream.read(min(size, MAX_INDEX_BYTES))
        if size > MAX_INDEX_BYTES or index.count(b"PK\1\2") > MAX_ENTRIES:
            raise Unreadable(self.name, f"is over the limit of {MAX_ENTRIES:,} entries")
        return index


def _members(archive: zipfile.ZipFile) -> list[File]:
    files: dict[tuple[str, ...], File] = {}
    for entry in archive.infolist():
        name = entry.filename
        if not entry.flag_bits & 0x800:
            with suppress(UnicodeError):  # macOS and Canvas write UTF-8 without saying so
                name = name.encode("cp437").decode()
        name = name.replace("\\", "/")
        parts = tuple(text_name(part) for part in name.split("/") if part not in ("", "."))
        if name.endswith("/") or not parts:
            continue
        refusal = _refusal(entry, name, parts)
        if refusal:
            parts = (text_name(name)[:200],) if ".." in parts or len(name) > 1024 else parts
        while parts in files:  # a zip may hold one name twice
            parts = (*parts[:-1], f"{len(files)} {parts[-1]}")
        when = float("{:04}{:02}{:02}{:02}{:02}{:02}".format(*entry.date_time))
        stamp = f"{entry.file_size}:{entry.compress_size}:{entry.CRC}"
        opener = partial(archive.open, entry)
        files[parts] = File(parts, entry.file_size, stamp, when, opener, True, refusal)
    return list(files.values())


def _refusal(entry: zipfile.ZipInfo, name: str, parts: tuple[str, ...]) -> str:
    if ".." in parts or re.match(r"/|[A-Za-z]:/", name):
        return ESCAPES
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "is a link, which is not followed"
    if len(parts) > MAX_DEPTH or len(name) > 1024:
        return "is nested too deeply"
    if entry.flag_bits & 1:
        return "is locked with a password"
    # Python unpacks the other methods without a bound on memory.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is not packed with zip's usual method, deflate"
    return ""
