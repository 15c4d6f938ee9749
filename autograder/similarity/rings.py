"""Rings: three or more works with one source, each of which makes the others look common."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

TELLING = 3  # bits

Positions = tuple[int, int]  # of two works in the class, the lower first


def telling(bits: Mapping[str, float]) -> frozenset[str]:
    return frozenset(question for question, each in bits.items() if each >= TELLING)


def mates(alike: Mapping[Positions, frozenset[str]]) -> Iterator[tuple[Positions, Counter[str]]]:
    """For pairs in a ring, how many more of its members share each question.

    `alike` gives each pair's telling questions. One question alone may be a common idea, so a
    member must share two with both of the pair.
    """
    near: dict[int, dict[int, frozenset[str]]] = defaultdict(dict)
    for (a, b), questions in alike.items():
        near[a][b] = near[b][a] = questions
    for (a, b), questions in alike.items():
        found = Counter[str]()
        for third in near[a].keys() & near[b].keys():
            if len(shared := questions & near[a][third] & near[b][third]) > 1:
                found.update(shared)
        if found:
            yield (a, b), found
