"""What a first assignment with tables and models runs into."""

import re

import pytest

from autograder.formats.native.course import load_native
from autograder.formats.native.native_grader import run_solution
from autograder.model.errors import Problem
from autograder.model.records import Cell, Status
from tests.tiny import HIDDEN, REPOSITORY, failure, grading, make_course, question, scores

RIDES = "station,temp,wind,rides\nA,15,7,181\nB,28,1,348\nA,9,4,120\nB,20,9,230\nC,3,2,70\n"
SETUP = """
import numpy as np, pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
rides = pd.read_csv("rides.csv")
"""
BUSIEST = "def busiest(table, n):\n    return table.nlargest(n, 'rides')"
MODEL = "model = LinearRegression().fit(rides[['temp', 'wind']], rides.rides)"
KINDS = """
from autograder.checks import check

@check("kinds", points=1)
def test_kinds(nb):
    assert nb.fitted.coef_.size == 2
    assert len(nb.summary.columns) == 4 and nb.summary["wind"].size == 5
    assert len(nb.vector) == 2 and nb.vector[0] == 1 and nb.vector.shape == (2,)
    assert nb.mean.round() == 2
"""
VALUES = f"{MODEL}; fitted, summary, vector, mean = model, rides, np.ones(2), np.float64(2)"


@pytest.fixture(scope="module")
def bikes(tmp_path_factory):
    """Its hidden checks are the recipes of the authors' guide."""
    guide = (REPOSITORY / "docs/author.md").read_text("utf-8").partition("### A table")[2]
    recipes = "".join(re.findall(r"(?s)```python\n(.*?)```", guide)[:2])
    master = [
        Cell("code", SETUP),
        *question("busiest", 2, "busiest", BUSIEST),
        *question("model", 2, "model", MODEL),
        *question("kinds", 1, "fitted", VALUES),
    ]
    root = make_course(
        tmp_path_factory.mktemp("bikes"),
        master,
        KINDS,
        recipes,
        "",
        cell_seconds=20,
        call_seconds=10,
        memory_mb=1000,
    )
    (root / "assignments/tiny/rides.csv").write_text(RIDES)
    with grading(root) as grade:
        yield lambda *cells: grade(SETUP, *cells)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("fitted = np.ones(2)", "`fitted` is an array, which has no `coef_`."),
        ("summary = rides.temp", "`summary` is a Series, which has no `columns`."),
        ("summary = rides.add_prefix('_')", "`summary` has nothing labelled `wind`."),
        ("vector = 1.0", "`vector` is a number, which has no length."),
        ("vector = {1, 2}", "`vector` is a set, which cannot be indexed."),
        ("mean = 'two'", "`mean` is a string, which has no `round`."),
    ],
)
def test_an_answer_of_the_wrong_kind_fails_only_its_check(bikes, change, said):
    assert failure(bikes(VALUES, change), "kinds").message == said


@pytest.mark.parametrize("change", ["vector = [1, 1]", "vector = (1, 1)", "mean = 2.0"])
def test_another_form_of_a_right_answer_is_held(bikes, change):
    assert bikes(VALUES, change).status == Status.HELD


@pytest.mark.parametrize(
    ("model", "points"),
    [
        ("LinearRegression().fit(rides[['wind', 'temp']], y)", 2),
        ("LinearRegression().fit(rides[['temp', 'wind']].values, y)", 2),
        ("LinearRegression().fit(rides[['wind', 'temp']].values, y)", 2),
        ("make_pipeline(StandardScaler(), LinearRegression()).fit(rides[['wind', 'temp']], y)", 2),
        ("LinearRegression(fit_intercept=False).fit(rides[['temp', 'wind']], y)", 0),
        ("LinearRegression().fit(rides[['temp']], y)", 0),
        ("LinearRegression()", 0),
        ("np.ones(2)", 0),
    ],
)
def test_the_guides_model_recipe(bikes, model, points):
    assert scores(bikes(f"y = rides.rides\nmodel = {model}"))["model"] == points


@pytest.mark.parametrize(
    ("rows", "points"), [("tail(n)", 2), ("tail(n).reset_index(drop=True)", 2), ("head(n)", 0)]
)
def test_the_guides_table_recipe(bikes, rows, points):
    run = bikes(f"busiest = lambda table, n: table.sort_values('rides').{rows}")
    assert scores(run)["busiest"] == points


def test_a_quoted_error_ends_in_one_full_stop(grade):
    run = grade("def double(n):\n    raise ValueError('No.')")
    assert failure(run, "double").message == "`double` raised `ValueError: No`."


@pytest.mark.parametrize(
    ("master", "said"),
    [
        (question("one", 1, "heigt", "height = 1"), "'heigt' in `defines`.*mean 'height'"),
        (question("one", 1, "x", "x = open('a.csv')"), "solutions/tiny/a.csv to assignments/tiny/"),
    ],
)
def test_a_fault_of_the_master_comes_with_its_fix(tmp_path, master, said):
    (make_course(tmp_path, master, answers="") / "solutions/tiny/a.csv").touch()
    with pytest.raises(Problem, match=said):
        run_solution(load_native(tmp_path, "tiny"))


def test_a_syntax_error_shows_only_the_authors_line(tmp_path):
    course = make_course(tmp_path, hidden=HIDDEN.replace("(nb, rng):", "(nb, rng)"))
    with grading(course) as grade, pytest.raises(Problem, match="def test_quadruple") as raised:
        grade("")
    assert "ast." not in str(raised.value)


def test_a_table_as_input_has_lines_of_its_own(bikes):
    call = failure(bikes("busiest = lambda table, n: table"), "busiest").example.call
    assert call.startswith("import pandas as pd\nbusiest(\n    table=pd.DataFrame({")
