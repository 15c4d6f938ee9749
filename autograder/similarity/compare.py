"""Ranks the pairs of a class by how much they share that is rare."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from math import log2

from autograder.notebooks.code import equivalence_key
from autograder.similarity.records import Evidence, Line, Match, Pair, Part, Shares, Work


def compare(works: Iterable[Work], starter: Sequence[Part] = (), limit: int = 200) -> list[Pair]:
    """The pairs worth a look, likeliest first. `starter` is every cell that was handed out."""
    works = sorted(works, key=lambda work: (work.earlier, work.id))
    given = {equivalence_key(part.source) for part in starter}
    holders = defaultdict(list)
    for work in works:
        for answer in work.answers:
            parts = [p for p in answer.parts if equivalence_key(p.source) not in given]
            lines = [Line(p.cell, n + 1) for p in parts for n in range(p.source.count("\n") + 1)]
            key = tuple(equivalence_key(part.source) for part in parts)
            if parts:
                holders[answer.question, key].append((work, tuple(lines)))
    found = defaultdict(list)
    for (question, _), held in holders.items():
        for (a, left), (b, right) in combinations(held if len(held) <= 5 else (), 2):
            if not (a.earlier or a.teams & b.teams):
                evidence = Evidence(Shares.ANSWER, len(held) - 2, left, right)
                found[a.id, b.id].append(Match(question, log2(len(works) / len(held)), (evidence,)))
    pairs = [Pair(*ids, sum(m.score for m in ms), tuple(ms)) for ids, ms in found.items()]
    return sorted(pairs, key=lambda pair: -pair.score)[:limit]
