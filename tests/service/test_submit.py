"""One submission at a time, on real workers."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from autograder.gradebook.database import open_gradebook
from autograder.model.errors import WrongCall
from autograder.model.records import Status, Why
from autograder.notebooks.writer import to_file
from autograder.reports.publish import publish
from autograder.service.submit import GradingService
from tests.tiny import (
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


@pytest.mark.parametrize(
    ("person", "work"), [("a", {}), ("a", {"../tiny.ipynb": b"{}"}), (" ", {"tiny.ipynb": b"{}"})]
)
def test_a_wrong_call_stores_nothing(service, person, work):
    with pytest.raises(WrongCall):
        service.submit(person, "tiny", work)
    assert not grades(service.out)
