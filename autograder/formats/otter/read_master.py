"""An Otter Assign master as Otter Assign reads it, with what it knows of each question."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import nbformat
import yaml
from msgspec.structs import replace

from autograder.formats.native.master import HEADING, PlacedCell
from autograder.formats.otter import master_checks
from autograder.formats.otter.manual_questions import title_of
from autograder.formats.otter.master_blocks import MasterCell, Section, open_master, sections
from autograder.formats.otter.master_settings import configure
from autograder.formats.otter.private_api import Assigned, OtterAssign, student_lines
from autograder.model.errors import Problem
from autograder.model.records import Cell, Question, RubricItem
from autograder.notebooks.blocks import MAX_QUESTIONS
from autograder.notebooks.code import names_imported, statements
from autograder.notebooks.passages import COMMENT

# Any other metadata may hold what the solution showed, as a widget's saved state does.
KEPT_OF_NOTEBOOK = ("kernelspec", "language_info")
KEPT_OF_CELL = ("tags", "editable", "deletable", "jupyter", "otter", "slideshow")
new: Any = nbformat.v4


class OtterMaster(NamedTuple):
    path: Path
    sections: list[Section]
    settings: Any  # Otter Assign's own
    config: dict[str, Any]  # what it would write as otter_config.json
    made: Assigned
    tested: dict[str, Question]  # with otter's tests, by name. Their points come from those
    manual: list[Question]
    unpriced: set[str]  # the manual ones that the master gives no points
    order: list[str]  # of every question's id

    def config_problem(self, text: object) -> Problem:
        cells = (cell for section in self.sections for cell in section.cells)
        found = (cell.placed for cell in cells if cell.marker == "ASSIGNMENT CONFIG")
        return next((each.problem(text) for each in found), Problem(f"{self.path}: {text}"))

    @property
    def title(self) -> str:
        return _heading([cell.source for cell in self.sections[0].inside("", "markdown")])


def read_otter_master(path: Path) -> OtterMaster:
    """Nothing of the notebook is run."""
    notebook = open_master(path)
    parts, assign = sections(path, notebook), OtterAssign(path)
    for cell in (cell for section in parts for cell in section.cells):
        master_checks.check_cell(cell)
        if cell.marker == "ASSIGNMENT CONFIG":
            try:
                configure(assign, path.parent, cell.source)
            except Problem as problem:
                raise cell.placed.problem(problem) from problem
    for above, section in pairwise(parts):
        if section.config:
            master_checks.check_tests(assign, section)
            _give_a_prompt(above, section)
    plain = new.new_notebook(metadata=_only(notebook.metadata, KEPT_OF_NOTEBOOK))
    plain.cells = [node for section in parts for node in _for_otter(section)]
    try:
        made = assign.run(plain, [each.config["name"] for each in parts if each.uses_pytest])
    except Exception as error:
        raise Problem(f"{path}: Otter Assign cannot read it: {error}") from error
    master = OtterMaster(
        path, parts, assign.settings, assign.otter_config(), made, {}, [], set(), []
    )
    if assign.settings.seed_required and not isinstance(master.config.get("seed"), int):
        raise master.config_problem("a line ends in `# SEED`, so add `generate: {seed: 42}`.")
    _list_questions(master)
    return master


def _give_a_prompt(above: Section, section: Section) -> None:
    """A manual answer is found by the text that opens its question, so there has to be some."""
    body = [cell for cell in section.cells if not cell.marker and cell.source.strip()]
    opens_with_text = body and body[0].is_a("markdown") and not body[0].block
    if not (section.config.get("manual") or section.config.get("manual_points")) or opens_with_text:
        return
    if not section.inside("", "markdown") and above.cells and above.cells[-1].is_a("markdown"):
        section.cells.insert(1, above.cells.pop())
    else:
        text = f"**Question {section.config['name']}**"
        placed = section.cells[0].placed._replace(cell=Cell("markdown", text))
        section.cells.insert(1, MasterCell(placed, new.new_markdown_cell(text)))


def _for_otter(section: Section) -> Iterator[Any]:
    solved = False
    for cell in section.cells:
        node = deepcopy(cell.node)
        node.metadata = nbformat.from_dict(_only(node.metadata, KEPT_OF_CELL))
        solved |= cell.block == "SOLUTION" and cell.is_a("markdown")
        if cell.marker == "BEGIN PROMPT" and solved and section.config.get("manual"):
            raise cell.placed.problem("move this PROMPT block above the SOLUTION block.")
        if cell.marker == "BEGIN QUESTION" and section.uses_pytest:
            manual = bool(section.config.get("manual_points"))
            config = {"name": section.config["name"], "manual": manual}
            node.source = f"# BEGIN QUESTION\n{yaml.safe_dump(config)}"
        elif cell.is_a("code") and not cell.block and master_checks.A_MARKER.search(cell.source):
            # Otter would hand out a solution that stands outside a SOLUTION block.
            node.metadata["tags"] = [*node.metadata.get("tags", ()), "otter_assign_solution_cell"]
        is_empty_test = cell.block == "TESTS" and not cell.marker and not cell.source.strip()
        if cell.marker != "ASSIGNMENT CONFIG" and not is_empty_test:
            yield node


def _list_questions(master: OtterMaster) -> None:
    used = Counter[str]()
    for above, section in pairwise(master.sections):
        if not (name := section.config.get("name")):
            continue
        opening = section.cells[0].placed
        texts = [cell.source for cell in section.inside("", "markdown")]
        texts = texts or [cell.source for cell in above.cells[-1:] if cell.is_a("markdown")]
        asked = Question(
            name,
            _heading(texts) or name,
            0,
            prompt="\n\n".join(texts),
            extra_credit=section.config.get("extra_credit") is True,
        )
        is_automatic = section.uses_pytest or name in master.made.tests
        if section.uses_pytest and (name in master.order or name in master.made.tests):
            raise opening.problem(f"there is another question '{name}'. Rename one.")
        if is_automatic and name not in master.order:
            master.order.append(name)
        if section.inside("TESTS", "code") and name in master.made.tests:
            code = [cell.source for cell in section.inside("SOLUTION", "code")]
            solved = replace(asked, defines=_answers(code), solution="\n\n".join(code))
            master.tested.setdefault(name, solved)
        if section.config.get("manual"):
            # Otter gives the points of a manual question with tests to those tests.
            base = f"{name}_manual" if is_automatic else name
            used[base] += 1
            question = replace(asked, id=base + f"_{used[base]}" * (used[base] > 1))
            points = None if section.inside("TESTS", "code") else section.config.get("points")
            master.manual.append(_manual(question, section, opening, points))
            master.order.append(question.id)
            if points is None:
                master.unpriced.add(question.id)
            if len(master.manual) > MAX_QUESTIONS:
                raise opening.problem(
                    f"at most {MAX_QUESTIONS} questions can be manual. Split the assignment."
                )
    if not master.order:
        raise Problem(
            f"{master.path} has nothing to grade. Give a question a `# BEGIN TESTS` block, or "
            "`manual: true`."
        )


def _manual(question: Question, section: Section, opening: PlacedCell, points: Any) -> Question:
    if points is not None and (type(points) not in (int, float) or not 0 <= points < 1e9):
        raise opening.problem("a manual question's `points` must be a number, as in `points: 2`.")
    try:
        rubric = msgspec.convert(section.config.get("rubric", ()), tuple[RubricItem, ...])
    except msgspec.ValidationError as error:
        fix = 'Write each item as {text: "Says why", points: 1}.'
        raise opening.problem(f"`rubric`: {error}. {fix}") from error
    cells = [cell for cell in section.cells if not cell.marker and cell.block != "TESTS"]
    given = [c.source for c in cells if c.is_a("markdown") and c.block != "SOLUTION"]
    solution = [
        f"```python\n{cell.source}\n```" if cell.is_a("code") else cell.source
        for cell in cells
        if cell.block == "SOLUTION"
    ]
    stubs = [
        "\n".join(student_lines(c.source.split("\n"))).strip() for c in cells if c.is_a("code")
    ]
    return replace(
        question,
        title=_heading(given) or title_of(re.sub(r"<[^<>]*>", "", given[0]).strip()) or question.id,
        points=points or 0,
        manual=True,
        prompt=COMMENT.sub("", "\n\n".join(given)).strip(),
        solution="\n\n".join(solution),
        rubric=rubric,
        stubs=tuple(stubs),
    )


def _answers(code: Sequence[str]) -> tuple[str, ...]:
    """The names that the solution defines, without those that the handout gives."""
    own = [each for source in code for each in statements(source)]
    left = ("\n".join(student_lines(source.split("\n"))) for source in code)
    given = {each.source.strip() for source in left for each in statements(source)}
    written = [each for each in own if each.source.strip() not in given] or own
    return tuple(sorted({name for each in written for name in each.binds} - names_imported(code)))


def _heading(texts: Sequence[str]) -> str:
    found = HEADING.search(re.sub(r"(?s)```.*?```|<[^<>]*>", "", "\n".join(texts)))
    return found[1].replace("**", "").replace("`", "") if found else ""


def _only(metadata: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if key in keys}
