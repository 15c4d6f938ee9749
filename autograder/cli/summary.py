"""What `grade` prints: the score spread, what changed, what needs staff, and what to open."""

import signal
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from autograder.cli.terminal import named, progress_bar, say
from autograder.errors import Problem
from autograder.pipeline import Batch, Outcome, grade_class
from autograder.records import Status
from autograder.scoring import Standing, number

MAX_LISTED = 10
BARS = " ▁▂▃▄▅▆▇█"
BINS = 10


def grade_and_sum_up(batch: Batch) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    began = time.monotonic()
    try:
        outcome = grade_class(batch, progress_bar)
    except KeyboardInterrupt:
        raise Problem(
            "Stopped. Finished results are kept: run the same command to go on."
        ) from None
    statuses = Counter(standing.status for standing in outcome.after)
    counts = ", ".join(f"{statuses[status]} {status}" for status in Status if statuses[status])
    took = f"{outcome.graded} run in {time.monotonic() - began:.1f} s"
    say(f"{outcome.name}: {counts or 'no submissions found'} ({took})")
    _spread(outcome.after)
    _section("Scores that changed", list(_changes(outcome)), at_most=None)
    _section("Needs staff", list(_for_staff(outcome)), at_most=MAX_LISTED)
    if unmarked := sum(s.status == Status.GRADED and s.total is None for s in outcome.after):
        wait = "student awaits" if unmarked == 1 else "students await"
        say(f"{unmarked} {wait} marks for written answers: autograder review --out {batch.out}")
    say(f"Open {batch.out / outcome.name / 'index.html'}")
    if held := statuses[Status.HELD]:
        raise Problem(
            f"{held} held through no fault of the student. Mend the cause, and grade again."
        )


def _spread(standings: Sequence[Standing]) -> None:
    scores = sorted(standing.auto for standing in standings if standing.auto is not None)
    if not scores or not (possible := standings[0].auto_possible):
        return
    bins = Counter(min(int(BINS * score / possible), BINS - 1) for score in scores)
    tallest = max(bins.values())
    bars = "".join(BARS[-(-bins[i] * (len(BARS) - 1) // tallest)] for i in range(BINS))
    low, middle, high = (
        number(round(score, 2)) for score in (scores[0], statistics.median(scores), scores[-1])
    )
    picture = f"  |{bars}|" if sys.stdout.encoding.startswith("utf") else ""
    say(f"Points of {number(possible)}: lowest {low}, median {middle}, highest {high}{picture}")


def _changes(outcome: Outcome) -> Iterator[str]:
    for standing in outcome.after:
        student = standing.entry.student
        old, new = outcome.before.get(student.id), standing.auto
        if old is not None and new is not None and number(old) != number(new):
            yield f"{named(student)}: {number(old)} -> {number(new)} ({new - old:+g})"


def _for_staff(outcome: Outcome) -> Iterator[str]:
    yield from outcome.intake.notices
    for status in (Status.HELD, Status.UNREADABLE, Status.WRONG_ASSIGNMENT):
        alike: dict[str, list[Standing]] = {}
        for standing in outcome.after:
            if standing.status == status:
                alike.setdefault(" ".join(standing.notes), []).append(standing)
        for notes, (first, *others) in alike.items():
            more = f" and {len(others)} more" if others else ""
            yield f"{named(first.entry.student)}{more}: {status}. {notes}"
    for standing in outcome.after:
        if standing.flagged:
            questions = ", ".join(standing.flagged)
            yield f"{named(standing.entry.student)}: {questions} changed after it was marked."


def _section(title: str, lines: Sequence[str], at_most: int | None) -> None:
    if lines:
        say(f"{title}:")
        for line in lines[:at_most]:
            say(f"  {line}")
        if at_most and len(lines) > at_most:
            say(f"  and {len(lines) - at_most} more, listed in index.html")
