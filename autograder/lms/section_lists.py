"""Reading a roster's cells that name several sections."""

import re
from collections import Counter
from collections.abc import Iterable

# Canvas writes "A and B" and "A, B, and C". But "Mon and Wed" or "Mon, 10am" may be one name.
JOINT = re.compile(r"(,? and |, ?)")
SURE_JOINT = re.compile(r"[;|]")
MOST_PIECES = 12


def read_sections(cells: Iterable[str], *, from_canvas: bool) -> dict[str, set[str]]:
    """The sections that each cell names. Names that differ only in case are one."""
    parts = {cell: [part.strip() for part in SURE_JOINT.split(cell)] for cell in cells}
    texts = list(dict.fromkeys(filter(None, (part for own in parts.values() for part in own))))
    known = {text.casefold() for text in texts}
    if from_canvas:  # where all are in a lecture and a lab, no name stands alone
        pieces = Counter(p for text in known if " and " in text for p in {*JOINT.split(text)[::2]})
        shared = {piece for piece, count in pieces.items() if count > 1}
        known |= {piece for piece in shared if not _is_part_of_a_name(piece, known)}
    for text in texts:  # "A and B" beside "A" shows that B is a section too
        known.update(name.casefold() for name in _split(text, known))
    names = {text: _split(text, known) for text in texts}
    spelling: dict[str, str] = {}
    return {
        cell: {spelling.setdefault(n.casefold(), n) for part in own for n in names.get(part, ())}
        for cell, own in parts.items()
    }


def _is_part_of_a_name(piece: str, cells: set[str]) -> bool:
    """It always has the same neighbour, as "Data" has in "Data and Society and Lab 1"."""
    lists = [own for cell in cells if piece in (own := JOINT.split(cell)[::2])]
    return len(set(lists[0]).intersection(*lists)) > 1


def _split(text: str, known: set[str]) -> list[str]:
    """It is cut around the longest stretch that is known to be a section, if any."""
    bits = JOINT.split(text)  # pieces, with the joints between them
    count = len(bits) // 2 + 1
    for length in range(count - 1, 0, -1) if count <= MOST_PIECES else ():
        for first in range(count - length + 1):
            start, end = 2 * first, 2 * (first + length) - 1
            if "".join(bits[start:end]).casefold() in known:
                sides = bits[: max(0, start - 1)], bits[start:end], bits[end + 1 :]
                return [name for side in sides for name in _split("".join(side), known) if name]
    # "A, B, and C" is a list whatever else is known.
    return [piece for piece in bits[::2] if piece] if ", and " in bits else [text]
