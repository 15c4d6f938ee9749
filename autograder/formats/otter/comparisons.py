"""Notes both sides of a test's comparison as it runs, so that a report can say more than `False`.

Nothing is worked out twice: each side passes through a call that gives it back.
"""

import ast
import builtins
from typing import TypeVar

NOTE = "__compared__"  # the builtin that a watched test calls
LONGEST = 600
WANTS = {
    ast.Eq: "",
    ast.Is: "",
    ast.NotEq: "anything but ",
    ast.In: "one of ",
    ast.Lt: "less than ",
    ast.LtE: "at most ",
    ast.Gt: "more than ",
    ast.GtE: "at least ",
}
CLOSE = {"isclose": "about ", "allclose": "about ", "array_equal": ""}
NOT_THE_STUDENTS = {"np", "numpy", "pd", "math", "make_array", *dir(builtins)}
T = TypeVar("T")


class Sides:
    """The two sides of the comparison that ran last."""

    def __init__(self) -> None:
        self._seen: dict[bool, tuple[int, str, object]] = {}

    def __call__(self, line: int, is_yours: bool, wants: str, value: T) -> T:
        self._seen[is_yours] = line, wants, value
        return value

    def clear(self) -> None:
        self._seen.clear()

    def at(self, line: int) -> tuple[str, str] | None:
        """The student's value and the expected one, if this line compared them."""
        if [seen[0] for seen in self._seen.values()] != [line, line]:
            return None
        (_, _, yours), (_, wants, expected) = self._seen[True], self._seen[False]
        try:
            return clipped(repr(yours)), wants + clipped(repr(expected))
        except Exception:
            return None


def clipped(text: str) -> str:
    text = text.strip("\n")
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}…"


def watch_example(tree: ast.Interactive) -> None:
    match tree.body:
        case [ast.Expr(value=test) | ast.Assert(test=test)]:
            _watch(test, 1)
    ast.fix_missing_locations(tree)


def watch_assertions(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            _watch(node.test, node.lineno)
    ast.fix_missing_locations(tree)


def _watch(test: ast.expr, line: int) -> None:
    match test:
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in WANTS:
            either_way = isinstance(op, ast.Eq | ast.Is | ast.NotEq)
            if either_way or _is_expected(right):
                test.left, test.comparators[0] = _noted(left, right, WANTS[type(op)], line)
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=[left, right, *_]):
            if name in CLOSE and not any(isinstance(each, ast.Starred) for each in (left, right)):
                test.args[:2] = _noted(left, right, CLOSE[name], line)


def _noted(left: ast.expr, right: ast.expr, wants: str, line: int) -> tuple[ast.expr, ast.expr]:
    """Unchanged unless it is plain which side is the student's."""
    if _is_expected(left) == _is_expected(right):
        return left, right

    def noted(side: ast.expr) -> ast.expr:
        facts = ast.Constant(line), ast.Constant(not _is_expected(side)), ast.Constant(wants)
        return ast.copy_location(ast.Call(ast.Name(NOTE, ast.Load()), [*facts, side], []), side)

    return noted(left), noted(right)


def _is_expected(side: ast.expr) -> bool:
    called = {id(node.func) for node in ast.walk(side) if isinstance(node, ast.Call)}
    return all(
        node.id.startswith("expected")
        # Students do call a variable `sum`, but seldom `float`.
        or (node.id in NOT_THE_STUDENTS and (id(node) in called or _is_type_or_module(node.id)))
        for node in ast.walk(side)
        if isinstance(node, ast.Name)
    )


def _is_type_or_module(name: str) -> bool:
    return isinstance(getattr(builtins, name, type), type)
