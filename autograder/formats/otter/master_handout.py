"""What students get of an Otter Assign master: otter's own handout, and any pytest checks."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import nbformat

from autograder.formats import packing
from autograder.formats.native.course import NativeAssignment
from autograder.formats.native.handout import NEEDED, public_checks
from autograder.formats.native.starter import outline_file
from autograder.formats.otter.load_master import as_file, as_read, master_of
from autograder.formats.otter.master_assignment import MasterAssignment
from autograder.formats.otter.master_checks import check_nothing_leaks
from autograder.formats.otter.master_settings import listed_files
from autograder.formats.otter.read_master import OtterMaster
from autograder.formats.protocol import Job, Samples
from autograder.model.errors import Problem
from autograder.notebooks.code import statements
from autograder.selfcheck import outline

BOTH = """# Lets `grader` run the course's other checks too. Leave it as it is.
import autograder.selfcheck.beside_otter

grader = autograder.selfcheck.beside_otter.Both(grader, autograder.Notebook("{name}"))"""
OTTER = 'import otter\n\ngrader = otter.Notebook("{file}")'
new: Any = nbformat.v4


def make_samples(root: Path, loaded: MasterAssignment) -> Samples:
    master = master_of(root, loaded.assignment.name)
    check_nothing_leaks(master.sections)
    try:
        made_by_students = listed_files(master.path.parent, master.settings, "student_files")
    except Problem as problem:
        raise master.config_problem(problem) from problem
    solution, blank = (
        Job(as_read(notebook), {master.path.name: as_file(notebook), **files})
        for notebook, files in ((master.made.solution, made_by_students), (master.made.student, {}))
    )
    return Samples(solution, blank)


def make_handout(root: Path, loaded: MasterAssignment) -> bytes:
    name = loaded.assignment.name
    master = master_of(root, name)
    check_nothing_leaks(master.sections)
    private = listed_files(master.path.parent, master.settings, "autograder_files")
    files = {path: content for path, content in loaded.data.items() if path not in private}
    wanted = ["jupyterlab>=4", f"otter-grader=={version('otter-grader')}"]
    if part := loaded.pytest_part:
        _add_our_grader(master, name)
        files |= _our_checks(master, part, files)
        wanted += NEEDED
    files |= master.made.public_files
    files[master.path.name] = as_file(master.made.student)
    wanted += packing.libraries(loaded, loaded.sources)
    own = files.get(packing.REQUIREMENTS, b"").decode("utf-8-sig", "replace").splitlines()
    lines = packing.requirements(loaded, [*filter(None, own), *wanted])
    files[packing.REQUIREMENTS] = "".join(f"{line}\n" for line in lines).encode()
    return packing.zipped({f"{name}/{path}": content for path, content in files.items()})


def _add_our_grader(master: OtterMaster, name: str) -> None:
    """Below the cell that makes otter's. Grading skips it, and stands in for both."""
    cells = master.made.student.cells
    makers = [
        position
        for position, cell in enumerate(cells)
        if cell.cell_type == "code" and any("grader" in s.binds for s in statements(cell.source))
    ]
    if not makers:
        cells.insert(0, new.new_code_cell(OTTER.format(file=master.path.name)))
    for position in reversed(makers or [0]):
        metadata = {"tags": ["otter_ignore"], "editable": False, "deletable": False}
        cells.insert(position + 1, new.new_code_cell(BOTH.format(name=name), metadata=metadata))


def _our_checks(
    master: OtterMaster, part: NativeAssignment, data: dict[str, bytes]
) -> dict[str, bytes]:
    checks = {path: text for path, text in public_checks(part).items() if path not in part.data}
    ours = [m for source in packing.python_files(checks) for m in packing.modules_imported(source)]
    modules = ("autograder.selfcheck.notebook", "autograder.selfcheck.beside_otter", *ours)
    known = outline_file(part, as_file(master.made.student), data)
    return checks | packing.own_source(*modules) | {outline.FILE_NAME: known}
