"""Every grading of every submission. The one that counts is the latest with today's checks."""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from msgspec import Raw, msgpack
from msgspec.structs import replace

from autograder.gradebook import fix_links
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.database import Gradebook, of_students, transaction
from autograder.model.answer_groups import (
    FOUND_UNAIDED,
    PASSED,
    GroupKey,
    fix_group,
    group_of,
    short_digest,
)
from autograder.model.records import (
    PICTURES,
    CellResult,
    Doubt,
    Output,
    Question,
    QuestionResult,
    Record,
    Run,
    Status,
)

# Before a run's fingerprint: it no longer counts, but only a regrade may replace it.
AWAITING = "awaiting "


class RunOutline(Record, frozen=True, gc=False):
    """What review needs of a run. Each part is left encoded until it is asked for."""

    encoded_bases: Raw
    encoded_groups: Raw

    def bases(self) -> dict[str, int]:
        return _BASES.decode(self.encoded_bases)

    def groups(self) -> dict[str, GroupKey]:
        """The group of each answer that is written or did not pass."""
        return _GROUPS.decode(self.encoded_groups)


class Summary(RunOutline, frozen=True, gc=False):
    """A run without its bulk."""

    status: Status
    scores: dict[str, float]
    notes: tuple[str, ...]
    staff: str
    doubts: tuple[Doubt, ...] = ()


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


_OUTLINE = msgpack.Decoder(RunOutline)
_SUMMARY = msgpack.Decoder(Summary)
_ANSWER = msgpack.Decoder(Answer)
_BASES = msgpack.Decoder(dict[str, int])
_GROUPS = msgpack.Decoder(dict[str, GroupKey])


def save(
    book: Gradebook,
    submission_id: int,
    fingerprint: Fingerprint,
    run: Run,
    scores: dict[str, float],
) -> None:
    figures: dict[str, bytes] = {}
    set_aside = partial(_set_aside, figures)
    cells = _with_outputs(run.cells, set_aside)
    results = {r.id: replace(r, written=_with_outputs(r.written, set_aside)) for r in run.questions}
    answers = {question: _answer(result, scores, cells) for question, result in results.items()}
    bases = {question: answer.basis for question, answer in answers.items()}
    groups = {question: a.group for question, a in answers.items() if a.group != PASSED}
    links = {
        question: (a.group, fix_group(repair, a.score))
        for question, a in answers.items()
        if a.group.by in FOUND_UNAIDED and (repair := results[question].repair)
    }
    summary = Summary(
        Raw(msgpack.encode(bases)),
        Raw(msgpack.encode(groups)),
        run.status,
        {question: a.score for question, a in answers.items() if a.score is not None},
        run.notes,
        run.staff,
        run.doubts,
    )
    with transaction(book):
        run_id = book.execute(
            "INSERT INTO runs (submission, fingerprint, tools, status, summary) "
            "VALUES (?, ?, ?, ?, ?)",
            (submission_id, *fingerprint, run.status, msgpack.encode(summary)),
        ).lastrowid
        assert run_id
        fix_links.store(book, submission_id, run_id, links)
        book.executemany(
            "INSERT INTO answers VALUES (?, ?, ?)",
            [(run_id, question, msgpack.encode(answer)) for question, answer in answers.items()],
        )
        book.execute(
            "INSERT INTO run_details VALUES (?, ?, ?)",
            (run_id, msgpack.encode(results), msgpack.encode(cells)),
        )
        book.executemany("INSERT OR IGNORE INTO figures VALUES (?, ?)", figures.items())


def pending(book: Gradebook, assignment: str, students: Sequence[str] | None = None) -> list[int]:
    """The submissions that count, can be graded, and have no good run with today's checks."""
    only, chosen = of_students(students)
    rows = book.execute(
        "SELECT DISTINCT submission FROM current_runs WHERE assignment = ? "
        "AND EXISTS (SELECT 1 FROM submissions WHERE id = submission AND problem IS NULL) "
        f"AND coalesce((SELECT status FROM runs WHERE id = run), 'held') = 'held'{only}",
        (assignment, *chosen),
    )
    return sorted(submission for (submission,) in rows)


def with_other_tools(book: Gradebook, assignment: str) -> list[int]:
    """The submissions whose run was made with other libraries, hints or versions than today's."""
    rows = book.execute(
        "SELECT DISTINCT submissions.id FROM current_runs JOIN runs ON runs.id = run "
        "JOIN submissions ON submissions.id = current_runs.submission "
        "JOIN assignments ON assignments.name = current_runs.assignment "
        "WHERE assignments.name = ? AND problem IS NULL AND runs.tools != assignments.tools",
        (assignment,),
    )
    return [submission for (submission,) in rows]


def awaiting_regrade(book: Gradebook, assignment: str) -> set[int]:
    """The submissions that the upgrade from format 1 has left without a run that counts."""
    rows = book.execute(
        "SELECT runs.submission FROM current_runs JOIN runs USING (submission) "
        "JOIN assignments ON assignments.name = assignment WHERE assignment = ? AND run IS NULL "
        "AND status = 'graded' AND runs.fingerprint = ? || assignments.fingerprint",
        (assignment, AWAITING),
    )
    return {submission for (submission,) in rows}


def retire_outdated(book: Gradebook, assignment: str, today: Fingerprint) -> None:
    """Once a regrade is asked for, no run that it would replace counts, even if it is cut short."""
    book.execute(
        "UPDATE runs SET fingerprint = '' WHERE (fingerprint = ?4 || ?2 OR fingerprint = ?2 "
        "AND tools != ?3) AND submission IN (SELECT id FROM submissions WHERE assignment = ?1)",
        (assignment, *today, AWAITING),
    )


def of_first_format(
    book: Gradebook, assignment: str, students: Sequence[str] | None, holding: str = ""
) -> set[str]:
    """The students whose run was stored in gradebook format 1, with that text in its cells."""
    only, chosen = of_students(students)
    if holding:
        only += " AND (SELECT instr(cells, CAST(? AS BLOB)) FROM run_details WHERE run = runs.id)"
        chosen += (holding,)
    rows = book.execute(
        "SELECT student FROM current_runs JOIN runs ON runs.id = run "
        f"WHERE assignment = ? AND tools = ''{only}",
        (assignment, *chosen),
    )
    return {student for (student,) in rows}


def summaries(
    book: Gradebook, assignment: str, students: Sequence[str] | None = None
) -> dict[str, tuple[int, Summary]]:
    """The id and summary of each student's run, for the class or for some of it."""
    only, chosen = of_students(students)
    rows = book.execute(
        "SELECT student, runs.id, summary FROM current_runs JOIN runs ON runs.id = run "
        f"WHERE assignment = ?{only}",
        (assignment, *chosen),
    )
    return {student: (run, _SUMMARY.decode(summary)) for student, run, summary in rows}


def of_submission(book: Gradebook, submission: int) -> list[tuple[Summary, bool]]:
    """Its graded runs, latest first, and whether each was made with today's checks."""
    rows = book.execute(
        "SELECT summary, runs.fingerprint = assignments.fingerprint FROM runs "
        "JOIN submissions ON submissions.id = submission JOIN assignments ON name = assignment "
        "WHERE submission = ? AND status = 'graded' ORDER BY 2 DESC, runs.id DESC",
        (submission,),
    )
    return [(_SUMMARY.decode(summary), bool(is_current)) for summary, is_current in rows]


def outlines(
    book: Gradebook, assignment: str, students: Sequence[str] | None = None
) -> list[tuple[str, int, RunOutline]]:
    """Each graded student, with the id and outline of their run. Its groups are joined by fix."""
    joins = fix_links.joins(book, assignment)
    only, chosen = of_students(students)
    rows = book.execute(
        "SELECT student, runs.id, summary FROM shown_runs JOIN runs ON runs.id = run "
        f"WHERE assignment = ?{only}",
        (assignment, *chosen),
    )
    return [
        (student, run, _joined(_OUTLINE.decode(summary), joins)) for student, run, summary in rows
    ]


def _joined(outline: RunOutline, joins: dict[str, fix_links.Joins]) -> RunOutline:
    if not joins:
        return outline
    groups = {
        q: joins[q].get(own, own) if q in joins else own for q, own in outline.groups().items()
    }
    return replace(outline, encoded_groups=Raw(msgpack.encode(groups)))


def credited(book: Gradebook, assignment: str, submission: int) -> list[str]:
    rows = book.execute(
        "SELECT id FROM students WHERE assignment = ? AND submission = ? AND NOT dropped",
        (assignment, submission),
    )
    return [student for (student,) in rows]


def ungraded_first(book: Gradebook, assignment: str) -> list[tuple[str, str, bool]]:
    """Every student's id and name, and whether they are graded."""
    return book.execute(
        "SELECT student, name, status IS 'graded' FROM current_runs "
        "LEFT JOIN runs ON runs.id = run WHERE assignment = ? ORDER BY 3, 1",
        (assignment,),
    ).fetchall()


def answers(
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


def answers_of(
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


def answer(book: Gradebook, run: int, question: str) -> Answer:
    """With its own group, not the one that a shared fix makes it part of."""
    row = book.execute(
        "SELECT answer FROM answers WHERE run = ? AND question = ?", (run, question)
    ).fetchone()
    return _ANSWER.decode(row[0]) if row else NO_ANSWER


def result(book: Gradebook, run: int, question: str) -> QuestionResult:
    return results(book, run, [question])[0]


def results(book: Gradebook, run: int, questions: Sequence[str]) -> list[QuestionResult]:
    """The run's other questions are not decoded."""
    if not questions:
        return []
    (stored,) = book.execute("SELECT questions FROM run_details WHERE run = ?", (run,)).fetchone()
    encoded = msgpack.decode(stored, type=dict[str, Raw])
    return [
        _with_pictures(book, msgpack.decode(encoded[question], type=QuestionResult))
        if question in encoded
        else QuestionResult(question)
        for question in questions
    ]


def load(book: Gradebook, run: int) -> Run:
    encoded, questions, cells = book.execute(
        "SELECT summary, questions, cells FROM runs JOIN run_details ON run = id WHERE id = ?",
        (run,),
    ).fetchone()
    summary = _SUMMARY.decode(encoded)
    results = msgpack.decode(questions, type=dict[str, QuestionResult])
    return Run(
        summary.status,
        tuple(_with_pictures(book, each) for each in results.values()),
        _with_outputs(msgpack.decode(cells, type=list[CellResult]), partial(_put_back, book)),
        summary.notes,
        summary.staff,
        summary.doubts,
    )


def figure(book: Gradebook, digest: str) -> Output | None:
    row = book.execute("SELECT output FROM figures WHERE digest = ?", (digest,)).fetchone()
    return msgpack.decode(row[0], type=Output) if row else None


def _with_outputs(
    cells: Sequence[CellResult], change: Callable[[Output], Output]
) -> tuple[CellResult, ...]:
    return tuple(replace(cell, outputs=tuple(map(change, cell.outputs))) for cell in cells)


def _with_pictures(book: Gradebook, result: QuestionResult) -> QuestionResult:
    return replace(result, written=_with_outputs(result.written, partial(_put_back, book)))


def _set_aside(figures: dict[str, bytes], output: Output) -> Output:
    if output.kind not in PICTURES:
        return output
    encoded = msgpack.encode(output)
    digest = sha256(encoded).hexdigest()
    figures[digest] = encoded
    return Output(output.kind, text=digest)


def _put_back(book: Gradebook, output: Output) -> Output:
    return (output.kind in PICTURES and figure(book, output.text)) or output


def _answer(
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
NO_ANSWER = _answer(QuestionResult(""), {}, ())
