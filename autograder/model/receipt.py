"""What a student is told of an upload: on a page, through the API and by `grader.submit()`."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from autograder.model.records import CheckResult


class PublicQuestion(Struct, frozen=True):
    id: str
    title: str
    checks: tuple[CheckResult, ...]  # the public ones


class Receipt(Struct, frozen=True):
    """Handouts that are already out read this, so its fields keep their names."""

    id: str
    assignment: str
    state: Literal["queued", "checked"]
    arrived: datetime  # in the course's time zone
    digest: str
    attempt: int  # counted from 1
    attempts_left: int | None  # None where there is no cap
    counts: bool  # whether this is the attempt that is graded. Not known while it is queued
    warnings: tuple[str, ...] = ()  # plain text
    questions: tuple[PublicQuestion, ...] = ()  # those with public checks, once they have run
    student: str = ""  # whose it is: on a shared computer, the link may be someone else's

    @property
    def passed(self) -> int:
        return sum(check.outcome == "passed" for q in self.questions for check in q.checks)

    @property
    def tried(self) -> int:
        return sum(len(question.checks) for question in self.questions)


def with_zone(time: datetime) -> str:
    """Such as `Mon 2026-03-02 23:59:07 CET`."""
    return f"{time:%a %Y-%m-%d %H:%M:%S %Z}"
