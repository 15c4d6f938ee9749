"""Slips in an Otter Assign master that otter lets through, to a wrong grade or to the handout."""

import ast
import re
from collections.abc import Iterable
from difflib import get_close_matches

from autograder.formats.otter.master_blocks import MasterCell, Section
from autograder.formats.otter.private_api import OtterAssign, student_lines
from autograder.model.errors import Problem
from autograder.notebooks.code import names_imported, parse, statements

SAYS_HIDDEN = re.compile(r"^\s*#+\s*(HID+E*N+|[Hh]idden)( TESTS?)?[\s#]*$", re.MULTILINE)
TEST_CONFIG = re.compile(r"#\s*BEGIN\s*TEST\s*CONFIG")
A_MARKER = re.compile(r"\S.*# ?SOLUTION( NO PROMPT)?\s*$|^\s*# BEGIN SOLUTION", re.MULTILINE)
# What is still there after Otter Assign is no marker to it, however much it looks like one.
MISSPELT = re.compile(
    r"^\s*[^#\s].*#+\s*(SOL[A-Z]+( NO.*)?)$|#+\s*((?:BEGIN|END)[ _-]*SOL\w*)", re.I
)
GIVE_A_VALUE = {"isclose", "allclose", "array_equal", "isinstance", "all", "any", "len", "print"}


def check_tests(assign: OtterAssign, section: Section) -> None:
    """Reads the question's tests as Otter Assign will, to say where one is wrong."""
    opening = section.cells[0].placed
    tests = [cell for cell in section.cells if cell.block == "TESTS" and not cell.marker]
    if tests and section.uses_pytest:
        raise opening.problem(
            "the question has both `defines`, for pytest checks, and a `# BEGIN TESTS` block. "
            "Delete one of the two."
        )
    for cell in tests:
        if not cell.is_a("code"):
            raise cell.placed.problem("a TESTS block holds only code. Move this cell out of it.")
        if not cell.source.strip():
            continue
        try:
            hidden = assign.try_test(cell.node, section.config)
        except Exception as error:
            fix = "Make it plain Python with no magics, and any test config `key: value` lines."
            if not assign.settings.tests.ok_format and parse(cell.source):
                fix = "With `ok_format: false`, make it one function, and at most a call to that."
            cause = str(error).partition("\n")[0].rstrip(":")
            raise cell.placed.problem(f"Otter cannot read this test ({cause}). {fix}") from error
        if not hidden and SAYS_HIDDEN.search(cell.source):
            raise cell.placed.problem("this test is public. To hide it, start it with `# HIDDEN`.")
        if assign.settings.tests.ok_format:
            _check_output(cell)
    try:
        if any(cell.source.strip() for cell in tests):
            assign.try_points(section.config["name"])
    except Exception as error:
        raise opening.problem(
            f"its points do not fit its tests ({error}). Correct `points`, here or in a test."
        ) from error


def _check_output(cell: MasterCell) -> None:
    """A test's saved output is what it expects, so without it every right answer would fail."""
    if any(output.output_type == "error" for output in cell.node.outputs):
        lacks = "was saved with an error"
    elif not cell.node.outputs and (tree := parse(cell.source)) and _gives_a_value(tree, cell):
        lacks = "has no saved output"
    else:
        return
    raise cell.placed.problem(
        f"this test {lacks}, and otter takes that for what it expects. Run all cells, and save."
    )


def _gives_a_value(tree: ast.Module, cell: MasterCell) -> bool:
    match tree.body[-1:]:
        case [ast.Expr(value=ast.Compare() | ast.BoolOp() | ast.UnaryOp() | ast.BinOp())]:
            return True
        case [ast.Expr(value=ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)))]:
            return name in GIVE_A_VALUE
        case [ast.Expr(value=ast.Name() | ast.Attribute() | ast.Subscript())]:
            return cell.node.execution_count is None
    return False


def check_cell(cell: MasterCell) -> None:
    if cell.block == "TESTS" or not cell.is_a("code"):
        return
    if SAYS_HIDDEN.match(cell.source) or TEST_CONFIG.search(cell.source):
        raise cell.placed.problem(
            "students would see this test. Put it between the raw cells `# BEGIN TESTS` and "
            "`# END TESTS` of its question."
        )
    if cell.block == "SOLUTION" or A_MARKER.search(cell.source):
        try:
            student_lines(cell.source.split("\n"))
        except AssertionError as error:
            cause = str(error).partition(" in [")[0]
            raise cell.placed.problem(f"{cause}. Give each BEGIN its own END.") from error


def _check_what_is_left(cell: MasterCell) -> None:
    lines, is_answer = cell.source.split("\n"), cell.block == "SOLUTION"
    is_stripped = is_answer or (not cell.block and A_MARKER.search(cell.source))
    left = student_lines(lines) if is_stripped else lines
    for line in left:
        found = MISSPELT.search(line.rstrip())
        word = found and (found[1] or found[3])
        if not word or not (is_answer or word.isupper()):
            continue
        if (
            found
            and found[1]
            and not get_close_matches(word.split()[0].upper(), ["SOLUTION"], 1, 0.75)
        ):
            continue
        raise cell.placed.problem(
            f"students would see the line `{line.strip()}`. In a SOLUTION block, end a line with "
            "`# SOLUTION`, or give `# BEGIN SOLUTION` and `# END SOLUTION` lines of their own."
        )
    if not (tree := parse(cell.source)) or parse("\n".join(left)):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and not hasattr(node, "body"):
            own = lines[node.lineno - 1 : node.end_lineno]
            seen = [line for line in own if line in left and re.search(r"\w", line)]
            if seen and any(map(A_MARKER.search, own)):
                raise cell.placed.problem(
                    f"`# SOLUTION` hides one line of several, and not `{seen[0].strip()}`. Put "
                    "the whole statement between `# BEGIN SOLUTION` and `# END SOLUTION`."
                )


def check_holds_no_answer(path: str, source: str, sections: Iterable[Section]) -> None:
    """A question with no answer in the notebook may have it in this module, which no list names."""
    defined = {name for each in statements(source) for name in each.binds}
    used = set[str]()
    for section in sections:
        code = "\n".join(cell.source for cell in section.cells if cell.is_a("code"))
        if (section.uses_pytest or section.inside("TESTS", "code")) and not A_MARKER.search(code):
            used.update(re.findall(r"\w+", f"{code} {section.config.get('defines', '')}"))
    if A_MARKER.search(source) or used & (defined - names_imported([source])):
        raise Problem(
            f"the students' cells import {path}, which may hold solutions. If students write it, "
            "list it in `student_files`. If they are to be given it as it is, list it in `files`."
        )


def check_nothing_leaks(sections: Iterable[Section]) -> None:
    """Otter hands out whatever it does not recognise as a solution."""
    for section in sections:
        for cell in section.cells:
            if cell.block == "SOLUTION" and cell.is_a("raw") and cell.source.strip():
                raise cell.placed.problem("students would see this raw cell. Make it Markdown.")
        answer = section.inside("SOLUTION", "code")
        has_marker = any(A_MARKER.search(cell.source) for cell in answer)
        for cell in section.cells:
            if cell.is_a("code") and cell.block != "TESTS":
                _check_what_is_left(cell)
        code = [cell for cell in answer if (tree := parse(cell.source)) and tree.body]
        if code and not has_marker and not any("..." in cell.source for cell in code):
            raise code[0].placed.problem(
                "this answer has no marker, so students would see all of it. End its lines with "
                "`# SOLUTION`, or put them between `# BEGIN SOLUTION` and `# END SOLUTION`. "
                "If they are to see it, move it out of the SOLUTION block."
            )
