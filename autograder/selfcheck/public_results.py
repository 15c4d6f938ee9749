"""What a question's public checks found, in the student's kernel or in a dry run."""

from math import fsum
from typing import NamedTuple

from autograder.checks.shown import quoted
from autograder.checks.suite import Trial
from autograder.checks.verdicts import BrokenCheck, verdict
from autograder.model.records import CheckResult, Failure, Question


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
        return verdict(trial)
    except BrokenCheck as broken:
        check = trial.check
        failure = Failure(f"The check itself broke. Tell the course staff: {quoted(str(broken))}")
        return CheckResult(check.item.name, check.title, check.points, "skipped", False, failure)
