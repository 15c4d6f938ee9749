import pytest
from msgspec.structs import replace

from autograder.gradebook import assignments, changes, marks
from autograder.model.records import RubricItem
from tests.classroom import (
    QUIZ,
    RUBRIC,
    give,
    hand_in,
    make_run,
    quiz_book,  # noqa: F401
    set_quiz,
)


def undo(book, number, author):
    made, edit = changes.load(book, "quiz", number)
    changes.apply(book, QUIZ, edit.reversed(), author, "", undoes=made)


def score(book):
    return marks.of_question(book, "quiz", "why")["a"].score


def test_changes_undo_in_reverse_order_and_never_over_later_work(book):
    hand_in(book, "a", make_run())
    give(book, "a", "why", score=1)
    give(book, "a", "why", author="bo", score=2)
    with pytest.raises(changes.Conflict, match="bo has changed"):
        undo(book, 1, "ana")
    undo(book, 2, "bo")
    assert score(book) == 1
    assert changes.last_to_undo(book, QUIZ, "bo") is None
    with pytest.raises(changes.Conflict, match="ana has changed"):
        undo(book, 2, "bo")
    undo(book, 1, "ana")
    assert score(book) is None
    undo(book, 4, "ana")
    assert score(book) == 1
    assert [c.undone_by for c in changes.history(book, "quiz")] == [None, 5, None, 3, 4]


def test_an_item_in_use_cannot_be_undone_away(book):
    hand_in(book, "a", make_run())
    longer = (*RUBRIC, RubricItem("Extra", 1))
    changes.apply(book, QUIZ, changes.Edit("why", "Added", rubric=(RUBRIC, longer)), "ana", "")
    give(book, "a", "why", items=(3,))
    with pytest.raises(changes.Conflict, match="not in the rubric"):
        undo(book, 1, "ana")
    assert marks.rubrics(book, QUIZ)["why"] == longer


def test_reordering_the_masters_rubric_does_not_move_marks_to_other_items(book):
    hand_in(book, "a", make_run())
    give(book, "a", "why", items=(0,))
    set_quiz(book, questions=(replace(QUIZ.questions[2], rubric=RUBRIC[::-1]),))
    assert marks.rubrics(book, assignments.load(book, "quiz"))["why"] == RUBRIC
