"""The bundle's entry point, on Gradescope and under `otter grade`.

Otter gives up on a submission with two notebooks or a damaged one before any plugin is asked, so
here the student's files are set aside first.
"""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import nbformat
from otter.run import run_autograder

from autograder.formats.otter.private_api import validate_submission
from autograder.model.errors import Problem
from autograder.otter_bridge.plugin import HANDED_IN, copy_for_otter, move_all

LARGEST_FOR_OTTER = 10 * 2**20  # it holds a notebook in memory several times over


def main(home: Path) -> None:
    submission, aside = home / "submission", home / HANDED_IN
    metadata = home / "submission_metadata.json"
    if not metadata.exists() or not metadata.stat().st_size:
        metadata.write_bytes(b"{}")  # `otter grade` leaves it empty, and then reads it as JSON
    move_all(submission, aside)
    try:
        notebooks = list(aside.glob("*.ipynb"))
        if len(notebooks) == 1 and _otter_can_read(notebooks[0]):
            copy_for_otter(home, notebooks[0].name)
        run_autograder.main(str(home), zips=False)
    except Problem as problem:
        sys.exit(f"Error: {problem}")
    finally:
        _put_back(aside, submission)


def _otter_can_read(notebook: Path) -> bool:
    with suppress(Exception):  # whatever it raises would end the run
        if notebook.is_file() and notebook.stat().st_size <= LARGEST_FOR_OTTER:
            validate_submission(notebook)
            nbformat.read(notebook, as_version=4)
            return True
    return False


def _put_back(aside: Path, submission: Path) -> None:
    """So that staff can run the script again. A PDF that otter made stays."""
    for path in submission.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.suffix != ".pdf":
            path.unlink()
    move_all(aside, submission)
    aside.rmdir()
