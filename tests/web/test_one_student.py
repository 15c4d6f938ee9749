"""Finding and helping one student."""

import re
from datetime import datetime

import pytest
from msgspec.structs import replace

from autograder.gradebook import people
from autograder.model.answer_groups import GroupedBy, GroupKey
from autograder.model.records import CellError, CellResult, Counterexample, Output, Question
from autograder.model.students import Student, Submission
from autograder.scoring.review_keys import handle
from autograder.web.names import is_found
from autograder.web.solutions import solution_parts
from tests.classroom import MULTIPLIED, QUIZ, grades, hand_in, make_run, set_quiz
from tests.web.client import MISTAKE, csrf, form, group_of, send

LATE = {"due": "2027-03-01 12:00", "timezone": "UTC", "percent_per_day": 0}
AFTER = datetime(2027, 3, 2, 9)


def page_of(student):
    return f"/a/quiz/notebook?student={handle(student)}"


def toggle_names(client, referrer=""):
    return client.post("/a/quiz/names", data=csrf(client), headers={"Referer": referrer})


@pytest.mark.parametrize(
    ("wanted", "name"),
    [
        ("Nguyen", "Thị Nguyễn"),
        ("nguyễn thi", "Thi Nguyen"),
        ("O'Brien", "Pat O’Brien"),
        ("obrien", "Pat O'Brien"),
        ("o brien", "Pat O'Brien"),
        ("Perfect, Ada", "Ada Perfect"),
        ("ada  perfect", "Perfect, Ada"),
        ("soren lukasz", "Søren Łukasz"),
        ("strauss", "Jo Strauß"),
        ("smith jones", "Al Smith-Jones"),
        ("小明", "王小明"),
        ("AP7@Example.edu", "Ada"),
        ("Ada P. <ap7@example.edu>", "Ada"),
        ("00417", "Ada"),
    ],
)
def test_search_takes_a_name_as_people_type_it(wanted, name):
    assert is_found(wanted, Student("x", name, {"email": "ap7@example.edu", "sis": "00417"}))
    assert not is_found(wanted, Student("y", "Bo Other", {"email": "bo@example.edu"}))


def test_the_list_finds_by_email_and_counts_who_is_late_or_missing(ana, book):
    set_quiz(book, late=LATE)
    hand_in(book, "s6", make_run(), "Finley", Submission("f.ipynb", time=AFTER))
    people.enrol(book, "quiz", Student("s7", "Gray", {"email": "zz@example.edu"}), None)

    def listed(query):
        return re.findall(
            r'notebook\?student=\w+">(\w+)', ana.get(f"/a/quiz/students?{query}").text
        )

    assert listed("find=zz@example.edu") == listed("only=missing") == ["Gray"]
    assert listed("only=late") == ["Finley"]
    page = ana.get("/a/quiz/students").text
    assert ("Late 1<" in page, "Handed in 6<" in page, page.count(">late<")) == (True, True, 1)
    assert ">late<" in ana.get(page_of("s6")).text


def test_a_students_page_shows_the_failed_check_its_hint_and_the_comment(ana):
    send(ana, MISTAKE, comment="See lecture 3")
    page = ana.get(page_of("s1")).text
    for text in ("Solves any system", "Solving undoes the multiplication", "See lecture 3"):
        assert text in page


def test_marking_from_a_students_page_leads_back_there(ana, out):
    address = re.search(r'aria-label="Mark Solve it" href="(.*?)"', ana.get(page_of("s2")).text)[1]
    address = address.replace("&amp;", "&")
    assert "Back to Blake" in ana.get(address).text
    alone = send(ana, address, "take_out", alone=handle("s2")).location
    refused = send(ana, alone, score="99")
    assert (refused.status_code, "Back to Blake" in refused.text) == (400, True)
    assert send(ana, alone, score="2", comment="Fine").location == f"{page_of('s2')}#q-solve"
    assert [row["solve"] for row in grades(out).values()][:3] == ["0.5", "2", "0.5"]


def test_hidden_names_leave_lateness_and_causes_and_reach_the_report(ana, book):
    set_quiz(book, late=LATE)
    notes = ("Chose fin day.ipynb over dayf_88_hw.ipynb.", "Avery’s copy, from fd88, is alike.")
    hand_in(
        book, "fd88", make_run(), "Finléy Day", Submission("fin day.ipynb", time=AFTER, notes=notes)
    )
    cause = "No notebook was handed in, only Finley.pdf."
    hand_in(book, "s7", None, "Gray", Submission("x", problem="unreadable", cause=cause))
    toggle_names(ana)
    report = f"/a/quiz/report?student={handle('fd88')}"
    for address in ("/a/quiz/students", "/a/quiz/students?find=Finley", page_of("fd88"), report):
        page = ana.get(address).text
        assert not re.search("Finl|Day|fin day|dayf|fd88|Avery", page), address
        assert "1 day late" in page or "find" in address
    for address in ("/a/quiz/students", "/a/quiz/doubts", page_of("s7")):
        assert "No notebook was handed in, only […]." in ana.get(address).text
    assert handle("s1") in ana.get(f"/a/quiz/students?find={handle('s1')[:6]}").text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("/a/quiz/students?find=Avery&only=late", "/a/quiz/students?only=late"),
        ("/a/quiz/undo", "/a/quiz/"),
        ("/a/quiz/names", "/a/quiz/"),
        ("//elsewhere.example/", "/a/quiz/"),
    ],
)
def test_hiding_names_returns_to_a_page_that_opens_and_names_nobody(ana, before, after):
    assert toggle_names(ana, f"http://localhost{before}").location == after


@pytest.mark.parametrize("number", ["9" * 30, "-" + "9" * 30, "9" * 5000, "1e9", "²"])
def test_no_number_in_a_link_breaks_a_page(ana, number):
    for address in ("change?change=", "students?page=", "gallery?question=plot&figure="):
        assert ana.get(f"/a/quiz/{address}{number}").status_code in (200, 404)
    assert ana.post("/a/quiz/undo", data=csrf(ana) | {"change": number}).status_code == 404
    assert ana.post(MISTAKE, data=form(ana, MISTAKE) | {"number": number}).status_code == 303


def test_colour_codes_and_backticks_are_not_shown_raw(ana, book):
    red = "\x1b[0;31mred\x1b[0m"
    failure = replace(MULTIPLIED, message=red, staff=red, example=Counterexample(red, red, red))
    run = make_run(failure, outputs=[Output("stdout", red)])
    cell = CellResult(5, "code", "1", error=CellError("E", red, 1), notes=("`%time` was skipped.",))
    hand_in(book, "s6", replace(run, cells=(*run.cells, cell), notes=("`x` is set twice.",)))
    report = f"/a/quiz/report?student={handle('s6')}"
    for address in (page_of("s6"), report, group_of("s6", "solve"), "/a/quiz/students"):
        assert not re.search(r"\x1b|\[0;31m|`", ana.get(address).text), address


@pytest.mark.parametrize(
    ("hint", "title"),
    [
        ("You used the `b` of part 1. Look again.", "Other b: You used the b of part 1"),
        ("You solved for $A^\\top b$ instead.", "Other b: You solved for …"),
        ("Too " + "long " * 30, "Other b: Too " + "long " * 17 + "…"),
    ],
)
def test_a_mistake_is_titled_by_more_than_its_id(hint, title):
    quiz = replace(QUIZ, hints={"solve": {"other_b": hint}})
    assert GroupKey(GroupedBy.MISTAKE, "other_b", "", "Other b").title(quiz, "solve") == title


@pytest.mark.parametrize(
    "source",
    [
        "x = 1 # SOLUTION",
        "### BEGIN SOLUTION\nx = 1\n### END SOLUTION",
        "x = 1  # solution no prompt",
    ],
)
def test_a_solution_is_shown_without_its_markers(source):
    assert list(solution_parts(Question("q", "Q", 1, solution=source))) == [(True, "x = 1")]
