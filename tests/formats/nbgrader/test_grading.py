"""nbgrader's sources, graded by us and by nbgrader itself."""

import json
import os
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell

from autograder.formats.loading import load_assignment
from autograder.formats.otter.gradescope_results import question_scores
from autograder.formats.protocol import Job
from autograder.model.answer_groups import group_of
from autograder.model.records import Counterexample, FailureKind, Why
from autograder.notebooks.reader import read_notebook
from autograder.sandbox.host import protection
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig
from tests.formats.nbgrader.course import (
    RIGHT,
    WRONG,
    answered,
    graded,
    marked,
    write,
    write_sources,
)
from tests.tiny import autograder, grades

NAMES = ("one.ipynb", "two.ipynb")
NBGRADER = """
import json
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateAssignment
from nbgrader.coursedir import CourseDirectory
course = CourseDirectory(assignment_id="ps")
GenerateAssignment(coursedir=course).start()
Autograde(coursedir=course).start()
with Gradebook(course.db_url) as book:
    print(json.dumps({
        s.student.id: {f"{n.name}.{g.name}": g.auto_score for n in s.notebooks for g in n.grades}
        for s in book.find_assignment("ps").submissions
    }))
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    write_sources(root / "solutions/ps")
    (root / "nbgrader_config.py").write_text("c.Execute.timeout = 3")
    return root


@pytest.fixture(scope="module")
def loaded(course):
    return load_assignment(course, "ps")


@pytest.fixture(scope="module")
def run_of(loaded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")

    def run_of(answers, change=lambda cells: cells, names=NAMES, more=()):
        files = dict(more)
        for ours, theirs in zip(NAMES, names, strict=False):
            write(folder / ours, change(answered(loaded.given[ours], answers)))
            files[theirs] = (folder / ours).read_bytes()
        return worker.grade(Job(read_notebook(files[names[0]], names[0]), files))

    with closing(Worker(WorkerConfig(loaded, protection.choose(no_sandbox=False)))) as worker:
        yield run_of


def total(run):
    return sum(question_scores(run).values())


def result(run, question):
    return next(each for each in run.questions if each.id == question)


def test_scores_and_handout_are_nbgraders(loaded, run_of, tmp_path):
    write_sources(tmp_path / "source/ps")
    students = {"right": RIGHT, "blank": {}, "wrong": WRONG}
    for student, answers in students.items():
        for name in NAMES:
            path = tmp_path / "submitted" / student / "ps" / name
            write(path, answered(loaded.given[name], answers))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "-c", NBGRADER],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "HOME": str(tmp_path)},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    theirs = json.loads(done.stdout)
    ours = {student: question_scores(run_of(answers)) for student, answers in students.items()}
    assert {student: sum(scores.values()) for student, scores in ours.items()} == {
        "right": 10,
        "blank": 0,
        "wrong": 2,
    }
    for student, scores in ours.items():
        assert scores == {question: theirs[student][question] for question in scores}
    for name in NAMES:
        released = json.loads((tmp_path / "release/ps" / name).read_bytes())
        assert json.loads(loaded.given[name])["cells"] == released["cells"]


def without_metadata(cells):
    return [cell | {"metadata": {}} for cell in cells]


def is_fixed(cell):
    return cell["metadata"].get("nbgrader", {}).get("locked")


def edited(cells):
    return [cell | {"source": "pass"} if is_fixed(cell) else cell for cell in cells]


MISHAPS = {
    "lost metadata": without_metadata,
    "deleted tests": lambda cells: [cell for cell in cells if not is_fixed(cell)],
    "only answers": lambda cells: without_metadata(c for c in cells if not is_fixed(c)),
    "duplicated": lambda cells: [each for cell in cells for each in (cell, cell)],
    "tests first": lambda cells: sorted(cells, key=lambda cell: not is_fixed(cell)),
    "edited tests": edited,
    "edited, with no metadata": lambda cells: without_metadata(edited(cells)),
    "tests as text": lambda cells: [
        {"cell_type": "raw", "metadata": c["metadata"], "source": ""} if is_fixed(c) else c
        for c in cells
    ],
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_what_became_of_the_cells_changes_no_score(run_of, mishap):
    right = run_of(RIGHT, MISHAPS[mishap])
    assert (total(right), total(run_of(WRONG, MISHAPS[mishap]))) == (10, 2)
    assert RIGHT["square"] in result(right, "one.t1").answer
    assert result(right, "one.why").answer.startswith("Because.")


def test_any_mix_of_mishaps_changes_no_score(run_of):
    chance = random.Random(0)

    def mixed(cells):
        copies = [c for c in cells for _ in range(chance.randint(0 if is_fixed(c) else 1, 2))]
        return [c | {"metadata": {}} if chance.random() < 0.4 else c for c in copies]

    for _ in range(8):
        assert (total(run_of(RIGHT, mixed)), total(run_of(WRONG, mixed))) == (10, 2)


def test_notebooks_are_known_by_their_cells_and_a_missing_one_costs_only_its_own(run_of):
    assert total(run_of(RIGHT, names=("two.ipynb", "Untitled.ipynb"))) == 10
    run = run_of(RIGHT, names=NAMES[:1])
    assert (total(run), run.doubts) == (7, ())
    assert "two.ipynb was not handed in, so its questions have no points." in run.notes
    damaged = run_of(RIGHT, names=NAMES[:1], more={"two.ipynb": b'{"cells": ['})
    assert [doubt.why for doubt in damaged.doubts] == [Why.WHICH_WORK]


def test_a_failure_shows_both_values_and_like_ones_form_a_group(run_of):
    run = run_of(WRONG)
    assert result(run, "one.t1").failure.example == Counterexample("square(BASE)", "6", "9")
    assert not result(run, "one.t1").checks[0].hidden
    example = result(run, "one.t2").failure.example
    assert (example.yours, example.expected) == ("[2, 4]", "[1, 4]")
    runs = (run, *(run_of({"square": f"square = lambda n: {e}"}) for e in ("n + n", "n")))
    first, alike, other = (group_of(result(each, "one.t1"), "", 0) for each in runs)
    assert first == alike != other


def test_a_test_that_hangs_costs_only_its_own_points(run_of):
    run = run_of(RIGHT | {"square": "def square(n):\n    while n == 7: pass\n    return n * n"})
    assert total(run) == 9
    assert result(run, "one.quiet").failure.kind == FailureKind.TIMEOUT


def test_hidden_tests_reach_no_cell_of_the_run(run_of):
    looks = new_code_cell("print(In, _i, _ii, _iii)")
    answer = {"square": "square = lambda n: n * abs(n)"}
    run = run_of(answer, lambda cells: [*cells[:4], looks, *cells[4:]])
    assert result(run, "one.t1").checks[0].hidden
    assert run.cells[4].outputs
    assert "144" not in repr(run.cells)


def test_a_task_shows_the_cells_below_it_and_a_stub_is_no_answer(run_of):
    plot = new_code_cell("import matplotlib.pyplot as plt\nplt.plot([1, 4]);")
    run = run_of({}, lambda cells: [*cells[:4], plot, *cells[4:]])
    assert [output.kind for output in result(run, "two.plot").written[0].outputs] == ["png"]
    assert not result(run, "one.why").answer


def test_from_copy_to_reports(course, loaded):
    for name in NAMES:
        hides = RIGHT | {"square": "square = lambda n: n * abs(n)"}
        write(course / "in/ann" / name, answered(loaded.given[name], hides))
        upload = f"leebob_12_34_{name}".replace("one", "one-1")
        write(course / "canvas" / upload, answered(loaded.given[name], WRONG))
    for call in (("build", "--jobs", 1), ("grade", "ps", "in", "canvas", "--jobs", 1)):
        done = autograder(course, *call)
        assert done.returncode == 0, done.stdout + done.stderr
    assert sorted(row["auto"] for row in grades(course / "grading", "ps").values()) == ["2", "8"]
    report = (course / "grading/ps/feedback/ann.html").read_text("utf-8")
    assert "Hidden checks" in report
    assert not any(secret in report for secret in ("SECRET", "square(-12)", "Chose"))


ASSERTIONS = {
    "assert 9 == x": ("x", "6", "9"),
    "assert abs(x - 9) < 0.1": ("x", "6", "9"),
    "assert np.isclose(np.float64(x), 9)": ("np.float64(x)", "6.0", "9"),
    "assert (np.array([x]) == [9]).all()": ("np.array([x])", "array([6])", "[9]"),
    "TestCase().assertEqual(x, 9)": ("x", "6", "9"),
    "for n in (6, 9):\n    assert x == n": ("x", "6", "9"),
    "TestCase().assertNotEqual(x, 6)": None,
    "assert closest(x, 9)": None,
    "for n in (1, 0):\n    assert positive(n) == 1": None,
}


def test_values_are_shown_only_where_an_assertion_compared_them(tmp_path):
    code = (
        "import numpy as np\nfrom unittest import TestCase\nx = 6\nclosest = lambda a, b: 0\n"
        "def positive(n):\n    assert n\n    return n"
    )
    tests = [graded(test, f"t{n}", 1) for n, test in enumerate(ASSERTIONS)]
    write(tmp_path / "solutions/ps/ps.ipynb", [marked(code, "a", "solution"), *tests])
    loaded = load_assignment(tmp_path, "ps")
    with closing(Worker(WorkerConfig(loaded, protection.choose(no_sandbox=False)))) as worker:
        run = worker.grade(loaded.samples(tmp_path).solution)
    expected = [shown and Counterexample(*shown) for shown in ASSERTIONS.values()]
    assert [each.failure.example for each in run.questions] == expected


def test_a_copy_of_an_answer_further_down_does_not_draw_its_tests_along(run_of):
    def with_scratch(cells):
        return [*cells, cells[2] | {"source": WRONG["square"]}] if len(cells) > 4 else cells

    assert total(run_of(RIGHT, with_scratch)) == 10


def test_another_assignments_notebook_is_in_doubt_though_it_shares_a_cell(run_of):
    def other(cells):
        return [cells[1], marked("cube = 8", "cube", "solution"), graded("assert cube", "t1", 1)]

    assert Why.NO_ANSWERS in [d.why for d in run_of({}, other, names=NAMES[:1]).doubts]
    assert not run_of({}).doubts and not run_of(WRONG, without_metadata).doubts


def test_notebooks_in_folders_of_their_own_and_an_attempt_that_lacks_one(course, loaded):
    def hand_in(*paths):
        for path in paths:
            write(course / path, answered(loaded.given[Path(path).name], RIGHT))
        top = {path.partition("/")[0] for path in paths}
        autograder(course, "grade", "ps", *top, "--out", "apart", "--jobs", 1)
        return grades(course / "apart", "ps")

    first = "first/ann/ps/a/one.ipynb", "first/ann/ps/b/two.ipynb"
    rows = hand_in(*first, "first/bo/ps/one.ipynb", "first/bo/ps/two.ipynb")
    assert [rows[student]["auto"] for student in ("ann", "bo")] == ["10", "10"]
    again = hand_in("second/bo/ps/two.ipynb")["bo"]
    assert again["auto"] == "3" and "Not final: The latest of 2 attempts" in again["notes"]


def test_a_demo_student_hands_in_every_notebook(course):
    autograder(course, "demo", "ps", "--students", 4, "--jobs", 1, "--out", "demo")
    rows = grades(course / "demo", "ps")
    assert (len(rows), rows["synthetic-crash"]["two.t1"]) == (4, "3")
