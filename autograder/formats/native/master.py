"""The master notebook, in Otter Assign's format, as questions and the code that solves them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from autograder.formats.native.multiple_choice import ChoiceChecks, choice_checks
from autograder.formats.native.question_config import QuestionConfig, read_question_config
from autograder.grading.answer_key import Step
from autograder.model.errors import Problem
from autograder.model.records import Cell, Question, Record
from autograder.notebooks.reader import read_notebook

BOUNDARY = re.compile(r"#\s*(BEGIN|END)\s+(QUESTION|SOLUTION|PROMPT)\s*$", re.IGNORECASE)
INCLUDE = re.compile(r"#\s*INCLUDE\s+(\S+)\s*$")
ASSIGNMENT_CONFIG = re.compile(r"#\s*ASSIGNMENT CONFIG\s*$", re.IGNORECASE)
HEADING = re.compile(r"^#{1,6}\s+(.+?)\s*$", re.MULTILINE)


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

    @property
    def given_steps(self) -> list[str]:
        """The code cells that students are given to run, and not to fill in."""
        return [step.source for step in self.steps if not step.is_answer]

    choices: tuple[ChoiceChecks, ...] = ()
    added_headings: dict[str, str] = msgspec.field(default_factory=dict)  # by question


def master_path(root: Path, name: str) -> Path:
    return root / "solutions" / name / f"{name}.ipynb"


def master_cells(root: Path, name: str, within: tuple[str, ...] = ()) -> Iterator[PlacedCell]:
    """The master's cells, with each `# INCLUDE name` replaced by the cells of that master."""
    path = master_path(root, name)
    said: set[str] = set()
    for number, cell in enumerate(read_notebook(path.read_bytes(), str(path)).cells, start=1):
        placed = PlacedCell(path, number, cell)
        if not (include := INCLUDE.match(placed.first_line)):
            yield placed
            said.update(cell.source.split("\n\n") if cell.kind == "markdown" else ())
        elif include[1] in (name, *within):
            raise placed.problem(f"'{include[1]}' includes itself.")
        elif not master_path(root, include[1]).exists():
            raise placed.problem(f"there is no assignment '{include[1]}' to include.")
        else:
            for each in master_cells(root, include[1], (name, *within)):
                yield _without_repeats(each, said)


def _without_repeats(placed: PlacedCell, said: set[str]) -> PlacedCell:
    """Under its title, a part need not repeat a paragraph that the whole has already given."""
    if placed.number > 1 or placed.cell.kind != "markdown":
        return placed
    title, *rest = placed.cell.source.split("\n\n")
    source = "\n\n".join([title, *(text for text in rest if text not in said)])
    return placed._replace(cell=replace(placed.cell, source=source))


def read_master(root: Path, name: str) -> Master:
    return read_cells(root, name, list(master_cells(root, name)))


def read_cells(root: Path, name: str, cells: list[PlacedCell]) -> Master:
    questions: dict[str, Question] = {}
    steps: list[Step] = []
    given_text: list[str] = []
    given_code: list[str] = []
    choices: list[ChoiceChecks] = []
    added_headings: dict[str, str] = {}
    for opening, body in _questions(cells):
        question = None
        if opening:
            config = _config(opening)
            asked = _asked(opening, config, body)
            for each in asked:
                if each.id in questions:
                    raise opening.problem(f"there is already a question '{each.id}'. Rename one.")
                questions[each.id] = each
            question = asked[0]
            if config.options:
                choices.append(_choice(opening, config, body))
            if heading := _missing_heading(config, body):
                added_headings[question.id] = heading
                given_text.append(heading)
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
        tuple(dict.fromkeys([name, *(placed.path.parent.name for placed in cells)])),
        tuple(given_text),
        tuple(given_code),
        tuple(choices),
        added_headings,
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


def _config(opening: PlacedCell) -> QuestionConfig:
    try:
        return read_question_config(opening.cell.source)
    except Problem as problem:
        raise opening.problem(problem) from problem


def _asked(opening: PlacedCell, config: QuestionConfig, body: Body) -> list[Question]:
    """The question and then, if it has one, its hand-marked part."""
    prompt = [*filter(None, [_missing_heading(config, body)]), *_prompt(body)]
    solution = [placed.cell for placed, block in body if block == "SOLUTION"]
    if not solution:
        raise opening.problem("the question has no raw cell `# BEGIN SOLUTION`.")
    if not config.manual and not config.defines and not config.plot:
        raise opening.problem(
            "say what the student defines, as in `defines: [answer]`, or add `plot: true`."
        )
    by_hand = config.manual or config.manual_points
    title = _heading(prompt) or config.name
    automatic = Question(
        config.name,
        title,
        config.automatic_points,
        False,
        "\n\n".join(prompt),
        config.defines,
        "\n\n".join(cell.source for cell in solution if cell.kind == "code" or not by_hand),
        extra_credit=config.extra_credit,
        plot=config.plot,
        follow_through=config.follow_through,
    )
    if not by_hand:
        return [automatic]
    manual = replace(
        automatic,
        manual=True,
        plot=False,
        solution="\n\n".join(map(_as_markdown, solution)),
        rubric=config.rubric,
        stubs=_stubs(body) if any(cell.kind == "code" for cell in solution) else (),
    )
    if config.manual:
        return [manual]
    part = replace(
        manual,
        id=f"{config.name}_manual",
        title=f"{title} (marked by hand)",
        points=config.manual_points,
        part_of=config.name,
        heading=title,
    )
    return [automatic, part]


def _prompt(body: Body) -> list[str]:
    return [p.cell.source for p, block in body if p.cell.kind == "markdown" and not block]


def _missing_heading(config: QuestionConfig, body: Body) -> str:
    """A hand-marked answer is found by its heading, so the starter adds one where there is none."""
    is_needed = (config.manual or config.manual_points) and not _heading(_prompt(body))
    return f"### Question {config.name}" if is_needed else ""


def _choice(opening: PlacedCell, config: QuestionConfig, body: Body) -> ChoiceChecks:
    code = [p.cell.source for p, block in body if block == "SOLUTION" and p.cell.kind == "code"]
    stubs = _stubs(body)
    try:
        return choice_checks(opening.path.stem, config, code, stubs)
    except Problem as problem:
        raise opening.problem(problem) from problem


def _stubs(body: Body) -> tuple[str, ...]:
    """The question's code cells as the starter has them."""
    # Otter is slow to import, and most masters can be read without it.
    from autograder.formats.native.solution_markers import as_handed_out

    return tuple(
        as_handed_out(placed, is_answer=block == "SOLUTION")
        for placed, block in body
        if placed.cell.kind == "code"
    )


def _as_markdown(cell: Cell) -> str:
    return f"```python\n{cell.source}\n```" if cell.kind == "code" else cell.source


def _heading(texts: list[str]) -> str:
    found = HEADING.search("\n".join(texts))
    return found[1] if found else ""
