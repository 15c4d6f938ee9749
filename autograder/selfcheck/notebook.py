"""The `grader` of a student's notebook."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from IPython.core.getipython import get_ipython
from IPython.display import display as show

from autograder.checks.fixtures import PUBLIC_SEED
from autograder.checks.suite import Suite, with_suite
from autograder.model.errors import Problem
from autograder.model.records import Question
from autograder.sandbox.shell.frozen_imports import freeze_imports
from autograder.selfcheck import display, personal_link, submission_zip
from autograder.selfcheck.cell_history import history_of
from autograder.selfcheck.display import Display
from autograder.selfcheck.dry_run_findings import findings_of
from autograder.selfcheck.find_notebook import NotebookFinder
from autograder.selfcheck.kernel_plots import watch_plots
from autograder.selfcheck.outline import FILE_NAME, Outline
from autograder.selfcheck.own_code import whereabouts
from autograder.selfcheck.public_results import Checked, result_of
from autograder.selfcheck.restore_state import around_pytest, link_to

ON_COLAB = "on Colab, use File > Download > Download .ipynb, and hand in that file."


class _Plain:
    """IPython shows such an exception as its message, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class GraderProblem(_Plain, Problem):
    pass


class CheckInterrupted(_Plain, KeyboardInterrupt):
    pass


class Notebook:
    """Checks the answers in this notebook, and makes the file to hand in."""

    def __init__(self, name: str) -> None:
        self._namespace = sys._getframe(1).f_globals
        self._folder, self._outline = _find(name)
        if get_ipython():  # so that checks still run after `np.random.seed = 42`
            freeze_imports()
        self._history = history_of(self._namespace)
        self._finder = NotebookFinder(self._namespace, self._folder)
        self._plots = watch_plots(self._namespace, self._outline)
        self._last_seen: dict[str, Checked] = {}

    @property
    def namespace(self) -> dict[str, Any]:
        return self._namespace

    @property
    def question_ids(self) -> list[str]:
        return [question.id for question in self._outline.questions]

    def check(self, question: str) -> Display:
        """Runs the question's public checks on your variables as they are now."""
        known = {each.id: each for each in self._outline.questions}
        if question not in known:
            raise GraderProblem(f"There is no question {question!r}. Use: {', '.join(known)}.")
        by_hand = sum(each.points for each in known.values() if each.part_of == question)
        return display.of_question(self._check([known[question]])[0], by_hand)

    def check_all(self) -> Display:
        """Runs every public check, and says how many points they leave unchecked."""
        return display.of_all(self._check(self._outline.questions))

    def export(
        self,
        nb_path: str | Path | None = None,
        *,
        files: Iterable[str | Path] = (),
        **_otter_options: object,
    ) -> Display:
        """Zips the saved notebook with the files that it needs, and any other `files`.

        Then it runs that from the top in a new process, as grading will, with the public checks.
        """
        try:
            made = self._zip(nb_path, files)
        except (Problem, OSError) as problem:
            raise GraderProblem(f"Nothing was exported: {problem}") from None
        try:
            findings = findings_of(self._outline, made, self._last_seen)
        except KeyboardInterrupt:
            raise CheckInterrupted(
                f"{made.path.name} was made and can be handed in, but trying it was interrupted."
            ) from None
        return display.of_export(made, findings)

    def submit(
        self,
        nb_path: str | Path | None = None,
        *,
        files: Iterable[str | Path] = (),
        new_link: bool = False,
    ) -> Display | None:
        """Hands in the zip that `export` makes to the course server, and shows the result.

        It asks for your personal link the first time, and again with `new_link=True`.
        """
        from autograder.selfcheck import course_server  # only this needs `requests`

        try:
            if "://" in str(nb_path):
                raise Problem("take your link out of the notebook. grader.submit() asks for it.")
            made = self._zip(nb_path, files)
            link = personal_link.link_for(self._folder, ask_again=new_link)
            receipt = course_server.send(link, self._outline.name, made.path)
        except course_server.NoAnswer as problem:
            raise GraderProblem(
                f"There is no receipt: {problem} Open your link in a browser to see whether the "
                f"work arrived. If not, submit again, or upload {made.path.name} there."
            ) from None
        except (Problem, OSError) as problem:
            if isinstance(problem, course_server.KeyRefused):
                personal_link.forget(link)
            raise GraderProblem(f"Nothing was handed in: {problem}") from None
        personal_link.remember(self._folder, link)
        show(display.of_receipt(receipt, made))
        try:
            receipt = course_server.wait_for_result(link, receipt)
            show(display.of_result(receipt, self._outline.questions))
            # Last, so that a slow notebook cannot make the work late.
            return display.of_trial(findings_of(self._outline, made, self._last_seen))
        except KeyboardInterrupt:
            raise CheckInterrupted(
                "Your work is handed in. Open your link in a browser for the result."
            ) from None

    def _zip(
        self, nb_path: str | Path | None, files: Iterable[str | Path]
    ) -> submission_zip.Export:
        if "google.colab" in sys.modules and not nb_path:
            raise Problem(ON_COLAB)
        saved = (
            self._finder.named(nb_path)
            if nb_path
            else self._finder.in_use(self._history, self._outline.starter)
        )
        return submission_zip.export(self._outline, self._folder, saved, self._history, files)

    def _check(self, questions: Sequence[Question]) -> list[Checked]:
        with self._plots_named(questions):
            results = self._run(questions)
        self._last_seen |= {each.question.id: each for each in results}
        return results

    def _plots_named(self, questions: Sequence[Question]) -> AbstractContextManager[None]:
        if not self._plots:
            return nullcontext()
        saved = None
        with suppress(Problem, OSError):
            saved = self._finder.in_use(self._history, self._outline.starter).notebook
        return self._plots.named(questions, saved, self._namespace)

    def _run(self, questions: Sequence[Question]) -> list[Checked]:
        def run(suite: Suite) -> list[Checked]:
            link, seed = partial(link_to, self._namespace), PUBLIC_SEED
            return [
                Checked(q, tuple(map(result_of, suite.try_question(q.id, link, seed, None))))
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
        except KeyboardInterrupt as interrupt:
            where = whereabouts(interrupt, self._namespace)
            raise CheckInterrupted(
                "The check was interrupted, and your variables are as they were. "
                f"{where and f'Your code was {where}. '}"
                "If it would not finish, look for an endless loop."
            ) from None
        except Problem as problem:
            raise GraderProblem(
                f"The checks could not run, which says nothing about your answer. {problem}"
            ) from None


def _find(name: str) -> tuple[Path, Outline]:
    # In a handout this package lies in the folder too, wherever the kernel was started.
    here = Path.cwd().resolve()
    for folder in (here, *here.parents, Path(__file__).resolve().parents[2]):
        if (folder / FILE_NAME).exists():
            outline = msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=Outline)
            if outline.name == name:
                return folder, outline
    raise GraderProblem(
        f"The checks of {name!r} are not in {Path.cwd()}. Open the notebook in the folder that it "
        f"came in, which also holds the hidden file {FILE_NAME}."
    )
