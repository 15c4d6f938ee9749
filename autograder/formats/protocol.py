"""What the rest of the package may ask of an assignment, whatever its format."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from msgspec import field

from autograder.model.limits import Limits
from autograder.model.records import Assignment, Cell, Notebook, Question, Record, Run
from autograder.notebooks.code import CHECK_CALL, definitions
from autograder.notebooks.plot_cells import with_plot_name

if TYPE_CHECKING:
    from autograder.sandbox.host.session import Session


class Job(Record, frozen=True):
    """One notebook to grade."""

    notebook: Notebook
    files: dict[str, bytes] = field(default_factory=dict)  # the student's own
    seed: int | None = None  # in place of the course's
    only: str = ""  # check just this question
    metadata: dict[str, Any] = field(default_factory=dict)  # for otter plugins, as Gradescope's
    part: str = ""  # which of the assignment's notebooks this is, where `in_parts` says
    find_line: bool = True  # whether to search a failed answer for its faulty line
    figures: bool = True  # whether to render those that the notebook shows
    examples: bool = True  # whether to draw an example for a failure that is a known wrong answer
    # It is checked only after its last cell, and comes next with another seed: keep its kernel.
    comes_again: bool = False


class Samples(Record, frozen=True):
    """The two submissions that every master gives, for `verify` and `demo`."""

    solution: Job
    blank: Job  # the handout, untouched


Grade = Callable[[Job, "Session"], Run]


class LoadedAssignment(Record, frozen=True):
    """An assignment as one value that holds all a worker needs, so it needs no course folder.

    A format is a tagged subclass, listed in `loading`.
    """

    assignment: Assignment
    limits: Limits

    accepts_scripts: ClassVar[bool] = False  # a .py file may be the submission
    needs_notebook_file: ClassVar[bool] = False  # checks may look for the notebook's own file
    # The module whose `run_case` runs the format's tests inside the sandbox, if they run there.
    kernel_module: ClassVar[str] = ""
    # The format's own tool ends a cell at any error, and no score may fall below that tool's.
    stops_at_errors: ClassVar[bool] = False
    is_of_a_course: ClassVar[bool] = True  # not a file that stands alone

    @property
    def seed(self) -> int:
        return int(self.assignment.otter_config.get("seed") or 0)

    @property
    def sources(self) -> list[str]:
        """The author's code. A worker preloads the libraries that it imports."""
        raise NotImplementedError

    @property
    def data(self) -> dict[str, bytes]:
        """What lies beside a student's notebook, by its path from there."""
        raise NotImplementedError

    @property
    def all_code(self) -> list[str]:
        """All of the author's code that grading runs. A bundle installs what it imports."""
        modules = (text for path, text in self.data.items() if path.endswith(".py"))
        return [*self.sources, *(text.decode("utf-8-sig", "replace") for text in modules)]

    @property
    def given_cells(self) -> tuple[Cell, ...]:
        """Those of the starter, where it is known."""
        return ()

    @property
    def opening_code(self) -> list[str]:
        """The starter's cells that ask for no answer and no check. A worker may run them once."""
        code = (cell.source for cell in self.given_cells if cell.kind == "code")
        return [
            source
            for source in dict.fromkeys(code)
            if not CHECK_CALL.search(source) and not any(left for _, left in definitions(source))
        ]

    @property
    def required(self) -> list[str]:
        """The lines of the author's own requirements.txt."""
        return []

    @property
    def unpriced_questions(self) -> tuple[Question, ...]:
        """Written questions whose points the format does not record. Staff give those."""
        return ()

    def with_grader(self, folder: Path, use: Callable[[Grade], None]) -> None:
        """Unpacks into `folder`, and calls `use` with a grader that works until it returns."""
        raise NotImplementedError

    def in_parts(self, job: Job, grade: Callable[[Job], Run]) -> Run:
        """The run of a whole submission. Each call of `grade` has a kernel of its own."""
        return grade(job)

    def hand_out(self, course: Path) -> bytes:
        """The zip that students are given."""
        raise NotImplementedError

    def public_part(self, course: Path) -> Self | None:
        """With no hidden check and no hidden data. None if there is no public check."""
        return None

    def samples(self, course: Path) -> Samples:
        """Raises Problem where the handout would give a solution away."""
        raise NotImplementedError

    def refresh(self, course: Path) -> None:
        """Writes what `build` keeps up to date in the course folder, if anything."""

    def checked_by(self) -> tuple[object, ...]:
        """The checks and data as JSON values, for the fingerprint. A new form regrades classes."""
        raise NotImplementedError

    def names_checked(self, questions: Sequence[str]) -> set[str]:
        """The names in a notebook that these questions' checks may read."""
        return {
            name
            for q in map(with_plot_name, self.assignment.questions)
            if q.id in questions
            for name in q.defines
        }

    def without_borrowed_points(self) -> Self:
        """As it would be if no file but its own gave questions their points."""
        return self

    def refuse_namesake(self, stored: Assignment) -> None:
        """Raises WrongCall if the stored assignment of this name is a different one."""

    def earlier_names(self, stored: Iterable[str]) -> list[str]:
        """Those of the stored names under which gradebook format 1 may have kept this class."""
        return []

    def keeps_every_test(self, before: Assignment) -> bool:
        """Whether this may be the very assignment that gradebook format 1 read as `before`."""
        return False


def file_digests(files: dict[str, bytes]) -> dict[str, str]:
    return {path: sha256(content).hexdigest() for path, content in files.items()}
