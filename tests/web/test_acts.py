import re
import time
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from autograder.gradebook import accounts, assignments, changes, decisions, people, regrade_requests
from autograder.gradebook.accounts import Role
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.decisions import Kind
from autograder.model.errors import Problem
from autograder.model.records import Schedule
from autograder.model.students import Student, Submission
from autograder.model.upload import UploadsClosed
from autograder.notebooks.writer import to_file
from autograder.scoring import schedule
from autograder.scoring.review_keys import handle
from autograder.web.app import create_app
from autograder.web.keyrings import CourseKeyring
from autograder.web.report_writer import ReportWriter
from tests.classroom import QUIZ, give, grades, hand_in, make_run, report, set_quiz
from tests.tiny import RIGHT, notebook
from tests.web.client import MISTAKE, form, send, signed_in, undo

LATE = {"due": "2026-03-02", "timezone": "UTC", "percent_per_day": 10}
RELEASE, REQUEST = "/a/quiz/release", "/a/quiz/regrade?request=1"


def extension_of(student):
    return f"/a/quiz/extensions?student={handle(student)}"


def last_change(book):
    return changes.history(book, "quiz")[0].id


def released(book):
    return schedule.is_released(book, QUIZ, datetime.now(UTC))


def ask(book, text="Why <script>alert(1)</script>?", question="solve"):
    return regrade_requests.ask(book, QUIZ, "s1", question, text)


def test_release_says_what_is_open_and_can_be_taken_back_and_undone(ana, bo, book):
    set_quiz(book, late=LATE | {"extensions": {"s2": "2100-01-01"}})
    give(book, "s1", "why", score=1)
    page, stale = ana.get(RELEASE).text, form(bo, RELEASE, "release")
    assert "4 grades are not final" in page and "Blake</a>, until Fri 2100-01-01" in page
    assert send(ana, RELEASE, "release").status_code == 303 and released(book)
    assert bo.post(RELEASE, data=stale).status_code == 409
    assert send(ana, RELEASE, "release").status_code == 303 and not released(book)
    assert "Took the grades back" in ana.get(f"/a/quiz/change?change={last_change(book)}").text
    assert undo(ana, last_change(book)).status_code == 303 and released(book)


def test_an_extension_moves_the_penalty_at_once_even_after_release(ana, book, out):
    set_quiz(book, late=LATE | {"extensions": {"s6": 1}})
    hand_in(book, "s6", make_run(), "Fin", Submission("a.ipynb", time=datetime(2026, 3, 5, 12)))
    give(book, "s6", "why", score=3)
    send(ana, RELEASE, "release")

    def outcome():
        return grades(out)["s6"]["total"], grades(out)["s6"]["not_final"]

    assert outcome() == ("4.8", "")
    send(ana, extension_of("s6"), "extend", until="2 days")
    assert outcome() == ("5.4", "")
    send(ana, extension_of("s6"), "extend", until="5 March 2026")
    assert outcome() == ("6", "") and "Extension until 2026-03-05" in report(out, "s6")
    assert "2 days" in ana.get(f"/a/quiz/change?change={last_change(book)}").text
    undo(ana, last_change(book))
    assert outcome() == ("5.4", "")
    ana.post(
        extension_of("s6"), data=form(ana, extension_of("s6"), "extend") | {"action": "remove"}
    )
    assert outcome() == ("4.8", "")


def test_one_who_handed_in_nothing_gets_an_extension(ana, bo, book):
    set_quiz(book, late=LATE)
    people.enrol(book, "quiz", Student("s6"), None)
    accounts.add(book, Role.STUDENT, "Gale", "", Student("s7", "Gale", {"id": "s7"}))
    stale = form(bo, extension_of("s6"), "extend")
    for student in ("s6", "s7"):
        assert send(ana, extension_of(student), "extend", until="36 hours").status_code == 303
    assert bo.post(extension_of("s6"), data=stale | {"until": "1"}).status_code == 409
    assert decisions.load(book, "quiz", Kind.EXTENSION) == {"s6": "36 hours", "s7": "36 hours"}


@pytest.mark.parametrize("typed", ["", "soon", "03/04/2026", "2026-03-01", "-2", "9" * 500])
def test_a_bad_extension_is_refused(ana, book, typed):
    set_quiz(book, late=LATE)
    assert send(ana, extension_of("s1"), "extend", until=typed).status_code == 400
    assert not changes.history(book, "quiz")


def test_a_ta_cannot_undo_a_release(ana, book, out):
    send(ana, RELEASE, "release")
    key = accounts.new_key(book, accounts.add(book, Role.TA, "tam"))
    ta = signed_in(create_app(ReportWriter(out), CourseKeyring(out)), key)
    assert undo(ta, last_change(book)).status_code == 403 and released(book)


def test_an_answer_changes_one_score_and_only_the_first_of_two_counts(ana, bo, book, out):
    ask(book)
    page, stale = ana.get(REQUEST).text, form(bo, REQUEST, "answer")
    assert "Solves any system" in page and "Now 0.5 of 2" in page
    for text in (page, ana.get("/a/quiz/regrades").text):
        assert "&lt;script&gt;alert" in text and "<script>alert" not in text
    assert send(ana, REQUEST, "answer", answer="Yes.", score="3").status_code == 400
    assert send(ana, REQUEST, "answer", answer="Yes.", score="1,5").status_code == 303
    second = bo.post(REQUEST, data=stale | {"answer": "My own words", "score": "0"})
    assert second.status_code == 409 and "My own words" in second.text
    send(bo, MISTAKE, score="1", comment="Half.")
    assert [grades(out)[s]["solve"] for s in ("s1", "s2")] == ["1.5", "1"]
    assert regrade_requests.of_student(book, "quiz", "s1")[0][-3:-1] == ("Yes.", "ana")


def test_undoing_an_answer_reopens_the_request_unless_another_is_open(ana, book, out):
    ask(book)
    send(ana, REQUEST, "answer", answer="Yes.", score="2")
    assert undo(ana, last_change(book)).status_code == 303
    assert grades(out)["s1"]["solve"] == "0.5" and regrade_requests.waiting(book, "quiz")
    send(ana, REQUEST, "answer", answer="No.")
    ask(book)
    assert undo(ana, last_change(book)).status_code == 409


def test_requests_have_limits(ana, book):
    for text, question in [(" ", "solve"), ("x" * 2001, "solve"), ("Why?", "nothing")]:
        with pytest.raises(Problem):
            ask(book, text, question)
    for _ in range(3):
        asked = ask(book)
        with pytest.raises(Problem, match="still waiting"):
            ask(book)
        send(ana, f"/a/quiz/regrade?request={asked.id}", "answer", answer="No.")
    with pytest.raises(Problem, match="3 times"):
        ask(book)
    assert ana.get(f"/a/quiz/regrade?request={10**30}").status_code == 404


def test_a_release_closes_uploads_except_for_one_whose_extension_runs(served):
    instructor, files = served.client("instructor"), {"tiny.ipynb": to_file(notebook(*RIGHT))}
    address, deadline = f"/a/tiny/extensions?student={handle('s2')}", time.monotonic() + 60
    while instructor.get(address).status_code == 404 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert served.client("ana").get(address).status_code == 403
    assert send(instructor, address, "extend", until="2100-01-01 12:00 +01:00").status_code == 303
    assert send(instructor, "/a/tiny/release", "release").status_code == 303
    with pytest.raises(UploadsClosed):
        served.course.receive(served.accounts["s1"], "tiny", files)
    assert served.course.receive(served.accounts["s2"], "tiny", files).id


def test_release_names_the_open_assignments_whose_checks_it_gives_away(ana, book):
    def add(name, questions=QUIZ.questions, **fields):
        other = replace(QUIZ, name=name, title=name.title(), questions=questions, **fields)
        assignments.save(book, other, Fingerprint("first"))

    past = Schedule(release=datetime(2026, 3, 3, tzinfo=UTC))
    add("lab", QUIZ.questions[:1])
    add("same_ids", tuple(replace(each, solution="other") for each in QUIZ.questions))
    add("over", schedule=past)
    add("extended", schedule=past, late=LATE | {"extensions": {"s2": "2100-01-01"}})
    people.enrol(book, "extended", Student("s2"), None)
    named = re.findall(r">(\w+)</a> shares (\d+) question", ana.get(RELEASE).text)
    assert named == [("Extended", str(len(QUIZ.questions))), ("Lab", "1")]
