"""The few pairs worth scoring, found through inverted indexes rather than by trying them all."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from itertools import combinations

from autograder.similarity.rarity import QuestionIndex
from autograder.similarity.trait_index import MOST_SCANNED

NEAREST = 8  # works that each one is scored against; more than the rest of a ring
RAREST_ANSWERS = 7


def candidates(
    questions: Sequence[QuestionIndex], size: int, comparable: Callable[[int, int], bool]
) -> set[tuple[int, int]]:
    """The cost for one work does not grow with the class, as common traits lead nowhere."""
    keys = [list(_rare_answers(questions, work)) for work in range(size)]
    holders: dict[int, list[int]] = defaultdict(list)
    for work, own in enumerate(keys):
        for key, _ in own:
            holders[key].append(work)
    found = set()
    for work, own in enumerate(keys):
        leads: list[tuple[Sequence[int], float]] = [(holders[key], worth) for key, worth in own]
        leads += [lead for each in questions if work in each.version for lead in each.leads(work)]
        votes: dict[int, float] = defaultdict(float)
        for others, worth in leads:
            for other in others if len(others) <= MOST_SCANNED else ():
                votes[other] += worth
        allowed = (other for other in votes if other != work and comparable(work, other))
        for other in nlargest(NEAREST, allowed, key=votes.__getitem__):
            found.add((min(work, other), max(work, other)))
    return found


def _rare_answers(questions: Sequence[QuestionIndex], work: int) -> Iterator[tuple[int, float]]:
    """In a large class no single answer may be rare, but two or three together are."""
    answers = sorted(
        (each.with_content[content], number, content)
        for number, each in enumerate(questions)
        if work in each.version
        for content in [each.contents[each.version[work]]]
        if each.with_content[content] > 1
    )
    rarest = [
        (hash((number, content)), questions[number].surprise(count - 2))
        for count, number, content in answers
    ]
    for length in (1, 2, 3):
        chosen = list(combinations(rarest[: None if length == 1 else RAREST_ANSWERS], length))
        for together in chosen:
            keys, worths = zip(*together, strict=True)
            yield hash(keys), sum(worths) / length**2
    if rarest:
        keys, worths = zip(*rarest, strict=True)
        yield hash((0, *keys)), sum(worths)
