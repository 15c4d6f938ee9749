import pytest

from autograder.grading.answer_key import FRAME
from autograder.model.errors import Problem
from autograder.model.records import Cell, Status
from tests.tiny import (
    DOUBLE,
    FULL,
    HIDDEN,
    MASTER,
    QUADRUPLE,
    RIGHT,
    VALUE,
    failure,
    grading,
    make_course,
    printed,
    question,
    scores,
)


@pytest.mark.parametrize(
    "counter",
    [
        "def count():\n    calls.append(1)\n    return len(calls)",
        "def count(own=[]):\n    own.append(1)\n    return len(own)",
        "def count():\n    global k\n    k += 1\n    return k",
        "def count():\n    np.k = getattr(np, 'k', 0) + 1\n    return np.k",
        "def count():\n    globals()['k'] += 1\n    return k",
        "count = (lambda own: lambda: own.append(1) or len(own))([])",
        "count = iter(range(1, 9)).__next__",
        "pop = [4, 3, 2, 1].pop\ncount = lambda: pop()",
    ],
)
def test_one_check_cannot_change_what_the_next_sees(grade, counter):
    setup = f"import numpy as np\ncalls, k = [], 0\n{counter}\ndouble = lambda n: 2 * n * count()"
    run = grade(setup, "grader.check('double')", "print(count())")
    assert scores(run)["double"] == 2
    assert printed(run.cells[2]) == "1\n"


def test_a_check_leaves_random_state_and_figures_alone(grade):
    answer = """
        import numpy as np, matplotlib.pyplot as plt
        def double(n):
            plt.plot(np.random.rand(2), np.random.default_rng().random(2))
            np.seterr(all="raise")
            return 2 * n
    """
    look = (
        "print(np.random.rand(), np.random.default_rng().random(), np.geterr(), plt.get_fignums())"
    )
    checked, unchecked = grade(answer, "grader.check('double')", look), grade(answer, "", look)
    assert scores(checked)["double"] == 2
    assert checked.cells[2] == unchecked.cells[2]


def test_a_known_mistake_is_named_in_any_spelling(grade):
    found = failure(grade("def double(k):\n    return pow(k, 2)"), "double")
    assert (found.mistake, found.hint) == (
        "squared",
        f"{FRAME}\n\nYou multiplied the number by itself.",
    )
    assert (found.example.call, found.example.yours, found.example.expected) == (
        "double(k=3)",
        "9",
        "6",
    )


def test_a_fixed_answer_and_pytests_text_are_for_staff_only(grade):
    run = grade("x = 40.5", "quadruple = lambda n: 0")
    for name in ("value", "quadruple"):
        found = failure(run, name)
        assert not any(word in found.message + found.hint for word in ("42", "approx", "assert"))
    assert "assert" in failure(run, "quadruple").staff


def test_an_earlier_wrong_answer_costs_once_and_is_not_blamed_for_another_slip(grade):
    run = grade(VALUE, "double = lambda n: n + 2", QUADRUPLE)
    assert scores(run)["quadruple"] == 1
    assert not failure(grade("double = 0", "quadruple = lambda n: n"), "quadruple").caused_by


@pytest.mark.parametrize(
    ("cell", "mistake"),
    [("pass", "not_defined"), ("double = ...", "placeholder"), ("double = 4", "not_a_function")],
)
def test_no_answer_is_a_zero_and_not_a_fault(grade, cell, mistake):
    assert failure(grade(cell), "double").mistake == mistake


def test_each_question_shows_its_own_part_of_a_shared_cell(grade):
    run = grade(f"{VALUE}\n{DOUBLE}\n{QUADRUPLE}")
    assert [result.answer for result in run.questions[:3]] == list(RIGHT)


def test_a_written_answer_is_found_by_its_heading(grade):
    run = grade(
        *RIGHT, Cell("markdown", "**why double**\n\nSay why."), Cell("markdown", "For more.")
    )
    assert (run.questions[3].answer, run.questions[3].cells) == ("For more.", (5,))


ORDINARY_PYTEST = """
import numpy as np
import pytest
from autograder.checks import check

@pytest.fixture
def seven():
    return 7

@check("tools", points=0.1)
def test_raises(nb):
    with pytest.raises(ValueError, match="negative"):
        nb.tools.root(-1)

@check("tools", points=0.1, needs=test_raises)
def test_fixture(nb, seven):
    assert nb.tools.root(seven) == pytest.approx(seven**0.5)

@check("tools", points=0.1)
def test_callback(nb):
    assert nb.tools.twice(lambda n: n + 1, 1) == 3

@check("tools", points=0.7)
@pytest.mark.parametrize("case", range(7))
def test_forbidden(nb, case):
    assert nb.tools.invert.without("pinv")(np.eye(2)).shape == (2, 2)
"""
TOOLS = """
import numpy as np
from numpy.linalg import pinv as alias
class tools:
    def root(n):
        if n < 0: raise ValueError("negative")
        return n**0.5
    twice = lambda f, n: f(f(n))
    invert = lambda A: np.linalg.inv(A)  # not pinv"""


def test_checks_are_ordinary_pytest(tmp_path):
    master = question("tools", 1, "tools", TOOLS)
    with grading(make_course(tmp_path, master, "", ORDINARY_PYTEST, "")) as grade:
        assert scores(grade(TOOLS)) == {"tools": 1}
        lenient = grade(TOOLS.replace('raise ValueError("negative")', "return 0"))
        aliased = grade(TOOLS.replace("np.linalg.inv", "alias"))
    outcomes = [check.outcome for check in lenient.questions[0].checks]
    assert outcomes[:3] == ["failed", "skipped", "passed"]
    assert "should have raised" in failure(lenient, "tools").message
    assert (scores(aliased), failure(aliased, "tools").mistake) == ({"tools": 0.3}, "calls_pinv")


@pytest.mark.parametrize(
    "broken", ["undefined_name", "assert nb.x == 41", "pytest.skip()", "import os; os._exit(1)"]
)
def test_a_check_that_breaks_holds_the_grade(tmp_path, broken):
    hidden = HIDDEN.replace("expect(nb.x).close_to(solution.x)", broken)
    with grading(make_course(tmp_path, hidden=hidden)) as grade:
        run = grade(*RIGHT)
    assert (run.status, run.questions) == (Status.HELD, ())
    assert "test_value" in run.staff or "worker process ended" in run.staff


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            {"hidden": HIDDEN.replace('"value"', '"valeu"')},
            "test_tiny_hidden.py.*Did you mean 'value'",
        ),
        ({"hidden": HIDDEN.replace("1.5", "1")}, "test_tiny_hidden.py.*add up to 1.5 points"),
        ({"hidden": HIDDEN + "\ndef test_bare(): pass"}, "test_bare has no question"),
        ({"hidden": HIDDEN + "\nimport nothing_such"}, "(?s)test_tiny_hidden.py.*nothing_such"),
        ({"master": [*MASTER, Cell("code", "1 / 0")]}, "tiny.ipynb, cell 26.*ZeroDivisionError"),
    ],
)
def test_an_authors_mistake_names_the_file(tmp_path, change, said):
    with grading(make_course(tmp_path, **change)) as grade, pytest.raises(Problem, match=said):
        grade(*RIGHT)


def test_a_master_may_use_magics_and_data(tmp_path):
    master = [*MASTER, Cell("code", "%matplotlib inline\nopen('data/numbers.csv').read()")]
    with grading(make_course(tmp_path, master)) as grade:
        assert scores(grade(*RIGHT)) == FULL


def test_a_failure_has_fields_for_what_went_wrong(grade):
    found = failure(grade("1 / 0\ntwo = 2", "def double(n):\n    return two * n"), "double")
    assert (found.kind, found.name) == ("raised", "double")
    assert (found.exception, found.missing) == ("NameError", "two")
    assert "`two` is missing because cell 1 did not finish." in found.message


def test_a_master_with_no_public_checks_imports_a_supplied_module(tmp_path):
    hidden = HIDDEN.replace("points=1.5", "points=2")
    make_course(tmp_path, [*MASTER, Cell("code", "import supplied")], hidden=hidden)
    (tmp_path / "assignments/tiny/test_tiny.py").unlink()
    (tmp_path / "assignments/tiny/supplied.py").write_text("K = 1")
    with grading(tmp_path) as grade:
        assert scores(grade(*RIGHT)) == FULL
