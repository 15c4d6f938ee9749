"""A student's notebook with the source's tests and locked cells in it, whatever became of those.

Cells are found by their ids, and then by their text. In the result, a cell has a `grade_id` only
if it is the source's own fixed cell, or is part of that answer.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile

from msgspec.structs import replace

from autograder.formats.nbgrader.source import ANSWERS, FIXED, Role, Source, SourceCell
from autograder.model.records import Cell, Notebook

ALIKE = 0.75  # of the words of an edited cell and the given one
MAX_WORDS_COMPARED = 300
MAX_CELLS_COMPARED = 50


@dataclass(eq=False)
class _Slot:
    cell: Cell
    place: int | None = None  # among the source's cells


def restored(notebook: Notebook, source: Source) -> tuple[Notebook, int]:
    """Also gives how many of the source's cells had to be put back or moved."""
    given = source.cells
    slots = _by_id([_Slot(cell) for cell in notebook.cells], given)
    _by_same_text(slots, given)
    _by_likeness(slots, given)
    mended = _put_back(slots, given) + _move_below_answers(slots, given)
    return Notebook(tuple(_cells(slots, given))), mended


def words(text: str) -> str:
    return " ".join(text.split())


def _by_id(slots: list[_Slot], given: Sequence[SourceCell]) -> list[_Slot]:
    """Of several copies, the last answer or the truest test counts. Untouched copies go.

    A copy of an answer below the cells that follow it may be the start of some other work.
    """
    copies: dict[str, list[_Slot]] = {}
    for slot in slots:
        copies.setdefault(slot.cell.grade_id, []).append(slot)
    spare: set[_Slot] = set()
    index = {slot: number for number, slot in enumerate(slots)}
    for place, cell in enumerate(given):
        if not cell.id or not (found := copies.get(cell.id)):
            continue
        untouched = [s for s in found if words(s.cell.source) == words(cell.given.source)]
        edited = [s for s in found if words(s.cell.source) != words(cell.given.source)]
        if cell.role in ANSWERS:
            later = (copies[c.id][0] for c in given[place + 1 :] if c.id and c.id in copies)
            end = next((index[slot] for slot in later), len(slots))
            edited = [s for s in edited if s.cell.kind == cell.given.kind] or edited
            chosen = ([s for s in edited if index[s] < end] or edited or found)[-1]
        else:
            chosen = (untouched or found)[-1]
        chosen.place = place
        spare |= set(untouched) - {chosen}
    return [slot for slot in slots if slot not in spare]


def _by_same_text(slots: Sequence[_Slot], given: Sequence[SourceCell]) -> None:
    """Text that occurs twice is told apart by its order. Stubs are all alike, so say nothing."""
    ours: list[object] = [words(cell.given.source) for cell in given]
    taken = {slot.place for slot in slots}
    for place, cell in enumerate(given):
        if place in taken or cell.role in ANSWERS or not ours[place]:
            ours[place] = place
    theirs = [words(s.cell.source) if s.place is None else s.place for s in slots]
    for first, start, size in SequenceMatcher(None, ours, theirs, False).get_matching_blocks():
        for offset in range(size):
            slots[start + offset].place = first + offset
    taken = {slot.place for slot in slots}
    moved = {text: place for place, text in enumerate(ours) if place not in taken}
    for slot, text in zip(slots, theirs, strict=True):
        if slot.place is None:
            slot.place = moved.pop(text, None)


def _by_likeness(slots: Sequence[_Slot], given: Sequence[SourceCell]) -> None:
    """An edited cell is like the given one. An answer is whatever stands in its place."""
    for answers in (False, True):
        for place in _missing(slots, given):
            cell = given[place]
            if (cell.role in ANSWERS) != answers:
                continue
            near = _unplaced(slots, _start(slots, place))[:MAX_CELLS_COMPARED]
            scores = {s: _likeness(s.cell, cell.given) for s in near if s.cell.source.strip()}
            if answers:
                scores = {s: n + (s.cell.kind == cell.given.kind) for s, n in scores.items()}
            else:  # more lines may be an answer, which was merged with this cell
                most = cell.given.source.count("\n") if cell.role in FIXED else float("inf")
                scores = {
                    slot: score
                    for slot, score in scores.items()
                    if score >= ALIKE and slot.cell.source.count("\n") <= most
                }
            if scores:
                best = max(scores, key=scores.__getitem__)
                best.place, best.cell = place, replace(best.cell, grade_id="")


def _likeness(cell: Cell, given: Cell) -> float:
    ours, theirs = (each.source.split()[:MAX_WORDS_COMPARED] for each in (given, cell))
    return SequenceMatcher(None, ours, theirs, False).ratio()


def _put_back(slots: list[_Slot], given: Sequence[SourceCell]) -> int:
    """A test goes below the student's cells there, and what they may need goes above."""
    lost = [place for place in _missing(slots, given) if given[place].role in FIXED]
    for place in lost:
        start = _start(slots, place)
        if given[place].role == Role.TEST:
            start += len(_unplaced(slots, start))
        slots.insert(start, _Slot(given[place].given, place))
    return len(lost)


def _move_below_answers(slots: list[_Slot], given: Sequence[SourceCell]) -> int:
    """Otherwise the student's order stands, as it does in nbgrader."""
    at = {slot.place: slot for slot in slots}
    moved, above = 0, None
    for place, cell in enumerate(given):
        if cell.role in ANSWERS and cell.given.kind == "code":
            above = at.get(place)
        elif cell.role == Role.TEST and above and slots.index(at[place]) < slots.index(above):
            slots.remove(at[place])
            start = slots.index(above) + 1
            slots.insert(start + len(_unplaced(slots, start)), at[place])
            moved, above = moved + 1, at[place]
    return moved


def _missing(slots: Sequence[_Slot], given: Sequence[SourceCell]) -> list[int]:
    return sorted(set(range(len(given))) - {slot.place for slot in slots})


def _start(slots: Sequence[_Slot], place: int) -> int:
    """The index just below the nearest cell that comes before this place in the source."""
    before = ((s.place, i) for i, s in enumerate(slots) if s.place is not None and s.place < place)
    return max(before, default=(0, -1))[1] + 1


def _unplaced(slots: Sequence[_Slot], start: int) -> list[_Slot]:
    return list(takewhile(lambda slot: slot.place is None, slots[start:]))


def _cells(slots: Sequence[_Slot], given: Sequence[SourceCell]) -> Iterable[Cell]:
    answers = {cell.id for cell in given if cell.role in ANSWERS}
    under = ""  # the answer that added cells go on with
    for slot in slots:
        cell = replace(slot.cell, ignored=False, tests=())
        if slot.place is None:
            copy_of = cell.grade_id if cell.grade_id in answers else ""
            yield replace(cell, grade_id=under or copy_of)
            continue
        own = given[slot.place]
        under = own.id if own.role in ANSWERS else ""
        if own.role in FIXED:
            yield own.given
        else:  # nbgrader gives an answer cell its type back
            kind = own.given.kind if under and cell.grade_id == under else cell.kind
            yield replace(cell, kind=kind, grade_id=under)
