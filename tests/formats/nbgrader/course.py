"""A small nbgrader assignment of two notebooks, and students' versions of it."""

import copy

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}


def marked(source, grade_id, *flags, points=None, new=new_code_cell):
    marks = {flag: flag in flags for flag in ("grade", "solution", "locked", "task")}
    marks |= {"grade_id": grade_id, "schema_version": 3}
    return new(source, metadata={"nbgrader": marks | ({"points": points} if points else {})})


def graded(source, grade_id, points):
    return marked(source, grade_id, "grade", "locked", points=points)


def hidden(code):
    return f"### BEGIN HIDDEN TESTS\n{code}\n### END HIDDEN TESTS"


def solution(code):
    return f"    ### BEGIN SOLUTION\n    {code}\n    ### END SOLUTION"


ONE = [
    new_markdown_cell("## Squares\n\nWrite `square`."),
    marked("import sys\nimport numpy as np\nBASE = 3", "setup", "locked"),
    marked(f"def square(n):\n{solution('return n * n  # SECRET')}", "square", "solution"),
    graded(f"assert square(BASE) == 9\n{hidden('assert square(-12) == 144  # SECRET')}", "t1", 2),
    graded("np.testing.assert_allclose([square(1), square(2)], [1, 4])", "t2", 1),
    graded("sum(square(n) == n * n for n in (0, 1, 2, 5)) / 2", "partial", 2),
    graded("square(7);", "quiet", 1),
    graded("if square(4) != 16:\n    print('odd', file=sys.stderr)", "stderr", 1),
    new_markdown_cell("## Why\n\nExplain it."),
    marked("SECRET reason", "why", "grade", "solution", points=2, new=new_markdown_cell),
]
TASK = "Plot it.\n=== BEGIN MARK SCHEME ===\nSECRET: 1 for the axes\n=== END MARK SCHEME ==="
TWO = [
    new_markdown_cell("## Total\n\nAdd up data.txt."),
    marked("total = sum(map(int, open('data.txt')))  # SECRET", "total", "solution"),
    graded("assert total == 6\nassert 'BASE' not in globals()", "t1", 3),
    marked(TASK, "plot", "task", "locked", points=4, new=new_markdown_cell),
]
RIGHT = {"square": "def square(n):\n    return n * n", "total": "total = 6", "why": "Because."}
WRONG = {"square": "def square(n):\n    return n * 2", "total": "total = 5"}


def write(path, cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [cell | {"id": f"c{n}"} for n, cell in enumerate(copy.deepcopy(cells))]
    nbformat.write(nbformat.from_dict(new_notebook(metadata=KERNEL) | {"cells": cells}), path)


def write_sources(folder, one=ONE):
    write(folder / "one.ipynb", one)
    write(folder / "two.ipynb", TWO)
    (folder / "data.txt").write_text("1\n2\n3\n")


def answered(handout, answers):
    cells = nbformat.reads(handout.decode(), 4).cells
    for cell in cells:
        cell.source = answers.get(cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source)
    return cells
