"""Tries edits of one question's solution on its checks, and then on other inputs."""

import ast
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from difflib import ndiff
from functools import partial
from itertools import islice

import numpy as np

from autograder.authoring.weak_checks.behaviour import (
    Input,
    Outcome,
    Steps,
    TooManySteps,
    difference,
    is_data,
    is_raised_on_purpose,
    numbers,
    run,
)
from autograder.authoring.weak_checks.messages import WeakSpot
from autograder.authoring.weak_checks.variations import Rank, nudged, size, variations
from autograder.checks.counterexample import counterexample
from autograder.checks.fixtures import PUBLIC_SEED, seed_from
from autograder.checks.observed import Mismatch, Observation
from autograder.checks.suite import Check, Suite, Trial
from autograder.grading.answer_key import KnownAnswer
from autograder.grading.reference import Namespace, Reference, WrongAnswer
from autograder.grading.repair.edits import Edit, edits
from autograder.grading.seeds import scoring_seed
from autograder.model.records import Question
from autograder.notebooks.magics import to_python
from autograder.probe.link import Call, OnCallback, Read, Reply
from autograder.probe.namespace import Answers
from autograder.probe.own_variables import own_variables
from autograder.probe.seeding import seed_everything
from autograder.sandbox.messages import NOTEBOOK_SEED

MOST_EDITS = 1000  # of one question
MOST_INPUTS = 30  # of each rank
OTHER_DRAWS = 3
NUDGES = (1e-13, -2e-13, 3e-12, -5e-12, 7e-11, -11e-11)
SOLUTIONS_STEPS = 20_000_000
LARGEST_RESULT = 1e12  # beyond it, a varied input has made the solution divide by rounding errors


class _CountedAnswers(Answers):
    steps: Steps

    def ask(self, request: Read | Call, on_callback: OnCallback) -> Reply:
        with self.steps.counting():
            return super().ask(request, on_callback)


class Search:
    def __init__(self, question: Question, suite: Suite, reference: Reference, seed: int) -> None:
        self._question, self._suite, self._reference = question, suite, reference
        self._source = to_python(question.solution)
        self._steps = Steps(SOLUTIONS_STEPS)
        self._solution = self._defined(self._source) or {}
        seeds = {True: scoring_seed(seed), False: PUBLIC_SEED}
        self._scored = [
            self._try(c, self._solution, seeds[c.hidden]) for c in suite.of(question.id)
        ]
        # An edit may take longer than the solution, but not for ever.
        self._steps.budget = 10 * self._steps.most + 10_000
        # Most edits of a plot change only its looks.
        draws = any(seen.drawn for trial in self._scored for seen in _seen(trial))
        self._can_edit = not draws and all(trial.passed for trial in self._scored)
        self._other_draws = self._draw_again() if self._can_edit else []
        self._inputs = self._clear_inputs() if self._can_edit else []

    def edits(self) -> Iterator[Edit]:
        return islice(edits(self._source), MOST_EDITS if self._can_edit else 0)

    def weak_spot(self, edit: Edit) -> WeakSpot | None:
        edited = self._defined(edit.source)
        if edited is None or not self._keeps_full_marks(edited):
            return None
        for rank, evidence in self._differences(edited):
            change = _change(self._source, edit.source)
            return WeakSpot(self._question.id, edit.line, change, evidence, rank)
        return None

    def _defined(self, source: str, seed: int = NOTEBOOK_SEED) -> Namespace | None:
        known = KnownAnswer(self._question.id, "wrong", "", "", source, "")
        above = self._reference.above(known)
        try:
            with self._steps.counting():
                answer = WrongAnswer(known, above, seed=seed)
        except (TooManySteps, SystemExit):
            return None
        return None if answer.error else answer.namespace

    def _try(self, check: Check, namespace: Namespace, seed: int) -> Trial:
        link = partial(self._link, namespace)
        return self._suite.try_check(check, link, seed, self._reference.solution)

    @contextmanager
    def _link(self, namespace: Namespace, seed: int) -> Iterator[Answers]:
        seed_everything(seed)
        with own_variables(namespace), closing(_CountedAnswers(namespace)) as answers:
            answers.steps = self._steps
            yield answers

    def _keeps_full_marks(self, edited: Namespace) -> bool:
        """A check with no points counts only if another needs it."""
        needed = {function for trial in self._scored for function in trial.check.needs}
        return all(
            self._try(trial.check, edited, trial.seed).passed
            for trial in self._scored
            if trial.check.points or trial.check.item.function in needed
        )

    def _differences(self, edited: Namespace) -> Iterator[tuple[Rank, str]]:
        for rank, given, right in self._inputs:
            found = difference(given, right, run(edited, given, self._steps))
            if found and (rank <= Rank.BOUNDARY or not self._hangs_on_rounding(given, right)):
                yield rank, found + " The checks accept that." * (rank == Rank.CHECKED)
        # Only the checks themselves can judge objects and random results.
        for drawn in self._other_draws:
            trial = self._try(drawn.check, edited, drawn.seed)
            if not trial.passed and (seen := _seen(trial)):
                example = counterexample(seen, Mismatch(""))
                where = f", at {example.call}" if example else "."
                yield Rank.OTHER_DRAW, f"{trial.check.name} fails it under another seed{where}"

    def _draw_again(self) -> list[Trial]:
        trials = (
            self._try(trial.check, self._solution, seed_from("other draw", number))
            for trial in self._scored
            if trial.check.hidden and trial.conversation and trial.conversation.drew_inputs
            for number in range(OTHER_DRAWS)
        )
        return [trial for trial in trials if trial.passed]

    def _clear_inputs(self) -> list[tuple[Rank, Input, Outcome]]:
        """Those on which the solution has one clear outcome, the most usual and smallest first."""
        tree, defines = ast.parse(self._source), self._question.defines
        ranked = [(Rank.CHECKED, Input(n)) for n in defines if is_data(self._solution.get(n, ...))]
        for rank, trials in ((Rank.CHECKED, self._scored), (Rank.OTHER_DRAW, self._other_draws)):
            ranked += [(rank, call) for trial in trials for call in _calls(trial, defines)]
        task = f"{self._question.prompt}\n{_docstrings(tree)}"
        ranked += variations([given for _, given in ranked], tree, task)
        ranked.sort(key=lambda each: each[0])
        distinct = {repr(given): (rank, given) for rank, given in reversed(ranked)}
        inputs, random = [], set()
        reseeded = self._defined(self._source, NOTEBOOK_SEED + 1) or {}
        for kind in Rank:
            alike = [given for rank, given in distinct.values() if rank == kind]
            for given in sorted(alike, key=size)[:MOST_INPUTS]:
                if given.name in random:
                    continue
                right = run(self._solution, given, self._steps)
                again = run(reseeded, given, self._steps, seed=1)
                if _is_clear(right, tree) and difference(given, right, again):
                    random.add(given.name)
                elif _is_clear(right, tree):
                    inputs.append((kind, given, right))
        return [each for each in inputs if each[1].name not in random]

    def _hangs_on_rounding(self, given: Input, right: Outcome) -> bool:
        """As does the best of several fits that are all exact."""
        return any(
            difference(given, right, run(self._solution, nudged(given, by), self._steps))
            for by in NUDGES
        )


def _seen(trial: Trial) -> list[Observation]:
    return trial.conversation.seen if trial.conversation else []


def _calls(trial: Trial, names: Collection[str]) -> Iterator[Input]:
    """The check's calls with plain data, which can be made again without it."""
    for seen in _seen(trial):
        if seen.name in names and seen.args is not None and not seen.operation:
            values = (*seen.args, *seen.kwargs.values())
            if is_data(values):
                yield Input(seen.name, values, tuple(seen.kwargs))


def _is_clear(outcome: Outcome, solution: ast.Module) -> bool:
    if outcome.error:
        return is_raised_on_purpose(outcome.error, solution)
    array = numbers(outcome.value)
    is_float = array is not None and np.asarray(outcome.value).dtype.kind == "f"
    is_sane = not is_float or (np.abs(array) < LARGEST_RESULT).all()
    return bool(is_data(outcome.value) and is_sane and not outcome.warned)


def _docstrings(tree: ast.Module) -> str:
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return "\n".join(ast.get_docstring(function) or "" for function in functions)


def _change(source: str, edited: str) -> str:
    before, after = (ast.unparse(ast.parse(each)).split("\n") for each in (source, edited))
    every = [line for line in ndiff(before, after) if line[0] != "?"]
    shown = {at for at, line in enumerate(every) if line[0] in "+-"}
    # A line that comes in no other's place is shown under the one that it follows.
    shown |= {at - 1 for at in shown if at and every[at][0] == "+"}
    lines = [every[at] for at in sorted(shown)]
    indent = min((len(line[2:]) - len(line[2:].lstrip()) for line in lines), default=0)
    return "\n".join(line[:2] + line[2 + indent :] for line in lines)
