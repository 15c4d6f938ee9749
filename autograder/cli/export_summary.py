"""What `export` does and prints: the grade file, the feedback zip, and who was left out."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from autograder.cli.printing import named, say
from autograder.gradebook import assignments
from autograder.gradebook.database import FILE_NAME, open_gradebook, transaction
from autograder.lms import feedback_zip, grade_export
from autograder.lms.attempts import FEEDBACK_ZIP
from autograder.lms.canvas import is_test_student
from autograder.lms.group_work import is_group_work
from autograder.lms.registry import IMPORTERS
from autograder.model.errors import Problem, WrongCall
from autograder.model.files import write_whole
from autograder.model.records import Status, Why
from autograder.reports.publish import publish
from autograder.scoring import finality, ledger, scorer
from autograder.scoring.standing import Standing


def export_and_sum_up(
    name: str,
    lms: str,
    out: Path,
    template: grade_export.Template | None,
    to: Path,
    column: str | None,
) -> None:
    if to.suffix.lower() in (".xlsx", ".zip", ".ipynb") or to.name.startswith(FILE_NAME):
        raise WrongCall(f"{to}: the grades are written as CSV, so name the file .csv.")
    zip_path, written = to.with_name(to.stem + FEEDBACK_ZIP), None
    with open_gradebook(out) as book:
        publish(book, out, name)
        with transaction(book):  # so that the grades and the feedback are of one moment
            assignment = assignments.load(book, name)
            everyone = scorer.standings(book, name)
            if not everyone:
                raise WrongCall(f"Nobody has handed in {name} yet.")
            standings = [each for each in everyone if not is_test_student(each.entry.student)]
            if len(standings) < len(everyone):
                say("Canvas's Test Student is left out.")
            if not standings:
                return
            if template:
                result = grade_export.fill_template(lms, assignment, standings, template, column)
            else:
                result = grade_export.write_new(lms, column or assignment.title, standings)
            write_whole(to, result.content, private=True)
            ledger.note_sent(book, name, result.sent)
            try:
                if IMPORTERS[lms].takes_feedback:
                    publish(book, out, name)  # whatever has changed since the call above
                    written = feedback_zip.write(
                        book, out, name, lms, standings, result.sent, zip_path
                    )
            finally:
                book.commit()  # the grade file is out, even if the zip fails

    say(f"Wrote {len(result.sent)} of {len(standings)} grades to {to}")
    for notice in result.notices:
        say(notice)
    if written:
        if written.files:
            say(f"Wrote {written.files} feedback files to {zip_path}")
        if written.without:
            say(f"No feedback file can be uploaded for: {_listed(written.without)}")
        if any(is_group_work(standing.entry) for standing in written.without):
            say("A group gets a file only if all its members have the same final report.")
    left_out = defaultdict(list)
    for standing, why in _not_sent(standings) + result.unplaced:
        left_out[why].append(standing)
    for why, group in left_out.items():
        say(f"Left out, {why}: {_listed(group)}")
    waiting = sum(any(d.why != Why.NOT_GRADABLE for d in s.doubts) for s in standings)
    if count := waiting + len(result.unplaced):
        students = f"{count} student{'s' * (count > 1)}"
        raise Problem(f"No grade was sent for {students} who handed in work. See why above.")


def _not_sent(standings: Sequence[Standing]) -> list[tuple[Standing, str]]:
    found = [(s, str(s.status)) for s in standings if s.status != Status.GRADED]
    found += [(s, "as staff chose") for s in standings if s.withheld and s.status == Status.GRADED]
    for why, listed in finality.by_reason(standings).items():
        title = finality.TITLES[why]
        found += [(s, title[0].lower() + title[1:]) for s, _ in listed if s.status == Status.GRADED]
    return found


def _listed(standings: Sequence[Standing]) -> str:
    return ", ".join(named(standing.entry.student) for standing in standings)
