"""Runs a notebook with the public checks alone. The solution is never run in this worker."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from autograder.checks.fixtures import PUBLIC_SEED
from autograder.checks.placement import run_and_check
from autograder.checks.suite import Suite, Trial
from autograder.checks.verdicts import verdict
from autograder.formats.native.course import NativeAssignment
from autograder.formats.native.native_grader import try_question, with_checks
from autograder.formats.protocol import Grade, Job
from autograder.grading.feedback import locate_in_cells
from autograder.grading.missing import with_missing_answers
from autograder.model.records import Question, Run, Status
from autograder.notebooks.plot_cells import segments_with_plots, with_plot_name
from autograder.sandbox.host.session import Session


def with_public_grader(
    loaded: NativeAssignment, folder: Path, use: Callable[[Grade], None]
) -> None:
    with_checks(loaded, folder, lambda suite: use(partial(_grade, loaded, suite)))


def _grade(loaded: NativeAssignment, suite: Suite, job: Job, session: Session) -> Run:
    notebook, master, executed = job.notebook, loaded.master, []
    questions = [with_plot_name(q) for q in loaded.assignment.questions if suite.of(q.id)]
    names = {name for question in loaded.assignment.questions for name in question.defines}

    def try_checks(question: Question) -> list[Trial]:
        return try_question(suite, question, session, PUBLIC_SEED, None)

    attempts = run_and_check(
        segments_with_plots(notebook, master.questions, master.given_steps),
        questions,
        lambda segment: executed.append((segment, session.run_cell(segment))),
        try_checks,
    )
    results = []
    for question in questions:
        trials, place = attempts[question.id]
        checks = [verdict(trial) for trial in trials]
        results.append(locate_in_cells.attributed(question, checks, executed[:place], names))
    run = Run(Status.GRADED, tuple(results), locate_in_cells.cell_results(notebook, executed))
    return with_missing_answers(run, notebook, loaded.assignment, master.given_text, attempts)
