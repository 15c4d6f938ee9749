"""A check means what it would mean in plain pytest, however it is run."""

import json
import re
import subprocess
import sys

import pytest
from otter.run import main as otter_run

from autograder.formats.native.course import load_native, read_course_config
from autograder.formats.native.starter import refresh_starter
from autograder.grading.answer_key import FRAME
from autograder.model.records import Cell, Status
from autograder.notebooks.writer import to_file
from autograder.otter_bridge.bundle import make_bundle
from tests.checks.plain_python import CASES, IMPORTS, answers, checks
from tests.tiny import failure, grading, make_course, notebook, question, scores

LIMITS = {"cell_seconds": 30, "call_seconds": 20, "memory_mb": 1000}
IN_A_KERNEL = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in ["from autograder import Notebook; grader = Notebook('tiny')", *json.load(sys.stdin)]:
    shell.run_cell(cell, store_history=True).raise_error()
grader = shell.user_ns["grader"]
for _ in range(2):  # the first leaves nothing behind
    grader.check_all()
    print(json.dumps({name: each.checks[0].outcome for name, each in grader._last_seen.items()}))
"""


def asked(name, defines, code):
    cells = question(name, 1, defines, "")
    cells[3] = Cell("code", f"# BEGIN SOLUTION\n{code}\n# END SOLUTION")
    return cells


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    master = [Cell("code", IMPORTS)]
    for name, code in answers(wrong=False).items():
        master += asked(name, f"The_{name}", code)
    root = make_course(tmp_path_factory.mktemp("plain"), master, checks(), "", "", **LIMITS)
    refresh_starter(root, "tiny")
    return root


def by_grade(root, cells):
    with grading(root) as grade:
        run = grade(*cells, find_line=False)
    return {name: points or failure(run, name).staff for name, points in scores(run).items()}


def by_grader_check(root, cells):
    options = {"cwd": root / "assignments/tiny", "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", IN_A_KERNEL], input=json.dumps(cells), **options)
    assert done.returncode == 0, done.stderr + done.stdout
    first, second = map(json.loads, done.stdout.splitlines()[-2:])
    assert first == second and "skipped" not in first.values()
    return {name: outcome == "passed" for name, outcome in first.items()}


def by_pytest(root, cells):
    (root / "work.ipynb").write_bytes(to_file(notebook("\n".join(cells))))
    command = [sys.executable, "-m", "pytest", "-v", "--tb=line", "--notebook=work.ipynb"]
    done = subprocess.run([*command, "assignments"], cwd=root, capture_output=True, text=True)
    assert " ERROR" not in done.stdout, done.stdout
    outcomes = re.findall(r"::test_(\w+) (PASSED|FAILED)", done.stdout)
    return {name: outcome == "PASSED" for name, outcome in outcomes}


def by_otter_run(root, cells):
    bundle = make_bundle(load_native(root, "tiny"), read_course_config(root, "tiny"))
    (root / "autograder.zip").write_bytes(bundle)
    (root / "work.ipynb").write_bytes(to_file(notebook(*cells)))
    otter_run(str(root / "work.ipynb"), autograder=root / "autograder.zip", output_dir=root)
    tests = json.loads((root / "results.json").read_bytes())["tests"]
    return {test["name"]: test["score"] for test in tests if "score" in test}


@pytest.mark.parametrize("wrong", [False, True], ids=["right", "wrong"])
@pytest.mark.parametrize("run", [by_grade, by_grader_check, by_pytest, by_otter_run])
def test_each_construct_passes_a_right_answer_and_fails_a_wrong_one(course, run, wrong):
    results = run(course, [IMPORTS, *answers(wrong=wrong).values()])
    assert results.keys() == CASES.keys()
    assert not {name: result for name, result in results.items() if (result == 1) == wrong}


STACK = """class Stack:
    def __init__(self): self.items = []
    def push(self, n): self.items.append(n)
    def pop(self): return self.items.pop()
    def __eq__(self, other): return self.items == other"""
TOTAL = "def total(v): return sum(v)"
HIDDEN = """
import pytest
from autograder.checks import check, expect

@check("stack", points=1)
def test_stack(nb):
    stack = nb.Stack()
    stack.push(4)
    stack.push(5)
    assert stack.pop() == 5
    assert stack == [4]

V = [4, 5]

@pytest.mark.copies_arguments
@check("total", points=0)
def test_on_copies(nb):
    assert nb.total(V) == sum(V)

@check("total", points=1)
def test_total(nb, solution):
    v = V
    assert v == [4, 5]
    if nb.total([]) is None:
        with pytest.raises(Exception):
            nb.total(object())
    assert abs(nb.total(v) - solution.total(v)) < 1e-9
"""
QUEUE = STACK.replace("items.pop()", "items.pop(0)")
KNOWN = f"## stack\n\n### wrong: queue\nThat is a queue.\n```python\n{QUEUE}\n```\n"


@pytest.fixture(scope="module")
def grade_stack(tmp_path_factory):
    master = [*asked("stack", "Stack", STACK), *asked("total", "total", TOTAL)]
    root = make_course(tmp_path_factory.mktemp("stack"), master, "", HIDDEN, KNOWN, **LIMITS)
    with grading(root) as grade:
        yield grade


def test_a_report_shows_the_steps_and_knows_the_mistake(grade_stack):
    failed = failure(grade_stack(QUEUE, TOTAL), "stack")
    assert failed.example.call == "stack1 = Stack()\nstack1.push(4)\nstack1.push(5)\nstack1.pop()"
    assert (failed.example.yours, failed.hint) == ("4", f"{FRAME}\n\nThat is a queue.")


def test_a_report_does_not_show_what_an_object_was_compared_with(grade_stack):
    failed = failure(
        grade_stack(STACK.replace("return self.items ==", "raise KeyError(other) #")), "stack"
    )
    assert failed.example.call.endswith("stack1 == ...") and "[4]" not in failed.message


@pytest.mark.parametrize(
    ("total", "points"),
    [
        ("def total(v): return sum(v.pop() for _ in v[:])", 1),
        ("def total(v): v.clear(); return 0", 0),
        ("class Zero:\n    def __sub__(s, o): return 0\ndef total(v): return Zero()", 0),
    ],
)
def test_an_answer_cannot_choose_what_it_is_compared_with(grade_stack, total, points):
    for _ in range(2):  # what it did to the check's constant is undone
        run = grade_stack(STACK, total)
        assert scores(run) == {"stack": 1, "total": points}
        assert (run.questions[1].checks[0].outcome == "passed") == bool(points)


def test_what_cannot_cross_holds_the_grade_even_under_raises(grade_stack):
    run = grade_stack(STACK, "def total(v): return sum(v) if v else None")
    assert run.status == Status.HELD and "cannot be passed to the notebook" in run.staff
