import numpy as np
import pytest

from autograder.formats.native.course import load_native
from autograder.grading.behaviour import _rounded
from autograder.model.answer_groups import group_of
from tests.tiny import QUADRUPLE, VALUE, grading, make_course, question


def group(run, name="double"):
    assert run.questions, run.staff
    result = next(each for each in run.questions if each.id == name)
    return group_of(result, result.answer_key, 0)


@pytest.fixture
def double(grade):
    return lambda body: group(grade(VALUE, f"def double(n):\n    {body}", QUADRUPLE))


@pytest.mark.parametrize(
    ("one", "alike", "unlike"),
    [
        ("return n**3 / 7", "return (n / 7 + 1e-13) * n * n", "return n**3 / 9"),
        ("return total", "return rest", "return 1 / 0"),
        ("a += n", "b = b + n", "return n[0]"),
        ("return [][0]", "x = [1]; return x[5]", "return {}[0]"),
        ("raise ValueError(object())", "x = [1]; raise ValueError(object())", "raise ValueError"),
    ],
)
def test_the_same_results_make_one_group(double, one, alike, unlike):
    assert double(one) == double(alike)
    assert double(one).id != double(unlike).id


def test_other_checks_passed_make_another_group(double):
    assert double("return 2 * n if n < 0 else n + 1") != double("return n + 1")


def test_a_title_says_what_goes_wrong(double):
    assert double("return n + 1").mistake_title == "double(3) gives 4"
    assert double("return [][0]").mistake_title == "double(3) raises IndexError"


def test_a_known_mistake_keeps_its_group(double, tiny_course):
    squared = double("return n * n")
    assert squared.id == "mistake:squared"
    title = squared.title(load_native(tiny_course, "tiny").assignment, "double")
    assert title == "Squared: You multiplied the number by itself"


def test_rounding_errors_and_containers_change_nothing():
    rng = np.random.default_rng(0)
    for _ in range(200):
        values = rng.normal(size=rng.integers(1, 9)) * 10.0 ** rng.integers(-8, 9)
        assert _rounded(values) == _rounded(values * (1 + 1e-14))
        assert _rounded(values) != _rounded(values * 1.01)
    assert _rounded(1e-16) == _rounded(-0.0) == _rounded(0)
    assert _rounded(0.9999999999999) == _rounded(1)
    assert _rounded([1, 2.0]) == _rounded((1, 2))
    assert _rounded({"a": 1, "b": 2}) == _rounded({"b": 2, "a": 1})
    assert _rounded(np.nan) != _rounded(np.inf)


def test_unlike_bars_are_not_one_mistake(tmp_path):
    hidden = """
        from autograder.checks import check

        @check("value", points=1)
        def test_bars(nb):
            nb.x.draw().has_bars({"a": 1, "b": 2})
    """
    solution = "import matplotlib.pyplot as plt\nx = lambda: plt.bar(['a', 'b'], [1, 2])"
    master = question("value", 1, "x", solution)
    with grading(make_course(tmp_path, master, "", hidden, "", call_seconds=10)) as grade:
        one, alike, unlike = (
            group(grade(f"import matplotlib.pyplot as plt\ndef x():\n    plt.{call}"), "value")
            for call in (
                "bar(['a', 'b'], [3, 4])",
                "barh(['b', 'a'], [4, 3], height=0.3)",
                "bar(['a', 'b'], [5, 9])",
            )
        )
    assert one == alike
    assert one.id != unlike.id
    assert "wrong lengths" in one.mistake_title


def test_text_that_looks_like_code_or_an_address_is_a_result_like_any_other(double):
    for one, other in (("0x1f", "0x20"), ("f()", "g()"), ("name 'a'", "name 'b'")):
        assert _rounded(one) != _rounded(other)
    assert _rounded("<A object at 0x7f01>") == _rounded("<A object at 0x7f02>")
    assert double("return hex(n)").mistake_title == "double(3) gives '0x3'"


def test_a_long_word_as_a_result_does_not_stall_the_grader():
    assert _rounded("ACGT" * 250_000) != _rounded("TGCA" * 250_000)


def test_only_so_much_is_read_of_a_nested_value():
    assert len(repr(_rounded([[[0.5] * 100] * 100] * 20))) < 500_000
