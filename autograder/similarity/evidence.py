"""What two answers share, in the lines that a person would look at."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from autograder.similarity.rarity import Bits, QuestionIndex
from autograder.similarity.records import Answer, Evidence, Line, Shares
from autograder.similarity.shape import number_of
from autograder.similarity.trait_index import TraitIndex
from autograder.similarity.traits import Reader, lines_of

MOST_PIECES = 4  # of one kind, for one question
LEAST_BITS = 0.05


class _Side:
    def __init__(self, answer: Answer, reader: Reader) -> None:
        self.traits = reader.traits(answer.parts, exact_lines=True)
        self.code_cells = {part.cell for part in answer.parts if part.kind == "code"}
        self._lines = lines_of(answer.parts, reader.starter)

    def lines(self, places: Mapping[Any, list[int]], traits: Iterable[object]) -> tuple[Line, ...]:
        numbers = {n for trait in traits for n in places[trait] if n < len(self._lines)}
        return tuple(sorted({line for number in numbers if (line := self._lines[number])}))


def evidence(
    index: QuestionIndex, one: int, other: int, bits: Bits, reader: Reader
) -> tuple[Evidence, ...]:
    """The rarest first."""
    a, b = index.version[one], index.version[other]
    answer = index.answers[one]
    left, right = _Side(answer, reader), _Side(index.answers[other], reader)
    found: list[Evidence] = []
    if bits.code >= LEAST_BITS or (index.shapes[a] and index.shapes[a] == index.shapes[b]):
        shared = index.code.overlap(a, b).traits
        shares = Shares.ANSWER if index.shapes[a] == index.shapes[b] else Shares.CODE
        here, there = (side.lines(side.traits.code, shared) for side in (left, right))
        found.append(Evidence(shares, index.others_with_code(a, b, shared), here, there))
    if bits.words >= LEAST_BITS:
        for others, piece in _pieces(index.words, index.words.overlap(a, b).traits, left):
            here, there = (side.lines(side.traits.words, piece) for side in (left, right))
            is_comment = all(line.cell in left.code_cells for line in here)
            shares = Shares.COMMENT if is_comment else Shares.SENTENCE
            found.append(Evidence(shares, others, here, there))
    if bits.mistake:
        others = len(index.with_mistake[answer.mistake]) - 2
        found.append(Evidence(Shares.MISTAKE, others, text=answer.mistake_title))
    if bits.names >= LEAST_BITS and (names := left.traits.names.keys() & right.traits.names):
        others = index.names.others_with([number_of(name) for name in names])
        here, there = (side.lines(side.traits.names, names) for side in (left, right))
        found.append(Evidence(Shares.NAMES, others, here, there, ", ".join(sorted(names))))
    return tuple(sorted(found, key=lambda each: each.others))


def _pieces(
    index: TraitIndex, shared: Iterable[int], side: _Side
) -> Iterator[tuple[int, list[int]]]:
    """Shared phrases by the line that they start on, joined where as many others have them."""
    by_line: dict[int, list[int]] = defaultdict(list)
    for trait in shared:
        by_line[side.traits.words[trait][0]].append(trait)
    by_others: dict[int, list[int]] = defaultdict(list)
    for traits in by_line.values():
        by_others[index.others_with(traits)] += traits
    yield from sorted(by_others.items())[:MOST_PIECES]
