"""The master notebook, in Otter Assign's format, as questions and the code that solves them."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import yaml

from autograder.formats.config import check_keys
from autograder.grading.answer_key import Step
from autograder.model.errors import Problem
from autograder.model.records import Cell, Question, Record, RubricItem
from autograder.notebooks.reader import read_notebook

BOUNDARY = re.compile(r"#\s*(BEGIN|END)\s+(QUESTION|SOLUTION|PROMPT)\s*$", re.IGNORECASE)
INCLUDE = re.compile(r"#\s*INCLUDE\s+(\S+)\s*$")
ASSIGNMENT_CONFIG = re.compile(r"#\s*ASSIGNMENT CONFIG\s*$", re.IGNORECASE)
HEADING = re.compile(r"^#{1,6}\s+(.+?)\s*$", re.MULTILINE)
UNQUOTED_TEXT = re.compile(r"""\btext: +[^\s"']""")
QUOTE_IT = 'Rubric text with a comma or a colon needs quotes: {text: "Says why, in words", ...}.'


class PlacedCell(NamedTuple):
    path: Path
    number: int
    cell: Cell

    @property
    def first_line(self) -> str:
        return self.cell.source.strip().partition("\n")[0] if self.cell.kind == "raw" else ""

    def problem(self, text: object) -> Problem:
        return Problem(f"{self.path}, cell {self.number}: {text}")


class Master(Record, frozen=True):
    title: str
    questions: tuple[Question, ...]
    steps: tuple[Step, ...]
    parts: tuple[str, ...]  # the assignments that it draws on, itself included
    given_text: tuple[str, ...]  # the Markdown that students are given
    given_code: tuple[str, ...] = ()  # and the code cells, those of prompts too


class QuestionConfig(Record, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
    points: Annotated[float, msgspec.Meta(ge=0)]
    defines: tuple[str, ...] = ()
    manual: bool = False
    rubric: tuple[RubricItem, ...] = ()


def master_path(root: Path, name: str) -> Path:
    return root / "solutions" / name / f"{name}.ipynb"


def master_cells(root: Path, name: str, within: tuple[str, ...] = ()) -> Iterator[PlacedCell]:
    """The master's cells, with each `# INCLUDE name` replaced by the cells of that master."""
    path = master_path(root, name)
    for number, cell in enumerate(read_notebook(path.read_bytes(), str(path)).cells, start=1):
        placed = PlacedCell(path, number, cell)
        if not (include := INCLUDE.match(placed.first_line)):
            yield placed
        elif include[1] in (name, *within):
            raise placed.problem(f"'{include[1]}' includes itself.")
        elif not master_path(root, include[1]).exists():
            raise placed.problem(f"there is no assignment '{include[1]}' to include.")
        else:
            yield from master_cells(root, include[1], (name, *within))


def read_master(root: Path, name: str) -> Master:
    cells = list(master_cells(root, name))
    questions: dict[str, Question] = {}
    steps: list[Step] = []
    given_text: list[str] = []
    given_code: list[str] = []
    for opening, body in _questions(cells):
        question = _question(opening, body) if opening else None
        if question and opening:
            if question.id in questions:
                raise opening.problem(f"there is already a question '{question.id}'. Rename one.")
            questions[question.id] = question
        for (path, number, cell), block in body:
            if cell.kind == "code" and block != "SOLUTION":
                given_code.append(cell.source)
            if cell.kind == "code" and block != "PROMPT":
                place = f"{path.relative_to(root)}, cell {number}"
                steps.append(Step(cell.source, place, question.id if question else "", bool(block)))
            elif cell.kind == "markdown" and block != "SOLUTION":
                given_text.append(cell.source)
    if not questions:
        raise Problem(f"{master_path(root, name)} has no raw cell `# BEGIN QUESTION`.")
    return Master(
        _heading(given_text) or name,
        tuple(questions.values()),
        tuple(steps),
        tuple(dict.fromkeys([name, *(placed.path.stem for placed in cells)])),
        tuple(given_text),
        tuple(given_code),
    )


Body = list[tuple[PlacedCell, str]]  # each cell, with the SOLUTION or PROMPT block that it is in


def _questions(cells: list[PlacedCell]) -> Iterator[tuple[PlacedCell | None, Body]]:
    """Runs of cells, each with the cell that opens its question, if it is one."""
    open_blocks: dict[str, PlacedCell] = {}
    body: Body = []
    for placed in cells:
        _check_is_raw(placed)
        marker = placed.first_line
        if not (boundary := BOUNDARY.match(marker)):
            if marker.startswith("#") and not ASSIGNMENT_CONFIG.match(marker):
                raise placed.problem(
                    f"`{marker}` is not a known marker. Use BEGIN or END with QUESTION, SOLUTION "
                    "or PROMPT, or INCLUDE. Checks go in test_*.py files."
                )
            body.append((placed, next((b for b in open_blocks if b != "QUESTION"), "")))
            continue
        begins, block = boundary[1].upper() == "BEGIN", boundary[2].upper()
        inside = [] if block == "QUESTION" else ["QUESTION"]
        if list(open_blocks) != (inside if begins else [*inside, block]):
            innermost = next(reversed(open_blocks), "")
            state = f"the open block is {innermost}" if innermost else "no QUESTION is open"
            raise placed.problem(f"`{marker}` does not fit here, as {state}.")
        if block == "QUESTION":
            yield open_blocks.get(block), body
            body = []
        if begins:
            open_blocks[block] = placed
        else:
            del open_blocks[block]
    if open_blocks:
        block, placed = open_blocks.popitem()
        raise placed.problem(f"this block is never closed. Add a raw cell `# END {block}`.")
    yield None, body


def _check_is_raw(placed: PlacedCell) -> None:
    first, _, rest = placed.cell.source.strip().partition("\n")
    marker = (first.isupper() and BOUNDARY.match(first)) or INCLUDE.match(first)
    # Code may open with a solution marker of its own.
    is_inner = placed.cell.kind == "code" and rest and "QUESTION" not in first
    if marker and placed.cell.kind != "raw" and not is_inner:
        kind = "Markdown" if placed.cell.kind == "markdown" else "code"
        raise placed.problem(
            f"`{first.strip()}` is in a {kind} cell, but must be in a raw cell. "
            "Change the cell's type to Raw."
        )


def _question(opening: PlacedCell, body: Body) -> Question:
    try:
        written = msgspec.convert(yaml.safe_load(opening.cell.source) or {}, dict[str, object])
        check_keys(written, QuestionConfig.__struct_fields__)
        config = msgspec.convert(written, QuestionConfig)
    except (yaml.YAMLError, msgspec.ValidationError, Problem) as error:
        cut_short = isinstance(error, yaml.YAMLError) or "$.rubric" in str(error)
        if cut_short and UNQUOTED_TEXT.search(opening.cell.source):
            raise opening.problem(f"{error}\n{QUOTE_IT}") from error
        raise opening.problem(error) from error
    prompt = [p.cell.source for p, block in body if p.cell.kind == "markdown" and not block]
    solution = [placed.cell.source for placed, block in body if block == "SOLUTION"]
    in_rubric = math.fsum(item.points for item in config.rubric if item.points > 0)
    if not solution:
        raise opening.problem("the question has no raw cell `# BEGIN SOLUTION`.")
    if config.manual and not _heading(prompt):
        raise opening.problem("a written answer is found by its heading. Add `### Its title`.")
    if not config.manual and not config.defines:
        raise opening.problem("say what the student defines, as in `defines: [answer]`.")
    if config.rubric and not math.isclose(in_rubric, config.points):
        raise opening.problem(f"the rubric adds up to {in_rubric:g}, not {config.points:g} points.")
    return Question(
        config.name,
        _heading(prompt) or config.name,
        config.points,
        config.manual,
        "\n\n".join(prompt),
        config.defines,
        "\n\n".join(solution),
        config.rubric,
    )


def _heading(texts: list[str]) -> str:
    found = HEADING.search("\n".join(texts))
    return found[1] if found else ""
