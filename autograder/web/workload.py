"""What each TA has to mark, and how far they are."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from autograder.gradebook import shares
from autograder.gradebook.database import Gradebook
from autograder.gradebook.shares import Plan, SharedBy
from autograder.model.records import Assignment, Question
from autograder.web import groups
from autograder.web.groups import Progress

NOBODY = ""


class Part(NamedTuple):
    question: Question
    groups: int
    left: int


class Share(NamedTuple):
    subjects: list[str]  # the ids of its questions, or its sections
    parts: list[Part]

    @property
    def groups(self) -> int:
        return sum(part.groups for part in self.parts)

    @property
    def left(self) -> int:
        return sum(part.left for part in self.parts)

    @property
    def written_left(self) -> int:
        return sum(part.left for part in self.parts if part.question.manual)

    def first_left(self, after: str = "") -> Question | None:
        """Written answers come first, as totals wait for them. The question `after` comes last."""
        left = [part.question for part in self.parts if part.left]
        return min(left, key=lambda each: (each.id == after, not each.manual), default=None)


class Workload(NamedTuple):
    plan: Plan
    rows: Sequence[Progress]

    def share(self, ta: str) -> Share:
        """With NOBODY, what has not been shared out."""
        subjects = [subject for subject, marker in self.plan.markers.items() if marker == ta]
        if self.plan.by == SharedBy.SECTION:
            parts = [Part(row.question, *map(len, row.of_students_of(ta))) for row in self.rows]
        else:
            owner = self.plan.markers.get
            parts = [p for p in self.whole.parts if owner(p.question.id, NOBODY) == ta]
        return Share(subjects, parts)

    @property
    def whole(self) -> Share:
        return Share([], [Part(row.question, len(row.groups), len(row.left)) for row in self.rows])

    @property
    def markers(self) -> list[str]:
        return sorted(set(self.plan.markers.values()))

    def to_do(self, ta: str) -> Share:
        """One who has no share gets what nobody has, and after that anything."""
        if ta in self.markers:
            return self.share(ta)
        return rest if (rest := self.share(NOBODY)).left else self.whole


def workload(
    book: Gradebook, assignment: Assignment, shown: Container[str] | None = None
) -> Workload:
    plan = shares.load(book, assignment.name)
    markers = shares.markers_of_students(book, assignment.name, plan)
    return Workload(plan, groups.progress(book, assignment, markers, shown))
