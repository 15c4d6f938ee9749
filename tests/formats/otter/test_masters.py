"""Otter Assign masters in solutions/NAME/, read by us and by otter itself."""

import io
import json
import subprocess
import sys
from contextlib import closing
from zipfile import ZipFile

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell
from otter.api import grade_submission
from otter.assign import main as otter_assign

from autograder.formats.loading import assignment_names, load_assignment
from autograder.formats.native.course import NativeAssignment
from autograder.formats.otter.gradescope_results import question_scores
from autograder.formats.protocol import Job
from autograder.gradebook import assignments
from autograder.gradebook.database import open_gradebook
from autograder.model.answer_groups import group_of
from autograder.model.errors import Problem
from autograder.model.records import Counterexample
from autograder.notebooks.reader import read_notebook
from autograder.sandbox.host import protection
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig
from tests.tiny import autograder, failure, grades, notebook

code, text, raw = new_code_cell, new_markdown_cell, new_raw_cell


def case(source, shows=None):
    outputs = [new_output("execute_result", {"text/plain": shows})] if shows else []
    return code(source, outputs=outputs, execution_count=1)


def block(name, *cells):
    return [raw(f"# BEGIN {name}"), *cells, raw(f"# END {name}")] if cells else []


def question(config, asking, answer, *tests):
    body = [*[text(asking)] * bool(asking), *block("SOLUTION", answer), *block("TESTS", *tests)]
    return [raw(f"# BEGIN QUESTION\n{config}"), *body, raw("# END QUESTION")]


def write(root, cells, files=(), name="Homework 1.ipynb", language="python", **metadata):
    kernel = {"name": "python3", "display_name": "Python", "language": language}
    master = new_notebook(cells=cells, metadata={"kernelspec": kernel, **metadata})
    for path, content in {name: nbformat.writes(master), **dict(files)}.items():
        (root / "solutions/hw" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "solutions/hw" / path).write_text(content, "utf-8")
    return root / "solutions/hw" / name


def config(*lines):
    return raw("\n".join(["# ASSIGNMENT CONFIG", "export_cell: false", *lines]))


SQUARE = code("def square(n):\n    return n * n  # SOLUTION")
WEIGHTED = '""" # BEGIN TEST CONFIG\npoints: 2\nhidden: true\n""" # END TEST CONFIG\n'
OK_FORMAT = [
    config(
        "files: [data]",
        "autograder_files: [key.txt]",
        "seed: {variable: rng_seed, autograder_value: 5, student_value: 9}",
    ),
    code("import random\nrng_seed = 5"),
    *question(
        "name: q1_10\npoints: 4",
        "### Squares\nSquare a number.",
        SQUARE,
        case("square(2)", "4"),
        case("square(3) == 9", "True"),
        case(f"{WEIGHTED}square(-12)", "144"),
    ),
    *question(
        "name: q1_2\nall_or_nothing: true",
        "Add up the file.",
        code("total = int(open('data/n.txt').read()) + rng_seed  # SOLUTION"),
        case("total is not None", "True"),
        case("# HIDDEN\nassert total == int(open('key.txt').read())"),
    ),
    *question("name: why\nmanual: true\npoints: 3", "**Question 3.** Why?", text("Secret.")),
    *question("name: plot\nmanual: true", "", code("print('Secret')  # SOLUTION")),
]
EXCEPTIONS = [
    config("tests: {ok_format: false, files: true}", "generate: {show_hidden: true}"),
    *question(
        "name: q1_10\npoints: [1, 2]",
        "Square a number.",
        SQUARE,
        code("def test_two(square):\n    assert square(2) == 4\ntest_two(square)"),
        code("# HIDDEN\ndef test_minus(square):\n    assert 144 == square(-12)"),
    ),
]
FILES = {"data/n.txt": "30", "key.txt": "35"}
MIXED = [
    *OK_FORMAT,
    *question(
        "name: cube\npoints: 2\ndefines: [cube]",
        "### Cubes",
        code("def cube(n):\n    return n * square(n)  # SOLUTION"),
    ),
]
CHECK = """
from autograder.checks import check

@check("cube", points=1)
def test_{0}(nb):
    "Cubes {0}"
    assert nb.cube({1}) == {1} ** 3
"""


def hand_in(folder, student, blank, *answers):
    """The handout, with each answer in place of the next `...`."""
    filled = nbformat.reads(blank, as_version=4)
    stubs = [cell for cell in filled.cells if cell.source.endswith(("...", "this text._"))]
    for cell, answer in zip(stubs, answers, strict=False):
        cell.source = answer
    folder.mkdir(exist_ok=True)
    nbformat.write(filled, folder / f"{student}.ipynb")
    return folder / f"{student}.ipynb"


def scores_by(zip_path, work):
    results = grade_submission(str(work), str(zip_path), quiet=True).results
    return {name: test.score for name, test in results.items()}


def handout(root):
    with ZipFile(io.BytesIO(load_assignment(root, "hw").hand_out(root))) as archive:
        return {name.removeprefix("hw/"): archive.read(name) for name in archive.namelist()}


def run_each(root, *notebooks):
    with closing(Worker(WorkerConfig(load_assignment(root, "hw"), protection.choose()))) as worker:
        return [worker.grade(Job(notebook(*cells))) for cells in notebooks]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(OK_FORMAT, {"q1_10": 1, "q1_2": 1}), (EXCEPTIONS, {"q1_10": 1})],
    ids=["ok", "exceptions"],
)
def test_a_master_is_scored_as_otter_scores_it(tmp_path, cells, expected):
    master = write(tmp_path, cells, FILES)
    built = autograder(tmp_path, "build", "hw")
    assert "hw: passed (the blank gets 0 of" in built.stdout, built.stderr
    blank = handout(tmp_path)[master.name]
    answers = "def square(n): return 2 * n", "total = 30 + rng_seed", "Because.", "print(1)"
    wrong = hand_in(tmp_path / "in", "wrong", blank, *answers)
    hand_in(tmp_path / "in", "blank", blank)
    autograder(tmp_path, "grade", "hw", "in")
    rows = grades(tmp_path / "grading", "hw")
    assert {name: float(rows["wrong"][name]) for name in expected} == expected
    assert {float(rows["blank"][name]) for name in expected} == {0}
    otter_assign(str(master), str(master.parent / "dist"), no_pdfs=True, no_run_tests=True)
    (theirs,) = master.parent.glob("dist/autograder/*.zip")
    assert scores_by(theirs, wrong) == expected
    assert scores_by(tmp_path / "dist/hw/autograder.zip", wrong) == expected
    (report,) = (p for p in (tmp_path / "grading/hw").rglob("*.html") if "wrong" in str(p))
    page = report.read_text("utf-8")
    assert "Square a number." in page
    assert ("144" in page.partition("</style>")[2]) == (cells is EXCEPTIONS)
    assert "site-packages" not in page


def test_failures_say_expected_and_got_and_form_groups(tmp_path):
    write(tmp_path, OK_FORMAT, FILES)
    double, twice, raises, blank = run_each(
        tmp_path,
        ["other = 1", "def square(n): return 2 * n"],
        ["square = lambda n: n + n"],
        ["def square(n): return n / 0"],
        ["def square(n):\n    ..."],
    )
    assert failure(double, "q1_10").example == Counterexample("square(3) == 9", "6", "9")
    assert failure(raises, "q1_10").message.startswith("The test raised `ZeroDivisionError")
    results = [run.questions[0] for run in (double, twice, raises, blank)]
    assert (results[0].answer, results[0].cells) == ("def square(n): return 2 * n", (2,))
    assert [group_of(result, result.answer_key, 0).mistake_title for result in results] == [
        "Test 2 gives 6",
        "Test 2 gives 6",
        "Raised ZeroDivisionError",
        "Not attempted",
    ]
    assert results[0].checks[2].failure.example is None


def test_watching_a_comparison_works_nothing_out_twice(tmp_path):
    tests = case("take() == 5", "True"), case("take() == 2", "True")
    write(tmp_path, question("name: q\npoints: 2", "", code("take = ...  # SOLUTION"), *tests))
    (run,) = run_each(tmp_path, ["take = iter([1, 2]).__next__"])
    assert (question_scores(run), failure(run, "q").example.yours) == ({"q": 1}, "1")


def test_manual_questions_have_their_points_and_answers(tmp_path):
    again = question("name: why\nmanual: true", "**Question 3.** Why?", text("Secret."))
    master = write(tmp_path, [*OK_FORMAT, *again], FILES)
    loaded = load_assignment(tmp_path, "hw")
    assert [(q.id, q.points) for q in loaded.assignment.questions if q.manual] == [("why", 3)]
    assert [question.id for question in loaded.unpriced_questions] == ["plot", "why_2"]
    blank = handout(tmp_path)[master.name]
    work = hand_in(tmp_path / "in", "a", blank, "", "", "Because.", "print(6 * 7)", "So.")

    done, untouched = run_each(
        tmp_path, *(read_notebook(each, "work").cells for each in (work.read_bytes(), blank))
    )
    why, plot, last = done.questions[2:]
    assert (why.answer, plot.written[0].outputs[0].text, last.answer) == ("Because.", "42\n", "So.")
    assert [result.answer for result in untouched.questions[2:]] == ["", "", ""]


def test_a_zip_takes_its_manual_questions_from_the_master(tmp_path):
    master = write(tmp_path, OK_FORMAT, FILES)
    otter_assign(str(master), str(tmp_path / "made"), no_pdfs=True, no_run_tests=True)
    (path,) = tmp_path.glob("made/autograder/*.zip")
    blank = (tmp_path / "made/student" / master.name).read_text("utf-8")
    hand_in(tmp_path / "in", "a", blank, "", "", "Because.")
    master.rename(tmp_path / "away.txt")
    autograder(tmp_path, "grade", path, "in")
    (tmp_path / "away.txt").rename(master)
    before = grades(tmp_path / "grading", "Homework 1-autograder")
    later = autograder(tmp_path, "grade", path, "in").stdout
    assert "(0 run" in later
    assert "The master has points" in later
    assert grades(tmp_path / "grading", "Homework 1-autograder") == before
    autograder(tmp_path, "grade", path)
    with open_gradebook(tmp_path / "grading") as book:
        questions = assignments.load(book, "Homework 1-autograder").questions
    expected = [("q1_2", 1), ("q1_10", 4), ("written_question_3", 3)]
    assert [(question.id, question.points) for question in questions] == expected
    assert questions[0].prompt == "Add up the file."


def test_the_handout_holds_no_solution_and_no_hidden_test(tmp_path):
    saved = code(
        "square(7)", outputs=[new_output("stream", text="Secret")], metadata={"x": "Secret"}
    )
    cells = [*OK_FORMAT, saved, code("stray = 'Secret'  # SOLUTION")]
    stale = {"widgets": {"state": "Secret"}, "otter": {"tests": {"old": "Secret"}}}
    master = write(tmp_path, cells, FILES, **stale)
    otter_assign(str(master), str(tmp_path / "made"), no_pdfs=True, no_run_tests=True)
    (tmp_path / "made").rename(master.parent / "data/dist")
    for each in ("data/dist/student", "data/dist/autograder"):
        (master.parent / each / master.name).unlink()
    for copy in ("data/.ipynb_checkpoints/a.ipynb", "data/old.ipynb", ".ipynb_checkpoints/a.ipynb"):
        write(tmp_path, cells, name=copy)
    (master.parent / "data/otter_config.json").write_text('{"seed": 144}')
    files = handout(tmp_path)
    assert {*files} == {
        master.name,
        "data/n.txt",
        "data/dist/student/data/n.txt",
        "requirements.txt",
    }
    for secret in (b"Secret", b"n * n", b"144", b"key.txt", b"rng_seed = 5"):
        assert not any(secret in content for content in files.values()), secret
    assert handout(tmp_path) == files


def test_questions_move_to_pytest_one_at_a_time(tmp_path):
    master = write(tmp_path, MIXED, FILES | {"test_hidden.py": CHECK.format("three", 3)})
    (tmp_path / "assignments/hw").mkdir(parents=True)
    (tmp_path / "assignments/hw/test_hw.py").write_text(CHECK.format("two", 2), "utf-8")
    built = autograder(tmp_path, "build", "hw")
    assert built.returncode == 0, built.stdout + built.stderr
    ZipFile(tmp_path / "dist/hw/handout.zip").extractall(tmp_path / "home")
    assert not list((tmp_path / "home").rglob("test_hidden.py"))
    blank = (tmp_path / "home/hw" / master.name).read_text("utf-8")
    answers = "square = lambda n: n * n", "total = 0", "So.", "pass", "cube = lambda n: 4 * n"
    work = hand_in(tmp_path / "in", "a", blank, *answers)
    expected = {"q1_10": 4, "q1_2": 0, "cube": 1}
    autograder(tmp_path, "grade", "hw", "in")
    row = grades(tmp_path / "grading", "hw")["a"]
    assert {name: float(row[name]) for name in expected} == expected
    assert scores_by(tmp_path / "dist/hw/autograder.zip", work) == expected

    plain = [sys.executable, "-m", "pytest", "-q", "assignments", "solutions", "--notebook", work]
    ran = subprocess.run(plain, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 1 passed" in ran.stdout, ran.stdout

    own = nbformat.read(work, as_version=4)
    own.cells.append(code("grader.check_all()"))
    NotebookClient(own, resources={"metadata": {"path": tmp_path / "home/hw"}}).execute()
    shown = {cell.source: json.dumps(cell.get("outputs")) for cell in own.cells}
    assert "All test cases passed" in shown['grader.check("q1_10")']
    assert "Cubes two" in shown['grader.check("cube")']
    assert "q1_10 results: All test cases passed" in shown["grader.check_all()"]


def test_a_mistake_costs_once_among_the_questions_that_moved(tmp_path):
    sixth = code("def sixth(n):\n    return cube(n) ** 2  # SOLUTION")
    cells = [*MIXED, *question("name: sixth\npoints: 1\ndefines: [sixth]", "### Sixths", sixth)]
    checks = CHECK.format("three", 3) + CHECK.format("two", 2)
    checks += CHECK.format("sixth", 2).replace("cube", "sixth").replace("** 3", "** 6")
    write(tmp_path, cells, FILES | {"test_hidden.py": checks})
    work = notebook("cube = lambda n: n", "sixth = lambda n: cube(n) ** 2")
    config = WorkerConfig(load_assignment(tmp_path, "hw"), protection.choose())
    with closing(Worker(config)) as worker:
        results = {result.id: result for result in worker.grade(Job(work)).questions}
    assert results["cube"].failure
    assert (results["sixth"].failure, bool(results["sixth"].note)) == (None, True)


def test_a_module_goes_out_unlisted_only_if_the_students_cells_import_it(tmp_path):
    answer = code("import private  # SOLUTION\nsquare = private.square  # SOLUTION")
    files = {"tools/draw.py": "", "private.py": "square = abs"}
    master = write(tmp_path, [code("from tools import draw"), *asking(answer=answer)], files)
    assert {*handout(tmp_path)} == {master.name, "tools/draw.py", "requirements.txt"}


def test_a_module_that_students_write_is_never_given_to_them(tmp_path):
    files = {"lab.py": "def square(n): return n * n"}
    cells = [code("from lab import *"), *asking(answer=code("# Write it in lab.py."))]
    master = write(tmp_path, [config("student_files: [./lab.py]"), *cells], files)
    assert {*handout(tmp_path)} == {master.name, "requirements.txt"}
    assert "hw: passed (the blank gets 0 of" in autograder(tmp_path, "verify").stdout
    write(tmp_path, [config("files: [lab.py]"), *cells], files)
    assert "lab.py" in handout(tmp_path)
    marked = {"lab.py": "def cube(n):\n    return n**3  # SOLUTION"}
    for unlisted in ((cells, files), ([cells[0], *asking()], marked)):
        write(tmp_path, *unlisted)
        with pytest.raises(Problem, match="list it in `student_files`"):
            handout(tmp_path)


def test_verify_refuses_a_solution_that_fails(tmp_path):
    write(tmp_path, question("name: q", "", SQUARE, case("square(2)", "5")))
    done = autograder(tmp_path, "verify")
    assert (done.returncode, "Expected: 5" in done.stdout) == (1, True)


def asking(*tests, answer=SQUARE, settings="name: q"):
    return question(settings, "Square.", answer, *(tests or [case("square(2)", "4")]))


@pytest.mark.parametrize(
    ("cells", "number", "fix"),
    [
        (asking()[:-1], 1, "Add a raw cell `# END QUESTION`"),
        (asking()[:4] + asking()[5:], 5, "Add a raw cell `# END SOLUTION` above"),
        ([*asking()[:5], raw("# BEGIN TEST"), *asking()[6:]], 6, "with `# BEGIN TESTS`"),
        ([*asking()[:5], text("# BEGIN TESTS"), *asking()[6:]], 6, "type to Raw"),
        (asking(settings="points: 1"), 1, "name: q1"),
        (asking(settings="name: q\npoint: 2"), 1, "Did you mean 'points'"),
        (asking(settings="name: q\npoints: [1, 2]"), 1, "Correct `points`"),
        (asking(settings="name: q\ndefines: [square]"), 1, "Delete one of the two"),
        (asking(code("square(2) ==")), 7, "plain Python"),
        (asking(code("square(2) == 4")), 7, "Run all cells"),
        (asking(case("x = 1\n# HIDDEN\nsquare(2)", "4")), 7, "start it with `# HIDDEN`"),
        (asking(text("A note.")), 7, "Move this cell"),
        ([*asking(), code("# HIDDEN\nassert square(3) == 9")], 10, "would see this test"),
        (asking(answer=code("# BEGIN SOLUTION\nx = 1")), 4, "its own END"),
        (asking(answer=code("square = abs")), 4, "has no marker"),
        (asking(answer=code("y = 1 # SOLUTION\nsquare = abs # SOLUTON")), 4, "would see the line"),
        (asking(answer=code("x = max(1,\n  2) # SOLUTION")), 4, "one line of several"),
        ([config("files: [gone.csv]"), *asking()], 1, "Copy it into"),
        ([config("files: data.csv"), *asking()], 1, "must be a list"),
        ([config("files: [Homework 1.ipynb]"), *asking()], 1, "Take it off the list"),
        ([config("config_file: ../../all.yml"), *asking()], 1, "Copy all.yml into"),
        ([config("generate: {points_possible: ten}"), *asking()], 1, "correct `generate`"),
        ([config("seed: 42"), *asking()], 1, "generate: {seed: 42}"),
        ([config("plugins: mine.Plugin"), *asking()], 1, "must be a list"),
        ([config("generate: {plugins: null}"), *asking()], 1, "correct `generate`"),
        ([config("name: 2024-01-01"), *asking()], 1, "correct `name`"),
        ([config("files: ["), *asking()], 1, "not YAML"),
        ([config(), code("random.seed(1) # SEED"), *asking()], 1, "generate: {seed: 42}"),
        ([text("```\nBEGIN QUESTION\nname: q\n```")], 1, "before version 4"),
    ],
)
def test_a_bad_master_gets_the_file_the_cell_and_the_fix(tmp_path, cells, number, fix):
    master = write(tmp_path, cells)
    with pytest.raises(Problem) as refused:
        handout(tmp_path)
    assert str(refused.value).startswith(f"{master}, cell {number}: ")
    assert fix in str(refused.value)


def test_a_setting_left_empty_is_not_set(tmp_path):
    master = write(tmp_path, [config("files:", "plugins:", "generate:"), *asking()])
    assert {*handout(tmp_path)} == {master.name, "requirements.txt"}


def test_which_folders_hold_a_master(tmp_path, tiny_course):
    assert isinstance(load_assignment(tiny_course, "tiny"), NativeAssignment)
    fenced = [text(f"```otter\n{c.source}\n```") if c.cell_type == "raw" else c for c in asking()]
    write(tmp_path, [text("How to write `# BEGIN QUESTION`.")], name="notes.ipynb")
    assert assignment_names(tmp_path) == []
    write(tmp_path, fenced)
    assert list(load_assignment(tmp_path, "hw").tests) == ["q"]
    write(tmp_path, asking(), name="copy.ipynb")
    with pytest.raises(Problem, match="several masters"):
        load_assignment(tmp_path, "hw")
    write(tmp_path, asking(), name="hw.ipynb", language="R")
    with pytest.raises(Problem, match="is an R assignment"):
        load_assignment(tmp_path, "hw")
