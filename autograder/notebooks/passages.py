"""Finds the student's part of the cells under a question.

Visible text decides, since metadata does not survive copying.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from autograder.model.records import Cell, Notebook, Question
from autograder.notebooks.code import statements

TELLING_WORDS = 6  # a shorter line of a task may stand in other tasks too
MAX_OPENINGS = 50  # places that name one question
REWORDED = 0.9  # the least likeness of a given line in two editions
PLACEHOLDER = "_Type your answer here, replacing this text._"
HAND_IN_HEADING = "## Handing in"
# Each version of the handout has its own words under that heading.
HAND_IN_TEXT = re.compile(r"restart the kernel|hand in|cells? below|grader\b", re.IGNORECASE)
COMMENT = re.compile(r"<!--.{0,200}?-->")
MARKER = re.compile(r"<!--\s{0,9}(BEGIN|END) QUESTION\s{0,9}-->")
POINTS = re.compile(r"\*\*[\d.e+-]+ points?[\w ,.+-]{0,60}\*\* · `[\w.-]+`")
GRADER_CALL = re.compile(r"\w+\.(check|check_all|export|submit)\(.*\)")
STUB = re.compile(r"([\w, ]{1,200}= *)?\.\.\.")


class Passage(NamedTuple):
    """The lines that the student wrote in one cell."""

    number: int
    cell: Cell
    lines: list[str]

    @property
    def source(self) -> str:
        return "\n".join(self.lines).strip("\n")


class Given(NamedTuple):
    """What every student was handed."""

    text: tuple[str, ...] = ()  # the Markdown cells in order, or only their headings
    code: tuple[str, ...] = ()
    names: frozenset[str] = frozenset()  # that the automatic questions define


class Heading(NamedTuple):
    line: str
    body: frozenset[str]  # the words of each other line in its cell
    later: bool  # than the question


def passages(notebook: Notebook, question: Question, given: Given) -> list[Passage]:
    """All that the student wrote between the question and the next, cell by cell."""
    return _Search(notebook, question, given).passages()


def passages_or_strays(notebook: Notebook, question: Question, given: Given) -> list[Passage]:
    """An answer in the wrong place must not pass for a blank. This needs all the given text."""
    search = _Search(notebook, question, given)
    return search.passages() or search.strays()


def stray_code(notebook: Notebook, question: Question, given: Given) -> set[int]:
    """The numbers of the student's code cells that answer no other question.

    While the question's own cells stand untouched, only those past the last question count.
    """
    stubs = set(map(squeezed, question.stubs)).difference(map(squeezed, given.code))
    untouched = stubs <= {squeezed(cell.source) for cell in notebook.cells}
    handed_out = {"", *stubs, *map(squeezed, given.code)}
    found: set[int] = set()
    for number, (cell, block) in enumerate(
        zip(notebook.cells, _blocks(notebook.cells), strict=True), 1
    ):
        code = cell.source if cell.kind == "code" and not cell.ignored else ""
        bound = {name for statement in statements(code) for name in statement.binds}
        if "grader" in bound:  # the starter's opening cells end here
            found = set()
        elif block or bound & given.names:
            found = set() if untouched else found
        elif not (squeezed(code) in handed_out or is_untouched(code) or is_comments(code)):
            found.add(number)
    return found


class _Search:
    def __init__(self, notebook: Notebook, question: Question, given: Given) -> None:
        question = replace(question, title=question.heading or question.title)
        self._cells, self._question, self._given = notebook.cells, question, given
        self._stubs = set(map(squeezed, question.stubs))
        self._title = words(question.title)
        self._headings = _headings(given.text, self._title)
        self._given_text = {squeezed(text) for text in given.text}
        self._given_code = Counter(map(squeezed, given.code))
        self._prompt = {words(line) for line in question.prompt.splitlines()} - {""}
        self._lines = [COMMENT.sub("", cell.source).splitlines() for cell in self._cells]
        self._read_to = (-1, 0)
        self._known_places: dict[str, list[tuple[int, int]]] = {}

    def passages(self) -> list[Passage]:
        openings = [
            (index, row)
            for index, lines in enumerate(self._lines)
            for row, line in enumerate(lines)
            if self._opens(index, line)
        ]
        openings = openings or self._retitled()
        if not openings:
            return []
        likeness = {i: self._likeness(i, self._prompt) for i in {index for index, _ in openings}}
        home = max(openings, key=lambda at: likeness[at[0]])
        blocks = _blocks(self._cells)
        found: list[Passage] = []
        for at in sorted({home, *openings[:MAX_OPENINGS]}):
            # The title may be quoted in the answer to another question.
            is_copy = likeness[at[0]] == likeness[home[0]]
            if at > self._read_to and (is_copy or blocks[at[0]] in (0, blocks[home[0]])):
                found += self._under(*at, at == home, marked=bool(blocks[at[0]]))
        return found

    def strays(self) -> list[Passage]:
        """Prose that nobody was given, just past the question or, if that is gone, anywhere."""
        start, blocks, found = max(self._read_to[0], 0), _blocks(self._cells), []
        for index, cell in enumerate(self._cells[start:], start):
            if start and (cell.kind == "code" or blocks[index]):
                break
            own = without_placeholder("\n".join(self._lines[index]))
            is_given = squeezed(cell.source) in self._given_text or bool(MARKER.search(cell.source))
            is_given = is_given or any(line.startswith("#") for line in own)
            if cell.kind != "code" and not (is_given or blocks[index]) and "".join(own).strip():
                found.append(Passage(index + 1, cell, own))
        return found

    def _retitled(self) -> list[tuple[int, int]]:
        """The heading above the task's own words, for a title that was changed or deleted."""
        task = {said for said in self._prompt if len(said.split()) >= TELLING_WORDS}
        for index, lines in enumerate(self._lines):
            rows = [row for row, line in enumerate(lines) if words(line) in task]
            if rows and self._cells[index].kind != "code":
                above = [row for row in range(rows[0]) if lines[row].startswith("#")]
                if not above or words(lines[above[-1]]) not in self._headings:
                    return [(index, (rows[:1] + above)[-1])]
        return []

    def _opens(self, index: int, line: str) -> bool:
        if len(line) > 2000:
            return False
        if self._cells[index].kind == "code":
            if line.startswith("##") and line in self._question.prompt.splitlines():
                return True
            if not is_comments(self._cells[index].source):
                return False
            line = line.lstrip("# ")
        said = words(line)
        if said == self._title:
            return bool(said) or line.lstrip("# ") == self._question.title
        named = (self._title and self._title in said) or self._question.id in said.split()
        return bool(named) and stands_out(line) and said not in self._headings

    def _likeness(self, index: int, body: Iterable[str]) -> tuple[int, bool]:
        """How surely the cell is the given one that has this body."""
        shared = set(map(words, self._lines[index])).intersection(body)
        return len(shared), bool(MARKER.search(self._cells[index].source))

    def _under(self, start: int, row: int, at_home: bool, marked: bool) -> list[Passage]:
        asked = self._question.prompt.splitlines()
        prompt = Prompt("\n".join(line for line in asked if words(line) != self._title))
        found: list[Passage] = []
        templates: list[Passage] = []  # given cells that invite the answer, left as they were
        ended = False  # otter's END QUESTION has gone by, which Jupyter does not show
        below: list[Passage] = []
        for index in range(start, len(self._cells)):
            cell, first = self._cells[index], row if index == start else 0
            lines = self._lines[index]
            ended = ended or (index > start and "END" in MARKER.findall(cell.source))
            self._read_to = (index, 0)
            if cell.kind == "code" and index > start:
                is_given = self._is_given_code(cell.source, may_be_copy=not ended)
                if (ended and (is_given or not self._given.code)) or self._is_next_answer(index):
                    break
                if is_given or not "".join(lines).strip("# \t"):
                    continue
                if not is_comments(cell.source):
                    found.append(Passage(index + 1, cell, without_placeholder(cell.source)))
                    continue
            rows = range(first + (index == start), len(lines))
            end = next((r for r in rows if self._closes(index, r, at_home)), None)
            own = lines[first:end]
            if index == start:
                # Text above the title is an answer only in a cell that is plainly the prompt's.
                above = lines[:first] if MARKER.findall(cell.source) == ["BEGIN"] else []
                own = [*above, *self._without_title(own)]
            own = without_placeholder("\n".join(prompt.removed_from(own)))
            if index > start and squeezed("\n".join(lines)) in self._given_text and end is None:
                if ended and "".join(own).strip():
                    break
                templates += [Passage(index + 1, cell, own)] * marked
            else:
                found.append(Passage(index + 1, cell, own))
            self._read_to = (index, len(lines) if end is None else end)
            if end is not None:
                below = [Passage(index + 1, cell, self._typed_below(index, end))]
                break
        if not any(passage.source.strip() for passage in found):
            return [passage for passage in below if passage.source.strip()]
        return sorted((p for p in (*found, *templates) if p.source), key=lambda p: p.number)

    def _without_title(self, lines: list[str]) -> list[str]:
        """Without the title and the points, unless the answer begins on their line."""
        title, *rest = lines
        after = words(title).partition(self._title or "\0")[2]
        goes_on = re.fullmatch(r"[\d ]*(points?|pts|marks?)?", after) is None
        goes_on = goes_on or re.match(r"\s*\*\*.+\*\*\W*\w", title) is not None
        rest = [POINTS.sub("", line) for line in rest if not POINTS.fullmatch(line.strip())]
        return [title] * goes_on + rest

    def _closes(self, index: int, row: int, at_home: bool) -> bool:
        """Whether the line is a given heading, and not the student's own use of its words."""
        line = self._lines[index][row]
        if self._cells[index].kind == "code" and not line.startswith("##"):
            return False
        said = words(line) if stands_out(line) else ""
        if said not in self._headings or said in self._prompt:
            return False
        if not at_home:
            return True
        headings = self._headings[said]
        if not any(each.later or each.line == line.strip() for each in headings):
            return False
        return (index, row) in self._places(said)

    def _places(self, said: str) -> list[tuple[int, int]]:
        """Where the given headings with these words stand, of all the lines that have them."""
        if said not in self._known_places:
            headings = self._headings[said]
            body = frozenset[str]().union(*(each.body for each in headings))
            exact, later = {each.line for each in headings}, any(each.later for each in headings)
            ranked = []
            for index, lines in enumerate(self._lines):
                rows = [
                    r for r, line in enumerate(lines) if stands_out(line) and words(line) == said
                ]
                likeness = self._likeness(index, body) if rows else None
                for row in rows:
                    order = (index, row) if later else (-index, -row)
                    ranked.append((likeness, lines[row].strip() in exact, order, (index, row)))
            self._known_places[said] = [each[-1] for each in sorted(ranked)[-len(headings) :]]
        return self._known_places[said]

    def _typed_below(self, index: int, row: int) -> list[str]:
        """What was added to the next heading's cell, unless that asks a question of its own."""
        heading, *lines = self._lines[index][row:]
        if "BEGIN" in MARKER.findall(self._cells[index].source):
            return []
        if words(heading) == words(HAND_IN_HEADING):
            paragraphs = "\n".join(lines).split("\n\n")
            own = [each for each in paragraphs if not HAND_IN_TEXT.search(each)]
            return "\n\n".join(own).splitlines() if own != paragraphs else []
        body = self._headings[words(heading)][-1].body
        # A cell that lacks a given line is from another edition, whose text is not the student's.
        # A line that was only reworded a little, or moved to another cell, is still a given one.
        there = [words(line).split() for line in self._lines[index]]
        matches = [get_close_matches(said.split(), there, 1, REWORDED) for said in body]
        if not body or not all(matches):
            return []
        given = {words(line) for text in self._given.text for line in text.splitlines()}
        given |= {"", *(" ".join(best) for [best] in matches)}
        return [line for line in lines if words(line) not in given and not stands_out(line)]

    def _is_given_code(self, source: str, may_be_copy: bool) -> bool:
        """A student may copy a given cell into the answer, to show its plot there."""
        given = self._given_code[squeezed(source)]
        if given and may_be_copy:
            return self._copies[squeezed(source)] <= given
        if self._stubs:
            return bool(given) or squeezed(source) in self._stubs or is_untouched(source)
        return bool(given) or is_untouched(source, self._question.solution)

    def _is_next_answer(self, index: int) -> bool:
        """Whether no other cell defines a name of this one's that an automatic question wants."""
        markers = (m for cell in self._cells[index:] for m in MARKER.findall(cell.source))
        is_sole = any(self._definitions[name] == 1 for name in self._defined(self._cells[index]))
        return is_sole and next(markers, "") != "END"

    @cached_property
    def _copies(self) -> Counter[str]:
        return Counter(squeezed(cell.source) for cell in self._cells if cell.kind == "code")

    @cached_property
    def _definitions(self) -> Counter[str]:
        return Counter(name for cell in self._cells for name in self._defined(cell))

    def _defined(self, cell: Cell) -> set[str]:
        found = statements(cell.source) if cell.kind == "code" else ()
        others = self._given.names.difference(self._question.defines if self._stubs else ())
        return {name for statement in found for name in statement.binds & others}


class Prompt:
    """Takes each line of a prompt away once, so that a student who repeats one keeps it."""

    def __init__(self, text: str) -> None:
        lines = [line for line in COMMENT.sub("", text).splitlines() if line.strip()]
        self._left = Counter(map(_key, lines))
        self._length = {_key(line): len(squeezed(line)) for line in sorted(lines, key=len)}

    def removed_from(self, lines: Sequence[str]) -> list[str]:
        # A line of signs alone, such as $$, is the prompt's only beside the prompt's words.
        if not any(words(line) and self._left[_key(line)] for line in lines):
            return list(lines)
        kept = []
        for line in lines:
            key = _key(line)
            # A line that has gained signs may be an option that was ticked or made bold.
            if self._left[key] and len(squeezed(line)) <= self._length[key]:
                self._left[key] -= 1
            else:
                kept.append(line)
        return kept


@lru_cache(maxsize=64)
def _headings(texts: tuple[str, ...], title: str) -> dict[str, list[Heading]]:
    found: dict[str, list[Heading]] = {}
    later = not any(title == words(line) for text in texts for line in text.splitlines())
    for text in (*texts, HAND_IN_HEADING):
        lines = text.splitlines()
        for line in lines:
            if line.startswith("#") and (said := words(line)):
                later = later or said == title
                body = frozenset(map(words, lines)) - {"", said}
                found.setdefault(said, []).append(Heading(line.strip(), body, later))
    return found


def _blocks(cells: Sequence[Cell]) -> list[int]:
    """For each cell, the number of the cell that opens its block of otter's, or 0."""

    def numbers() -> Iterator[int]:
        block = 0
        for number, cell in enumerate(cells, start=1):
            for marker in MARKER.findall(cell.source):
                block = number if marker == "BEGIN" else 0
            yield block

    return list(numbers())


def without_placeholder(text: str) -> list[str]:
    lines = (line for line in text.split("\n") if words(line) != words(PLACEHOLDER))
    return [line.replace(PLACEHOLDER, "") for line in lines]


def is_untouched(source: str, solution: str = "") -> bool:
    """Whether the code only calls `grader`, or is what Otter Assign leaves of the solution."""
    lines = [line.strip() for line in source.splitlines() if line.strip()]
    own = [line for line in lines if not STUB.fullmatch(line)]
    if len(own) < len(lines) and set(own) <= set(map(str.strip, solution.splitlines())):
        return True
    code = [line for line in lines if not line.startswith("#")]
    return bool(code) and all(map(GRADER_CALL.fullmatch, code))


@lru_cache(maxsize=512)  # asked for each line of a cell
def is_comments(source: str) -> bool:
    return all(line.startswith("#") or not line.strip() for line in source.splitlines())


def stands_out(line: str) -> bool:
    return line.lstrip().startswith(("#", "**"))


@lru_cache(maxsize=512)
def squeezed(text: str) -> str:
    return " ".join(text.split())


def _key(line: str) -> str:
    return words(line) or squeezed(line)


def words(line: str) -> str:
    """What stays of a line when its case, signs and layout change."""
    return _words(line[:5000])  # a pasted photo is one line of megabytes


@lru_cache(maxsize=4096)  # a class's notebooks share most of their lines
def _words(line: str) -> str:
    return " ".join(word.strip("_") for word in re.findall(r"\w+", line.casefold()))
