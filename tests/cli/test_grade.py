"""`autograder grade`, run as an instructor would."""

import json
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import psutil
import pytest

from autograder.model.records import Cell
from tests.sandbox.test_running import FATAL
from tests.tiny import (
    DOUBLE,
    HIDDEN,
    MASTER,
    QUADRUPLE,
    RIGHT,
    VALUE,
    autograder,
    command,
    grades,
    hand_in,
    leftovers,
    make_course,
    own_temp,
)

GRADE = ("grade", "tiny", "in", "--jobs", 2)


def count_runs(out):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{out}/gradebook.sqlite?mode=rw", uri=True)) as book,
    ):
        return book.execute("SELECT count(*) FROM runs WHERE status = 'graded'").fetchone()[0]
    return 0


def test_a_class_of_every_mishap_finishes_and_leaves_nothing(tmp_path):
    course = make_course(tmp_path / "course")
    students = {
        f"s{i}": [VALUE, cell, DOUBLE, QUADRUPLE] for i, (cell, _) in enumerate(FATAL.values())
    }
    students["daemon"] = ["!sleep 600 > /dev/null 2>&1 &", *RIGHT]
    hand_in(course / "in", **students)
    done = autograder(course, *GRADE, env=own_temp(tmp_path / "temp"))
    assert done.returncode == 0, done.stderr
    assert {row["auto"] for row in grades(course / "grading").values()} == {"4"}
    assert leftovers(tmp_path / "temp", patience=0) == []
    results = json.loads((course / "grading/tiny/results/s0.json").read_bytes())
    assert [test.get("score") for test in results["tests"]] == [1, 2, 1, None]
    assert "did not finish" in (course / "grading/tiny/feedback/s0.html").read_text("utf-8")


def test_regrading(tmp_path):
    strict = HIDDEN.replace("expect(nb.x).close_to(solution.x)", "assert type(nb.x) is int")
    course = make_course(tmp_path, hidden=strict)
    hand_in(course / "in", whole=RIGHT, decimal=["x = 42.0", DOUBLE, QUADRUPLE])
    assert "2 run in" in autograder(course, *GRADE).stdout
    assert "0 run in" in autograder(course, *GRADE).stdout

    make_course(course, hidden=HIDDEN.replace("solution.x", "solution.y"))
    shutil.rmtree(course / "in")
    broken = autograder(course, "grade", "tiny")
    assert (broken.returncode, "test_value" in broken.stdout) == (1, True)
    assert {(row["status"], row["auto"]) for row in grades(course / "grading").values()} == {
        ("held", "")
    }

    make_course(course)
    hand_in(course / "late", third=[VALUE])
    mended = autograder(course, "grade", "tiny", "late")
    assert mended.returncode == 0
    assert "decimal: 3 -> 4 (+1)" in mended.stdout
    assert "whole:" not in mended.stdout
    points = {student: row["auto"] for student, row in grades(course / "grading").items()}
    assert points == {"decimal": "4", "third": "1", "whole": "4"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["tony", "."], "Did you mean 'tiny'?"),
        (["tiny", "nowhere"], "nowhere"),
        (["tiny"], "gradebook.sqlite does not exist"),
    ],
)
def test_a_wrong_call(tiny_course, arguments, said):
    done = autograder(tiny_course, "grade", *arguments)
    assert (done.returncode, said in done.stderr) == (2, True)


SIZE = 48  # results may be stored a dozen at once, and three stops must leave some


@pytest.fixture
def slow_class(tmp_path):
    course = make_course(tmp_path / "course", cell_seconds=20, call_seconds=20)
    pause = "import time; time.sleep(0.1); print('.' * 3000)"
    hand_in(course / "in", **{f"s{i:02}": [pause, *RIGHT[: i % 4], f"# {i}"] for i in range(SIZE)})
    return course


def assert_finished(course):
    points = [row["auto"] for row in grades(course / "grading").values()]
    assert points == [("0", "1", "3", "4")[i % 4] for i in range(SIZE)]
    assert count_runs(course / "grading") == SIZE
    for kind in ("results", "feedback"):
        assert len(list((course / "grading/tiny" / kind).iterdir())) == SIZE


def test_a_batch_that_is_stopped_loses_nothing(slow_class, tmp_path):
    chance, out = random.Random(5), slow_class / "grading"
    environment = own_temp(tmp_path / "temp")
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        goal = count_runs(out) + chance.randint(1, 3)
        with subprocess.Popen(
            command(*GRADE),
            cwd=slow_class,
            env=environment,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as batch:
            while count_runs(out) < goal and batch.poll() is None:
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.05))
            batch.send_signal(stop)
            assert b"Traceback" not in batch.communicate()[1]
        assert leftovers(tmp_path / "temp") == []
        assert goal <= count_runs(out) < SIZE
        assert all(json.loads(path.read_bytes()) for path in out.glob("tiny/results/*.json"))
    assert autograder(slow_class, *GRADE).returncode == 0
    assert_finished(slow_class)


def test_killed_workers_and_kernels_cost_no_points(slow_class):
    with subprocess.Popen(command(*GRADE), cwd=slow_class) as batch:
        for goal, depth in ((2, 3), (6, 2), (12, 1)):
            while count_runs(slow_class / "grading") < goal and batch.poll() is None:
                time.sleep(0.01)
            with suppress(psutil.Error, IndexError):
                victim = psutil.Process(batch.pid)
                for _ in range(depth):
                    victim = victim.children()[0]
                victim.kill()
    assert autograder(slow_class, *GRADE).returncode == 0
    assert_finished(slow_class)


def test_a_gradebook_that_cannot_grow_stops_the_batch_cleanly(slow_class):
    def cap_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    full = autograder(slow_class, *GRADE, preexec_fn=cap_files)
    assert (full.returncode, "gradebook.sqlite" in full.stderr) == (1, True)
    assert autograder(slow_class, *GRADE).returncode == 0
    assert_finished(slow_class)


def test_two_batches_at_once_grade_each_notebook_once(slow_class):
    batches = [subprocess.Popen(command(*GRADE), cwd=slow_class) for _ in range(2)]
    assert [batch.wait() for batch in batches] == [0, 0]
    assert_finished(slow_class)


def test_a_master_that_fails_says_that_the_work_is_held(tmp_path):
    make_course(tmp_path, [*MASTER, Cell("code", "open('absent.csv')")])
    hand_in(tmp_path / "in", one=RIGHT)
    said = autograder(tmp_path, "grade", "tiny", "in").stderr
    assert "absent.csv" in said and "is held, with no score" in said
