"""`export`: the grade file, the record of what was sent, and the feedback zip."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from autograder.gradebook import assignments, decisions, lti_outbox, lti_platforms, sent
from autograder.gradebook.database import FILE_NAME, open_gradebook, transaction
from autograder.gradebook.decisions import YES, Kind
from autograder.lms import feedback_zip, grade_export
from autograder.lms.attempts import FEEDBACK_ZIP
from autograder.lms.canvas import is_test_student
from autograder.lms.registry import IMPORTERS
from autograder.model import sections
from autograder.model.errors import WrongCall
from autograder.model.files import write_whole
from autograder.model.records import Status
from autograder.reports.publish import catch_up, publish
from autograder.scoring import ledger, scorer
from autograder.scoring.standing import Standing


class Exported(NamedTuple):
    standings: list[Standing]
    had_test_student: bool  # Canvas's, who is not among `standings`
    zip_path: Path
    grades: grade_export.GradeFile | None = None  # None if there is nobody else
    feedback: feedback_zip.FeedbackZip | None = None  # None if the LMS takes no zip


def export_grades(
    name: str,
    lms: str,
    out: Path,
    template: grade_export.Template | None,
    to: Path,
    column: str | None,
    section: str = "",
) -> Exported:
    if to.suffix.lower() in (".xlsx", ".zip", ".ipynb") or to.name.startswith(FILE_NAME):
        raise WrongCall(f"{to}: the grades are written as CSV, so name the file .csv.")
    zip_path, written = to.with_name(to.stem + FEEDBACK_ZIP), None
    with open_gradebook(out) as book:
        catch_up(book, out, name)
        with transaction(book):  # so that the grades and the feedback are of one moment
            assignment = assignments.load(book, name)
            everyone = scorer.standings(book, name)
            if not everyone:
                raise WrongCall(f"Nobody has handed in {name} yet.")
            standings = [each for each in everyone if not is_test_student(each.entry.student)]
            if not standings:
                return Exported([], True, zip_path)
            section = sections.find(section, (each.entry.student.section for each in standings))
            own = [s for s in standings if sections.is_in(section, s.entry.student.section)]
            once_excused = decisions.load(book, name, Kind.EXCUSAL_SENT)
            if template:
                result = grade_export.fill_template(
                    lms, assignment, standings, template, column, section, once_excused
                )
            else:
                result = grade_export.write_new(lms, column or assignment.title, standings, section)
            write_whole(to, result.content, private=True)
            with_grade = sent.load(book, name, None)
            result.notices += _left_behind(own, result, with_grade, once_excused)
            if not section:
                result.notices += _left_the_class({*with_grade, *once_excused}, everyone)
            ledger.note_sent(book, name, result.sent)
            for each in result.excused:
                decisions.store(book, name, Kind.EXCUSAL_SENT, each.entry.student.id, YES)
            for each in result.sent:  # an excusal that the LMS shows after this is its own
                if (student := each.entry.student.id) in once_excused and not each.excused:
                    decisions.store(book, name, Kind.EXCUSAL_SENT, student, "")
            if result.sent and (platform := lti_platforms.linked(book)):
                lti_outbox.change_progress(book, platform, name, went_by_file=True)
            try:
                if IMPORTERS[lms].takes_feedback:
                    publish(book, out, name)  # the feedback too is scored afresh
                    written = feedback_zip.write(
                        book, out, name, lms, standings, result.sent, zip_path
                    )
            finally:
                book.commit()  # the grade file is out, even if the zip fails
    return Exported(own, len(standings) < len(everyone), zip_path, result, written)


def _left_behind(
    standings: Sequence[Standing],
    written: grade_export.GradeFile,
    with_grade: Container[str],
    once_excused: Container[str],
) -> list[str]:
    """No import empties a cell, so staff must clear what a decision has since taken back."""
    marked = {each.entry.student.id for each in written.excused}
    stale = [
        student
        for each in standings
        if (student := each.entry.student.id) not in marked
        and not each.final
        and (each.excused or each.status == Status.MISSING)
        and (student in with_grade or (student in once_excused and not each.excused))
    ]
    text = "The LMS may hold an earlier grade or excusal for these, which only you can clear there"
    return [f"{text}: {', '.join(stale)}."] if stale else []


def _left_the_class(once_sent: set[str], everyone: Sequence[Standing]) -> list[str]:
    gone = sorted(once_sent - {each.entry.student.id for each in everyone})
    text = "Dropped or no longer on the roster, though the LMS may hold a grade for them"
    return [f"{text}: {', '.join(gone)}."] if gone else []
