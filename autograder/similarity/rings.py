"""Rings: three or more works with one source, each of which makes the others look common."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from math import log2
from typing import NamedTuple

TELLING = 1.2  # bits, on one question
MARGIN = 1  # bits that a member must have beyond what picking it out of the class explains
MOST = 0.6  # of what the pair shares, a member must share so much
MOST_SUPPORT = 4  # bits from one member

Positions = tuple[int, int]  # of two works in the class, the lower first


class Ring(NamedTuple):
    """What the other members add to one pair."""

    mates: Mapping[str, int]  # how many of them share each question
    support: float  # bits: that they share the same questions is itself unlikely


NO_RING = Ring({}, 0)


def telling(bits: Mapping[str, float]) -> dict[str, float]:
    return {question: each for question, each in bits.items() if each >= TELLING}


def rings(
    alike: Mapping[Positions, Mapping[str, float]], size: int
) -> Iterator[tuple[Positions, Ring]]:
    """`alike` gives each pair's telling questions.

    One question alone may be a common idea, so a member must share two with both of the pair.
    """
    near: dict[int, dict[int, Mapping[str, float]]] = defaultdict(dict)
    for (a, b), questions in alike.items():
        near[a][b] = near[b][a] = questions
    for (a, b), questions in alike.items():
        mates, support = Counter[str](), 0.0
        for third in near[a].keys() & near[b].keys():
            left, right = near[a][third], near[b][third]
            shared = [question for question in questions if question in left and question in right]
            bits = sum(min(questions[each], left[each], right[each]) for each in shared)
            # Among many questions, any three works agree on a few.
            is_most = sum(questions[each] for each in shared) > MOST * sum(questions.values())
            if len(shared) > 1 and is_most and (beyond := bits - log2(size) - MARGIN) > 0:
                mates.update(shared)
                support += min(beyond, MOST_SUPPORT)
        if mates:
            yield (a, b), Ring(mates, support)
