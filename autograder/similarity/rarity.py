"""How unlikely it is that two answers to one question are so alike by chance, in bits."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from math import log2, sqrt
from random import Random
from statistics import fmean
from typing import NamedTuple

from autograder.similarity.records import Answer
from autograder.similarity.shape import number_of
from autograder.similarity.trait_index import MOST_SCANNED, TraitIndex
from autograder.similarity.traits import Reader, Starter

RING = 5  # so many may share one source, and each pair of them must still stand out
UNRELATED = 0.3  # the likeness that any two answers to one question may have
LONG = 40  # rare traits of code: more than strangers share
SENTENCE = 8  # rare phrases
EDITED = 0.9  # code that is only near counts for so much of code that is the same
SAMPLE = 200  # pairs, to learn what strangers share
USUAL = 4  # bits: a sampled pair counts for no more, as it may be a copy
REMEMBERED = 5000  # comparisons of code, for each question
LEADS = 6  # of an answer's traits, the rarest so many are looked up
# These partly repeat what the code says, so they count for less than their surprise.
HABITS, NAMES, MISTAKE = 0.9, 0.2, 0.7


class Bits(NamedTuple):
    code: float
    names: float
    words: float
    mistake: float

    @property
    def total(self) -> float:
        # The same code tends to come with the same mistake and comments, so those are less news.
        most = max(self.code, self.mistake, self.words)
        return most + (self.code + self.mistake + self.words - most) / 4 + self.names


class QuestionIndex:
    """The class's answers to one question. Works are known by their position in the class."""

    def __init__(self, answers: Mapping[int, Answer], starter: Starter) -> None:
        self.answers = answers
        self.size = max(2, len(answers))
        self.version: dict[int, int] = {}  # of each work that did not leave it blank
        self.shapes: list[int] = []
        self.contents: list[int] = []  # the shape or, with no code, the words; 0 for a blank
        self._works: list[list[int]] = []
        reader = Reader(starter)
        numbers: dict[object, int] = {}
        kinds: list[tuple[tuple[int, ...], ...]] = []
        for work, answer in answers.items():
            text = tuple((part.kind, part.source) for part in answer.parts)
            if text not in numbers:
                numbers[text] = len(numbers)
                found = reader.traits(answer.parts)
                names = {number_of(name) for name in found.names}
                kinds.append(tuple(map(tuple, (found.code, found.words, names, found.habits))))
                said = hash(tuple(sorted(found.words))) if found.words else 0
                self.shapes.append(found.shape)
                self.contents.append(found.shape or said)
                self._works.append([])
            if self.contents[numbers[text]]:
                self.version[work] = numbers[text]
                self._works[numbers[text]].append(work)
        counts = [len(works) or 1 for works in self._works]
        self.code, self.words, self.names, self._habits = (
            TraitIndex(kind, counts, self.size) for kind in zip(*kinds, strict=True)
        )
        self.with_content = Counter(self.contents[version] for version in self.version.values())
        by_count = Counter(self.with_content.values())
        # For each n, the works whose answer at most n wrote.
        self._up_to = list(accumulate(n * by_count[n] for n in range(self.size + 1)))
        self.with_mistake: dict[str, list[int]] = defaultdict(list)
        for work in self.version:
            if answers[work].mistake:
                self.with_mistake[answers[work].mistake].append(work)
        # Versions that differ only in their words compare alike as code.
        first: dict[object, int] = {}
        self._first_like = [
            first.setdefault((shape, names, habits), version)
            for version, (shape, (_, _, names, habits)) in enumerate(
                zip(self.shapes, kinds, strict=True)
            )
        ]
        self._known: dict[tuple[int, int, int], tuple[float, float]] = {}

        self.chance = self._by_chance()

    def _by_chance(self) -> float:
        """The bits that strangers have on average, which say nothing about a pair."""
        works = sorted(self.version)
        if len(works) < 2:
            return 0
        draw = Random(0).sample
        odds = (2 ** min(self.bits(*draw(works, 2)).total, USUAL) for _ in range(SAMPLE))
        return max(0, log2(fmean(odds)))

    def surprise(self, others: int) -> float:
        """That a second answer has what the first has, when so many others have it too."""
        return log2((self.size - 1) / (max(0, others) + 1))

    def bits(self, one: int, other: int, mates: int = 0) -> Bits:
        """`mates` are others who seem to have the same source, and so make nothing common."""
        a, b = self.version[one], self.version[other]
        key = self._first_like[a], self._first_like[b], mates
        if not (code := self._known.get(key)):
            code = self._code(a, b, mates)
            if len(self._known) < REMEMBERED:
                self._known[key] = code
        alike = (*code, self._words(a, b, mates))
        mistake = self.answers[one].mistake
        if not mistake or mistake != self.answers[other].mistake:
            return Bits(*alike, 0)
        return Bits(*alike, MISTAKE * self.surprise(len(self.with_mistake[mistake]) - 2 - mates))

    def others_with_code(self, a: int, b: int, shared: Collection[int]) -> int:
        if self.shapes[a] == self.shapes[b]:
            return self.with_content[self.shapes[a]] - 2
        return self.code.others_with(shared)

    def leads(self, work: int) -> Iterator[tuple[Sequence[int], float]]:
        """Those who share something rare with this answer, and about what that is worth."""
        version = self.version[work]
        for index in (self.code, self.words):
            for holders, traits in index.leads(version, LEADS).items():
                works = [each for holder in holders for each in self._works[holder]]
                yield works, traits / LEADS * self.surprise(len(works) - 2)
        mistaken = self.with_mistake.get(self.answers[work].mistake, [])
        if 1 < len(mistaken) <= MOST_SCANNED:
            yield mistaken, self.surprise(len(mistaken) - 2) / 2

    def _code(self, a: int, b: int, mates: int) -> tuple[float, float]:
        """The bits of the code itself, and of the names in it."""
        overlap = self.code.overlap(a, b)
        if not (closeness := _closeness(overlap.likeness)):
            return 0, 0
        others = max(0, self.others_with_code(a, b, overlap.traits) - mates)
        # A class can show no more than that something is unique. Length says how unique.
        length = 1.7 * sqrt(overlap.rare) + max(0, overlap.rare - LONG) / 6
        code, names = self.surprise(others) + length * self._openness(others), 0.0
        if others and (habits := self._habits.overlap(a, b).traits):
            fewer = min(others, self._habits.others_with(habits) - mates)
            code += HABITS * (self.surprise(fewer) - self.surprise(others))
        if (chosen := self.names.overlap(a, b)).traits:
            surprise = self.surprise(self.names.others_with(chosen.traits) - mates)
            names = NAMES * chosen.likeness * surprise * min(2, chosen.rare)
        if self.shapes[a] != self.shapes[b]:
            # An edit makes something new. Two answers that others wrote too need no common source.
            twins = min(self.with_content[self.shapes[a]], self.with_content[self.shapes[b]])
            closeness *= EDITED / twins
        return closeness * code, closeness * names

    def _words(self, a: int, b: int, mates: int) -> float:
        said = self.words.overlap(a, b)
        if not said.traits:
            return 0
        others = max(0, self.words.others_with(said.traits) - mates)
        # A stray phrase is nothing in an essay. A whole sentence is much, wherever it stands.
        closeness = max(
            _closeness(said.likeness) * min(1, len(said.traits) / 3),
            min(1, said.rare / SENTENCE) ** 2,
        )
        return closeness * (
            self.surprise(others) + 1.5 * min(25, said.rare) * self._openness(others)
        )

    def _openness(self, others: int) -> float:
        """How far length counts: little for what many wrote, or where answers often recur."""
        unique, near = self._up_to[1], self._up_to[min(self.size, 2 * (others + 2))]
        recurring = max(0, near - unique - (others + 2))
        return min(1, 1.4 * (unique + 1) / (unique + 1 + recurring)) ** 2 / (1 + others / 2)


def _closeness(likeness: float) -> float:
    return float(max(0, (min(1, likeness) - UNRELATED) / (1 - UNRELATED)) ** 1.4)
