"""Whether a grade is final, and why not. The terminal, the pages and every export ask this."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from autograder.gradebook.sent import Sent
from autograder.gradebook.settled_doubts import Verdict
from autograder.model.points import DIGITS, number
from autograder.model.records import Doubt, Question, Status, Why
from autograder.scoring.standing import Reason, Standing

Waiting = dict[Why, list[tuple[Standing, list[Reason]]]]

TITLES = {
    Why.NOT_GRADED: "Held, through no fault of the student",
    Why.NO_POINTS: "Written questions have no points yet",
    Why.STRANDED: "Marks belong to a question that is gone",
    Why.FELL: "An exported or released grade would fall",
    Why.CHANGED: "An answer changed after it was marked",
    Why.OTHER_WORK: "Staff decided about other work than now counts",
    Why.PASSED_OVER: "Points were lost to something that the grader cannot do",
    Why.FILE_REPLACED: "The student’s copy of a supplied file was not used",
    Why.MISPLACED: "An answer stands in a cell that is not run",
    Why.NO_ANSWERS: "The notebook defines none of the answers",
    Why.DRAFT: "The work is a draft",
    Why.WHICH_WORK: "It may be the wrong work",
    Why.SAW_FEEDBACK: "The work came after its student saw released results",
    Why.WHICH_DUE_DATE: "The late penalty may not apply",
    Why.WHICH_PERSON: "Slip days may have been counted twice",
    Why.NOT_GRADABLE: "The file cannot be graded",
    Why.UNMARKED: "Written answers are not all marked",
}
# The others show in `notes` in their own way, or would fill every row.
_NOTED = set(Why) - {Why.NOT_GRADED, Why.NOT_GRADABLE, Why.UNMARKED, Why.NO_POINTS}
_BLANK_DUE_DATE = Doubt(
    Why.WHICH_DUE_DATE,
    "Moodle's worksheet does not say whether this student's override keeps the due date or turns "
    "it off. If it keeps it, accept the grade. If not, give an extension.",
)
_TIME_OF_LATEST = Doubt(
    Why.WHICH_DUE_DATE,
    "The chosen attempt has no time of its own, and the roster's may be that of a later attempt. "
    "If it was late too, accept the grade. If not, waive the penalty.",
)


class Evidence(NamedTuple):
    """What bears on a grade besides its scores."""

    of_work: Sequence[Doubt]  # from its run, and from when it came
    without_points: Sequence[Question]
    unread: bool  # the run is from a version that read no written answers of an otter zip
    sent: Sent | None
    settled: Mapping[str, Verdict]


def decide(standing: Standing, evidence: Evidence) -> Standing:
    """The standing with its open doubts, and with a total that has not fallen by itself."""
    if standing.excused:
        return standing
    if evidence.without_points and standing.given is None:
        standing = replace(standing, total=None)
    reasons = list(_reasons(standing, evidence))
    if not reasons:
        return standing
    verdicts = [_verdict(reason, evidence.settled) for reason in reasons]
    if Verdict.WITHHOLD in verdicts:
        notes = (*standing.staff_notes, "Staff chose to send no grade for this work.")
        return replace(standing, staff_notes=notes, withheld=True)
    doubts = tuple(reason for reason, verdict in zip(reasons, verdicts, strict=True) if not verdict)
    notes = (*standing.staff_notes, *(f"Not final: {d.text}" for d in doubts if d.why in _NOTED))
    standing = replace(standing, doubts=doubts, staff_notes=notes)
    if reasons[-1].why != Why.FELL or verdicts[-1] == Verdict.ACCEPT:
        return standing
    total = _least(standing, evidence.sent)
    remark = f"Your grade would now be lower, but your earlier grade of {number(total)} stands"
    remark += "." if verdicts[-1] else " until course staff have looked."
    return replace(standing, total=total, remarks=(*standing.remarks, remark))


def floor(standing: Standing, sent: Sent | None) -> float:
    """The least that the total may be. It shrinks with the points possible."""
    return round(sent.floor * shrinkage(standing, sent), DIGITS) if sent else 0


def shrinkage(standing: Standing, sent: Sent) -> float:
    return min(1, standing.possible / sent.possible) if sent.possible else 1


def by_reason(standings: Sequence[Standing]) -> Waiting:
    """Who is not final for each reason, the most pressing reason first."""
    found: Waiting = {why: [] for why in TITLES}
    for standing in standings:
        for why in {reason.why for reason in standing.doubts}:
            found[why].append((standing, [r for r in standing.doubts if r.why == why]))
    return {why: listed for why, listed in found.items() if listed}


def _reasons(standing: Standing, evidence: Evidence) -> Iterator[Reason]:
    student, submission = standing.entry.student, standing.entry.submission
    if submission is None:
        return
    if standing.status == Status.HELD:
        yield Reason(Why.NOT_GRADED, " ".join(standing.staff_notes))
        return
    for doubt in standing.outdated:
        yield _settleable(standing, doubt)
    if standing.status != Status.GRADED:
        if standing.given is None:
            yield _settleable(standing, Doubt(Why.NOT_GRADABLE, submission.cause))
        return
    for doubt in dict.fromkeys((*student.doubts, *submission.doubts, *evidence.of_work)):
        yield _settleable(standing, doubt)
    costly = standing.penalty or standing.slip_days
    if costly and student.due and student.due.unsure and not standing.extension:
        yield _settleable(standing, _BLANK_DUE_DATE)
    if costly and student.passed_over and student.handed_in and not submission.time:
        yield _settleable(standing, _TIME_OF_LATEST)
    if evidence.unread:
        text = "An older version did not read its written answers. Run `grade` with no submissions."
        yield Reason(Why.NOT_GRADED, text)
    for asked in evidence.without_points:
        yield Reason(Why.NO_POINTS, f"“{asked.title}” has no points yet.", question=asked.id)
    for question, mark in standing.marks.items():
        if question not in standing.scores and (mark.score is not None or mark.items is not None):
            text = f"There is a mark for {question}, which is no longer a question."
            yield Reason(Why.STRANDED, text, question=question)
    for question in standing.flagged:
        yield Reason(Why.CHANGED, f"{question} changed after it was marked.", question=question)
    if standing.total is None:
        for question, score in standing.scores.items():
            if score is None and question not in standing.voided:
                yield Reason(Why.UNMARKED, f"{question} is not marked.", question=question)
    elif standing.total < (least := _least(standing, evidence.sent)):
        text = f"It would fall from {number(least)} to {number(standing.total)}."
        # What it falls from, as that was sent: a voided question shrinks it, but it is the same.
        origin = _settleable(standing, Doubt(Why.FELL, number(_unshrunk(standing, evidence.sent))))
        yield Reason(Why.FELL, text, f"{origin.key}_{round((least - standing.total) * 10**DIGITS)}")


def _unshrunk(standing: Standing, sent: Sent | None) -> float:
    return round(min(sent.total, sent.floor + standing.dropped), DIGITS) if sent else 0


def _least(standing: Standing, sent: Sent | None) -> float:
    """The floor, and what a student lost by leaving a group: nobody chose that fall."""
    if sent is None:
        return 0
    most = sent.total * shrinkage(standing, sent)
    return round(min(most, floor(standing, sent) + standing.dropped), DIGITS)


def _verdict(reason: Reason, settled: Mapping[str, Verdict]) -> Verdict:
    """Staff who kept an exported grade are not asked again about a smaller fall from it."""
    verdict = settled.get(reason.key, Verdict.OPEN)
    if reason.why == Why.FELL and not verdict:
        origin, _, fall = reason.key.partition("_")
        kept = (key.partition("_") for key, given in settled.items() if given == Verdict.KEEP)
        if any(start == origin and int(end) >= int(fall) for start, _, end in kept):
            return Verdict.KEEP
    return verdict


def _settleable(standing: Standing, doubt: Doubt) -> Reason:
    """Its key changes with the work, so that a settlement never covers what staff did not see."""
    about = f"{standing.entry.submission_id} {doubt.why} {doubt.text}"
    return Reason(doubt.why, doubt.text, sha256(about.encode()).hexdigest()[:16])
