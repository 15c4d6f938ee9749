"""A change scores only the students whom it concerns, and leaves no file stale."""

import random

from autograder.gradebook import assignments, changes, found_questions, marks, people
from autograder.model.records import RubricItem
from autograder.model.students import Student
from autograder.reports.publish import SEAL, Publication, publish
from autograder.scoring import ledger, scorer
from autograder.service.editing import publish_edit
from tests.classroom import (
    MULTIPLIED,
    give,
    grades,
    hand_in,
    make_run,
    quiz_book,  # noqa: F401
    report,
    set_quiz,
)


def contents(out):
    return {path: path.read_bytes() for path in (out / "quiz").rglob("*.*") if path.name != SEAL}


def test_a_mark_scores_one_student(book, tmp_path, monkeypatch):
    for student in "abc":
        hand_in(book, student, make_run())
    publish(book, tmp_path, "quiz")
    scored, decide = set(), scorer.finality.decide

    def watched(standing, evidence):
        scored.add(standing.entry.student.id)
        return decide(standing, evidence)

    monkeypatch.setattr(scorer.finality, "decide", watched)
    edit = changes.Edit("why", "", {"b": (marks.UNMARKED, marks.Mark(None, None, "Fine", (1,)))})
    ledger.make_edit(book, assignments.load(book, "quiz"), edit, "ana", "Marking")
    assert publish_edit(book, tmp_path, "quiz", edit)
    assert scored == {"b"}
    assert (grades(tmp_path)["b"]["total"], "Fine" in report(tmp_path, "b")) == ("5", True)


def test_after_any_change_the_joined_files_are_those_of_a_whole_publish(book, tmp_path):
    chance = random.Random(1)

    def graded():
        return chance.choice([s for s in scorer.standings(book, "quiz") if s.scores])

    def rubric():
        items = tuple(RubricItem("Item", chance.randint(0, 3)) for _ in range(3))
        marks.store_rubric(book, "quiz", "why", items)

    def found():
        found_questions.note(book, "quiz", "extra", "More?", None)
        found_questions.set_points(book, "quiz", "extra", chance.choice([None, 0, 2]))

    steps = [
        lambda: hand_in(book, chance.choice("AbcB"), make_run(chance.choice([None, MULTIPLIED]))),
        lambda: hand_in(book, chance.choice("bc")),
        lambda: people.enrol(book, "quiz", Student("d", str(chance.random())), None),
        lambda: people.withdraw(book, "quiz", chance.choice("bcd")),
        lambda: give(book, graded().entry.student.id, "why", items=(chance.randrange(3),)),
        lambda: ledger.note_sent(book, "quiz", [graded()]),
        lambda: set_quiz(book, title=str(chance.random())),
        rubric,
        found,
    ]
    hand_in(book, "a", make_run())
    give(book, "a", "why", items=(0,))
    for step in chance.sample(steps * 6, 54):
        step()
        assert Publication.of_changes(book, tmp_path, "quiz", []).write()
        joined = contents(tmp_path)
        publish(book, tmp_path, "quiz")
        assert contents(tmp_path) == joined
