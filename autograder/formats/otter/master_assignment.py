"""An Otter Assign master in solutions/NAME/, graded as the autograder.zip that it would make."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from autograder.formats.native.course import NativeAssignment
from autograder.formats.otter.autograder_zip import OtterAssignment
from autograder.formats.protocol import Grade, Job, Samples
from autograder.model.records import Assignment, Run, Status, Why

if TYPE_CHECKING:
    from autograder.sandbox.host.session import Session


class MasterAssignment(OtterAssignment, frozen=True, tag=True):
    code: tuple[str, ...] = ()  # the solution's cells
    pytest_part: NativeAssignment | None = None  # the questions that have moved to our checks

    is_of_a_course = True

    @property
    def sources(self) -> list[str]:
        return [*super().sources, *self.code]

    @property
    def all_code(self) -> list[str]:
        return [*self.sources, *(self.pytest_part.all_code if self.pytest_part else ())]

    @property
    def required(self) -> list[str]:
        return self.requirements.splitlines()

    def with_grader(self, folder: Path, use: Callable[[Grade], None]) -> None:
        with_otters = super().with_grader
        if not (part := self.pytest_part):
            return with_otters(folder, use)
        return part.with_grader(
            folder / "pytest",
            lambda ours: with_otters(folder, lambda otters: use(_both(otters, ours))),
        )

    # Otter is slow to import, so it is imported only by what needs it.

    def hand_out(self, course: Path) -> bytes:
        from autograder.formats.otter.master_handout import make_handout

        return make_handout(course, self)

    def public_part(self, course: Path) -> "MasterAssignment | None":
        from autograder.formats.otter.master_public import public_part

        return public_part(course, self)

    def samples(self, course: Path) -> Samples:
        from autograder.formats.otter.master_handout import make_samples

        return make_samples(course, self)

    def checked_by(self) -> tuple[object, ...]:
        manual = [(question.id, question.prompt, question.stubs) for question in self.written]
        ours = self.pytest_part and (self.pytest_part.seed, self.pytest_part.checked_by())
        return *super().checked_by(), manual, ours

    def names_checked(self, questions: Sequence[str]) -> set[str]:
        ours = self.pytest_part.names_checked(questions) if self.pytest_part else set()
        return super().names_checked(questions) | ours

    def refuse_namesake(self, stored: Assignment) -> None:
        """Its folder names it, so no other assignment has its name."""


def load_master(root: Path, name: str) -> MasterAssignment:
    from autograder.formats.otter.load_master import load

    return load(root, name)


def _both(otters: Grade, ours: Grade) -> Grade:
    """Each kind gets a run of its own: otter's tests change the kernel, and it seeds every cell."""

    def grade(job: Job, session: "Session") -> Run:
        with closing(session.another()) as second:
            checked = ours(job, second)
        session.killed_outright |= second.killed_outright
        session.met_in_calls += second.met_in_calls
        if job.only or checked.status != Status.GRADED:
            return checked
        run = otters(job, session)
        if run.status != Status.GRADED:
            return run
        # Whether the whole notebook answers nothing is for the run that knows every name.
        doubts = (doubt for doubt in checked.doubts if doubt.why != Why.NO_ANSWERS)
        questions = (*run.questions, *checked.questions)
        return replace(run, questions=questions, doubts=(*run.doubts, *doubts))

    return grade
