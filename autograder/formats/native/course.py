"""Our own format: a course folder, with assignments/ for students and solutions/ for staff."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Self

from msgspec.structs import replace

from autograder.formats import config
from autograder.formats.native.known_answers import read_answers
from autograder.formats.native.master import Master, master_path, read_master
from autograder.formats.native.multiple_choice import check_files, is_made_from_master
from autograder.formats.protocol import Grade, LoadedAssignment, file_digests
from autograder.grading.answer_key import KnownAnswer
from autograder.model.errors import WrongCall
from autograder.model.records import Assignment, Cell
from autograder.notebooks.reader import read_notebook

PUBLIC, HIDDEN = "assignments", "solutions"


class NativeAssignment(LoadedAssignment, frozen=True, tag="Package"):  # the tag in released bundles
    master: Master
    answers: tuple[KnownAnswer, ...]
    files: dict[str, bytes]  # by their path in the course; all but masters, starters and answers
    is_public_part: bool = False
    starter: tuple[Cell, ...] = ()

    @property
    def given_cells(self) -> tuple[Cell, ...]:
        text = (Cell("markdown", source) for source in self.master.given_text)
        return (*self.starter, *text, *(Cell("code", source) for source in self.master.given_code))

    @property
    def sources(self) -> list[str]:
        return [step.source for step in self.master.steps]

    @property
    def all_code(self) -> list[str]:
        modules = (text for path, text in self.files.items() if path.endswith(".py"))
        return [
            *(text.decode("utf-8-sig", "replace") for text in modules),
            *self.sources,
            *(answer.source for answer in self.answers),
        ]

    @property
    def required(self) -> list[str]:
        return [
            line
            for path, content in self.files.items()
            if PurePosixPath(path).parts[::2] == (PUBLIC, "requirements.txt")
            for line in content.decode("utf-8-sig").splitlines()
        ]

    @property
    def check_files(self) -> list[str]:
        """Public ones first."""
        return sorted(path for path in self.files if _is_check(PurePosixPath(path)))

    @property
    def data(self) -> dict[str, bytes]:
        paths = map(PurePosixPath, self.files)
        return {
            str(PurePosixPath(*path.parts[2:])): self.files[str(path)]
            for path in paths
            if path.parts[0] == PUBLIC and not _is_check(path) and path.name != "conftest.py"
        }

    # Pytest and otter are slow to import, so each is imported only by what needs it.

    def with_grader(self, folder: Path, use: Callable[[Grade], None]) -> None:
        from autograder.formats.native.native_grader import with_grader
        from autograder.formats.native.public_grader import with_public_grader

        if self.is_public_part:
            return with_public_grader(self, folder, use)
        return with_grader(self, folder, lambda grader: use(grader.grade))

    def public_part(self, course: Path) -> Self | None:
        files = {path: text for path, text in self.files.items() if path.startswith(f"{PUBLIC}/")}
        part = replace(self, answers=(), files=files, is_public_part=True)
        return part if part.check_files else None

    def hand_out(self, course: Path) -> bytes:
        from autograder.formats.native.handout import make_handout

        return make_handout(course, self)

    def checked_by(self) -> tuple[object, ...]:
        return self.sources, file_digests(self.files)

    def refresh(self, course: Path) -> None:
        from autograder.formats.native.starter import refresh_starter

        refresh_starter(course, self.assignment.name)


def shipped_course() -> Path:
    """The course that comes with the package: inside it once installed, else the checkout."""
    package = Path(__file__).parents[2]
    return package / "shipped" if (package / "shipped").exists() else package.parent


def shipped_secrets() -> list[str]:
    """The shipped course, for the sandbox to hide. A bundle for otter comes without it."""
    return [str(shipped_course())] if any((shipped_course() / HIDDEN).glob("*/*.ipynb")) else []


def has_master(root: Path, name: str) -> bool:
    return master_path(root, name).exists()


def outline(root: Path, name: str) -> Assignment:
    """Enough of the assignment to recognise its notebooks."""
    master = read_master(root, name)
    return Assignment(name, master.title, master.questions)


def starter_path(root: Path, name: str) -> Path:
    return root / PUBLIC / name / f"{name}.ipynb"


def load_native(root: Path, name: str, master: Master | None = None) -> NativeAssignment:
    """`master` stands in for that in solutions/NAME/NAME.ipynb."""
    if not master and not has_master(root, name):
        raise WrongCall(f"There is no master {master_path(root, name)}.")
    master = master or read_master(root, name)
    settings = read_course_config(root, name)
    starter = starter_path(root, name)
    handed_out = read_notebook(starter.read_bytes(), str(starter)) if starter.exists() else None
    ids = [question.id for question in master.questions]
    answers = tuple(
        replace(answer, place=answer.place.removeprefix(f"{root}/"))  # the same from any folder
        for part in master.parts
        for answer in read_answers(root / HIDDEN / part / "answers.md", ids)
    )
    hints: dict[str, dict[str, str]] = {}
    for answer in (answer for answer in answers if answer.hint):
        hints.setdefault(answer.question, {}).setdefault(answer.name, answer.hint)
    return NativeAssignment(
        Assignment(
            name,
            master.title,
            master.questions,
            settings.otter,
            settings.ours.late,
            handed_out.code_digest if handed_out else "",
            hints=hints,
            schedule=settings.ours.schedule,
        ),
        settings.ours.limits,
        master,
        answers,
        {path.relative_to(root).as_posix(): path.read_bytes() for path in _files(root, master)}
        | check_files(master.choices),
        starter=handed_out.cells if handed_out else (),
    )


def read_course_config(root: Path, name: str) -> config.Config:
    return config.read_config(root / config.FILE_NAME, root / HIDDEN / name / config.FILE_NAME)


def _is_check(path: PurePosixPath) -> bool:
    return len(path.parts) == 3 and path.match("test_*.py")


def _files(root: Path, master: Master) -> Iterator[Path]:
    yield from (root / HIDDEN).glob("conftest.py")
    for side in (PUBLIC, HIDDEN):
        for part in master.parts:
            folder = root / side / part
            read_elsewhere = {f"{part}.ipynb", "answers.md", config.FILE_NAME}
            for path in sorted(folder.rglob("*")):
                inner = path.relative_to(folder)
                clutter = any(name.startswith((".", "__pycache__")) for name in inner.parts)
                clutter = clutter or is_made_from_master(path)
                if path.is_file() and not clutter and str(inner) not in read_elsewhere:
                    yield path
