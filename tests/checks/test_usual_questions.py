"""A plot with no name, hidden data and growth of cost, in one assignment made from the manual."""

import io
import json
import re
import subprocess
import sys
from zipfile import ZipFile

import nbformat
import pytest
from msgspec import json as as_json
from nbclient import NotebookClient
from otter.run import main as otter_run

from autograder.formats.native.course import load_native, read_course_config
from autograder.formats.native.starter import refresh_starter
from autograder.model.records import Cell
from autograder.notebooks.writer import to_file
from autograder.otter_bridge.bundle import make_bundle
from tests.tiny import (
    REPOSITORY,
    autograder,
    failure,
    grading,
    make_course,
    needs_landlock,
    notebook,
    printed,
    question,
    scores,
)


def documented(page, name):
    text = (REPOSITORY / "docs" / page).read_text("utf-8")
    return next(b for b in re.findall(r"```python\n(.*?)```", text, re.S) if f"def {name}(" in b)


SETUP = """import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
trips = pd.DataFrame({"day": ["Mon", "Tue", "Mon", "Wed"], "km": [2, 5, 4, 1]})"""
GIVEN = 'plt.plot([0, 1], [5, 6], color="red")\nplt.title("A given picture")'
BARS = 'sns.barplot(trips, x="day", y="km")'
SUMS = 'sns.barplot(trips, x="day", y="km", estimator="sum")'
SPREAD = 'plt.hist(trips["km"], bins=4)'
LABEL = "def label(text):\n    return 'long' if len(text) > 9 else 'short'"
TELLS = "def label(text):\n    print(text)\n    raise type(text, (KeyError,), {})(text)"
LINEAR = "def has_repeat(items):\n    return len(set(items)) < len(items)"
QUADRATIC = "def has_repeat(items):\n    return any(x in items[:i] for i, x in enumerate(items))"
HELD_OUT = "text,label\nzq_xjkvwpzq_xj,long\nzq_xj,short\n"
FULL = {"by_day": 2, "spread": 1, "label": 2, "repeats": 2}


def drawing(name, points, solution):
    opening, *rest = question(name, points, "", solution)
    return [Cell("raw", opening.source.replace("defines: []", "plot: true")), *rest]


MASTER = [
    Cell("markdown", "# Tiny"),
    Cell("code", SETUP),
    *drawing("by_day", 2, BARS)[:-1],
    Cell("code", GIVEN),
    Cell("raw", "# END QUESTION"),
    *drawing("spread", 1, SPREAD),
    *question("label", 2, "label", LABEL),
    *question("repeats", 2, "has_repeat", LINEAR),
]
PUBLIC = f"""{documented("kit-plots-samples.md", "test_bars")}
{documented("kit-growth.md", "test_linear")}
@check("spread", points=1)
def test_spread(plot):
    plot.has_histogram([2, 5, 4, 1])
"""
HIDDEN = f"""{documented("kit-hidden-data.md", "test_held_out")}
{documented("kit-plots-samples.md", "test_same_plot")}
from pathlib import Path
import pytest
LINES = Path(__file__).with_name("held_out.csv").read_text().split()
ROWS = [line.split(",") for line in LINES[1:]]

@check("label", points=0.5)
@pytest.mark.parametrize("row", ROWS, ids=[text for text, _ in ROWS])
def test_each(nb, row):
    if nb.label(row[0]) != row[1]:
        raise Mismatch(f"Wrong for {{row}}", hint=row[0], mistake=row[0])

@check("label", points=0.5)
def test_open(nb):
    assert nb.label("tiny") == "short"
"""
ANSWERS = f"""
## by_day
### right: with pandas
```python
trips.groupby("day").km.mean().sort_values().plot.barh()
plt.show()
plt.clf()
```
### wrong: sums
These are totals.
```python
{SUMS}
```
## repeats
### wrong: searches
Each search goes through the list.
```python
{QUADRATIC}
```
"""


def work(by_day=BARS, spread=SPREAD, label=LABEL, repeats=LINEAR, given=GIVEN):
    cells = [SETUP]
    for name, *code in [("by_day", by_day, given), ("spread", spread), ("label", label)]:
        cells += [Cell("markdown", f"### About {name}"), *code, f'grader.check("{name}")']
    return [*cells, repeats]


WRONG = work(SUMS, "...", TELLS, QUADRATIC)
WRONG_SCORES = {"by_day": 0, "spread": 0, "label": 0, "repeats": 0.5}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    limits = {"cell_seconds": 60, "call_seconds": 30, "memory_mb": 1000}
    root = make_course(tmp_path_factory.mktemp("usual"), MASTER, PUBLIC, HIDDEN, ANSWERS, **limits)
    (root / "solutions/tiny/held_out.csv").write_text(HELD_OUT)
    refresh_starter(root, "tiny")
    for name, cells in {"right": work(), "wrong": WRONG}.items():
        (root / f"{name}.ipynb").write_bytes(to_file(notebook(*cells)))
    return root


@pytest.fixture(scope="module")
def grade(course):
    with grading(course) as grade:
        yield grade


def test_grading(grade):
    assert scores(grade(*work())) == FULL
    run = grade(*WRONG)
    assert scores(run) == WRONG_SCORES
    assert failure(run, "by_day").hint.endswith("These are totals.")
    assert run.questions[0].answer == SUMS
    assert failure(run, "spread").message == "No plot was drawn for this question."
    assert "grows like `n**2`" in failure(run, "repeats").message
    assert "zq_x" not in as_json.encode(run).decode()


@pytest.mark.parametrize(
    ("cells", "by_day", "spread"),
    [
        (work('sns.catplot(trips, y="day", x="km", kind="bar")\nplt.show()'), 2, 1),
        (work(given=GIVEN.replace("red", "blue")), 2, 1),
        (work(by_day=SPREAD, spread="pass"), 0, 0),
        (work(by_day="pass", spread=BARS), 0, 0),
        ([c for c in work() if isinstance(c, str)], 2, 1),
        ([c for c in work() if "grader" not in str(c)], 2, 1),
        ([*work(SUMS)[:5], BARS, *work()[5:]], 2, 1),
    ],
    ids=["figure-level", "edited given", "earlier", "later", "no headings", "no checks", "fixed"],
)
def test_the_plot_is_the_one_drawn_for_the_question(grade, cells, by_day, spread):
    assert scores(grade(*cells)) == FULL | {"by_day": by_day, "spread": spread}


@pytest.mark.parametrize(
    "body",
    [
        "return text",
        "return open('/Users/me/' + text).read()",
        "np.typecodes[text] = 1; raise ValueError(np.typecodes)",
        "open('kept', 'a').write(text); raise ValueError(open('kept').read())",
    ],
)
def test_hidden_data_is_in_no_part_of_a_run(grade, body):
    run = grade(*work(label=f"import numpy as np\ndef label(text):\n    {body}"))
    assert scores(run)["label"] == 0
    assert "zq_x" not in as_json.encode(run).decode()
    *_, without_data = run.questions[2].checks
    assert without_data.failure.example.call == "label(text='tiny')"


@needs_landlock
def test_hidden_data_is_out_of_the_students_reach(course, grade):
    paths = [str(course / "solutions/tiny/held_out.csv"), "held_out.csv"]
    run = grade(*(f"print(open({path!r}).read())" for path in paths))
    assert all("cannot reach" in cell.notes[0] and not printed(cell) for cell in run.cells)
    with ZipFile(io.BytesIO(load_native(course, "tiny").hand_out(course))) as handout:
        assert not any(b"zq_x" in handout.read(name) for name in handout.namelist())


def test_the_students_own_kernel(course):
    def check(name):
        return f'grader.check("{name}")'

    cells = ['from autograder import Notebook\ngrader = Notebook("tiny")', SETUP]
    cells += [SUMS, check("by_day"), BARS, GIVEN, check("by_day"), check("spread")]
    cells += [f"{SPREAD}\nplt.show()\n{check('spread')}", check("by_day")]
    cells += [QUADRATIC, check("repeats"), LINEAR, check("repeats")]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(book, resources={"metadata": {"path": course / "assignments/tiny"}}).execute()
    said = [cell.outputs[-1].data["text/plain"] for cell in book.cells if ".check(" in cell.source]
    tallies = [re.search(r"(\d) of \d", text)[1] for text in said]
    assert tallies == ["0", "1", "0", "1", "1", "1", "2"], said
    assert "No plot was drawn" in said[2]


def test_plain_pytest(course):
    def run(*options):
        command = [sys.executable, "-m", "pytest", "-q", "assignments", "solutions", *options]
        return subprocess.run(command, cwd=course, capture_output=True, text=True).stdout

    chosen = ("-k", "same_plot or held_out or linear")
    assert "3 passed" in run("--notebook=right.ipynb", *chosen)
    assert "3 failed" in run("--notebook=wrong.ipynb", *chosen)


@pytest.mark.parametrize(("name", "expected"), [("right", FULL), ("wrong", WRONG_SCORES)])
def test_otter_run(course, tmp_path, name, expected):
    bundle = tmp_path / "autograder.zip"
    bundle.write_bytes(make_bundle(load_native(course, "tiny"), read_course_config(course, "tiny")))
    otter_run(str(course / f"{name}.ipynb"), autograder=bundle, output_dir=tmp_path)
    results = (tmp_path / "results.json").read_text()
    assert {t["name"]: t["score"] for t in json.loads(results)["tests"] if "score" in t} == expected
    assert "zq_x" not in results


def test_verify(course):
    done = autograder(course, "verify", "tiny", "--seeds", "1")
    assert done.returncode == 0, done.stdout + done.stderr
