"""One submission at a time, on real workers."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from autograder.gradebook.database import open_gradebook
from autograder.model.errors import WrongCall
from autograder.model.records import Status, Why
from autograder.model.students import Student
from autograder.notebooks.writer import to_file
from autograder.reports.publish import publish
from autograder.service.grade_class import Batch, grade_class
from autograder.service.open_assignment import OpenAssignment
from autograder.service.submit import GradingService
from tests.tiny import (
    ANSWERS,
    HIDDEN,
    MASTER,
    RIGHT,
    VALUE,
    autograder,
    grades,
    hand_in,
    make_course,
    notebook,
)

AUTOMATIC = MASTER[:-6]


def files(*cells):
    return {"tiny.ipynb": to_file(notebook(*cells))}


def published(out):
    return {path: path.read_bytes() for path in (out / "tiny").rglob("*.*") if path.name != ".seal"}


@pytest.fixture(name="service")
def running(tmp_path):
    with GradingService(make_course(tmp_path, AUTOMATIC), tmp_path / "grading", jobs=1) as service:
        yield service


def test_threads_submit_at_once_and_the_files_are_what_a_whole_publish_writes(service):
    def total(number):
        work = files(*RIGHT, f"# {number}") if number % 2 else files(VALUE, f"# {number}")
        return service.submit(f"s{number}", "tiny", work).graded.result(120).total

    assert list(ThreadPoolExecutor(4).map(total, range(4))) == [1, 4, 1, 4]
    assert [row["total"] for row in grades(service.out).values()] == ["1", "4", "1", "4"]
    one_by_one = published(service.out)
    shutil.rmtree(service.out / "tiny")
    with open_gradebook(service.out) as book:
        publish(book, service.out, "tiny")
    assert published(service.out) == one_by_one


def test_the_latest_gradable_upload_counts_and_grade_agrees(service, tmp_path):
    (tmp_path / "roster.csv").write_text("Username,Name,Email\nann,Ann Lee,al@example.edu\n")
    hand_in(tmp_path / "in", **{"Ann Lee": [VALUE]})
    autograder(tmp_path, "grade", "tiny", "in", "--roster", "roster.csv", "--jobs", 1)

    def submit(work):
        receipt = service.submit("al@example.edu", "tiny", work)
        assert receipt.student == "Ann Lee"
        return receipt.graded.result(120)

    assert [submit(work).total for work in (files(*RIGHT), files("1"), files(*RIGHT))] == [4, 0, 4]
    broken = submit({"tiny.ipynb": b"{"})
    assert (broken.total, [d.why for d in broken.doubts]) == (4, [Why.WHICH_WORK])
    before = grades(service.out)
    assert "(0 run" in autograder(tmp_path, "grade", "tiny", "in").stdout
    assert grades(service.out) == before


def test_work_that_was_not_graded_before_closing_is_graded_after_a_restart(service):
    receipt = service.submit("a", "tiny", files("import time; time.sleep(1)", *RIGHT))
    service.close()
    assert receipt.graded.exception(60)
    assert grades(service.out)["a"]["status"] == Status.HELD
    with GradingService(service.course, service.out, jobs=1) as again:
        same = again.submit("a", "tiny", files("import time; time.sleep(1)", *RIGHT))
        assert (same.submission, same.graded.result(120).total) == (receipt.submission, 4)


def test_checks_that_another_command_changed_are_followed(service, tmp_path):
    service.load("tiny")
    looser = HIDDEN.replace("close_to(solution.x)", "close_to(solution.x, atol=50)")
    make_course(tmp_path, AUTOMATIC, hidden=looser)
    autograder(tmp_path, "grade", "tiny")
    assert service.submit("a", "tiny", files("x = 43")).graded.result(120).total == 1


def test_hints_that_another_command_changed_are_followed(service, tmp_path):
    service.load("tiny")
    make_course(tmp_path, AUTOMATIC, answers=ANSWERS.replace("by itself", "by its twin"))
    grade_class(Batch(tmp_path, "tiny", [], service.out))
    service.submit("a", "tiny", files("def double(n):\n    return n**2")).graded.result(120)
    assert "by its twin" in (service.out / "tiny/feedback/a.html").read_text("utf-8")


def test_two_assignments_share_one_worker_and_keep_their_own_checks(service, tmp_path):
    for path in [*tmp_path.glob("*/tiny/*.*")]:
        twin = path.parent.with_name("twin") / path.name.replace("tiny", "twin")
        twin.parent.mkdir(exist_ok=True)
        text = path.read_text("utf-8").replace("x = 42", "x = 7").replace("Tiny", "Twin")
        twin.write_text(text, "utf-8")
    receipts = [
        service.submit(f"s{x}", name, files(f"x = {x}", *RIGHT[1:]))
        for x in (42, 7)
        for name in ("tiny", "twin")
    ]
    assert [each.graded.result(120).total for each in receipts] == [4, 3, 3, 4]
    assert [row["total"] for row in grades(service.out, "twin").values()] == ["3", "4"]


def test_a_receipt_waits_for_the_later_attempt_that_took_its_place(service):
    first = service.submit("a", "tiny", files(VALUE))
    second = service.submit("a", "tiny", files("import time; time.sleep(0.5)", *RIGHT))
    assert [each.graded.result(120).total for each in (first, second)] == [4, 4]


def test_grade_passes_over_work_that_an_upload_has_just_replaced(service, tmp_path, monkeypatch):
    service.load("tiny")
    take_in = OpenAssignment.take_in

    def then_upload(*arguments):
        pending = take_in(*arguments)
        service.submit("a", "tiny", files(*RIGHT)).graded.result(120)
        return pending

    monkeypatch.setattr(OpenAssignment, "take_in", then_upload)
    grade_class(Batch(tmp_path, "tiny", [hand_in(tmp_path / "in", a=[VALUE])], service.out, jobs=1))
    assert grades(service.out)["a"]["total"] == "4"


def test_a_namesake_does_not_become_the_listed_student_at_the_next_load(service, tmp_path):
    (roster := tmp_path / "roster.csv").write_text("Username,Name\nann,Ann Lee\n")
    grade_class(Batch(tmp_path, "tiny", [], service.out, roster))
    service.submit(Student("x9", "Ann Lee"), "tiny", files(VALUE)).graded.result(120)
    before = grades(service.out)
    service.load("tiny")
    assert grades(service.out) == before
    assert service.submit("ann", "tiny", files(*RIGHT)).student == "ann"


def test_an_id_in_another_letter_case_is_the_same_student(service, tmp_path):
    (roster := tmp_path / "roster.csv").write_text("Username,Email\nann,Al@example.edu\n")
    grade_class(Batch(tmp_path, "tiny", [], service.out, roster))
    for person in ("ANN", "al@example.edu", Student("7", ids={"email": "AL@example.edu"})):
        assert service.submit(person, "tiny", {"tiny.ipynb": b"{"}).student == "ann"


def test_canvas_work_that_comes_after_an_upload_is_the_latest(service, tmp_path):
    service.submit("40117", "tiny", files(VALUE)).graded.result(120)
    download = hand_in(tmp_path / "in", leeann_40117_5550001_tiny=RIGHT)
    grade_class(Batch(tmp_path, "tiny", [download], service.out, jobs=1))
    assert grades(service.out)["40117"]["total"] == "4"
    assert service.submit("40117", "tiny", files(*RIGHT[:2])).graded.result(120).total == 3


@pytest.mark.parametrize(
    ("person", "work"), [("a", {}), ("a", {"../tiny.ipynb": b"{}"}), (" ", {"tiny.ipynb": b"{}"})]
)
def test_a_wrong_call_stores_nothing(service, person, work):
    with pytest.raises(WrongCall):
        service.submit(person, "tiny", work)
    assert not grades(service.out)
