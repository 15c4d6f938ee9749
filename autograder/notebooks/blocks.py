"""The questions that Otter Assign marks for hand grading, found from its comments in a notebook."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from autograder.model.records import Notebook, Question
from autograder.notebooks.passages import (
    COMMENT,
    MARKER,
    Given,
    Passage,
    Prompt,
    is_untouched,
    passages,
    stands_out,
    without_placeholder,
    words,
)

MAX_QUESTIONS = 50
LABEL = re.compile(r"\s*\*\*([^*]*\d[^*]*)\*\*")  # as in **Question 1.2.** Why is...


class Block(NamedTuple):
    id: str
    prompt: str
    passages: list[Passage]


def blocks(notebook: Notebook, prompts: Sequence[str]) -> list[Block]:
    """One for each of the instructor's prompts or, with none, for each pair of comments."""
    found = list(islice(_between_markers(notebook), MAX_QUESTIONS))
    if prompts:
        prompts = prompts[:MAX_QUESTIONS]
        # Of blocks that fit a prompt equally well, the one in its own place counts.
        own = [found[n : n + 1] * (len(found) == len(prompts)) for n in range(len(prompts))]
        answers = [
            _answer_to(prompt, [*first, *found], notebook, prompts)
            for prompt, first in zip(prompts, own, strict=True)
        ]
    else:
        prompts = [parts[0].source.strip() for parts in found]
        answers = [_own(parts[1:], "") or _typed_into(parts[0]) for parts in found]
    return list(map(Block, _ids(prompts), prompts, answers))


def _between_markers(notebook: Notebook) -> Iterator[list[Passage]]:
    """Each block's cells. One that has lost its end stops at the next block."""
    parts: list[Passage] | None = None
    for number, cell in enumerate(notebook.cells, start=1):
        for position, piece in enumerate(MARKER.split(cell.source)):
            if position % 2:
                if parts:
                    yield parts
                parts = [] if piece == "BEGIN" else None
            elif parts is not None:
                text = piece if cell.kind == "code" else COMMENT.sub("", piece)
                if text.strip():
                    parts.append(Passage(number, cell, text.splitlines()))
    if parts:
        yield parts


def _own(parts: Sequence[Passage], given: str) -> list[Passage]:
    prompt, own = Prompt(given), []
    for part in parts:
        is_code = part.cell.kind == "code"
        if not (is_code and is_untouched(part.source, given)):
            lines = part.lines if is_code else prompt.removed_from(part.lines)
            own.append(part._replace(lines=without_placeholder("\n".join(lines))))
    return [part for part in own if part.source.strip()]


def _typed_into(first: Passage) -> list[Passage]:
    """With no answer below it, all of a prompt's cell but the asking may be the answer."""
    if first.cell.kind == "code":
        return _own([first], "")
    title, following = _opening(first.source)
    is_bare = title.lstrip().startswith("#") or title.rstrip().endswith("**")
    return _own([first], f"{title}\n{following * is_bare}")


def _answer_to(
    prompt: str, found: Sequence[list[Passage]], notebook: Notebook, prompts: Sequence[str]
) -> list[Passage]:
    def shared(text: str, parts: Sequence[Passage]) -> float:
        given = set(map(words, text.splitlines())) - {""}
        there = set(map(words, parts[0].lines)) - {""}
        return len(given & there) / max(1, len(given | there))

    best = max(found, key=lambda parts: shared(prompt, parts), default=None)
    if best and 0 < shared(prompt, best) >= max(shared(other, best) for other in prompts):
        return _own(best, prompt)
    question = Question("", _opening(prompt)[0], 0, True, prompt)
    return passages(notebook, question, Given(tuple(prompts)))


def _opening(prompt: str) -> tuple[str, str]:
    """The line that names the question, and the next one."""
    lines = [line for line in COMMENT.sub("", prompt).splitlines() if words(line)]
    # Text may be typed above a numbered title, but a bold line further down is no title.
    titles = (i for i, line in enumerate(lines) if stands_out(line) and re.search(r"\d", line))
    start = 0 if lines and stands_out(lines[0]) else next(titles, 0)
    title, following, *_ = *lines[start : start + 2], "", ""
    return title, following


def _ids(prompts: Sequence[str]) -> list[str]:
    """An id comes from the prompt's own words, so that it does not depend on the other blocks."""
    openings = [_opening(prompt) for prompt in prompts]
    slugs = [_slug(title) for title, _ in openings]
    ids, used = [], Counter[str]()
    for slug, opening in zip(slugs, openings, strict=True):
        if slugs.count(slug) > 1:
            slug += "_" + sha256(words(" ".join(opening)).encode()).hexdigest()[:4]
        used[slug] += 1
        ids.append(f"written_{slug}" + f"_{used[slug]}" * (used[slug] > 1))
    return ids


def _slug(title: str) -> str:
    label = LABEL.match(title)
    said = words(re.sub(r"<[^<>]*>", " ", label[1] if label else title))
    return "_".join(said.split()[:6])[:48] or "question"
