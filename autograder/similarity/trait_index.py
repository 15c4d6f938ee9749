"""An inverted index from traits to the answers that have them, with weights by rarity."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from math import log2
from typing import NamedTuple

MOST_SCANNED = 40  # with more holders than this, a trait is common enough to need no exact count
SMALLER_SIDE = 0.85  # likeness is mostly a share of the smaller answer, so padding hides little


class Overlap(NamedTuple):
    traits: frozenset[int]
    likeness: float  # from 0 to 1, by weight
    rare: float  # about how many of the traits hardly anyone else has


NOTHING = Overlap(frozenset(), 0, 0)


class TraitIndex:
    """Who has each trait of one kind. Equal answers are one version, which is stored once."""

    def __init__(self, versions: Sequence[Collection[int]], counts: Sequence[int], size: int):
        holders: dict[int, list[int]] = defaultdict(list)
        for version, traits in enumerate(versions):
            for trait in traits:
                holders[trait].append(version)
        held = {trait: sum(map(counts.__getitem__, them)) for trait, them in holders.items()}
        by_count = {n: log2((size + 1) / n) / log2((size + 1) / 2) for n in set(held.values())}
        self._counts = counts
        self._totals = [sum(min(1, by_count[held[t]]) for t in traits) for traits in versions]
        self._held = {trait: count for trait, count in held.items() if count > 1}
        self._holders = {
            t: tuple(holders[t]) for t, count in self._held.items() if count <= MOST_SCANNED
        }
        self._weights = {trait: by_count[count] for trait, count in self._held.items()}
        rare = {n: weight**3 for n, weight in by_count.items()}
        self._rare = {trait: rare[count] for trait, count in self._held.items()}
        same = {trait: trait for trait in self._held}  # one object for each, to save memory
        self._traits = [
            tuple(sorted((same[t] for t in traits if t in same), key=held.__getitem__))
            for traits in versions
        ]

    def overlap(self, a: int, b: int) -> Overlap:
        if not self._traits[a]:
            return NOTHING
        shared = frozenset(self._traits[a]).intersection(self._traits[b])
        if not shared:
            return NOTHING
        weight = sum(map(self._weights.__getitem__, shared))
        less, more = sorted((self._totals[a], self._totals[b]))
        likeness = weight / (less**SMALLER_SIDE * more ** (1 - SMALLER_SIDE))
        return Overlap(shared, likeness, sum(map(self._rare.__getitem__, shared)))

    def others_with(self, traits: Collection[int]) -> int:
        """How many besides a pair have all of these. Where each is common, an upper bound."""
        count, rarest = min(zip(map(self._held.__getitem__, traits), traits, strict=True))
        if count == 2 or rarest not in self._holders:
            return count - 2
        wanted = frozenset(traits)
        having = (v for v in self._holders[rarest] if wanted.issubset(self._traits[v]))
        return sum(self._counts[version] for version in having) - 2

    def leads(self, version: int, most: int) -> Counter[tuple[int, ...]]:
        """For each set of versions, how many of this one's rarest shared traits they hold."""
        return Counter(self._holders[t] for t in self._traits[version][:most] if t in self._holders)
