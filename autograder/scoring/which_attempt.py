"""Which of a student's attempts counts: the latest that can be graded, unless staff chose one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from msgspec.structs import replace

from autograder.model.records import Doubt, Why
from autograder.model.students import UPLOAD, Entry, Student, Submission

Rows = Mapping[int, Submission]
DRAFT_NOTE = "Moodle lists this work as a draft that was not submitted."
DRAFT = Doubt(Why.DRAFT, f"{DRAFT_NOTE} If it has been since, give a new worksheet as --roster.")


class Choice(NamedTuple):
    """The value of an ATTEMPT decision."""

    row: int
    latest: int  # the student's latest attempt at that time, so that a later one is noticed

    @classmethod
    def read(cls, value: str) -> Self:
        return cls(*map(int, value.split()))

    def __str__(self) -> str:
        return f"{self.row} {self.latest}"


def few(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


def choose_attempt(student: Student, rows: Rows, decided: str = "") -> Entry:
    """The student with the one of their attempts that counts, in place of any earlier choice.

    `decided` is staff's `Choice`, if they made one.
    """
    attempts = latest_first(rows)
    row = next((row for row in attempts if not rows[row].problem), attempts[0])
    choice = Choice.read(decided) if decided else None
    holds = bool(choice and choice.row in rows and not rows[choice.row].problem)
    row = choice.row if choice and holds else row
    chosen, latest = rows[row], rows[attempts[0]]
    notes = [note for note in student.notes if note != student.which_attempt]
    doubts = [doubt for doubt in student.doubts if doubt.text != student.which_attempt]
    if student.draft and DRAFT not in doubts:
        notes, doubts = [*notes, DRAFT_NOTE], [*doubts, DRAFT]
    which = ""
    when = _when(chosen)
    if choice:
        is_overtaken = attempts[0] not in choice
        if not holds:
            which = "The attempt that course staff chose can no longer count. "
            which += f"{chosen.file_name} does{when}."
        else:
            # A student's page numbers only their uploads, so a time says more than a number.
            number = when or f": number {oldest_first(rows).index(row) + 1}"
            among = f"of {len(rows)} attempts" if len(rows) > 1 else "attempt"
            which = f"Course staff chose which {among} counts{number}."
            if is_overtaken:
                which += f" Other work has come since: {latest.file_name}{_when(latest)}."
        if is_overtaken or not holds:
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        notes.insert(0, which)
    elif len(attempts) > 1:
        earlier = [rows[each] for each in attempts[1:] if not rows[each].problem]
        if chosen is latest and any(_holds_more(each, chosen) for each in earlier):
            which = f"The latest of {len(attempts)} attempts counts{when}, and has only "
            which += f"{few(chosen.partial)}. An earlier attempt has another notebook."
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        elif chosen is latest and _may_be_a_slip(chosen, earlier):
            which = f"The latest of {len(attempts)} attempts counts{when}, and is blank. "
            which += "An earlier attempt has answers."
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        elif chosen is latest and (upload := _rival_upload(chosen, rows)):
            which = f"{chosen.file_name} counts, but has no time, so it may be older than the "
            which += f"different work that was uploaded at {upload.time:%Y-%m-%d %H:%M %Z}."
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        elif chosen is latest:
            which = f"The latest of {len(attempts)} attempts counts{when}."
        else:
            which = f"An earlier attempt counts{when}, as the latest cannot be graded: "
            which += latest.cause
            doubts.insert(0, Doubt(Why.WHICH_WORK, which))
        notes.insert(0, which)
    student = replace(student, notes=tuple(notes), doubts=tuple(doubts), which_attempt=which)
    return Entry(
        replace(student, chosen=holds, passed_over=holds and chosen is not latest), row, chosen
    )


def oldest_first(rows: Rows) -> list[int]:
    """Every attempt. Those that were overwritten where they lay come first."""
    live = latest_first(rows)
    return [*sorted(rows.keys() - live), *reversed(live)]


def _when(work: Submission) -> str:
    return f", handed in {work.time:%Y-%m-%d %H:%M %Z}".rstrip() if work.time else ""


def _may_be_a_slip(chosen: Submission, earlier: Sequence[Submission]) -> bool:
    """On a last attempt, a student who uploads the bare handout cannot put that right."""
    return chosen.lms == UPLOAD and chosen.blank and not all(each.blank for each in earlier)


def _rival_upload(chosen: Submission, rows: Rows) -> Submission | None:
    """The last upload, if a download that came after it holds other work and gives no time."""
    if chosen.time or chosen.lms == UPLOAD:
        return None
    uploads = (rows[row] for row in latest_first(rows) if rows[row].lms == UPLOAD)
    last = next((each for each in uploads if each.time and not each.problem), None)
    return last if last and (last.digest, last.files) != (chosen.digest, chosen.files) else None


def _holds_more(earlier: Submission, latest: Submission) -> bool:
    """A student who hands in one notebook again may mean the others to stand."""
    return bool(latest.partial and (not earlier.partial or {*earlier.partial} - {*latest.partial}))


def latest_first(rows: Rows) -> list[int]:
    """By the LMS's own order where it gives one, and otherwise by when each was first seen."""
    # A submission without sightings was overwritten where it lay, so it is no attempt.
    live = [row for row in rows if rows[row].sightings] or list(rows)
    if len(live) < 2:
        return live
    seen = {row: max((each.batch for each in rows[row].sightings), default=0) for row in live}
    order = {row: max((each.order for each in rows[row].sightings), default=0) for row in live}
    by_arrival = sorted(live, key=lambda row: (seen[row], row))
    # An upload's order is its time, which says nothing beside a number such as Canvas's.
    timed = {row: rows[row].time is not None for row in live}
    in_order = sorted((row for row in by_arrival if order[row]), key=order.__getitem__)
    ordered = {kind: iter([r for r in in_order if timed[r] == kind]) for kind in (True, False)}
    return [next(ordered[timed[row]]) if order[row] else row for row in by_arrival][::-1]
