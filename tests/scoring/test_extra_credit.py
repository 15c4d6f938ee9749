import json
from datetime import datetime

import pytest
from msgspec.structs import replace

from autograder.formats.otter.gradescope_results import results_json
from autograder.gradebook import assignments, people
from autograder.lms import grade_export
from autograder.model.records import Why
from autograder.model.students import Student, Submission
from autograder.scoring import ledger
from tests.classroom import (
    MULTIPLIED,
    QUIZ,
    give,
    hand_in,
    make_run,
    quiz_book,  # noqa: F401
    set_quiz,
)
from tests.scoring.test_standings import standing


def extra(book, *ids, **fields):
    questions = tuple(replace(q, extra_credit=q.id in ids) for q in QUIZ.questions)
    set_quiz(book, questions=questions, **fields)


def test_only_a_blank_answer_needs_no_mark(book):
    extra(book, "why")
    hand_in(book, "a", make_run(written=""))
    assert (standing(book).total, standing(book).possible, standing(book).final) == (3, 3, True)
    give(book, "a", "why", score=1)
    assert standing(book).total == 4
    hand_in(book, "a", make_run())
    assert standing(book).flagged == ("why",)


@pytest.mark.parametrize(
    ("ids", "config", "failure", "expected"),
    [
        (["why"], {}, None, (6, 3)),
        (["why"], {"points_possible": 30}, None, (60, 30)),
        (["plot"], {"score_threshold": 0.9}, MULTIPLIED, (5, 5)),
        (["plot"], {"score_threshold": 0.95}, MULTIPLIED, (0, 5)),
        (["solve", "plot", "why"], {"points_possible": 30}, None, (6, 0)),
    ],
)
def test_scaling_and_thresholds(book, ids, config, failure, expected):
    extra(book, *ids, otter_config=config)
    hand_in(book, "a", run := make_run(failure))
    assert standing(book).total is None
    give(book, "a", "why", score=3)
    now = standing(book)
    assert (now.total, now.possible) == expected
    quiz = assignments.load(book, "quiz")
    results = results_json(quiz, run, {}, "", scores=now.scores, total=now.total, penalty=0)
    assert json.loads(results)["score"] == now.total


@pytest.mark.parametrize(("percent", "total"), [(10, 5.7), (100, 0)])
def test_lateness_takes_a_share_of_what_is_possible(book, percent, total):
    late = {"due": "2026-12-01 23:59", "timezone": "UTC", "percent_per_day": percent}
    extra(book, "why", late=late)
    hand_in(book, "a", make_run(), submission=Submission("a.ipynb", time=datetime(2026, 12, 2, 12)))
    give(book, "a", "why", score=3)
    assert standing(book).total == total


@pytest.mark.parametrize("ids", [["solve"], ["solve", "plot", "why"]])
def test_exported_extra_credit_does_not_fall_by_itself(book, ids):
    extra(book, *ids)
    hand_in(book, "a", make_run())
    give(book, "a", "why", score=3)
    ledger.note_sent(book, "quiz", [standing(book)])
    hand_in(book, "a", make_run(MULTIPLIED))
    assert (standing(book).total, [d.why for d in standing(book).doubts]) == (6, [Why.FELL])


def test_moodle_gets_no_grade_that_it_would_skip(book, tmp_path):
    extra(book, "plot")
    work = hand_in(book, "a", make_run())
    people.enrol(book, "quiz", Student("a", "Ann Aa", {"moodle": "7"}, draft=False), work)
    give(book, "a", "why", score=3)

    def fill(most, scale):
        sheet = tmp_path / "sheet.csv"
        sheet.write_text(
            f"Identifier,Full name,Grade,Maximum Grade\nParticipant 7,Ann Aa,,{most}\n"
        )
        template = grade_export.Template(sheet, scale)
        return grade_export.fill_template("moodle", QUIZ, [standing(book)], template, None)

    afresh = grade_export.write_new("moodle", "Quiz", [standing(book)])
    for result in (afresh, fill(5, None), fill(100, True)):
        assert not result.sent and "Raise the assignment's maximum" in result.unplaced[0][1]
    assert b"Ann Aa,6" in fill(6, False).content
    give(book, "a", "why", score=2.004)  # a worksheet gives its maximum to two decimals
    assert b"Ann Aa,5," in fill(5, None).content
