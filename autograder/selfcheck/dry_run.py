"""Grades a saved notebook with the public checks, in a new process and a folder of copies."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import msgpack

import autograder
from autograder.model.errors import Problem
from autograder.model.records import CellError, CheckResult, Notebook, Record
from autograder.sandbox.messages import Obstacle
from autograder.selfcheck.outline import Outline

# The files in the scratch folder through which the two processes talk.
PLAN, PROGRESS, RESULT, OVERRAN, ERRORS = "plan", "progress", "result", "overran", "errors"
WORK = "work"  # the folder in which the notebook runs
MAX_RESTARTS = 12
AS_IN_GRADING = {"PYTHONHASHSEED": "0", "TZ": "UTC", "MPLBACKEND": "agg"}
# Our package may lie in the student's folder, whose other modules must stay out of reach.
START = """
import sys
sys.path.insert(0, sys.argv[1])
import autograder
del sys.path[0]
from autograder.selfcheck.dry_run_process import main
main(sys.argv[2])
"""


class Plan(Record, frozen=True):
    outline: Outline
    notebook: Notebook
    originals: tuple[str, ...]  # the student's own folders
    files: tuple[str, ...]  # those beside the notebook
    lost: dict[str, bool]  # the steps that ended an earlier process, and whether by hanging


class DryRun(Record, frozen=True):
    checks: dict[str, tuple[CheckResult, ...]]  # by question
    checked_at: dict[str, int]  # the last cell that had run when the question was checked
    errors: dict[int, CellError]  # by cell
    notes: dict[int, tuple[str, ...]]  # by cell: what was done otherwise than in Jupyter
    obstacles: tuple[Obstacle, ...]  # the statements that were passed over
    undefined: frozenset[str]  # the answers' names that the notebook never defines
    seconds: float


def dry_run(
    outline: Outline, notebook: Notebook, files: Mapping[str, Path], originals: tuple[str, ...]
) -> DryRun:
    """As in grading, a cell or call that ends the process is left out, and the rest run again."""
    lost: dict[str, bool] = {}
    for _ in range(MAX_RESTARTS):
        with TemporaryDirectory(prefix="export-", ignore_cleanup_errors=True) as name:
            scratch = Path(name).resolve()
            (scratch / WORK).mkdir()
            for inner, path in files.items():
                (scratch / WORK / inner).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, scratch / WORK / inner)
            plan = Plan(outline, notebook, originals, tuple(files), lost)
            (scratch / PLAN).write_bytes(msgpack.encode(plan))
            for talk in (PROGRESS, RESULT, OVERRAN):
                (scratch / talk).touch()
            _run(scratch, originals)
            if result := (scratch / RESULT).read_bytes():
                return msgpack.decode(result, type=DryRun)
            # Each line is a sign and a step: it began (>), ended (<), or was interrupted (!).
            lines = (scratch / PROGRESS).read_text("utf-8").splitlines()
            if not lines or not lines[-1].startswith(">"):
                said = (scratch / ERRORS).read_text("utf-8", "replace").strip().splitlines()
                raise Problem(said[-1] if said else "Python ended with no message.")
            lost |= {line[1:]: True for line in lines if line.startswith("!")}
            lost[lines[-1][1:]] = bool((scratch / OVERRAN).stat().st_size)
    raise Problem(f"the notebook ended Python {MAX_RESTARTS} times.")


def _run(scratch: Path, originals: tuple[str, ...]) -> None:
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    outside = [p for p in paths if p and not any(map(Path(p).resolve().is_relative_to, originals))]
    environment = os.environ | AS_IN_GRADING | {"PYTHONPATH": os.pathsep.join(outside)}
    home = Path(autograder.__file__).resolve().parents[1]
    with (scratch / ERRORS).open("wb") as errors:
        process = subprocess.Popen(
            [sys.executable, "-B", "-P", "-X", "utf8", "-c", START, home, scratch],
            cwd=scratch / WORK,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    try:
        process.wait()
    finally:
        if sys.platform != "win32":
            with suppress(OSError):  # with all that the notebook left running
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
