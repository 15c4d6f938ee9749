from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from autograder.formats.otter.scaling import scaled
from autograder.gradebook import runs
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.marks import Mark
from autograder.model.points import number
from autograder.model.records import Question, RubricItem, Status
from autograder.model.students import Submission
from autograder.scoring import scorer
from tests.classroom import (
    MULTIPLIED,
    QUIZ,
    give,
    hand_in,
    make_run,
    quiz_book,  # noqa: F401
    set_quiz,
)


def standing(book):
    (only,) = scorer.standings(book, "quiz")
    assert [only] == scorer.standings(book, "quiz", [only.entry.student.id])
    return only


def test_the_total_waits_for_written_answers_and_zero_is_a_mark(book):
    hand_in(book, "a", make_run(MULTIPLIED))
    before = standing(book)
    assert (before.auto, before.auto_possible, before.total, before.possible) == (1.5, 3, None, 6)
    assert before.scores == {"solve": 0.5, "plot": 1, "why": None}
    give(book, "a", "why", items=())
    assert (standing(book).scores["why"], standing(book).total) == (0, 1.5)


def test_a_human_score_counts_and_the_machines_is_kept_apart(book):
    hand_in(book, "a", make_run(MULTIPLIED))
    give(book, "a", "why", items=(0, 1))
    give(book, "a", "solve", score=2)
    found = standing(book)
    assert (found.scores["solve"], found.auto, found.total) == (2, 1.5, 6)
    assert found.notes == ("Score set by staff: solve.",)


def test_a_mark_survives_a_regrade_and_is_flagged_only_if_its_answer_changed(book):
    submission = hand_in(book, "a", make_run(MULTIPLIED))
    give(book, "a", "why", items=(1,))
    give(book, "a", "solve", score=1)
    set_quiz(book, "second")
    assert (standing(book).status, standing(book).scores) == (Status.HELD, {})
    runs.save(
        book, submission, Fingerprint("second"), make_run(MULTIPLIED), {"solve": 0.5, "plot": 1}
    )
    assert (standing(book).total, standing(book).flagged) == (4, ())
    runs.save(book, submission, Fingerprint("second"), make_run(), {"solve": 2, "plot": 1})
    assert standing(book).flagged == ("solve",)
    hand_in(book, "a", make_run(MULTIPLIED, written="Rewritten."), fingerprint="second")
    assert (standing(book).total, standing(book).flagged) == (4, ("why",))


def test_a_submission_that_waits_is_held_with_a_note(book):
    hand_in(book, "a")
    found = standing(book)
    assert (found.status, found.auto, found.notes) == ("held", None, (scorer.NOT_GRADED_YET,))


def test_the_late_penalty_is_taken_from_the_total_alone(book):
    set_quiz(book, late={"due": "2026-03-02", "timezone": "UTC", "percent_per_day": 10})
    hand_in(book, "a", make_run(), submission=Submission("a", time=datetime(2026, 3, 4, 9)))
    give(book, "a", "why", score=3)
    found = standing(book)
    assert (found.auto, found.penalty, found.total) == (3, 1.2, 4.8)
    assert "2 days late" in found.remarks[0]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"points_possible": 100}, (50, 50, 80, 100)),
        ({"score_threshold": 0.8}, (3, 3, 6, 6)),
        ({"score_threshold": 0.81}, (3, 3, 0, 6)),
        ({"score_threshold": 0.5, "points_possible": 10}, (5, 5, 10, 10)),
    ],
)
def test_otters_scaling_covers_the_whole_assignment(book, config, expected):
    set_quiz(book, otter_config=config)
    hand_in(book, "a", make_run())
    give(book, "a", "why", score=1.8)
    found = standing(book)
    assert (found.auto, found.auto_possible, found.total, found.possible) == expected


def test_with_no_written_question_the_threshold_decides_the_automatic_score():
    legacy = replace(QUIZ, questions=QUIZ.questions[:2], otter_config={"score_threshold": 0.5})
    assert [scaled(legacy, earned, auto_only=True) for earned in (1, 1.5)] == [0, 3]


@settings(derandomize=True)
@given(st.lists(st.floats(-3, 3), max_size=5), st.sets(st.integers(0, 5)))
def test_a_rubric_never_gives_a_score_out_of_range(points, ticked):
    rubric = tuple(RubricItem("item", each) for each in points)
    question = Question("q", "Q", 3, manual=True)
    assert 0 <= scorer.human_score(question, rubric, Mark(items=tuple(ticked))) <= 3


def test_numbers_are_spelt_without_noise():
    spelt = [number(x) for x in (None, 0, -0.0, 100, 0.1 + 0.2, 1 / 3)]
    assert spelt == ["", "0", "0", "100", "0.3", "0.33333"]
