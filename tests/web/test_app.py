import re
import time
from html import unescape

import pytest

from autograder.gradebook import (
    assignments,
    changes,
    people,
    regrade_requests,
    stored_answers,
    term,
)
from autograder.model.answer_groups import PASSED
from autograder.model.students import Sighting, Student, Submission
from autograder.scoring.review_keys import handle
from autograder.service.similarity.listing import compare_class
from autograder.web import groups, report_writer
from autograder.web.access import STAFF, allow
from tests.classroom import MULTIPLIED, QUIZ, asked, grades, hand_in, make_run, report
from tests.web.client import BLANK, MISTAKE, form, send, signed_in

# The address, field and first option of a form that only chooses where to go.
FIRST_CHOICE = re.compile(
    r'method="get" action="(/a/[^"?]*)"(?:(?!</form>).)*?<select name="(\w+)".*?value="(\w+)"', re.S
)


def crawl(client):
    """Every address that links lead to, with its response."""
    found, waiting = {}, ["/a/quiz/"]
    while waiting:
        address = waiting.pop()
        if address not in found:
            found[address] = response = client.get(address, follow_redirects=True)
            if response.mimetype == "text/html":
                waiting += map(
                    unescape, re.findall(r'href="(/(?:a/|figure/|term)[^"#]*)', response.text)
                )
                waiting += map("{0[0]}?{0[1]}={0[2]}".format, FIRST_CHOICE.findall(response.text))
    return found


def sizes(book, question="solve"):
    return [len(group.members) for group in groups.of_question(book, "quiz", asked(book, question))]


def test_every_page_works_signed_in_and_gives_nothing_otherwise(app, ana, book):
    for student in ("s7", "s8"):
        hand_in(book, student, make_run(written="Its residual is a shadow that we settle for."))
    compare_class(app.extensions["report_writer"].out, "quiz")
    term.save_budget(book, 2)
    for code in ("x = first", "x = second"):
        seen = Submission("s9.ipynb", sightings=(Sighting(code, code),))
        hand_in(book, "s9", make_run(code=code), submission=seen)
    hand_in(book, "s0", make_run())
    assert (
        send(ana, f"/a/quiz/drop?student={handle('s0')}", "drop", reason="Left").status_code == 303
    )
    regrade_requests.ask(book, QUIZ, "s1", "solve", "Please look again.")
    people.enrol(book, "quiz", Student("s6", "Finley", section="A"), None)
    send(ana, MISTAKE, comment="Noted")
    found, stranger = crawl(ana), signed_in(app, "wrong-é")
    routes = app.url_map.bind("localhost")
    reached = {routes.match(address.split("?")[0])[0] for address in found}
    readable = {rule.endpoint for rule in app.url_map.iter_rules() if "GET" in rule.methods}
    assert readable - reached == {"sign_in.by_link", "static", "shared_style", "home.home"}
    for address, response in found.items():
        assert response.status_code == 200, address
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    refusal = stranger.get("/").text
    for address in [*found, "/gradebook.sqlite", "/quiz/grades.csv"]:
        for response in (stranger.get(address), stranger.post(address)):
            assert (response.status_code, response.text) == (401, refusal)
    assert "Avery" not in refusal
    assert stranger.get("/static/../app.py").status_code == 404


def test_a_new_route_needs_a_sign_in_and_a_form_of_ours(app):
    app.add_url_rule("/new", "new", allow(*STAFF)(lambda: ""), methods=["GET", "POST", "DELETE"])
    app.add_url_rule("/unmarked", "unmarked", lambda: "")
    assert app.test_client().get("/new").status_code == 401
    ana = signed_in(app, "token-a")
    assert [each("/new").status_code for each in (ana.get, ana.post, ana.delete)] == [200, 403, 403]
    assert ana.get("/unmarked").status_code == 403


def test_a_form_saves_hours_later_but_not_as_another_ta(ana, monkeypatch):
    fields, later = form(ana, MISTAKE) | {"comment": "Noted"}, time.time() + 30 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    ana.get("/sign-in?token=token-a")
    assert ana.post(MISTAKE, data=fields).status_code == 303
    fields = form(ana, MISTAKE) | {"comment": "Again"}
    ana.get("/sign-in?token=token-b")
    assert ana.post(MISTAKE, data=fields).status_code == 403


def test_another_host_name_or_a_form_from_elsewhere_is_refused(app, ana, book):
    for address in ("/sign-in?token=token-a", "/a/quiz/students"):
        assert ana.get(address, headers={"Host": "other.test"}).status_code == 400
    others = form(signed_in(app, "token-b"), MISTAKE)["csrf"]
    for csrf in ("", others):
        assert send(ana, MISTAKE, comment="x", csrf=csrf).status_code == 403
    assert not changes.history(book, "quiz")


@pytest.mark.parametrize("score", ["2.01", "-1", "nan", "inf", "one"])
def test_a_score_out_of_range_is_refused_and_the_comment_kept(ana, book, score):
    response = send(ana, MISTAKE, score=score, comment="Typed with care")
    assert response.status_code == 400
    assert "from 0 to 2" in response.text
    assert "Typed with care" in response.text
    assert not changes.history(book, "quiz")


def test_an_override_needs_a_reason_and_an_empty_form_gives_nobody_zero(ana, book, out):
    assert send(ana, MISTAKE, score="1").status_code == 400
    assert send(ana, BLANK).status_code == 400
    assert send(ana, MISTAKE, score="1,5", reason="Unclear task").status_code == 303
    (change,) = changes.history(book, "quiz")
    assert (change.author, change.reason, change.students) == ("ana", "Unclear task", 3)
    assert [row["solve"] for row in grades(out).values()] == ["1.5", "1.5", "1.5", "0.5", "2"]
    assert "Unclear task" not in report(out, "s1")


def test_taking_out_drops_the_groups_mark_and_putting_back_restores_it(ana, book, out):
    send(ana, MISTAKE, score="1", comment="Shared")
    alone = send(ana, MISTAKE, "take_out", alone=handle("s1")).location
    assert sizes(book) == [2, 1, 1, 1]
    assert "Shared" not in report(out, "s1")
    send(ana, MISTAKE, score="2", comment="Revised")
    assert [grades(out)[s]["solve"] for s in ("s1", "s2")] == ["0.5", "2"]
    send(ana, alone, "put_back")
    assert sizes(book) == [3, 1, 1]
    assert "Revised" in report(out, "s1")


def test_equivalent_answers_can_leave_together(ana, book, out):
    apart = send(ana, MISTAKE, "take_out", variant=handle("s2")).location
    send(ana, apart, comment="For two")
    assert ["For two" in report(out, s) for s in ("s1", "s2", "s3")] == [True, True, False]


def test_a_late_arrival_reopens_the_group_and_is_not_marked_unseen(ana, book):
    send(ana, MISTAKE, comment="Shared")
    opened = form(ana, MISTAKE)
    hand_in(book, "s6", make_run(MULTIPLIED))
    assert ana.post(MISTAKE, data=opened | {"comment": "Again"}).status_code == 409
    assert "1 new" in ana.get(MISTAKE).text


def test_the_overview_agrees_with_each_questions_groups(ana, book):
    send(ana, MISTAKE, comment="Shared")
    send(ana, MISTAKE, "take_out", variant=handle("s3"))
    send(ana, BLANK, item="none")
    send(ana, "/a/quiz/group?question=plot&group=passed", comment="Neat")
    hand_in(book, "s1", make_run(code="x = inv(A) @ b"))
    for row in groups.progress(book, assignments.load(book, "quiz")):
        found = groups.of_question(book, "quiz", asked(book, row.question.id))
        assert row.left == {group.key for group in found if group.left}
        assert row.answers == sum(len(g.members) for g in found if g.key.home != PASSED)
        assert row.flagged == sum(group.flagged for group in found) == (row.question.id == "solve")


def test_changing_an_items_points_reaches_everyone_who_has_it(ana, out):
    send(ana, BLANK, item=["0"])
    stale = form(ana, BLANK, "rubric")
    rubric = {"text": ["First", "Second", "Third", ""], "points": ["0.5", "2", "0", ""]}
    assert send(ana, BLANK, "rubric", **rubric | {"points": ["4", "2", "0"]}).status_code == 400
    assert send(ana, BLANK, "rubric", **rubric).status_code == 303
    assert [row["why"] for row in grades(out).values()] == ["", "", "", "0.5", "0.5"]
    assert "+0.5" in report(out, "s5")
    assert ana.post(BLANK, data=stale | rubric).status_code == 409


def test_two_tas_are_sent_to_different_answers(app, ana):
    start = "/a/quiz/next?question=why"
    first = ana.get(start, follow_redirects=True).request.url
    bo = signed_in(app, "token-b")
    assert bo.get(start, follow_redirects=True).request.url != first
    assert "ana is here" in bo.get(first).text


def test_hidden_names_appear_in_no_page_or_link(ana, book):
    own = Submission("Finley.ipynb", notes=("Graded Finley.ipynb.",))
    hand_in(book, "finley7", make_run(MULTIPLIED), "Finley", own)
    send(ana, MISTAKE, comment="Noted")
    ana.post("/a/quiz/names", data=form(ana, MISTAKE))
    for address, response in crawl(ana).items():
        assert b"finley" not in address.encode() + response.data.lower()


def test_a_large_change_is_finished_in_the_background(app, ana, out, monkeypatch):
    monkeypatch.setattr(report_writer, "WHILE_YOU_WAIT", 2)
    send(ana, MISTAKE, score="1", comment="Shared")
    assert grades(out)["s1"]["solve"] == "1"
    app.extensions["report_writer"].finish()
    assert "Shared" in report(out, "s1")


def test_a_report_that_cannot_be_written_is_said_so_and_the_mark_kept(ana, book, out):
    (out / "quiz/grades.csv").mkdir(parents=True)
    response = ana.get(send(ana, MISTAKE, comment="Shared").location)
    assert "could not be written" in response.text
    assert len(changes.history(book, "quiz")) == 1


def test_a_gradebook_that_cannot_be_written_hands_the_comment_back(ana, book):
    book.execute("DROP TABLE rubrics")
    book.execute("CREATE VIEW rubrics AS SELECT '' assignment, '' question, '' items")
    response = send(ana, BLANK, item="0", comment="Typed with care")
    assert (response.status_code, "Typed with care" in response.text) == (503, True)
    assert not changes.history(book, "quiz")


def test_equal_figures_share_a_tile(ana, book):
    (digest,) = stored_answers.of_class(book, "quiz", asked(book, "plot"))[0].answer.figures
    page = ana.get("/a/quiz/gallery?question=plot").text
    assert page.count(f'src="/figure/{digest}"') == 1
    assert "and 4 more" in page
