"""Runs a cell that is itself a test, and notes its value, its stderr and what it compared."""

import ast
import builtins
import linecache
import re
import reprlib
from typing import Any, TypeVar

from autograder.model.names import without_addresses
from autograder.probe.namespace import places, plain_text
from autograder.sandbox.messages import MAX_STDERR_PIECES, MAX_TESTED_TEXT, RunCell, Tested
from autograder.sandbox.shell.cell_output import Capture
from autograder.sandbox.shell.interpreter import Shell

T = TypeVar("T")

NOTE = "__compared__"
# By their whole names, as a student's own `closest(a, b)` compares nothing.
COMPARES = re.compile(
    r"(all|is)close|array_equ(al|iv)|eq_|assert_?is|assert(?!\w*not)\w*(equals?|close)",
    re.IGNORECASE,
)
SOUNDS_EXPECTED = re.compile(r"expect|correct|desired|true|truth|ref|sol", re.IGNORECASE)
MAX_SHOWN = 600


def run_graded(shell: Shell, request: RunCell) -> tuple[Capture, Tested]:
    """Nothing in a test is passed over, as a test that ends without an error has passed."""
    comparisons, capture = _Comparisons(), _Seen(shell)
    setattr(builtins, NOTE, comparisons.note)
    before = shell.passing_over.enabled, shell.ast_transformers
    shell.passing_over.enabled, shell.ast_transformers = False, [comparisons]
    try:
        shell.run(request, capture)
    finally:
        shell.passing_over.enabled, shell.ast_transformers = before
        _forget_source(shell)
    line, compared = 0, None
    if (result := shell.last_execution_result) and (error := result.error_in_exec) is not None:
        frames = places(error.__traceback__)
        lines = [line for cell, line in frames if cell == request.number]
        line = max(lines, default=0)
        if lines and frames[-1][0] == request.number and isinstance(error, AssertionError):
            compared = comparisons.at(lines[-1] - shell.lines_above)
    comparisons.values.clear()
    return capture, Tested(tuple(capture.stderr), capture.value or "", line, compared)


class _Seen(Capture):
    """Keeps only what decides the score: the cell's value, and what went to stderr before it."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(text_allowance=0)
        self.stderr: list[str] = []
        self.value: str | None = None
        self._shell = shell

    def write(self, stream: str, text: str) -> None:
        if stream != "stderr" or not text or self.value is not None:
            return
        if self.stderr and not self.stderr[-1].endswith("\n"):
            self.stderr[-1] = _cut(self.stderr[-1] + text)
        elif len(self.stderr) < MAX_STDERR_PIECES:
            self.stderr.append(_cut(text))

    def display(self, forms: dict[str, Any]) -> None:
        if self._shell.displayhook.is_active and self.value is None:
            self.value = _cut(str(forms.get("text/plain", "")))

    def clear(self) -> None:
        self.stderr.clear()


class _Comparisons(ast.NodeTransformer):
    """Has each assertion hand its two sides to `note`, which hands them back."""

    def __init__(self) -> None:
        self.values: dict[tuple[int, int], object] = {}
        self._asked: dict[int, tuple[int, str]] = {}  # by first line: the last, and what it tries

    def note(self, line: int, side: int, value: T) -> T:
        if self.values.keys() != {(line, 1 - side)}:
            self.values.clear()
        self.values[line, side] = value
        return value

    def at(self, line: int) -> tuple[str, str, str] | None:
        """The code, its value and the expected one, if the assertion on this line has both."""
        for first, (last, code) in self._asked.items():
            if first <= line <= last and {(first, 0), (first, 1)} <= self.values.keys():
                return _cut(code), _shown(self.values[first, 0]), _shown(self.values[first, 1])
        return None

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return self._noting(node, _sides(node.test))

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        is_assertion = isinstance(node.value, ast.Call) and re.match(
            "assert|eq_", _name(node.value)
        )
        return self._noting(node, _sides(node.value) if is_assertion else [])

    def _noting(self, node: ast.stmt, sides: list[ast.expr]) -> ast.stmt:
        if not sides or any(isinstance(side, ast.Starred) for side in sides):
            return node
        sides = sorted(sides, key=_is_expected)
        self._asked[node.lineno] = node.end_lineno or node.lineno, ast.unparse(sides[0])

        class Wrap(ast.NodeTransformer):
            def visit(self, each: ast.AST) -> ast.AST:
                if not isinstance(each, ast.expr) or each not in sides:
                    return self.generic_visit(each)
                where = ast.Constant(node.lineno), ast.Constant(sides.index(each))
                call = ast.Call(ast.Name(NOTE, ast.Load()), [*where, each], [])
                return ast.copy_location(call, each)

        Wrap().visit(node)
        return node


def _sides(test: ast.expr) -> list[ast.expr]:
    """The two values that are meant to be the same."""
    match test:
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            return [left, right]
        case ast.Compare(
            ast.Call(args=[ast.BinOp(a, ast.Sub(), b)]) as call, [ast.Lt() | ast.LtE()]
        ):
            return [a, b] if _name(call) in ("abs", "fabs") else []
        case ast.Call(args=[a, b, *_]) if COMPARES.fullmatch(_name(test)):
            return [a, b]
        case ast.Call(ast.Attribute(a, "equals"), [b]):
            return [a, b]
        case ast.Call(ast.Attribute(inner, "all"), []):
            return _sides(inner)
        case ast.Call(args=[inner, *_]) if _name(test) in ("all", "assert_true", "assertTrue"):
            return _sides(inner)
    return []


def _name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _is_expected(side: ast.expr) -> bool:
    names = [each.id for each in ast.walk(side) if isinstance(each, ast.Name)]
    is_written_out = set(names) <= {"np", "numpy", "pd", "math", "array", "set"}
    return is_written_out or (isinstance(side, ast.Name) and bool(SOUNDS_EXPECTED.match(side.id)))


def _shown(value: object) -> str:
    brief = reprlib.Repr()
    brief.maxlist = brief.maxtuple = brief.maxset = brief.maxdict = 30
    brief.maxstring = brief.maxother = MAX_SHOWN
    try:
        text = without_addresses(brief.repr(value))
    except BaseException:  # the student's own `__repr__`
        text = "(it cannot be shown)"
    return _cut(re.sub(r"^np\.\w+\(([^()]*)\)$", r"\1", text))


def _cut(text: str) -> str:
    return plain_text(text[:MAX_TESTED_TEXT])


def _forget_source(shell: Shell) -> None:
    """A later cell that prints `In` or a traceback must not show the hidden tests."""
    linecache.cache.pop(shell.code_file, None)
    history: Any = shell.history_manager
    count = len(history.input_hist_raw) - 1
    history.input_hist_raw[-1] = history.input_hist_parsed[-1] = history._i00 = ""
    shell.user_ns.pop(f"_i{count}", None)
