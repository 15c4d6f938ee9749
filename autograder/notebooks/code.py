"""What a notebook's code defines, uses and imports, read without running it."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import sha256
from textwrap import dedent
from typing import NamedTuple

from autograder.model.records import Notebook
from autograder.notebooks.magics import to_python

MAX_PARSED_LENGTH = 100_000
# Code with a syntax error has no tree, but these still show what it is about.
STATEMENT_START = re.compile(r"\n(?=[^\s#)\]}])")
LOOKS_BOUND = re.compile(
    r"^(?:(?:async +)?def|class) +(\w+)|^ *+([\w, ()\[\]]{1,200}+)(?::[^=\n]{1,80})?=(?!=)", re.M
)
LOOKS_UNFINISHED = re.compile(r"(?:^|=|return)[ \t]*+\.\.\.[ \t]*+(?:#.*)?$", re.M)
LOOKS_IMPORTED = re.compile(r"^[ \t]*((?:import|from)[ \t]+(\w[\w.]*)[^\n#]{0,200})", re.M)
CHECK_CALL = re.compile(r"""^[^#\n]{0,80}?\w\.check\(\s*(?:\w+=)?["']([^"'\n]+)["']""", re.M)
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
INNER_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Statement(NamedTuple):
    line: int
    source: str
    binds: frozenset[str]
    uses: frozenset[str]
    is_placeholder: bool = False  # a `...` still stands for its value or its body
    parsed: bool = True


class Imported(NamedTuple):
    module: str  # in full: `a.b` for `from a import b`, as that may be a module
    name: str  # that it defines


class Segment(NamedTuple):
    """Code that runs as one: a cell, or the part of one up to a `grader.check` in its middle."""

    cell: int
    first_line: int
    source: str
    checks: tuple[str, ...] = ()  # the questions to check after it
    statements: tuple[Statement, ...] = ()
    plots: tuple[str, ...] = ()  # the names to keep what it draws under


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


@lru_cache(maxsize=1024)
def statements(source: str) -> tuple[Statement, ...]:
    """A cell with a syntax error is one statement, as none of it runs."""
    tree = parse(source)
    if tree is None:
        bound = frozenset(name for names, _ in _rough_definitions(source) for name in names)
        return (Statement(1, source, bound, frozenset(), parsed=False),)
    lines, found, end = source.split("\n"), [], 0
    for node in tree.body:
        start, end = min(end, node.lineno - 1), node.end_lineno or node.lineno
        text = "\n".join(lines[start:end]).strip("\n")
        left = "..." in text and _is_placeholder(node)
        found.append(Statement(node.lineno, text, frozenset(bound_by(node)), _uses(node), left))
    return tuple(found)


def definitions(source: str) -> Iterator[tuple[frozenset[str], bool]]:
    """The names that each statement defines or was meant to, and whether it is a placeholder."""
    for each in statements(source):
        yield from (
            [(each.binds, each.is_placeholder)] if each.parsed else _rough_definitions(source)
        )


@lru_cache(maxsize=1024)
def imports(source: str) -> tuple[Imported, ...]:
    """At any depth. Those in a cell with a syntax error count too."""
    if "import" not in source:
        return ()
    if tree := parse(source):
        return tuple(_imports_in(tree))
    found: list[Imported] = []
    for line, module in dict.fromkeys(LOOKS_IMPORTED.findall(source)):
        found += _imports_in(tree) if (tree := _tree(line)) else [Imported(module, "")]
    return tuple(found)


def libraries_imported(sources: Iterable[str]) -> set[str]:
    """The top-level names, as `sklearn` for `from sklearn.svm import SVC`."""
    return {each.module.partition(".")[0] for source in sources for each in imports(source)} - {""}


def names_imported(sources: Iterable[str]) -> set[str]:
    """The names that imports define, as `np` for `import numpy as np`."""
    return {each.name for source in sources for each in imports(source)}


@lru_cache(maxsize=1024)
def magics(source: str) -> tuple[tuple[str, str], ...]:
    """The name of each line magic, such as `run`, and the rest of its line."""
    found = []
    for node in ast.walk(tree) if "%" in source and (tree := parse(source)) else ():
        match node:
            case ast.Call(
                ast.Attribute(attr="run_line_magic"), [ast.Constant(name), ast.Constant(rest)]
            ):
                found.append((str(name), str(rest)))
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
    """A cell's tree, with its magics as calls and its own line numbers. None if it has none."""
    if len(source) > MAX_PARSED_LENGTH:
        return None
    return _tree(source) or _tree(to_python(dedent(source)))


def _tree(python: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(python)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _rough_definitions(source: str) -> Iterator[tuple[frozenset[str], bool]]:
    for statement in STATEMENT_START.split(source):
        found = LOOKS_BOUND.findall(statement)
        if found and found[0][0]:
            found = found[:1]  # what a function assigns is its own
        names = frozenset(name for pair in found for name in re.findall(r"\w+", "".join(pair)))
        yield names, "..." in statement and bool(LOOKS_UNFINISHED.search(statement))


def _imports_in(tree: ast.Module) -> Iterator[Imported]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = ""
            if isinstance(node, ast.ImportFrom):
                package = "." * node.level + (f"{node.module}." if node.module else "")
            yield from (Imported(package + alias.name, *bound_by(alias)) for alias in node.names)


def _is_placeholder(statement: ast.stmt) -> bool:
    def is_dots(node: ast.AST) -> bool:
        value = getattr(node, "value", None) if isinstance(node, ast.stmt) else None
        return isinstance(value, ast.Constant) and value.value is ...

    for node in ast.walk(statement):
        # A `...` that was left above the student's own lines does nothing.
        if isinstance(node, SCOPES) and is_dots(node.body[-1]):
            if not any(isinstance(inner, ast.Return) for inner in ast.walk(node)):
                return True
        elif is_dots(node) and not isinstance(node, ast.Expr):
            return True
    return False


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
    names.discard("get_ipython")  # how a magic is written in Python
    if isinstance(statement, SCOPES):
        names -= set(_locals(statement))
    if isinstance(statement, ast.FunctionDef):  # as in `def f(x, mean=mean)`
        names |= {node.id for node in ast.walk(statement.args) if isinstance(node, ast.Name)}
    return frozenset(names)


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
