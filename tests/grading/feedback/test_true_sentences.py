import numpy as np
import pytest
from matplotlib.figure import Figure

from autograder.checks import Mismatch, expect
from autograder.checks.general_hints import explain_error
from autograder.checks.plots import Plot
from autograder.grading.answer_key import FRAME
from autograder.model.records import CheckResult, Failure, FailureKind, QuestionResult
from autograder.probe.figures import read_figure
from autograder.probe.unfinished import near_name
from autograder.reports.student_report import Said, Section, checks
from tests.tiny import ANSWERS, DOUBLE, VALUE, failure, grading, make_course

MORE_ANSWERS = """
### wrong: cancelled
You subtracted the number from itself.
```python
def double(n):
    return n - n
```

### wrong: indexed
You took the length.
```python
def double(n):
    return 2 * len(n)
```
"""


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("true"), answers=ANSWERS + MORE_ANSWERS)
    with grading(root) as grade:
        yield grade


@pytest.mark.parametrize(
    ("body", "mistake"),
    [
        ("return n * n", "squared"),
        ("return -n + n - 0", "cancelled"),
        ("return len(n) * 2", "indexed"),
        ("return 0", None),
        ("return [*map(len, [n])]", None),
        ("return 9 if n == 3 else 0.123 * n", None),
    ],
)
def test_a_known_hint_needs_a_whole_match_that_says_something(graded, body, mistake):
    run = graded(VALUE, f"def double(n):\n    {body}")
    found = [check.failure for check in run.questions[1].checks if check.failure]
    assert {f.mistake for f in found if f.hint.startswith(FRAME)} == ({mistake} - {None})


@pytest.mark.parametrize("body", ["...", "pass", '"""Doubles."""\n    ...'])
def test_an_untouched_function_is_told_so(graded, body):
    run = graded(VALUE, f"def double(n):\n    {body}", f"def quadruple(n):\n    {body}")
    for found in failure(run, "double"), failure(run, "quadruple"):
        assert (found.kind, "untouched" in found.message) == (FailureKind.PLACEHOLDER, True)
    assert "untouched" not in failure(graded("def double(n):\n    2 * n"), "double").message


def test_a_misspelt_name_gets_the_near_one(graded):
    assert "does define `Doubel`" in failure(graded("Doubel = abs"), "double").message
    assert "does define" not in failure(graded(DOUBLE), "quadruple").message


def test_names_that_are_meant_to_differ_are_not_near():
    given = ["A_2x2", "b_2x2", "x_2x3", "x_3x2", "x", 7]
    assert (near_name("x_2x2", given), near_name("x_2x2", [*given, "x2x2"])) == ("", "x2x2")


@pytest.mark.parametrize(
    "code",
    ["a = []; a += 1", "[][0]", "len(1)", "1[0:1]", "[1] + 1", "(1,).append(2)", "[1].add(2)"],
)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_an_error_of_plain_python_gets_no_word_of_arrays(code):
    with pytest.raises((TypeError, IndexError, AttributeError)) as error:
        exec(code)
    hint = explain_error(str(error.value))
    assert hint
    assert not any(word in hint for word in ("shape", "array", "np.", "dimension", "column"))


def test_a_wrong_shape_blames_no_operator():
    with pytest.raises(Mismatch) as error:
        expect(np.sqrt([[4, 1], [1, 9]])).close_to([2, 3])
    assert "`" not in error.value.hint


def rows(*failures):
    results = (CheckResult(f"c{n}", f"C{n}", 0, "failed", False, f) for n, f in enumerate(failures))
    return checks(QuestionResult("q", tuple(results)), {}, show_hidden=True)


def test_only_the_same_failure_has_the_same_reason():
    wrong, raised = Failure("Not right.", "Hint.", "m"), Failure("It raised.", "Hint.", "m")
    assert [row.as_above for row in rows(wrong, wrong, raised, wrong)] == [0, 1, 0, 0]
    assert [row.hint for row in rows(wrong, raised)] == ["Hint.", ""]
    assert not any(row.as_above for row in rows(Failure("Not right."), Failure("Not right.")))


def test_a_failed_question_of_no_points_is_not_full_marks():
    blank = dict.fromkeys(Section._fields)
    facts = {"score": 0, "points": 0, "checks": rows(Failure("Not right.")), "said": Said()}
    assert not Section(**blank | facts).full


def test_a_constant_is_not_taken_for_a_slip():
    with pytest.raises(Mismatch) as error:
        expect([1, 1]).close_to([1.8, 1.4])
    assert not error.value.hint


def test_otters_export_is_not_said_to_be_missing(graded):
    run = graded("from otter.export import export_notebook", "x = 41")
    assert (run.notes, run.doubts, run.cells[0].notes, run.cells[0].error) == ((), (), (), None)


def test_a_few_points_that_fit_by_chance_do_not_hide_swapped_axes():
    x, y = np.array([-0.9, -0.22, 0.2, 0.7, 1.2, 1.8, 1.15]), np.array([0, 1, 0, 1, 0, 1, 1])
    ax = Figure().add_subplot()
    ax.scatter(y, x)
    with pytest.raises(Mismatch) as error:
        Plot(read_figure(ax.figure)).has_points(
            x, y, within=(0, 0.25), mistakes={"classes": (x > 0.5, y)}
        )
    assert error.value.mistake == "axes_swapped"
