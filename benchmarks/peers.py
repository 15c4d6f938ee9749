"""Otter, nbgrader and the floor, in seconds a notebook. They run the cells, with a trivial test."""

import json
import os
import sys
import time
from collections.abc import Sequence
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path

from autograder.model.records import Notebook
from autograder.notebooks.code import CHECK_CALL
from autograder.notebooks.writer import to_file
from benchmarks.common import COURSE, printed, seconds, write_class

OK_TEST = {"name": "q", "points": 1, "suites": [{"cases": [{"code": ">>> 1 + 1\n2"}]}]}
NBGRADER_TEST = {
    "id": "test",
    "cell_type": "code",
    "source": "assert 1 + 1 == 2",
    "execution_count": None,
    "outputs": [],
    "metadata": {
        "nbgrader": {"grade": True, "grade_id": "q", "points": 1, "locked": True}
        | {"solution": False, "task": False, "schema_version": 3}
    },
}
OTTER_HOST = """
import json, sys, time
from otter.api import grade_submission
bundle, *paths = sys.argv[1:]
grade_submission(paths[0], bundle, quiet=True)
began = time.perf_counter()
totals = [grade_submission(path, bundle, quiet=True).total for path in paths]
print(json.dumps([(time.perf_counter() - began) / len(paths), totals]))
"""


def tool_of(peer: str) -> Path:
    """The command `otter` or `nbgrader`, in the environment that holds it alone."""
    if not (command := COURSE / f".venv-{peer}/bin/{peer}").exists():
        sys.exit(f"Install it first: make .venv-{peer}/ready")
    return command


def without_our_checks(notebook: Notebook) -> Notebook:
    return Notebook(tuple(cell for cell in notebook.cells if not CHECK_CALL.match(cell.source)))


def otter_zip(folder: Path) -> Path:
    (folder / "tests").mkdir(parents=True)
    (folder / "tests/q.py").write_text(f"OK_FORMAT = True\ntest = {OK_TEST!r}", "utf-8")
    seconds(tool_of("otter"), "generate", "-o", "autograder.zip", cwd=folder)
    return folder / "autograder.zip"


def otter_run(bundle: Path, notebooks: Sequence[Path]) -> tuple[float, list[float]]:
    """Seconds a notebook, and the totals, in a host that has imported otter and graded once."""
    python = tool_of("otter").with_name("python")
    said = printed(python, "-c", OTTER_HOST, bundle, *notebooks, cwd=bundle.parent)
    seconds_each, totals = json.loads(said.splitlines()[-1])
    return seconds_each, totals


def otter(folder: Path, notebooks: list[Notebook]) -> float:
    bundle = otter_zip(folder)
    each, totals = otter_run(bundle, sorted(write_class(folder / "class", notebooks).iterdir()))
    if totals != [1] * len(notebooks):
        sys.exit(f"otter did not grade every notebook: {totals}")
    return each


def nbgrader(folder: Path, notebooks: list[Notebook], class_size: int) -> float:
    """Its start-up is spread over a class of the full size, as ours is."""

    def put(place: str, notebook: Notebook) -> None:
        content = json.loads(to_file(notebook))
        content["cells"].append(NBGRADER_TEST)
        (folder / place).mkdir(parents=True)
        (folder / place / "work.ipynb").write_text(json.dumps(content), "utf-8")

    put("source/a", Notebook(()))
    for number, notebook in enumerate(notebooks):
        put(f"submitted/s{number}/a", notebook)
    seconds(tool_of("nbgrader"), "generate_assignment", "a", cwd=folder)
    whole = seconds(tool_of("nbgrader"), "autograde", "a", cwd=folder)
    start_up = seconds(tool_of("nbgrader"), "autograde", "a", cwd=folder)  # it skips what is done
    return (whole - start_up) / len(notebooks) + start_up / class_size


def floor(folder: Path, notebooks: list[Notebook]) -> float:
    """The cells alone, figures drawn, in a hot interpreter: no fork, check or report."""
    folder.mkdir()
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(_hot, (folder, notebooks))


def _hot(folder: Path, notebooks: list[Notebook]) -> float:
    from autograder.sandbox.guest.warm_up import add_plots, finish_warming, warm_shell
    from autograder.sandbox.host.interpreters import clean_environment
    from autograder.sandbox.messages import RunCell

    os.environ.update(clean_environment())  # without a kernel's, scikit-learn does not import
    shell = warm_shell(folder)
    add_plots(shell)
    finish_warming(shell, plots=True)
    shell.take_over_streams()
    with chdir(folder):
        for _ in ("to warm up", "to time"):
            began = time.perf_counter()
            for notebook in notebooks:
                for cell in notebook.cells:
                    if cell.kind == "code":
                        shell.run(RunCell(1, cell.source, 1, 2**20))
    return (time.perf_counter() - began) / len(notebooks)
