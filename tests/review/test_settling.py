"""Each doubt keeps a grade from being final until staff settle it."""

import re

import pytest
from msgspec.structs import replace

from autograder import scoring
from autograder.gradebook import found_questions
from autograder.records import Doubt, QuestionResult, Why
from autograder.scoring import ledger
from tests.classroom import MULTIPLIED, QUIZ, give, grades, hand_in, make_run, report, set_quiz
from tests.review.client import csrf, group_of, send, settle, undo

DOUBTS = "/a/quiz/doubts"


@pytest.fixture
def out(book, tmp_path):
    hand_in(book, "a", make_run())
    give(book, "a", "why", items=(0, 1))
    return tmp_path


def state(book, student="a"):
    (standing,) = scoring.standings(book, "quiz", [student])
    return standing.total, standing.final


def exported(book):
    ledger.note_sent(book, "quiz", scoring.standings(book, "quiz"))


def test_a_settlement_can_be_undone_and_does_not_cover_later_work(ana, book, out):
    def doubtful(code):
        return replace(make_run(code=code), doubts=(Doubt(Why.PASSED_OVER, "It needs tqdm."),))

    hand_in(book, "a", doubtful("x = 1"))
    assert state(book) == (6, False)
    assert "It needs tqdm." in ana.get(DOUBTS).text
    settle(ana, "withhold")
    assert (state(book), grades(out)["a"]["not_final"]) == ((6, False), "withheld")
    undo(ana, 2)
    assert grades(out)["a"]["not_final"] == "passed_over"
    assert "Every grade is final" not in (out / "quiz/index.html").read_text("utf-8")
    settle(ana, "accept")
    assert state(book) == (6, True)
    assert "Every grade is final" in (out / "quiz/index.html").read_text("utf-8")
    hand_in(book, "a", doubtful("x = 2"))
    assert state(book) == (6, False)


def test_a_verdict_on_a_score_that_has_moved_is_refused(ana, book):
    hand_in(book, "a", replace(make_run(), doubts=(Doubt(Why.DRAFT, "A draft."),)))
    box = re.search(r'name="doubt" value="(\w+)"', ana.get(DOUBTS).text)[1]
    give(book, "a", "why", score=0)
    fields = csrf(ana) | {"action": "verdict", "verdict": "accept", "doubt": box}
    assert ana.post(DOUBTS, data=fields).status_code == 409


@pytest.mark.parametrize(("verdict", "total"), [("accept", 4.5), ("keep", 6)])
def test_an_exported_grade_falls_only_when_staff_accept_it(ana, book, out, verdict, total):
    exported(book)
    hand_in(book, "a", make_run(MULTIPLIED))
    assert state(book) == (6, False)
    send(ana, group_of("a", "solve"), comment="A comment accepts nothing")
    assert state(book) == (6, False)
    assert "earlier grade of 6 stands" in report(out, "a")
    settle(ana, verdict)
    assert state(book) == (total, True)


def test_a_ta_who_marks_an_exported_grade_down_accepts_that_and_no_more(ana, book):
    exported(book)
    send(ana, group_of("a", "why"), item="1")
    assert state(book) == (5, True)
    undo(ana, 2)
    set_quiz(book, questions=(*QUIZ.questions[:2], replace(QUIZ.questions[2], points=2.5)))
    assert state(book) == (5.5, True)  # all that there now is
    hand_in(book, "a", make_run(MULTIPLIED))
    assert state(book) == (5.5, False)


@pytest.mark.parametrize(
    ("choice", "after"), [({"to": "new"}, (6, True)), ({"drop": 1}, (None, 0))]
)
def test_the_marks_of_a_question_that_is_gone_are_moved_or_dropped(ana, book, choice, after):
    set_quiz(book, questions=(*QUIZ.questions[:2], replace(QUIZ.questions[2], id="new", rubric=())))
    run = make_run()
    hand_in(
        book, "a", replace(run, questions=(*run.questions[:2], replace(run.questions[2], id="new")))
    )
    seen = re.search(r'"seen" value="(\w+)"', ana.get(DOUBTS).text)[1]
    fields = csrf(ana) | {"action": "move", "question": "why", "seen": seen} | choice
    assert ana.post(DOUBTS, data=fields).status_code == 303
    assert (state(book), "question that is gone" in ana.get("/a/quiz/doubts?").text) == (
        after,
        False,
    )
    undo(ana, 2)
    assert Why.STRANDED in [doubt.why for doubt in scoring.standings(book, "quiz")[0].doubts]


def test_staff_give_a_found_question_its_points_and_then_mark_it(ana, book, out):
    run = make_run()
    essay = QuestionResult("written_essay", answer="At length.")
    hand_in(book, "b", replace(run, questions=(*run.questions, essay)))
    give(book, "b", "why", score=3)
    found_questions.note(book, "quiz", essay.id, "**Essay**", "b")
    assert (state(book, "a"), state(book, "b")) == ((6, True), (None, False))
    found_questions.note(book, "quiz", essay.id, "**Essay**", None)
    assert state(book, "a") == (None, False)
    ana.post(DOUBTS, data=csrf(ana) | {"action": "points", "question": essay.id, "points": "9"})
    assert "At length." in ana.get(group_of("b", essay.id)).text
    send(ana, group_of("b", essay.id), score="8")
    send(ana, group_of("a", essay.id), item="none")
    assert (state(book, "a"), state(book, "b")) == ((6, True), (14, True))
    assert grades(out)["a"]["possible"] == "15"
    assert "Essay" in report(out, "a")
