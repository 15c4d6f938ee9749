"""Where a question is checked."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from autograder.checks.placement import changed_by, run_and_check
from autograder.checks.suite import Trial
from autograder.model.records import Question
from autograder.notebooks.code import segments, statements
from tests.tiny import DOUBLE, QUADRUPLE, VALUE, failure, hand_in, notebook, scores

CHECK = "grader.check('value')"
CHECK_4 = "grader.check('quadruple')"
WRONG_DOUBLE = "def double(n):\n    return n + 2"


@pytest.mark.parametrize(
    "cells",
    [
        [VALUE, CHECK, "x = 'reused'"],
        [VALUE, CHECK, "del x"],
        [f"{VALUE}\n{CHECK}\nx = 'reused'"],
        [CHECK, VALUE],
        ["x = ...", CHECK, VALUE],
        ["x = None", CHECK, VALUE],
        ["x = 1", CHECK, VALUE],
        ["x = 1", CHECK, "x = 2", VALUE],
        ["x = 1", CHECK, "x += 41"],
        ["x = 1", CHECK, VALUE, CHECK],
        ["x = []", CHECK, "x.append(42)"],
        ["x = ...", CHECK, "def work():\n    global x\n    x = 42", "work()"],
        [CHECK, "exec('x = 42')"],
        [VALUE, "# grader.check('value')"],
    ],
)
def test_an_answer_that_is_right_at_its_check_or_at_last_counts(grade, cells):
    assert scores(grade(*cells))["value"] == 1


@pytest.mark.parametrize(
    "cells",
    [
        [WRONG_DOUBLE, QUADRUPLE, CHECK_4, DOUBLE],
        [QUADRUPLE, CHECK_4, DOUBLE],
        ["k = 3\ndouble = lambda n: k * n", QUADRUPLE, CHECK_4, "k = 2"],
        [WRONG_DOUBLE, "quadruple = abs", CHECK_4, QUADRUPLE, DOUBLE],
        [DOUBLE, "quadruple = abs", CHECK_4, QUADRUPLE, "double = 'reused'"],
        ["1 / 0\nimport math", "quadruple = lambda n: math.ldexp(n, 2)", CHECK_4, "import math"],
    ],
)
def test_a_fix_to_a_helper_counts(grade, cells):
    assert scores(grade(*cells))["quadruple"] == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["x = 40", CHECK, "x = 41", VALUE, "x = 43"],
        ["x = 41", CHECK, VALUE, CHECK, "x = 43", CHECK],
        ["x = 40", CHECK, *["x += 1"] * 3],
        [VALUE, "x = 43", CHECK],
    ],
)
def test_a_list_of_guesses_gains_nothing(grade, cells):
    assert scores(grade(*cells))["value"] == 0


def test_a_reused_name_is_not_taken_for_the_wrong_answer(grade):
    assert failure(grade("x = 41", CHECK, "x = 'reused'"), "value").cell == 1
    assert failure(grade("x = ...", CHECK, "x = 41"), "value").cell == 3


@pytest.mark.parametrize(
    ("below", "tries"),
    [
        ("import numpy as np\nnp.random.seed(0)", 1),
        ("n = 5\nown = 6", 1),
        ("print(f(3))  # f = 1", 1),
        ("start = 9", 1),
        ("def other():\n    f = 1", 1),
        ("import math as np", 2),
        ("def g(n): return n", 2),
        ("from helpers import *", 2),
        ("f = 1\nf = 2", 2),
    ],
)
def test_a_failed_question_is_tried_again_only_if_its_answer_may_have_changed(below, tries):
    answer = "import numpy as np\nstart = 1\ndef f(n, own=0):\n    return g(np.pi * n) + own"
    pieces = segments(notebook(answer, "grader.check('q')", below, "pass"))
    made = []

    def fail(question):
        made.append(question)
        return [Trial(SimpleNamespace(points=1), 0, object(), AssertionError())]

    run_and_check(pieces, [Question("q", "", 1, defines=("f",))], lambda _: None, fail)
    assert len(made) == tries


def test_plain_pytest_checks_where_grading_does(tiny_course, tmp_path):
    cells = ["x = 1", CHECK, VALUE, WRONG_DOUBLE, QUADRUPLE, CHECK_4, DOUBLE]
    cells += ["grader.check('double')", "print(x)"]
    file = hand_in(tmp_path, ann=cells) / "ann.ipynb"
    arguments = ["-m", "pytest", "-pno:cacheprovider", "assignments", "solutions"]
    done = subprocess.run(
        [sys.executable, *arguments, f"--notebook={file}"],
        cwd=tiny_course,
        capture_output=True,
        text=True,
    )
    assert "6 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(("line", "changed"), [("t.head()", set()), ("t.km.pop(0)", {"t"})])
def test_a_look_at_a_table_changes_nothing(line, changed):
    assert changed_by(statements(line)[0]) == changed
