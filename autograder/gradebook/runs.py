"""Every grading of every submission. The one that counts is the latest with today's checks."""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec import Raw, json, msgpack
from msgspec.structs import replace

from autograder.gradebook.database import Gradebook, transaction
from autograder.records import PICTURES, CellResult, Output, QuestionResult, Record, Run, Status

PASSED, BLANK = "passed", "blank"
_SYMPTOMS = ("", "not_defined", "raised", "timeout", "crashed")  # these say less than their cause
_CATCH_ALLS = (*_SYMPTOMS, "wrong_type")  # unlike answers fail in these ways


class Outline(Record, frozen=True, gc=False):
    """What review needs of a run. Each part is left encoded until it is asked for."""

    encoded_bases: Raw
    encoded_groups: Raw

    def bases(self) -> dict[str, int]:
        return _BASES.decode(self.encoded_bases)

    def groups(self) -> dict[str, str]:
        """The group of each answer that is written or did not pass."""
        return _GROUPS.decode(self.encoded_groups)


class Summary(Outline, frozen=True, gc=False):
    """A run without its bulk."""

    status: Status
    scores: dict[str, float]
    notes: tuple[str, ...]
    staff: str


class Answer(Record, frozen=True, array_like=True, gc=False):
    score: float | None  # the machine's; None for a written answer
    group: str  # PASSED, BLANK, "mistake:ID", "mistake:ID~HOW", "cause:QUESTION" or "same:KEY"
    key: str  # shared by equivalent answers
    basis: int  # changes when the answer or the machine's score does
    figures: tuple[str, ...]


class Answered(NamedTuple):
    student: str
    name: str
    run: int
    answer: Answer


_OUTLINE = msgpack.Decoder(Outline)
_SUMMARY = msgpack.Decoder(Summary)
_ANSWER = msgpack.Decoder(Answer)
_BASES = msgpack.Decoder(dict[str, int])
_GROUPS = msgpack.Decoder(dict[str, str])


def save(
    book: Gradebook, submission_id: int, fingerprint: str, run: Run, scores: dict[str, float]
) -> None:
    figures: dict[str, bytes] = {}
    cells = [
        replace(cell, outputs=tuple(_set_aside(output, figures) for output in cell.outputs))
        for cell in run.cells
    ]
    answers = {result.id: _answer(result, scores, cells) for result in run.questions}
    bases = {question: answer.basis for question, answer in answers.items()}
    groups = {question: a.group for question, a in answers.items() if a.group != PASSED}
    summary = Summary(
        Raw(msgpack.encode(bases)),
        Raw(msgpack.encode(groups)),
        run.status,
        {question: a.score for question, a in answers.items() if a.score is not None},
        run.notes,
        run.staff,
    )
    with transaction(book):
        run_id = book.execute(
            "INSERT INTO runs (submission, fingerprint, status, summary) VALUES (?, ?, ?, ?)",
            (submission_id, fingerprint, run.status, msgpack.encode(summary)),
        ).lastrowid
        book.executemany(
            "INSERT INTO answers VALUES (?, ?, ?)",
            [(run_id, question, msgpack.encode(answer)) for question, answer in answers.items()],
        )
        book.execute(
            "INSERT INTO run_details VALUES (?, ?, ?)",
            (run_id, msgpack.encode({q.id: q for q in run.questions}), msgpack.encode(cells)),
        )
        book.executemany("INSERT OR IGNORE INTO figures VALUES (?, ?)", figures.items())


def pending(book: Gradebook, assignment: str) -> list[int]:
    """The submissions that count, can be graded, and have no good run with today's checks."""
    rows = book.execute(
        "SELECT DISTINCT submissions.id FROM current_runs "
        "JOIN submissions ON submissions.id = current_runs.submission "
        "LEFT JOIN runs ON runs.id = current_runs.run "
        "WHERE current_runs.assignment = ? AND problem IS NULL "
        "AND coalesce(runs.status, 'held') = 'held' ORDER BY 1",
        (assignment,),
    )
    return [submission for (submission,) in rows]


def summaries(
    book: Gradebook, assignment: str, students: Sequence[str] | None = None
) -> dict[str, tuple[int, Summary]]:
    """The id and summary of each student's run, for the class or for some of it."""
    rows = book.execute(
        "SELECT student, runs.id, summary FROM current_runs JOIN runs ON runs.id = run "
        "WHERE assignment = ?1 AND (?2 = 'null' OR student IN (SELECT value FROM json_each(?2)))",
        (assignment, json.encode(students).decode()),
    )
    return {student: (run, _SUMMARY.decode(summary)) for student, run, summary in rows}


def outlines(book: Gradebook, assignment: str) -> list[tuple[str, int, Outline]]:
    """Each graded student, with the id and outline of their run."""
    rows = book.execute(
        "SELECT student, runs.id, summary FROM current_runs JOIN runs ON runs.id = run "
        "WHERE assignment = ? AND status = 'graded'",
        (assignment,),
    )
    return [(student, run, _OUTLINE.decode(summary)) for student, run, summary in rows]


def credited(book: Gradebook, assignment: str, submission: int) -> list[str]:
    rows = book.execute(
        "SELECT id FROM students WHERE assignment = ? AND submission = ?", (assignment, submission)
    )
    return [student for (student,) in rows]


def ungraded_first(book: Gradebook, assignment: str) -> list[tuple[str, str, bool]]:
    """Every student's id and name, and whether they are graded."""
    return book.execute(
        "SELECT student, name, status IS 'graded' FROM current_runs "
        "LEFT JOIN runs ON runs.id = run WHERE assignment = ? ORDER BY 3, 1",
        (assignment,),
    ).fetchall()


def answers(book: Gradebook, assignment: str, question: str) -> list[Answered]:
    rows = book.execute(
        "SELECT student, name, answers.run, answer FROM current_runs "
        "CROSS JOIN answers ON answers.run = current_runs.run AND question = ? "
        "WHERE assignment = ?",
        (question, assignment),
    )
    return [Answered(student, name, run, _ANSWER.decode(a)) for student, name, run, a in rows]


def answer(book: Gradebook, run: int, question: str) -> Answer:
    (encoded,) = book.execute(
        "SELECT answer FROM answers WHERE run = ? AND question = ?", (run, question)
    ).fetchone()
    return _ANSWER.decode(encoded)


def result(book: Gradebook, run: int, question: str) -> QuestionResult:
    (questions,) = book.execute(
        "SELECT questions FROM run_details WHERE run = ?", (run,)
    ).fetchone()
    encoded = msgpack.decode(questions, type=dict[str, Raw])[question]
    return msgpack.decode(encoded, type=QuestionResult)


def load(book: Gradebook, run: int) -> Run:
    encoded, questions, cells = book.execute(
        "SELECT summary, questions, cells FROM runs JOIN run_details ON run = id WHERE id = ?",
        (run,),
    ).fetchone()
    summary = _SUMMARY.decode(encoded)
    return Run(
        summary.status,
        tuple(msgpack.decode(questions, type=dict[str, QuestionResult]).values()),
        tuple(
            replace(cell, outputs=tuple(_put_back(book, output) for output in cell.outputs))
            for cell in msgpack.decode(cells, type=list[CellResult])
        ),
        summary.notes,
        summary.staff,
    )


def figure(book: Gradebook, digest: str) -> Output | None:
    row = book.execute("SELECT output FROM figures WHERE digest = ?", (digest,)).fetchone()
    return msgpack.decode(row[0], type=Output) if row else None


def _set_aside(output: Output, figures: dict[str, bytes]) -> Output:
    if output.kind not in PICTURES:
        return output
    encoded = msgpack.encode(output)
    digest = sha256(encoded).hexdigest()
    figures[digest] = encoded
    return Output(output.kind, text=digest)


def _put_back(book: Gradebook, output: Output) -> Output:
    return (output.kind in PICTURES and figure(book, output.text)) or output


def _answer(result: QuestionResult, scores: dict[str, float], cells: list[CellResult]) -> Answer:
    score = scores[result.id] if result.checks else None
    failure = result.failure
    # Otter's own tests name no answer: equal failures are then the best sign of equal work,
    # and any edit to the notebook may have changed it.
    failures = [c.failure and (c.failure.message, c.failure.staff) for c in result.checks]
    key = result.answer_key or f"{_digest(result.answer or failures):x}"
    text = result.answer or (result.checks and [cell.source for cell in cells])
    if not result.checks:
        group = f"same:{key}" if result.answer.strip() else BLANK
    elif all(check.outcome == "passed" for check in result.checks):
        group = PASSED
    elif failure and failure.caused_by and failure.mistake.partition(":")[0] in _SYMPTOMS:
        group = f"cause:{failure.caused_by}"
    elif failure and failure.mistake:
        group = f"mistake:{failure.mistake}"
        if failure.mistake.partition(":")[0] in _CATCH_ALLS:
            without_numbers = re.sub(r"-?\b\d[\d.]*", "", failure.message)
            group += f"~{_digest((without_numbers, score)):x}"
    else:
        group = f"same:{key}"
    figures = tuple(
        output.text
        for cell in cells
        if cell.number in result.cells
        for output in cell.outputs
        if output.kind in PICTURES
    )
    return Answer(score, group, key, _digest((text, score)), figures)


def mistake_of(group: str) -> str:
    """The group without what tells one way of failing so from another."""
    return re.sub(r"~[0-9a-f]+$", "", group)


def _digest(value: object) -> int:
    return int.from_bytes(sha256(msgpack.encode(value)).digest()[:7])
