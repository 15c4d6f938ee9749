"""Every grading of every submission. The one that counts is the latest with today's checks."""

from collections.abc import Sequence

from msgspec import Raw, msgpack
from msgspec.structs import replace

from autograder.gradebook import fix_links, stored_answers, stored_figures
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.database import Gradebook, of_students, transaction
from autograder.model.answer_groups import FOUND_UNAIDED, PASSED, GroupKey, fix_group
from autograder.model.records import CellResult, Doubt, QuestionResult, Record, Run, Status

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


_OUTLINE = msgpack.Decoder(RunOutline)
_SUMMARY = msgpack.Decoder(Summary)
_BASES = msgpack.Decoder(dict[str, int])
_GROUPS = msgpack.Decoder(dict[str, GroupKey])


def save(
    book: Gradebook,
    submission_id: int,
    fingerprint: Fingerprint,
    run: Run,
    scores: dict[str, float],
) -> None:
    figures = stored_figures.SetAside()
    cells = figures.taken_from(run.cells)
    results = {r.id: replace(r, written=figures.taken_from(r.written)) for r in run.questions}
    answers = {q: stored_answers.made_of(result, scores, cells) for q, result in results.items()}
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
        stored_answers.store(book, run_id, answers)
        book.execute(
            "INSERT INTO run_details VALUES (?, ?, ?)",
            (run_id, msgpack.encode(results), msgpack.encode(cells)),
        )
        figures.store(book)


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
        stored_figures.put_back(book, msgpack.decode(cells, type=list[CellResult])),
        summary.notes,
        summary.staff,
        summary.doubts,
    )


def _with_pictures(book: Gradebook, result: QuestionResult) -> QuestionResult:
    return replace(result, written=stored_figures.put_back(book, result.written))
