"""The class is scored on one draw of inputs, of which nothing is shown."""

import builtins
import re
import subprocess
import sys
from contextlib import closing

import pytest
from msgspec import json
from msgspec.structs import replace
from numpy.random import default_rng

from autograder.checks.fixtures import seed_from
from autograder.formats.native.course import load_native, read_course_config
from autograder.formats.otter.gradescope_results import grading_results
from autograder.formats.protocol import Job
from autograder.grading.feedback.examples import NOT_SHOWN
from autograder.grading.seeds import scoring_seed
from autograder.otter_bridge.bundle import make_bundle
from autograder.sandbox.host import protection
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig
from tests.tiny import (
    DOUBLE,
    FULL,
    HIDDEN,
    VALUE,
    failure,
    grading,
    hand_in,
    make_course,
    notebook,
    scores,
)

SCORED = default_rng(seed_from(scoring_seed(7), "test_quadruple")).uniform(5, 9)
ONLY_SCORED = f"quadruple = lambda n: 4 * n * (n == {SCORED!r})"


def for_the_student(run):
    """All of the run but the student's own code, and what is for staff only."""
    failures = [c.failure for result in run.questions for c in result.checks if c.failure]
    outputs = [(cell.outputs, cell.error) for cell in run.cells]
    return json.encode([[replace(f, staff="") for f in failures], outputs, run.notes]).decode()


def test_every_notebook_is_scored_on_the_same_inputs(grade):
    assert {scores(grade(f"{ONLY_SCORED}  # {n}"))["quadruple"] for n in range(3)} == {1}


def test_plain_pytest_draws_them_too(tiny_course, tmp_path):
    file = hand_in(tmp_path, ann=[ONLY_SCORED]) / "ann.ipynb"
    arguments = ["-m", "pytest", "-pno:cacheprovider", "solutions", "-kquadruple"]
    done = subprocess.run([sys.executable, *arguments, f"--notebook={file}"], cwd=tiny_course)
    assert done.returncode == 0


def test_the_example_follows_the_code_and_is_true(grade):
    def example(comment):
        return failure(grade(f"quadruple = lambda n: -n  # {comment}"), "quadruple").example

    assert example("a") == example("a") != example("b")
    assert f"{eval(example('a').call, {'quadruple': lambda n: -n}):.7g}" == example("a").yours


@pytest.mark.parametrize(
    "body",
    [
        "return n",
        "return ...",
        "print(n)",
        "raise ValueError(n)",
        "raise type(f'E{n}', (ValueError,), {})()",
        "return np.zeros(3)[n]",
        "os._exit(int(n))",
    ],
)
@pytest.mark.parametrize("always", [True, False])
def test_nothing_of_the_scoring_draw_is_shown(grade, tiny_course, body, always):
    when = f"{always} or n == {SCORED!r}"
    answer = f"def quadruple(n):\n    if {when}:\n        {body}\n    else: return 4 * n"
    run = grade("import os, numpy as np", answer)
    results = grading_results(load_native(tiny_course, "tiny").assignment, run)
    shown = for_the_student(run) + results.get_result("quadruple").summary()
    shown = shown.replace(f"> if {when}:", "")  # a repair quotes the student's own line
    assert scores(run)["quadruple"] == 0
    assert f"{SCORED}"[:5] not in shown and f"{4 * SCORED}"[:6] not in shown


def test_no_input_is_shown_where_no_other_draw_fails(grade):
    found = failure(grade(f"quadruple = lambda n: 4 * n * (n != {SCORED!r})"), "quadruple")
    assert found.example is None
    assert NOT_SHOWN in found.message and "assert" in found.staff


def test_no_example_comes_from_a_name_that_was_reused(grade):
    run = grade("quadruple = lambda n: n", "grader.check('quadruple')", "quadruple = lambda n: -1")
    assert failure(run, "quadruple").example is None


@pytest.mark.parametrize("harm", ["while True: pass", "os._exit(1)", "open('x', 'w').close()"])
def test_a_second_draw_changes_no_score(grade, harm):
    scored = f"def quadruple(n):\n    if n == {SCORED!r}: return 0\n    {harm}"
    later = "double = lambda n: 2 * n * (not os.path.exists('x'))"
    run = grade("import os", scored, "grader.check('quadruple')", VALUE, later)
    assert scores(run) == FULL | {"quadruple": 0}
    assert not any(cell.error for cell in run.cells)


def test_inputs_drawn_without_rng_are_the_same_for_all_and_not_shown(tmp_path):
    hidden = "import numpy as np\n" + HIDDEN.replace("(nb, rng)", "(nb)").replace(
        "    n = rng.", "    n = np.random."
    )
    with grading(make_course(tmp_path, hidden=hidden)) as grade:
        found = [failure(grade(f"quadruple = abs  # {n}"), "quadruple") for n in "ab"]
    assert found[0].staff == found[1].staff
    assert found[0].example != found[1].example


def test_nothing_in_the_sandbox_follows_the_course_seed(tiny_course):
    look = "np.random.get_state()[1][0], random.random(), np.random.default_rng().random()"
    cells = ["import random, numpy as np", f"def double(n):\n    raise ValueError({look})"]
    brief = WorkerConfig(load_native(tiny_course, "tiny"), protection.choose(), (str(tiny_course),))
    with closing(Worker(brief)) as worker:
        runs = [worker.grade(Job(notebook(*cells), seed=seed)) for seed in (1, 2)]
    one, two = ([c.failure.message for c in run.questions[1].checks] for run in runs)
    assert one == two and all(re.search(r"0\.\d{8}", message) for message in one)


def test_any_exception_costs_only_its_check(grade):
    kinds = [k for k in vars(builtins).values() if isinstance(k, type)]
    for name in sorted({kind.__name__ for kind in kinds if issubclass(kind, BaseException)}):
        made = f"{name}('a', [ValueError()])" if "Group" in name else f"{name}.__new__({name})"
        # The search for the faulty line is slow, and only these could get past its `except`.
        unusual = not issubclass(getattr(builtins, name), Exception)
        run = grade(VALUE, DOUBLE, f"def quadruple(n):\n    raise {made}", find_line=unusual)
        assert scores(run) == FULL | {"quadruple": 0}, name


@pytest.mark.parametrize(
    ("check", "points"),
    [
        ("assert all(map(nb.quadruple, [1]))", 0),
        ("assert all(nb.quadruple(n) for n in [1])", 0),
        ("try: nb.quadruple(1)\n    except StopIteration: pass", 1),
    ],
)
def test_stop_iteration_is_caught_only_by_a_check_that_means_to(tmp_path, check, points):
    hidden = HIDDEN.replace("assert nb.quadruple(n) == pytest.approx(4 * n)", check)
    with grading(make_course(tmp_path, hidden=hidden)) as grade:
        assert scores(grade("quadruple = lambda n: next(iter([]))"))["quadruple"] == points


def test_otter_run_draws_the_same_inputs(tiny_course, tmp_path):
    config = read_course_config(tiny_course, "tiny")
    zipped = tmp_path / "autograder.zip"
    zipped.write_bytes(make_bundle(load_native(tiny_course, "tiny"), config))
    file = hand_in(tmp_path, ann=[ONLY_SCORED]) / "ann.ipynb"
    command = [sys.executable, "-m", "otter", "run", "-a", zipped, "-o", tmp_path, file]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tests = json.decode((tmp_path / "results.json").read_bytes())["tests"]
    assert [test["score"] for test in tests if test["name"] == "quadruple"] == [1]
