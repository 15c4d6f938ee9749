"""Uploads and edits that must neither stop the queue nor move a grade."""

import io
import shutil
import time
import zipfile
from datetime import UTC, datetime

import pytest

from autograder.model import upload as refusals
from autograder.model.limits import MB
from autograder.service import served_course
from autograder.service.served_course import ServedCourse
from tests import tiny
from tests.service.inbox import configure, enrol, outcomes, result, totals, until, work

pytestmark = tiny.needs_landlock
PASSED = {"double": ["passed"]}
HIDDEN = "solutions/tiny/test_tiny_hidden.py"


@pytest.fixture
def root(tmp_path):
    return tiny.make_course(tmp_path / "course", cell_seconds=20, call_seconds=10, disk_mb=50)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return {"work.zip": packed.getvalue()}


def test_an_upload_that_is_slow_to_read_holds_up_no_classmate(root, out):
    bob, ann = enrol(out, "bob", "ann")
    cells = [f"b{n}=0\n" + "a=1\n" * 20_000 for n in range(40)]
    with ServedCourse(root, out, jobs=1) as course:
        result(course, course.receive(ann, "tiny", work("x = 1")))
        heavy = course.receive(bob, "tiny", zipped(work(*cells)))
        assert outcomes(result(course, course.receive(ann, "tiny", work(*tiny.RIGHT)))) == PASSED
        assert course.upload(heavy.id).submission is None


def test_a_large_zip_is_graded_and_what_it_holds_counts_as_stored(root, out, monkeypatch):
    monkeypatch.setattr(served_course, "MAX_STORED_BYTES", 9 * MB)
    (ann,) = enrol(out, "ann")
    files = work("assert len(open('big.txt').read()) > 9e6", *tiny.RIGHT)
    with ServedCourse(root, out, jobs=1) as course:
        run = result(course, course.receive(ann, "tiny", zipped(files | {"big.txt": "a" * 9 * MB})))
        assert (outcomes(run), run.cells) == (PASSED, ())
        with pytest.raises(refusals.TooLarge):
            course.receive(ann, "tiny", files)


def test_checks_that_hang_stop_neither_a_restart_nor_the_next_edit(root, out):
    (ann,) = enrol(out, "ann")
    ServedCourse(root, out, jobs=1).close()
    (root / HIDDEN).write_text(f"{tiny.HIDDEN}\nimport time; time.sleep(100)")
    began = time.monotonic()
    with ServedCourse(root, out, jobs=1) as course:
        assert outcomes(result(course, course.receive(ann, "tiny", work(*tiny.RIGHT)))) == PASSED
        (root / HIDDEN).write_text(tiny.HIDDEN)
        configure(root, max_attempts=5)
        until(lambda: course.assignments()["tiny"].schedule.max_attempts)
    assert time.monotonic() - began < 100


def test_uploads_are_taken_while_the_course_is_being_replaced(root, out):
    (ann,) = enrol(out, "ann")
    with ServedCourse(root, out, jobs=1) as course:
        shutil.rmtree(root / "solutions")
        until(lambda: course.problems() or not course.assignments())
        assert outcomes(result(course, course.receive(ann, "tiny", work(*tiny.RIGHT)))) == PASSED


def test_a_first_start_on_broken_checks_leaves_the_grades_of_grade(root, out, tmp_path):
    tiny.autograder(
        root, "grade", "tiny", tiny.hand_in(tmp_path / "in", ann=tiny.RIGHT), "--out", out
    )
    (root / HIDDEN).write_text("def broken(:")
    with ServedCourse(root, out, jobs=1) as course:
        until(lambda: "test_tiny_hidden.py" in " ".join(course.problems()))
        assert (course.queue().ungraded, list(course.assignments())) == (0, ["tiny"])


def test_after_release_only_grade_takes_up_an_edit_to_the_checks(root, out):
    (ann,) = enrol(out, "ann")
    lenient = tiny.HIDDEN.replace("expect(nb.x).close_to(solution.x)", "assert nb.x")
    with ServedCourse(root, out, jobs=1) as course:
        course.receive(ann, "tiny", work("x = 41", *tiny.RIGHT[1:]))
        totals(out, {"ann": "3"})
        configure(root, release=f"{datetime.now(UTC).year - 1}-01-01T00:00Z")
        (root / HIDDEN).write_text(lenient)
        until(lambda: course.problems() or tiny.grades(out)["ann"]["auto"] != "3")
        assert "autograder grade tiny" in " ".join(course.problems())
        assert (course.queue().ungraded, tiny.grades(out)["ann"]["auto"]) == (0, "3")
        tiny.autograder(root, "grade", "tiny", "--out", out, "--jobs", 1)
        totals(out, {"ann": "4"})
        until(lambda: not course.problems())


def test_the_same_file_twice_in_a_row_is_one_attempt(root, out):
    configure(root, max_attempts=2)
    (ann,) = enrol(out, "ann")
    with ServedCourse(root, out, jobs=1) as course:
        sent = [course.receive(ann, "tiny", work(f"x = {x}")) for x in (1, 1, 2)]
        assert [each.uses_an_attempt for each in sent] == [True, False, True]
        with pytest.raises(refusals.NoAttemptsLeft):
            course.receive(ann, "tiny", work("x = 1"))
