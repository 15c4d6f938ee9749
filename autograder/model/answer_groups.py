"""Which answers to a question staff review together, and what each such group is called.

An answer's own group follows from it alone. `gradebook.fix_links` joins those that share a fix.
"""

import re
from enum import StrEnum
from functools import lru_cache
from hashlib import sha256
from textwrap import shorten

from msgspec import msgpack
from msgspec.structs import replace

from autograder.model.records import (
    Assignment,
    Failure,
    FailureKind,
    QuestionResult,
    Record,
    Repair,
)
from autograder.model.same_fix import edits_made

# These say less than the earlier wrong answer that caused them.
SYMPTOMS = {FailureKind.NOT_DEFINED, FailureKind.RAISED, FailureKind.TIMEOUT, FailureKind.CRASHED}
CATCH_ALLS = {*SYMPTOMS, FailureKind.WRONG_TYPE}  # unlike answers fail in these ways
LONGEST_GIST = 90


class GroupedBy(StrEnum):
    """What the answers in a group share. The values are stored."""

    PASSED = "passed"
    BLANK = "blank"
    MISTAKE = "mistake"
    CAUSE = "cause"  # a wrong answer to an earlier question
    FIX = "fix"  # the same edits put them right
    BEHAVIOUR = "behaviour"  # the same results on the class's inputs
    SAME = "same"  # equivalent code or text


FOUND_UNAIDED = (GroupedBy.FIX, GroupedBy.BEHAVIOUR)


class GroupKey(Record, frozen=True, array_like=True, gc=False):
    by: GroupedBy
    subject: str = ""  # the id of the mistake or the earlier question, or the key that they share
    variant: str = ""  # tells apart the ways of making one catch-all mistake, or a fix's scores
    mistake_title: str = ""

    @property
    def id(self) -> str:
        """Stands for the group in links and marks. It is compared, and never taken apart."""
        subject = f":{self.subject}" if self.subject else ""
        return f"{self.by}{subject}~{self.variant}" if self.variant else f"{self.by}{subject}"

    @property
    def family(self) -> "GroupKey":
        """The same for all the groups that have this one's title."""
        if self.by in (GroupedBy.SAME, *FOUND_UNAIDED):
            return replace(self, subject="", variant="")
        return replace(self, variant="")

    def title(self, assignment: Assignment, question: str) -> str:
        match self.by:
            case GroupedBy.PASSED:
                return "Passed every check"
            case GroupedBy.BLANK:
                return "No answer found"
            case GroupedBy.MISTAKE:
                gist = _gist(assignment.hints.get(question, {}).get(self.subject, ""))
                return f"{self.mistake_title}: {gist}" if gist else self.mistake_title
            case GroupedBy.FIX | GroupedBy.BEHAVIOUR:
                return self.mistake_title
            case GroupedBy.CAUSE:
                titles = (q.title for q in assignment.questions if q.id == self.subject)
                return f"Uses a wrong answer to “{next(titles, self.subject)}”"
            case GroupedBy.SAME:
                return "Unrecognised mistake"


PASSED, BLANK = GroupKey(GroupedBy.PASSED), GroupKey(GroupedBy.BLANK)


def group_of(result: QuestionResult, answer_key: str, score: float | None) -> GroupKey:
    """`answer_key` is shared by equivalent answers."""
    if not result.checks and not result.answer.strip():
        return BLANK
    if result.checks and all(check.outcome == "passed" for check in result.checks):
        return PASSED
    failure = result.failure
    if failure and failure.caused_by and (failure.kind in SYMPTOMS or not failure.mistake):
        return GroupKey(GroupedBy.CAUSE, failure.caused_by)
    if result.behaviour:
        # This leads, as real classes fall into fewer groups by it, each with one score.
        return GroupKey(GroupedBy.BEHAVIOUR, result.behaviour, "", result.symptom)
    if result.repair and not (failure and failure.mistake):
        return fix_group(result.repair, score)
    if not failure or not failure.mistake:
        return GroupKey(GroupedBy.SAME, answer_key)
    variant = ""
    if failure.kind in CATCH_ALLS:
        without_numbers = re.sub(r"-?\b\d[\d.]*", "", failure.message)
        variant = f"{short_digest((without_numbers, score)):x}"
    return GroupKey(GroupedBy.MISTAKE, failure.mistake, variant, mistake_title(failure))


def fix_group(repair: Repair, score: float | None) -> GroupKey:
    kinds = ", ".join(sorted({line.kind.replace("_", " ") for line in repair.lines}))
    fix = f"{short_digest(edits_made(repair)):x}"
    return GroupKey(GroupedBy.FIX, fix, f"{score or 0:.9g}", f"Same fix: {kinds}")


def mistake_title(failure: Failure) -> str:
    match failure.kind:
        case FailureKind.RAISED:
            return f"Raised {failure.exception}"
        case FailureKind.FORBIDDEN_CALL:
            return f"Calls {failure.called}"
        case FailureKind.PLACEHOLDER:
            return "Not attempted"
        case FailureKind.TIMEOUT:
            return "Ran out of time"
    words = failure.mistake.replace("_", " ")
    return words[:1].upper() + words[1:]


@lru_cache(maxsize=1024)
def _gist(hint: str) -> str:
    """The first sentence as plain text, up to any formula. An id alone may say little."""
    sentence = re.split(r"[.?!:](?:\s|$)", " ".join(hint.split()), maxsplit=1)[0]
    plain, *formula = re.split(r"\S*[\\{]", sentence, maxsplit=1)
    if formula and plain.count("$") % 2:
        plain = plain.rpartition("$")[0]
    plain = re.sub(r"[$`]|\B\*+\b|\b\*+\B", "", plain).strip()
    return shorten(f"{plain} …" if formula and plain else plain, LONGEST_GIST, placeholder=" …")


def short_digest(value: object) -> int:
    return int.from_bytes(sha256(msgpack.encode(value)).digest()[:7])
