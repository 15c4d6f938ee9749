"""What `grade` prints: the score spread, what changed, what needs staff, and what to open."""

import signal
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from autograder.cli.printing import named, progress_bar, say
from autograder.model.errors import Problem
from autograder.model.points import number
from autograder.model.records import Status, Why
from autograder.scoring import finality
from autograder.scoring.standing import Standing
from autograder.service.grade_class import Batch, Outcome, grade_class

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
    statuses = Counter("excused" if each.excused else each.status for each in outcome.standings)
    counts = ", ".join(
        f"{statuses[each]} {each}" for each in (*Status, "excused") if statuses[each]
    )
    took = f"{outcome.graded} run in {time.monotonic() - began:.1f} s"
    say(f"{outcome.name}: {counts or 'no submissions found'} ({took})")
    _spread(outcome.standings)
    _section("Scores that changed", list(_changes(outcome)), at_most=None)
    for other in outcome.elsewhere:
        _section(f"Scores that slip days changed in {other.name}", list(_changes(other)), None)
        fallen = {Why.FELL: finality.by_reason(other.standings).get(Why.FELL, [])}
        _section(f"Needs staff in {other.name}", list(_for_staff(fallen)), at_most=None)
    _section("Worth a look", outcome.notices, at_most=MAX_LISTED)
    waiting = finality.by_reason(outcome.standings)
    unmarked = len(waiting.pop(Why.UNMARKED, ()))
    _section("Needs staff", list(_for_staff(waiting)), at_most=MAX_LISTED)
    review = f"autograder review --out {batch.out}"
    if unmarked:
        wait = "student awaits" if unmarked == 1 else "students await"
        say(f"{unmarked} {wait} marks for written answers: {review}")
    if waiting.keys() - {Why.NOT_GRADED}:
        say(f"A grade that is not final is not exported. Settle each under Not final: {review}")
    say(f"Open {batch.out / outcome.name / 'index.html'}")
    if held := statuses[Status.HELD]:
        raise Problem(
            f"{held} held through no fault of the student. Mend the cause, and grade again."
        )


def _spread(standings: Sequence[Standing]) -> None:
    scores = sorted(each.auto for each in standings if each.auto is not None and not each.excused)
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
    first = {move.student: move.old for move in reversed(outcome.moves)}
    last = {move.student: move.new for move in outcome.moves}
    for standing in outcome.standings:
        student = standing.entry.student
        if student.id not in last:
            continue
        old, new = first[student.id], last[student.id]
        parts = [_moved(old.auto, new.auto)] * (old.auto != new.auto)
        if (old.total, new.total) != (old.auto, new.auto) and old.total != new.total:
            label = "total so far" if standing.total is None else "total"
            parts.append(f"{label} {_moved(old.total, new.total)}")
        if parts and standing.earlier_stands:
            parts.append(f"but the earlier total of {number(standing.total)} stands")
        if parts:
            yield f"{named(student)}: {', '.join(parts)}"


def _moved(old: float, new: float) -> str:
    return f"{number(old)} -> {number(new)} ({new - old:+g})"


def _for_staff(waiting: finality.Waiting) -> Iterator[str]:
    for listed in waiting.values():
        alike: dict[str, list[Standing]] = {}
        for standing, reasons in listed:
            status = "not final" if standing.status == Status.GRADED else standing.status
            alike.setdefault(f"{status}. {' '.join(r.text for r in reasons)}", []).append(standing)
        for text, (first, *others) in alike.items():
            more = f" and {len(others)} more" if others else ""
            yield f"{named(first.entry.student)}{more}: {text}"


def _section(title: str, lines: Sequence[str], at_most: int | None) -> None:
    if lines:
        say(f"{title}:")
        for line in lines[:at_most]:
            say(f"  {line}")
        if at_most and len(lines) > at_most:
            say(f"  and {len(lines) - at_most} more, listed in index.html")
