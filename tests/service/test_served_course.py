"""Uploads, from their receipt to their grade, on real workers."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from autograder.gradebook import spool
from autograder.gradebook.backup import back_up
from autograder.gradebook.database import FILE_NAME, open_gradebook, transaction
from autograder.model import upload as refusals
from autograder.model.records import Status
from autograder.service import grading_lock, served_course
from autograder.service.served_course import ServedCourse, entry_of_account
from tests import tiny
from tests.service.inbox import configure, enrol, outcomes, result, totals, until, work

pytestmark = tiny.needs_landlock
WRONG = (tiny.VALUE, "def double(n):\n    return n**2", tiny.QUADRUPLE)
SPY = "seen = []\ndef double(n):\n    print('given', n)\n    raise ValueError(f'given {n}')"


@pytest.fixture
def root(tmp_path):
    return tiny.make_course(tmp_path / "course", cell_seconds=20, call_seconds=10)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def count_runs(out):
    with open_gradebook(out) as book:
        return book.execute("SELECT count(*) FROM runs").fetchone()[0]


def test_uploads_get_public_results_and_the_grades_that_grade_gives(root, out, tmp_path):
    handed = {"ann": tiny.RIGHT, "bob": WRONG, "cy": ("x = ...",), "di": (SPY,)}
    people = enrol(out, *handed)
    with ServedCourse(root, out, jobs=1) as course:
        assert course.handout("tiny").startswith(b"PK")
        sent = [course.receive(who, "tiny", work(*handed[who.student.id])) for who in people]
        right, wrong, _, spy = (result(course, each) for each in sent)
        assert outcomes(right) == {"double": ["passed"]}
        assert outcomes(wrong) == {"double": ["failed"]}
        assert repr(spy).count("given") == repr(spy).count("given 3") > 0
        assert [course.upload(each.id).blank for each in sent] == [False, False, True, False]
        totals(out, {"ann": "4", "bob": "2", "cy": "0", "di": "0"})
        assert course.problems() == []
    folder = tiny.hand_in(tmp_path / "in", **handed)
    tiny.autograder(root, "grade", "tiny", folder, "--out", tmp_path / "batch", "--jobs", 1)

    def sheet(where):
        return {who: row | {"name": ""} for who, row in tiny.grades(where).items()}

    assert sheet(out) == sheet(tmp_path / "batch")


def test_limits_refuse_at_once_and_a_file_that_cannot_be_graded_is_no_attempt(
    root, out, monkeypatch
):
    configure(root, max_attempts=1)
    ann, bob, cy = enrol(out, "ann", "bob", "cy")
    labelled = new_notebook(
        cells=[new_code_cell("y = 1")], metadata={"otter": {"assignment_name": "hw"}}
    )
    other = {"hw.ipynb": json.dumps(labelled).encode()}
    with ServedCourse(root, out, jobs=1) as course:
        # While the gradebook is locked, receipts still come, and the cap still holds.
        with open_gradebook(out) as book, transaction(book):
            bad = [course.receive(ann, "tiny", f) for f in ({"../a.ipynb": b"{"}, other)]
            good = course.receive(ann, "tiny", work(*tiny.RIGHT))
            with pytest.raises(refusals.NoAttemptsLeft):
                course.receive(ann, "tiny", work(*WRONG))
            assert course.upload(good.id).run is None
            assert course.files(good) == work(*tiny.RIGHT)
        statuses = [result(course, each).status for each in (*bad, good)]
        assert statuses == [Status.UNREADABLE, Status.WRONG_ASSIGNMENT, Status.GRADED]
        assert [each.counts for each in course.attempts(ann, "tiny")] == [False, False, True]

        with ThreadPoolExecutor(6) as threads:
            tries = [threads.submit(course.receive, cy, "tiny", work(*WRONG)) for _ in range(6)]
        assert sum(not each.exception() for each in tries) == 1

        with pytest.raises(refusals.UnknownAssignment):
            course.receive(bob, "nothing", other)
        with pytest.raises(refusals.NoFile):
            course.receive(bob, "tiny", {})
        with pytest.raises(refusals.TooLarge):
            course.receive(bob, "tiny", {"a": bytes(served_course.MAX_UPLOAD_BYTES + 1)})
        monkeypatch.setattr(served_course, "MAX_STORED_BYTES", 100)
        with pytest.raises(refusals.TooLarge):
            course.receive(bob, "tiny", {"a": bytes(101)})
        for _ in range(served_course.MOST_IN_A_MINUTE):
            course.receive(bob, "tiny", {"a.ipynb": b""})
        with pytest.raises(refusals.TooOften):
            course.receive(bob, "tiny", {"a.ipynb": b""})
        assert course.upload("*") is None


def test_neither_hanging_notebooks_nor_many_uploads_hold_up_a_classmate(tmp_path, out):
    root = tiny.make_course(tmp_path / "course", cell_seconds=280)
    *hanging, eager, ann = enrol(out, "h1", "h2", "eager", "ann")
    with ServedCourse(root, out, jobs=1) as course:
        stuck = [
            course.receive(who, "tiny", work("import time; time.sleep(999)")) for who in hanging
        ]
        many = [
            course.receive(eager, "tiny", work(f"import time; time.sleep(1.{n:02})"))
            for n in range(8)
        ]
        assert outcomes(result(course, course.receive(ann, "tiny", work(*tiny.RIGHT))))
        assert [course.upload(each.id).run for each in (*stuck, *many[3:])] == [None] * 7


def test_a_notebook_that_made_way_still_gets_its_result(root, out):
    *slow, ann = enrol(out, "s1", "s2", "ann")
    with ServedCourse(root, out, jobs=1) as course:
        sent = [
            course.receive(who, "tiny", work(f"import time; time.sleep({seconds})", *tiny.RIGHT))
            for who, seconds in zip((*slow, ann), (9, 4, 0), strict=True)
        ]
        assert [outcomes(result(course, each)) for each in sent] == [{"double": ["passed"]}] * 3


def test_edits_are_followed_and_a_broken_one_stops_nothing(root, out):
    ann, bob = enrol(out, "ann", "bob")
    hidden, master = root / "solutions/tiny/test_tiny_hidden.py", root / "solutions/tiny/tiny.ipynb"
    with ServedCourse(root, out, jobs=1) as course:
        hidden.write_text("def broken(:")
        assert "test_tiny_hidden.py" in until(course.problems)[0]
        course.receive(ann, "tiny", work("x = 41", *tiny.RIGHT[1:]))
        totals(out, {"ann": "3"})
        hidden.write_text(tiny.HIDDEN.replace("expect(nb.x).close_to(solution.x)", "assert nb.x"))
        totals(out, {"ann": "4"})
        assert course.problems() == []
    master.write_text("{")
    (root / "otter_config.json").write_text("{")
    with ServedCourse(root, out, jobs=1) as course:
        assert "does not load" in course.problems()[0]
        upload = course.receive(bob, "tiny", work(*tiny.RIGHT))
        assert outcomes(result(course, upload)) == {"double": ["passed"]}


def test_a_broken_public_check_is_not_the_students_fault(root, out):
    (ann,) = enrol(out, "ann")
    public = root / "assignments/tiny/test_tiny.py"
    public.write_text(f"{tiny.PUBLIC}\nraise RuntimeError('secret cause')")
    with ServedCourse(root, out, jobs=1) as course:
        upload = course.receive(ann, "tiny", work(*tiny.RIGHT))
        run = result(course, upload)
        assert run.status == Status.HELD
        assert "secret" not in repr(run)
        until(lambda: "secret cause" in " ".join(course.problems()))
        public.write_text(tiny.PUBLIC)
        until(lambda: outcomes(course.upload(upload.id).run) == {"double": ["passed"]})


def test_grade_works_beside_the_server_and_a_download_joins_the_uploads(root, out, tmp_path):
    from autograder.gradebook import accounts

    roster = tmp_path / "roster.csv"
    roster.write_text('Student,ID,SIS User ID\n"Lee, Ann",101,a1\n"Ray, Bob",102,b2\n')
    tiny.autograder(root, "links", "--roster", roster, "--to", tmp_path / "l.csv", "--out", out)
    with open_gradebook(out) as book:
        ann, bob = accounts.everyone(book, accounts.Role.STUDENT)
    download = tiny.hand_in(
        tmp_path / "in", leeann_101_7001_tiny=tiny.RIGHT, raybob_102_7002_tiny=WRONG
    )
    with ServedCourse(root, out, jobs=1) as course:
        until(lambda: (out / "tiny/grades.csv").exists())
        with grading_lock.whole_class(out, "tiny"):
            result(course, course.receive(ann, "tiny", work(*WRONG)))
            until(lambda: course.queue().ungraded and not course.queue().running)
            assert count_runs(out) == 0
        until(lambda: count_runs(out))
        tiny.autograder(root, "grade", "tiny", download, "--out", out, "--jobs", 1)
        assert not course.attempts(ann, "tiny")[0].counts
        course.receive(bob, "tiny", work(*tiny.RIGHT), datetime.now(UTC))
        with open_gradebook(out) as book:
            ids = [entry_of_account(book, who, "tiny").student.id for who in (ann, bob)]
        totals(out, dict.fromkeys(ids, "4"))
        assert len(tiny.grades(out)) == 2
        assert count_runs(out) == 4


def test_a_backup_holds_uploads_that_are_still_in_the_spool(root, out, tmp_path):
    (ann,) = enrol(out, "ann")
    with (
        ServedCourse(root, out, jobs=1) as course,
        closing(sqlite3.connect(out / FILE_NAME)) as book,
    ):
        book.execute("BEGIN IMMEDIATE")
        upload = course.receive(ann, "tiny", work(*tiny.RIGHT))
        back_up(out, tmp_path / "restored" / FILE_NAME)
        assert spool.count(out) == 1
    shutil.rmtree(out)
    with ServedCourse(root, tmp_path / "restored", jobs=1) as course:
        assert outcomes(result(course, upload)) == {"double": ["passed"]}
