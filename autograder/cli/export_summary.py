"""What `export` prints: what was written, and who was left out."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from autograder.cli.printing import named, say
from autograder.lms import grade_export
from autograder.lms.group_work import is_group_work
from autograder.lms.registry import IMPORTERS
from autograder.model.errors import Problem
from autograder.model.records import Status, Why
from autograder.scoring import finality
from autograder.scoring.standing import Standing
from autograder.service.export_grades import export_grades


def export_and_sum_up(
    name: str,
    lms: str,
    out: Path,
    template: grade_export.Template | None,
    to: Path,
    column: str | None,
    section: str = "",
) -> None:
    standings, had_test_student, zip_path, result, written = export_grades(
        name, lms, out, template, to, column, section
    )
    if had_test_student:
        say("Canvas's Test Student is left out.")
    if result is None:
        return
    say(f"Wrote {len(result.sent)} of {len(standings)} grades to {to}")
    if result.excused:
        say(f"Marked as excused: {_listed(result.excused)}")
    for notice in result.notices:
        say(notice)
    if written:
        if written.files:
            say(f"Wrote {written.files} feedback file{'s' * (written.files > 1)} to {zip_path}")
        if written.without:
            say(f"No feedback file can be uploaded for: {_listed(written.without)}")
            say(
                "The LMS takes feedback only for work from its own download. Send these from the "
                "feedback/ folder, or release the grades on the course server."
            )
        if any(is_group_work(standing.entry) for standing in written.without):
            say(
                "A group gets a file only if all its members have the same final report. "
                "Moodle takes none for its default group."
            )
    left_out = defaultdict(list)
    by_hand = "excused, which you must enter in the LMS by hand"
    excused = [] if IMPORTERS[lms].excused else [(s, by_hand) for s in standings if s.excused]
    for standing, why in excused + _not_sent(standings) + result.unplaced:
        left_out[why].append(standing)
    for why, group in left_out.items():
        say(f"Left out, {why}: {_listed(group)}")
    waiting = sum(any(d.why != Why.NOT_GRADABLE for d in s.doubts) for s in standings)
    if count := waiting + len(result.unplaced):
        students = f"{count} student{'s' * (count > 1)}"
        raise Problem(f"No grade was sent for {students} who handed in work. See why above.")


def _not_sent(standings: Sequence[Standing]) -> list[tuple[Standing, str]]:
    found = [
        (s, str(s.status))
        for s in standings
        if s.status != Status.GRADED and not (s.final or s.excused)
    ]
    found += [(s, "as staff chose") for s in standings if s.withheld and s.status == Status.GRADED]
    for why, listed in finality.by_reason(standings).items():
        title = finality.TITLES[why]
        found += [(s, title[0].lower() + title[1:]) for s, _ in listed if s.status == Status.GRADED]
    return found


def _listed(standings: Sequence[Standing]) -> str:
    return ", ".join(named(standing.entry.student) for standing in standings)
