"""Solution markers inside cells. Otter passes over one that it does not know, and so hands out the
solution: here every such slip stops the build."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher, get_close_matches

from autograder.formats.native.master import BOUNDARY, PlacedCell
from autograder.formats.otter.private_api import student_lines
from autograder.model.errors import Problem
from autograder.notebooks.magics import to_python

ON_A_LINE = ("# SOLUTION", "# SOLUTION NO PROMPT")
OPENING = ("# BEGIN SOLUTION", "# BEGIN SOLUTION NO PROMPT")
MARKERS = (*ON_A_LINE, *OPENING, "# END SOLUTION", "# BEGIN PROMPT", "# END PROMPT")
IGNORING = ("# BEGIN IGNORE", "# END IGNORE")
COMMENT = re.compile(r"#+[^#]*")
SHOUTED_BOUNDARY = re.compile(r"\s*#+\s*(BEGIN|END)[ _-]*[A-Z]{4}")


def check_markers(cells: Iterable[PlacedCell]) -> None:
    is_answer = False
    for placed in cells:
        lines = placed.cell.source.split("\n")
        if boundary := BOUNDARY.match(placed.first_line):
            is_answer = f"{boundary[1]} {boundary[2]}".upper() == "BEGIN SOLUTION"
        elif placed.cell.kind == "code":
            _check_code(placed, lines, is_answer)
        elif placed.cell.kind == "raw" and is_answer and placed.cell.source.strip():
            raise _problem(placed, 1, "students would see this raw cell. Make it Markdown or code.")
        else:
            for number, line in enumerate(lines, start=1):
                if SHOUTED_BOUNDARY.match(line):
                    advice = "Make it the first line of a raw cell."
                    raise _problem(placed, number, f"`{line.strip()}` hides nothing here. {advice}")


def as_handed_out(placed: PlacedCell, *, is_answer: bool) -> str:
    """A code cell as the starter has it."""
    lines = placed.cell.source.split("\n")
    _check_code(placed, lines, is_answer)
    return "\n".join(student_lines(lines))


def _check_code(placed: PlacedCell, lines: list[str], is_answer: bool) -> None:
    found = dict(_markers(placed, lines, is_answer))
    _check_balance(placed, found)
    if not is_answer:
        return
    if not {*found.values()} & {*ON_A_LINE, *OPENING}:
        raise _problem(
            placed,
            1,
            "this answer has no marker, so students would see all of it. End its lines with "
            "`# SOLUTION`, or put them between `# BEGIN SOLUTION` and `# END SOLUTION`.",
        )
    tree = _parse(lines)
    if isinstance(tree, SyntaxError):
        return  # running the solution reports it
    spans = [
        range(node.lineno, (node.end_lineno or 0) + 1)
        for node in ast.walk(tree)
        if isinstance(node, ast.expr | ast.stmt) and not hasattr(node, "body")
    ]
    advice = "Put the whole statement between `# BEGIN SOLUTION` and `# END SOLUTION`."
    for number, marker in found.items():
        if marker in ON_A_LINE and any(len(span) > 1 and number in span for span in spans):
            raise _problem(placed, number, f"`{marker}` hides one line of several. {advice}")
    left = _parse(student_lines(lines))
    if isinstance(left, SyntaxError):
        cause = f"without its solution this cell is not Python ({left.msg})."
        raise _problem(placed, min(found), f"{cause} {advice}")


def _markers(placed: PlacedCell, lines: list[str], is_answer: bool) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, start=1):
        for comment in map(str.rstrip, COMMENT.findall(line)):
            if comment not in (*MARKERS, *IGNORING):
                if _looks_like_a_marker(comment, any_case=is_answer):
                    meant = get_close_matches(comment.upper(), (*MARKERS, *IGNORING), 1, 0)[0]
                    text = f"`{comment}` is not a known marker. Did you mean `{meant}`?"
                    raise _problem(placed, number, text)
                continue
            if comment in MARKERS and not is_answer:
                raise _problem(
                    placed,
                    number,
                    f"`{comment}` hides nothing here. Put the cell between the raw cells "
                    "`# BEGIN SOLUTION` and `# END SOLUTION` of a question.",
                )
            if comment in (*OPENING, IGNORING[0]) and line.strip() != comment:
                raise _problem(placed, number, f"`{comment}` needs a line of its own.")
            if not line.rstrip().endswith(comment):
                raise _problem(placed, number, f"`{comment}` must end its line.")
            if comment in ON_A_LINE and line.strip() == comment:
                raise _problem(placed, number, f"`{comment}` hides only the line that it ends.")
            yield number, comment


def _looks_like_a_marker(comment: str, *, any_case: bool) -> bool:
    """In capitals, any mention counts. In small letters, only a near copy does."""
    shouted = re.findall(r"[A-Z]{5,}", comment)
    if SHOUTED_BOUNDARY.match(comment) or get_close_matches("SOLUTION", shouted, cutoff=0.7):
        return True
    words = re.findall(r"[A-Z]+", comment.upper())
    return any_case and any(
        len(words) == len(known) and all(map(_nearly, words, known))
        for known in (marker.split()[1:] for marker in MARKERS)
    )


def _nearly(word: str, known: str) -> bool:
    return word[0] == known[0] and SequenceMatcher(None, word, known).ratio() > 0.75


def _check_balance(placed: PlacedCell, found: dict[int, str]) -> None:
    opened: dict[str, int] = {}
    for number, marker in found.items():
        match marker.split():
            case [_, "BEGIN", block, *_] if block in opened:
                raise _problem(placed, number, f"the block of line {opened[block]} is still open.")
            case [_, "BEGIN", block, *_]:
                opened[block] = number
            case [_, "END", block] if not opened.pop(block, None):
                raise _problem(placed, number, f"`{marker}` has no `# BEGIN {block}` above it.")
    for block, number in opened.items():
        raise _problem(placed, number, f"this block is never closed. Add `# END {block}`.")


def _parse(lines: list[str]) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(to_python("\n".join(lines)))
    except SyntaxError as error:
        return error


def _problem(placed: PlacedCell, line: int, text: str) -> Problem:
    return Problem(f"{placed.path}, cell {placed.number}, line {line}: {text}")
