"""The search for up to three edits that put an answer right, bounded by a count of tries."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from autograder.grading.repair.cases import Marker, Marks
from autograder.grading.repair.chain import Chain
from autograder.grading.repair.edits import Edit, unchecked_edits

MOST_TRIES = 2500
MOST_EDITS = 3
TRIES_FOR_FEWER = 600  # spent on pairs of edits before a fix of three is believed
STEPS_IN_A_TRY = 600  # more steps, or longer code, count as further tries
LETTERS_IN_A_TRY = 1200
BATCH, STEPS_IN_A_BATCH = 60, 60_000
TELLING_CASES = 2  # an edit that changes none of so many wrong results is given up
# What is taken off a version's mean mark, to decide whose edits are tried next.
FOR_AN_EDIT, FOR_RANK, FOR_RARER_EDITS, FOR_A_TWIN, FOR_A_LOSS = 0.04, 0.02, 0.12, 0.1, 0.1
# These take effect on a line other than their own, which need not have run.
FAR_REACHING = {"indent", "moved", "missing_return", "extra_statement", "control", "name"}


@dataclass
class _Version:
    chain: Chain
    marks: Marks
    promise: float
    untried: list[Edit] | None = None
    rank: int = 2  # up to which its edits are tried next


@dataclass
class Search:
    marker: Marker
    tries: float = 0
    _seen: set[str] = field(default_factory=set)
    _twins: Counter[tuple[int, ...]] = field(default_factory=Counter)

    def fixes(self, source: str) -> Iterator[Chain]:
        """Chains of edits with which every case comes out right, single edits first."""
        self._seen.add(source)
        marks = self.marker.mark([source], range(len(self.marker.goals)))[0]
        turn = count()
        waiting = [(0.0, next(turn), _Version(Chain(source), marks, 0, rank=4))]
        held: list[Chain] = []  # three edits often fit the cases by luck
        until = 0.0
        while waiting and self.tries < MOST_TRIES:
            chosen = waiting[0]
            if held:
                singles = [each for each in waiting if len(each[-1].chain.edits) < MOST_EDITS - 1]
                if singles and self.tries < until:
                    chosen = min(singles)
                else:
                    yield from held
                    held = []
            waiting.remove(chosen)
            heapq.heapify(waiting)
            version = chosen[-1]
            for child in self._children(version):
                if min(child.marks.each) == 1:
                    fix = self._shortest(child.chain)
                    if len(fix.edits) < MOST_EDITS:
                        yield fix
                    else:
                        until = self.tries + TRIES_FOR_FEWER
                        held.append(fix)
                elif len(child.chain.edits) < MOST_EDITS:
                    heapq.heappush(waiting, (-child.promise, next(turn), child))
            if version.untried:
                version.rank += 1
                version.promise -= FOR_RARER_EDITS
                heapq.heappush(waiting, (-version.promise, next(turn), version))
        yield from held

    def _children(self, version: _Version) -> Iterator[_Version]:
        marks = version.marks
        wrong = [goal for goal, mark in enumerate(marks.each) if mark < 1]
        # Each function that is wrong has a say in which lines are edited, and which edits are kept.
        leading = sorted({self.marker.goals[n].case.name: n for n in reversed(wrong)}.values())
        order = list(dict.fromkeys((*leading, *wrong, *range(len(marks.each)))))
        told = order[: max(TELLING_CASES, len(leading))]
        telling = [marks.outcomes[goal] for goal in told if marks.each[goal] < 1]
        if version.untried is None:
            source = version.chain.source
            ran = self.marker.lines(source, told)
            version.untried = [
                edit
                for edit in unchecked_edits(source)
                if (edit.line in ran or edit.kind in FAR_REACHING)
                and not version.chain.is_nudged_again(edit)
            ]
            self.tries += len(version.untried) / 15
        due = [edit for edit in version.untried if edit.rank <= version.rank]
        version.untried = version.untried[len(due) :]
        size = max(1, min(BATCH, STEPS_IN_A_BATCH // (1 + marks.work)))
        for start in range(0, len(due), size):
            new = {edit.source: edit for edit in reversed(due[start : start + size])}
            sources = [source for source in reversed(new) if source not in self._seen]
            if self.tries >= MOST_TRIES:
                return
            self._seen.update(sources)
            for source, got in zip(sources, self._mark(sources, order, telling), strict=False):
                if -1 not in got.outcomes and got.outcomes != marks.outcomes:
                    yield self._version(version, new[source], got)

    def _mark(self, sources: list[str], order: Sequence[int], telling: list[int]) -> list[Marks]:
        marked = self.marker.mark(sources, order, telling)
        self.tries += len(sources) / 2 + sum(map(len, sources)) / LETTERS_IN_A_TRY
        self.tries += sum(marks.work for marks in marked) / STEPS_IN_A_TRY
        return marked

    def _version(self, parent: _Version, edit: Edit, marks: Marks) -> _Version:
        chain = parent.chain.then(edit)
        losses = sum(a == 1 > b for a, b in zip(parent.marks.each, marks.each, strict=True))
        promise = (
            sum(marks.each) / len(marks.each)
            - sum(FOR_AN_EDIT + FOR_RANK * each.rank for each in chain.edits)
            - FOR_A_TWIN * self._twins[marks.outcomes] ** 0.5
            - FOR_A_LOSS * bool(losses)
        )
        self._twins[marks.outcomes] += 1
        return _Version(chain, marks, promise)

    def _shortest(self, chain: Chain) -> Chain:
        for shorter in chain.shorter():
            marks = self._mark([shorter.source], range(len(self.marker.goals)), [])
            if min(marks[0].each) == 1:
                return self._shortest(shorter)
        return chain
