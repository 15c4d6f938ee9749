"""The examples of docs/questions.md, from the starter to the export."""

import json
import pickle
import re
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest
from msgspec.structs import replace

from autograder.formats.native.course import load_native
from autograder.formats.native.master import read_master
from autograder.formats.native.starter import make_starter
from autograder.formats.otter.gradescope_results import grading_results
from autograder.model.errors import Problem
from autograder.model.records import Cell, CheckResult, Notebook, QuestionResult, Run, Status
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.writer import to_file
from autograder.otter_bridge import plugin
from tests.tiny import REPOSITORY, autograder, grades
from tests.web.client import app_for, group_of, send, signed_in

PAGE = (REPOSITORY / "docs/questions.md").read_text("utf-8")
BLOCKS = re.findall(r"(?ms)^```\w+\n(.*?)\n```$", PAGE)
(CHECKS,) = [block for block in BLOCKS if block.startswith("# solutions/")]
CELLS = [block for block in BLOCKS if block != CHECKS]


def question(config, task, *solution, after=()):
    cells = [Cell("code", each) if isinstance(each, str) else each for each in solution]
    return [
        Cell("raw", f"# BEGIN QUESTION\n{config.removeprefix('# BEGIN QUESTION').strip()}"),
        *([Cell("markdown", task)] if task else []),
        *(Cell("raw", "# BEGIN SOLUTION"), *cells, Cell("raw", "# END SOLUTION")),
        *(Cell("code", source) for source in after),
        Cell("raw", "# END QUESTION"),
    ]


MASTER = [
    Cell("markdown", "# Kinds"),
    *(cell for at in range(0, len(CELLS), 3) for cell in question(*CELLS[at : at + 3])),
    *question(
        "name: sketch\npoints: 1\nmanual: true\nextra_credit: true\ndefines: [sketch]",
        "Draw anything, with no heading to go by.",
        "def sketch():\n    plt.figure()  # SOLUTION\n    plt.plot([1, 2])  # SOLUTION",
        after=["sketch()", "## Ignore ##\nsecret = 1"],
    ),
    *question(
        "name: warm\npoints: 0\ndefines: [warm]\noptions: [yes, no]",
        "### Warm up",
        "warm = 'no'  # SOLUTION",
    ),
]
RIGHT = {
    "21]\n...": "21]\nplt.hist(waits)",
    "(values):\n    ...": "(values):\n    return sorted(values)[len(values) // 2]",
    "typical = ...": "typical = '(B)'",
    "robust = ...": "robust = {'C', 'a'}",
    "warm = ...": "warm = 'No'",
}
WRONG = {
    "(values):\n    ...": "(values):\n    return values[0]",
    "typical = ...": "typical = 'a'",
    "robust = ...": "robust = 'a'",
    "warm = ...": "warm = 'yes'",
    # One line of the solution, with the other `...` left in place.
    "sketch():\n    ...\n    ...": "sketch():\n    ...\n    plt.plot([1, 2])",
}
UNTIDY = {
    "robust = ...": "robust = list('abcd')",
    "### Draw the waits": "",
    "**2 points** · `histogram`": "",
    "Draw a histogram of `waits`.": "",
    "21]\n...": "21]\nplt.boxplot(waits)",
}


def make(root, master=MASTER, **config):
    folder = root / "solutions/kinds"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kinds.ipynb").write_bytes(to_file(Notebook(tuple(master))))
    (folder / "test_kinds_hidden.py").write_text(CHECKS)
    (root / "otter_config.json").write_text(json.dumps(config))
    return root


def answered(starter, edits, *more):
    cells = list(starter.cells)
    for old, new in edits.items():
        (at,) = [at for at, cell in enumerate(cells) if old in cell.source]
        cells[at] = replace(cells[at], source=cells[at].source.replace(old, new))
    return to_file(replace(starter, cells=(*cells, *(Cell("code", each) for each in more))))


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = make(tmp_path_factory.mktemp("kinds"))
    built = autograder(root, "build", "kinds")
    assert built.returncode == 0, built.stdout + built.stderr
    starter = read_notebook((root / "assignments/kinds/kinds.ipynb").read_bytes(), "starter")
    (root / "in").mkdir()
    moved = "def sketch():\n    plt.bar([1], [2])"
    for student, content in {
        "right": answered(starter, RIGHT),
        "wrong": answered(starter, WRONG),
        "blank": answered(starter, {}),
        "all": answered(starter, UNTIDY, moved),
    }.items():
        (root / f"in/{student}.ipynb").write_bytes(content)
    autograder(root, "grade", "kinds", "in")
    return root


@pytest.fixture
def ana(course):
    return signed_in(app_for(course / "grading"), "token-a")


def page(ana, student, question):
    return ana.get(group_of(student, question, "kinds"), follow_redirects=True).text


def test_the_examples_verify_and_pass_under_pytest(course):
    assert "kinds: passed" in autograder(course, "verify", "kinds", "--seeds", 1).stdout
    command = [sys.executable, "-m", "pytest", "-q", "assignments/kinds", "solutions/kinds"]
    for options, tally in ([], "8 passed"), (["--notebook=in/wrong.ipynb"], "4 failed, 4 passed"):
        done = subprocess.run([*command, *options], cwd=course, capture_output=True, text=True)
        assert tally in done.stdout, done.stdout


def test_the_handout_holds_no_key_and_its_check_tells_only_the_form(course, tmp_path):
    with ZipFile(next(course.glob("dist/**/handout.zip"))) as handout:
        handout.extractall(tmp_path)
    own = [path for path in (tmp_path / "kinds").iterdir() if path.is_file()]
    text = "".join(path.read_text("utf-8") for path in own)
    for secret in ("pulls the mean", "hidden_checks", "plt.hist", "sorted(", "secret", "easy to"):
        assert secret not in text
    assert "3 points, 1 marked by hand" in text and "2 points of extra credit" in text
    script = (
        "from autograder import Notebook\ngrader = Notebook('kinds')\n"
        "for typical in 'a', 'b', 'z': print(grader.check('typical'), end='\\n====')\n"
        "print(grader.check('middle'))\nprint(grader.export('kinds.ipynb'))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path / "kinds", capture_output=True, text=True
    )
    wrong, right, ill_formed, mixed = done.stdout.split("====")
    assert wrong == right and "1 of 1 public check passed" in right
    assert "not an option" in ill_formed
    assert "Staff mark 1 more point by hand" in mixed
    assert "no answer to `histogram`, `middle`." in mixed


def test_scores_and_reports(course):
    rows = grades(course / "grading", "kinds")
    autos = {student: row["auto"] for student, row in rows.items()}
    assert autos == {"right": "5", "wrong": "1", "blank": "0", "all": "0"}
    assert [rows["right"][key] for key in ("auto_possible", "total", "possible")] == ["3", "", "6"]
    assert [rows[student]["sketch"] for student in ("right", "wrong", "all")] == ["0", "", ""]
    report = next(course.glob("grading/kinds/feedback/wrong.html")).read_text("utf-8")
    assert "pulls the mean up" in report and "Is partly right" in report
    assert "not passed" in report and "Full marks" not in report
    index = (course / "grading/kinds/index.html").read_text("utf-8")
    assert "1 full and 3 none of 4" in index.partition("<td>Warm up")[2].partition("</tr>")[0]


def test_review_shows_code_figures_and_groups(ana):
    drawn = page(ana, "right", "histogram")
    assert "A figure from cell" in drawn and "xlabel" in drawn and "SOLUTION" not in drawn
    assert "A figure from cell" in page(ana, "wrong", "sketch")  # drawn by the given cell
    assert "plt.bar(" in re.sub("<.*?>", "", page(ana, "all", "sketch"))  # defined further down
    assert "boxplot" in page(ana, "all", "histogram")  # its heading and task were deleted
    for name in ("histogram", "middle_manual", "sketch"):
        assert "No answer found" in page(ana, "blank", name)
    assert "No answer found" not in page(ana, "wrong", "middle_manual")
    assert "/figure/" in ana.get("/a/kinds/gallery?question=histogram").text
    assert "Chose a" in page(ana, "wrong", "typical")


def test_otter_run(course, tmp_path):
    bundle = next(course.glob("dist/**/autograder.zip"))
    command = [sys.executable, "-m", "otter", "run", "-a", bundle, "-o", tmp_path]
    subprocess.run([*command, course / "in/right.ipynb"], check=True, capture_output=True)
    tests = json.loads((tmp_path / "results.json").read_text())["tests"]
    assert {test["name"]: (test.get("score"), test["max_score"]) for test in tests} == {
        "histogram": (None, 2),
        "middle": (2, 2),
        "middle_manual": (None, 1),
        "typical": (1, 1),
        "robust": (2, 0),
        "sketch": (0, 0),
        "warm": (0, 0),
    }


def test_otter_grade_leaves_extra_credit_out_of_what_is_possible(course):
    assignment = load_native(course, "kinds").assignment
    checks = (CheckResult("a", "a", 1, "passed"), CheckResult("b", "b", 1, "failed"))
    run = Run(Status.GRADED, tuple(QuestionResult(q, checks) for q in ("middle", "robust")))
    results = grading_results(assignment, run)
    results.__class__, results.was_graded = plugin._Reported, True
    stock = pickle.loads(pickle.dumps(results))
    assert (stock.total, stock.possible, stock.to_dict()["robust"]["score"]) == (2, 2, 1)


def test_an_included_masters_choices_are_checked_once(course):
    whole = [Cell("markdown", "# Whole"), Cell("raw", "# INCLUDE kinds")]
    (course / "solutions/whole").mkdir()
    (course / "solutions/whole/whole.ipynb").write_bytes(to_file(Notebook(tuple(whole))))
    loaded = [load_native(course, name).check_files for name in ("whole", "kinds")]
    shutil.rmtree(course / "solutions/whole")
    assert loaded[0] == loaded[1] and len(loaded[0]) == 3


def test_each_part_keeps_its_own_mark_until_the_answer_changes(course, ana):
    def mark(student, name, **fields):
        assert send(ana, group_of(student, name, "kinds"), **fields).status_code == 303

    mark("right", "histogram", item=["0", "1"])
    mark("right", "middle_manual", item=["0"])
    mark("wrong", "middle_manual", item=["0"])
    mark("wrong", "middle", score="0.5", reason="Close")
    autograder(course, "grade", "kinds")
    rows = grades(course / "grading", "kinds")
    assert [rows["right"][key] for key in ("auto", "total", "possible")] == ["5", "8", "6"]
    assert [rows["wrong"][key] for key in ("middle", "middle_manual", "total")] == ["0.5", "1", ""]

    sheet = course / "sheet.csv"
    sheet.write_text("Username,Kinds Points Grade <Numeric MaxPoints:6>\nright,\n")
    options = ("--format", "brightspace", "--template", sheet, "--to", "up.csv")
    assert "1 grade is above the maximum" in autograder(course, "export", "kinds", *options).stdout
    assert "right,8" in (course / "up.csv").read_text()

    path = course / "in/right.ipynb"
    path.write_text(path.read_text().replace("sorted(values)[", "sorted(list(values))["))
    autograder(course, "grade", "kinds", "in")
    notes = grades(course / "grading", "kinds")["right"]["notes"]
    assert "middle_manual changed after it was marked" in notes and "histogram" not in notes


CHOICE = "defines: [x]\noptions: [a, b]\n"
KEY = "x = 'a'  # SOLUTION"


@pytest.mark.parametrize(
    ("config", "solution", "said"),
    [
        ("manual: true\nmanual_points: 1", KEY, "Remove one of the two"),
        ("defines: [x]\nmanual_points: 2", KEY, "must be less than 2"),
        ("defines: [x]\nrubric: [{text: a, points: 1}]", KEY, "add `manual_points: 1`"),
        ("defines: [x]\nchoose: several", KEY, "Add `options"),
        ("defines: [x]\noptions: {a: The mean}", KEY, "list the options' labels"),
        ("defines: [x]\noptions: [a, A]", KEY, "differ in more than their case"),
        ("defines: [x]\noptions: [a, the mean]", KEY, "is not a label"),
        ("options: [a, b]", KEY, "the one variable"),
        (CHOICE + "choose: 2", KEY, "`choose: several`"),
        (CHOICE + "partial_credit: true", KEY, "needs `choose: several`"),
        (CHOICE + "hints: {c: Why}", KEY, "'c' is not known"),
        (CHOICE + "hints: {a: Why}", KEY, "Remove the hint"),
        (CHOICE, "x = 'c'  # SOLUTION", "Use: a, b"),
        (CHOICE, "x = ['a', 'b']  # SOLUTION", "add `choose: several`"),
        (CHOICE, "x = chr(97)  # SOLUTION", "as plain text"),
        (CHOICE, "x = 'a'\ny = 1  # SOLUTION", "students would see the key"),
    ],
)
def test_a_bad_master_gets_the_file_the_cell_and_the_fix(tmp_path, config, solution, said):
    make(tmp_path, question(f"name: q\npoints: 2\n{config}", "### Q", solution))
    with pytest.raises(Problem, match=rf"kinds\.ipynb, cell 1: .*{re.escape(said)}"):
        read_master(tmp_path, "kinds")


def test_a_choice_with_a_reason_has_a_cell_for_prose_and_a_check(tmp_path):
    config = f"name: q\npoints: 2\nmanual_points: 1\n{CHOICE}"
    reason = Cell("markdown", "It resists outliers.")
    make(tmp_path, [Cell("markdown", "# Kinds"), *question(config, "", KEY, reason)])
    text = make_starter(tmp_path, "kinds").decode()
    assert "### Question q" in text and "Type your answer" in text and "resists" not in text
    assert text.count(r"grader.check(\"q\")") == 1
