"""What a question's public checks found, in the student's kernel or in a dry run."""

from math import fsum
from typing import NamedTuple

from msgspec.structs import replace

from autograder.checks.observed import Mismatch
from autograder.checks.plot_example import with_pictures
from autograder.checks.shown import quoted
from autograder.checks.suite import Trial
from autograder.checks.verdicts import BrokenCheck, verdict
from autograder.model.records import CheckResult, Failure, FailureKind, Question
from autograder.probe.link import MAX_MESSAGE_LENGTH, Refused
from autograder.selfcheck.own_code import OwnAnswers


class Checked(NamedTuple):
    question: Question
    checks: tuple[CheckResult, ...]

    @property
    def passed(self) -> list[CheckResult]:
        return [check for check in self.checks if check.outcome == "passed"]

    @property
    def unchecked(self) -> float:
        return max(0, round(self.question.points - fsum(c.points for c in self.checks), 6))

    @property
    def outcome(self) -> str:
        if not self.checks:
            return "skipped"
        return "passed" if len(self.passed) == len(self.checks) else "failed"

    @property
    def tally(self) -> str:
        if not self.checks:
            return "marked by staff" if self.question.manual else "no public checks"
        plural = "s" * (len(self.checks) > 1)
        return f"{len(self.passed)} of {len(self.checks)} public check{plural} passed"


def result_of(trial: Trial) -> CheckResult:
    try:
        result = verdict(trial)
    except BrokenCheck as broken:
        check = trial.check
        failure = Failure(f"The check itself broke. Tell the course staff: {quoted(str(broken))}")
        return CheckResult(check.item.name, check.title, check.points, "skipped", False, failure)
    told = result.failure and _explained(with_pictures(result.failure, trial), trial)
    return replace(result, failure=told, printed=_printed(trial))


def _explained(failure: Failure, trial: Trial) -> Failure:
    """With what grading would take from the known wrong answers and the notebook's cells."""
    assert trial.conversation
    link, error = trial.conversation.link, trial.error
    if failure.kind == FailureKind.RAISED:
        where = link.raised_at if isinstance(link, OwnAnswers) else ""
        where = f"in cell {failure.cell}, at line {failure.line}" if failure.cell else where
        return replace(failure, message=failure.message + (where and f" That was {where}."))
    if not failure.hint and isinstance(error, Mismatch) and error.general_hint:
        return replace(failure, hint=error.general_hint())
    return failure


def _printed(trial: Trial) -> str:
    """Its end, which is nearest to the failure."""
    exchanges = trial.conversation.exchanges if trial.conversation else []
    text = "".join(reply.printed for _, reply in exchanges if not isinstance(reply, Refused))
    if len(text) < MAX_MESSAGE_LENGTH:
        return text.rstrip()
    return f"{text[-MAX_MESSAGE_LENGTH:].rstrip()}\n(There may be more, which is not shown.)"
