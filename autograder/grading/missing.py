"""Says why answers are missing: the untouched starter, another notebook, or a cell never run."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from textwrap import dedent

from msgspec.structs import replace

from autograder.checks.observed import Mismatch
from autograder.checks.placement import QuestionTry
from autograder.model.records import (
    STOPPED,
    UNANSWERED,
    Assignment,
    Doubt,
    FailureKind,
    Notebook,
    Question,
    QuestionResult,
    Run,
    Why,
)
from autograder.notebooks.code import parse, segments, statements

NOT_RUN = {"markdown": "a Markdown cell", "raw": "a raw cell"}
NO_ANSWERS = "The notebook has code, but defines none of this assignment's answers."
MOST_LINES = 10  # that are read in one cell as the possible start of one answer
LONGEST = 60  # lines of one statement


def with_missing_answers(
    run: Run,
    notebook: Notebook,
    assignment: Assignment,
    given_text: tuple[str, ...],
    attempts: Mapping[str, QuestionTry],
) -> Run:
    """Adds the notes and the doubts. `attempts` holds the questions that were checked."""
    questions = {question.id: question for question in assignment.questions}
    notes, doubts, results = [], [], []
    for result in run.questions:
        attempt = attempts.get(result.id)
        for name in _missing_names(questions[result.id], attempt) if attempt else ():
            if number := _cell_not_run(notebook, name, given_text):
                kind = NOT_RUN[notebook.cells[number - 1].kind]
                where = f"Cell {number} has code that defines `{name}`, but it is {kind}"
                result = _telling(result, f"{where}, which is not run.", number)
                text = f"{where.replace('`', '')}, so '{result.id}' lost points."
                doubts.append(Doubt(Why.MISPLACED, text))
                break
        results.append(result)
    pieces = segments(notebook)
    bound = {name for piece in pieces for each in piece.statements for name in each.binds}
    if notebook.code_digest == assignment.starter:
        notes.append("The code is the untouched starter.")
    elif not any(piece.source.strip() for piece in pieces):
        notes.append("The notebook has no code.")
    elif (
        attempts
        and all(attempt.failed_with([FailureKind.NOT_DEFINED]) for attempt in attempts.values())
        and not any(bound.intersection(question.defines) for question in questions.values())
    ):
        notes.append(f"{NO_ANSWERS} Is it the right file?")
        doubts.append(Doubt(Why.NO_ANSWERS, f"{NO_ANSWERS} It may be the wrong file."))
    return replace(
        run, questions=tuple(results), notes=(*run.notes, *notes), doubts=(*run.doubts, *doubts)
    )


def _missing_names(question: Question, attempt: QuestionTry) -> list[str]:
    """The names that a check found undefined or `...`, or whose function gave nothing back."""
    names = []
    for trial in attempt.trials:
        if trial.error and trial.conversation and trial.conversation.seen:
            error = trial.error if isinstance(trial.error, Mismatch) else Mismatch("")
            last = trial.conversation.seen[-1]
            is_empty = last.value is None and not last.raised and error.kind not in STOPPED
            if error.kind in UNANSWERED or error.mistake == "empty_plot" or is_empty:
                names.append(last.name)
    return [name for name in question.defines if name in names]


def _cell_not_run(notebook: Notebook, name: str, given_text: tuple[str, ...]) -> int | None:
    """The last Markdown or raw cell in which the student wrote code that defines the name."""
    given = {code for text in given_text for code in _definitions(text, name)}
    for number, cell in reversed(list(enumerate(notebook.cells, start=1))):
        if cell.kind in NOT_RUN and set(_definitions(cell.source, name)) - given:
            return number
    return None


def _definitions(text: str, name: str) -> Iterator[str]:
    """Valid code among the prose, fenced or not, that gives the name something besides `...`."""
    if name not in text:
        return
    opens = re.compile(rf"\s*(?:(?:def|class)\s+{re.escape(name)}\b|[\w\s,()]*(?::[^=]*)?=)")
    lines = text.split("\n")
    starts = (n for n, line in enumerate(lines) if name in line and opens.match(line[:200]))
    for start in islice(starts, MOST_LINES):
        code = _statement(lines[start : start + LONGEST])
        if code and name in statements(code)[0].binds and not code.endswith("..."):
            yield code


def _statement(lines: list[str]) -> str:
    """The statement that these lines open with, if they open with one."""
    depth = len(lines[0]) - len(lines[0].lstrip()) + 1
    ends = (end for end, line in enumerate([*lines[1:], "."], 1) if line[:depth].strip())
    return next(filter(parse, (dedent("\n".join(lines[:end])).strip() for end in ends)), "")


def _telling(result: QuestionResult, sentence: str, cell: int) -> QuestionResult:
    """Adds the sentence to the question's failures, and points them to the cell."""
    hint = "Change that cell's type to Code, and run it."
    checks = (
        replace(
            check,
            failure=replace(
                failure, message=f"{failure.message} {sentence}", hint=hint, cell=cell, line=None
            ),
        )
        if (failure := check.failure)
        else check
        for check in result.checks
    )
    return replace(result, checks=tuple(checks), cells=tuple(sorted({*result.cells, cell})))
