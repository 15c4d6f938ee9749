"""Cells such as `NAME = "Ada"`, which differ for each student and do nothing else.

A template runs a comment in place of each. Only the student's own kernel gets the text.
"""

import ast
import re
from functools import lru_cache

from msgspec.structs import replace

from autograder.notebooks.code import parse
from autograder.sandbox.host.steady_cells import words_of
from autograder.sandbox.messages import RunCell

MAX_LENGTH = 2000
# IPython leaves such lines as they are, and Python warns of nothing in them.
PLAIN_LINE = re.compile(r"([A-Za-z]\w* *=[^\\]*|#.*| *)", re.ASCII)
IPYTHONS = frozenset(("In", "Out", "get_ipython", "exit", "quit", "open"))
# What leads to a variable without naming it, or to the text of a cell.
SEES_ALL = re.compile(
    r"globals|locals|vars|dir|eval|In|_i(h|i*|\d+)|get_ipython|user_ns|modules|_getframe|f_globals"
    r"|__globals__|run (__main__|inspect|gc|linecache|traceback|dill|cloudpickle)"
)
NAME = re.compile(r"(?<![\w.])\w+")


@lru_cache(maxsize=256)
def names_set(source: str) -> frozenset[str] | None:
    """None unless the cell has only comments, and lines that give a name a literal."""
    if len(source) > MAX_LENGTH or not source.strip():
        return None
    names = set()
    for line in source.split("\n"):
        if not (line.isprintable() and PLAIN_LINE.fullmatch(line) and (tree := parse(line))):
            return None
        for statement in tree.body:
            match statement:
                case ast.Assign([ast.Name(name)], value) if _is_plain(name) and _is_literal(value):
                    names.add(name)
                case _:
                    return None
    return frozenset(names)


def stand_in(cell: RunCell) -> RunCell:
    """It says which cell it is, so that a kernel can find it."""
    above = "\n" * cell.blank_lines  # their number is in the name of the cell's file
    return replace(cell, source=f"{above}# The student's cell {cell.number}:{cell.first_line}")


@lru_cache(maxsize=64)
def names_seen(cells: tuple[str, ...], modules: tuple[str, ...]) -> frozenset[str] | None:
    """The variables that these cells may use. None if that is any, or the text of a cell."""
    trees = [parse(cell) for cell in cells]
    for tree in (*trees, *map(parse, modules)):
        if not tree or any(map(SEES_ALL.fullmatch, words_of(tree, only_run=False))):
            return None
    texts = [ast.unparse(tree) for tree in trees if tree]
    # A fork could not tell whether the second had set a name again.
    if sum("import *" in text for text in texts) > 1:
        return None
    # In a string too, as in `table.query("a > @least")`.
    return frozenset(NAME.findall("\n".join(texts)))


def _is_plain(name: str) -> bool:
    return name.isascii() and name[0].isalpha() and name not in IPYTHONS


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.List(items) | ast.Tuple(items):
            return all(map(_is_literal, items))
    return isinstance(node, ast.Constant) and node.value is not ...
