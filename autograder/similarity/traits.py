"""The traits of one answer: the small things that it may have in common with another."""

import ast
import keyword
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from autograder.notebooks.code import definitions, names_imported
from autograder.similarity.mend import TOKEN, tree_of
from autograder.similarity.records import Line, Part
from autograder.similarity.shape import BUILTINS, UNORDERED, Node, number_of, shape_of

LONGEST_PART = 20_000  # characters; the rest of a cell is not compared
RESERVED = BUILTINS | set(keyword.kwlist)
PHRASE = 4  # words
# Chinese and Japanese have no spaces, so each character is a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。！？]|\n\s*\n")
NOT_PROSE = re.compile(r"!\[[^\]\n]{0,200}\]\([^)\n]*\)?|data:\S+|<!--.{0,200}?-->")

Places = dict[int, list[int]]  # each trait's lines, counted through all the parts


class Traits(NamedTuple):
    code: Places
    words: Places  # phrases of comments and of written text
    names: dict[str, list[int]]
    shape: int  # equal for code with the same normal form; 0 if there is none of its own
    habits: set[int]  # each line as written, but for names and order: what the normal form drops


class Starter:
    """What was handed out, and so says nothing about anyone."""

    def __init__(self, parts: Sequence[Part], required: Collection[str] = ()) -> None:
        self.required = frozenset(required)  # names that answers must define, though no cell shows
        code = [part.source for part in parts if part.kind == "code"]
        tokens = (token for source in code for token in TOKEN.finditer(source))
        self.names = frozenset(token[0] for token in tokens if token.lastgroup == "name")
        self.known = self.names - names_imported(code)  # a library may go by any name
        self.asked = frozenset(n for text in code for names, _ in definitions(text) for n in names)
        self.cells = {part.source.strip() for part in parts}
        self.lines = {line.strip() for part in parts for line in part.source.split("\n")}
        self.code: set[int] = set()
        self.words: set[int] = set()
        self.habits: set[int] = set()
        for part in parts:
            text, source = _Text(self), part.source[:LONGEST_PART]
            text.read(part.kind, source, 1)
            self.words.update(_phrases(text.prose))
            self.habits.update(text.habits)
            if part.kind == "code":
                self.code.update(_code_traits([(0, source)], self)[0])


class Reader:
    """Finds traits. Code that differs only in names, comments or spacing is parsed once."""

    def __init__(self, starter: Starter) -> None:
        self.starter = starter
        self._shapes: dict[int, tuple[Places, int]] = {}

    def traits(self, parts: Sequence[Part], exact_lines: bool = False) -> Traits:
        """Without `exact_lines`, the lines of the code's traits may be those of such a twin."""
        starter = self.starter
        text, code = _Text(starter), []
        above = 0
        for part in parts:
            source = part.source[:LONGEST_PART]
            if source.strip() and part.source.strip() not in starter.cells:
                text.read(part.kind, source, above + 1)
                code += [(above, source)] if part.kind == "code" else []
            above += part.source.count("\n") + 1
        key = hash(tuple(code if exact_lines else text.outline))
        if key not in self._shapes:
            found, shape = _code_traits(code, starter)
            found = {trait: at for trait, at in found.items() if trait not in starter.code}
            self._shapes[key] = found, shape if found else 0
        found, shape = self._shapes[key]
        words = {t: at for t, at in _phrases(text.prose).items() if t not in starter.words}
        return Traits(found, words, text.names, shape, text.habits - starter.habits)


def lines_of(parts: Sequence[Part], starter: Starter) -> list[Line | None]:
    """For each number in `Places`, the line, unless it is blank or was handed out."""
    return [None] + [
        Line(part.cell, number) if text.strip() and text.strip() not in starter.lines else None
        for part in parts
        for number, text in enumerate(part.source.split("\n"), start=1)
    ]


def _code_traits(cells: Sequence[tuple[int, str]], starter: Starter) -> tuple[Places, int]:
    """Each cell comes with the number of lines above it. The second result is the shape."""
    found: Places = defaultdict(list)
    body: list[ast.stmt] = []
    try:
        for above, source in cells:
            tree = tree_of(source)
            body += (ast.increment_lineno(tree, above) if above else tree).body
        root = shape_of(body, starter.known, starter.asked)
        _collect(root, 0, 0, found, set())
    except RecursionError:  # too deep to take apart, but a plain copy of it still shows
        shape = number_of("".join(word for _, source in cells for word in source.split()))
        return {shape: [above + 1 for above, _ in cells]}, shape
    return found, root.key


class _Text:
    """What cells show without being parsed."""

    def __init__(self, starter: Starter) -> None:
        self.prose: list[tuple[int, str]] = []
        self.names: dict[str, list[int]] = defaultdict(list)
        self.habits: set[int] = set()
        self.outline: list[object] = []  # the tokens and indents, with a number for each name
        self._numbers: dict[str, int] = {}
        self._starter = starter

    def read(self, kind: str, source: str, line: int) -> None:
        if kind != "code":
            self.prose += _sentences(NOT_PROSE.sub("", source), line)
            return
        spelled: dict[int, list[str]] = defaultdict(list)
        read, before = 0, ""
        self.outline.append(None)
        for token in TOKEN.finditer(source):
            text, group, start = token[0], token.lastgroup, token.start()
            line += source.count("\n", read, start)
            read = start
            if group == "comment" or (group == "string" and text[:3] in ('"""', "'''")):
                self.prose += _sentences(text, line)
                if group == "comment":
                    continue
            if line not in spelled:
                self.outline.append((start - source.rfind("\n", 0, start),))
            is_name = group == "name" and before != "." and text not in RESERVED
            is_own = is_name and text not in self._starter.names
            if is_own and len(text) > 2 and text not in self._starter.required:
                self.names[text].append(line)
            # A keyword argument is no name of the student's.
            if is_own and not (before in "(," and source.startswith("=", token.end())):
                self.outline.append(self._numbers.setdefault(text, len(self._numbers)))
            else:
                self.outline.append(text)
            tokens, before = spelled[line], text
            if text not in "()":
                tokens.append("name" if is_name else text.replace("'", '"').replace(">", "<"))
        self.habits.update(number_of(" ".join(sorted(tokens))) for tokens in spelled.values())


def _sentences(text: str, line: int) -> Iterator[tuple[int, str]]:
    """Each line with its number, and an empty text after each sentence."""
    for number, written in enumerate(text.split("\n"), start=line):
        for position, piece in enumerate(SENTENCE_END.split(written)):
            if position:
                yield number, ""
            yield number, piece.strip()


def _phrases(prose: list[tuple[int, str]]) -> Places:
    """A sentence may run over lines, so that wrapping it anew changes nothing."""
    found: Places = defaultdict(list)
    words: list[int] = []
    lines: list[int] = []
    for line, text in [*prose, (0, "")]:
        if words and (not text or line > lines[-1] + 1):
            for start in range(max(len(words) - PHRASE + 1, len(words) == PHRASE - 1)):
                found[hash(tuple(words[start : start + PHRASE]))] += lines[start : start + PHRASE]
            words, lines = [], []
        said = WORD.findall(text.casefold())
        words += map(number_of, said)
        lines += [line] * len(said)
    return found


def _collect(node: Node, line: int, under: int, found: Places, seen: set[Node]) -> None:
    """No trait spans a block, so an edit to one statement leaves those of the others."""
    if node in seen:  # the value of a variable stands wherever that is used
        return
    seen.add(node)
    line = node.line or line
    if node.label == "block":
        for statement in node.children:
            head = _head(statement)
            found[hash((under, head))].append(statement.line or line)
            _collect(statement, line, head, found, seen)
    else:
        if node.label != "def":
            found[_head(node)].append(line)
            # These outlast an edit to a value that the rest is computed from.
            found[_outline(node)].append(line)
            inner = (_outline(each) for each in node.children if each.label != "block")
            found[hash((_outline(node), *sorted(inner)))].append(line)
        for position, child in enumerate(node.children):
            if child.children:
                _collect(child, line, under + position, found, seen)


def _outline(node: Node) -> int:
    labels = [number_of(child.label) for child in node.children]
    return hash((number_of(node.label), *(sorted(labels) if node.label in UNORDERED else labels)))


def _head(statement: Node) -> int:
    """A statement without the blocks under it."""
    own = [child.key for child in statement.children if child.label != "block"]
    return hash((number_of(statement.label), *own))
