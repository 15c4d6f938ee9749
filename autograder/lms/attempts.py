"""The files of a download, and what sorting them yields: attempts, and files of nobody's."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import IO

from autograder.model.students import Stray, Student
from autograder.notebooks.reader import Unreadable, check_size

CLUTTER = re.compile(
    r"__MACOSX|__pycache__|\.ipynb_checkpoints|\.DS_Store|\._.*|\.git|\.?venv|\.idea|\.vscode"
    r"|\.virtual_documents|Thumbs\.db|desktop\.ini|\.OTTER_LOG|submission_secret\.txt"
)
FEEDBACK_ZIP = "-feedback.zip"  # ours, though its entries are named as in a download
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError),
    *(NotImplementedError, RuntimeError, ValueError, OverflowError),
)


@dataclass(frozen=True, slots=True)
class File:
    parts: tuple[str, ...]  # its path below the folder that is being looked at
    size: int = 0
    stamp: str = ""  # changes when the content does
    modified: float = 0  # comparable only between files of one folder or zip
    open: Callable[[], IO[bytes]] = io.BytesIO
    zipped: bool = False
    refusal: str = ""  # why it must not be read
    order: int = 0  # Canvas's attachment id
    lms_name: str = ""

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_clutter(self) -> bool:
        return any(map(CLUTTER.fullmatch, self.parts))

    @property
    def is_zip(self) -> bool:
        return self.name.lower().endswith(".zip")

    def below(self, levels: int = 1) -> "File":
        return replace(self, parts=self.parts[levels:])

    def read(self) -> bytes:
        if self.refusal:
            raise Unreadable(self.name, self.refusal)
        check_size(self.size, self.name)
        with self.reading() as stream:
            # Never more than the size that was checked, whatever a zip really holds.
            return stream.read(self.size)

    @contextmanager
    def reading(self) -> Iterator[IO[bytes]]:
        try:
            with self.open() as stream:
                yield stream
        except DAMAGE as error:
            raise Unreadable(self.name, f"cannot be read ({reason_for(error)})") from error


def text_name(name: str) -> str:
    """One spelling for a name, whichever system wrote it, that can be stored and printed."""
    name = unicodedata.normalize("NFC", name.encode("utf-8", "backslashreplace").decode())
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda char: f"\\x{ord(char[0]):02x}", name)


def reason_for(error: Exception) -> str:
    return text_name(getattr(error, "strerror", None) or str(error) or "it ends early")[:200]


@dataclass(frozen=True)
class Folder:
    """Some files, and where they are: a real folder, a zip, or a part of one."""

    place: str  # absolute, and the same from one call to the next
    shown: str  # as the user would write it
    files: Sequence[File] = ()
    zips: int = 0  # how many it lies inside

    @property
    def name(self) -> str:
        return self.place.replace("\\", "/").rpartition("/")[2]

    def child(
        self, name: str, files: Sequence[File], levels: int = 1, zipped: bool = False
    ) -> "Folder":
        inside = [file.below(levels) for file in files if len(file.parts) > levels]
        return Folder(f"{self.place}/{name}", self.show(name), inside, self.zips + zipped)

    def holding(self, name: str, files: Sequence[File]) -> "Folder":
        return replace(self, files=[replace(file, parts=(name, *file.parts)) for file in files])

    def show(self, name: str) -> str:
        return name if self.shown in ("", ".") else f"{self.shown}/{name}"

    def stray(self, file: File, reason: str) -> Stray:
        return Stray(self.show(file.path), file.refusal or reason)


@dataclass(frozen=True)
class Attempt:
    """The files that one student or group handed in at one time."""

    folder: Folder
    owners: Sequence[Student]
    lms: str = ""  # empty where the owner is only a file's or folder's name
    time: datetime | None = None
    late: bool | None = None
    order: int = 0  # higher for a later attempt; 0 where the download does not say


Found = Attempt | Stray
