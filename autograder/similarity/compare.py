"""Ranks the pairs of a class by how much they share that is rare."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from math import comb, log2

from autograder.similarity import rings
from autograder.similarity.candidates import candidates
from autograder.similarity.evidence import evidence
from autograder.similarity.rarity import RING, Bits, QuestionIndex
from autograder.similarity.records import Answer, Match, Pair, Part, Work
from autograder.similarity.traits import Starter

SHARES_TAKEN = (0.1, 0.35, 0.7, 0.99)  # of the questions, in a copy: the best fit counts
MARGIN = 1  # bits above the best score that chance is expected to give in the class
FEW_IDENTICAL = 10  # pairs


def compare(
    works: Iterable[Work],
    starter: Sequence[Part] = (),
    limit: int = 200,
    floor: float | None = None,
) -> list[Pair]:
    """The pairs worth a look, likeliest first. `starter` is every cell that was handed out.

    A pair must score `floor`, which by default grows with the number of pairs in the class.
    """
    ordered = sorted(works, key=lambda work: (work.earlier, work.id))
    given = Starter(starter)
    answers: dict[str, dict[int, Answer]] = defaultdict(dict)
    for position, work in enumerate(ordered):
        for answer in work.answers:
            answers[answer.question][position] = answer
    indexes = {question: QuestionIndex(each, given) for question, each in answers.items()}
    questions = list(indexes.values())

    def comparable(a: int, b: int) -> bool:
        one, other = ordered[a], ordered[b]
        return not (one.earlier and other.earlier) and one.teams.isdisjoint(other.teams)

    def bits(a: int, b: int) -> dict[str, Bits]:
        mates = in_ring.get((a, b), rings.NO_RING).mates
        return {
            question: index.bits(a, b, mates.get(question, 0))
            for question, index in indexes.items()
            if a in index.version and b in index.version
        }

    def described(a: int, b: int) -> Pair:
        matches = [
            Match(question, round(each.total, 2), found)
            for question, each in bits(a, b).items()
            if (found := evidence(indexes[question], a, b, each, given))
        ]
        matches.sort(key=lambda match: -match.score)
        score, same = round(scores[a, b], 2), contents[a] == contents[b]
        return Pair(ordered[a].id, ordered[b].id, score, tuple(matches), same)

    if floor is None:
        floor = log2(max(1, comb(len(ordered), 2))) + MARGIN
    contents = [_contents(questions, work) for work in range(len(ordered))]
    identical = [pair for pair in _identical(contents) if comparable(*pair)]
    in_ring: dict[rings.Positions, rings.Ring] = {}
    scores, telling = {}, {}
    for pair in {*candidates(questions, len(ordered), comparable), *identical}:
        totals = {question: each.total for question, each in bits(*pair).items()}
        scores[pair], telling[pair] = _score(totals.values()), rings.telling(totals)
    in_ring.update(rings.rings(telling, len(ordered)))
    for pair, ring in in_ring.items():
        scores[pair] = _score(each.total for each in bits(*pair).values()) + ring.support
    if len(identical) <= FEW_IDENTICAL:  # then that is itself rare, however plain the answers
        scores |= {pair: max(scores[pair], floor) for pair in identical}
    listed = sorted((p for p in scores if scores[p] >= floor), key=lambda p: (-scores[p], p))
    return [described(*pair) for pair in listed[:limit]]


def _score(bits: Iterable[float]) -> float:
    """The log of the odds that some answers have one source, against none.

    Answers that differ count a little against, so that many questions do not add up by chance.
    """
    odds = [2 ** min(each, 60) for each in bits]
    return max(sum(log2(1 - share + share * each) for each in odds) for share in SHARES_TAKEN)


def _contents(questions: Sequence[QuestionIndex], work: int) -> tuple[int, ...]:
    return tuple(q.contents[q.version[work]] if work in q.version else 0 for q in questions)


def _identical(contents: Sequence[tuple[int, ...]]) -> list[tuple[int, int]]:
    """A crowd with the same work is left to the scores: there may be one way to do it."""
    holders: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for work, content in enumerate(contents):
        if any(content):
            holders[content].append(work)
    few = (works for works in holders.values() if len(works) <= RING)
    return [pair for works in few for pair in combinations(works, 2)]
