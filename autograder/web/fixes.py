"""An answer's fix as a small diff. Only staff see it."""

from difflib import SequenceMatcher
from typing import NamedTuple

CONTEXT = 1  # unchanged lines on each side of a change


class DiffLine(NamedTuple):
    change: str  # "removed", "added", "kept", or "gap" between two changes that are far apart
    text: str = ""


def diff(answer: str, fix: str) -> list[DiffLine]:
    old, new = ([line.rstrip() for line in code.strip("\n").split("\n")] for code in (answer, fix))
    lines: list[DiffLine] = []
    for hunk in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(CONTEXT):
        if lines:
            lines.append(DiffLine("gap"))
        for tag, start, end, new_start, new_end in hunk:
            if tag == "equal":
                lines += [DiffLine("kept", line) for line in old[start:end]]
            else:
                lines += [DiffLine("removed", line) for line in old[start:end]]
                lines += [DiffLine("added", line) for line in new[new_start:new_end]]
    return lines
