"""A roster given once serves every assignment, with what it says of people and no more."""

from msgspec.structs import replace

from autograder.model.students import Student
from tests.intake.handins import LAB, SYSTEMS, TEMPLATES, answer

ROSTER = (
    "Username,Name,Group,Extension,Due date,Submitted at\n"
    "ann,Ann Lee,Red,2 days,2026-03-05,2026-03-01\nbob,Bob Roy,Red,,,\ncy,Cy Tam,Blue,,,\n"
)


def test_a_later_assignment_gets_the_people_and_none_of_the_dates(course):
    course.take(roster=ROSTER)
    course.assignment = LAB
    course.hand_in({"Red.ipynb": answer(1)})
    assert course.answers == {"ann": 1, "bob": 1, "cy": "missing"}
    ann = course.entries["ann"].student
    assert (ann.name, ann.extension, ann.due, ann.handed_in) == ("Ann Lee", "", None, None)


def test_an_earlier_assignment_learns_who_is_missing_and_keeps_its_ids(course):
    course.hand_in({"Ann Lee.ipynb": answer(1)})
    course.assignment = LAB
    assert course.take(roster=ROSTER).also_enrolled == ("systems",)
    course.assignment = SYSTEMS
    assert course.answers == {"Ann Lee": 1, "bob": "missing", "cy": "missing"}


def test_new_groups_never_move_work_that_is_credited(course):
    course.take(roster=ROSTER)
    course.assignment = LAB
    course.hand_in({"Red.ipynb": answer(1)})
    course.assignment = SYSTEMS
    told = course.take(roster=ROSTER.replace("Roy,Red", "Roy,Blue")).notices
    assert "roster is not used for lab" in " ".join(told)
    course.assignment = LAB
    course.take()
    assert course.answers == {"ann": 1, "bob": 1, "cy": "missing"}


def test_a_worksheet_gives_no_number_group_or_draft_to_another_assignment(course):
    course.take(
        roster="Identifier,Full name,Email address,Status,Group\n"
        "Participant 71,Ann Lee,a@example.edu,Draft (not submitted),Red\n"
        "Participant 72,Bob Roy,,No submission,Red\nParticipant 73,Bob Roy,,No submission,Red\n"
    )
    course.assignment = LAB
    course.take()
    assert [entry.student for entry in course.entries.values()] == [
        Student("Bob Roy", "Bob Roy"),
        Student("Bob Roy (2)", "Bob Roy"),
        Student("a@example.edu", "Ann Lee", {"email": "a@example.edu"}),
    ]


def test_participant_numbers_typed_as_lms_ids_stay_with_their_assignment(course):
    work = {"Ann Lee_71_assignsubmission_file/systems.ipynb": answer(1)}
    course.download(work, roster="LMS ID,Username,Name\n71,ann,Ann Lee\n")
    course.assignment = LAB
    course.take()
    assert course.entries["ann"].student.ids == {"username": "ann"}


def test_a_worksheet_does_not_replace_the_courses_roster_nor_a_new_roster_an_own_one(course):
    course.take(roster=TEMPLATES["moodle"])
    own = course.entries
    course.assignment = LAB
    course.take(roster=ROSTER)
    course.assignment = SYSTEMS
    assert course.entries == own
    course.take(roster=TEMPLATES["moodle"])
    course.assignment = replace(LAB, name="third")
    course.take()
    assert set(course.entries) == {"ann", "bob", "cy"}
