"""The starter notebook, made from the master by Otter Assign."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from otter.assign.assignment import Assignment
from otter.assign.notebook_transformer import NotebookTransformer
from otter.assign.tests_manager import AssignmentTestsManager

from autograder.course.master import ASSIGNMENT_CONFIG, master_cells
from autograder.notebooks.written import HAND_IN_HEADING

HAND_IN = f"""{HAND_IN_HEADING}

Restart the kernel and run all cells, so that you see what the grader will. Then save the notebook,
run the two cells below, and hand in the zip file that they make."""


class _PytestChecks(AssignmentTestsManager):  # type: ignore[misc]
    """Our checks are files, not cells of the master. Every automatic question has some."""

    def has_tests(self, question: Any) -> bool:
        return not question.manual


def make_starter(root: Path, name: str) -> bytes:
    read: Any = cache(lambda path: nbformat.reads(path.read_text("utf-8-sig"), as_version=4))
    cells = [
        read(placed.path).cells[placed.number - 1]
        for placed in master_cells(root, name)
        if not ASSIGNMENT_CONFIG.match(placed.first_line)
    ]
    code: Any = nbformat.v4.new_code_cell
    text: Any = nbformat.v4.new_markdown_cell
    cells[1:1] = [code(f'from autograder import Notebook\n\ngrader = Notebook("{name}")')]
    cells += [text(HAND_IN), code("grader.check_all()"), code("grader.export()")]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
    notebook.cells = cells
    assignment = Assignment({"name": name, "init_cell": False, "export_cell": False})
    assignment.lang = "python"
    assignment.master = Path(f"{name}.ipynb")
    transformed = NotebookTransformer(assignment, _PytestChecks(assignment))
    with TemporaryDirectory() as folder:
        path = Path(folder, "starter.ipynb")
        transformed.transform_notebook(notebook).write_transformed_nb(path, sanitize=True)
        starter = nbformat.read(path, as_version=4)
    for number, cell in enumerate(starter.cells, start=1):
        cell.id = f"cell-{number}"
    return f"{nbformat.writes(starter)}\n".encode()
