"""Tells an Otter Assign master from ours and from other notebooks, without importing otter."""

import re
from contextlib import suppress
from pathlib import Path

import yaml

from autograder.formats.native.course import HIDDEN
from autograder.formats.native.master import read_master
from autograder.model.errors import Problem
from autograder.model.records import Cell
from autograder.notebooks.reader import read_notebook

ANY_QUESTION = re.compile(rb'(?:#\s*|"|\\n|^)BEGIN\s+QUESTION', re.IGNORECASE | re.MULTILINE)
FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)
QUESTION = re.compile(r"#\s*BEGIN\s+QUESTION", re.IGNORECASE)
TESTS = re.compile(r"#\s*(BEGIN|END)\s+TESTS", re.IGNORECASE)
CONFIG = re.compile(r"#\s+ASSIGNMENT\s+CONFIG", re.IGNORECASE)
FIRST_FORMAT = re.compile(r"^```\s*BEGIN QUESTION\s*^name:", re.MULTILINE)
OUR_KEYS = re.compile(r"^(defines|rubric):|^#\s*INCLUDE\b", re.MULTILINE)
IN_R = (".rmd", ".qmd")


def claims(root: Path, name: str) -> bool:
    folder = root / HIDDEN / name
    own = folder / f"{name}.ipynb"
    if not own.exists():
        return bool(masters_in(folder) or _in_r(folder))
    if own not in (masters := masters_in(folder)):
        # A copy for students may have the folder's name. A damaged master is reported as ours.
        return bool(masters and _cells(own))
    cells = _cells(own)
    raw = [cell.source.strip() for cell in cells if cell.kind == "raw"]
    if any(map(TESTS.match, raw)) or (cells and not any(map(QUESTION.match, raw))):
        return any(map(TESTS.match, raw)) or any(map(_is_fenced, cells))
    if any(_lists_files_in(folder, text) for text in raw if CONFIG.match(text)):
        return True
    # What is left may have manual questions alone, and is ours if it can be read as ours.
    questions = [text for text in raw if QUESTION.match(text)]
    unpriced = all("manual:" in text and "points:" not in text for text in questions)
    if not cells or any(map(OUR_KEYS.search, raw)) or not (unpriced or any(map(CONFIG.match, raw))):
        return False
    try:
        read_master(root, name)
    except Problem:
        return True
    return False


def the_master(folder: Path) -> Path:
    masters = masters_in(folder)
    if (own := folder / f"{folder.name}.ipynb") in masters:
        return own
    if not masters:
        raise refusal_of_r(next(iter(_in_r(folder)), folder))
    if len(masters) > 1:
        raise Problem(
            f"{folder} holds several masters: {', '.join(path.name for path in masters)}. "
            f"Rename the one to use {own.name}, or give each a folder of its own."
        )
    return masters[0]


def masters_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("[!.]*.ipynb")) if is_master(path)]


def is_master(path: Path) -> bool:
    """A damaged notebook that speaks of questions counts, so that its damage is reported."""
    try:
        if not ANY_QUESTION.search(path.read_bytes()):
            return False
    except OSError:
        return False
    cells = _cells(path)
    return not cells or any(
        _is_fenced(cell) or (QUESTION.match(cell.source.strip()) and cell.kind == "raw")
        for cell in cells
    )


def refusal_of_r(path: Path) -> Problem:
    return Problem(f"{path} is an R assignment. Only Python is graded here: use otter for it.")


def _is_fenced(cell: Cell) -> bool:
    fenced = FENCED.findall(cell.source)
    return any(map(QUESTION.match, fenced)) or bool(FIRST_FORMAT.search(cell.source))


def _cells(path: Path) -> tuple[Cell, ...]:
    with suppress(Problem, OSError):
        return read_notebook(path.read_bytes(), str(path)).cells
    return ()


def _in_r(folder: Path) -> list[Path]:
    documents = (path for path in sorted(folder.glob("*.*")) if path.suffix.lower() in IN_R)
    return [path for path in documents if path.is_file() and ANY_QUESTION.search(path.read_bytes())]


def _lists_files_in(folder: Path, config: str) -> bool:
    """Our own masters keep their data in assignments/."""
    with suppress(yaml.YAMLError, LookupError, TypeError, OSError):
        return any((folder / file).exists() for file in yaml.safe_load(config)["files"])
    return False
