"""Ranks the pairs of a class by how much they share that is rare."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from math import comb, log2

from autograder.similarity import rings
from autograder.similarity.candidates import candidates
from autograder.similarity.evidence import evidence
from autograder.similarity.rarity import RING, Bits, QuestionIndex
from autograder.similarity.records import Answer, Match, Pair, Part, Work
from autograder.similarity.traits import Reader, Starter

SHARES_TAKEN = (0.1, 0.35, 0.7, 0.99)  # of the questions, in a copy: the best fit counts
MARGIN = 1  # bits above the best score that chance is expected to give in the class
ABOVE_USUAL = 1.75  # times the best score of a work that is like no other in particular
FEW_IDENTICAL = 10  # pairs


def compare(
    works: Iterable[Work],
    starter: Sequence[Part] = (),
    limit: int = 200,
    floor: float | None = None,
    required: Collection[str] = (),
) -> list[Pair]:
    """The pairs worth a look, likeliest first. `starter` is every cell that was handed out.

    `required` are the names that answers must define.
    A pair must score `floor`, which by default grows with the number of pairs in the class.
    """
    ordered = sorted(works, key=lambda work: (work.earlier, work.id))
    given = Starter(starter, required)
    reader = Reader(given)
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

    def score(totals: dict[str, float]) -> float:
        return _score(total - indexes[question].chance for question, total in totals.items())

    def described(a: int, b: int) -> Pair:
        matches = [
            Match(question, round(each.total, 2), found)
            for question, each in bits(a, b).items()
            if (found := evidence(indexes[question], a, b, each, reader))
        ]
        matches.sort(key=lambda match: -match.score)
        same = contents[a] == contents[b]
        return Pair(ordered[a].id, ordered[b].id, round(scores[a, b], 2), tuple(matches), same)

    contents = [_contents(questions, work) for work in range(len(ordered))]
    identical = [pair for pair in _identical(contents) if comparable(*pair)]
    in_ring: dict[rings.Positions, rings.Ring] = {}
    scores, telling = {}, {}
    for pair in {*candidates(questions, len(ordered), comparable), *identical}:
        totals = {question: each.total for question, each in bits(*pair).items()}
        scores[pair], telling[pair] = score(totals), rings.telling(totals)
    in_ring.update(rings.rings(telling, len(ordered)))
    for pair, ring in in_ring.items():
        scores[pair] = score({q: each.total for q, each in bits(*pair).items()}) + ring.support
    if floor is None:
        floor = _floor(scores, len(ordered))
    own = dict(scores)  # orders the pairs that are raised to the floor
    if len(identical) <= FEW_IDENTICAL:  # then that is itself rare, however plain the answers
        scores |= {pair: max(scores[pair], floor) for pair in identical}
    listed = sorted((p for p in scores if scores[p] >= floor), key=lambda p: (-own[p], p))
    return [described(*pair) for pair in listed[:limit]]


def _score(bits: Iterable[float]) -> float:
    """The log of the odds that some answers have one source, against none.

    Answers that differ count a little against, so that many questions do not add up by chance.
    """
    odds = [2 ** min(each, 60) for each in bits]
    return max(sum(log2(1 - share + share * each) for each in odds) for share in SHARES_TAKEN)


def _floor(scores: dict[rings.Positions, float], size: int) -> float:
    """More than chance gives among so many pairs, and well above what nearly everyone has."""
    best = [0.0] * size
    for pair, score in scores.items():
        for work in pair:
            best[work] = max(best[work], score)
    usual = sorted(best)[size // 6] if size >= RING else 0
    return max(log2(max(1, comb(size, 2))), ABOVE_USUAL * usual) + MARGIN


def _contents(questions: Sequence[QuestionIndex], work: int) -> tuple[int, ...]:
    return tuple(q.contents[q.version[work]] if work in q.version else 0 for q in questions)


def _identical(contents: Sequence[tuple[int, ...]]) -> list[tuple[int, int]]:
    """A crowd, or work that is mostly blank, is left to the scores: it may be so by nature."""
    holders: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for work, content in enumerate(contents):
        if 2 * sum(map(bool, content)) >= max(1, len(content) - 1):
            holders[content].append(work)
    few = (works for works in holders.values() if len(works) <= RING)
    return [pair for works in few for pair in combinations(works, 2)]
