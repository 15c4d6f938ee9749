"""Grades notebooks for one assignment: each question where its check stands, or at the end."""

import math
from collections.abc import Callable
from contextlib import chdir
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, TypeVar

from autograder.checks.notebook import Conversation
from autograder.checks.observed import Observation
from autograder.checks.plugin import seed_from
from autograder.checks.suite import Check, Suite, Trial, with_suite
from autograder.checks.verdicts import BrokenCheck, staff_text, verdict
from autograder.course.config import check_keys
from autograder.course.package import Package
from autograder.errors import Problem
from autograder.grading import attribution
from autograder.grading.attribution import Executed
from autograder.grading.diagnosis import diagnosed
from autograder.grading.reference import Reference
from autograder.notebooks.code import segments
from autograder.notebooks.written import written_answer
from autograder.records import CheckResult, Notebook, Question, QuestionResult, Run, Status
from autograder.sandbox.link import CheckLink
from autograder.sandbox.messages import SandboxError
from autograder.sandbox.session import Session

T = TypeVar("T")


class Attempt(NamedTuple):
    checks: list[CheckResult]
    executed: Executed  # all that had run by then

    @property
    def points(self) -> float:
        return math.fsum(check.points for check in self.checks if check.outcome == "passed")


def with_grader(package: Package, folder: Path, use: Callable[["Grader"], T]) -> T:
    """Unpacks the package in `folder`. The grader works only until `use` returns."""
    data = {f"data/{path}": content for path, content in package.data.items()}
    for path, content in (package.files | data).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / "data").mkdir(parents=True, exist_ok=True)
    checks = [folder / path for path in package.check_files] or [folder / "data"]
    with chdir(folder / "data"):
        return with_suite(folder, checks, lambda suite: use(Grader(package, suite)))


class Grader:
    def __init__(self, package: Package, suite: Suite) -> None:
        self._package = package
        self._suite = suite
        self._questions = {q.id: q for q in package.assignment.questions if not q.manual}
        _check_points(self._questions, suite, package.assignment.name)
        self._reference = Reference(package)
        self._seen_of_solution: dict[Check, list[Observation]] = {}

    def grade(self, notebook: Notebook, session: Session, seed: int, only: str = "") -> Run:
        questions = [q for q in self._package.assignment.questions if only in ("", q.id)]
        seed = seed_from(seed, notebook.code_digest)
        automatic = {question.id: question for question in questions if not question.manual}
        attempts, executed = self._run(notebook, automatic, session, seed)
        every_name = {name for question in self._questions.values() for name in question.defines}
        wrong_names: dict[str, str] = {}
        results = []
        for question in questions:
            if question.manual:
                results.append(self._written(notebook, question))
                continue
            checks, before = attempts[question.id]
            for name in question.defines:
                wrong_names.pop(name, None)
            results.append(
                attribution.attributed(question, checks, before, wrong_names, every_name)
            )
            if results[-1].failure:
                wrong_names |= dict.fromkeys(question.defines, question.id)
        notes = list(attribution.missing_module_notes(executed))
        if notebook.code_digest == self._package.assignment.starter:
            notes.append("The code is the untouched starter.")
        elif not any(segment.source.strip() for segment, _ in executed):
            notes.append("The notebook has no code.")
        cells = attribution.cell_results(notebook, executed)
        return Run(Status.GRADED, tuple(results), cells, tuple(notes))

    def _run(
        self, notebook: Notebook, questions: dict[str, Question], session: Session, seed: int
    ) -> tuple[dict[str, Attempt], Executed]:
        pieces = segments(notebook)
        stands_at = {name: i for i, segment in enumerate(pieces) for name in segment.checks}
        executed = []
        attempts: dict[str, Attempt] = {}
        for position, segment in enumerate(pieces):
            executed.append((segment, session.run_cell(segment)))
            for name in dict.fromkeys(segment.checks):
                if name in questions and stands_at[name] == position:
                    attempts[name] = self._attempt(name, session, seed, tuple(executed))
        for name, question in questions.items():
            early = attempts.get(name)
            if early is None or _came_too_early(early, question, executed):
                late = self._attempt(name, session, seed, executed)
                attempts[name] = early if early and early.points > late.points else late
        return attempts, executed

    def _attempt(self, name: str, session: Session, seed: int, executed: Executed) -> Attempt:
        link = CheckLink(session)
        trials = self._suite.try_question(name, link.for_check, seed, self._reference.solution)
        if link.stop and session.blame_background(link.stop):
            return self._attempt(name, session, seed, executed)
        for trial in trials:
            if isinstance(trial.error, SandboxError):
                raise trial.error
        checks = [verdict(t, self._pass_with_solution(t) if t.error else ()) for t in trials]
        if not any(trial.error for trial in trials):
            return Attempt(checks, executed)
        error = attribution.answer_error(self._questions[name], executed)
        return Attempt(diagnosed(self._reference, trials, checks, error), executed)

    def _pass_with_solution(self, trial: Trial) -> list[Observation]:
        """Makes sure that the check can be passed, and gives what it saw of the solution."""
        check = trial.check
        if check in self._seen_of_solution:
            return self._seen_of_solution[check]
        with self._reference.link(check.question, trial.seed) as link:
            conversation = Conversation(link)
            error = self._suite.run(check, conversation, trial.seed, self._reference.solution)
        if error:
            raise BrokenCheck(f"The solution itself fails {staff_text(trial, error)}")
        self._seen_of_solution[check] = conversation.seen
        return conversation.seen

    def _written(self, notebook: Notebook, question: Question) -> QuestionResult:
        text, cells = written_answer(notebook, question, self._package.master.given_text)
        key = sha256(" ".join(text.casefold().split()).encode()).hexdigest()[:16] if text else ""
        return QuestionResult(question.id, (), text, key, cells)


def _came_too_early(attempt: Attempt, question: Question, executed: Executed) -> bool:
    """Whether it failed for want of a name, which code further down may have given it."""
    failures = [check.failure for check in attempt.checks if check.failure]
    if any(failure.mistake == "raised:NameError" for failure in failures):
        return len(executed) > len(attempt.executed)
    unanswered = any(f.mistake in attribution.UNANSWERED or "`None`" in f.message for f in failures)
    below = executed[len(attempt.executed) :]
    return unanswered and any(name in s.source for s, _ in below for name in question.defines)


def _check_points(questions: dict[str, Question], suite: Suite, assignment: str) -> None:
    for check in suite.checks:
        check_keys([check.question], questions, f"{check.place}: the question ")
    for question in questions.values():
        checks = suite.of(question.id)
        total = math.fsum(check.points for check in checks)
        if not checks or not math.isclose(total, question.points, abs_tol=1e-9):
            files = sorted({check.place.partition("::")[0] for check in checks})
            raise Problem(
                f"{' and '.join(files) or f'solutions/{assignment}'}: the checks of "
                f"'{question.id}' add up to {total:g} point{'s' * (total != 1)}, but the master "
                f"notebook gives it {question.points:g}. "
                "Add a check, or change the points of one or the other."
            )
