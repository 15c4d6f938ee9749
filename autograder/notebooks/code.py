"""What a notebook's code defines and uses, read without running it."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from autograder.model.records import Notebook

MAX_PARSED_LENGTH = 100_000
IPYTHON_LINE = re.compile(r"^([ \t]*)(?:%time[ \t]+|(?:%%?[a-zA-Z]|![a-zA-Z./]).*)", re.MULTILINE)
LOOKS_BOUND = re.compile(r"^(?:(?:def|class)[ \t]+(\w+)|(\w[\w, ]{0,200})=)", re.MULTILINE)
CHECK_CALL = re.compile(r"""^[^#\n]{0,80}?\w\.check\(\s*(?:\w+=)?["']([^"'\n]+)["']""", re.M)
IMPORT = re.compile(r"^[ \t]*(?:import|from)[ \t]+(\w[^\n#]{0,200})", re.MULTILINE)
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
INNER_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Statement(NamedTuple):
    line: int
    source: str
    binds: frozenset[str]
    uses: frozenset[str]


class Segment(NamedTuple):
    """Code that runs as one: a cell, or the part of one up to a `grader.check` in its middle."""

    cell: int
    first_line: int
    source: str
    checks: tuple[str, ...] = ()  # the questions to check after it
    statements: tuple[Statement, ...] = ()


def segments(notebook: Notebook) -> list[Segment]:
    return [
        Segment(
            number, first_line, source, (*CHECK_CALL.findall(source), *tests), statements(source)
        )
        for number, cell in enumerate(notebook.cells, start=1)
        if cell.kind == "code" and not cell.ignored
        for pieces in [_split_after_checks(cell.source)]
        for first_line, source in pieces
        for tests in [cell.tests if first_line == pieces[-1][0] else ()]
    ]


def imported_words(sources: Iterable[str]) -> set[str]:
    """Each word of each import line: enough to tell which libraries are wanted."""
    lines = " ".join(line for source in sources for line in IMPORT.findall(source))
    return set(re.findall(r"\w+", lines))


@lru_cache(maxsize=256)
def statements(source: str) -> tuple[Statement, ...]:
    tree = parse(source)
    if tree is None:
        bound = " ".join(map("".join, LOOKS_BOUND.findall(source)))
        return (Statement(1, source, frozenset(re.findall(r"\w+", bound)), frozenset()),)
    lines, found, end = source.split("\n"), [], 0
    for node in tree.body:
        start, end = min(end, node.lineno - 1), node.end_lineno or node.lineno
        text = "\n".join(lines[start:end]).strip("\n")
        found.append(Statement(node.lineno, text, frozenset(bound_by(node)), _uses(node)))
    return tuple(found)


def needed_for(names: Iterable[str], above: Sequence[Statement]) -> list[Statement]:
    """The statements that these names' values come from, in order."""
    binders: dict[str, list[int]] = {}
    for position, statement in enumerate(above):
        for name in statement.binds:
            binders.setdefault(name, []).append(position)
    wanted, chosen = list(names), set[int]()
    while wanted:
        for position in set(binders.pop(wanted.pop(), ())) - chosen:
            chosen.add(position)
            wanted += above[position].uses
    return [above[position] for position in sorted(chosen)]


@lru_cache(maxsize=256)
def equivalence_key(source: str) -> str:
    """The same for code that differs only in layout, comments, docstrings or local names."""
    tree = parse(source)
    try:
        canonical = ast.dump(_without_local_names(tree)) if tree else " ".join(source.split())
    except (RecursionError, ValueError):
        canonical = source
    return sha256(canonical.encode(errors="replace")).hexdigest()[:16]


def _split_after_checks(source: str) -> list[tuple[int, str]]:
    if ".check(" not in source or source.lstrip().startswith("%%"):
        return [(1, source)]
    tree = parse(source)
    lines, pieces, start = source.split("\n"), [], 0
    for node, following in zip(tree.body, tree.body[1:], strict=False) if tree else ():
        end = node.end_lineno or node.lineno
        if following.lineno > end and CHECK_CALL.search("\n".join(lines[node.lineno - 1 : end])):
            pieces.append((start + 1, "\n".join(lines[start:end])))
            start = end
    return [*pieces, (start + 1, "\n".join(lines[start:]))]


def parse(source: str) -> ast.Module | None:
    if len(source) > MAX_PARSED_LENGTH:
        return None
    python = IPYTHON_LINE.sub(
        lambda m: m[1] if m[0].split() == ["%time"] else m[1] + "pass", source
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(python)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def bound_by(statement: ast.AST) -> Iterator[str]:
    nodes = [statement]
    while nodes:
        match node := nodes.pop():
            case _ if isinstance(node, SCOPES):
                yield node.name
            case ast.alias():
                yield node.asname or node.name.partition(".")[0]
            case ast.Name(ctx=ast.Store()):
                yield node.id
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                yield name
            case _ if not isinstance(node, INNER_SCOPES):
                nodes.extend(ast.iter_child_nodes(node))


def _uses(statement: ast.AST) -> frozenset[str]:
    names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return frozenset(names - set(_locals(statement)) if isinstance(statement, SCOPES) else names)


def _locals(function: ast.AST) -> Iterator[str]:
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _without_local_names(tree: ast.Module) -> ast.Module:
    for function in tree.body:
        if isinstance(function, ast.FunctionDef):
            if ast.get_docstring(function, clean=False) is not None:
                del function.body[0]
            numbered = {name: str(i) for i, name in enumerate(dict.fromkeys(_locals(function)))}
            for node in ast.walk(function):
                if isinstance(node, ast.arg):
                    node.arg, node.annotation = numbered[node.arg], None
                elif isinstance(node, ast.Name):
                    node.id = numbered.get(node.id, node.id)
    return tree
