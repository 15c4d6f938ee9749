"""One source notebook: what each cell is for, and what students are given in its place."""

import json
import math
import re
from difflib import get_close_matches
from enum import StrEnum
from hashlib import md5
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from autograder.formats.nbgrader.settings import Settings
from autograder.model.errors import Problem
from autograder.model.records import Cell, Notebook, Record
from autograder.notebooks.reader import read_notebook

AUTOTEST = re.compile(r"^\s*#+\s*(HASHED\s+)?AUTOTEST\b", re.MULTILINE)
SCHEMA_VERSION = 3

Json = dict[str, Any]


class Role(StrEnum):
    PLAIN = "plain"
    LOCKED = "locked"
    TEST = "test"
    ANSWER = "answer"  # which the tests below it score
    MANUAL = "manual"  # an answer that staff mark
    TASK = "task"  # a prompt with points, which is answered in other cells


ANSWERS = (Role.ANSWER, Role.MANUAL)
FIXED = (Role.LOCKED, Role.TEST, Role.TASK)  # these always come from the source
GRADED = (Role.TEST, Role.MANUAL, Role.TASK)


class SourceCell(Record, frozen=True):
    given: Cell  # as in the handout
    whole: str  # with its solution, hidden tests and mark scheme
    role: Role = Role.PLAIN
    points: float = 0
    scheme: str = ""
    hidden_from: int = 0  # the first line of `whole` that students are not given, if any

    @property
    def id(self) -> str:
        return self.given.grade_id


class Source(Record, frozen=True):
    name: str  # of the file
    cells: tuple[SourceCell, ...]
    handout: bytes

    @property
    def is_graded(self) -> bool:
        return any(cell.role in GRADED for cell in self.cells)

    @property
    def blank(self) -> Notebook:
        return Notebook(tuple(cell.given for cell in self.cells))

    @property
    def given_cells(self) -> tuple[SourceCell, ...]:
        """Without solutions, hidden tests or mark schemes."""
        return tuple(SourceCell(c.given, c.given.source, c.role, c.points) for c in self.cells)

    @property
    def solved(self) -> Notebook:
        return Notebook(tuple(replace(cell.given, source=cell.whole) for cell in self.cells))


class _Mistake(Exception):
    """The text follows the cell's number, and ends with the fix."""


class _Cut(NamedTuple):
    left: str
    taken: str
    found: bool


def read_source(
    path: Path, settings: Settings, header: Path | None = None, footer: Path | None = None
) -> Source:
    cells: list[SourceCell] = []
    written: list[Json] = []
    files = {each: _read(each) for each in (header, path, footer) if each}
    for part in filter(None, (header, path, footer)):
        notebook, raw = files[part]
        for number, (cell, fields) in enumerate(zip(notebook.cells, raw["cells"], strict=True), 1):
            try:
                cells.append(_cell(cell, _marks(fields), settings))
                if cells[-1].id and any(cells[-1].id == other.id for other in cells[:-1]):
                    raise _Mistake(f"has the id '{cell.grade_id}' of a cell above. Change one.")
            except _Mistake as mistake:
                raise Problem(f"{part}: cell {number} {mistake}") from None
            written.append(_handed_out(cells[-1], fields, settings))
    return Source(path.name, tuple(cells), _handout(files[path][1], written))


def _read(path: Path) -> tuple[Notebook, Json]:
    content = path.read_bytes()
    notebook = read_notebook(content, str(path))
    raw = json.loads(content, strict=False)
    if raw.get("cells") is None:
        raise Problem(f"{path} is in nbformat 3. Open it in Jupyter, and save it.")
    raw["metadata"] = _object(raw.get("metadata"))
    language = str(_object(raw["metadata"].get("kernelspec")).get("language") or "python")
    if not language.lower().startswith("python"):
        raise Problem(
            f"{path} has a kernel for {language}. Only Python is graded here: use nbgrader for it."
        )
    return notebook, raw


def _marks(fields: Json) -> Json:
    return _object(_object(fields.get("metadata")).get("nbgrader"))


def _object(value: object) -> Json:
    return dict(value) if isinstance(value, dict) else {}


def _role(marks: Json) -> Role:
    if marks.get("task"):
        return Role.TASK
    if marks.get("solution"):
        return Role.MANUAL if marks.get("grade") else Role.ANSWER
    if marks.get("grade"):
        return Role.TEST
    return Role.LOCKED if marks.get("locked") else Role.PLAIN


def _cell(cell: Cell, marks: Json, settings: Settings) -> SourceCell:
    role = _role(marks)
    if role != Role.PLAIN and not cell.grade_id:
        raise _Mistake("has no id. Give it one in nbgrader's toolbar (`grade_id` in its metadata).")
    if role == Role.TEST and cell.kind != "code":
        raise _Mistake("has points, but is not code. Make it a manually graded answer or task.")
    if role == Role.TEST and AUTOTEST.search(cell.source):
        raise _Mistake(
            "uses AUTOTEST. Run `nbgrader generate_assignment --source_with_tests`, and copy the "
            "folder that it writes under source_with_tests/."
        )
    given = _given(cell, role, settings)
    pictures = tuple(each for each in cell.attachments if _shows(given, each[0]))
    lines = enumerate(zip_longest(cell.source.split("\n"), given.split("\n")), 1)
    return SourceCell(
        Cell(cell.kind, given, attachments=pictures, grade_id=cell.grade_id * (role != Role.PLAIN)),
        cell.source,
        role,
        _points(marks) if role in GRADED else 0,
        _cut(cell.source, settings.begin_scheme, settings.end_scheme).taken,
        next((number for number, (ours, theirs) in lines if ours != theirs), 0),
    )


def _given(cell: Cell, role: Role, settings: Settings) -> str:
    stub = settings.code_stub if cell.kind == "code" else settings.text_stub
    if role in ANSWERS and settings.begin_solution not in cell.source:
        return stub
    markers = settings.begin_solution, settings.end_solution
    text = _respelt(cell.source, markers) if role in ANSWERS else cell.source
    solution = _cut(text, *markers, stub)
    if solution.found and role not in ANSWERS and settings.solutions_in_answers_only:
        raise _Mistake("holds a solution, but is no answer cell. Make it one in the toolbar.")
    markers = settings.begin_hidden, settings.end_hidden
    text = _respelt(solution.left, markers) if role == Role.TEST else solution.left
    hidden = _cut(text, *markers)
    if hidden.found and role not in GRADED and settings.hidden_in_tests_only:
        raise _Mistake("holds hidden tests, but is no test cell. Make it one in the toolbar.")
    return _cut(hidden.left, settings.begin_scheme, settings.end_scheme).left


def _respelt(text: str, markers: tuple[str, str]) -> str:
    """nbgrader overlooks a comment such as `### BEGIN HIDDEN TEST`, and hands out what follows."""

    def meant(comment: re.Match[str]) -> str:
        if any(marker in comment[0] for marker in markers):
            return comment[0]
        written = re.findall(r"[^\W_]+", comment[0].upper())
        for marker in markers:
            right = re.findall(r"[^\W_]+", marker.upper())
            is_shaped_alike = len(written) == len(right) > 1 and written[0] == right[0]
            if is_shaped_alike and get_close_matches("".join(written), ["".join(right)], 1, 0.85):
                return comment[1] + marker
        return comment[0]

    return re.sub(r"(?m)^([ \t]*)#.*$", meant, text)


def _points(marks: Json) -> float:
    """The first schema kept them as text, and let them be left out."""
    try:
        points = float(marks.get("points") or 0)
    except (TypeError, ValueError):
        points = math.nan
    if not 0 <= points < math.inf:
        raise _Mistake(f"is worth {marks['points']!r} points. Give it a number from 0 up.")
    return points


def _cut(text: str, begin: str, end: str, stub: str | None = None) -> _Cut:
    """Takes out each region, and leaves the stub in its place."""
    left: list[str] = []
    taken: list[str] = []
    found = inside = False
    for number, line in enumerate(text.split("\n"), 1):
        if begin in line:
            if inside:
                raise _Mistake(f"has a second '{begin}' on line {number}. Put '{end}' above it.")
            found = inside = True
            indent = line[: len(line) - len(line.lstrip())]
            left += [] if stub is None else [indent + each for each in stub.split("\n")]
        elif end in line:
            if not found:  # what it ends would reach the students
                raise _Mistake(f"has '{end}' on line {number} with no '{begin}' above. Add that.")
            inside = False
        else:
            (taken if inside else left).append(line)
    if inside:
        raise _Mistake(f"has '{begin}' with no '{end}' below it. Add that.")
    return _Cut("\n".join(left), "\n".join(taken), found)


def _shows(text: str, attachment: str) -> bool:
    return f"attachment:{unquote(attachment)}" in unquote(text)


def _handed_out(cell: SourceCell, fields: Json, settings: Settings) -> Json:
    """The cell as `nbgrader generate_assignment` writes it, less a solution's pictures."""
    text = cell.given.source
    metadata = _object(fields.get("metadata"))
    written = fields | {"source": text.splitlines(keepends=True), "metadata": metadata}
    if cell.given.kind == "code":
        written |= {"outputs": [], "execution_count": None}
        for key in ("collapsed", "scrolled"):
            metadata.pop(key, None)
    if isinstance(pictures := fields.get("attachments"), dict):
        written["attachments"] = {
            name: each for name, each in pictures.items() if _shows(text, name)
        }
    if cell.role != Role.PLAIN or settings.lock_all:
        metadata |= {"deletable": False} | ({} if cell.role in ANSWERS else {"editable": False})
    if cell.role == Role.PLAIN:
        metadata.pop("nbgrader", None)
        if (marks := _marks(fields)).get("schema_version"):
            metadata["nbgrader"] = marks | {"schema_version": SCHEMA_VERSION}
        return written
    grade, solution = cell.role in (Role.TEST, Role.MANUAL), cell.role in ANSWERS
    summed = (text, cell.given.kind, grade, solution, not solution, cell.id, *[cell.points] * grade)
    metadata["nbgrader"] = (
        {"grade": grade, "solution": solution, "locked": False}
        | _marks(fields)
        | ({"points": cell.points} if cell.role in GRADED else {})
        | {
            "schema_version": SCHEMA_VERSION,
            "cell_type": cell.given.kind,
            "checksum": md5("".join(map(str, summed)).encode(), usedforsecurity=False).hexdigest(),
        }
    )
    return written


def _handout(raw: Json, cells: list[Json]) -> bytes:
    # A widget's saved state is an output of the solution.
    metadata = {
        k: v for k, v in raw.get("metadata", {}).items() if k not in ("celltoolbar", "widgets")
    }
    # A header may have been saved in another version of the format, with or without ids.
    ids: set[str] = set()
    for number, cell in enumerate(cells):
        own = cell.pop("id", None)
        if raw.get("nbformat_minor", 0) >= 5:
            cell["id"] = own if own and own not in ids else f"given-{number}"
            ids.add(cell["id"])
    whole = raw | {"cells": cells, "metadata": metadata}
    return f"{json.dumps(whole, indent=1, sort_keys=True, ensure_ascii=False)}\n".encode(
        errors="replace"
    )
