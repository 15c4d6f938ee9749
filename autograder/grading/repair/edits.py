"""The small edits that may put a piece of code right, or make right code wrong."""

import ast
import warnings
from collections.abc import Iterator

from autograder.grading.repair.call_edits import attribute_edits, call_edits
from autograder.grading.repair.code import Code, Edit
from autograder.grading.repair.expression_edits import expression_edits
from autograder.grading.repair.statement_edits import statement_edits

__all__ = ["Edit", "edits", "unchecked_edits"]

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
    return sorted(found, key=lambda edit: edit.rank)


def _compiles(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<edit>", "exec", dont_inherit=True)
    except UNREADABLE:
        return False
    return True
