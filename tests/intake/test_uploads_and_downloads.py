"""One student's work, from both the course server and an LMS that gives no times."""

from datetime import UTC, datetime

import pytest

from autograder.gradebook import assignments, people
from autograder.gradebook.database import open_gradebook
from autograder.intake.take_in import take_in
from autograder.intake.uploads import take_upload
from autograder.model.records import Assignment, Why
from autograder.notebooks.writer import to_file
from tests import tiny

QUIZ, ARRIVED = Assignment("quiz", "Quiz", ()), datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture
def book(tmp_path):
    with open_gradebook(tmp_path / "out", create=True) as book:
        assignments.save(book, QUIZ, assignments.Fingerprint("checks", "tools"))
        yield book


def upload(book, code, student="4011"):
    take_upload(book, QUIZ, [], student, {"quiz.ipynb": to_file(tiny.notebook(code))}, ARRIVED)


def doubts(book):
    (entry,) = people.entries(book, "quiz")
    return [doubt.why for doubt in entry.student.doubts]


@pytest.mark.parametrize("student", ["4011", "a1"])
@pytest.mark.parametrize(("code", "wanted"), [("x = 1", []), ("x = 2", [Why.WHICH_WORK])])
def test_other_work_in_a_later_download_is_in_doubt(book, tmp_path, student, code, wanted):
    (roster := tmp_path / "roster.csv").write_text('Student,ID,SIS User ID\n"Lee, Ann",4011,a1\n')
    upload(book, "x = 1", student)
    take_in(book, QUIZ, [], [tiny.hand_in(tmp_path / "in", leeann_4011_77_quiz=[code])], roster)
    assert doubts(book) == wanted
    upload(book, "x = 3")
    assert doubts(book) == []


def test_a_late_copy_in_the_lms_leaves_the_receipts_time(book, tmp_path):
    upload(book, "x = 1")
    download = tiny.hand_in(tmp_path / "in", leeann_LATE_4011_77_quiz=["x = 1"])
    take_in(book, QUIZ, [], [download], None)
    (entry,) = people.entries(book, "quiz")
    assert (entry.submission.time, entry.submission.late) == (ARRIVED, None)


def test_the_handouts_own_files_get_no_note(book):
    files = dict.fromkeys((".grader.json", "autograder/selfcheck/display.html", "my.pdf"), b"1")
    files["quiz.ipynb"] = to_file(tiny.notebook("x = 1"))
    entry, _ = take_upload(book, QUIZ, [], "ann", files, ARRIVED)
    assert entry.submission.notes == ("Not used: my.pdf.",)


def test_a_blank_upload_after_answers_is_in_doubt(book):
    for code, wanted in ("", []), ("# to do", []), ("x = 1", []), ("", [Why.WHICH_WORK]):
        upload(book, code)
        assert doubts(book) == wanted
