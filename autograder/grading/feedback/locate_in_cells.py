"""Ties results to the student's own cells: which hold each answer, and which caused a failure."""

from collections.abc import Collection, Sequence
from itertools import groupby

from msgspec.structs import replace

from autograder.checks.general_hints import explain_error
from autograder.checks.shown import quoted_error
from autograder.grading.feedback.hint_from_code import with_hint_from_code
from autograder.model.records import (
    PICTURES,
    UNANSWERED,
    CellError,
    CellResult,
    CheckResult,
    Failure,
    FailureKind,
    Notebook,
    Question,
    QuestionResult,
)
from autograder.notebooks.code import Segment, equivalence_key, needed_for
from autograder.sandbox.host.session import Ran

MISSING_MODULE_NOTE = "The notebook imports {}, which the grader does not have."

Executed = Sequence[tuple[Segment, Ran]]


def cell_results(notebook: Notebook, executed: Executed) -> tuple[CellResult, ...]:
    results = [CellResult(n, cell.kind, cell.source) for n, cell in enumerate(notebook.cells, 1)]
    unfinished: dict[str, int] = {}  # the names that a cell with an error was to define
    for number, group in groupby(executed, key=lambda each: each[0].cell):
        parts, pieces = zip(*group, strict=True)
        error = next((ran.error for ran in pieces if ran.error), None)
        notes = [note for ran in pieces for note in ran.notes]
        if error and error.kind == "NameError" and error.missing in unfinished:
            notes.append(_because(error.missing, unfinished[error.missing]))
        if error:
            bound = (name for segment in parts for s in segment.statements for name in s.binds)
            unfinished |= dict.fromkeys(bound, number)
        outputs = tuple(output for ran in pieces for output in ran.outputs)
        results[number - 1] = replace(
            results[number - 1], outputs=outputs, error=error, notes=tuple(dict.fromkeys(notes))
        )
    return tuple(results)


def missing_modules(executed: Executed) -> list[str]:
    errors = (ran.error for _, ran in executed if ran.error)
    found = {error.missing for error in errors if error.kind == "ModuleNotFoundError"}
    return sorted(name for name in found if name.replace(".", "_").isidentifier())


def missing_module_notes(executed: Executed) -> tuple[str, ...]:
    return tuple(map(MISSING_MODULE_NOTE.format, missing_modules(executed)))


def answer_error(question: Question, executed: Executed) -> CellError | None:
    return next((ran.error for _, ran in _defining(question.defines, executed) if ran.error), None)


def answer_code(question: Question, executed: Executed) -> str:
    return "\n".join(segment.source for segment, _ in _defining(question.defines, executed))


def attributed(
    question: Question,
    checks: Sequence[CheckResult],
    executed: Executed,
    every_name: Collection[str],
) -> QuestionResult:
    """`executed` ends where the question was checked."""
    holding = [segment for segment, _ in _defining(question.defines, executed)]
    answer = "\n\n".join(_answer_in(segment, question, every_name) for segment in holding)
    shown = [
        segment.cell
        for segment, ran in executed
        if any(output.kind in PICTURES for output in ran.outputs)
        and any(statement.uses & {*question.defines} for statement in segment.statements)
    ]
    if any(check.failure for check in checks):
        above = [statement for segment, _ in executed for statement in segment.statements]
        checks = [
            replace(check, failure=_placed(check.failure, question, executed))
            if check.failure
            else check
            for check in checks
        ]
        checks = with_hint_from_code(question, checks, answer, above)
    cells = sorted({*(segment.cell for segment in holding), *shown})
    key = equivalence_key(answer) if answer else ""
    return QuestionResult(question.id, tuple(checks), answer, key, tuple(cells))


def _defining(names: Collection[str], executed: Executed) -> Executed:
    """For each name, the last cell that gives it a value."""
    last = {
        name: position
        for position, (segment, _) in enumerate(executed)
        for statement in segment.statements
        for name in statement.binds.intersection(names)
    }
    return [executed[position] for position in sorted(set(last.values()))]


def _answer_in(segment: Segment, question: Question, every_name: Collection[str]) -> str:
    """The whole cell, unless it answers other questions too."""
    parts = segment.statements
    others = set(every_name) - set(question.defines)
    if not any(part.binds & others for part in parts):
        return segment.source.strip("\n")
    own = [part for part in parts if not part.binds & others or part.binds & {*question.defines}]
    return "\n".join(dict.fromkeys(part.source for part in needed_for(question.defines, own)))


def _placed(
    failure: Failure,
    question: Question,
    executed: Executed,
) -> Failure:
    named = [name for name in question.defines if name == failure.name]
    message, hint, cell, line = failure.message, failure.hint, failure.cell, failure.line
    if all(segment.cell != cell for segment, _ in executed):
        cell = line = None  # the sandbox named the place, and may have made it up
    for segment, ran in _defining(named or question.defines, executed)[-1:]:
        if ran.error and failure.kind in UNANSWERED:
            message += f" Cell {segment.cell}, which defines it, {_what_happened(ran.error)}"
            hint = hint or explain_error(ran.error.message)
            line = ran.error.line
        cell = cell or segment.cell
    if failure.kind == FailureKind.RAISED and failure.exception == "NameError":
        for segment, ran in _defining([failure.missing], executed):
            message += f" {_because(failure.missing, segment.cell)}" if ran.error else ""
    return replace(failure, message=message, hint=hint, cell=cell, line=line)


def _because(name: str, cell: int) -> str:
    return f"`{name}` is missing because cell {cell} did not finish."


def _what_happened(error: CellError) -> str:
    if error.kind == "Stopped":
        return error.message.removeprefix("This cell ")
    return f"stopped with {quoted_error(error.kind, error.message)}."
