from msgspec.structs import replace

from autograder.gradebook import assignments
from autograder.model.records import Failure, FailureKind
from autograder.web import groups
from tests.classroom import MULTIPLIED, QUIZ, asked, give, hand_in, make_run, set_quiz


def scoring_nothing(run):
    solve, *others = run.questions
    first, second = solve.checks
    checks = (replace(first, outcome="failed", failure=second.failure), second)
    return replace(run, questions=(replace(solve, checks=checks), *others))


def test_unlike_failures_get_groups_and_titles_of_their_own(book):
    def raised(message):
        typed = {"mistake": "raised:KeyError", "kind": FailureKind.RAISED, "exception": "KeyError"}
        return make_run(Failure(f"`f` raised `KeyError: {message}`.", **typed))

    handed_in = [raised(1), raised(2.5), raised("'x'"), scoring_nothing(raised(1))]
    handed_in += [make_run(Failure("No."), code=code) for code in ("x = 1", "x = 2")]
    handed_in += [make_run(MULTIPLIED), scoring_nothing(make_run(MULTIPLIED))]
    for student, run in zip("abcdefgh", handed_in, strict=True):
        hand_in(book, student, run)
    found = {
        g.title(QUIZ, QUIZ.questions[0]): g
        for g in groups.of_question(book, "quiz", asked(book, "solve"))
    }
    assert {title: len(group.members) for title, group in found.items()} == {
        "Raised KeyError 1": 2,
        "Raised KeyError 2": 1,
        "Raised KeyError 3": 1,
        "Unrecognised mistake 1": 1,
        "Unrecognised mistake 2": 1,
        "Multiplied": 2,
    }
    assert found["Multiplied"].scores == [0, 0.5]


def test_blank_extra_credit_is_nothing_to_do(book):
    set_quiz(book, questions=tuple(replace(q, extra_credit=True) for q in QUIZ.questions))
    hand_in(book, "a", make_run(written=""))

    def left():
        row = groups.progress(book, assignments.load(book, "quiz"))[-1]
        found = groups.of_question(book, "quiz", row.question)
        return len(row.left), sum(group.left for group in found)

    assert left() == (0, 0)
    hand_in(book, "b", make_run())
    assert left() == (1, 1)
    give(book, "b", "why", score=1)
    assert left() == (0, 0)
    hand_in(book, "b", make_run(written=""))  # the mark is now for an answer that is gone
    assert left() == (1, 1)
