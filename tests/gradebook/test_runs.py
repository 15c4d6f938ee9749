from autograder.gradebook import people, runs, stored_answers
from autograder.gradebook.assignments import Fingerprint
from autograder.model.records import Failure, FailureKind, Run, Status
from autograder.model.students import Student, Submission
from tests.classroom import MULTIPLIED, asked, hand_in, make_run, quiz_book, set_quiz  # noqa: F401


def test_a_run_comes_back_whole_and_equal_figures_are_kept_once(book):
    run = make_run(MULTIPLIED)
    hand_in(book, "a", run)
    hand_in(book, "b", make_run())
    assert runs.load(book, runs.summaries(book, "quiz")["a"][0]) == run
    assert book.execute("SELECT count(*) FROM figures").fetchone() == (1,)


def test_pending_is_what_is_ungraded_held_or_graded_with_other_checks(book):
    done = hand_in(book, "done", make_run())
    fresh = hand_in(book, "fresh")
    held = hand_in(book, "held", Run(Status.HELD))
    hand_in(book, "broken", submission=Submission("x", problem=Status.UNREADABLE))
    people.enrol(book, "quiz", Student("missing"), None)
    people.enrol(book, "quiz", Student("partner"), fresh)
    assert runs.pending(book, "quiz") == [fresh, held]
    set_quiz(book, "second")
    assert runs.pending(book, "quiz") == [done, fresh, held]
    set_quiz(book, "first")
    runs.save(book, held, Fingerprint("first"), make_run(), {"solve": 2, "plot": 1})
    assert runs.pending(book, "quiz") == [fresh]


def test_without_an_answer_only_equal_failures_share_a_group(book):
    for student, got in (("a", "Got 1"), ("b", "Got 1"), ("c", "Got 2")):
        hand_in(book, student, make_run(Failure("A hidden test failed.", staff=got), code=""))
    a, b, c = (
        row.answer.group for row in stored_answers.of_class(book, "quiz", asked(book, "solve"))
    )
    assert a == b != c


def test_failed_answers_group_by_mistake_then_cause_then_equivalence(book):
    hand_in(book, "right", make_run())
    hand_in(book, "known", make_run(Failure("", mistake="sign", caused_by="plot")))
    hand_in(book, "caused", make_run(Failure("", caused_by="plot")))
    hand_in(
        book,
        "raised",
        make_run(
            Failure("", mistake="raised:TypeError", caused_by="plot", kind=FailureKind.RAISED)
        ),
    )
    hand_in(book, "other", make_run(Failure(""), code="x = 3"))
    assert {
        row.student: row.answer.group.id
        for row in stored_answers.of_class(book, "quiz", asked(book, "solve"))
    } == {
        "right": "passed",
        "known": "mistake:sign",
        "caused": "cause:plot",
        "raised": "cause:plot",
        "other": "same:x=3",
    }
