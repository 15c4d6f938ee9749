"""Existing otter assignments, graded by us and by otter itself."""

import json
import zipfile
from contextlib import closing

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell
from otter.api import grade_submission
from otter.assign import main as otter_assign

from autograder.formats.otter.autograder_zip import load_zip
from autograder.formats.otter.gradescope_results import question_scores
from autograder.formats.otter.read_tests import files_to_load
from autograder.formats.protocol import Job
from autograder.model import failure_text
from autograder.model.errors import Problem, WrongCall
from autograder.model.records import Cell, Counterexample, Status, Why
from autograder.notebooks.reader import read_notebook
from autograder.sandbox.host import protection
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig
from tests.tiny import autograder, failure, grades, hand_in, notebook, printed

SQUARE = {
    "name": "square",
    "points": 3,
    "suites": [
        {
            "cases": [
                {"code": ">>> square(2)\n4", "hidden": False},
                {"code": ">>> square(3)\n9", "hidden": False},
                {"code": ">>> square(-12)\n144", "hidden": True},
            ]
        }
    ],
}
DRAW = """
from otter.test_files import test_case
import helper
OK_FORMAT = False
name = "draw"
@test_case(points=1)
def test_seeded(draw):
    import random
    assert draw == random.Random(5).random()
@test_case(points=0.5)
def test_support(total):
    assert total == helper.TOTAL
"""
BONUS = """
from otter.plugins import AbstractOtterPlugin
class Bonus(AbstractOtterPlugin):
    def before_execution(self, notebook):
        notebook.cells[0].source += "\\nsquare = lambda n: n * abs(n)"
        return notebook
    def after_grading(self, results):
        results.update_score("draw", self.plugin_config["points"])
"""
FILES = {
    "tests/square.py": f"OK_FORMAT = True\ntest = {SQUARE!r}",
    "tests/draw.py": DRAW,
    "files/helper.py": "TOTAL = 6",
    "files/data/numbers.txt": "1 2 3",
    "environment.yml": "dependencies:\n  - pip:\n    - not-installed-here==1.0\n",
}
CELLS = [
    "import otter, random\ngrader = otter.Notebook()",
    "def square(n): return n * 2",
    "grader.check('square')",
    "square = None\ndraw = random.random()",
    "total = sum(map(int, open('data/numbers.txt').read().split()))",
    Cell("code", "total = 0", ignored=True),
]


def ok(name, *expressions, points=1, **suite):
    """A test in otter's old format, which has no OK_FORMAT. Each expression should give 1."""
    cases = [{"code": f">>> {expression}\n1", "hidden": False} for expression in expressions]
    return f"test = { ({'name': name, 'points': points, 'suites': [{'cases': cases} | suite]})!r}"


def make_zip(folder, files=FILES, stem="hw1", **config):
    path = folder / f"{stem}.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in (files | {"otter_config.json": json.dumps({"seed": 5} | config)}).items():
            archive.writestr(name, text)
    return path


def run_each(path, *notebooks):
    with closing(Worker(WorkerConfig(load_zip(path), protection.choose()))) as worker:
        return [worker.grade(Job(notebook(*cells))) for cells in notebooks]


def test_we_score_as_otter_does(tmp_path):
    path = make_zip(tmp_path, assignment_name=None, points_possible=9)
    hand_in(tmp_path / "in", student=CELLS)
    (tmp_path / "in/script.py").write_text("def square(n): return n * n")
    assert autograder(tmp_path, "grade", path, "in").returncode == 0
    rows = grades(tmp_path / "grading", "hw1")
    theirs = grade_submission(str(tmp_path / "in/student.ipynb"), str(path), quiet=True)
    ours = {name: float(rows["student"][name]) for name in theirs.results}
    assert (
        ours
        == {name: test.score for name, test in theirs.results.items()}
        == {"square": 1, "draw": 1.5}
    )
    assert (rows["student"]["total"], rows["script"]["total"]) == ("5", "6")
    another = make_zip(tmp_path, {"tests/draw.py": "OK_FORMAT = False\nname = 'draw'"})
    assert "rename the zip" in autograder(tmp_path, "grade", another, "in").stderr


def test_faults_are_charged_to_whose_they_are(tmp_path):
    crash, look, needed, typo, own = run_each(
        make_zip(tmp_path),
        ["import os\ndef square(n): return os._exit(1) if n == 3 else n * n"],
        ["import glob\nprint(sorted(glob.glob('**/*.py', recursive=True)))\nsquare = abs"],
        ["import not_installed_here"],
        ["import nunpy"],
        ["import not_installed_here", "grader.export(files=['not_installed_here.py'])"],
    )
    assert question_scores(crash)["square"] == 2
    assert printed(look.cells[0]) == "['helper.py']\n"
    assert failure(look, "square").example == Counterexample("square(2)", "2", "4")
    hidden = look.questions[1].checks[2].failure
    assert "144" in hidden.staff
    assert "144" not in "".join(failure_text.lines(hidden))
    assert (needed.status, "not_installed_here" in needed.staff) == (Status.HELD, True)
    assert own.status == Status.GRADED
    assert (typo.status, "nunpy" in typo.notes[-1]) == (Status.GRADED, True)


def test_a_test_runs_whenever_check_is_called_as_in_otter(tmp_path):
    names = ("loop", "function", "given", "never", "last")
    files = {f"tests/{name}.py": f"OK_FORMAT = True\n{ok(name, 'y')}" for name in names}
    cells = [
        CELLS[0],
        "y = 1\nfor q in ['loop', 'last']:\n    grader.check(q)\ny = 2",
        "def report():\n    return grader.check('function')",
        "y = 1\nreport()\ny = 2\ngrader.check('given', {'y': 1})",
        "y = 1\nif not y:\n    grader.check('never')",
        "y = 2\ngrader.check('la' + 'st')\ny = 3",
    ]
    path = make_zip(tmp_path, files)
    (run,) = run_each(path, cells)
    work = hand_in(tmp_path / "in", student=cells) / "student.ipynb"
    theirs = grade_submission(str(work), str(path), quiet=True).results
    expected = dict(zip(names, (1, 1, 1, 0, 0), strict=True))
    assert question_scores(run) == {name: test.score for name, test in theirs.items()} == expected


def test_a_test_sees_the_notebooks_own_file(tmp_path):
    test = ok("q", "int(__import__('os').path.exists('hw.ipynb'))")
    path = make_zip(tmp_path, {"tests/q.py": f"OK_FORMAT = True\n{test}"})
    work = hand_in(tmp_path / "in/ann", hw=["x = 1"]) / "hw.ipynb"
    hand_in(tmp_path / "in/bo", other=["x = 1"])
    autograder(tmp_path, "grade", path, "in", "--jobs", 1)
    ours = {student: row["q"] for student, row in grades(tmp_path / "grading", "hw1").items()}
    assert ours == {"ann": "1", "bo": "0"}
    assert grade_submission(str(work), str(path), quiet=True).total == 1


def test_tests_that_share_a_name_all_count(tmp_path):
    tests = {"q1": ok("q1", "x"), "q2": ok("q1", "y", points=2), "q3": ok("q2", "x", points=4)}
    files = {f"tests/{stem}.py": test for stem, test in (tests | {"q4": ok("own", "z")}).items()}
    (run,) = run_each(make_zip(tmp_path, files), ["x = y = 1"])
    assert question_scores(run) == {"q1": 1, "q2": 2, "q3": 4, "own": 0}


def test_a_notebook_with_none_of_the_answers_is_doubted(tmp_path):
    files = FILES | {"tests/q.py": ok("q", "np.sum([len(v) for v in words])")}
    other, *rest = run_each(
        make_zip(tmp_path, files),
        ["import numpy as np\nv = last_week = 1"],
        ["words = ..."],
        ["total = 0"],
        ["globals()['square'] = lambda n: n * n"],
        ["# nothing yet"],
    )
    assert [doubt.why for doubt in other.doubts] == [Why.NO_ANSWERS]
    assert "wrong file" in other.notes[0]
    assert [run.doubts for run in rest] == [()] * 4


def test_a_new_timestamp_is_the_same_assignment_and_other_tests_are_not(tmp_path):
    def assigned(second, **tests):
        files = {f"tests/{name}.py": ok(name, *cases) for name, cases in tests.items()}
        stem = f"hw-autograder_2026_09_01T10_00_0{second}_123456"
        return load_zip(make_zip(tmp_path, files, stem))

    first = assigned(0, q0=["signed"], q1=["x", "x * x"])
    mended = assigned(1, q0=["int(signed)"], q1=["x", "x + 0", "abs(x)"])
    assert first.assignment.name == mended.assignment.name == "hw-autograder"
    mended.refuse_namesake(first.assignment)
    with pytest.raises(WrongCall, match="rename the zip"):
        assigned(2, q0=["signed"], q1=["y"]).refuse_namesake(first.assignment)


def test_plugins_run(tmp_path):
    plugins = [{"bonus.Bonus": {"points": 0.25}}]
    (run,) = run_each(
        make_zip(tmp_path, FILES | {"files/bonus.py": BONUS}, plugins=plugins), ["pass"]
    )
    assert question_scores(run) == {"draw": 0.25, "square": 2}


def assign(folder):
    """Otter Assign's zip and starter, for a master with one automatic and two manual questions."""
    raw, text, code = new_raw_cell, new_markdown_cell, new_code_cell

    def question(config, asking, solution, *tests):
        answer = [raw("# BEGIN SOLUTION"), solution, raw("# END SOLUTION")]
        cells = [*map(text, asking), *answer, *tests]
        return [raw(f"# BEGIN QUESTION\n{config}"), *cells, raw("# END QUESTION")]

    tests = [raw("# BEGIN TESTS"), code("assert x == 1"), raw("# END TESTS")]
    cells = [
        raw("# ASSIGNMENT CONFIG\ngenerate: true\nexport_cell: false"),
        *question("name: q1", ["Set x."], code("x = 1 # SOLUTION"), *tests),
        *question("name: q2\nmanual: true", ["**Question 2.** Why?", "A hint."], text("Secret.")),
        *question("name: q3\nmanual: true", ["**Question 3.** Plot."], code("'Secret' # SOLUTION")),
    ]
    kernel = {"name": "python3", "display_name": "Python", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "hw.ipynb")
    otter_assign(str(folder / "hw.ipynb"), str(folder / "dist"), no_run_tests=True)
    (path,) = folder.glob("dist/autograder/*.zip")
    return path, (folder / "dist/student/hw.ipynb").read_bytes()


def test_manual_questions_are_found_with_and_without_the_instructors_notebook(tmp_path):
    path, starter = assign(tmp_path)
    work = starter.replace(b"_Type your answer here, replacing this text._", b"Because.")
    cells = read_notebook(work.replace(b"x = ...", b"x = 1"), "hw.ipynb").cells
    ids = ["q1", "written_question_2", "written_question_3"]
    package = load_zip(path)
    assert package.assignment.name == "hw-autograder"
    assert [q.id for q in (*package.assignment.questions, *package.written)] == ids
    assert [(q.title, q.prompt) for q in package.written] == [
        ("Question 2. Why?", "**Question 2.** Why?\n\nA hint."),
        ("Question 3. Plot.", "**Question 3.** Plot."),
    ]
    inside = {"files/own.ipynb": path.with_name("hw.ipynb").read_bytes()}
    assert load_zip(make_zip(tmp_path, inside)).written == package.written
    path = path.rename(path.with_name("renamed.zip"))
    assert load_zip(path).written == package.written
    run, deleted = run_each(path, cells, ["x = 1"])
    assert [result.answer for result in run.questions] == ["x = 1", "Because.", ""]
    assert [result.id for result in deleted.questions] == ids

    path.with_name("hw.ipynb").write_bytes(work)  # a student's copy is not trusted
    assert [question.id for question in load_zip(path).written] == ids[1:]  # from the master
    (tmp_path / "hw.ipynb").unlink()
    assert load_zip(path).written == ()
    files = {"tests/q1.py": ok("q1", "x")}
    plugged = make_zip(tmp_path, files, plugins=["otter.plugins.AbstractOtterPlugin"])
    for (run,) in (run_each(path, cells), run_each(plugged, cells)):
        assert [result.id for result in run.questions] == ids
        assert "Because." in run.questions[1].answer and question_scores(run) == {"q1": 1}


def test_assigning_again_keeps_the_class_and_unmarked_manual_questions_are_not_sent(tmp_path):
    path, starter = assign(tmp_path)
    work = starter.replace(b"_Type your answer here, replacing this text._", b"Because.")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/ann.ipynb").write_bytes(work.replace(b"x = ...", b"x = 1"))
    autograder(tmp_path, "grade", path, "in", "--jobs", 1)
    (sheet,) = tmp_path.glob("grading/*/grades.csv")
    upload = tmp_path / "upload.csv"
    export = ("export", sheet.parent.name, "--format", "blackboard", "--to", upload)
    assert autograder(tmp_path, *export).returncode == 1
    assert not upload.exists() or "ann" not in upload.read_text("utf-8")

    again, _ = assign(tmp_path)
    assert again != path
    autograder(tmp_path, "grade", again, hand_in(tmp_path / "late", bo=["x = 1"]), "--jobs", 1)
    assert list(tmp_path.glob("grading/*/grades.csv")) == [sheet]
    assert set(grades(tmp_path / "grading", sheet.parent.name)) == {"ann", "bo"}


def test_metadata_tests_come_from_the_instructors_notebook(tmp_path):
    path = make_zip(tmp_path, {})
    with pytest.raises(Problem, match="your own copy"):
        load_zip(path)
    (tmp_path / "hw1.ipynb").write_text(
        json.dumps({"metadata": {"otter": {"tests": {"square": SQUARE}}}})
    )
    (run,) = run_each(
        path, [Cell("code", "square = lambda n: n * n", tests=("square",)), "del square"]
    )
    assert question_scores(run) == {"square": 3}


@pytest.mark.parametrize(
    ("files", "config", "said"),
    [
        (FILES, {"lang": "r"}, "R assignment"),
        (FILES, {"grade_from_log": True}, "grade_from_log"),
        ({"tests/q.py": "import not_installed_here"}, {}, "needs not_installed_here"),
        ({"tests/q.py": "name = 'q'"}, {}, r"tests/q\.py defines neither.*OK_FORMAT = False"),
        ({"tests/q.py": "OK_FORMAT = False"}, {}, 'Add `name = "q"`'),
        ({"tests/q.py": "OK_FORMAT = True"}, {}, "no `test` that otter can run"),
        ({"tests/q.py": "test = {'name': 'q'}"}, {}, "missing required field `suites`"),
        ({"tests/q.py": ok("q", "x").replace("code", "cod")}, {}, r"`code`.*cases\[0\]"),
        ({"tests/q.py": ok("q", "x", setup="import os")}, {}, "no `setup`"),
        ({"tests/q.py": "\n{}['key']"}, {}, r"q\.py does not load at line 2.*Mend"),
        ({"tests/q.py": "test = {"}, {}, "never closed.*line 1"),
        ({"tests/q.py": "raise SystemExit"}, {}, "does not load"),
        ({"tests/q.py": b"# caf\xe9"}, {}, "not UTF-8"),
        ({"../escape.py": ""}, {}, "leaves its folder"),
    ],
)
def test_what_we_cannot_honour_is_refused_by_name(tmp_path, files, config, said):
    with pytest.raises(Problem, match=said):
        load_zip(make_zip(tmp_path, files, **config))


def test_a_report_from_a_zip_alone_can_be_read(tmp_path):
    tests = {"q1_10": "load()", "q1_2": "len(long)", "q1_1": "long"}
    path = make_zip(tmp_path, {f"tests/{name}.py": ok(name, call) for name, call in tests.items()})
    cells = [
        Cell("markdown", "**Question 1.** Make the list."),
        "long = list(range(5000))",
        Cell("markdown", "**Question 10.** Load the table."),
        "def load():\n    return open('absent.csv').read()",
    ]
    hand_in(tmp_path / "in", student=cells)
    assert autograder(tmp_path, "grade", path, "in").returncode == 0
    out = tmp_path / "grading/hw1"
    page = (out / "feedback/student.html").read_text("utf-8")
    for text in (page, (out / "results/student.json").read_text("utf-8")):
        assert text.index("q1_2") < text.index("q1_10")
        assert "[0, 1, 2, 3" in text
        assert not any(each in text for each in ("Traceback", "doctest", ".py", "/tmp/"))
    assert "Load the table." in page
    assert "absent.csv&#39;</span>" in page
    columns = list(grades(tmp_path / "grading", "hw1")["student"])
    assert columns[9 : columns.index("not_final")] == ["q1_1", "q1_2", "q1_10"]
    assert (out / "mistakes.csv").read_text("utf-8").count("student,q1_") == 3


@pytest.mark.parametrize(
    ("source", "needs_files"),
    [
        (FILES["tests/square.py"], False),
        (DRAW.replace("import helper\n", ""), False),
        (DRAW, True),
        ("test = {'name': open('name.txt').read()}", True),
        ("@test_case(points=len(open('a').read()))\ndef test_a(a): pass", True),
        ("@test_case()\ndef test_a(a=open('a')): pass", True),
    ],
)
def test_data_is_written_out_only_for_tests_that_may_read_it_as_they_load(source, needs_files):
    assert bool(files_to_load({"q": source}, {"a": b"1"})) == needs_files
