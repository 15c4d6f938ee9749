"""Calls an otter assignment's plugins around a run, as otter's own runner does."""

from pathlib import Path
from typing import Any

import nbformat
from msgspec.structs import replace
from otter.plugins import PluginCollection
from otter.run import AutograderConfig
from otter.test_files import GradingResults

from autograder.formats.otter.autograder_zip import OtterAssignment
from autograder.formats.otter.finished_tests import finished_test
from autograder.formats.otter.otter_grader import grade
from autograder.formats.protocol import Job
from autograder.model.errors import Problem
from autograder.model.records import CheckResult, QuestionResult, Run, Status
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.writer import to_file
from autograder.sandbox.host.session import Session

SUBMISSION = Path("submission.ipynb")
CLASS_WIDE = ("points_possible", "score_threshold")


def load_plugins(loaded: OtterAssignment, metadata: dict[str, Any]) -> PluginCollection:
    try:
        return PluginCollection(list(loaded.plugins), str(SUBMISSION.resolve()), metadata)
    except (ImportError, AttributeError, ValueError) as error:
        raise Problem(f"An otter plugin does not load here: {error}. Install it.") from error


def with_plugins(loaded: OtterAssignment, job: Job, session: Session) -> Run:
    SUBMISSION.write_bytes(to_file(job.notebook))
    plugins = load_plugins(loaded, job.metadata)
    written = loaded.assignment.otter_config
    config = AutograderConfig(written)
    plugins.run("before_grading", config)
    for key in CLASS_WIDE:
        if getattr(config, key) != written.get(key):
            return Run(Status.HELD, staff=f"A plugin changes {key}. Set it in otter_config.json.")
    seeds = {"seed": config.seed, "seed_variable": config.seed_variable}
    loaded = replace(loaded, assignment=replace(loaded.assignment, otter_config=written | seeds))
    prepared = plugins.before_execution(nbformat.read(SUBMISSION, as_version=4))
    run = grade(loaded, read_notebook(nbformat.writes(prepared).encode(), SUBMISSION.name), session)
    if run.status != Status.GRADED:
        return run
    # Otter has no test for a manual question, so a plugin meets none.
    tests = len(loaded.tests)
    tested, manual = run.questions[:tests], run.questions[tests:]
    results = GradingResults([finished_test(result, _otters_text) for result in tested], prepared)
    plugins.run("after_grading", results)
    plugins.generate_report()
    if added := set(results.results) - {result.id for result in tested}:
        return Run(Status.HELD, staff=f"A plugin adds the test {added.pop()}, which has no file.")
    scores = {name: test.score for name, test in results.results.items()}
    questions = tuple(_adjusted(result, scores.get(result.id, 0)) for result in tested)
    notes = (*run.notes, results.output) if results.output else run.notes
    return replace(run, questions=(*questions, *manual), notes=notes)


def _otters_text(check: CheckResult) -> str:
    return check.failure.staff if check.failure else ""


def _adjusted(result: QuestionResult, score: float) -> QuestionResult:
    if score == finished_test(result).score:
        return result
    passed = sum(check.points for check in result.checks if check.outcome == "passed")
    change = CheckResult("plugin", "Adjusted by the course", float(score - passed), "passed")
    return replace(result, checks=(*result.checks, change), all_or_nothing=False)
