"""Each run's answer to each question, small enough to read for a whole class at once."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook import fix_links
from autograder.gradebook.database import Gradebook, of_students
from autograder.model.answer_groups import GroupKey, group_of, short_digest
from autograder.model.records import PICTURES, CellResult, Question, QuestionResult, Record


class Answer(Record, frozen=True, array_like=True, gc=False):
    score: float | None  # the machine's; None for a written answer
    group: GroupKey
    key: str  # shared by equivalent answers
    basis: int  # changes when the answer or the machine's score does
    figures: tuple[str, ...]


class Answered(NamedTuple):
    student: str
    name: str
    run: int
    answer: Answer


_ANSWER = msgpack.Decoder(Answer)


def of_class(
    book: Gradebook, assignment: str, question: Question, like: str | None = None
) -> list[Answered]:
    """Everyone's answer to a question, or only those in one group with the student `like`."""
    joins = fix_links.joins(book, assignment, question.id).get(question.id, {})
    if like is None:
        return _answers(book, assignment, question, joins)
    for own in _answers(book, assignment, question, joins, " AND student = ?", like):
        if own.answer.group == NO_ANSWER.group:  # some of these have no row to be found by
            near = _answers(book, assignment, question, joins)
        else:
            # SQLite passes over the other groups, so that they are never decoded.
            home = own.answer.group
            parts = [part for part, whole in joins.items() if whole == home] or [home]
            any_part = " OR ".join(f"instr(answer, ?{n + 3})" for n in range(len(parts)))
            holds = (
                " AND student IN (SELECT id FROM students WHERE assignment = ?2 AND submission IN "
                "(SELECT submission FROM runs CROSS JOIN answers ON run = id AND question = ?1 "
                f"WHERE {any_part}))"
            )
            near = _answers(book, assignment, question, joins, holds, *map(msgpack.encode, parts))
        return [row for row in near if row.answer.group == own.answer.group]
    return []


def of_some(
    book: Gradebook, assignment: str, question: Question, students: Sequence[str]
) -> list[Answered]:
    """Each with its own group, not the one that a shared fix makes it part of."""
    only, chosen = of_students(students)
    return _answers(book, assignment, question, {}, only, *chosen)


def _answers(
    book: Gradebook,
    assignment: str,
    question: Question,
    joins: fix_links.Joins,
    only: str = "",
    *values: object,
) -> list[Answered]:
    def decoded(encoded: bytes) -> Answer:
        own = _ANSWER.decode(encoded)
        return replace(own, group=joins[own.group]) if own.group in joins else own

    rows = book.execute(
        "SELECT student, name, shown_runs.run, answer FROM shown_runs "
        "LEFT JOIN answers ON answers.run = shown_runs.run AND question = ? "
        f"WHERE assignment = ? AND shown_runs.run IS NOT NULL{only}",
        (question.id, assignment, *values),
    )
    return [
        Answered(student, name, run, decoded(encoded) if encoded else NO_ANSWER)
        for student, name, run, encoded in rows
        if encoded or question.manual
    ]


def of_run(book: Gradebook, run: int, question: str) -> Answer:
    """With its own group, not the one that a shared fix makes it part of."""
    row = book.execute(
        "SELECT answer FROM answers WHERE run = ? AND question = ?", (run, question)
    ).fetchone()
    return _ANSWER.decode(row[0]) if row else NO_ANSWER


def store(book: Gradebook, run: int, answers: dict[str, Answer]) -> None:
    book.executemany(
        "INSERT INTO answers VALUES (?, ?, ?)",
        [(run, question, msgpack.encode(answer)) for question, answer in answers.items()],
    )


def made_of(
    result: QuestionResult, scores: dict[str, float], cells: Sequence[CellResult]
) -> Answer:
    score = scores[result.id] if result.checks else None
    # Otter's own tests name no answer: equal failures are then the best sign of equal work,
    # and any edit to the notebook may have changed it.
    failures = [c.failure and (c.failure.message, c.failure.staff) for c in result.checks]
    key = result.answer_key or f"{short_digest(result.answer or failures):x}"
    text = result.answer or (result.checks and [cell.source for cell in cells])
    figures = tuple(
        output.text
        for cell in cells
        if cell.number in result.cells
        for output in cell.outputs
        if output.kind in PICTURES
    )
    basis = (text, score, result.extras) if result.extras else (text, score)
    return Answer(score, group_of(result, key, score), key, short_digest(basis), figures)


# To a written question that a student's notebook lacks altogether.
NO_ANSWER = made_of(QuestionResult(""), {}, ())
