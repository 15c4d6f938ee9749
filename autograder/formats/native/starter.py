"""The starter notebook, made from the master by Otter Assign."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import nbformat

from autograder.formats import packing
from autograder.formats.native.course import PUBLIC, NativeAssignment, load_native, starter_path
from autograder.formats.native.master import (
    ASSIGNMENT_CONFIG,
    BOUNDARY,
    HEADING,
    PlacedCell,
    master_cells,
)
from autograder.formats.native.solution_markers import check_markers
from autograder.formats.otter.private_api import student_notebook
from autograder.model.files import write_whole
from autograder.model.limits import MAX_FILE_BYTES, MAX_FILES, SET_ASIDE
from autograder.model.records import Cell, Notebook, Question
from autograder.notebooks.passages import HAND_IN_HEADING
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.written import written_answer
from autograder.selfcheck import outline

HAND_IN = f"""{HAND_IN_HEADING}

Save the notebook, run the two cells below, and hand in the zip file that they make. The second runs
the saved notebook from the top, as the grader will, and shows you the result.

{{rules}}"""
# Each paragraph must match `passages.HAND_IN_TEXT`, or it would pass for a written answer.
RULES = """\
**Where a question is checked.** Grading runs the notebook from the top, and checks each question at
its last `grader.check`, or at the end if it has none. If it fails there, a fix further down counts
too: the last definition of the answer, or of a helper that it calls.

**Libraries.** The grader has Python's standard library and {libraries}. Do not count on any other:
it cannot install one, as it has no network. `grader.export()` warns you if you import one."""
ALWAYS_THERE = ("matplotlib", "numpy", "pandas", "scikit-learn", "scipy")
# Grading skips this cell, so it leaves no import behind that an answer could come to rely on.
FINDER = f"""# Finds the checks, also when this notebook is in a subfolder. Leave it as it is.
def _find_checks():
    import importlib.util, pathlib, sys

    for folder in pathlib.Path.cwd().parents:
        if (folder / "{outline.FILE_NAME}").exists() and (folder / "autograder").is_dir():
            sys.path.append(str(folder))
    if not importlib.util.find_spec("autograder"):
        raise ImportError(
            "This notebook is not in the folder that it came in. Unzip the whole handout, "
            "move the notebook into that folder, and open it there."
        )


_find_checks()"""
FINDER_METADATA = {"tags": ["otter_ignore"], "jupyter": {"source_hidden": True}}
GO_ON = "raises-exception"  # with this tag Run All goes on after an error, as grading does


def refresh_starter(root: Path, name: str) -> None:
    """Writes the starter into assignments/<name>/, with the outline that `grader` reads."""
    for path, content in starter_files(root, name).items():
        if not path.exists() or path.read_bytes() != content:
            write_whole(path, content)


def starter_files(root: Path, name: str) -> dict[Path, bytes]:
    starter, loaded = make_starter(root, name), load_native(root, name)
    master = loaded.master
    questions = tuple(
        Question(q.id, q.title, q.points, q.manual, q.prompt if q.manual else "", q.defines)
        for q in master.questions
    )
    headings = (found[0].strip() for text in master.given_text for found in HEADING.finditer(text))
    digest = read_notebook(starter, name).code_digest
    known = outline.Outline(
        name,
        master.parts,
        questions,
        tuple(headings),
        digest,
        tuple(graders_libraries(loaded)),
        {path: outline.digest(content) for path, content in loaded.data.items()},
        loaded.limits,
        outline.FileLimits(MAX_FILES, MAX_FILE_BYTES, SET_ASIDE),
        {
            path.removeprefix(f"{PUBLIC}/"): outline.digest(loaded.files[path])
            for path in loaded.check_files
            if path.startswith(f"{PUBLIC}/")
        },
    )
    path = starter_path(root, name)
    as_json = msgspec.json.format(msgspec.json.encode(known), indent=1)
    return {path: starter, path.with_name(outline.FILE_NAME): as_json + b"\n"}


def make_starter(root: Path, name: str) -> bytes:
    """Raises Problem where a marker would let a solution through."""
    loaded = load_native(root, name)
    placed = [p for p in master_cells(root, name) if not ASSIGNMENT_CONFIG.match(p.first_line)]
    check_markers(placed)
    cells = list(_with_points(placed, loaded.master.questions))
    code: Any = nbformat.v4.new_code_cell
    text: Any = nbformat.v4.new_markdown_cell
    opening = f'from autograder import Notebook\n\ngrader = Notebook("{name}")'
    cells[1:1] = [code(opening)]
    cells += [
        text(HAND_IN.format(rules=rules(loaded))),
        code("grader.check_all()"),
        code("grader.export()"),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
    notebook.cells = cells
    starter = student_notebook(name, notebook)
    for number, cell in enumerate(starter.cells, start=1):
        cell.id = f"cell-{number}"
    code_cells = [cell for cell in starter.cells if cell.cell_type == "code"]
    for cell in (cell for cell in code_cells if cell.source != opening):
        cell.metadata["tags"] = list(dict.fromkeys([*cell.metadata.get("tags", ()), GO_ON]))
    starter.cells.insert(
        next(i for i, cell in enumerate(starter.cells) if cell.source == opening),
        code(FINDER, id="find-checks", metadata=deepcopy(FINDER_METADATA)),
    )
    return f"{nbformat.writes(starter)}\n".encode()


def rules(loaded: NativeAssignment) -> str:
    """What students must know of grading, as Markdown."""
    return RULES.format(libraries=", ".join(f"`{name}`" for name in graders_libraries(loaded)))


def graders_libraries(loaded: NativeAssignment) -> list[str]:
    """Those that every grader has, and those that the assignment requires or imports."""
    imported = packing.libraries(loaded, [*packing.python_files(loaded.data), *loaded.sources])
    return packing.library_names(packing.requirements(loaded, [*ALWAYS_THERE, *imported]))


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
