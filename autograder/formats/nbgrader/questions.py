"""Each graded cell of a source as a question, with the Markdown and the answers that go with it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from autograder.formats.nbgrader.source import ANSWERS, GRADED, Role, Source, SourceCell
from autograder.model.records import Question

HEADING = re.compile(r"^#{1,6} +(.*\w.*)$", re.MULTILINE)
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
MADE_UP_ID = re.compile(r"cell-[0-9a-f]{8,}")  # as nbgrader's toolbar gives
MAX_PROMPT_CELLS = 3
MAX_HEADING_LENGTH = 60


class Asked(NamedTuple):
    question: Question
    cell: SourceCell
    answers: tuple[str, ...]  # the ids of the answer cells


def asked_in(source: Source, *, one_of_several: bool) -> Iterator[Asked]:
    """A test is about the answers since the test before it, or else about that test's answers."""
    notebook = PurePath(source.name).stem * one_of_several
    heading, prompt, titles = "", "", []
    text: list[str] = []
    answers: list[SourceCell] = []
    were_tested = False
    for cell in source.cells:
        if cell.given.kind == "markdown" and cell.role not in ANSWERS:
            if headings := HEADING.findall(FENCED.sub("", cell.given.source)):
                heading, text = _plain(headings[-1]), []
            text.append(cell.given.source)
        if cell.role in ANSWERS and cell.given.kind == "code":
            answers, were_tested = [cell] if were_tested else [*answers, cell], False
        if cell.role in (*ANSWERS, Role.TASK) or (cell.role == Role.TEST and not prompt):
            prompt, text = "\n\n".join(text[-MAX_PROMPT_CELLS:]) or prompt, []
        if cell.role not in GRADED:
            continue
        is_test = cell.role == Role.TEST
        were_tested |= is_test
        own = answers if is_test else [cell] * (cell.role == Role.MANUAL)
        name = "" if heading and MADE_UP_ID.fullmatch(cell.id) else cell.id
        titles.append(title := ": ".join(filter(None, (notebook, heading, name))))
        question = Question(
            ".".join(re.sub(r"[^\w.-]", "_", part) for part in (notebook, cell.id) if part),
            f"{title} ({count})" if (count := titles.count(title)) > 1 else title,
            cell.points,
            manual=not is_test,
            prompt=cell.given.source if cell.role == Role.TASK else prompt,
            solution=_for_staff(cell, own),
        )
        yield Asked(question, cell, tuple(each.id for each in own))


def _plain(heading: str) -> str:
    text = " ".join(re.sub(r"<[^>]*>|[*`#]", "", heading).split()).rstrip(":")
    return text if len(text) <= MAX_HEADING_LENGTH else f"{text[: MAX_HEADING_LENGTH - 1]}…"


def _for_staff(cell: SourceCell, answers: Sequence[SourceCell]) -> str:
    if cell.role == Role.TEST:
        return "\n\n".join([*(each.whole for each in answers), f"# The test\n{cell.whole}"])
    if cell.role == Role.TASK:
        return cell.scheme and f"**Mark scheme**\n\n{cell.scheme}"
    return f"```python\n{cell.whole}\n```" if cell.given.kind == "code" else cell.whole
