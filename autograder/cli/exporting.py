"""What `export` does and prints: the grade file, the feedback zip, and who was left out."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from autograder import scoring
from autograder.cli.terminal import named, say
from autograder.errors import Problem, WrongCall
from autograder.files import drafted, write_whole
from autograder.gradebook import assignments
from autograder.gradebook.database import FILE_NAME, Gradebook, open_gradebook
from autograder.lms import feedback, imports, names
from autograder.records import Status, Why
from autograder.reports.publish import feedback_pages, publish
from autograder.scoring import Standing, finality, ledger


def export_and_sum_up(
    name: str, lms: str, out: Path, template: imports.Template | None, to: Path, column: str | None
) -> None:
    if to.suffix.lower() in (".xlsx", ".zip", ".ipynb") or to.name.startswith(FILE_NAME):
        raise WrongCall(f"{to}: the grades are written as CSV, so name the file .csv.")
    with open_gradebook(out) as book:
        assignment = assignments.load(book, name)
        standings = scoring.standings(book, name)
        if not standings:
            raise WrongCall(f"Nobody has handed in {name} yet.")
        if template:
            result = imports.fill_template(lms, assignment, standings, template, column)
        else:
            result = imports.write_new(lms, column or assignment.title, standings)
        write_whole(to, result.content, private=True)
        ledger.note_sent(book, name, result.sent)
        say(f"Wrote {len(result.sent)} of {len(standings)} grades to {to}")
        for notice in result.notices:
            say(notice)
        if lms in feedback.ENTRY_NAMES:
            zip_path = to.with_name(to.stem + names.FEEDBACK_ZIP)
            _write_feedback(book, out, name, lms, result.sent, zip_path)

    left_out = defaultdict(list)
    for standing, why in _not_sent(standings) + result.unplaced:
        left_out[why].append(standing)
    for why, group in left_out.items():
        say(f"Left out, {why}: {_listed(group)}")
    waiting = sum(any(d.why != Why.NOT_GRADABLE for d in s.doubts) for s in standings)
    if count := waiting + len(result.unplaced):
        raise Problem(f"No grade was sent for {count} who handed in work. The reasons are above.")


def _not_sent(standings: Sequence[Standing]) -> list[tuple[Standing, str]]:
    found = [(s, str(s.status)) for s in standings if s.status != Status.GRADED]
    found += [(s, "as staff chose") for s in standings if s.withheld and s.status == Status.GRADED]
    for why, listed in finality.by_reason(standings).items():
        title = finality.TITLES[why]
        found += [(s, title[0].lower() + title[1:]) for s, _ in listed if s.status == Status.GRADED]
    return found


def _write_feedback(
    book: Gradebook, out: Path, name: str, lms: str, sent: Sequence[Standing], path: Path
) -> None:
    entries = feedback.plan(lms, sent)
    served = {standing.entry.submission_id for standing in entries.values()}
    if entries:
        pages = feedback_pages(book, out, name)
        # A page that exists is current, so this is needed only after an interrupted command.
        if not all(pages[standing.entry.student.id].exists() for standing in entries.values()):
            publish(book, out, name)
        with drafted(path, private=True) as draft:
            feedback.write_zip(draft, lms, entries, pages)
        say(f"Wrote {len(entries)} feedback files to {path}")
    else:
        path.unlink(missing_ok=True)  # an earlier export's would no longer agree with the grades
    if others := [standing for standing in sent if standing.entry.submission_id not in served]:
        say(f"No feedback file can be uploaded for: {_listed(others)}")


def _listed(standings: Sequence[Standing]) -> str:
    return ", ".join(named(standing.entry.student) for standing in standings)
