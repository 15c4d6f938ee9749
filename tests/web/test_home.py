import re

from msgspec.structs import replace

from autograder.gradebook import assignments, people, regrade_requests, shares
from autograder.gradebook.assignments import Fingerprint
from autograder.model.students import Student, Submission
from tests import tiny
from tests.classroom import QUIZ, hand_in
from tests.service.inbox import totals, until, work
from tests.web.client import send
from tests.web.served import token
from tests.web.test_shares import share


def words(response):
    assert response.status_code == 200
    return " ".join(re.sub("<.*?>", " ", response.text).split())


def add_empty(book):
    assignments.save(book, replace(QUIZ, name="empty"), Fingerprint("first", "tools"))


def test_home_tells_each_person_what_needs_them(ana, bo, book):
    add_empty(book)
    people.enrol(book, "quiz", Student("s6", "Finley"), None)
    hand_in(book, "s7", submission=Submission("x", problem="unreadable", cause="It is a PDF."))
    regrade_requests.ask(book, QUIZ, "s1", "solve", "Please look again.")
    page = words(ana.get("/"))
    assert "6 handed in 1 not handed in 0 late 0 final" in page
    assert "Mark 4 groups of written answers Settle 1 grade in doubt Answer 1 regrade" in page
    assert "Nobody has handed in yet." in page
    share(ana, "question", {"why": "bo"})
    assert "Mark 4 groups of your share" in words(bo.get("/"))
    assert "Mark 4" not in words(ana.get("/"))


def test_every_page_works_before_anyone_has_handed_in(ana, book):
    add_empty(book)
    send(ana, "/a/empty/shares", "question", evenly="yes", among=["ana", "bo"])
    assert len(shares.load(book, "empty").markers) == 3
    for page in ("", "students", "shares", "doubts", "history", "scores", "regrades", "next"):
        assert ana.get(f"/a/empty/{page}", follow_redirects=True).status_code == 200
    for page in ("question", "gallery", "next"):
        assert ana.get(f"/a/empty/{page}?question=why", follow_redirects=True).status_code == 200


def test_the_servers_home_follows_an_upload_and_a_broken_course(served):
    ana = served.client("ana")
    until(lambda: "0 handed in" in (page := words(ana.get("/"))) or "Nobody has" in page)
    served.course.receive(served.accounts["s1"], "tiny", work(*tiny.RIGHT))
    totals(served.out, {"s1": "4"})
    until(lambda: re.search("The queue is empty.* 1 handed in", words(ana.get("/"))))
    assert "Share by question" not in words(ana.get("/a/tiny/shares"))
    assert ana.post("/a/tiny/shares", data=token(ana) | {"by": "question"}).status_code == 403
    (served.root / "otter_config.json").write_text("{")
    until(lambda: re.search("Problems with the course.*otter_config", words(ana.get("/"))), 60)
