"""The files and libraries that a notebook names, and the code in those files in turn."""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder.model.records import Notebook
from autograder.notebooks.code import imports, parse
from autograder.notebooks.reader import Unreadable, read_notebook

STOOD_IN_FOR = ("autograder", "otter", "google.colab", "__main__")
PICTURE = re.compile(
    r"""\]\(<([^>\n]+)>|!\[[^\]]*\]\(\s*([^)"\n]*[^)"\s])"""
    r"""|\bsrc *= *["']([^"'\n]+)|^\[.+?\]: *(\S+)""",
    re.MULTILINE,
)
WORD = re.compile(r""""([^"]+)"|'([^']+)'|(\S+)""")


class Needs(NamedTuple):
    files: set[Path]
    libraries: set[str]  # the modules that it imports from elsewhere


def needs_of(notebook: Notebook, home: Path, named: Iterable[Path]) -> Needs:
    """`named` are files that go with the notebook in any case."""
    files, words, modules = set(named), set[str](), set[str]()
    read: set[Path] = set()
    sources = _code(notebook)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.kind == "markdown")
    for link in PICTURE.findall(prose):
        files.update(path for path in _matches(home, unquote("".join(link))) if path.is_file())
    while True:
        for path in files - read:
            sources += _sources_in(path)
        read |= files
        if not sources:
            break
        words.update(word for tree in filter(None, map(parse, sources)) for word in _words(tree))
        modules.update(each.module for source in sources for each in imports(source))
        sources = []
        # The code may change into any folder that it names, or import from it.
        folders = {home, *(p for word in words for p in _matches(home, word) if p.is_dir())}
        folders |= {path.parent for path in files if path.suffix == ".py"}
        wanted = [*words, *(name for module in modules for name in _module_files(module))]
        for path in (p for folder in folders for word in wanted for p in _matches(folder, word)):
            files.update(files_in(path))
    own = {part for path in files for part in path.relative_to(home).with_suffix("").parts}
    foreign = (name for name in modules if not f"{name}.".startswith(_dotted(STOOD_IN_FOR)))
    tops = {name.partition(".")[0] for name in foreign if name != "google"}
    return Needs(files, tops - own - sys.stdlib_module_names)


def files_in(path: Path) -> Iterator[Path]:
    """The file, or those in the folder, without caches and virtual environments."""
    if path.is_file():
        yield path
    for folder, inner, names in os.walk(path):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in inner
        inner[:] = [n for n in inner if not (is_environment or n.startswith((".", "__pycache__")))]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (each for each in paths if each.is_file() and not is_environment)


def not_promised(modules: Iterable[str], libraries: Iterable[str]) -> list[str]:
    """The modules that come neither with these libraries nor with those that they require."""
    promised: set[str] = set()
    waiting = list(libraries)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in promised:
            promised.add(name)
            with suppress(metadata.PackageNotFoundError, ValueError):
                required = map(Requirement, metadata.requires(name) or ())
                waiting += [r.name for r in required if not r.marker or r.marker.evaluate()]
    providers = {"sklearn": ["scikit-learn"], **metadata.packages_distributions()}
    return sorted(
        module
        for module in modules
        if not promised.intersection(map(canonicalize_name, providers.get(module, [module])))
    )


def _dotted(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{name}." for name in names)


def _code(notebook: Notebook) -> list[str]:
    return [cell.source for cell in notebook.cells if cell.kind == "code" and not cell.ignored]


def _sources_in(path: Path) -> list[str]:
    if path.suffix in (".py", ".ipynb"):
        with suppress(Unreadable):
            return _code(read_notebook(path.read_bytes(), path.name))
    return []


def _words(tree: ast.AST) -> Iterator[str]:
    """Each string that may be a path, with `*` for the fields of an f-string."""
    match tree:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="grader"))) | ast.Expr(ast.Constant()):
            return
        case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")))):
            texts = [str(each.value) for each in tree.args if isinstance(each, ast.Constant)]
            words = ["".join(found) for text in texts[:2] for found in WORD.findall(text)]
            yield from words
            if texts[:1] == ["run"]:
                yield from (f"{word}.py" for word in words[1:])
        case ast.JoinedStr(values=parts):
            yield "".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in parts)
        case ast.Constant(value=str(text)):
            yield re.sub(r"\{[^{}]*\}|%\d*[ds]", "*", text)
            yield text
    for child in ast.iter_child_nodes(tree):
        yield from _words(child)


def _module_files(module: str) -> Iterator[str]:
    parts = module.removesuffix(".*").split(".")
    for count in range(1, len(parts) + 1) if parts[0] != "autograder" else ():
        stem = "/".join(parts[:count])
        yield from (f"{stem}.py", f"{stem}/__init__.py")


def _matches(folder: Path, word: str) -> list[Path]:
    """What the word names inside the folder. A pattern needs some letters of its own."""
    name = os.path.normpath(word.replace("\\", "/"))
    inside = not (Path(name).anchor or name.startswith((".", "autograder")))
    with suppress(OSError, ValueError):
        if inside and re.search(r"\w", name):
            if (folder / name).exists():
                return [folder / name]
            if "*" in name and Path(name).suffix.strip(".*"):
                return list(folder.glob(re.sub(r"\*+", "*", name)))
    return []
