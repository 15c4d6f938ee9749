"""The traits of one answer: the small things that it may have in common with another."""

import ast
import keyword
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from autograder.notebooks.code import definitions, names_imported
from autograder.similarity.mend import TOKEN, tree_of
from autograder.similarity.records import Line, Part
from autograder.similarity.shape import BUILTINS, Node, number_of, shape_of

LONGEST_PART = 20_000  # characters; the rest of a cell is not compared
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

    def __init__(self, parts: Sequence[Part]) -> None:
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
            found = _traits([part], self)
            self.code.update(found.code)
            self.words.update(found.words)
            self.habits.update(found.habits)


def traits_of(parts: Sequence[Part], starter: Starter) -> Traits:
    own = [
        Part(part.cell, part.kind, "\n" * part.source.count("\n"))
        if part.source.strip() in starter.cells
        else part
        for part in parts
    ]
    found = _traits(own, starter)
    code = {trait: at for trait, at in found.code.items() if trait not in starter.code}
    words = {trait: at for trait, at in found.words.items() if trait not in starter.words}
    return Traits(
        code, words, found.names, found.shape if code else 0, found.habits - starter.habits
    )


def lines_of(parts: Sequence[Part], starter: Starter) -> list[Line | None]:
    """For each number in `Places`, the line, unless it is blank or was handed out."""
    return [None] + [
        Line(part.cell, number) if text.strip() and text.strip() not in starter.lines else None
        for part in parts
        for number, text in enumerate(part.source.split("\n"), start=1)
    ]


def _traits(parts: Sequence[Part], starter: Starter) -> Traits:
    code: Places = defaultdict(list)
    names: dict[str, list[int]] = defaultdict(list)
    prose: list[tuple[int, str]] = []
    body: list[ast.stmt] = []
    habits: set[int] = set()
    above = 0
    for part in parts:
        source = part.source[:LONGEST_PART]
        if part.kind != "code":
            prose += _sentences(NOT_PROSE.sub("", source), above + 1)
        elif source.strip():
            habits |= _read_tokens(source, above + 1, starter, prose, names)
            with suppress(RecursionError):
                tree = tree_of(source)
                body += (ast.increment_lineno(tree, above) if above else tree).body
        above += part.source.count("\n") + 1
    try:
        root = shape_of(body, starter.known, starter.asked)
        _collect(root, 0, 0, code, set())
        shape = root.key
    except RecursionError:  # too deep to take apart, but a plain copy of it still shows
        shape = hash(tuple(sorted(habits)))
        code[shape] = list(range(1, above + 1))
    return Traits(code, _phrases(prose), names, shape, habits)


def _read_tokens(
    source: str,
    line: int,
    starter: Starter,
    prose: list[tuple[int, str]],
    names: dict[str, list[int]],
) -> set[int]:
    """Adds the comments to `prose` and the student's names to `names`, and gives the habits."""
    spelled: dict[int, list[str]] = defaultdict(list)
    read, before = 0, ""
    for token in TOKEN.finditer(source):
        text, kind = token[0], token.lastgroup
        line += source.count("\n", read, token.start())
        read = token.start()
        if kind == "comment" or (kind == "string" and text[:3] in ('"""', "'''")):
            prose += _sentences(text, line)
            continue
        if kind == "name" and before != "." and not (keyword.iskeyword(text) or text in BUILTINS):
            if len(text) > 2 and text not in starter.names:
                names[text].append(line)
            text = "name"
        if text not in "()":
            spelled[line].append(text.replace("'", '"').replace(">", "<"))
        before = text
    return {number_of(" ".join(sorted(tokens))) for tokens in spelled.values()}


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
            outline = (number_of(node.label), *[number_of(each.label) for each in node.children])
            found[hash(outline)].append(line)
        for position, child in enumerate(node.children):
            if child.children:
                _collect(child, line, under + position, found, seen)


def _head(statement: Node) -> int:
    """A statement without the blocks under it."""
    own = [child.key for child in statement.children if child.label != "block"]
    return hash((number_of(statement.label), *own))
