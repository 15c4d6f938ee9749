"""Hints for slips that show in the code. They explain a failure, and never decide a score."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from autograder.checks.general_hints import ERROR_HINTS, HINTS
from autograder.checks.shown import quoted
from autograder.model.records import UNANSWERED, CheckResult, Failure, Question
from autograder.notebooks.code import Statement, parse, statements

MOST_NODES = 2000  # functions are searched once for each function around them
METHODS = {"all", "any", "copy", "flatten", "max", "mean", "min", "std", "sum", "transpose"}
COPYING = {"astype", "flatten", "hstack", "ravel", "reshape", "round", "transpose", "vstack"}
# Of something other than a plain number, which is more likely a constant than data.
ASSIGNMENT = re.compile(r"[\w, ]{1,200}=(?!\s*(?:lambda\b|[-\d.e]+\s*$))")
LABELLERS = {"xlabel", "ylabel", "set_xlabel", "set_ylabel"}


class Smell(NamedTuple):
    mistake: str
    hint: str


def with_hint_from_code(
    question: Question, checks: Sequence[CheckResult], answer: str, above: Sequence[Statement]
) -> Sequence[CheckResult]:
    """Names the first failure after a slip in the answer's code, unless a check has said more."""
    failures = [check.failure for check in checks if check.failure]
    if any(failure.kind in UNANSWERED and not failure.line for failure in failures):
        return checks
    named, names = [failure for failure in failures if failure.hint], question.defines
    intended = _intended(question.solution)
    found = [smell for smell in faults(answer) if smell not in intended]
    if all(_is_general(failure) for failure in named):
        found = found or [*outside_data(answer, names, _example_data(question, above))]
    else:  # the author's own hint stands, with the fault beside it
        beside = found[0].hint if found and found[0].mistake != named[0].mistake else ""
        message = f"{named[0].message} {beside}".strip()
        return _amended(checks, named[0], replace(named[0], message=message))
    return _amended(checks, failures[0], failures[0].recognised_as(*found[0])) if found else checks


@cache
def _intended(solution: str) -> set[Smell]:
    return set(faults(solution))


def _is_general(failure: Failure) -> bool:
    return failure.hint in (*HINTS.values(), *ERROR_HINTS.values())


def _example_data(question: Question, above: Sequence[Statement]) -> set[str]:
    """Names that were assigned outside the answer, and that the solution does without."""
    own = {name for statement in statements(question.solution) for name in statement.uses}
    return {name for s in above if ASSIGNMENT.match(s.source) for name in s.binds} - own


def _amended(checks: Sequence[CheckResult], old: Failure, new: Failure) -> list[CheckResult]:
    return [replace(check, failure=new) if check.failure is old else check for check in checks]


def faults(source: str) -> Iterator[Smell]:
    """Code that is hardly ever what its writer meant."""
    for node in _nodes(source):
        if isinstance(node, ast.BinOp | ast.Compare | ast.stmt):
            yield from _misread_operators(node)
            yield from _misused_calls(node)
        if isinstance(node, ast.FunctionDef) and "append" in source:
            yield from _stale_state(node)


def outside_data(source: str, names: Collection[str], data: Collection[str]) -> Iterator[Smell]:
    """The functions called `names` read some of the notebook's `data`."""
    for function in _functions(source, names) if any(name in source for name in data) else ():
        for name in sorted(_read(function).intersection(data) - _local(function)):
            hint = f"Your function reads {quoted(name)} from outside itself. It is tried on other "
            hint += "inputs too, so if that stands for one of its arguments, use the argument."
            yield Smell("outside_data", hint)


def _misread_operators(node: ast.AST) -> Iterator[Smell]:
    match node:
        case ast.BinOp(ast.BinOp(_, ast.Pow(), ast.Constant(1)), ast.Div()):
            hint = "`a ** 1/2` is half of `a`, because the power comes first. Write `a ** (1/2)`."
            yield Smell("power_before_division", hint)
        case ast.Compare(ops=[ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE(), ast.Eq() | ast.NotEq()]):
            hint = "Python reads `a > b == c` as `a > b and b == c`. Put brackets round `a > b`."
            yield Smell("chained_comparison", hint)
        case ast.Compare(
            ast.Call(ast.Attribute(attr="all" | "any"), []),
            [ast.Eq()],
            [ast.Call(ast.Attribute(attr="all" | "any"), [])],
        ):
            hint = "`a.all() == b.all()` compares two truth values, not the entries. Use "
            yield Smell("reduced_too_soon", hint + "`np.allclose(a, b)`.")


def _misused_calls(node: ast.AST) -> Iterator[Smell]:
    match node:
        case ast.Assign([ast.Attribute(attr=name)]) if name in LABELLERS:
            hint = f'`{name}` is a function: write `{name}("...")`, with no `=`. Then restart the '
            yield Smell("label_assigned", hint + "kernel, as the `=` has replaced the function.")
        case ast.Expr(ast.Call(ast.Attribute(owner, name))) if name in COPYING or (
            _is_numpy(owner) and name in ("append", "insert", "concatenate")
        ):
            hint = (
                f"`{name}` returns a new array and leaves the old one as it was. Keep its result."
            )
            yield Smell("result_dropped", hint)
    for operand in _operands(node):
        match operand:
            case ast.Attribute(ast.Name() as owner, name) if name in METHODS:
                if not _is_numpy(owner):
                    yield Smell("method_not_called", f"`.{name}` needs its brackets: `.{name}()`.")


def _stale_state(function: ast.FunctionDef) -> Iterator[Smell]:
    local = _local(function)
    for node in ast.walk(function):
        match node:
            case ast.Call(ast.Attribute(ast.Name(name) as owner, "append")):
                if name not in local and not _is_numpy(owner):
                    hint = f"{quoted(name)} is made outside your function, so it keeps what "
                    yield Smell("list_outside", hint + "earlier calls added. Start it inside.")


def _nodes(source: str) -> list[ast.AST]:
    tree = parse(source)
    nodes = list(ast.walk(tree)) if tree else []
    return nodes if len(nodes) <= MOST_NODES else []


def _functions(source: str, names: Collection[str]) -> list[ast.FunctionDef]:
    return [n for n in _nodes(source) if isinstance(n, ast.FunctionDef) and n.name in names]


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.Assign(value=ast.Tuple(values)):
            return values
        case ast.Assign(value=value) | ast.Return(ast.expr() as value):
            return [value]
    return []


def _is_numpy(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("np", "numpy")


def _names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _read(tree: ast.AST) -> set[str]:
    return _names(tree, ast.Load)


def _local(function: ast.FunctionDef) -> set[str]:
    return _names(function, ast.Store) | {
        node.arg for node in ast.walk(function) if isinstance(node, ast.arg)
    }
