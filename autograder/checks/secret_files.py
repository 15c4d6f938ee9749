"""Which checks can reach the data files in solutions/NAME/, and what may be said when one fails.

The checks' source decides, and not the files that a run opens: data may be read once and kept, or
be read by a library that Python cannot watch.
"""

import ast
import builtins
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import pytest

from autograder.checks import general_hints, plots, samples
from autograder.checks.shown import quoted
from autograder.model.records import STOPPED, UNANSWERED, Failure, FailureKind

NOT_SHOWN = "This check uses hidden data, so no values are shown."
NOT_DATA = ("answers.md", "otter_config.json")
# Each way in which a check can learn where its own folder is.
WAYS_IN = {"hidden_data", "__file__", "__spec__", "fspath", "rootpath", "rootdir", "getfile"}
WAYS_IN |= {"request.path", "node.path", "getfixturevalue"}
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def reaching_hidden_data(items: Iterable[pytest.Function]) -> set[pytest.Function]:
    """Those of these hidden checks that name the data, or anything that may hold a part of it."""
    items = list(items)
    folders = {item.path.parent for item in items}
    files = [path for folder in sorted(folders) for path in _files(folder)]
    data = {path.name for path in files if path.suffix != ".py"}
    if not data:
        return set()
    code = [path for path in files if path.suffix == ".py"]
    code += [path for folder in folders for path in folder.parent.glob("conftest.py")]
    holders = _holders(code, data)
    return {
        item
        for item in items
        if holders.intersection((*item.function.__qualname__.split("."), *item.fixturenames))
        or holders.intersection((item.originalname, "pytestmark", "pytest_generate_tests"))
    }


def without_values(failure: Failure, check_file: Path, raised: Iterable[str]) -> Failure:
    """The failure in words that were all written beforehand. `raised` are the exception's types."""
    written = _literals(check_file.read_bytes())
    general = (general_hints.HINTS, general_hints.ERROR_HINTS, plots.HINTS, samples.HINTS)
    is_general = any(failure.hint in hints.values() for hints in general)
    hint = failure.hint if is_general or failure.hint in written else ""
    mistake = failure.mistake if is_general or failure.mistake in written else ""
    name, exception = quoted(failure.name) if failure.name else "Your answer", ""
    if failure.kind == FailureKind.RAISED:
        # The notebook names its own exceptions, and may name one after the data.
        exception = next((kind for kind in raised if kind in vars(builtins)), "Exception")
        message, mistake = f"{name} raised `{exception}`.", f"raised:{exception}"
    elif failure.kind in (*UNANSWERED, *STOPPED):
        message, mistake = f"{name} {_NO_VALUE[failure.kind]}.", failure.kind.value
    elif failure.kind == FailureKind.FORBIDDEN_CALL:
        message = f"{name} calls `{failure.called}`, which this question does not allow."
        mistake = failure.mistake
    elif failure.message in written:
        message = failure.message
    else:
        message = f"{name} did not give the right result."
    return Failure(
        message if failure.kind in UNANSWERED else f"{message} {NOT_SHOWN}",
        hint,
        mistake,
        staff=failure.staff,
        kind=failure.kind,
        name=failure.name,
        exception=exception,
        called=failure.called,
    )


_NO_VALUE = {
    FailureKind.NOT_DEFINED: "is not defined",
    FailureKind.PLACEHOLDER: "still gives `...`",
    FailureKind.TIMEOUT: "did not finish within the limits",
    FailureKind.CRASHED: "crashed",
    FailureKind.TOO_LARGE: "gives a value that is far too large to check",
}


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        clutter = any(name.startswith((".", "__pycache__")) for name in inner.parts)
        if path.is_file() and not clutter and str(inner) not in (*NOT_DATA, f"{folder.name}.ipynb"):
            yield path


def _holders(code: Iterable[Path], data: set[str]) -> set[str]:
    """The names, in any of these files, that may hold the data or lead to it."""
    statements = [(path.stem, node) for path in code for node in _tree(path.read_bytes()).body]
    variables = {
        each.id
        for _, node in statements
        if not isinstance(node, SCOPES)
        for each in ast.walk(node)
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    }
    flows = [
        (set(_mentioned(node, data)), {module, *_filled(node, variables)})
        for module, node in statements
    ]
    holders = set(WAYS_IN)
    while more := {name for uses, fills in flows if uses & holders for name in fills} - holders:
        holders |= more
    return holders


def _mentioned(statement: ast.stmt, data: set[str]) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name) | ast.arg(arg=name) | ast.alias(name=name):
                yield name
            case ast.Attribute(owner, name):
                yield from (name, f"{getattr(owner, 'id', getattr(owner, 'attr', ''))}.{name}")
            case ast.Constant(str(text)):
                names_data = "solutions" in text or any(name in text for name in data)
                yield "hidden_data" if names_data else text  # which may name a fixture


def _filled(statement: ast.stmt, variables: set[str]) -> Iterator[str]:
    """What the statement defines, and the modules' variables that it may put something in."""
    if isinstance(statement, SCOPES):
        yield statement.name
    for node in ast.walk(statement):
        match node:
            case ast.Global(names):
                yield from names
            case ast.alias(asname=str(name)) | ast.keyword("name", ast.Constant(str(name))):
                yield name
            case ast.FunctionDef(name=name) if not isinstance(statement, SCOPES):
                yield name
            case ast.Name(name, ast.Store()) if not isinstance(statement, SCOPES):
                yield name
            case ast.Attribute(ast.Name(name)) | ast.Subscript(ast.Name(name), ctx=ast.Store()) if (
                name in variables
            ):
                yield name
            case ast.Expr(ast.Call(args=arguments)):
                yield from variables.intersection(getattr(each, "id", "") for each in arguments)


def _tree(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # no check can import it
        return ast.Module([], [])


@lru_cache(maxsize=32)
def _literals(source: bytes) -> frozenset[object]:
    return frozenset(n.value for n in ast.walk(_tree(source)) if isinstance(n, ast.Constant))
