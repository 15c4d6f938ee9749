"""The calls that a question's checks make, as cases on which edits are screened."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from autograder.checks.observed import Observation
from autograder.grading.repair.likeness import likeness
from autograder.probe.screening import Batch, Case, Outcome, Screen, Screened, Tried
from autograder.probe.wire import pack, unpack

MOST_CASES = 60
MOST_KEPT = 12  # for one answer
MOST_INPUT_BYTES = 200_000
RAISED, RAN_AWAY = 0.0, -0.05

Run = Callable[[Batch], Screened]


class Goal(NamedTuple):
    case: Case
    right: Any  # what the solution gives, which stays on the grader's side
    steps: int  # that the solution takes
    checks: set[int]  # that make this call


def goals(
    seen: Iterable[tuple[int, int | None, Sequence[Observation]]], solution: dict[str, Any]
) -> list[Goal]:
    """`seen` holds each check's number, the seed of any draws, and what it saw of the solution."""
    found: dict[object, Goal] = {}
    for check, seed, observations in seen:
        for case in _cases(observations, seed):
            key = case.name, case.arguments
            if key not in found and len(found) < MOST_CASES and case.name in solution:
                screened = Screen(solution).run(Batch([""], [case]))
                if packed := screened.new_outcomes[screened.tried[0].outcomes[0]].value:
                    right = unpack(packed, _nothing)
                    size = 2000 + 6 * (len(packed.tree) + len(packed.arrays))
                    bounded = replace(case, most_bytes=size)
                    found[key] = Goal(bounded, right, screened.tried[0].steps[0], set())
            if key in found:
                found[key].checks.add(check)
    return list(found.values())


def _cases(observations: Sequence[Observation], seed: int | None) -> Iterator[Case]:
    for seen in observations:
        if seen.subject is not None or seen.drawn or seen.raised or seen.set_up:
            continue
        if not _is_data(seen.value):
            continue
        if seen.args is None:
            yield Case(seen.name, None)
        elif _is_data(given := (seen.args, seen.kwargs)):
            arguments = pickle.dumps(given)
            if len(arguments) <= MOST_INPUT_BYTES:
                yield Case(seen.name, arguments, seed, True, bool(seen.heard))


def _is_data(value: object) -> bool:
    others: list[object] = []

    def keep(other: object) -> int:
        others.append(other)
        return 0

    pack(value, keep, use_up=False)
    return not others


def _nothing(*_handle: object) -> None:
    return None


class Marks(NamedTuple):
    """How one version of the answer did."""

    each: tuple[float, ...]  # for each goal
    outcomes: tuple[int, ...]  # as far as it was run
    work: int


class Marker:
    """Has versions of an answer run, and marks what they gave. No reply is trusted."""

    def __init__(self, goals: Sequence[Goal], run: Run) -> None:
        self.goals = list(goals)
        self._run = run
        self._outcomes: dict[int, Outcome] = {}
        self._marks: dict[tuple[int, int], float] = {}

    def keep(self, goals: Sequence[Goal]) -> None:
        self.goals, self._marks = list(goals), {}

    def mark(
        self, sources: list[str], order: Sequence[int], unchanged: Sequence[int] = ()
    ) -> list[Marks]:
        """`order` lists the goals as they are to be run."""
        screened = self._run(Batch(sources, [self.goals[n].case for n in order], list(unchanged)))
        self._outcomes |= screened.new_outcomes
        return [self._marked(tried, order) for tried in screened.tried[: len(sources)]]

    def lines(self, source: str, goals: Sequence[int]) -> set[int]:
        """Those that run for any of these goals."""
        screened = self._run(Batch([source], [self.goals[n].case for n in goals], notes_lines=True))
        self._outcomes |= screened.new_outcomes
        return set(screened.tried[0].lines)

    def steps(self, source: str) -> list[tuple[int, Outcome, float]]:
        """For each goal, the steps that this source takes, what it gives, and the mark for that."""
        screened = self._run(Batch([source], [goal.case for goal in self.goals]))
        self._outcomes |= screened.new_outcomes
        tried = screened.tried[0]
        return [
            (steps, self._outcomes[outcome], self._mark(goal, outcome))
            for goal, (steps, outcome) in enumerate(zip(tried.steps, tried.outcomes, strict=True))
        ]

    def _marked(self, tried: Tried, order: Sequence[int]) -> Marks:
        each, outcomes = [RAN_AWAY] * len(self.goals), [-1] * len(self.goals)
        for goal, outcome in zip(order, tried.outcomes, strict=False):
            each[goal], outcomes[goal] = self._mark(goal, outcome), outcome
        return Marks(tuple(each), tuple(outcomes), max(0, sum(tried.steps)))

    def _mark(self, number: int, outcome_number: int) -> float:
        if (known := self._marks.get((number, outcome_number))) is not None:
            return known
        goal, outcome = self.goals[number], self._outcomes[outcome_number]
        if outcome.value:
            value, arguments, printed = unpack(outcome.value, _nothing)
            mark = likeness(value, goal.right[0])
            if mark == 1 and goal.case.watch_arguments:
                mark = likeness(arguments, goal.right[1])
            if mark == 1 and goal.case.watch_printed:
                mark = likeness(printed, goal.right[2])
        else:  # to get further before an error is progress
            mark = RAN_AWAY if outcome.ran_away else RAISED + min(outcome.line, 40) / 1000
        self._marks[number, outcome_number] = mark
        return mark


def fit_to_answer(marker: Marker, source: str, failed: set[int]) -> None:
    """Keeps the few goals that say most about this answer, whose `failed` checks are known."""

    def value_only(goal: Goal) -> Goal:
        """Unless the solution changes its arguments, few checks mind if an answer does."""
        given = pickle.loads(goal.case.arguments)[0] if goal.case.arguments else None
        is_kept = likeness(goal.right[1], given) == 1
        return goal._replace(case=replace(goal.case, watch_arguments=not is_kept))

    strict = marker.goals
    for chosen in ([*map(value_only, strict)], strict):
        marker.keep(chosen)
        wrong: list[Goal] = []
        right: list[Goal] = []
        for goal, (steps, outcome, mark) in zip(chosen, marker.steps(source), strict=False):
            needed = max(goal.steps, 0 if outcome.ran_away else steps)
            bounded = goal._replace(case=replace(goal.case, most_steps=100 + 4 * needed))
            if mark == 1:
                right.append(bounded)
            elif goal.checks & failed:  # a check that passed takes other results too
                wrong.append(bounded)
        if wrong:
            break
    wrong = _spread(wrong, max(MOST_KEPT // 2, MOST_KEPT - len(right)))
    marker.keep([*wrong, *_spread(right, MOST_KEPT - len(wrong))] if wrong else [])


def _spread(goals: list[Goal], count: int) -> list[Goal]:
    """So many of them, from the cheapest to the dearest but for the very dear."""
    ordered = sorted(goals, key=lambda goal: goal.case.most_steps)
    ordered = [g for g in ordered if g.case.most_steps <= 20 * ordered[0].case.most_steps]
    places = {n * (len(ordered) - 1) // max(count - 1, 1) for n in range(count)}
    return [goal for place, goal in enumerate(ordered) if place in places]
