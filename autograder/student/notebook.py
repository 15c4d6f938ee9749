"""The `grader` of a student's notebook."""

import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import msgspec

from autograder.checks.plugin import seed_from
from autograder.checks.shown import quoted
from autograder.checks.suite import Suite, Trial, with_suite
from autograder.checks.verdicts import BrokenCheck, verdict
from autograder.errors import Problem
from autograder.records import CheckResult, Failure, Question
from autograder.student import hand_in, reports
from autograder.student.outline import FILE_NAME, Outline
from autograder.student.reports import Checked, Report
from autograder.student.undisturbed import around_pytest, link_to


class _Plain:
    """IPython shows such an exception as its message, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class GraderProblem(_Plain, Problem):
    pass


class Interrupted(_Plain, KeyboardInterrupt):
    pass


class Notebook:
    """Checks the answers in this notebook, and makes the file to hand in."""

    def __init__(self, name: str) -> None:
        self._namespace = sys._getframe(1).f_globals
        self._folder, self._outline = _find(name)

    def check(self, question: str) -> Report:
        """Runs the question's public checks on your variables as they are now."""
        known = {each.id: each for each in self._outline.questions}
        if question not in known:
            raise GraderProblem(f"There is no question {question!r}. Use: {', '.join(known)}.")
        return reports.of_question(self._run([known[question]])[0])

    def check_all(self) -> Report:
        """Runs every public check, and says how many points they leave unchecked."""
        return reports.of_all(self._run(self._outline.questions))

    def export(
        self,
        nb_path: str | Path | None = None,
        *,
        files: Iterable[str | Path] = (),
        **_otter_options: object,
    ) -> Report:
        """Zips the saved notebook, your modules that it imports, and any other `files`."""
        try:
            made = hand_in.export(self._outline, self._folder, self._namespace, nb_path, files)
        except (Problem, OSError) as problem:
            raise GraderProblem(f"Nothing was exported: {problem}") from None
        return reports.of_export(made)

    def _run(self, questions: Sequence[Question]) -> list[Checked]:
        def run(suite: Suite) -> list[Checked]:
            link, seed = partial(link_to, self._namespace), seed_from(self._outline.name)
            return [
                Checked(q, tuple(map(_result, suite.try_question(q.id, link, seed, None))))
                for q in questions
            ]

        files = self._outline.check_files(self._folder)
        if not files:
            return [Checked(question, ()) for question in questions]
        folders = {path.parent for path in files}
        root = Path(os.path.commonpath(folders))
        try:
            with around_pytest(folders):
                return with_suite(root, files, run)
        except KeyboardInterrupt:
            raise Interrupted(
                "The check was interrupted, and your variables are as they were. "
                "If it would not finish, look for an endless loop."
            ) from None
        except Problem as problem:
            raise GraderProblem(
                f"The checks could not run, which says nothing about your answer. {problem}"
            ) from None


def _find(name: str) -> tuple[Path, Outline]:
    # In a handout this package lies in the folder too, wherever the kernel was started.
    for folder in (Path.cwd(), Path(__file__).resolve().parents[2]):
        if (folder / FILE_NAME).exists():
            outline = msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=Outline)
            if outline.name == name:
                return folder, outline
    raise GraderProblem(
        f"The checks of {name!r} are not in {Path.cwd()}. Open the notebook in the folder that it "
        f"came in, which also holds the hidden file {FILE_NAME}."
    )


def _result(trial: Trial) -> CheckResult:
    try:
        return verdict(trial)
    except BrokenCheck as broken:
        check = trial.check
        failure = Failure(f"The check itself broke. Tell the course staff: {quoted(str(broken))}")
        return CheckResult(check.item.name, check.title, check.points, "skipped", False, failure)
