"""Verifies an assignment that has no known answers, on its solution and its blank."""

from collections.abc import Iterator
from math import fsum, isclose

from autograder.model import failure_text
from autograder.model.records import Assignment, QuestionResult, Run


def earned(result: QuestionResult) -> float:
    if result.all_or_nothing and result.failure:
        return 0
    return fsum(check.points for check in result.checks if check.outcome == "passed")


def shortfalls(solution: Run) -> Iterator[tuple[str, str]]:
    """Each question for which the solution does not get full marks, and what happened."""
    stopped = [
        f"Its cell {cell.number} (`{cell.source.strip().splitlines()[0][:60]}`) stopped with "
        f"{error.kind}: {error.message}"
        for cell in solution.cells
        if (error := cell.error) and cell.source.strip()
    ]
    for result in solution.questions:
        points = fsum(check.points for check in result.checks)
        failure = result.failure
        if failure or not isclose(earned(result), points):
            why = [failure.staff or "\n".join(failure_text.lines(failure))] if failure else []
            yield (
                result.id,
                "\n".join([f"gets {earned(result):g} of {points:g}", *why, *stopped[:1]]),
            )


def blank_summary(assignment: Assignment, blank: Run) -> str:
    """Other tools let an untouched notebook earn points, so that is reported and not refused."""
    free = {result.id: points for result in blank.questions if (points := earned(result))}
    possible = fsum(check.points for result in blank.questions for check in result.checks)
    where = ", ".join(f"{q.id} {free[q.id]:g}" for q in assignment.questions if q.id in free)
    summary = f"the blank gets {fsum(free.values()):g} of {possible:g} automatic points"
    return f"{summary}: {where}" if where else summary
