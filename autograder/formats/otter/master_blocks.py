"""An Otter Assign master's cells, sorted into questions and blocks, each knowing its place."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat
import yaml

from autograder.formats.native.master import INCLUDE, PlacedCell
from autograder.formats.otter import private_api
from autograder.formats.otter.find_master import FIRST_FORMAT, refusal_of_r
from autograder.model.errors import Problem
from autograder.model.records import Cell
from autograder.notebooks.reader import read_notebook

BLOCKS = ("QUESTION", "PROMPT", "SOLUTION", "TESTS")
MARKERS = (*(f"# {w} {b}" for w in ("BEGIN", "END") for b in BLOCKS), "# ASSIGNMENT CONFIG")
LIKE_A_MARKER = re.compile(r"#+\s*(BEGIN|END|ASSIGNMENT)[ _-]*[A-Z]{4}", re.IGNORECASE)
OUR_KEYS = ("defines", "rubric", "extra_credit", "follow_through")


@dataclass
class MasterCell:
    placed: PlacedCell
    node: Any  # as nbformat has it
    marker: str = ""
    block: str = ""  # PROMPT, SOLUTION or TESTS, also for the two cells that bound one

    @property
    def source(self) -> str:
        return str(self.node.source)

    def is_a(self, kind: str) -> bool:
        return not self.marker and self.node.cell_type == kind


@dataclass
class Section:
    """A question with its two bounding cells, or the cells between two questions."""

    cells: list[MasterCell] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)  # empty outside a question

    def inside(self, block: str, kind: str) -> list[MasterCell]:
        return [cell for cell in self.cells if cell.block == block and cell.is_a(kind)]

    @property
    def uses_pytest(self) -> bool:
        return "defines" in self.config and not self.config.get("manual")


def open_master(path: Path) -> Any:
    content = path.read_bytes()
    with_any_language: Any = nbformat.reads
    try:
        notebook = with_any_language(content.decode("utf-8-sig"), as_version=4)
    except Exception as error:
        read_notebook(content, str(path))  # which says more of most damage
        raise Problem(f"{path} cannot be read: {error}. Save it again from Jupyter.") from error
    language = notebook.metadata.get("kernelspec", {}).get("language", "")
    if str(language).lower() == "r":
        raise refusal_of_r(path)
    read_notebook(content, str(path))
    return notebook


def sections(path: Path, notebook: Any) -> list[Section]:
    found, opened = [Section()], dict[str, MasterCell]()
    for cell in _cells(path, notebook):
        word, _, block = cell.marker.partition(" ")
        if word in ("BEGIN", "END"):
            _check_fits(cell, list(opened))
        if word == "BEGIN":
            opened[block] = cell
        if cell.marker == "BEGIN QUESTION":
            found.append(Section(config=_question_config(cell)))
        cell.block = next((each for each in opened if each != "QUESTION"), "")
        found[-1].cells.append(cell)
        if word == "END":
            del opened[block]
        if cell.marker == "END QUESTION":
            found.append(Section())
    for block, cell in reversed(opened.items()):
        raise cell.placed.problem(f"this block is never closed. Add a raw cell `# END {block}`.")
    return found


def settings_in(text: str, known: Collection[str]) -> dict[str, Any]:
    """Otter passes over a key that it does not know, and so do we, unless it is nearly one."""
    try:
        written = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise Problem(f"this is not YAML. Write each line as `key: value`. {error}") from error
    if not isinstance(written, dict):
        raise Problem("write each line as `key: value`, with a space after the colon.")
    for key in written:
        if key not in known and (close := get_close_matches(str(key), known, 1, 0.85)):
            raise Problem(f"'{key}' is not known. Did you mean '{close[0]}'?")
    return written


def _cells(path: Path, notebook: Any) -> Iterator[MasterCell]:
    for number, whole in enumerate(notebook.cells, start=1):
        try:
            nodes = private_api.unfenced(whole)
        except Exception as error:
            raise Problem(f"{path}, cell {number}: close its ```otter block with ```.") from error
        for node in nodes:
            placed = PlacedCell(path, number, Cell(node.cell_type, node.source))
            if not (marker := private_api.marker_of(node)):
                _check_is_no_marker(placed)
            yield MasterCell(placed, node, marker)


def _check_is_no_marker(placed: PlacedCell) -> None:
    """Otter would hand out such a cell, and all that it was meant to hide."""
    kind, source = placed.cell.kind, placed.cell.source
    first, _, rest = source.strip().partition("\n")
    if kind == "markdown" and FIRST_FORMAT.search(source):
        raise placed.problem(
            "this is the format of Otter Assign before version 4. Put the question between the "
            "raw cells `# BEGIN QUESTION` and `# END QUESTION`, with its settings in the first."
        )
    if INCLUDE.match(placed.first_line):
        raise placed.problem("a master with otter's tests includes no other. Paste its cells here.")
    if not LIKE_A_MARKER.match(first := first.strip()):
        return
    meant = get_close_matches(first.upper(), MARKERS, 1, 0)[0]
    if kind == "raw":
        raise placed.problem(f"Otter does not know this marker. Start the cell with `{meant}`.")
    is_inner = kind == "code" and (rest or "IGNORE" in first) and meant.endswith(BLOCKS[1:3])
    if first in MARKERS and not is_inner:
        raise placed.problem(f"`{first}` must be in a raw cell. Change the cell's type to Raw.")


def _check_fits(cell: MasterCell, opened: list[str]) -> None:
    word, _, block = cell.marker.partition(" ")
    outer = [] if block == "QUESTION" else ["QUESTION"]
    if opened == (outer if word == "BEGIN" else [*outer, block]):
        return
    if word == "END" and block not in opened:
        fix = f"Add a raw cell `# BEGIN {block}` above it, or delete it."
    elif opened:
        fix = f"Add a raw cell `# END {opened[-1]}` above it."
    else:
        fix = "Move it between `# BEGIN QUESTION` and `# END QUESTION`."
    raise cell.placed.problem(f"`# {cell.marker}` does not fit here. {fix}")


def _question_config(cell: MasterCell) -> dict[str, Any]:
    try:
        config = settings_in(cell.source, [*private_api.question_keys(), *OUR_KEYS])
    except Problem as problem:
        raise cell.placed.problem(problem) from problem
    name = config.get("name")
    if not isinstance(name, str) or not re.fullmatch(r'[^/\\"\n]{1,100}', name):
        raise cell.placed.problem(
            "the question needs a name that is text and can be a file's, as in `name: q1`."
        )
    return config
