"""What people decided, kept apart from what the machine found. `changes` does the writing."""

from collections.abc import Sequence

from msgspec import defstruct, msgpack

from autograder.gradebook.database import Gradebook, of_students
from autograder.model.records import Assignment, Record, RubricItem

Rubric = tuple[RubricItem, ...]


class Mark(Record, frozen=True, array_like=True, gc=False):
    """One student's answer to one question, as a TA left it."""

    basis: int | None = None  # the `Answer.basis` that was reviewed; None if none was
    score: float | None = None  # stands in for the machine's score, or the rubric's
    comment: str = ""
    items: tuple[int, ...] | None = None  # places in the rubric; None if it was not applied
    group: str = ""  # where the student was put when taken out of their own group
    author: str = ""
    given_to: str = ""  # the group that it was saved for; empty in format 1
    had: float | None = None  # the score that was lost on leaving a group, until a mark is saved

    @property
    def decision(self) -> "Mark":
        """What the student gets, without when, where and by whom it was given."""
        return Mark(None, self.score, self.comment, self.items)


UNMARKED = Mark()
_MARKS = msgpack.Decoder(dict[str, Mark])


def load(
    book: Gradebook, assignment: str, students: Sequence[str] | None = None
) -> dict[str, dict[str, Mark]]:
    """By student and then question, for the class or for some of it."""
    only, chosen = of_students(students)
    rows = book.execute(
        f"SELECT student, marks FROM marks WHERE assignment = ?{only}", (assignment, *chosen)
    )
    return {student: _MARKS.decode(marks) for student, marks in rows}


def of_question(book: Gradebook, assignment: str, question: str) -> dict[str, Mark]:
    only = defstruct("Only", [("mark", Mark, UNMARKED)], rename={"mark": question})
    decode = msgpack.Decoder(only).decode  # skips the other questions' marks unread
    rows = book.execute("SELECT student, marks FROM marks WHERE assignment = ?", (assignment,))
    return {student: decode(marks).mark for student, marks in rows}  # type: ignore[attr-defined]


def store(book: Gradebook, assignment: str, marks: dict[str, dict[str, Mark]]) -> None:
    book.executemany(
        "INSERT OR REPLACE INTO marks VALUES (?, ?, ?)",
        [(assignment, student, msgpack.encode(own)) for student, own in marks.items()],
    )


def rubrics(book: Gradebook, assignment: Assignment) -> dict[str, Rubric]:
    """Each written question's rubric: the master notebook's, until marking with it begins."""
    in_use = stored_rubrics(book, assignment.name)
    return {q.id: in_use.get(q.id, q.rubric) for q in assignment.questions if q.manual}


def stored_rubrics(book: Gradebook, assignment: str) -> dict[str, Rubric]:
    """Those of questions that are gone are among them."""
    rows = book.execute("SELECT question, items FROM rubrics WHERE assignment = ?", (assignment,))
    return {question: msgpack.decode(items, type=Rubric) for question, items in rows}


def store_rubric(book: Gradebook, assignment: str, question: str, rubric: Rubric) -> None:
    book.execute(
        "INSERT INTO rubrics VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET items = excluded.items",
        (assignment, question, msgpack.encode(rubric)),
    )
