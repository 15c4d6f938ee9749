"""When two repairs count as the same fix."""

import builtins
import keyword
import re
from difflib import SequenceMatcher

from autograder.model.records import Repair

TOKEN = re.compile(r"\.?\w+|[<>=!*/+-]+|\S")
COMMON_NAMES = {*keyword.kwlist, *dir(builtins)}


def edits_made(repair: Repair) -> list[object]:
    """`Repair.key` tells only the sort of each edit, so this adds what it removed and wrote."""
    before, after = repair.before.splitlines(), repair.fix.splitlines()
    made: set[tuple[str, str]] = set()
    for old_lines, new_lines in _differences(before, after):
        old, new = TOKEN.findall("\n".join(old_lines)), TOKEN.findall("\n".join(new_lines))
        changes = {(_unnamed(a), _unnamed(b)) for a, b in _differences(old, new)}
        # One name for another, or a new indent, says nothing without its line.
        is_telling = changes and all(a != b for a, b in changes)
        made |= changes if is_telling else {(_unnamed(old), _unnamed(new))}
    return [repair.key, *sorted(made)]


def _differences(old: list[str], new: list[str]) -> list[tuple[list[str], list[str]]]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(old[a:b], new[c:d]) for step, a, b, c, d in steps if step != "equal"]


def _unnamed(tokens: list[str]) -> str:
    return " ".join("_" if t.isidentifier() and t not in COMMON_NAMES else t for t in tokens)
