"""The student's report. Its template sees only the fields copied here, so no staff text."""

from math import fsum
from typing import NamedTuple

from autograder.gradebook.marks import Mark, Rubric
from autograder.model.points import number
from autograder.model.records import (
    PICTURES,
    Assignment,
    CellResult,
    CheckResult,
    Counterexample,
    FaultyLine,
    Output,
    QuestionResult,
    Record,
    Run,
    Status,
    points_possible,
)
from autograder.reports.templating import render
from autograder.scoring.standing import Standing

WHY_NO_SCORE = {
    Status.MISSING: "No submission was found. If you handed one in, tell your course staff.",
    Status.UNREADABLE: "Your file could not be read as a Python notebook, so it has no score.",
    Status.WRONG_ASSIGNMENT: "Your notebook is for another assignment, so it has no score.",
    Status.HELD: "Your notebook has not been graded yet. That is not your fault and costs you "
    "nothing: course staff will grade it.",
}
WHY_NO_WORK = {
    Status.MISSING: "No submission was found.",
    Status.UNREADABLE: "Your file could not be read as a Python notebook.",
    Status.WRONG_ASSIGNMENT: "Your notebook is for another assignment.",
}
GIFTED = "Course staff gave everyone full points for this question."


class Said(Record, frozen=True, array_like=True, gc=False):
    """What a TA told one student about one question."""

    comment: str = ""
    items: Rubric = ()
    adjusted: bool = False
    missed: Rubric = ()  # the items that would have earned more
    gifted: bool = False

    def lines(self) -> list[str]:
        lines = [f"{item.points:+g}: {item.text}" for item in self.items]
        lines += [f"Not awarded ({item.points:+g}): {item.text}" for item in self.missed]
        lines += ["Course staff set this score."] * self.adjusted
        lines += [GIFTED] * self.gifted
        return lines + [f"Comment: {self.comment}"] * bool(self.comment)


class Place(NamedTuple):
    cell: int
    line: int | None
    source: str


class CheckRow(NamedTuple):
    """The cases that share a title, and what the first to fail has to add."""

    title: str
    outcome: str
    passed: int
    cases: int
    earned: float
    points: float
    message: str = ""
    hint: str = ""
    example: Counterexample | None = None
    place: Place | None = None
    as_above: bool = False


class WrittenAnswer(NamedTuple):
    answer: str
    written: tuple[CellResult, ...]


class Section(NamedTuple):
    title: str
    prompt: str
    written: WrittenAnswer | None
    score: float | None
    points: float
    answer: str
    cell: int | None
    figures: list[Output]
    checks: tuple[CheckRow, ...]
    said: Said
    extra_credit: bool
    note: str
    faults: tuple[FaultyLine, ...]  # of a repair, whose fix stays behind
    faulty_cells: list[CellResult]

    @property
    def answer_is_marked(self) -> bool:
        """Whether the cells that are shown with a line marked hold all of the answer."""
        return any(self.answer.strip() in cell.source for cell in self.faulty_cells)

    @property
    def failed_for_nothing(self) -> bool:
        """Whether it is worth 0 points, so that only its checks can tell that it is wrong."""
        failed = any(check.outcome != "passed" for check in self.checks)
        return failed and not (self.points or self.said.adjusted or self.said.gifted)

    @property
    def full(self) -> bool:
        if self.failed_for_nothing:
            return False
        return self.score is not None and self.score >= self.points - 1e-6


class Event(NamedTuple):
    place: Place
    text: str


def said_to(
    assignment: Assignment, standing: Standing, rubrics: dict[str, Rubric]
) -> dict[str, Said]:
    short = {
        q.id for q in assignment.questions if (standing.scores.get(q.id) or 0) < q.points - 1e-6
    }
    said = {
        question: Said(
            mark.comment,
            tuple(rubrics[question][place] for place in mark.items)
            if mark.items and question in rubrics
            else (),
            mark.score is not None and question not in rubrics,
            _missed(rubrics.get(question, ()), mark) if question in short else (),
        )
        for question, mark in standing.marks.items()
        if mark.comment or mark.items is not None or mark.score is not None
    }
    if standing.scores:  # a mark no longer explains the score of a question that all were given
        said |= {q: Said(said.get(q, Said()).comment, gifted=True) for q in standing.gifted}
    return said


def _missed(rubric: Rubric, mark: Mark) -> Rubric:
    """None unless the rubric gave the score."""
    if mark.items is None or mark.score is not None:
        return ()
    if not mark.given_to:  # format 1 promised staff that students see only the items that they got
        return ()
    return tuple(item for n, item in enumerate(rubric) if item.points > 0 and n not in mark.items)


def decided(assignment: Assignment, standing: Standing) -> list[str]:
    """What staff have decided that bears on this student's total, without their reasons."""
    said = list(standing.decided)
    for question in assignment.questions if standing.so_far is not None else ():
        if question.id in standing.voided:
            said.append(f"Course staff voided “{question.title}”: it counts for nobody.")
        elif question.id in standing.gifted:
            said.append(f"Course staff gave everyone full points for “{question.title}”.")
    return said


def _why_no_score(standing: Standing) -> str:
    return (
        ""
        if standing.excused or standing.given is not None
        else WHY_NO_SCORE.get(standing.status, "")
    )


def _notes(assignment: Assignment, standing: Standing) -> list[str]:
    no_work = [WHY_NO_WORK[standing.status]] if standing.given is not None else []
    return [*no_work, *standing.remarks, *decided(assignment, standing)]


def opening(assignment: Assignment, standing: Standing) -> str:
    """The notes at the top of results.json."""
    lines = [_why_no_score(standing), *_notes(assignment, standing)]
    if standing.penalty:
        so_far = " so far" if standing.total is None else ""
        unit = "point" if standing.penalty == 1 else "points"
        lines.append(f"Late penalty{so_far}: {number(standing.penalty)} {unit}.")
    return "\n".join(filter(None, [*lines, slip_days_left(standing)]))


def slip_days_left(standing: Standing) -> str:
    left = standing.slip_days_left
    return "" if left is None else f"Slip days left after this assignment: {left}."


def page(
    assignment: Assignment, standing: Standing, run: Run, said: dict[str, Said], back: str = ""
) -> bytes:
    """`back` is the address of the assignment's page, where the course server shows this."""
    cells = {cell.number: cell for cell in run.cells}
    results = {result.id: result for result in run.questions}
    show_hidden = bool(assignment.otter_config.get("show_hidden"))
    sections = [
        Section(
            question.title,
            question.prompt or result.prompt,
            WrittenAnswer(result.answer, result.written) if question.manual else None,
            standing.scores[question.id],
            question.points,
            result.answer,
            min(result.cells, default=None),
            [] if result.written else _figures(result, cells),
            checks(result, cells, show_hidden),
            said.get(question.id, Said()),
            question.extra_credit,
            result.note,
            faults := _faults(result, show_hidden),
            [cells[n] for n in sorted({fault.cell for fault in faults} & cells.keys())],
        )
        for question in assignment.questions
        if standing.scores and not question.is_void and (result := results.get(question.id))
    ]
    sections.sort(key=lambda section: (section.full, section.score is None))  # lessons first
    return render(
        "feedback.html",
        title=assignment.title,
        student=standing.entry.student.id,
        name=standing.entry.student.name,
        slip_days_left=slip_days_left(standing),
        why_no_score=_why_no_score(standing),
        excused=standing.excused,
        adjusted=bool(standing.adjustment),
        gifted_note=GIFTED,
        total=standing.total,
        possible=standing.possible,
        corrected=standing.corrected,
        by_staff=standing.corrected != standing.auto,
        final=standing.final,
        withheld=standing.withheld,
        auto_possible=standing.auto_possible,
        penalty=standing.penalty,
        earlier_stands=standing.earlier_stands,
        scaled_from=points_possible(assignment.questions),
        threshold=assignment.otter_config.get("score_threshold"),
        notes=_notes(assignment, standing),
        events=_events(run.cells) if sections else [],
        sections=sections,
        back=back,
    )


def checks(
    result: QuestionResult,
    cells: dict[int, CellResult],
    show_hidden: bool,
) -> tuple[CheckRow, ...]:
    by_title: dict[str, list[CheckResult]] = {}
    for check in result.checks:
        title = check.title if _is_shown(check, show_hidden) else "Hidden checks"
        by_title.setdefault(title, []).append(check)
    headline, told, rows = result.failure, set(), []
    last_reason: object = None
    for title, cases in by_title.items():
        passed = [case for case in cases if case.outcome == "passed"]
        outcome = min((c.outcome for c in cases if c.outcome != "passed"), default="passed")
        earned, points = fsum(c.points for c in passed), fsum(c.points for c in cases)
        row = CheckRow(title, outcome, len(passed), len(cases), earned, points)
        failures = [c.failure for c in cases if c.failure and _is_shown(c, show_hidden)]
        if failures:
            failure = headline if headline and headline in failures else failures[0]
            # Equal words alone, such as "is not right", do not show an equal reason.
            cause = failure.mistake or failure.example
            reason = cause and (cause, failure.message, failure.line)
            if not reason or reason != last_reason:
                last_reason, is_new = reason, failure.hint not in told
                told.add(failure.hint)
                # The code is shown just below, so a place adds only a line or another cell.
                elsewhere = failure.line or failure.cell not in result.cells
                row = row._replace(
                    message=failure.message,
                    hint=failure.hint if is_new else "",
                    example=failure.example,
                    place=_place(cells.get(failure.cell or 0), failure.line) if elsewhere else None,
                )
            else:
                row = row._replace(as_above=True)
        rows.append(row)
    return tuple(rows)


def _faults(result: QuestionResult, show_hidden: bool) -> tuple[FaultyLine, ...]:
    """Only beside a failure that the student may read."""
    is_told = any(c.failure and _is_shown(c, show_hidden) for c in result.checks)
    return result.repair.lines if result.repair and is_told else ()


def _is_shown(check: CheckResult, show_hidden: bool) -> bool:
    return show_hidden or check.told or not check.hidden


def _figures(result: QuestionResult, cells: dict[int, CellResult]) -> list[Output]:
    shown = (cells[number] for number in result.cells if number in cells)
    return [output for cell in shown for output in cell.outputs if output.kind in PICTURES]


def _place(cell: CellResult | None, line: int | None) -> Place | None:
    if cell is None:
        return None
    source = cell.source.split("\n")[line - 1 : line] if line else []
    return Place(cell.number, line, "".join(source).strip()[:200])


def _events(cells: tuple[CellResult, ...]) -> list[Event]:
    events = []
    for cell in cells:
        if (error := cell.error) and (place := _place(cell, error.line)):
            events.append(Event(place, f"{error.kind}: {error.message}"))
        events += [Event(Place(cell.number, None, ""), note) for note in cell.notes]
    return events
