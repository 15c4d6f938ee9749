"""The manual questions of an otter assignment. Only its notebook knows of them."""

import json
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from autograder.model.records import CellResult, Notebook, Question, QuestionResult
from autograder.notebooks.blocks import Block, blocks
from autograder.notebooks.reader import Unreadable, read_notebook
from autograder.notebooks.written import Files, marked_questions

SOLUTION_TAG = "otter_assign_solution_cell"
MAX_TITLE_LENGTH = 80


def without_solutions(content: bytes) -> bytes | None:
    """None unless this is Otter Assign's copy for the instructor, whose solutions are tagged."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        notebook = json.loads(content)
        cells = notebook["cells"]
        given = [cell for cell in cells if SOLUTION_TAG not in cell["metadata"].get("tags", ())]
        if len(given) < len(cells):
            return json.dumps(notebook | {"cells": given}).encode()
    return None


def manual_questions(content: bytes) -> tuple[Question, ...]:
    """Worth 0, since Otter Assign writes their points nowhere."""
    given = without_solutions(content)
    try:
        notebook = read_notebook(given or content, "the instructor's notebook")
    except Unreadable:
        return ()
    # Where solutions are not tagged, any cell after a block's first may be one.
    prompts = [_whole_prompt(block) if given else block.prompt for block in blocks(notebook, ())]
    return tuple(
        Question(block.id, title_of(block.prompt), 0, manual=True, prompt=block.prompt)
        for block in blocks(Notebook(()), prompts)
    )


def manual_answers(
    questions: Sequence[Question], notebook: Notebook, cells: Sequence[CellResult], files: Files
) -> list[QuestionResult]:
    """With no `questions`, those that the notebook itself marks."""
    given = ["\n\n".join([question.prompt, *question.stubs]) for question in questions]
    found = marked_questions(notebook, cells, files, given)
    if not questions:
        return found
    return [
        QuestionResult(question.id)
        if {cell.source.strip() for cell in result.written} <= set(question.stubs)
        else replace(result, id=question.id, prompt="")
        for question, result in zip(questions, found, strict=False)
    ]


def _whole_prompt(block: Block) -> str:
    more = [
        part.source.strip()
        for part in block.passages
        if part.cell.kind == "markdown" and not all(line in block.prompt for line in part.lines)
    ]
    return "\n\n".join([block.prompt, *more])


def title_of(prompt: str) -> str:
    title = prompt.partition("\n")[0].replace("**", "").strip("# ")
    return title if len(title) <= MAX_TITLE_LENGTH else f"{title[: MAX_TITLE_LENGTH - 1]}…"
