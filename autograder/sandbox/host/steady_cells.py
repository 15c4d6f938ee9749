"""Whether given cells do the same for every notebook, as far as their code shows."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from autograder.notebooks.code import bound_by, libraries_imported, parse

# What leads to the clock, to entropy, to a list of the student's files, or to code unseen.
UNSTEADY_MODULES = "time timeit secrets uuid tempfile subprocess signal sched glob psutil runpy"
UNSTEADY_NAMES = """
    now utcnow today urandom getrandom SystemRandom getpid getppid times
    listdir scandir walk fwalk glob rglob iterdir stat lstat getmtime getatime getctime
    system popen getoutput run_line_magic run_cell_magic exec __import__ import_module
"""
STEADY_MAGICS = ("matplotlib", "config", "precision", "pip", "conda", "load_ext", "autoreload")
INSTALLS = re.compile(r"\s*pip3? install [^;&|>]*")  # it does nothing here
KINDS = "ipynb|png|jpe?g|gif|svg|pdf|html|otter"
# No library looks for such a file by itself, as Python does for a module.
INERT = re.compile(rf"[^./][^/]*\.({KINDS})|__zip_filename__")
NAMES_THE_NOTEBOOK = re.compile(r"""\bNotebook\(\s*["'][^"']*["']""")  # which is never opened
# The end of a text, which may be the end of a name that is put together: f"q{n}.png".
ENDING = re.compile(rf"""(?:%\d*[a-z])?([\w.-]{{0,40}}(?:{KINDS}))["']""")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def steady_count(cells: Sequence[str], data: Mapping[str, bytes]) -> int:
    """How many of the first cells are steady. To define a function that is not, is steady."""
    modules = {name: parse(text) for name, text in modules_used(cells, data).items()}
    trees = [parse(cell) for cell in cells]
    statements = [node for tree in (*trees, *modules.values()) if tree for node in tree.body]
    unsteady, known = set(UNSTEADY_NAMES.split()), 0
    unsteady |= {f"import {module}" for module in UNSTEADY_MODULES.split()}

    def is_steady(tree: ast.Module | None) -> bool:
        return tree is not None and unsteady.isdisjoint(words_of(tree, only_run=True))

    while len(unsteady) > known:
        known = len(unsteady)
        for statement in statements:
            unsteady |= set(_names_leading_to(unsteady, statement))
        for path, tree in modules.items():
            if not is_steady(tree):
                unsteady |= {f"run {part}" for part in _import_names(path)}
    return next((n for n, tree in enumerate(trees) if not is_steady(tree)), len(trees))


def modules_used(cells: Sequence[str], data: Mapping[str, bytes]) -> dict[str, str]:
    """The text of the supplied modules that these cells may import."""
    found: dict[str, str] = {}
    while True:
        imported = libraries_imported([*cells, *found.values()])
        paths = (path for path in data if path.endswith(".py") and path not in found)
        if not (new := [path for path in paths if not imported.isdisjoint(_import_names(path))]):
            return found
        found |= {path: data[path].decode("utf-8-sig", "replace") for path in new}


def are_out_of_sight(own: Collection[str], code: str, data: Collection[str]) -> bool:
    """Whether steady code does the same with these files of the student's as without them."""
    if not own:
        return True
    taken = {PurePosixPath(path).name.casefold() for path in data}
    named = NAMES_THE_NOTEBOOK.sub("", code).casefold()
    endings = tuple(ENDING.findall(named))
    return all(
        INERT.fullmatch(name) and not (name in taken or name in named or name.endswith(endings))
        for name in map(str.casefold, own)
    )


def _import_names(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.removesuffix(".py")).parts


def _names_leading_to(unsteady: set[str], statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            if not unsteady.isdisjoint(words_of(node, only_run=False)):
                yield node.name
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = getattr(node, "module", None) or alias.name
                if alias.name in unsteady or f"import {module}" in unsteady:
                    yield from (f"run {module}",) if alias.name == "*" else bound_by(alias)


def words_of(tree: ast.AST, *, only_run: bool) -> Iterator[str]:
    """The names that it uses. With `only_run`, none from the bodies of its functions."""
    nodes = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.FunctionDef() | ast.AsyncFunctionDef() if only_run:
                nodes += (node.args, *node.decorator_list)
                continue
            case ast.Call(ast.Attribute(attr=call), [ast.Constant(str(text)), *_]) if (
                call == "run_line_magic" and text in STEADY_MAGICS
            ) or (call == "system" and INSTALLS.fullmatch(text)):
                continue
            case ast.Call(function, [] | [ast.Constant(None)], []):
                if getattr(function, "attr", getattr(function, "id", "")) in ("seed", "Random"):
                    yield "urandom"
            case ast.Name(name) | ast.Attribute(attr=name) | ast.Constant("now" | "today" as name):
                yield name
            case ast.ImportFrom(str(module)) | ast.alias(module):
                yield from (f"run {part}" for part in module.split("."))
        nodes.extend(ast.iter_child_nodes(node))
