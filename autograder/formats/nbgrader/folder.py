"""An nbgrader assignment: its source folder, copied to solutions/NAME/."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Self

from msgspec.structs import replace

from autograder.formats import config
from autograder.formats.native.course import HIDDEN, has_master, read_course_config
from autograder.formats.native.master import read_master
from autograder.formats.nbgrader import parts
from autograder.formats.nbgrader.questions import Asked, asked_in
from autograder.formats.nbgrader.settings import FILE_NAME, Settings, read_settings
from autograder.formats.nbgrader.source import Role, Source, read_source
from autograder.formats.protocol import Grade, Job, LoadedAssignment, Samples, file_digests
from autograder.model.errors import Problem
from autograder.model.limits import MB, Limits
from autograder.model.records import Assignment, Cell, Run
from autograder.notebooks.code import statements
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.writer import to_file

SIGN = b'"nbgrader"'
MARKED = re.compile(rb'"(grade|solution|task)"\s*:\s*true')
NEVER_GIVEN = (FILE_NAME, config.FILE_NAME, "autotests.yml", "gradebook.db", ".git", "*.ipynb")


class NbgraderAssignment(LoadedAssignment, frozen=True, tag=True):
    notebooks: tuple[Source, ...]
    support: dict[str, bytes]
    withheld: tuple[str, ...] = ()  # support files that the handout leaves out
    editable: tuple[str, ...] = ()  # support files of which the student's copy counts
    ignored_stderr: str = ""

    needs_notebook_file = stops_at_errors = True

    @property
    def given_cells(self) -> tuple[Cell, ...]:
        return tuple(cell for each in self.notebooks for cell in each.blank.cells)

    @property
    def opening_code(self) -> list[str]:
        cells = (cell for each in self.notebooks if each.is_graded for cell in each.cells)
        given = (cell.given for cell in cells if cell.role in (Role.PLAIN, Role.LOCKED))
        return [cell.source for cell in given if cell.kind == "code"]

    @property
    def sources(self) -> list[str]:
        cells = (cell for each in self.notebooks if each.is_graded for cell in each.cells)
        return [cell.whole for cell in cells if cell.given.kind == "code"]

    @property
    def data(self) -> dict[str, bytes]:
        return {path: text for path, text in self.support.items() if path not in self.editable}

    def asked(self, source: Source) -> list[Asked]:
        return list(asked_in(source, one_of_several=sum(n.is_graded for n in self.notebooks) > 1))

    def in_parts(self, job: Job, grade: Callable[[Job], Run]) -> Run:
        spare = {path: self.support[path] for path in self.editable}
        return parts.grade_each(replace(job, files=spare | job.files), self.notebooks, grade)

    def with_grader(self, folder: Path, use: Callable[[Grade], None]) -> None:
        from autograder.formats.nbgrader.nbgrader_grader import grade

        use(lambda job, session: grade(self, job, session))

    def hand_out(self, course: Path) -> bytes:
        from autograder.formats.packing import zipped

        name = self.assignment.name
        return zipped({f"{name}/{path}": content for path, content in self.given.items()})

    def public_part(self, course: Path) -> Self | None:
        """A test cell that is all hidden is no question of it."""
        notebooks = tuple(replace(each, cells=each.given_cells) for each in self.notebooks)
        asked = (each for source in notebooks for each in self.asked(source))
        shown = tuple(
            a.question for a in asked if not a.question.manual and statements(a.cell.whole)
        )
        support = {path: text for path, text in self.support.items() if path not in self.withheld}
        part = replace(
            self,
            assignment=replace(self.assignment, questions=shown),
            notebooks=notebooks,
            support=support,
            editable=tuple(path for path in self.editable if path in support),
        )
        return part if shown else None

    def samples(self, course: Path) -> Samples:
        first = next(source for source in self.notebooks if source.is_graded)
        solved = {source.name: to_file(source.solved) for source in self.notebooks}
        blank = {source.name: source.handout for source in self.notebooks}
        return Samples(
            *(Job(read_notebook(files[first.name], first.name), files) for files in (solved, blank))
        )

    @property
    def required(self) -> list[str]:
        lines = self.support.get("requirements.txt", b"").decode("utf-8-sig", "replace")
        return [line for line in map(str.strip, lines.splitlines()) if line[:1] not in ("", "#")]

    @property
    def given(self) -> dict[str, bytes]:
        """What `nbgrader generate_assignment` would put in release/NAME/."""
        files = {path: text for path, text in self.support.items() if path not in self.withheld}
        return files | {source.name: source.handout for source in self.notebooks}

    def checked_by(self) -> tuple[object, ...]:
        cells = {
            source.name: [
                (cell.id, cell.role.value, cell.whole) for cell in source.cells if cell.id
            ]
            for source in self.notebooks
        }
        return cells, self.editable, self.ignored_stderr, file_digests(self.support)

    def names_checked(self, questions: Sequence[str]) -> set[str]:
        asked = (each for source in self.notebooks for each in self.asked(source))
        tests = (each.cell.whole for each in asked if each.question.id in questions)
        return {word for test in tests for word in re.findall(r"\w+", test)}


def has_sources(course: Path, name: str) -> bool:
    """Whether a notebook in it has cells that nbgrader's toolbar marked as answers or tests."""
    paths = (course / HIDDEN / name).glob("*.ipynb")
    contents = (path.read_bytes() for path in paths if path.is_file())
    if not any(SIGN in content and MARKED.search(content) for content in contents):
        return False
    with suppress(Problem):  # a master of ours may have begun as a source, and kept the metadata
        return not (has_master(course, name) and read_master(course, name).questions)
    return True


def load_sources(course: Path, name: str) -> NbgraderAssignment:
    folder = course / HIDDEN / name
    settings, ours = read_settings(course, folder), read_course_config(course, name)
    header, footer = (_shared(course, folder, each) for each in (settings.header, settings.footer))
    paths = [
        path
        for path in sorted(folder.glob("*.ipynb"))
        if path not in (header, footer) and not _matches([path.name], (*settings.ignore, ".*"))
    ]
    notebooks = tuple(read_source(path, settings, header, footer) for path in paths)
    support = {
        inner.as_posix(): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not _matches((inner := path.relative_to(folder)).parts, settings.ignore + NEVER_GIVEN)
    }
    loaded = NbgraderAssignment(
        Assignment(name, name, (), ours.otter, ours.ours.late, schedule=ours.ours.schedule),
        _limits(ours.ours.limits, settings, sum(map(len, support.values()))),
        notebooks,
        support,
        tuple(p for p in support if not _matches([PurePosixPath(p).name], settings.include)),
        tuple(path for path in support if path in settings.students_files.get(name, ())),
        settings.ignored_stderr,
    )
    questions = tuple(asked.question for each in notebooks for asked in loaded.asked(each))
    if not questions:
        raise Problem(f"{folder}: no cell has points. Mark a test, or a manually graded answer.")
    ids = [question.id for question in questions]
    if twice := next((each for each in ids if ids.count(each) > 1), None):
        raise Problem(f"{folder}: two cells would both be the question '{twice}'. Change an id.")
    names = tuple(source.name for source in notebooks)
    starter = notebooks[0].blank.code_digest if len(notebooks) == 1 else ""
    assignment = replace(loaded.assignment, questions=questions, starter=starter, notebooks=names)
    return replace(loaded, assignment=assignment)


def _shared(course: Path, folder: Path, written: str) -> Path | None:
    """A header or footer. Its path is from the root of nbgrader's course, which had a source/."""
    if not written:
        return None
    name = PurePosixPath(written).name
    for path in (folder / written, folder / name, course / written, course / HIDDEN / name):
        if path.is_file():
            return path
    raise Problem(f"{FILE_NAME} names {written}, which is not here. Copy it to {folder / name}.")


def _matches(names: Iterable[str], patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for name in names for pattern in patterns)


def _limits(limits: Limits, settings: Settings, size: int) -> Limits:
    """nbgrader's timeout holds, unless our own config gives one."""
    limits = replace(limits, disk_mb=limits.disk_mb + size // MB)
    if limits.cell_seconds != Limits().cell_seconds or settings.timeout == limits.cell_seconds:
        return limits
    if not settings.timeout or settings.timeout < 0:
        return replace(limits, cell_seconds=limits.notebook_seconds)
    in_all = max(limits.notebook_seconds, 2 * settings.timeout)
    return replace(limits, cell_seconds=settings.timeout, notebook_seconds=in_all)
