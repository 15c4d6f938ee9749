"""How an assignment's marking is shared out among staff."""

from enum import StrEnum

from msgspec import field, msgpack

from autograder.gradebook.database import Gradebook
from autograder.model.records import Record


class SharedBy(StrEnum):
    QUESTION = "question"
    SECTION = "section"


class Plan(Record, frozen=True):
    by: SharedBy = SharedBy.QUESTION
    markers: dict[str, str] = field(default_factory=dict)  # a TA, by question id or by section


class _InSection(Record, frozen=True, gc=False):
    """All that is decoded of a `Student`."""

    section: str = ""


_IN_SECTION = msgpack.Decoder(_InSection)


def load(book: Gradebook, assignment: str) -> Plan:
    row = book.execute("SELECT plan FROM shares WHERE assignment = ?", (assignment,)).fetchone()
    return msgpack.decode(row[0], type=Plan) if row else Plan()


def store(book: Gradebook, assignment: str, plan: Plan) -> None:
    book.execute("INSERT OR REPLACE INTO shares VALUES (?, ?)", (assignment, msgpack.encode(plan)))


def sections(book: Gradebook, assignment: str) -> dict[str, str]:
    """Each student's section, which is empty where the roster gives none."""
    rows = book.execute(
        "SELECT id, details FROM students WHERE assignment = ? AND NOT dropped", (assignment,)
    )
    return {student: _IN_SECTION.decode(details).section for student, details in rows}


def markers_of_students(book: Gradebook, assignment: str, plan: Plan) -> dict[str, str]:
    """Each student's TA. It is empty unless marking is shared by section."""
    if plan.by != SharedBy.SECTION:
        return {}
    listed = sections(book, assignment).items()
    return {student: plan.markers[own] for student, own in listed if own in plan.markers}
