"""The class at a glance, for staff: index.html."""

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, filterfalse
from math import ceil, fsum, isnan, nan
from statistics import median
from typing import NamedTuple

from autograder.gradebook import assignments, runs, submissions
from autograder.gradebook.database import Gradebook
from autograder.gradebook.published import ClassRow
from autograder.model.answer_groups import FOUND_UNAIDED, GroupedBy, GroupKey, short_digest
from autograder.model.records import Assignment, Failure, Question, Status, Why
from autograder.reports.grades_csv import csv_row
from autograder.reports.mistakes_csv import mistake_rows
from autograder.reports.templating import macros, render
from autograder.scoring import finality
from autograder.scoring.standing import Standing

BINS = 10
COMMONEST = 12
FAILED = -1.0  # in a row's scores, for a question of 0 points whose checks did not pass
TABLE = "<!-- the students' rows -->"


class QuestionRow(NamedTuple):
    question: Question
    scored: int
    full: int
    none: int
    mean: float | None
    suspect: bool


class MistakeRow(NamedTuple):
    question: Question
    title: str
    students: int
    failure: Failure | None


class Spread(NamedTuple):
    final: bool  # of totals; otherwise of automatic scores
    possible: float
    counts: list[int]
    step: int  # between the lines of the count axis
    median: float
    mean: float


def is_suspect(question: Question, passed: int, graded: int) -> bool:
    """Whether so few passed that the check may be at fault."""
    exempt = question.manual or question.extra_credit or question.ruling
    return not exempt and graded >= 5 and passed <= graded / 10


def class_rows(
    book: Gradebook, assignment: Assignment, standings: list[Standing], stems: Mapping[str, str]
) -> dict[str, ClassRow]:
    """These students' parts of the class's files."""
    html = macros("index_row.html")
    students = [standing.entry.student.id for standing in standings]
    shown = {s: own for s, _, own in runs.outlines(book, assignment.name, students)}
    pointless = {q.id for q in assignment.questions if not (q.points or q.manual or q.ruling)}
    rows = {}
    for student, standing in zip(students, standings, strict=True):
        link = html.link(standing.entry.student, stems[student])
        outline = None if standing.excused else shown.get(student)
        failed = outline.groups() if outline and pointless else {}
        own = standing.scores | dict.fromkeys(pointless & failed.keys(), FAILED)
        scores = (own.get(question.id) for question in assignment.questions)
        rows[student] = ClassRow(
            student,
            stems[student],
            csv_row(assignment, standing),
            str(link),
            str(html.table_row(link, standing)).encode(),
            {
                why: str(html.waiting(link, reasons))
                for why, [(_, reasons)] in finality.by_reason([standing]).items()
            },
            standing.status,
            standing.auto,
            standing.auto_possible,
            standing.total,
            standing.possible,
            array("d", [nan if score is None else score for score in scores]).tobytes(),
            tuple(_own_mistakes(assignment, outline)) if outline else (),
            mistake_rows(book, assignment, standing, outline),
            excused=standing.excused,
            basis=short_digest(standing),
        )
    return rows


def is_made_from(row: ClassRow | None, standing: Standing) -> bool:
    return row is not None and row.basis == short_digest(standing)


def _own_mistakes(
    assignment: Assignment, outline: runs.RunOutline
) -> dict[int, tuple[str, GroupKey]]:
    """The question and kind of each recognised mistake in a run, by a digest of the two."""
    asked = {question.id for question in assignment.questions if not question.is_void}
    return {
        _digest(question, group): (question, group)
        for question, group in outline.groups().items()
        if group.by in (GroupedBy.MISTAKE, *FOUND_UNAIDED) and question in asked
    }


@lru_cache(maxsize=4096)
def _digest(question: str, group: GroupKey) -> int:
    return short_digest((question, group.family))


def _question_rows(assignment: Assignment, graded: list[ClassRow]) -> list[QuestionRow]:
    table = array("d", b"".join([row.scores for row in graded]))
    rows = []
    for position, question in enumerate(assignment.questions):
        column = table[position :: len(assignment.questions)]
        counts = dict(sorted(Counter(filterfalse(isnan, column)).items()))
        scored = sum(counts.values())
        full = sum(count for score, count in counts.items() if score >= question.points - 1e-6)
        none = counts.get(0 if question.points else FAILED, 0)
        earned = fsum(max(0, score) * count for score, count in counts.items())
        mean = earned / scored if scored else None
        suspect = is_suspect(question, full, scored)
        rows.append(QuestionRow(question, scored, full, none, mean, suspect))
    return rows


def page(book: Gradebook, assignment: Assignment, rows: Sequence[ClassRow]) -> bytes:
    counted = [row for row in rows if not row.excused]
    graded = [row for row in counted if row.status == Status.GRADED]
    given = [row for row in counted if row.status != Status.GRADED and row.total is not None]
    questions = _question_rows(assignment, graded)
    waiting: dict[Why, list[str]] = {why: [] for why in finality.TITLES}
    for row in rows:
        for why, text in row.waiting.items():
            waiting[why].append(text)
    frame = render(
        "index.html",
        assignment=assignment,
        enrolled=len(counted),
        excused=len(rows) - len(counted),
        given=len(given),
        table=TABLE,
        graded=len(graded),
        spread=_spread(graded, given) if graded or given else None,
        questions=questions,
        mistakes=_mistakes(book, assignment, rows),
        waiting={why: listed for why, listed in waiting.items() if listed},
        titles=finality.TITLES,
        missing=[row.link for row in counted if row.status == Status.MISSING and row.total is None],
        notices=assignments.notices(book, assignment.name),
        unmarked=sum(len(graded) - row.scored for row in questions if not row.question.is_void),
        strays=submissions.strays(book, assignment.name),
    )
    # The template would copy this, the bulk of the page, several times over.
    before, _, after = frame.rpartition(TABLE.encode())
    return b"".join([before, *[row.table_row for row in rows], after])


def _spread(graded: list[ClassRow], given: list[ClassRow]) -> Spread:
    """A score that staff have `given` is a total, but no automatic score."""
    final = all(row.total is not None for row in graded)
    rows = graded + given if final else graded
    scores = [(row.total if final else row.auto) or 0 for row in rows]
    possible = rows[0].possible if final else rows[0].auto_possible
    bins = Counter[int]()
    for score, count in Counter(scores).items():
        bins[min(BINS - 1, int(score * BINS / (possible or 1) + 1e-9))] += count
    steps = (digit * 10**power for power in range(7) for digit in (1, 2, 5))
    step = next(step for step in steps if ceil(max(bins.values()) / step) <= 5)
    counts = [bins[place] for place in range(BINS)]
    return Spread(final, possible, counts, step, median(scores), fsum(scores) / len(scores))


def _mistakes(
    book: Gradebook, assignment: Assignment, rows: Sequence[ClassRow]
) -> list[MistakeRow]:
    questions = {question.id: question for question in assignment.questions}
    counts = Counter(chain.from_iterable(row.mistakes for row in rows))
    found = []
    for mistake, count in counts.most_common(COMMONEST):
        student = next(row.student for row in rows if mistake in row.mistakes)
        [(_, run, outline)] = runs.outlines(book, assignment.name, [student])
        question, group = _own_mistakes(assignment, outline)[mistake]
        failure = runs.result(book, run, question).failure
        title = group.title(assignment, question)
        found.append(MistakeRow(questions[question], title, count, failure))
    return found
