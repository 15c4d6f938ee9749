"""What a dry run means for the student: the result, and where it differs from what they saw."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from autograder.checks.shown import quoted, quoted_error
from autograder.model.errors import Problem
from autograder.model.records import UNANSWERED, CellError, Notebook
from autograder.notebooks.code import Segment, needed_for, segments
from autograder.sandbox.messages import ANY_NAME
from autograder.selfcheck.dry_run import DryRun, dry_run
from autograder.selfcheck.outline import Outline
from autograder.selfcheck.public_results import Checked
from autograder.selfcheck.submission_zip import Export, listed

MAX_ERRORS = 3
MAX_QUOTED = 160
FILES = (
    "Grading has only the handout's files and the zip's. Keep yours in the notebook's folder, "
    "open them by their path from there, and add any that the zip lacks: "
    '`grader.export(files=["NAME"])`.'
)
ADVICE = {
    "NameError": "It must be defined in a cell above.",
    "Stopped": "Mend or remove it.",
}


class Findings(NamedTuple):
    results: Sequence[Checked] = ()  # none if the dry run itself failed
    unanswered: Sequence[str] = ()
    warnings: Sequence[str] = ()  # Markdown, as are the notes
    notes: Sequence[str] = ()


def findings_of(outline: Outline, made: Export, last_seen: Mapping[str, Checked]) -> Findings:
    notebook = made.saved.notebook
    try:
        ran = dry_run(outline, notebook, made.in_grading, made.originals)
    except (Problem, OSError) as problem:
        warning = (
            f"The zip can be handed in, but it could not be tried here: {quoted(str(problem))}. "
            "Restart the kernel and run all cells to see what grading will."
        )
        return Findings(warnings=[warning])
    pieces = segments(notebook)
    results = [Checked(each, ran.checks.get(each.id, ())) for each in outline.questions]
    blank = _blank_names(pieces, results)
    absent = ran.undefined.difference(*(s.binds for piece in pieces for s in piece.statements))
    warnings, notes = [], []
    unanswered = []
    for names, state in ((blank, "still `...`"), (absent, "never defined")):
        if questions := [q.id for q in outline.questions if names.intersection(q.defines)]:
            unanswered += questions
            warnings.append(
                f"No answer to {listed(questions)} yet: {listed(sorted(names))} "
                f"{'is' if len(names) == 1 else 'are'} {state} when the saved notebook runs. "
                "Fill that in, save, and export again."
            )
    warnings += _errors(notebook, pieces, ran, blank)
    mattering, harmless = _passed_over(outline, notebook, pieces, ran)
    warnings += mattering[:MAX_ERRORS]
    notes += harmless[:MAX_ERRORS]
    for now in results:
        if (before := last_seen.get(now.question.id)) and _outcomes(before) != _outcomes(now):
            worse = len(now.passed) <= len(before.passed)
            text = (
                f"{quoted(now.question.id)} differs from what you last saw ({before.tally}): "
                f"in the saved notebook, from the top, {now.tally}."
            )
            if worse:
                warnings.append(f"{text} {_advice(now, pieces, ran)}")
            else:
                notes.append(text)
    if ran.seconds > (allowed := outline.limits.notebook_seconds):
        warnings.append(
            f"The notebook took {ran.seconds:.0f} seconds here, and grading allows {allowed:g}. "
            "Make its slow cells quicker, or remove them."
        )
    return Findings(results, unanswered, warnings, notes)


def _outcomes(checked: Checked) -> list[bool]:
    return [check.outcome == "passed" for check in checked.checks]


def _advice(failed: Checked, pieces: Sequence[Segment], ran: DryRun) -> str:
    above = [each for each in pieces if each.cell <= ran.checked_at[failed.question.id]]
    for name in failed.question.defines:
        versions = [each for piece in above for each in piece.statements if name in each.binds]
        if len(versions) > 1:
            return (
                f"{quoted(name)} is defined {len(versions)} times, and the lower one replaces the "
                "upper. Delete the tries that you do not want, save, and export again."
            )
    if ran.errors or ran.obstacles:
        return "Mend the cells that are named above, save, and export again."
    return "Restart the kernel and run all cells to find out why. Mend it, save, and export again."


def _blank_names(pieces: Sequence[Segment], results: Sequence[Checked]) -> frozenset[str]:
    """The answers' names that are still `...`. Where a check has met one, that decides."""
    blank = set()
    for checked in results:
        kinds = {check.failure.kind for check in checked.checks if check.failure}
        for name in checked.question.defines if checked.outcome != "passed" else ():
            versions = [s for piece in pieces for s in piece.statements if name in s.binds]
            left = [each.is_placeholder for each in versions]
            if left and (all(left) or (left[-1] and kinds.intersection(UNANSWERED))):
                blank.add(name)
    return frozenset(blank)


def _passed_over(
    outline: Outline, notebook: Notebook, pieces: Sequence[Segment], ran: DryRun
) -> tuple[list[str], list[str]]:
    """Sentences on the cells that did not run as in Jupyter: those that answers need, and not."""
    needed = {ANY_NAME, *(name for question in outline.questions for name in question.defines)}
    code = [statement for piece in pieces for statement in piece.statements]
    needed = needed.union(*(statement.uses for statement in needed_for(needed, code)))
    mattering, harmless = [], []
    for cell, notes in ran.notes.items():
        met = [obstacle for obstacle in ran.obstacles if obstacle.cell == cell]
        # What this computer lacks says nothing of what the grader has.
        modules = sorted({obstacle.module for obstacle in met} - {""})
        said = f"{listed(modules)} could not be imported here." if modules else " ".join(notes[:2])
        line = _line(notebook.cells[cell - 1].source, met[0].line if met else None)
        if any(needed.intersection(obstacle.names) for obstacle in met):
            advice = f"An answer depends on that, so change or remove it. {FILES}"
            mattering.append(f"In the cell with {line}: {said} {advice}")
        elif notes:
            harmless.append(f"In the cell with {line}: {said}")
    return mattering, harmless


def _errors(
    notebook: Notebook, pieces: Sequence[Segment], ran: DryRun, blank: frozenset[str]
) -> Iterator[str]:
    """Those that do not merely follow from a blank answer, or from an error above."""
    spoilt, own = set(blank), []
    for piece in pieces:
        error = ran.errors.get(piece.cell)
        follows = any(each.uses & spoilt for each in piece.statements)
        if error and (error.kind == "Stopped" or not follows) and piece.cell not in own:
            own.append(piece.cell)
        for each in piece.statements:
            unreached = error and each.line + piece.first_line > (error.line or 0)
            is_spoilt = unreached or each.uses & spoilt - each.binds
            spoilt = spoilt | each.binds if is_spoilt else spoilt - (each.binds - blank)
    for cell in own[:MAX_ERRORS]:
        yield _error(notebook.cells[cell - 1].source, ran.errors[cell])
    if len(own) > MAX_ERRORS:
        yield f"More cells end with an error ({len(own) - MAX_ERRORS}). Mend those above first."


def _line(source: str, number: int | None) -> str:
    """Jupyter shows no cell numbers, so a cell is known by a line of its code."""
    lines = source.split("\n")
    at = lines[number - 1 : number] if number else []
    return quoted(next(filter(None, map(str.strip, at + lines)), "")[:MAX_QUOTED])


def _error(source: str, error: CellError) -> str:
    line = _line(source, error.line)
    said = quoted_error(error.kind, error.message.partition("\n")[0][:MAX_QUOTED])
    what = (
        error.message.removeprefix("This cell ") if error.kind == "Stopped" else f"raised {said}."
    )
    advice = ADVICE.get(error.kind, "Grading skips the rest of that cell, so mend or remove it.")
    return f"From the top, the cell with {line} {what} {advice}"
