"""Finds a written answer by its visible heading, as metadata does not survive copying."""

import re
from collections.abc import Iterable, Iterator

from autograder.records import Notebook, Question

PLACEHOLDER = "_Type your answer here, replacing this text._"
HAND_IN_HEADING = "## Handing in"
COMMENT = re.compile(r"<!--.{0,200}?-->")


def written_answer(
    notebook: Notebook, question: Question, given_text: Iterable[str]
) -> tuple[str, tuple[int, ...]]:
    """What the student wrote under the heading, and in which cells."""
    given = [line for text in (*given_text, HAND_IN_HEADING) for line in text.splitlines()]
    headings = {_words(line) for line in given if line.startswith("#")}
    boilerplate = {_words(line) for line in (*question.prompt.splitlines(), PLACEHOLDER)} - {""}
    title = _words(question.title)
    kept: list[tuple[int, str]] = []
    inside = False
    for number, line in _lines(notebook):
        if line is None:
            inside = inside and not any(text.strip() for _, text in kept[-50:])
            continue
        words = _words(line)
        stands_out = line.lstrip().startswith(("#", "**"))
        if words == title or (stands_out and (title in words or question.id in words.split())):
            inside = True
        elif stands_out and words in headings and words not in boilerplate:
            inside = False
        elif inside and words not in boilerplate:
            kept.append((number, line.replace(PLACEHOLDER, "")))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line for _, line in kept)).strip()
    return text, tuple(dict.fromkeys(number for number, line in kept if line.strip()))


def _lines(notebook: Notebook) -> Iterator[tuple[int, str | None]]:
    """Each line of prose, and None for each cell of code. A cell of comments alone is prose."""
    for number, cell in enumerate(notebook.cells, start=1):
        lines = COMMENT.sub("", cell.source).splitlines()
        if cell.kind != "code":
            yield from ((number, line) for line in (*lines, ""))
        elif all(line.startswith("#") or not line.strip() for line in lines):
            yield from ((number, line.lstrip("# ")) for line in (*lines, ""))
        else:
            yield number, None


def _words(line: str) -> str:
    return " ".join(word.strip("_") for word in re.findall(r"\w+", line.casefold()))
