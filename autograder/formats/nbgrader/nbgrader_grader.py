"""Grades one restored notebook: its cells run in order, and each test is sent at its turn."""

from collections.abc import Sequence

from msgspec.structs import replace

from autograder.checks.shown import quoted_error
from autograder.formats.nbgrader.folder import NbgraderAssignment
from autograder.formats.nbgrader.questions import Asked
from autograder.formats.nbgrader.restore import words
from autograder.formats.nbgrader.scores import checks_of
from autograder.formats.nbgrader.source import ANSWERS, FIXED, Role, Source
from autograder.formats.protocol import Job
from autograder.grading.feedback import locate_in_cells
from autograder.model.records import (
    CellResult,
    Failure,
    FailureKind,
    Notebook,
    QuestionResult,
    Run,
    Status,
)
from autograder.notebooks.code import Segment, equivalence_key, libraries_imported, statements
from autograder.notebooks.written import result_of_cells, with_pictures
from autograder.sandbox.host.session import Ran, Session

# Sources read this to tell whether they are being graded.
PRELUDE = "__import__('os').environ['NBGRADER_EXECUTION'] = 'autograde'"


def grade(loaded: NbgraderAssignment, job: Job, session: Session) -> Run:
    source = next(each for each in loaded.notebooks if each.name == job.part)
    notebook = job.notebook
    executed, tests = _run(notebook, source, session)
    # What a test printed or raised is told by its check, which knows what is hidden.
    shown = [(segment, ran) for segment, ran in executed if _may_show(segment, notebook, source)]
    cells = with_pictures(notebook, locate_in_cells.cell_results(notebook, shown), session.files)
    own = _own_cells(notebook, source)
    results = []
    for asked in loaded.asked(source):
        numbers = [n for n, c in enumerate(notebook.cells, 1) if c.grade_id in asked.answers]
        if asked.cell.role == Role.TEST:
            ran = tests.get(asked.cell.id)
            answer = [cells[n - 1] for n in numbers if cells[n - 1].kind == "code"]
            results.append(_tested(asked, ran, answer, own, loaded.ignored_stderr))
        else:
            numbers = _under_task(asked, notebook, source, own) or numbers
            numbers = [number for number in numbers if number in own]
            question = asked.question.id
            results.append(result_of_cells(question, numbers, notebook, cells, session.files))
    if any(result.failure for result in results) and (needed := _lacking(loaded, executed)):
        wanted = ", ".join(needed)
        return Run(Status.HELD, staff=f"The assignment needs {wanted}. Install it on the grader.")
    return Run(Status.GRADED, tuple(results), cells, locate_in_cells.missing_module_notes(shown))


def _run(
    notebook: Notebook, source: Source, session: Session
) -> tuple[list[tuple[Segment, Ran]], dict[str, Ran]]:
    fixed = {cell.id: cell for cell in source.cells if cell.role in FIXED}
    executed, tests = [], {}
    for number, cell in enumerate(notebook.cells, 1):
        ours = fixed.get(cell.grade_id)
        code = ours.whole if ours else cell.source
        if cell.kind != "code" or not (ours or code.strip()):
            continue
        segment = Segment(number, 1, code, statements=statements(code))
        if ours and ours.role == Role.TEST:
            ran = tests[ours.id] = session.run_test_cell(segment, PRELUDE)
        else:
            ran = session.run_cell(segment, PRELUDE)
        executed.append((segment, ran))
    return executed, tests


def _may_show(segment: Segment, notebook: Notebook, source: Source) -> bool:
    cell = notebook.cells[segment.cell - 1]
    is_test = any(each.role == Role.TEST and each.id == cell.grade_id for each in source.cells)
    return not is_test and segment.source == cell.source


def _own_cells(notebook: Notebook, source: Source) -> set[int]:
    """The numbers of the cells in which the student wrote something."""
    given = {words(cell.given.source) for cell in source.cells} | {""}
    stubs = {cell.id: words(cell.given.source) for cell in source.cells if cell.role in ANSWERS}
    return {
        number
        for number, cell in enumerate(notebook.cells, 1)
        if words(cell.source)
        not in (("", stubs[cell.grade_id]) if cell.grade_id in stubs else given)
    }


def _under_task(asked: Asked, notebook: Notebook, source: Source, own: set[int]) -> list[int]:
    """The student's cells down to the next task or, if there are none, up to the one before."""
    tasks = {cell.id for cell in source.cells if cell.role == Role.TASK}
    at = {c.grade_id: n for n, c in enumerate(notebook.cells, 1) if c.grade_id in tasks}
    if not (here := at.get(asked.cell.id)):
        return []
    start = max((n for n in at.values() if n < here), default=0)
    end = min((n for n in at.values() if n > here), default=len(notebook.cells) + 1)
    return sorted(own.intersection(range(here, end)) or own.intersection(range(start, here)))


def _tested(
    asked: Asked, ran: Ran | None, answer: Sequence[CellResult], own: set[int], ignored_stderr: str
) -> QuestionResult:
    checks = checks_of(asked.cell, ran, ignored_stderr)
    if failure := checks[-1].failure:
        checks = (*checks[:-1], replace(checks[-1], failure=_traced(failure, answer, own)))
    code = "\n\n".join(cell.source.strip("\n") for cell in answer if cell.source.strip())
    key = equivalence_key(code) if code else ""
    return QuestionResult(asked.question.id, checks, code, key, tuple(c.number for c in answer))


def _traced(failure: Failure, answer: Sequence[CellResult], own: set[int]) -> Failure:
    """Adds what became of the answer's own cells."""
    if answer and own.isdisjoint(cell.number for cell in answer):
        failure = failure.recognised_as(FailureKind.PLACEHOLDER, failure.hint)
    for cell in answer:
        if error := cell.error:
            said = quoted_error(error.kind, error.message)
            message = f"{failure.message} Before that, cell {cell.number} stopped with {said}."
            return replace(failure, message=message, cell=cell.number, line=error.line)
    return failure


def _lacking(loaded: NbgraderAssignment, executed: locate_in_cells.Executed) -> list[str]:
    """The libraries that the source imports, and the grader does not have."""
    missing = {
        *locate_in_cells.missing_modules(executed),
        *(obstacle.module for _, ran in executed for obstacle in ran.obstacles),
    }
    ours = libraries_imported(loaded.sources)
    text = "\n".join(cell.whole for each in loaded.notebooks for cell in each.cells)
    # A module that the source speaks of as a file is the student's to write.
    return sorted(m for m in missing if m in ours and f"{m}.py" not in text)
