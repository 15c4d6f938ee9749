import zipfile

import pytest
from msgspec.structs import replace

from autograder.gradebook import marks, term
from autograder.gradebook.marks import Mark
from autograder.model.records import Why
from autograder.scoring import scorer
from tests.intake.handins import SYSTEMS, answer
from tests.lms.test_grade_export import export, rows
from tests.tiny import REPOSITORY

LATE = {"due": "2026-12-01 23:59", "timezone": "Europe/Paris", "percent_per_day": 10}
TEAMS = {
    "Red_2_assignsubmission_file/x.ipynb": answer(1),
    "Green_1_assignsubmission_file/x.ipynb": answer(2),
}
MEMBERS = (
    "Identifier,Full name,Status,Group,Grade,Last modified (grade)\n"
    "Participant 1,Ann Aa,Submitted,Red,,-\n"
    "Participant 2,Ed Ee,Submitted,Green,,-\n"
    "Participant 3,Bob Bb,Submitted,Red,,-\n"
    "Participant 4,Cy Cc,Submitted,Green,,-\n"
)
RED, GREEN = (f"{team}_assignsubmission_file/feedback.html" for team in ("Red_2", "Green_1"))
SOLO = {f"P{n} Q_{n}_assignsubmission_file/x.ipynb": answer(6) for n in (1, 2, 3)}
USUAL = "Tuesday, 1 December 2026, 11:59 PM"


def feedback_files(course):
    export(course, "moodle")
    with zipfile.ZipFile(course.root / "up-feedback.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def worksheet(own_due=USUAL, status="Submitted for grading", usual=USUAL):
    """Participant 1 handed in on 4 December, and the others on the first."""
    return (
        "Identifier,Full name,Status,Due date,Grade,Last modified (submission)\n"
        f'Participant 1,P1 Q,"{status}","{own_due}",,"Friday, 4 December 2026, 11:49 PM"\n'
        f'Participant 2,P2 Q,Submitted,"{usual}",,"Tuesday, 1 December 2026, 9:29 PM"\n'
        f'Participant 3,P3 Q,Submitted,"{usual}",,"Tuesday, 1 December 2026, 9:29 PM"\n'
    )


def test_a_groups_feedback_bears_its_number_and_its_name(course):
    course.download(TEAMS, roster=MEMBERS)
    files = feedback_files(course)
    assert files.keys() == {RED, GREEN}
    assert "feedback for Red" in files[RED]
    assert not any(name in files[RED] for name in ("Ann Aa", "Bob Bb", "Green"))
    assert {row[0][-1]: row[2] for row in rows(course)[1:]} == dict(
        zip("1234", "1212", strict=True)
    )


def test_a_groups_feedback_has_no_members_slip_days(course):
    course.download(TEAMS, roster=MEMBERS)
    term.save_budget(course.book, 3)
    assert "Slip days left" not in feedback_files(course)[RED]
    assert "Slip days left" in (course.root / "grading/systems/feedback/1.html").read_text()


@pytest.mark.parametrize("difference", ["comment", "score", "draft", "own work"])
def test_members_whose_reports_differ_get_no_file(course, difference):
    course.download(TEAMS, roster=MEMBERS)
    if difference == "own work":
        course.hand_in({"Bob Bb.ipynb": answer(5)})
    given = {"comment": Mark(comment="See me."), "score": Mark(score=3)}
    if difference in given:
        marks.store(course.book, "systems", {"3": {"solve": given[difference]}})
    if difference == "draft":
        course.take(roster=MEMBERS.replace("Bob Bb,Submitted", "Bob Bb,Draft (not submitted)"))
    assert feedback_files(course).keys() == {GREEN}


def test_marks_given_to_a_group_reach_its_members_with_the_worksheet(course):
    course.download(TEAMS)
    export(course, "moodle")
    for group, score in [("2", 5), ("1", 4)]:
        marks.store(course.book, "systems", {group: {"solve": Mark(score=score)}})
    course.take(roster=MEMBERS)
    found = {
        s.entry.student.name: (s.total, s.final) for s in scorer.standings(course.book, "systems")
    }
    assert found == {
        "Ann Aa": (5, True),
        "Bob Bb": (5, True),
        "Ed Ee": (4, True),
        "Cy Cc": (4, True),
    }


@pytest.mark.parametrize("names", [("1", "2"), ("1.1", "11"), ("R&D_a", "R D"), ("🐍", "🐼")])
def test_groups_with_awkward_names_are_told_apart(course, names):
    red, green = (name.replace("&", "").replace("_", " ") for name in names)
    files = {name.replace("Red", red).replace("Green", green): each for name, each in TEAMS.items()}
    course.download(files, roster=MEMBERS.replace("Red", names[0]).replace("Green", names[1]))
    assert course.answers == {"1": 1, "2": 2, "3": 1, "4": 2}


def test_a_group_that_is_typed_in_two_ways_is_one(course):
    course.download(TEAMS, roster=MEMBERS.replace("Red", "red.", 1))
    assert course.answers == {"1": 1, "2": 2, "3": 1, "4": 2}


def test_the_maximum_is_found_in_any_row(course):
    course.download(SOLO)
    template = "Identifier,Grade,Maximum grade\nParticipant 1,,\nParticipant 2,,25.00\n"
    assert "is out of 25" in export(course, "moodle", template=template).output


@pytest.mark.parametrize(
    "template",
    [None, MEMBERS, "Identifier,Grade\nParticipant 1,\nParticipant 2,\n"],
    ids=["none", "worksheet", "blind"],
)
@pytest.mark.parametrize("name", ["Red", "Team Ed", "Gruppe 7"])
def test_a_groups_number_is_never_sent_as_a_participants(course, template, name):
    intake = course.download({path.replace("Red", name): each for path, each in TEAMS.items()})
    assert "may be groups" in intake.notices[0]
    result = export(course, "moodle", template=template)
    assert (result.exit_code, rows(course)[1:]) == (1, [])
    assert not (course.root / "up-feedback.zip").exists()


@pytest.mark.parametrize(
    "own_due, status, total",
    [
        (USUAL, "Submitted", "3"),
        ("Tuesday, 8 December 2026, 11:59 PM", "Submitted", "6"),
        ("Tuesday, December 8, 2026, 11:59\u202fpm", "Submitted", "6"),
        ("Tuesday, 8 December 2026, 23:59", "Submitted", "6"),
        ("2026-12-03 23:59", "Submitted", "5"),
        ("Monday, 30 November 2026, 11:59 PM", "Submitted", "2"),
        ("", "Submitted", "6"),
        (USUAL, "Submitted - Extension granted until: Tuesday, 8 December 2026, 11:59 PM", "6"),
    ],
)
def test_an_override_is_the_students_due_date(course, own_due, status, total):
    course.assignment = replace(SYSTEMS, late=LATE)
    course.download(SOLO, roster=worksheet(own_due, status))
    export(course, "moodle")
    assert [row[2] for row in rows(course)[1:]] == [total, "6", "6"]


def with_other_dates(own, others, due=""):
    """Each of `own` and `others` is an opening date and a cut-off date."""
    header, *lines = worksheet(due).splitlines()
    cells = [own, others, others]
    added = (f"{opens},{cut_off}," for opens, cut_off in cells)
    lines = [line.replace(",", f",{more}", 1) for line, more in zip(lines, added, strict=True)]
    return "\n".join([header.replace(",", ",Allow submissions from,Cut-off date,", 1), *lines])


@pytest.mark.parametrize(
    "own, others, held",
    [
        (("", "2026-12-20"), ("", ""), True),
        (("2026-11-01", ""), ("", ""), True),
        (("", ""), ("", "2026-12-10"), True),  # the override may only lift the cut-off
        (("", ""), ("", ""), False),
    ],
)
def test_a_blank_due_date_may_be_an_override_of_another_date(course, own, others, held):
    course.assignment = replace(SYSTEMS, late=LATE)
    course.download(SOLO, roster=with_other_dates(own, others))
    result = export(course, "moodle")
    assert [row[2] for row in rows(course)[1:]] == ["6"] * (2 if held else 3)
    assert result.exit_code == held


def test_a_blank_due_date_holds_no_work_that_is_on_time(course):
    course.assignment = replace(SYSTEMS, late=LATE | {"extensions": {"1": "2026-12-08"}})
    course.download(SOLO, roster=with_other_dates(("", "2026-12-20"), ("", "")))
    assert (export(course, "moodle").exit_code, rows(course)[1][2]) == (0, "6")


def test_a_blank_due_date_that_only_the_template_shows_is_not_sent(course):
    course.assignment = replace(SYSTEMS, late=LATE)
    course.download(SOLO, roster=worksheet())
    export(course, "moodle", template=with_other_dates(("", "2026-12-20"), ("", "")))
    assert [row[0] for row in rows(course)[1:]] == ["Participant 2", "Participant 3"]


def test_a_policy_that_is_later_than_moodles_date_still_holds(course):
    course.assignment = replace(SYSTEMS, late=LATE | {"due": "2026-12-05"})
    assert "gives nobody the due date" in course.download(SOLO, roster=worksheet()).notices[0]
    output = export(course, "moodle").output
    assert [row[2] for row in rows(course)[1:]] == ["6"] * 3
    assert "grades first" in output
    assert "Allow updating records" in output


@pytest.mark.parametrize("status", ["Draft (not submitted)", "Entwurf (nicht abgegeben)"])
def test_a_draft_is_in_doubt_until_a_worksheet_says_that_it_was_submitted(course, status):
    def doubts():
        return {s: [d.why for d in e.student.doubts] for s, e in course.entries.items()}

    course.download(SOLO, roster=worksheet(status=status))
    assert doubts() == {"1": [Why.DRAFT], "2": [], "3": []}
    assert "draft" in course.notes("1")
    assert (export(course, "moodle").exit_code, len(rows(course))) == (1, 3)
    course.take(roster="Moodle ID,Name\n1,P1 Q\n2,P2 Q\n3,P3 Q\n")
    assert doubts()["1"] == [Why.DRAFT]
    course.take(roster=worksheet())
    assert (doubts()["1"], course.notes("1")) == ([], "")


def test_a_draft_that_only_the_template_shows_is_not_sent(course):
    course.download(SOLO)
    result = export(course, "moodle", template=worksheet(status="Draft (not submitted)"))
    assert [row[0] for row in rows(course)[1:]] == ["Participant 2", "Participant 3"]
    assert result.exit_code == 1


def test_a_translated_worksheet_keeps_what_moodle_needs_and_no_comments(course):
    sheet = (
        "ID,Vollständiger Name,Status,Gruppe,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),"
        "Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
        'Teilnehmer/in1,Ann Aa,Zur Bewertung abgegeben,Red,,"10,00",-,-,alt\n'
    )
    course.download(TEAMS, roster=sheet)
    export(course, "moodle", template=sheet)
    assert rows(course)[1][3:] == ["Red", "1", "10,00", "-", "-"]


def test_a_grade_is_not_sent_into_a_row_that_contradicts_it(course):
    course.assignment = replace(SYSTEMS, late=LATE)
    on_time = worksheet().replace("Friday, 4 December", "Tuesday, 1 December")
    course.download(SOLO, roster=on_time)
    assert export(course, "moodle", template=on_time).exit_code == 0
    result = export(course, "moodle", template=worksheet())
    assert (result.exit_code, "another time" in result.output, len(rows(course))) == (1, True, 3)


def test_a_groups_grade_is_not_sent_to_one_who_has_left_it(course):
    course.download(TEAMS, roster=MEMBERS)
    export(course, "moodle", template=MEMBERS.replace("Bb,Submitted,Red", "Bb,Submitted,Green"))
    assert [row[0][-1] for row in rows(course)[1:]] == ["1", "2", "4"]


def test_the_manual_gives_the_order_of_uploads_and_the_checkbox():
    manual = " ".join((REPOSITORY / "docs/lms.md").read_text("utf-8").split())
    steps = ["Upload grading worksheet", "Allow updating records", "then upload the feedback zip"]
    places = [manual.find(step) for step in steps]
    assert -1 < places[0] < places[1] < places[2]
