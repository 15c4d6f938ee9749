"""The search for the faulty line, on a real worker in the real sandbox."""

import pytest

from autograder.model.records import Cell
from tests.tiny import grading, make_course, question, scores

TOTAL = """def total(values):
    result = 0
    for value in values:
        if value > 0:
            result += value
    return result"""
DOTS = """def dots(xs, ys):
    plt.scatter(xs, ys)
    plt.xlabel("x")
    plt.ylabel("y")"""
SALES = "import pandas as pd\nsales = pd.Series({'Mon': 3, 'Tue': 5})"
MASTER = [
    Cell("code", "import numpy as np\nimport matplotlib.pyplot as plt"),
    Cell("code", "data = np.array([[1.0, 2.0], [4.0, 9.0]])"),
    *question("total", 2, "total", "total = lambda values: sum(v for v in values if v > 0)"),
    *question("means", 1, "means", "means = data.mean(axis=0)"),
    *question("secret", 1, "half", "half = lambda n: n / 2"),
    *question("known", 1, "double", "double = lambda n: 2 * n"),
]
HIDDEN = """
from pathlib import Path
from autograder.checks import check, expect

@check("total", points=1)
def test_drawn(nb, solution, rng):
    values = [3, -2, *rng.integers(-90, 90, 6).tolist()]
    assert nb.total(values) == solution.total(values)

@check("total", points=1)
def test_edges(nb, solution):
    for values in ([], [5], [-1], [1, 2]):
        assert nb.total(values) == solution.total(values)

@check("means", points=1)
def test_means(nb, solution):
    expect(nb.means).close_to(solution.means)

@check("secret", points=1)
def test_secret(nb):
    n = int(Path(__file__).with_name("secret.txt").read_text())
    assert nb.half(n) == n / 2

@check("known", points=1)
def test_double(nb):
    assert nb.double(7) == 14
"""
ANSWERS = """
## known

### wrong: squared
You multiplied the number by itself.
```python
double = lambda n: n**2
```
"""
GIVEN = "import numpy as np\ndata = np.array([[1.0, 2.0], [4.0, 9.0]])"


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("course"), MASTER, "", HIDDEN, ANSWERS)
    (root / "solutions/tiny/secret.txt").write_text("4711")
    with grading(root) as run:
        yield run


def repair(run, name="total"):
    return next(result.repair for result in run.questions if result.id == name)


def places(found):
    return [(line.cell, line.line, line.kind) for line in found.lines]


def test_one_slip_is_located_and_costs_its_points(grade):
    wrong = TOTAL.replace("> 0:", "< 0:  # mine") + "\n\nprint(total([1]))"
    run = grade(GIVEN, wrong)
    assert places(repair(run)) == [(2, 4, "comparison")]
    assert repair(run).fix == wrong.replace("<", ">")
    assert scores(run)["total"] == 0
    assert repair(grade(GIVEN, wrong)) == repair(run)


def test_two_slips(grade):
    wrong = TOTAL.replace("    return", "        return").replace("result = 0", "result = 1")
    assert places(repair(grade(wrong))) == [(1, 2, "off_by_one"), (1, 6, "indent")]


def test_a_slip_in_a_helper_in_another_cell(grade):
    helper = "x = 1\n\ndef counts(v):\n    return v < 0"
    run = grade(helper, TOTAL.replace("value > 0", "counts(value)"))
    assert places(repair(run)) == [(1, 4, "comparison")]


def test_a_loop_without_end(grade):
    wrong = """
    def total(values):
        i = result = 0
        while i < len(values):
            if values[i] > 0:
                result += values[i]
                i += 1
        return result"""
    assert places(repair(grade(wrong))) == [(1, 7, "indent")]


@pytest.mark.parametrize(
    ("answer", "place"),
    [
        ("means = data.mean(axis=1)", (2, 1, "axis")),
        ("sums = data.sum(axis=0)\nmeans = sum / 2", (2, 2, "name")),
        ("data = data * 2\nmeans = data.sum(axis=1) / 4", (2, 2, "axis")),
    ],
)
def test_a_value(grade, answer, place):
    assert places(repair(grade(GIVEN, answer), "means")) == [place]


def test_the_key_is_the_same_whatever_the_names(grade):
    wrong = TOTAL.replace("> 0", "< 0")
    renamed = "# mine\n" + wrong.replace("result", "acc").replace("    ", "  ")
    other = TOTAL.replace("+=", "-=")
    keys = [repair(grade(each)).key for each in (wrong, renamed, other)]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("secret", "half = lambda n: n * 2"),
        ("known", "double = lambda n: n**2"),
        ("total", "def total(values):\n    ..."),
        ("means", "means = [2.5, 4.5]"),
        ("total", "import os\ndef total(values):\n    return values or os._exit(0)"),
    ],
)
def test_no_place_is_given(grade, name, answer):
    run = grade(GIVEN, answer)
    assert scores(run)[name] == 0
    assert repair(run, name) is None


def test_a_call_that_needs_its_checks_patches_is_not_made_without_them(tmp_path):
    master = question("typed", 1, "typed", "typed = lambda: int(input()) + 1")
    hidden = """
from autograder.checks import check

@check("typed", points=1)
def test_typed(nb, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda: "4")
    assert nb.typed() == 5
"""
    with grading(make_course(tmp_path, master, "", hidden, "")) as grade:
        run = grade("def typed():\n    return int(input()) - 1")
    assert places(repair(run, "typed")) == [(1, 2, "operator")]


def test_a_solution_that_reads_input_cannot_stop_the_worker(tmp_path):
    master = question("typed", 1, "typed", "typed = lambda: input()")
    hidden = """
from autograder.checks import check

@check("typed", points=1)
def test_typed(nb, solution):
    assert nb.typed() == solution.typed()
"""
    with grading(make_course(tmp_path, master, "", hidden, "")) as grade:
        run = grade("typed = lambda: 'a'")
    assert run.status == "held" and "EOF when reading a line" in run.staff


@pytest.fixture(scope="module")
def grade_chain(tmp_path_factory):
    master = [
        Cell("code", "import matplotlib.pyplot as plt"),
        *question("square", 2, "square", "square = lambda n: n * n"),
        *question("cube", 1, "cube", "cube = lambda n: n**3"),
        *question("dots", 1, "dots", DOTS),
    ]
    opening, *rest = question("bars", 1, "", "sales.plot.bar()")
    master += [Cell("code", SALES), Cell("raw", f"{opening.source}\nplot: true"), *rest]
    hidden = """
import pytest
from autograder.checks import check

@check("square", points=2)
@pytest.mark.parametrize("n", [3, -3])
def test_square(nb, n):
    assert nb.square(n) == 9

@check("cube", points=1)
def test_cube(nb):
    assert [nb.cube(3), nb.cube(5)] == [27, 125]

@check("bars", points=1)
def test_bars(plot):
    plot.has_bars({"Mon": 3, "Tue": 5})

@check("dots", points=1)
def test_dots(nb):
    nb.dots.draw([1, 2, 4], [7, 5, 6]).has_points([1, 2, 4], [7, 5, 6]).has_labels()
"""
    with grading(make_course(tmp_path_factory.mktemp("chain"), master, "", hidden, "")) as run:
        yield run


def test_right_code_is_not_blamed_for_an_answer_that_is_all_wrong(grade_chain):
    run = grade_chain("square = lambda n: -n * n", "cube = lambda n: n * square(n)")
    assert repair(run, "square") and not repair(run, "cube")
    run = grade_chain("square = lambda n: n * abs(n)", "cube = lambda n: n + square(n)")
    assert places(repair(run, "cube")) == [(2, 1, "operator")]


@pytest.mark.parametrize(
    ("right", "wrong", "place"),
    [("scatter", "plot", (2, 2, "function")), ("plt.ylabel", "plt.title", (2, 4, "function"))],
)
def test_a_plot(grade_chain, right, wrong, place):
    answer = DOTS.replace(right, wrong) + "\n    return None"
    run = grade_chain("import matplotlib.pyplot as plt", answer)
    assert places(repair(run, "dots")) == [place]


def test_a_plot_that_changes_a_setting_in_place_leaves_no_trace(grade_chain):
    answer = f"{DOTS}\n    plt.rcParams['figure.figsize'][0] = 2"
    look = "print(plt.rcParams['figure.figsize'])"
    run = grade_chain("import matplotlib.pyplot as plt", answer, look, "grader.check('dots')", look)
    assert run.cells[2].outputs == run.cells[4].outputs


@pytest.mark.parametrize("then", ["", "\nprint(unknown)"])
def test_an_edit_that_only_stops_the_cell_is_no_fix(grade_chain, then):
    wrong = f"sales.plot.bar()\nsales.hist(){then}"
    found = repair(grade_chain(SALES, wrong, "grader.check('bars')"), "bars")
    assert ".list()" not in found.fix and "sales.hist()" not in found.fix


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("total", TOTAL.replace("> 0", "< 0") + "\nassert total([-1]) == -1"),
        ("means", "means = data.mean(axis=1)\nassert means[0] == 1.5"),
    ],
)
def test_a_fix_may_break_a_line_below_the_answer(grade, name, wrong):
    assert len(repair(grade(GIVEN, wrong), name).lines) == 1
