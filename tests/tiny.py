"""A tiny course, and ways to grade notebooks against it."""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

from autograder.formats.config import PLUGIN
from autograder.formats.native.course import load_native
from autograder.formats.protocol import Job
from autograder.model.records import Cell, Notebook, Status
from autograder.notebooks.writer import to_file
from autograder.sandbox.host import protection
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig

REPOSITORY = Path(__file__).parents[1]
LIMITS = {
    "cell_seconds": 1,
    "call_seconds": 0.5,
    "memory_mb": 300,
    "disk_mb": 5,
    "processes": 16,
    "text_kb": 8,
}
VALUE = "x = 42"
DOUBLE = "def double(n):\n    return 2 * n"
QUADRUPLE = "def quadruple(n):\n    return double(double(n))"
RIGHT = (VALUE, DOUBLE, QUADRUPLE)
FULL = {"value": 1, "double": 2, "quadruple": 1}

PUBLIC = '''
from autograder.checks import check, expect

@check("double", points=0.5)
def test_example(nb):
    """Doubles 3"""
    expect(nb.double(3)).close_to(6)
'''
HIDDEN = '''
import pytest
from autograder.checks import check, expect

@check("value", points=1)
def test_value(nb, solution):
    """Is the answer"""
    expect(nb.x).close_to(solution.x)

@check("double", points=1.5)
@pytest.mark.parametrize("sign", [1, -1, 0.5])
def test_any(nb, solution, rng, sign):
    """Doubles any number"""
    n = sign * rng.uniform(5, 9)
    expect(nb.double(n)).close_to(solution.double(n))

@check("quadruple", points=1)
def test_quadruple(nb, rng):
    """Quadruples any number"""
    n = rng.uniform(5, 9)
    assert nb.quadruple(n) == pytest.approx(4 * n)
'''
ANSWERS = """
## double

### right: by adding
```python
double = lambda n: n + n
```

### wrong: squared
You multiplied the number by itself.
```python
def double(n):
    return n**2
```
"""

needs_landlock = pytest.mark.skipif(
    not protection.landlock_version(), reason="this kernel has no Landlock"
)


def question(name, points, defines, solution):
    return [
        Cell("raw", f"# BEGIN QUESTION\nname: {name}\npoints: {points}\ndefines: [{defines}]"),
        Cell("markdown", f"### About {name}"),
        Cell("raw", "# BEGIN SOLUTION"),
        Cell("code", f"{solution}  # SOLUTION"),
        Cell("raw", "# END SOLUTION"),
        Cell("raw", "# END QUESTION"),
    ]


MASTER = [
    Cell("markdown", "# Tiny"),
    *question("value", 1, "x", VALUE),
    *question("double", 2, "double", DOUBLE),
    *question("quadruple", 1, "quadruple", QUADRUPLE),
    Cell("raw", "# BEGIN QUESTION\nname: tiny_why\npoints: 1\nmanual: true"),
    Cell("markdown", "### Why double?\n\nSay why."),
    Cell("raw", "# BEGIN SOLUTION"),
    Cell("markdown", "It makes more."),
    Cell("raw", "# END SOLUTION"),
    Cell("raw", "# END QUESTION"),
]


def make_course(root, master=MASTER, public=PUBLIC, hidden=HIDDEN, answers=ANSWERS, **limits):
    config = {"seed": 7, "show_hidden": True, "plugins": [{PLUGIN: {"limits": LIMITS | limits}}]}
    files = {
        "otter_config.json": json.dumps(config),
        "assignments/tiny/test_tiny.py": public,
        "assignments/tiny/data/numbers.csv": "1,2,3\n",
        "solutions/tiny/test_tiny_hidden.py": hidden,
        "solutions/tiny/answers.md": answers,
        "solutions/tiny/tiny.ipynb": to_file(Notebook(tuple(master))).decode(),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(dedent(text), "utf-8")
    return root


def notebook(*cells):
    return Notebook(tuple(Cell("code", dedent(c)) if isinstance(c, str) else c for c in cells))


def hand_in(folder, **notebooks):
    folder.mkdir(parents=True, exist_ok=True)
    for student, cells in notebooks.items():
        (folder / f"{student}.ipynb").write_bytes(to_file(notebook(*cells)))
    return folder


@contextmanager
def grading(root, name="tiny", **options):
    """A function from cells to their run, on a real worker in the real sandbox."""
    brief = WorkerConfig(load_native(root, name), protection.choose(), (str(root),), **options)
    with closing(Worker(brief)) as worker:
        yield lambda *cells, **options: worker.grade(Job(notebook(*cells), **options))


def scores(run):
    assert run.status == Status.GRADED, run.staff
    return {
        result.id: round(sum(c.points for c in result.checks if c.outcome == "passed"), 9)
        for result in run.questions
        if result.checks
    }


def failure(run, question):
    return next(result.failure for result in run.questions if result.id == question)


def printed(cell):
    return "".join(output.text for output in cell.outputs)


def command(*arguments):
    return [sys.executable, "-m", "autograder", *map(str, arguments)]


def autograder(cwd, *arguments, **options):
    done = subprocess.run(command(*arguments), cwd=cwd, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def grades(out, name="tiny"):
    with (out / name / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        return {row["student"]: row for row in csv.DictReader(sheet)}


def own_temp(folder):
    """An environment whose temporary files, and so whose processes, can be told from others'."""
    folder.mkdir(exist_ok=True)
    return os.environ | {"TMPDIR": str(folder)}


def leftovers(temp, patience=20):
    """The processes and files that remain, once they have had time to go."""
    deadline = time.monotonic() + patience
    while True:
        found = list(temp.iterdir())
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if str(temp) in " ".join([*process.cmdline(), process.cwd()]):
                    found.append(process)
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.1)
