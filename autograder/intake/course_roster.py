"""The people of the course: a roster given with one assignment serves those that have none."""

from collections import Counter
from collections.abc import Collection, Sequence

from autograder.gradebook import decisions, people, submissions
from autograder.gradebook.database import Gradebook, transaction
from autograder.intake import lms_people
from autograder.intake.enrolment import settle
from autograder.lms.personal_names import Vocabulary
from autograder.model.records import Assignment
from autograder.model.students import Entry, Student


def members(book: Gradebook) -> list[Student]:
    """The roster that was given last. A Moodle worksheet knows less, so it is a last resort."""
    given = people.given_a_roster(book)
    whole, since = people.course_roster(book)
    if whole:
        given = [each for each in given if each in since]
        given = [each for each in given if not _is_worksheet(people.roster(book, each))]
    if not given:
        return whole
    name = next((each for each in given if not _is_worksheet(people.roster(book, each))), given[0])
    listed = people.roster(book, name)
    if not any("id" in each.ids for each in listed):
        return _without_one_assignment(listed, {"moodle"})
    # Staff match a participant by typing their number under 'LMS ID'.
    participants = {
        row.owner.ids.get("moodle")
        for rows in submissions.handed_in(book, name).values()
        for row in rows.values()
        if row.owner
    }
    typed = {kind for each in listed for kind, value in each.ids.items() if value in participants}
    return _without_one_assignment(listed, {"moodle"} | (typed & {"id"}))


def sources(book: Gradebook) -> object:
    """It differs once `links` or the LMS has changed who is in the course."""
    return people.course_roster(book), lms_people.load(book)


def give_to_course(book: Gradebook, listed: Sequence[Student]) -> None:
    """Makes these the course's people, whether or not any assignment is in the gradebook."""
    people.save_course_roster(book, _without_one_assignment(listed, {"moodle"}))


def inherit(book: Gradebook, assignment: Assignment, words: Vocabulary) -> list[str]:
    """Gives the course's people to an assignment without a roster, or else says why not."""
    name = assignment.name
    with transaction(book):
        if name in people.given_a_roster(book):
            return []
        if (listed := members(book)) == people.roster(book, name):
            return []
        before = _credit(assignment, people.entries(book, name))
        handed_in, from_lms = submissions.handed_in(book, name), lms_people.load(book)
        # The stored class may not have caught up with the LMS, and shows staff's decisions.
        if (
            from_lms
            or people.dropped(book, name)
            or decisions.load(book, name, decisions.Kind.ATTEMPT)
        ):
            before = _credit(
                assignment, settle(handed_in, people.roster(book, name), words, from_lms)[0]
            )
        after = _credit(assignment, settle(handed_in, listed, words, from_lms)[0])
        if before and before != after:
            return [
                f"The course's roster is not used for {name}, as it would change whose work "
                f"counts or who has an extension. To use it, give it as --roster with {name}."
            ]
        people.save_roster(book, name, listed, inherited=True)
        return []


def _is_worksheet(listed: Sequence[Student]) -> bool:
    return any("moodle" in student.ids for student in listed)


def _without_one_assignment(listed: Sequence[Student], its_ids: Collection[str]) -> list[Student]:
    """Only names, ids, groups and sections are copied, so that no later field can leak."""
    worksheet, bearers, found = _is_worksheet(listed), Counter[str](), []
    for student in listed:
        ids = {kind: value for kind, value in student.ids.items() if kind not in its_ids}
        if known_as := student.id if ids == student.ids else next(iter(ids.values()), student.name):
            bearers[known_as] += 1
            if bearers[known_as] > 1:  # namesakes, whom only their numbers told apart
                known_as += f" ({bearers[known_as]})"
            group = "" if worksheet else student.group
            found.append(Student(known_as, student.name, ids, group, section=student.section))
    return found


def _credit(assignment: Assignment, entries: Sequence[Entry]) -> dict[str, object]:
    """All that a roster's people can change of a grade."""
    extended = assignment.late.get("extensions", {})
    return {
        entry.student.id: (
            entry.submission_id,
            {key for key in (entry.student.id, *entry.student.ids.values()) if key in extended},
        )
        for entry in entries
        if entry.submission
    }
