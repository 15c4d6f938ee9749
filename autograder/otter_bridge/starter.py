"""The starter notebook, made from the master by Otter Assign."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import nbformat
from otter.assign.assignment import Assignment
from otter.assign.notebook_transformer import NotebookTransformer
from otter.assign.tests_manager import AssignmentTestsManager

from autograder.course.master import (
    ASSIGNMENT_CONFIG,
    BOUNDARY,
    HEADING,
    PlacedCell,
    master_cells,
    read_master,
)
from autograder.course.package import starter_path
from autograder.files import write_whole
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.written import HAND_IN_HEADING, written_answer
from autograder.otter_bridge.markers import check_markers
from autograder.records import Cell, Notebook, Question
from autograder.student import outline

HAND_IN = f"""{HAND_IN_HEADING}

Restart the kernel and run all cells, so that you see what the grader will. Then save the notebook,
run the two cells below, and hand in the zip file that they make."""


class _PytestChecks(AssignmentTestsManager):  # type: ignore[misc]
    """Our checks are files, not cells of the master. Every automatic question has some."""

    def has_tests(self, question: Any) -> bool:
        return not question.manual


def refresh_starter(root: Path, name: str) -> None:
    """Writes the starter into assignments/<name>/, with the outline that `grader` reads."""
    for path, content in starter_files(root, name).items():
        if not path.exists() or path.read_bytes() != content:
            write_whole(path, content)


def starter_files(root: Path, name: str) -> dict[Path, bytes]:
    master, starter = read_master(root, name), make_starter(root, name)
    questions = tuple(
        Question(q.id, q.title, q.points, q.manual, q.prompt if q.manual else "", q.defines)
        for q in master.questions
    )
    headings = (found[0].strip() for text in master.given_text for found in HEADING.finditer(text))
    digest = read_notebook(starter, name).code_digest
    known = outline.Outline(name, master.parts, questions, tuple(headings), digest)
    path = starter_path(root, name)
    as_json = msgspec.json.format(msgspec.json.encode(known), indent=1)
    return {path: starter, path.with_name(outline.FILE_NAME): as_json + b"\n"}


def make_starter(root: Path, name: str) -> bytes:
    """Raises Problem where a marker would let a solution through."""
    questions = read_master(root, name).questions
    placed = [p for p in master_cells(root, name) if not ASSIGNMENT_CONFIG.match(p.first_line)]
    check_markers(placed)
    cells = list(_with_points(placed, questions))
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


def _with_points(cells: Sequence[PlacedCell], questions: Sequence[Question]) -> Iterator[Any]:
    """The cells as nbformat has them, with each question's points under its heading."""
    read: Any = cache(lambda path: nbformat.reads(path.read_text("utf-8-sig"), as_version=4))
    coming, question = iter(questions), None
    for position, placed in enumerate(cells):
        cell = deepcopy(read(placed.path).cells[placed.number - 1])
        cell.id = f"master-{position}"  # two included masters may use the same ids
        if boundary := BOUNDARY.match(placed.first_line):
            opens = f"{boundary[1]} {boundary[2]}".upper() == "BEGIN QUESTION"
            question = next(coming) if opens else None
        elif question and cell.cell_type == "markdown" and (heading := HEADING.search(cell.source)):
            above, below = cell.source[: heading.end(1)], cell.source[heading.end(1) :]
            cell.source = "\n\n".join(filter(None, (above, _points(question), below.lstrip("\n"))))
            question = None
        yield cell


def _points(question: Question) -> str:
    line = f"**{question.points:g} point{'s' * (question.points != 1)}** · `{question.id}`"
    unanswered = Notebook((Cell("markdown", f"# {question.title}\n{line}"),))
    # With some ids the line would be taken for the student's written answer.
    return "" if question.manual and written_answer(unanswered, question, ())[0] else line
