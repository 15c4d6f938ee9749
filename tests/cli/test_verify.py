import subprocess
import sys

from autograder.model.records import Cell
from tests.checks.test_usual_questions import documented
from tests.tiny import ANSWERS, HIDDEN, RIGHT, autograder, hand_in, make_course, question

TITLE = Cell("markdown", "# Tiny")
DOUBLE = "def double(n):\n    return 2 * n"
ONLY_CALLS = """
import pytest
from autograder.checks import check

@check("double", points=1.5)
@pytest.mark.parametrize("n", [1, 2])
def test_any(nb, n):
    nb.double(n)
"""
CHANGES_ITS_ARGUMENT = """
## clean
### wrong: in_place
Leave the table as it was.
```python
def clean(table):
    table.dropna(inplace=True)
    return table
```
"""
SLIPPING = """
### wrong: harmless
This one is right.
```python
double = lambda n: n * 2.0
```

### wrong: in_disguise
This is the same mistake as another.
```python
double = lambda n: n * n
```

### wrong: typo
Not this.
```python
double = lamda n: n
```

### wrong: typo_inside
Nor this.
```python
double = lambda n: 3 * m
```

### right: not really
```python
double = abs
```

### hardcoded: too well
```python
double = lambda n: 6 if n == 3 else 2 * max(n, 0)
```
"""


def test_what_slips_through_is_listed(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    done = autograder(make_course(tmp_path, answers=ANSWERS + SLIPPING), "verify", "--seeds", 1)
    assert done.returncode == 1
    rows = done.stdout.splitlines()
    for answer, what in [
        ("wrong: harmless", "gets 2 of 2"),
        ("wrong: in_disguise", "is taken for 'squared'"),
        ("wrong: typo ", "only crashes, with SyntaxError"),
        ("wrong: typo_inside", "only crashes, with NameError"),
        ("right: not really", "gets 0 of 2"),
        ("hardcoded: too well", "more than a quarter"),
    ]:
        assert any(answer in row and what in row for row in rows), answer
    assert not any("by adding" in row or "wrong: squared" in row for row in rows)


def test_the_checks_that_pay_the_starter_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    master = [TITLE, *question("double", 2, "double", DOUBLE)]
    course = make_course(tmp_path, master, hidden=ONLY_CALLS, answers="")
    done = autograder(course, "verify", "--seeds", 1, "--jobs", 1)
    (row,) = (row for row in done.stdout.splitlines() if "│ starter" in row)
    assert "it passes test_any. Check a result" in row


def test_the_manuals_check_of_an_argument_verifies(tmp_path):
    solution = "def clean(table):\n    return table.dropna()"
    public = "import pandas as pd\nfrom autograder.checks import Mismatch, check, expect\n"
    public += documented("kit-objects.md", "test_leaves_its_argument_alone")
    master = [TITLE, *question("clean", 1, "clean", solution)]
    course = make_course(tmp_path, master, public, "", CHANGES_ITS_ARGUMENT)
    done = autograder(course, "verify", "--seeds", 1, "--jobs", 1)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_broken_check_is_reported_once(tmp_path):
    course = make_course(tmp_path, hidden=HIDDEN.replace("solution.x", "oops"))
    done = autograder(course, "verify", "--seeds", 1, "--jobs", 1)
    assert (done.returncode, done.stdout.count("'oops' is not defined")) == (1, 1)
    assert "Mend the broken check of tiny." in done.stderr
    assert "misjudge" not in done.stderr


def test_plain_pytest_runs_the_checks(tmp_path):
    course = make_course(tmp_path)
    hand_in(course / "in", student=["x = 1", *RIGHT[1:]])

    def last_line(*options):
        arguments = [sys.executable, "-m", "pytest", "-q", "assignments", "solutions", *options]
        return subprocess.run(
            arguments, cwd=course, capture_output=True, text=True
        ).stdout.splitlines()[-1]

    assert last_line().startswith("6 passed")
    assert last_line("--notebook=in/student.ipynb").startswith("1 failed, 5 passed")
