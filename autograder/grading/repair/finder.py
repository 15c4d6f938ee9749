"""Finds a repair for each failed answer of a notebook, in throwaway forks of its kernel."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice

from autograder.checks.fixtures import notebook_seed
from autograder.checks.placement import QuestionTry, changes_below
from autograder.checks.suite import Suite, Trial
from autograder.grading.feedback.locate_in_cells import Executed
from autograder.grading.reference import Reference
from autograder.grading.repair.answer import Answer
from autograder.grading.repair.bearing import bearing_on
from autograder.grading.repair.cases import Goal, Marker, fit_to_answer, goals
from autograder.grading.repair.chain import Chain
from autograder.grading.repair.edits import edits
from autograder.grading.repair.judge import Judge
from autograder.grading.repair.search import Search
from autograder.model.records import (
    FailureKind,
    FaultyLine,
    Question,
    QuestionResult,
    Repair,
)
from autograder.notebooks.code import statements
from autograder.sandbox.host.session import Session

MOST_SCREENED_FIXES = 6  # that the checks are run on
MOST_BLIND_TRIES = 20  # where nothing can be screened


class Finder:
    def __init__(
        self, suite: Suite, reference: Reference, names: Collection[str], master: Sequence[str]
    ) -> None:
        """`names` are those of every question, and `master` is the code that students are given."""
        self._suite = suite
        self._reference = reference
        self._names = names
        self._given = {statement.source for code in master for statement in statements(code)}
        self._goals: dict[str, tuple[list[int], list[Goal]]] = {}

    def repair(
        self,
        question: Question,
        result: QuestionResult,
        attempt: QuestionTry,
        session: Session,
        executed: Executed,
    ) -> Repair | None:
        trials, place = attempt
        if not self._is_unexplained(result) or all(t.check.secret for t in trials if t.error):
            return None
        pieces = [segment for segment, _ in executed]
        try:
            answer = Answer(question, pieces[:place], self._names, self._given)
            if not answer.has_working:
                return None
            with ExitStack() as stack:
                if replays := answer.builds_on_itself or changes_below(pieces, question, place):
                    above = [ran for _, ran in executed[: answer.first]]
                    session = stack.enter_context(session.aside(above))
                errors = {(piece.cell, piece.first_line): ran.error for piece, ran in executed}
                judge = Judge(
                    self._suite, self._reference, session, answer, trials, bool(replays), errors
                )
                stack.callback(judge.close)
                chain = self._search(question, judge)
        except Exception:  # the notebook's code can cause any, and only a hint is lost
            return None
        return _record(chain, answer) if chain else None

    def _is_unexplained(self, result: QuestionResult) -> bool:
        failure = result.failure
        if not failure or failure.caused_by or self._reference.hint(result.id, failure.mistake):
            return False
        if failure.kind == FailureKind.NOT_DEFINED:
            return failure.line is not None  # its cell raised
        return failure.kind not in (FailureKind.PLACEHOLDER, FailureKind.FORBIDDEN_CALL)

    def _search(self, question: Question, judge: Judge) -> Chain | None:
        source = judge.answer.source
        marker = Marker(self._goals_of(question, judge.trials), judge.screen)
        if marker.goals:
            failed = {number for number, trial in enumerate(judge.trials) if not trial.passed}
            fit_to_answer(marker, source, failed)
        if marker.goals:
            fixes = islice(Search(marker).fixes(source), MOST_SCREENED_FIXES)
            chain = next((fix for fix in fixes if judge.passes(fix.source)), None)
        else:
            chain = _blind_fix(judge)
        # The checks with hidden data are asked once, so the place cannot depend on it.
        return chain if chain and judge.passes_secret(chain.source) else None

    def _goals_of(self, question: Question, trials: Sequence[Trial]) -> list[Goal]:
        """A class has the same inputs, so they are kept."""
        seeds = [trial.seed for trial in trials]
        if self._goals.get(question.id, ([], []))[0] != seeds:
            link, solution = partial(self._reference.link, question.id), self._reference.solution
            draws = "random" in question.solution or "rng" in question.solution
            seen = [
                (number, notebook_seed(trial.check.item) if draws else None, talk.seen)
                for number, trial in enumerate(trials)
                if not trial.check.secret
                and (
                    talk := self._suite.try_check(
                        trial.check, link, trial.seed, solution
                    ).conversation
                )
            ]
            names = {name: getattr(solution(question.id), name, None) for name in question.defines}
            self._goals[question.id] = seeds, goals(seen, names)
        return self._goals[question.id][1]


def _blind_fix(judge: Judge) -> Chain | None:
    source = judge.answer.source
    for edit in filter(bearing_on(judge.trials, source), islice(edits(source), MOST_BLIND_TRIES)):
        if judge.may_pass(edit.source) and judge.passes(edit.source):
            # If it passes as it is, no edit is the reason.
            return None if judge.passes(source) else Chain(source).then(edit)
    return None


def _record(chain: Chain, answer: Answer) -> Repair:
    lines = {(*answer.place(line), edit.kind): edit.sentence for line, edit in chain.lines()}
    faulty = tuple(FaultyLine(*where, lines[where]) for where in sorted(lines))
    return Repair(faulty, answer.shown(chain.source), chain.key, answer.shown(answer.source))
