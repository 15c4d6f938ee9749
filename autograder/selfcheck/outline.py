"""What a student may know of an assignment. It is generated with the starter, and lies by it."""

from hashlib import sha256
from pathlib import Path

from msgspec import field

from autograder.model.limits import Limits
from autograder.model.records import Question, Record

FILE_NAME = ".grader.json"
PARTS = "parts"  # where a handout keeps the folders of the assignments that it includes
MAIN_NOTEBOOK = "__notebook__"  # in a zip of several notebooks, this file names the one to grade


class FileLimits(Record, frozen=True):
    """What grading keeps of the files beside a notebook."""

    files: int
    size: int  # of them all, in bytes
    unused: str  # a pattern for the names of those that it sets aside


class Outline(Record, frozen=True):
    name: str
    parts: tuple[str, ...]
    questions: tuple[Question, ...]  # without solutions and rubrics
    headings: tuple[str, ...]  # of the given text: a written answer ends at one
    starter: str  # `Notebook.code_digest` of the untouched starter
    libraries: tuple[str, ...] = ()  # those that grading is sure to have
    supplied: dict[str, str] = field(default_factory=dict)  # each data file's `digest`, by path
    limits: Limits = Limits()
    room: FileLimits | None = None
    checks: dict[str, str] | None = None  # each public check file's `digest`, by "part/file"
    # These two are filled only where some question's answer is a plot.
    given_code: tuple[str, ...] = ()  # the cells that students only run
    cell_questions: dict[str, str] = field(default_factory=dict)  # by the id of a starter's cell

    def folders(self, folder: Path) -> dict[str, Path]:
        """By part. Other parts lie inside a handout, and beside this one in a course."""
        others = folder / PARTS if (folder / PARTS / self.parts[-1]).is_dir() else folder.parent
        return {part: folder if part == self.name else others / part for part in self.parts}

    def check_files(self, folder: Path) -> list[Path]:
        """Without the student's own `test_*.py`, which pytest would run as it imports them."""
        return [
            path
            for part, each in self.folders(folder).items()
            for path in sorted(each.glob("test_*.py"))
            if self.checks is None or f"{part}/{path.name}" in self.checks
        ]

    def changed_checks(self, folder: Path) -> list[str]:
        """The names of the public check files that were edited or deleted."""
        folders, changed = self.folders(folder), []
        for key, original in (self.checks or {}).items():
            part, _, name = key.partition("/")
            path = folders[part] / name
            if not path.is_file() or digest(path.read_bytes()) != original:
                changed.append(name)
        return changed


def digest(content: bytes) -> str:
    """The same after git or an editor has changed the line endings."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
