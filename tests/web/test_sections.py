"""Staff pages under a chosen section, and one extension for a section or a group."""

import html
import re
from datetime import datetime

import pytest
from msgspec.structs import replace

from autograder.gradebook import changes, decisions, marks, people, regrade_requests
from autograder.gradebook.database import open_gradebook
from autograder.gradebook.decisions import Kind
from autograder.intake import course_roster
from autograder.model.students import Student, Submission
from autograder.reports.publish import publish
from autograder.scoring.review_keys import handle
from tests.classroom import QUIZ, give, grades, hand_in, make_run, set_quiz
from tests.web.client import MISTAKE, as_shown, csrf, form, group_of, send, undo

SECTIONS = {"s1": "Mon", "s2": "Mon; Tue", "s3": "Tue", "s4": "", "s5": "=<b>&Wed"}
NAMES = ("Avery", "Blake", "Casey", "Devon", "Emery")
LATE = {"due": "2026-03-02", "timezone": "UTC", "percent_per_day": 10}


def place(book, student, **fields):
    entry = people.entry(book, "quiz", student)
    people.enrol(book, "quiz", replace(entry.student, **fields), entry.submission_id)


@pytest.fixture(autouse=True)
def in_sections(book, out):
    for student, section in SECTIONS.items():
        place(book, student, section=section)
    publish(book, out, "quiz")


def named(page):
    return [name for name in NAMES if name in page.text]


def comments(book):
    return {s: mark.comment for s, mark in marks.of_question(book, "quiz", "solve").items()}


@pytest.mark.parametrize(
    ("section", "names"),
    [
        ("Mon", ["Avery", "Blake"]),
        ("Tue", ["Blake", "Casey"]),
        ("-", ["Devon"]),
        ("=<b>&Wed", ["Emery"]),
        ("Mo", []),
        ("", list(NAMES)),
    ],
)
def test_lists_and_counts_are_of_the_section(ana, book, section, names):
    for student in SECTIONS:
        regrade_requests.ask(book, QUIZ, student, "solve", "Why?")

    def get(page):
        return ana.get(f"/a/quiz/{page}", query_string={"section": section})

    for page in ("students", "regrades", "extensions"):
        assert named(get(page)) == names, page
        assert "<b>&Wed" not in get(page).text
    assert f"All {len(names)}<" in get("students").text
    assert f"{len(names)} waiting" in get("regrades").text
    if names:
        assert f"{len(names)} of {len(names)} student" in get("").text
        assert f'"pill">{len(names)} student' in get("doubts").text


def test_every_link_and_form_keeps_the_section(ana):
    for page in ("/a/quiz/?", "/a/quiz/students?", "/a/quiz/question?question=why&"):
        text = ana.get(f"{page}section=Mon").text
        targets = re.findall(r'(?:href|action)="(/a/.*?)"', text)
        assert targets and all("section=Mon" in target for target in targets)
    assert "does not narrow this page" in ana.get("/a/quiz/release?section=Mon").text


def test_a_mark_reaches_only_those_shown_and_is_offered_to_the_rest(ana, bo, book):
    page = ana.get(f"{MISTAKE}&section=Mon")
    assert named(page) == ["Avery", "Blake"]
    assert "only these 2 students" in page.text and "1 more in this group" in page.text
    address, fields = as_shown(ana, f"{MISTAKE}&section=Mon")
    assert "section=Mon" in ana.post(address, data=fields | {"comment": "Look"}).location
    assert comments(book) == {"s1": "Look", "s2": "Look"}
    assert "Nothing left here" in ana.get("/a/quiz/question?question=solve&section=Mon").text
    assert "1 new" in ana.get("/a/quiz/question?question=solve").text
    place(book, "s2", section="Mon")
    address, fields = as_shown(bo, f"{MISTAKE}&section=Tue")
    assert bo.post(address, data=fields).status_code == 303
    assert comments(book) == dict.fromkeys(["s1", "s2", "s3"], "Look")


def test_a_form_is_refused_once_the_section_has_other_students(ana, book):
    address, fields = as_shown(ana, f"{MISTAKE}&section=Mon")
    assert ana.post(MISTAKE, data=fields).status_code == 409
    place(book, "s3", section="Mon")
    assert ana.post(address, data=fields).status_code == 409
    assert not comments(book)


def test_one_who_is_put_back_gets_the_mark_that_the_group_has_elsewhere(ana, book):
    place(book, "s2", section="Mon")
    send(ana, f"{MISTAKE}&section=Mon", comment="Look")
    send(ana, MISTAKE, "take_out", alone=handle("s3"))
    send(ana, group_of("s3", "solve") + "&section=Tue", "put_back")
    assert comments(book)["s3"] == "Look"


def test_a_group_outside_the_section_leads_somewhere(ana):
    assert "section" not in ana.get(group_of("s4", "solve") + "&section=Mon").location
    assert ana.get(f"{MISTAKE}&section=-").location == "/a/quiz/question?question=solve&section=-"


def test_history_lists_what_touched_the_section(ana):
    send(ana, MISTAKE, comment="For three")
    send(ana, group_of("s4", "solve"), comment="For one")
    send(ana, "/a/quiz/release", "release")
    page = ana.get("/a/quiz/history?section=Mon").text.split("<main")[1]
    assert "For three" in page and "1 in other sections" in page and "Released" in page
    assert "For one" not in page


def test_a_verdict_cannot_reach_another_section(ana, book):
    hand_in(book, "s6", submission=Submission("b", problem="unreadable", cause="Empty."))
    boxes = re.findall(r'name="doubt" value="(\w+)"', ana.get("/a/quiz/doubts").text)
    fields = csrf(ana) | {"action": "verdict", "verdict": "withhold", "doubt": boxes}
    assert ana.post("/a/quiz/doubts?section=Mon", data=fields).status_code == 409
    assert ana.post("/a/quiz/doubts?section=-", data=fields).status_code == 303


def test_grades_csv_follows_a_move_and_holds_no_formula(book, out):
    place(book, "s1", section="Tue")
    publish(book, out, "quiz")
    found = [row["section"] for row in grades(out).values()]
    assert found == ["Tue", "Mon; Tue", "Tue", "", "'=<b>&Wed"]


def test_people_go_by_the_latest_roster(served):
    with open_gradebook(served.out) as book:
        course_roster.give_to_course(book, [Student("s1", section="A"), Student("s2", section="B")])
    boss = served.client("instructor")
    assert named(boss.get("/people?section=A")) == ["Avery"]
    assert named(boss.get("/people?section=-")) == ["Casey"]
    assert 'id="sections"' not in served.client("s1").get("/?section=A", follow_redirects=True).text


def extension_for(client, title):
    page = client.get("/a/quiz/extensions").text
    party = re.search(rf'value="(\w+)">{title} \(', page)[1]
    return f"/a/quiz/extensions/shared?for={party}"


def proposed(client, address, until):
    page = send(client, address, "extend", until=until).text
    seen = re.search(r'name="seen" value="(\w+)"', page)[1]
    fields = {"until": until, "seen": seen, "action": "save", "reason": "Snow"}
    return page, form(client, address, "extend") | fields


def test_a_section_gets_one_extension_that_shortens_none_and_has_one_undo(ana, book, out):
    set_quiz(book, late=LATE | {"extensions": {"s2": 5}})
    hand_in(book, "s6", make_run(), "Fin", Submission("a.ipynb", time=datetime(2026, 3, 5, 12)))
    place(book, "s6", section="Mon")
    give(book, "s6", "why", score=3)
    address, history = extension_for(ana, "Mon"), changes.history(book, "quiz")
    page, fields = proposed(ana, address, "2 days")
    assert (
        "4.2 / 6 to <b>5.4 / 6</b>" in page and "that long already" in page and "Save for 2" in page
    )
    assert changes.history(book, "quiz") == history
    assert ana.post(address, data=fields | {"reason": ""}).status_code == 400
    assert ana.post(address, data=fields | {"until": "3 days"}).status_code == 409
    assert ana.post(address, data=fields).status_code == 303
    assert decisions.load(book, "quiz", Kind.EXTENSION) == {"s1": "2 days", "s6": "2 days"}
    assert grades(out)["s6"]["total"] == "5.4"
    made, *earlier = changes.history(book, "quiz")
    assert earlier == history and undo(ana, made.id).status_code == 303
    assert not decisions.load(book, "quiz", Kind.EXTENSION) and grades(out)["s6"]["total"] == "4.2"


def test_a_groups_extension_is_refused_if_its_members_changed_or_it_is_unreadable(ana, book):
    set_quiz(book, late=LATE)
    place(book, "s1", group="Red Team")
    address = extension_for(ana, "Red Team")
    refused = send(ana, address, "extend", until="soon")
    assert refused.status_code == 400 and "soon" in html.unescape(refused.text)
    _, fields = proposed(ana, address, "2026-03-09")
    place(book, "s4", group="red team")
    assert ana.post(address, data=fields).status_code == 409
    assert ana.post(address, data=proposed(ana, address, "2026-03-09")[1]).status_code == 303
    assert set(decisions.load(book, "quiz", Kind.EXTENSION)) == {"s1", "s4"}
