"""Which of a notebook's cells draw for which question, where the answer is a plot with no name."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from autograder.model.records import Notebook, Question
from autograder.notebooks.code import Segment, equivalence_key, segments, statements
from autograder.notebooks.passages import words

PREFIX = "_plot_of_"
HEADING = re.compile(r"^ {0,3}#{1,6}\s+(.+)$", re.MULTILINE)
LIKE_A_GIVEN_CELL = 0.75
MAX_COMPARED = 2000  # characters


def plot_name(question: str) -> str:
    """The name under which the kernel keeps the question's plot."""
    return PREFIX + question


def with_plot_name(question: Question) -> Question:
    """The question as if its plot were one more name that the student defines."""
    if not question.plot:
        return question
    return replace(question, defines=(*question.defines, plot_name(question.id)))


def segments_with_plots(
    notebook: Notebook, questions: Sequence[Question], given: Sequence[str]
) -> list[Segment]:
    """The segments, of which the student's own under a plot's question define that plot's name."""
    pieces = segments(notebook)
    plots = {question.id for question in questions if question.plot}
    if not plots:
        return pieces
    owners = owners_of(notebook, pieces, questions)
    # With neither its heading nor its check left, a question has the cells that no other has.
    adrift = sorted(plots - set(owners))
    keys = set(map(equivalence_key, given))
    present = {equivalence_key(piece.source) for piece in pieces}
    edited = [source for source in given if equivalence_key(source) not in present]
    answered: set[str] = set()
    for position, (piece, owner) in enumerate(zip(pieces, owners, strict=True)):
        names = tuple(map(plot_name, plots & {owner} if owner else adrift))
        own = [each for each in piece.statements if "grader" not in each.uses]
        if not names or not own or equivalence_key(piece.source) in keys:
            continue
        if owner in answered and any(_is_edit_of(source, piece) for source in edited):
            continue
        answered.add(owner)
        parts = (
            s._replace(binds=s.binds.union(names)) if s in own else s for s in piece.statements
        )
        pieces[position] = piece._replace(statements=tuple(parts), plots=names)
    return pieces


def owners_of(
    notebook: Notebook, pieces: Sequence[Segment], questions: Sequence[Question]
) -> list[str]:
    """Each segment's question: that of the next check or, if a heading comes first, the last."""
    titles: dict[str, list[str]] = {}
    for question in questions:
        titles.setdefault(words(question.title), []).append(question.id)
    ids = [question.id for question in questions]
    owners: list[str] = []
    current, is_open = "", False  # open: its heading has come, and its check has not
    by_cell: dict[int, list[Segment]] = {}
    for piece in pieces:
        by_cell.setdefault(piece.cell, []).append(piece)
    settled = 0
    for number, cell in enumerate(notebook.cells, start=1):
        for heading in HEADING.findall(cell.source) if cell.kind == "markdown" else ():
            if alike := titles.get(words(heading)):
                current, is_open = alike.pop(0) if len(alike) > 1 else alike[0], True
                settled = len(owners)
        for piece in by_cell.get(number, ()):
            owners.append(current)
            checked = [name for name in piece.checks if name in ids]
            # To check an earlier question once more does not end the one that is open.
            if not checked or (is_open and ids.index(checked[-1]) < ids.index(current)):
                continue
            if not (is_open and current in checked):
                current = checked[0]
                owners[settled:] = [current] * (len(owners) - settled)
            settled, is_open = len(owners), False
    return owners


def _is_edit_of(given: str, piece: Segment) -> bool:
    texts = given[:MAX_COMPARED], piece.source[:MAX_COMPARED]
    return (
        len(piece.statements) <= len(statements(given))
        and SequenceMatcher(None, *texts).ratio() > LIKE_A_GIVEN_CELL
    )
