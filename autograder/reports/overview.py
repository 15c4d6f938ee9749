"""The class at a glance, for staff: index.html."""

from collections import Counter
from itertools import chain
from math import ceil, fsum
from statistics import median
from typing import NamedTuple

from autograder.gradebook import assignments, runs, submissions
from autograder.gradebook.database import Gradebook
from autograder.model.answer_groups import GroupedBy
from autograder.model.records import Assignment, Failure, Question, Status
from autograder.reports.templating import render
from autograder.scoring import finality
from autograder.scoring.standing import Standing

BINS = 10
COMMONEST = 12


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
    return not question.manual and graded >= 5 and passed <= graded / 10


def _question_rows(assignment: Assignment, standings: list[Standing]) -> list[QuestionRow]:
    graded = [standing.scores for standing in standings if standing.scores]
    rows = []
    for question in assignment.questions:
        name = question.id
        tally = Counter([scores[name] for scores in graded])
        counts = {score: count for score, count in tally.items() if score is not None}
        scored = sum(counts.values())
        full = sum(count for score, count in counts.items() if score >= question.points - 1e-6)
        none = counts.get(0, 0) if question.points else 0
        mean = fsum(score * count for score, count in counts.items()) / scored if scored else None
        suspect = is_suspect(question, full, scored)
        rows.append(QuestionRow(question, scored, full, none, mean, suspect))
    return rows


def page(
    book: Gradebook, assignment: Assignment, standings: list[Standing], stems: dict[str, str]
) -> bytes:
    graded = [standing for standing in standings if standing.status == Status.GRADED]
    questions = _question_rows(assignment, graded)
    return render(
        "index.html",
        assignment=assignment,
        standings=standings,
        stems=stems,
        graded=len(graded),
        spread=_spread(graded) if graded else None,
        questions=questions,
        mistakes=_mistakes(book, assignment),
        waiting=finality.by_reason(standings),
        titles=finality.TITLES,
        missing=[standing for standing in standings if standing.status == Status.MISSING],
        notices=assignments.notices(book, assignment.name),
        unmarked=sum(len(graded) - row.scored for row in questions),
        strays=submissions.strays(book, assignment.name),
    )


def _spread(graded: list[Standing]) -> Spread:
    final = all(standing.total is not None for standing in graded)
    scores = [(standing.total if final else standing.auto) or 0 for standing in graded]
    possible = graded[0].possible if final else graded[0].auto_possible
    bins = Counter(min(BINS - 1, int(score * BINS / (possible or 1) + 1e-9)) for score in scores)
    steps = (digit * 10**power for power in range(7) for digit in (1, 2, 5))
    step = next(step for step in steps if ceil(max(bins.values()) / step) <= 5)
    counts = [bins[place] for place in range(BINS)]
    return Spread(final, possible, counts, step, median(scores), fsum(scores) / len(scores))


def _mistakes(book: Gradebook, assignment: Assignment) -> list[MistakeRow]:
    questions = {question.id: question for question in assignment.questions}
    groups = [
        (run, {q: g.family if g.variant else g for q, g in own.groups().items()})
        for _, run, own in runs.outlines(book, assignment.name)
    ]
    counts = Counter(chain.from_iterable(own.items() for _, own in groups))
    named = [
        (q, g) for (q, g), _ in counts.most_common() if g.by == GroupedBy.MISTAKE and q in questions
    ]
    rows = []
    for question, group in named[:COMMONEST]:
        run = next(run for run, own in groups if own.get(question) == group)
        failure = runs.result(book, run, question).failure
        title = group.title(assignment)
        rows.append(MistakeRow(questions[question], title, counts[question, group], failure))
    return rows
