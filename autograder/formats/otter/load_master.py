"""Makes an assignment of the Otter Assign master in solutions/NAME/, and of the files by it."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import nbformat
from msgspec.structs import replace

from autograder.formats import config
from autograder.formats.native.course import HIDDEN, PUBLIC, NativeAssignment, load_native
from autograder.formats.native.master import PlacedCell, read_cells
from autograder.formats.otter.autograder_zip import NOT_KEPT, questions_of, support_files
from autograder.formats.otter.find_master import the_master
from autograder.formats.otter.master_assignment import MasterAssignment
from autograder.formats.otter.master_checks import check_holds_no_answer
from autograder.formats.otter.master_settings import imported_files, listed_files, requirement_lines
from autograder.formats.otter.private_api import as_students_run_it
from autograder.formats.otter.read_master import OtterMaster, read_otter_master
from autograder.formats.otter.read_tests import files_to_load, load_tests, with_answers
from autograder.model.errors import Problem
from autograder.model.limits import MB
from autograder.model.records import Assignment, Cell, Notebook
from autograder.notebooks.reader import read_notebook


def master_of(root: Path, name: str) -> OtterMaster:
    return read_otter_master(the_master(root / HIDDEN / name))


def load(root: Path, name: str) -> MasterAssignment:
    master, folder = master_of(root, name), root / HIDDEN / name
    try:
        data = listed_files(folder, master.settings, "files")
        data |= listed_files(folder, master.settings, "autograder_files")
        data |= _unlisted_modules(master, data)
        required = requirement_lines(folder, master.settings)
    except Problem as problem:
        raise master.config_problem(problem) from problem
    # The course's own otter keys are for our checks: its seed would make otter seed every cell.
    ours = config.read_config(root / config.FILE_NAME, folder / config.FILE_NAME).ours
    settings = master.config | config.read_config(folder / config.FILE_NAME).otter
    with support_files(files_to_load(master.made.tests, data)):
        tests = with_answers(load_tests(master.path, master.made.tests), master.tested)
    part = _pytest_part(root, name, master, data)
    questions = [
        *(replace(q, solution=master.tested[q.id].solution) for q in questions_of(tests, master)),
        *(question for question in master.manual if question.id not in master.unpriced),
        *(part.assignment.questions if part else ()),
    ]
    place = {question: n for n, question in enumerate(master.order)}
    if part:
        data = part.data
        required += part.required
    return MasterAssignment(
        Assignment(
            name,
            master.title or name,
            tuple(sorted(questions, key=lambda question: place[question.part_of or question.id])),
            {key: value for key, value in settings.items() if key not in NOT_KEPT},
            ours.late,
            as_read(master.made.student).code_digest,
            schedule=ours.schedule,
        ),
        replace(ours.limits, disk_mb=ours.limits.disk_mb + sum(map(len, data.values())) // MB),
        tests,
        data,
        tuple(master.config["plugins"]),
        "\n".join(required),
        tuple(master.manual),
        tuple(Cell(cell.cell_type, cell.source) for cell in master.made.student.cells),
        tuple(cell.source for cell in as_read(master.made.solution).cells if cell.kind == "code"),
        part,
    )


def _unlisted_modules(master: OtterMaster, listed: dict[str, bytes]) -> dict[str, bytes]:
    """Those that the students' cells import, unless students are to write them."""
    given = (cell.source for cell in master.made.student.cells if cell.cell_type == "code")
    theirs = [PurePosixPath(path) for path in master.settings.student_files]
    modules = {
        path: content
        for path, content in imported_files(master.path.parent, given).items()
        if path not in listed and not any(map(PurePosixPath(path).is_relative_to, theirs))
    }
    for path, content in modules.items():
        check_holds_no_answer(path, content.decode("utf-8-sig", "replace"), master.sections)
    return modules


def as_read(notebook: nbformat.NotebookNode) -> Notebook:
    return read_notebook(as_file(notebook), "the master")


def as_file(notebook: nbformat.NotebookNode) -> bytes:
    """The same master always gives the same bytes."""
    for number, cell in enumerate(notebook.cells, start=1):
        cell.id = f"cell-{number}"
    return f"{nbformat.writes(notebook)}\n".encode()


def _pytest_part(
    root: Path, name: str, master: OtterMaster, data: dict[str, bytes]
) -> NativeAssignment | None:
    """One of our own assignments, in which the other questions' solutions are plain cells."""
    if not any(section.uses_pytest for section in master.sections):
        return None
    part = load_native(root, name, read_cells(root, name, list(_as_ours(master))))
    files = {
        path: content
        for path, content in part.files.items()
        if path.startswith(f"{PUBLIC}/") or PurePosixPath(path).suffix not in (".ipynb", ".zip")
    }
    return replace(part, files=files | {f"{PUBLIC}/{name}/{p}": text for p, text in data.items()})


def _as_ours(master: OtterMaster) -> Iterator[PlacedCell]:
    """Up to the last question with pytest checks, as no check needs what follows it."""
    last = max(n for n, section in enumerate(master.sections) if section.uses_pytest)
    seed = master.settings.seed
    for section in master.sections[: last + 1]:
        for cell in section.cells:
            if cell.is_a("code") and cell.block != "TESTS":
                if section.uses_pytest or cell.block != "PROMPT":
                    source = as_students_run_it(cell.source, seed)
                    yield cell.placed._replace(cell=Cell("code", source))
            elif (section.uses_pytest and cell.block != "TESTS") or (
                cell.is_a("markdown") and cell.block != "SOLUTION"
            ):
                yield cell.placed
