"""What sorting a download yields: attempts, and files that belong to nobody."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from autograder.gradebook.people import Stray, Student
from autograder.intake.sources import File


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
