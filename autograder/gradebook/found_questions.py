"""Written questions that notebooks hold and an otter zip does not. Staff give their points."""

import re
from typing import NamedTuple

from autograder.gradebook.database import Gradebook
from autograder.model.records import Question

LONGEST_TITLE = 60


class Found(NamedTuple):
    id: str
    prompt: str
    only_in: str | None  # one student's notebook must not hold up the class
    points: float | None  # 0 for a question that is not marked here

    @property
    def question(self) -> Question:
        first_line = self.prompt.strip().partition("\n")[0]
        title = " ".join(re.sub(r"[#*_`]", "", first_line).split()) or self.id
        if len(title) > LONGEST_TITLE:
            title = f"{title[:LONGEST_TITLE].rstrip()}…"
        return Question(self.id, title, self.points or 0, manual=True, prompt=self.prompt)


def note(book: Gradebook, assignment: str, question: str, prompt: str, student: str | None) -> None:
    """`student` is None for the instructor's notebook, whose prompt is the one to keep."""
    book.execute(
        "INSERT INTO found_questions VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT DO UPDATE SET "
        "only_in = iif(only_in = ?4, only_in, NULL), "
        # Of two students' copies, the shorter is less likely to hold an answer.
        "prompt = iif(?4 IS NULL OR (only_in IS NOT NULL AND length(?3) < length(prompt)), "
        "?3, prompt)",
        (assignment, question, prompt, student),
    )


def forget(book: Gradebook, assignment: str, question: str) -> None:
    """For a question that the assignment itself now gives points. Its marks stay."""
    book.execute(
        "DELETE FROM found_questions WHERE assignment = ? AND id = ?", (assignment, question)
    )


def load(book: Gradebook, assignment: str) -> list[Found]:
    rows = book.execute(
        "SELECT id, prompt, only_in, points FROM found_questions WHERE assignment = ? "
        "ORDER BY rowid",
        (assignment,),
    )
    return [Found(*row) for row in rows]


def set_points(book: Gradebook, assignment: str, question: str, points: float | None) -> None:
    book.execute(
        "UPDATE found_questions SET points = ? WHERE assignment = ? AND id = ?",
        (points, assignment, question),
    )
