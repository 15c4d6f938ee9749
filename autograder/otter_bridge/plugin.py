"""Takes a submission out of stock otter's hands, and grades it as `autograder grade` does.

Otter's own kernel runs an empty notebook in an empty folder.
"""

import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import msgspec
import nbformat
from msgspec.structs import replace
from otter.plugins import AbstractOtterPlugin
from otter.run import AutograderConfig
from otter.test_files import ExceptionTestFile, GradingResults

from autograder.formats.loading import unpack
from autograder.formats.otter.autograder_zip import OUR_PACKAGE
from autograder.formats.otter.finished_tests import from_outcomes
from autograder.formats.otter.gradescope_results import Results, grading_results
from autograder.formats.protocol import Job, LoadedAssignment
from autograder.intake.choose_notebook import choose_work
from autograder.intake.fit import Judge
from autograder.intake.sources import list_folder
from autograder.model.errors import Problem
from autograder.model.records import Run, Status
from autograder.notebooks.reader import read_notebook
from autograder.sandbox.file_permissions import closed_to_others
from autograder.sandbox.host import protection
from autograder.service.workers.capacity import memory_limits_mb
from autograder.service.workers.pool import open_pool
from autograder.service.workers.worker_config import WorkerConfig

HANDED_IN = "handed_in"  # beside otter's submission/ folder
GRADESCOPE_MB = 768
OURS_MB = 512  # otter, the worker and the warm parent, with the usual libraries loaded
LEAST_MB = 128


class Sandbox(AbstractOtterPlugin):  # type: ignore[misc]
    def before_grading(self, config: AutograderConfig) -> None:
        notebook = Path(self.submission_path)
        home = notebook.parents[1]
        if not (home / HANDED_IN).exists():
            # Otter would unpickle a log among these files, and put them on its kernel's path.
            move_all(notebook.parent, home / HANDED_IN)
            copy_for_otter(home, notebook.name)
        loaded = _bundled(home)
        if not config.otter_run:
            loaded = _fitted(loaded, on_gradescope=bool(self.submission_metadata))
        self._assignment, self._run = loaded.assignment, _grade(loaded, home)
        if self._run.status == Status.HELD:
            raise Problem(
                "This submission has no score, through a fault of the grader and not of the "
                f"student. Mend it and grade again: {self._run.staff}"
            )

    def before_execution(self, submission: object) -> object:
        Path(self.submission_path).unlink()  # a script named numpy.py would be imported
        return nbformat.v4.new_notebook()

    def after_grading(self, results: GradingResults) -> None:
        # Otter goes on with this very object, so it has to become ours.
        results.__class__ = _Reported
        vars(results).update(vars(grading_results(self._assignment, self._run)))
        if self._run.doubts:
            results.set_output("\n".join(filter(None, [_not_final(self._run), results.output])))
        results.was_graded = self._run.status == Status.GRADED


class _Reported(Results):
    was_graded: bool

    def to_gradescope_dict(self, ag_config: AutograderConfig) -> dict[str, Any]:
        report = super().to_gradescope_dict(ag_config)
        if not any("score" in test for test in report["tests"]):
            report["score"] = 0  # Gradescope shows no output without one
        return report if self.was_graded else report | {"output": self.output}

    def __reduce__(self) -> tuple[object, ...]:
        """As otter's own classes, since `otter grade` unpickles this where we are not installed."""
        stock = GradingResults([]) if self.was_graded else self._failed()
        for name, file in self.results.items():
            if file.scored:
                twin = from_outcomes(ExceptionTestFile, name, file.outcomes_for_stock_otter())
                stock.results[name] = twin
                twin.update_score(file.score)
        kept = ("output", "all_hidden", "pdf_error", "_plugin_data")
        return GradingResults, ([],), vars(stock) | {name: vars(self)[name] for name in kept}

    def _failed(self) -> GradingResults:
        return GradingResults.without_results(ValueError(self.output))


def _not_final(run: Run) -> str:
    """Otter has no state for this, and its output is all that staff will see."""
    reasons = "".join(f"- {doubt.text}\n" for doubt in run.doubts)
    return f"This score is NOT FINAL. Course staff should look at this submission:\n{reasons}"


def move_all(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for path in list(source.iterdir()):
        shutil.move(path, target / path.name)


def copy_for_otter(home: Path, notebook: str) -> None:
    """Otter reads the notebook once more, and may be set to make or upload a PDF."""
    for path in (home / HANDED_IN / notebook, *(home / HANDED_IN).glob("*.pdf")):
        if path.is_file() and not path.is_symlink():
            shutil.copy(path, home / "submission")


def _bundled(home: Path) -> LoadedAssignment:
    try:
        content = (home / "source" / "files" / OUR_PACKAGE).read_bytes()
        return unpack(content)
    except (OSError, msgspec.DecodeError) as error:
        raise Problem(
            f"This autograder.zip holds no assignment that can be read here ({error}). "
            "Make it again with `autograder build`."
        ) from error


def _fitted(loaded: LoadedAssignment, *, on_gradescope: bool) -> LoadedAssignment:
    """With a memory limit that stops one cell before the container's stops everything."""
    limits = memory_limits_mb() or [GRADESCOPE_MB] * on_gradescope
    room = [max(LEAST_MB, limit - OURS_MB) for limit in limits]
    memory = min([loaded.limits.memory_mb, *room])
    return replace(loaded, limits=replace(loaded.limits, memory_mb=memory))


def _grade(loaded: LoadedAssignment, home: Path) -> Run:
    ours = {"tests", "__init__.py", *(path.name for path in (home / "source" / "files").iterdir())}
    files = [file for file in list_folder(home / HANDED_IN) if file.parts[0] not in ours]
    work = choose_work(files, Judge(loaded.assignment, ()), scripts=loaded.accepts_scripts)
    if work.problem or work.content is None:
        return Run(work.problem or Status.UNREADABLE, notes=(f"Not graded: {work.cause}",))
    itself = {work.file_name: work.content} if loaded.assignment.notebooks else {}
    job = Job(read_notebook(work.content, work.file_name), work.files | itself)
    config = WorkerConfig(loaded, protection.choose(), (str(home.resolve()),))
    # A notebook may read what is on the path, and `python -m otter` starts it with the folder that
    # it was run in: often the course, or the one that holds the bundle.
    library = Path(__file__).parents[2]
    first = 0 if sys.flags.safe_path or Path(sys.path[0]) == library else 1
    with patch.object(sys, "path", sys.path[first:]), ExitStack() as cleanup:
        if config.protection == "user":  # permissions may be all that guards otter's folder
            cleanup.enter_context(closed_to_others(home.resolve(), but=library.resolve()))
        run = cleanup.enter_context(open_pool(1)).submit(config, job).result()
    return replace(run, notes=(*work.notes, *run.notes))
