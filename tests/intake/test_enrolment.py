import pytest
from msgspec.structs import replace

from autograder.model.errors import WrongCall
from tests.intake.handins import DOWNLOADS, SYSTEMS, TEMPLATES, answer


def names(course):
    return {student: entry.student.name for student, entry in course.entries.items()}


def test_a_roster_is_remembered_and_can_be_replaced(course):
    course.hand_in({"007.ipynb": answer(1)}, roster="id,name\n007,Ann Ek\n7,Bo Li\n8,Cy Oz\n")
    assert course.answers == {"007": 1, "7": "missing", "8": "missing"}
    course.hand_in({"7.ipynb": answer(2)}, "late")
    assert names(course) == {"007": "Ann Ek", "7": "Bo Li", "8": "Cy Oz"}
    intake = course.take(roster="id,name\n007,Ann Eke\n")
    assert names(course) == {"007": "Ann Eke", "7": ""}
    assert course.notes("7") == "Not on the roster."
    assert "Not on the roster" in intake.notices[0]


@pytest.mark.parametrize(
    "stem", ["0071501", "71501", "AEK", "ann.ek", "lab_0071501", "Ek, Änn", "ann_ek"]
)
def test_a_file_finds_its_row(course, stem):
    roster = "Student ID,Username,Email,Name\n0071501,aek,ann.ek@example.edu,Änn Ek\n"
    course.hand_in({f"{stem}.ipynb": answer(1)}, roster=roster)
    assert names(course) == {stem: "Änn Ek"}


def test_ids_that_differ_in_case_stay_two_students(course):
    course.hand_in({"ann.ipynb": answer(1), "Ann.ipynb": answer(2)}, roster="id,name\nann,A E\n")
    assert names(course) == {"ann": "A E", "Ann": ""}


def test_work_sent_by_mail_joins_the_students_download(course):
    course.download(DOWNLOADS["canvas"], roster=TEMPLATES["canvas"])
    intake = course.hand_in({"ibrandt.ipynb": answer(4)})
    assert course.answers == {"40101": 1, "40102": 2, "40103": 3, "40104": 4, "40105": "missing"}
    assert "one student of 40104 and ibrandt" in intake.notices[0]


def test_namesakes_are_never_guessed(course):
    intake = course.download(DOWNLOADS["brightspace"], roster=TEMPLATES["brightspace"])
    usernames = {s: entry.student.ids.get("username") for s, entry in course.entries.items()}
    assert (usernames["51801"], usernames["51802"], usernames["51803"]) == ("z_nunez", None, None)
    assert "51802 (Mara Quill), 51803 (Mara Quill)" in intake.notices[1]


def test_an_lms_number_is_not_somebody_elses_student_number(course):
    files = {"51801-3 - Ann Ek - Mar 1, 2026 1000 AM/x.ipynb": answer(1)}
    course.download(files, roster="id,name\n51801,Bo Li\n2,Ann Ek\n")
    assert names(course) == {"51801": "Ann Ek", "51801 (roster)": "Bo Li"}


def test_a_bad_roster_changes_nothing(course):
    with pytest.raises(WrongCall, match="no header row"):
        course.hand_in({"ann.ipynb": answer(1)}, roster="1,2\n")
    assert course.entries == {}


def test_staff_hear_where_the_late_policy_cannot_work(course):
    late = {"due": "2026-03-02", "timezone": "UTC", "extensions": {"nobody": 2}}
    course.assignment = replace(SYSTEMS, late=late)
    told = " ".join(course.hand_in({"ann.ipynb": answer(1)}).notices)
    assert "names nobody in the class: nobody" in told
    assert "no penalty applies: ann" in told
