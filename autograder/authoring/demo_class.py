"""A synthetic class to try the grader on, with a crash, a hang and a blank among it."""

from itertools import islice
from pathlib import Path

from autograder.authoring.synthetic import half_solved_class, solved, synthetic_class, with_cell
from autograder.formats.loading import assignment_names, load_assignment
from autograder.formats.native.course import NativeAssignment, shipped_course
from autograder.gradebook import assignments, people
from autograder.gradebook.database import FILE_NAME, open_gradebook
from autograder.model.errors import WrongCall
from autograder.model.files import write_whole
from autograder.model.records import Notebook
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.writer import to_file

CELL_SECONDS = 3.0  # so that the hang does not keep a first look waiting
PREFIX = "synthetic-"


def write_class(name: str | None, size: int, out: Path) -> tuple[Path, str, Path]:
    """Gives the course folder, the assignment's name, and the folder of submissions."""
    root = Path() if assignment_names(Path()) else shipped_course()
    every = [load_assignment(root, each) for each in ([name] if name else assignment_names(root))]
    loaded = max(every, key=lambda each: len(each.assignment.questions))
    name = loaded.assignment.name
    _keep_out_of_a_real_class(name, out)
    rest: dict[str, bytes] = {}  # an assignment's further notebooks, as the solution has them
    if isinstance(loaded, NativeAssignment):
        solution, students = solved(loaded), synthetic_class(loaded)
    else:
        samples = loaded.samples(root)
        solution = samples.solution.notebook
        files = {each: samples.solution.files[each] for each in loaded.assignment.notebooks}
        rest = {n: text for n, text in files.items() if read_notebook(text, n) != solution}
        students = half_solved_class(solution, samples.blank.notebook)
    mishaps = {
        "crash": with_cell(solution, 2, "import ctypes\nctypes.string_at(0)"),
        "hang": with_cell(solution, 2, "while True:\n    pass"),
        "blank": Notebook(()),
    }
    ordinary = islice(students, size - len(mishaps))
    notebooks = {f"{number:03}": notebook for number, notebook in enumerate(ordinary, 1)} | mishaps
    folder = out / f"{PREFIX}{name}"
    for label, notebook in notebooks.items():
        home = folder / f"{PREFIX}{label}" if rest else folder
        write_whole(home / f"{PREFIX}{label}.ipynb", to_file(notebook))
        for file_name, content in rest.items() if notebook.cells else ():
            write_whole(home / file_name, content)
    return root, name, folder


def _keep_out_of_a_real_class(name: str, out: Path) -> None:
    if (out / FILE_NAME).exists():
        with open_gradebook(out) as book:
            entries = people.entries(book, name) if name in assignments.names(book) else []
        if any(not entry.student.id.startswith(PREFIX) for entry in entries):
            raise WrongCall(f"{out} holds a real class for {name}. Give the demo another --out.")
