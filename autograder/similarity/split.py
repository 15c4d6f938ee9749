"""Sorts a notebook's cells into its answers, without running it.

Grading says where the answers of a graded notebook are. The names that those answers define, and
the headings that they stand under, then find the answers in any other notebook.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from autograder.model.records import Question
from autograder.notebooks.code import definitions, statements
from autograder.notebooks.passages import COMMENT, words
from autograder.similarity.records import Part

REST = ""  # stands for the question of the cells that answer none
WORD = re.compile(r"\w+")


class Sheet(NamedTuple):
    """A notebook's cells, and those that grading found for each question."""

    cells: Sequence[Part]
    found: Mapping[str, Sequence[Part]] = {}


class Splitter:
    def __init__(
        self, questions: Sequence[Question], starter: Sequence[Part], sample: Sequence[Sheet]
    ) -> None:
        """`sample` is some of the class's notebooks."""
        self.starter = [*starter, *_common_text(sample)]
        self._given = {part.source.strip() for part in self.starter} | {""}
        self._headings = {_heading(part) for part in self.starter} - {""}
        # A hand-marked part of a question comes last, as it is about the same cells.
        ids = [question.id for question in sorted(questions, key=lambda q: q.manual)]
        self._order = list(dict.fromkeys([*ids, *(q for sheet in sample for q in sheet.found)]))
        self._names = self._usual_names(sample) | {
            q.id: {*q.defines} for q in questions if q.defines
        }
        self.required = {name for names in self._names.values() for name in names}
        self._under = self._usual_places(sample)

    def split(self, sheet: Sheet) -> dict[str, tuple[Part, ...]]:
        """Each question's own cells, with the helpers that they use. No line is given twice."""
        own = [part for part in sheet.cells if self._is_own(part)]
        claims: dict[int, dict[str, Part]] = defaultdict(dict)
        for question in dict.fromkeys([*self._order, *sheet.found]):
            parts = sheet.found.get(question) or self._defining(question, own)
            for part in filter(self._is_own, parts):
                claims[part.cell][question] = part
        answers: dict[str, list[Part]] = defaultdict(list)
        for claimed in claims.values():
            for question, part in self._shared_out(claimed):
                answers[question].append(part)
        left = {part.cell: part for part in own if part.cell not in claims}
        for parts in answers.values():
            parts += _take_helpers(parts, left)
        placed = set(answers)
        for heading, part in self._with_headings(sheet.cells) if left else ():
            if part.cell in left:
                question = self._under.get((heading, part.kind), REST)
                is_settled = question in placed and (sheet.found or part.kind == "code")
                answers[REST if is_settled else question].append(part)
        return {q: tuple(sorted(parts, key=lambda p: p.cell)) for q, parts in answers.items()}

    def _is_own(self, part: Part) -> bool:
        return part.source.strip() not in self._given

    def _defining(self, question: str, own: Sequence[Part]) -> list[Part]:
        """For each of the question's names, the last cell that gives it a value."""
        names = self._names.get(question, ())
        last = {
            name: part
            for name in names
            for part in own
            if part.kind == "code" and name in part.source and name in _defined(part)
        }
        return sorted(set(last.values()), key=lambda part: part.cell)

    def _shared_out(self, claimed: Mapping[str, Part]) -> Iterator[tuple[str, Part]]:
        """One cell that answers several questions, with the others' lines left blank in each."""
        first, part = next(iter(claimed.items()))
        if part.kind != "code":
            yield from _distinct(claimed)
            return
        pieces = statements(part.source) if len(claimed) > 1 else ()
        owners = [
            next((q for q in claimed if each.binds & self._names.get(q, set())), None)
            for each in pieces
        ]
        if len(set(owners) - {None}) < 2:
            yield next(filter(None, owners), first), part
            return
        lines = part.source.split("\n")
        theirs, end = [first] * len(lines), 0
        for position, piece in enumerate(pieces):
            user = (q for q, p in zip(owners, pieces, strict=True) if q and p.uses & piece.binds)
            near = filter(None, [*owners[position:], *reversed(owners)])
            end = max(part.source.find(piece.source, end), end)
            start = part.source.count("\n", 0, end)
            theirs[start:] = [owners[position] or next(user, None) or next(near)] * len(
                lines[start:]
            )
            end += len(piece.source)
        for question in dict.fromkeys(theirs):
            kept = (line * (q == question) for line, q in zip(lines, theirs, strict=True))
            yield question, replace(part, source="\n".join(kept).rstrip())

    def _with_headings(self, cells: Iterable[Part]) -> Iterator[tuple[str, Part]]:
        """Each cell, with the first line of the last Markdown so far that was handed out."""
        heading = ""
        for part in cells:
            if (line := _heading(part)) in self._headings:
                heading = line
            yield heading, part

    def _usual_names(self, sample: Sequence[Sheet]) -> dict[str, set[str]]:
        """What most answers to a question define, and most answers to no earlier one do."""
        usual: dict[str, set[str]] = {}
        for question in self._order:
            answers = [sheet.found[question] for sheet in sample if sheet.found.get(question)]
            counts = Counter(n for parts in answers for n in set().union(*map(_defined, parts)))
            names = {name for name, count in counts.items() if 2 * count > len(answers)}
            usual[question] = names.difference(*usual.values()) or names
        return usual

    def _usual_places(self, sample: Sequence[Sheet]) -> dict[tuple[str, str], str]:
        """The question that most cells of a kind answer, under each heading."""
        votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for sheet in sample:
            asked = {p.cell: q for q in reversed(self._order) for p in sheet.found.get(q, ())}
            for heading, part in self._with_headings(sheet.cells):
                if heading and part.cell in asked:
                    votes[heading, part.kind][asked[part.cell]] += 1
        return {
            place: question
            for place, counts in votes.items()
            for question, count in counts.items()
            if 2 * count > counts.total()
        }


def _distinct(claimed: Mapping[str, Part]) -> Iterator[tuple[str, Part]]:
    """One cell may hold the passages of several written answers."""
    seen = set()
    for question, part in claimed.items():
        if part.source not in seen:
            seen.add(part.source)
            yield question, part


def _take_helpers(parts: Sequence[Part], left: dict[int, Part]) -> list[Part]:
    """Takes from `left` the cells that define what these use, and what those use in turn."""
    helpers: list[Part] = []
    users = [part for part in parts if part.kind == "code"] if left else []
    while users:
        user = users.pop()
        code = [p for p in left.values() if any(name in user.source for name in _defined(p))]
        mentioned = set(WORD.findall(user.source)) if code else set()
        # Parsing is slow, so it waits until a cell may be a helper.
        if likely := [part for part in code if _defined(part) & mentioned]:
            wanted = {n for each in statements(user.source) for n in each.uses} or mentioned
            wanted -= _defined(user)
            taken = [left.pop(part.cell) for part in likely if _defined(part) & wanted]
            helpers += taken
            users += taken
    return helpers


@lru_cache(maxsize=1024)
def _defined(part: Part) -> frozenset[str]:
    found = definitions(part.source) if part.kind == "code" else ()
    return frozenset(name for names, _ in found for name in names)


@lru_cache(maxsize=1024)
def _heading(part: Part) -> str:
    if part.kind != "markdown":
        return ""
    return words(COMMENT.sub("", part.source[:1000]).strip().partition("\n")[0])


def _common_text(sample: Sequence[Sheet]) -> list[Part]:
    """The Markdown that most notebooks have. It was handed out, even if no starter is known."""
    counts: Counter[str] = Counter()
    for sheet in sample:
        answers = {part.cell for parts in sheet.found.values() for part in parts}
        texts = (p.source for p in sheet.cells if p.kind == "markdown" and p.cell not in answers)
        counts.update(dict.fromkeys(texts, 1))
    least = max(2, len(sample) // 2 + 1)
    return [Part(0, "markdown", text) for text, count in counts.items() if count >= least]
