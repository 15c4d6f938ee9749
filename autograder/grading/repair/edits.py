"""The small edits that may put a piece of code right, or make right code wrong."""

import ast
import warnings
from collections.abc import Iterator

from autograder.grading.repair.call_edits import attribute_edits, call_edits
from autograder.grading.repair.code import REPEATED, Code, Edit
from autograder.grading.repair.expression_edits import expression_edits
from autograder.grading.repair.statement_edits import statement_edits

__all__ = ["UNREADABLE", "Edit", "edits", "unchecked_edits"]

MOST_NODES = 1500
UNREADABLE = SyntaxError, ValueError, RecursionError, MemoryError


def edits(source: str) -> Iterator[Edit]:
    """Each edit that gives new code that compiles, the commonest slips first."""
    seen = {source, source + "\n"}
    for edit in unchecked_edits(source):
        if (edited := edit.source) not in seen and _compiles(edited):
            seen.add(edited)
            yield edit


def unchecked_edits(source: str) -> list[Edit]:
    """The same, for a caller that compiles them anyway. Some repeat, or are not Python."""
    try:
        code = Code(source)
    except UNREADABLE:
        return []
    found: list[Edit] = []
    for node in code.nodes if len(code.nodes) <= MOST_NODES else ():
        if isinstance(node, ast.stmt):
            found += statement_edits(code, node)
        elif isinstance(node, ast.expr):
            found += expression_edits(code, node)
        if isinstance(node, ast.Call):
            found += call_edits(code, node)
        elif isinstance(node, ast.Attribute):
            found += attribute_edits(code, node)
    return sorted([*found, *_throughout(found)], key=lambda edit: edit.rank)


def _throughout(found: list[Edit]) -> Iterator[Edit]:
    """A slip is often repeated, so each edit is also made all along its line, and everywhere."""
    alike: dict[tuple[int, str, str, str], dict[int, Edit]] = {}
    for edit in found:
        start, end, new = edit.patches[0]
        if len(edit.patches) == 1 and start < end and edit.kind in REPEATED:
            for line in (edit.line, 0):
                key = line, edit.kind, edit.before[start:end], new
                alike.setdefault(key, {})[start] = edit
    for (line, *_), group in alike.items():
        first = next(iter(group.values()))
        if len(group if line else {edit.line for edit in group.values()}) > 1:
            patches = tuple(group[at].patches[0] for at in sorted(group))
            yield first._replace(patches=patches, rank=min(4, first.rank + (not line)))


def _compiles(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<edit>", "exec", dont_inherit=True)
    except UNREADABLE:
        return False
    return True
