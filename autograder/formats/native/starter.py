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
    Master,
    PlacedCell,
    master_cells,
    read_master,
)
from autograder.formats.native.multiple_choice import PUBLIC_FILE, check_files
from autograder.formats.native.solution_markers import check_markers
from autograder.formats.otter.private_api import student_notebook
from autograder.model.files import write_whole
from autograder.model.limits import MAX_FILE_BYTES, MAX_FILES, SET_ASIDE
from autograder.model.records import Cell, Notebook, Question
from autograder.notebooks.code import segments
from autograder.notebooks.passages import HAND_IN_HEADING, squeezed
from autograder.notebooks.plot_cells import owners_of
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.written import written_answer
from autograder.selfcheck import outline

HAND_IN = f"""{HAND_IN_HEADING}

Save the notebook, run the two cells below, and hand in the zip file that they make. The second runs
the saved notebook from the top, as the grader will, and shows you the result. If your course
sent you a personal link, run `grader.submit()` in a new cell to hand in from here.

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
    files, master = starter_files(root, name), read_master(root, name)
    made = check_files(master.choices)
    for public in map(PUBLIC_FILE.format, master.parts):
        if public in made:
            files[root / public] = made[public]
        else:
            (root / public).unlink(missing_ok=True)
    for path, content in files.items():
        if not path.exists() or path.read_bytes() != content:
            write_whole(path, content)


def starter_files(root: Path, name: str) -> dict[Path, bytes]:
    starter, loaded = make_starter(root, name), load_native(root, name)
    path = starter_path(root, name)
    known = outline_file(loaded, starter, loaded.data)
    return {path: starter, path.with_name(outline.FILE_NAME): known}


def outline_file(loaded: NativeAssignment, starter: bytes, data: dict[str, bytes]) -> bytes:
    name, master = loaded.assignment.name, loaded.master
    handed_out = read_notebook(starter, name)
    questions = tuple(_for_students(question, handed_out) for question in master.questions)
    headings = (found[0].strip() for text in master.given_text for found in HEADING.finditer(text))
    known = outline.Outline(
        name,
        master.parts,
        questions,
        tuple(headings),
        handed_out.code_digest,
        tuple(graders_libraries(loaded)),
        {path: outline.digest(content) for path, content in data.items()},
        loaded.limits,
        outline.FileLimits(MAX_FILES, MAX_FILE_BYTES, SET_ASIDE),
        {
            path.removeprefix(f"{PUBLIC}/"): outline.digest(loaded.files[path])
            for path in loaded.check_files
            if path.startswith(f"{PUBLIC}/")
        },
    )
    if any(question.plot for question in questions):
        known = _with_cells(known, starter, master.given_steps)
    return msgspec.json.format(msgspec.json.encode(known), indent=1) + b"\n"


def _for_students(question: Question, starter: Notebook) -> Question:
    """Only fields that are named here reach the handout, and only code that the starter has."""
    shown = {squeezed(cell.source) for cell in starter.cells}
    return Question(
        question.id,
        question.title,
        question.points,
        question.manual,
        question.prompt if question.manual else "",
        question.defines,
        extra_credit=question.extra_credit,
        stubs=tuple(stub if squeezed(stub) in shown else "" for stub in question.stubs),
        part_of=question.part_of,
        heading=question.heading,
        plot=question.plot,
    )


def _with_cells(known: outline.Outline, starter: bytes, given: Sequence[str]) -> outline.Outline:
    """Adds what tells a student's kernel which question a cell draws for."""
    notebook = read_notebook(starter, known.name)
    pieces, ids = segments(notebook), [c["id"] for c in msgspec.json.decode(starter)["cells"]]
    owners = zip(pieces, owners_of(notebook, pieces, known.questions), strict=True)
    shown = {cell.source.strip() for cell in notebook.cells}
    return msgspec.structs.replace(
        known,
        given_code=tuple(source for source in given if source.strip() in shown),
        cell_questions={ids[piece.cell - 1]: owner for piece, owner in owners if owner},
    )


def make_starter(root: Path, name: str) -> bytes:
    """Raises Problem where a marker would let a solution through."""
    loaded = load_native(root, name)
    placed = [p for p in master_cells(root, name) if not ASSIGNMENT_CONFIG.match(p.first_line)]
    check_markers(placed)
    cells = list(_with_points(placed, loaded.master))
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


def _with_points(cells: Sequence[PlacedCell], master: Master) -> Iterator[Any]:
    """The cells as nbformat has them, with each question's points under its heading."""
    read: Any = cache(lambda path: nbformat.reads(path.read_text("utf-8-sig"), as_version=4))
    new: Any = nbformat.v4
    parts = {question.part_of: question for question in master.questions if question.part_of}
    coming = (question for question in master.questions if not question.part_of)
    points, part = "", None
    for position, placed in enumerate(cells):
        cell = deepcopy(read(placed.path).cells[placed.number - 1])
        cell.id = f"master-{position}"  # two included masters may use the same ids
        if placed.number == 1 and cell.cell_type == "markdown":
            cell.source = placed.cell.source  # without what an including master has said
        boundary = BOUNDARY.match(placed.first_line)
        marker = f"{boundary[1]} {boundary[2]}".upper() if boundary else ""
        added = []
        if marker == "BEGIN QUESTION":
            question = next(coming)
            part = parts.get(question.id)
            points = _points(question, part)
            if part:  # so that otter sets the answer apart, and leaves a cell for any prose
                cell.source = f"{placed.first_line}\nname: '{question.id}'\nmanual: true"
            if title := master.added_headings.get(question.id):
                added, points = [new.new_markdown_cell(f"{title}\n\n{points}".strip())], ""
        elif marker == "END QUESTION" and part:
            added, points = [new.new_code_cell(f'grader.check("{part.part_of}")')], ""
        elif marker:
            points = ""
        elif points and cell.cell_type == "markdown" and (heading := HEADING.search(cell.source)):
            above, below = cell.source[: heading.end(1)], cell.source[heading.end(1) :]
            cell.source = "\n\n".join(filter(None, (above, points, below.lstrip("\n"))))
            points = ""
        yield from (cell, *added)


def _points(question: Question, part: Question | None) -> str:
    points = question.points + (part.points if part else 0)
    worth = f"{points:g} point{'s' * (points != 1)}"
    worth += " of extra credit" * question.extra_credit
    worth += f", {part.points:g} marked by hand" if part else ""
    line = f"**{worth}** · `{question.id}`"
    unanswered = Notebook((Cell("markdown", f"# {question.title}\n{line}"),))
    by_hand = part or question
    # With some ids the line would be taken for the student's written answer.
    return "" if by_hand.manual and written_answer(unanswered, by_hand, ())[0] else line
