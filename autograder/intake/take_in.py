"""Taking in what was given to `grade`, so that the gradebook knows what there is to grade."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from autograder.gradebook import assignments, people, submissions
from autograder.gradebook.database import Gradebook, transaction
from autograder.intake import course_roster, drops, lms_people
from autograder.intake.changed_ids import following_students
from autograder.intake.enrolment import noting_groups, settle
from autograder.intake.fit import Judge
from autograder.intake.layout import Finder, clashing
from autograder.intake.roster_notices import about_new_unused_columns
from autograder.intake.sources import CLUTTER_REASON
from autograder.intake.store import Store
from autograder.lms.attempts import text_name
from autograder.lms.matching import match
from autograder.lms.moodle import unconfirmed_groups
from autograder.lms.personal_names import Vocabulary
from autograder.lms.registry import lookalikes
from autograder.lms.roster import read_roster
from autograder.model import late_policy
from autograder.model.errors import WrongCall
from autograder.model.records import Assignment, Record
from autograder.model.students import Entry, Stray, Student
from autograder.scoring import chosen_attempts, keep_marks_with_work, ledger
from autograder.scoring.which_attempt import few


class Intake(Record, frozen=True):
    found: int = 0  # attempts in the given paths
    changed: int = 0  # students for whom another submission now counts
    strays: tuple[Stray, ...] = ()  # in the given paths
    notices: tuple[str, ...] = ()  # sentences for staff, the strays among them
    also_enrolled: tuple[str, ...] = ()  # the other assignments that the roster now serves


def take_in(
    book: Gradebook,
    assignment: Assignment,
    others: Sequence[Assignment],
    paths: Sequence[Path],
    roster: Path | None,
    *,
    scripts: bool = False,
) -> Intake:
    """Add the submissions in `paths` to the class. The assignment must be in the gradebook.

    A roster is remembered until another is given, and serves each assignment that has none of its
    own. With `scripts`, `.py` files are submissions.
    """
    policy = late_policy.read_policy(assignment.late)
    given = read_roster(roster) if roster else None
    listed = given.distinct if given else None
    words = Vocabulary(assignment.name, [other.name for other in others], assignment.notebooks)
    refusals = course_roster.inherit(book, assignment, words) if listed is None else []
    store = Store(book, Judge(assignment, others), words, clashing(paths), scripts)
    finder = Finder(words, scripts, lookalikes((text_name(p.name) for p in paths), words))
    found = 0
    strays: dict[str, list[Stray]] = {}
    for path in paths:
        here = strays[text_name(str(path.absolute()))] = []
        for item in finder.find(path, one_of_many=len(paths) > 1):
            if isinstance(item, Stray):
                here.append(item)
            else:
                store.put_soon(item)
                found += 1
        store.flush()
    all_strays = tuple(stray for here in strays.values() for stray in here)
    if paths and not found:
        places = few([str(path) for path in paths])
        raise WrongCall(" ".join([f"No submission was found in {places}.", *_told(all_strays)]))

    with transaction(book):
        store.count_returns()
        store.judge_again()
        for origin, here in strays.items():
            submissions.save_strays(book, assignment.name, origin, here)
        unused = about_new_unused_columns(book, given) if given else []
        if listed is not None:
            listed = _keeping_drafts(listed, people.roster(book, assignment.name))
            people.save_roster(book, assignment.name, listed)
        entries, notices, changed = _enrol(book, assignment.name, words)
        names, also = assignments.names(book), []
        for name in names if listed is not None else ():
            before, its_words = people.roster(book, name), Vocabulary(name, names)
            refusals += course_roster.inherit(book, assignments.as_given(book, name), its_words)
            if people.roster(book, name) != before:
                _enrol(book, name, its_words)
                also.append(name)
    notices += refusals
    notices += _about_groups(entries)
    told = [*store.notices, *notices, *_about_lateness(policy, entries), *_told(all_strays)]
    return Intake(found, changed, all_strays, (*unused, *told), tuple(also))


def _enrol(book: Gradebook, name: str, words: Vocabulary) -> tuple[list[Entry], list[str], int]:
    """Makes the class anew. Gives it, the notices, and for how many other work now counts."""
    handed_in, listed = submissions.handed_in(book, name), people.roster(book, name)
    entries, notices = settle(handed_in, listed, words, lms_people.load(book))
    entries = chosen_attempts.applied(book, name, entries, handed_in)
    members, changed = noting_groups(entries), 0
    if any(people.differences(book, name, members)):
        before = people.owners(book, name)
        ledger.note_released(book, name)
        with following_students(book, name):
            changed = people.set_class(book, name, members)
            keep_marks_with_work.follow_work(book, name, before, people.owners(book, name))
        chosen_attempts.follow_all(book, name)  # a choice may have moved to a new id
    drops.follow(book, [name])
    gone = people.dropped(book, name)
    if with_work := [
        each.student.id for each in entries if each.student.id in gone and each.submission
    ]:
        notices.append(f"Dropped from the course, so their work is left out: {few(with_work)}.")
    return [each for each in entries if each.student.id not in gone], notices, changed


def _keeping_drafts(listed: list[Student], before: Sequence[Student]) -> list[Student]:
    """Only a worksheet can say that a draft has since been submitted."""
    drafts = [student for student in before if student.draft]
    rows = {found.row for found in match(drafts, listed).values()}
    return [
        replace(student, draft=True) if row in rows and student.draft is None else student
        for row, student in enumerate(listed)
    ]


def _about_groups(entries: Sequence[Entry]) -> list[str]:
    suspects = unconfirmed_groups([entry.student for entry in entries])
    groups = [e.student.name for e in entries if e.submission and e.student.id in suspects]
    advice = "Give Moodle's grading worksheet as --roster, so that each member is credited."
    return [f"These may be groups: {few(groups)}. {advice}"] * bool(groups)


def _told(strays: Sequence[Stray]) -> list[str]:
    paths: dict[str, list[str]] = {}
    for stray in strays:
        if stray.reason != CLUTTER_REASON:
            paths.setdefault(stray.reason, []).append(stray.path)
    return [f"Not graded: {few(each)} ({reason})." for reason, each in paths.items()]


def _about_lateness(policy: late_policy.LatePolicy, entries: Sequence[Entry]) -> list[str]:
    if not policy.due:
        extended = [entry.student.id for entry in entries if entry.student.extension]
        return [f"No due date is set, so extensions do nothing: {few(extended)}."] * bool(extended)
    ids = {key for entry in entries for key in (entry.student.id, *entry.student.ids.values())}
    untimed = [
        (entry.student.id, entry.submission.late)
        for entry in entries
        if entry.submission
        and not (entry.submission.problem or entry.submission.time or entry.student.handed_in)
    ]
    remedy = "A roster column headed 'Submitted at' gives the times."
    concerns = {
        "An extension names nobody in the class: {}.": [
            k for k in policy.extensions if k not in ids
        ],
        f"Marked late, but not by how much, so counted as one day: {{}}. {remedy}": [
            student for student, is_late in untimed if is_late
        ],
        f"No time of handing in is known, so no penalty applies: {{}}. {remedy}": [
            student for student, is_late in untimed if is_late is None
        ],
    }
    told = [text.format(few(students)) for text, students in concerns.items() if students]
    dates = [entry.student.due.own for entry in entries if entry.student.due]
    if len(dates) > len(entries) / 2 and not any(
        late_policy.is_class_due_date(policy, d) for d in dates
    ):
        told.append(f"The roster gives nobody the due date {policy.due}, so the later one counts.")
    return told
