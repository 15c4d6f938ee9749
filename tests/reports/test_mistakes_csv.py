import csv

from msgspec.structs import replace

from autograder.gradebook import marks, stored_answers
from autograder.model.records import Failure, FaultyLine, Repair
from autograder.reports.publish import publish
from autograder.scoring.review_keys import handle
from autograder.web import groups
from tests.classroom import MULTIPLIED, QUIZ, asked, give, grades, hand_in, make_run
from tests.web.client import app_for, group_of, send, signed_in

FIX = '@cache\ndef solve(A, b):\n    return inverse(A, "é,") @ b  # CORRECTED'
CODE = '@cache\ndef solve(A, b):\n    return inverse(A, "é,") * b'


def repaired(code=CODE, fix=FIX):
    run = make_run(Failure("No.", cell=9), code)
    repair = Repair((FaultyLine(2, 3, "operator", "Look at an operator."),), fix, "times")
    solve = replace(run.questions[0], repair=repair, behaviour="1f", symptom="solve() gives 0")
    return replace(run, questions=(solve, *run.questions[1:]))


def rows(out):
    with (out / "quiz" / "mistakes.csv").open(encoding="utf-8", newline="") as sheet:
        return list(csv.DictReader(sheet))


def test_a_row_for_each_failed_answer(book, tmp_path):
    for student, run in {"=a": repaired(), "b": make_run(MULTIPLIED), "c": make_run()}.items():
        hand_in(book, student, run)
    hand_in(book, "ungraded")
    publish(book, tmp_path, "quiz")
    first, second = rows(tmp_path)
    assert list(second.items()) == [
        *[("student", "b"), ("question", "solve"), ("group", "mistake:multiplied")],
        *[("mistake", "multiplied"), ("cell", "2"), ("line", "1"), ("fix", "")],
    ]
    assert [first[key] for key in ("student", "mistake", "cell", "line")] == [
        *("'=a", "operator", "2", "3")
    ]
    assert first["fix"] == f"#\n{FIX}"  # no formula, and still a program
    assert (tmp_path / "quiz" / "mistakes.csv").stat().st_mode & 0o077 == 0
    holders = [f for f in (tmp_path / "quiz").rglob("*.*") if b"CORRECTED" in f.read_bytes()]
    assert [file.name for file in holders] == ["mistakes.csv"]


def test_it_follows_review_and_resubmissions(book, tmp_path):
    hand_in(book, "a", repaired())
    hand_in(book, "b", repaired())
    publish(book, tmp_path, "quiz")
    assert len({row["group"] for row in rows(tmp_path)}) == 1
    send(
        signed_in(app_for(tmp_path), "token-a"),
        group_of("a", "solve"),
        "take_out",
        alone=handle("a"),
    )
    in_review = {group.key.id for group in groups.of_question(book, "quiz", asked(book, "solve"))}
    assert {row["group"] for row in rows(tmp_path)} == in_review
    assert len(in_review) == 2
    hand_in(book, "a", make_run())
    publish(book, tmp_path, "quiz")
    assert [row["student"] for row in rows(tmp_path)] == ["b"]


def test_review_shows_the_fix_as_text(book, tmp_path):
    hand_in(book, "a", repaired("x = a<b\ny = 1", "x = a<i\ny = 1"))
    page = signed_in(app_for(tmp_path), "token-a").get(group_of("a", "solve")).text
    assert '"removed">x = a&lt;b</span><span class="added">x = a&lt;i</span>' in page


def test_marks_from_earlier_groups_stay_with_their_students(book, tmp_path):
    """Format 1 recorded no group, and a regrade may replace one that was recorded."""
    for student in "abc":
        hand_in(book, student, make_run(Failure("No."), CODE))
    old = stored_answers.of_class(book, "quiz", asked(book, "solve"))[0].answer.group.id
    give(book, "a", "solve", score=1)
    give(book, "b", "solve", score=1.5, given_to=old)
    publish(book, tmp_path, "quiz")
    before = grades(tmp_path)
    for student in "abc":
        hand_in(book, student, repaired())
    publish(book, tmp_path, "quiz")
    assert grades(tmp_path) == before
    found = {
        g.members[0].student: g for g in groups.of_question(book, "quiz", asked(book, "solve"))
    }
    assert {s: (g.mark.score, g.left) for s, g in found.items()} == {
        "a": (1, 0),
        "b": (1.5, 0),
        "c": (None, 1),
    }
    assert found["c"].offered == marks.UNMARKED


def test_the_fix_makes_the_group_where_no_behaviour_is_known(book):
    for student, code in {"a": CODE, "b": "x = A * b"}.items():
        run = repaired(code)
        solve = replace(run.questions[0], behaviour="")
        hand_in(book, student, replace(run, questions=(solve, *run.questions[1:])))
    [group] = groups.of_question(book, "quiz", asked(book, "solve"))
    assert group.title(QUIZ, QUIZ.questions[0]) == "Same fix: operator"
