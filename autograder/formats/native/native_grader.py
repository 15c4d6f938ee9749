"""Grades notebooks for one assignment: first every score, and then the feedback."""

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar
from unittest.mock import patch

from msgspec.structs import replace

from autograder.checks.observed import Observation
from autograder.checks.placement import QuestionTry, changes_below, run_and_check
from autograder.checks.suite import Check, Suite, Trial, with_suite
from autograder.checks.verdicts import BrokenCheck, staff_text, verdict
from autograder.formats.config import check_keys
from autograder.formats.native.course import HIDDEN, PUBLIC, NativeAssignment
from autograder.formats.native.multiple_choice import with_steps_joined
from autograder.formats.protocol import Job
from autograder.grading.behaviour import with_behaviour
from autograder.grading.feedback import locate_in_cells
from autograder.grading.feedback.examples import Examples
from autograder.grading.feedback.hint_from_wrong_answers import diagnosed
from autograder.grading.feedback.locate_in_cells import Executed
from autograder.grading.follow_through import FollowThrough, Solutions
from autograder.grading.missing import with_missing_answers
from autograder.grading.reference import Reference
from autograder.grading.repair.finder import Finder
from autograder.grading.seeds import example_seed, scoring_seed
from autograder.model.errors import Problem
from autograder.model.records import Assignment, Notebook, Question, QuestionResult, Run, Status
from autograder.notebooks.passages import Given
from autograder.notebooks.plot_cells import segments_with_plots, with_plot_name
from autograder.notebooks.written import with_pictures, written_result
from autograder.sandbox.host.check_link import CheckLink
from autograder.sandbox.host.session import Session
from autograder.sandbox.messages import Obstacle, SandboxError

T = TypeVar("T")


def with_grader(loaded: NativeAssignment, folder: Path, use: Callable[["NativeGrader"], T]) -> T:
    """Unpacks the assignment in `folder`. The grader works only until `use` returns."""

    def start(suite: Suite) -> T:
        _check_points(loaded.assignment, suite)
        return use(NativeGrader(loaded, suite, run_solution(loaded)))

    return with_checks(loaded, folder, start)


def with_checks(loaded: NativeAssignment, folder: Path, use: Callable[[Suite], T]) -> T:
    data = {f"data/{path}": content for path, content in loaded.data.items()}
    for path, content in (loaded.files | data).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / "data").mkdir(parents=True, exist_ok=True)
    checks = [folder / path for path in loaded.check_files] or [folder / "data"]
    # The master and the checks may import a supplied module, as a notebook may.
    with chdir(folder / "data"), patch.object(sys, "path", [*sys.path, str(folder / "data")]):
        return with_suite(folder, checks, use)


def run_solution(loaded: NativeAssignment) -> Reference:
    """Runs the master, which expects its data in the current folder."""
    misplaced = {
        name: f"Move {HIDDEN}/{part}/{name} to {PUBLIC}/{part}/, where data belongs."
        for side, part, *inner in (PurePosixPath(path).parts for path in loaded.files)
        if side == HIDDEN and (name := "/".join(inner))
    }
    return Reference(loaded.assignment.questions, loaded.master.steps, loaded.answers, misplaced)


class NativeGrader:
    def __init__(self, loaded: NativeAssignment, suite: Suite, reference: Reference) -> None:
        self._loaded = loaded
        self._suite = suite
        self._questions = {q.id: q for q in loaded.assignment.questions if not q.manual}
        self._reference = reference
        self._solutions = Solutions(reference, loaded.master.steps)
        suite.to_solution = reference.link
        self._names = frozenset(name for q in self._questions.values() for name in q.defines)
        self._given = Given(loaded.master.given_text, loaded.master.given_code, self._names)
        self._finder = Finder(suite, reference, self._names, loaded.master.given_code)
        self._seen_of_solution: dict[tuple[Check, int], list[Observation]] = {}

    @property
    def answer_key(self) -> tuple[Suite, Reference]:
        """The checks and the solution, for trying the author's own code without a sandbox."""
        return self._suite, self._reference

    def grade(self, job: Job, session: Session) -> Run:
        notebook, only = job.notebook, job.only
        seed = self._loaded.seed if job.seed is None else job.seed
        questions = [q for q in self._loaded.assignment.questions if only in ("", q.id)]
        questions = list(map(with_plot_name, questions))
        automatic = [question for question in questions if not question.manual]
        attempts, executed = self.score(notebook, automatic, session, seed)
        cells = with_pictures(
            notebook, locate_in_cells.cell_results(notebook, executed), session.files
        )
        pieces = [segment for segment, _ in executed]
        seed_of_draw = partial(example_seed, seed, notebook.code_digest)
        examples = Examples(
            self._suite, self._reference, session, seed_of_draw, of_known=job.examples
        )
        results: list[QuestionResult] = []
        for question in questions:
            if question.manual:
                checked = next((r.cells for r in results if r.id == question.part_of), ())
                results.append(
                    written_result(notebook, question, self._given, cells, session.files, checked)
                )
                continue
            trials, place = attempts[question.id]
            checks = [verdict(t, self._pass_with_solution(t) if t.error else ()) for t in trials]
            if any(trial.error for trial in trials):
                error = locate_in_cells.answer_error(question, executed[:place])
                code = locate_in_cells.answer_code(question, executed[:place])
                checks = diagnosed(self._reference, trials, checks, error, code, question.solution)
                unchanged = not changes_below(pieces, question, place)
                checks = examples.fit_to_show(trials, checks, can_redraw=unchanged)
            if any(each.question == question.id for each in self._loaded.master.choices):
                checks = with_steps_joined(checks)
            result = locate_in_cells.attributed(question, checks, executed[:place], self._names)
            known = (each.name for each in self._loaded.answers if each.question == question.id)
            results.append(with_behaviour(result, trials, known))
        follow = FollowThrough(self._solutions, session, executed, attempts)
        for position, question in enumerate(questions):
            if not question.manual:
                results[position] = follow.settle(
                    question, results[position], self._suite, self._reference, scoring_seed(seed)
                )
        unsolved = [q for q, r in zip(questions, results, strict=True) if r.checks and r.failure]
        if job.find_line and (own := [q for q in unsolved if not follow.inherits_a_fault(q)]):
            # What the search does to a session, such as losing a cell in a replay, raises no doubt.
            with session.aside(session.history) as aside:
                for question in own:
                    at = questions.index(question)
                    attempt = attempts[question.id]
                    repair = self._finder.repair(question, results[at], attempt, aside, executed)
                    results[at] = replace(results[at], repair=repair)
        # What was missing from a try that no longer counts has cost nothing.
        attempts = {r.id: attempts[r.id] for r in results if r.checks and not r.note}
        run = Run(Status.GRADED, tuple(results), cells, doubts=tuple(follow.doubts))
        return with_missing_answers(
            run, notebook, self._loaded.assignment, self._loaded.master.given_text, attempts
        )

    def score(
        self, notebook: Notebook, questions: Sequence[Question], session: Session, seed: int
    ) -> tuple[dict[str, QuestionTry], Executed]:
        """Runs the notebook, and gives the try that counts for each question."""
        executed, master = [], self._loaded.master
        attempts = run_and_check(
            segments_with_plots(notebook, master.questions, master.given_steps),
            questions,
            lambda segment: executed.append((segment, session.run_cell(segment))),
            lambda question: try_question(
                self._suite, question, session, scoring_seed(seed), self._reference.solution
            ),
        )
        return attempts, executed

    def _pass_with_solution(self, trial: Trial) -> list[Observation]:
        """Makes sure that the check can be passed, and gives what it saw of the solution."""
        check = trial.check
        if (seen := self._seen_of_solution.get((check, trial.seed))) is not None:
            return seen
        link = partial(self._reference.link, check.question)
        solved = self._suite.try_check(check, link, trial.seed, self._reference.solution)
        if solved.error:
            raise BrokenCheck(f"The solution itself fails {staff_text(trial, solved.error)}")
        assert solved.conversation
        self._seen_of_solution[check, trial.seed] = solved.conversation.seen
        return solved.conversation.seen


def try_question(
    suite: Suite,
    question: Question,
    session: Session,
    seed: int,
    solution: Callable[[str], object] | None,
) -> list[Trial]:
    link, met = CheckLink(session), len(session.met_in_calls)
    trials = suite.try_question(question.id, link.for_check, seed, solution)
    if any(trial.check.secret for trial in trials) and session.met_in_calls[met:]:
        # The reason may quote what the function was given.
        session.met_in_calls[met:] = [Obstacle("it needs something that the grader lacks")]
    if link.stop and session.blame_background(link.stop):
        return try_question(suite, question, session, seed, solution)
    for trial in trials:
        if isinstance(trial.error, SandboxError):
            raise trial.error
    return trials


def _check_points(assignment: Assignment, suite: Suite) -> None:
    questions = {q.id: q for q in assignment.questions if not q.manual}
    for check in suite.checks:
        check_keys([check.question], questions, f"{check.place}: the question ")
    for question in questions.values():
        checks = suite.of(question.id)
        total = math.fsum(check.points for check in checks)
        if not checks or not math.isclose(total, question.points, abs_tol=1e-9):
            files = sorted({check.place.partition("::")[0] for check in checks})
            raise Problem(
                f"{' and '.join(files) or f'solutions/{assignment.name}'}: the checks of "
                f"'{question.id}' add up to {total:g} point{'s' * (total != 1)}, but the master "
                f"notebook gives it {question.points:g}. "
                "Add a check, or change the points of one or the other."
            )
