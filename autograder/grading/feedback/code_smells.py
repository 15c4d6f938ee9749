"""Slips that show in the code itself. They explain a failure, and never decide a score."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from autograder.checks.shown import quoted
from autograder.notebooks.code import parse

MOST_NODES = 2000  # loops are searched once for each loop around them
METHODS = {"all", "any", "copy", "flatten", "max", "mean", "min", "std", "sum", "transpose"}
COPYING = {"astype", "flatten", "hstack", "ravel", "reshape", "round", "transpose", "vstack"}
LABELLERS = {"xlabel", "ylabel", "set_xlabel", "set_ylabel"}


class Habit(NamedTuple):
    mistake: str
    hint: str


FLOOR_DIVISION = Habit("floor_division", "`//` rounds down. Ordinary division is `/`.")


def faults(source: str) -> Iterator[Habit]:
    """Code that is hardly ever what its writer meant."""
    for node in _nodes(source):
        yield from _misread_operators(node)
        yield from _misused_calls(node)
        if isinstance(node, ast.For):
            yield from _loop_faults(node)
        if isinstance(node, ast.FunctionDef):
            yield from _stale_state(node)


def outside_data(source: str, names: Collection[str], data: Collection[str]) -> Iterator[Habit]:
    """The functions called `names` read some of the notebook's `data`."""
    for function in _functions(source, names):
        for name in sorted(_read(function).intersection(data) - _local(function)):
            hint = f"Your function reads {quoted(name)} from outside itself. It is tried on other "
            yield Habit("outside_data", hint + "inputs too, so work from its arguments.")


def doubts(source: str, names: Collection[str]) -> Iterator[Habit]:
    """Code that may be harmless, but is worth a look when nothing else explains a failure."""
    for function in _functions(source, names):
        read = _read(function)
        for name in (each.arg for each in function.args.args if each.arg not in read):
            yield Habit("unused_argument", f"Your function never uses its argument {quoted(name)}.")
        for name in (n for n, _ in _assignments(function) if n not in read and n != "_"):
            yield Habit("unused_value", f"You work out {quoted(name)}, but never use it.")
    for node in _nodes(source):
        match node:
            case ast.BinOp(op=ast.FloorDiv()):
                yield FLOOR_DIVISION
            case ast.BinOp(op=ast.BitXor()):
                yield Habit("caret", "Python writes a power as `**`. `^` means something else.")


def _misread_operators(node: ast.AST) -> Iterator[Habit]:
    match node:
        case ast.BinOp(ast.BinOp(_, ast.Pow(), ast.Constant(1)), ast.Div()):
            hint = "`a ** 1/2` is half of `a`, because the power comes first. Write `a ** (1/2)`."
            yield Habit("power_before_division", hint)
        case ast.Return(ast.BinOp(op=ast.FloorDiv())):
            yield FLOOR_DIVISION
        case ast.Compare(ops=[ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE(), ast.Eq() | ast.NotEq()]):
            hint = "Python reads `a > b == c` as `a > b and b == c`. Put brackets round `a > b`."
            yield Habit("chained_comparison", hint)
        case ast.Compare(
            ast.Call(ast.Attribute(attr="all" | "any"), []),
            [ast.Eq()],
            [ast.Call(ast.Attribute(attr="all" | "any"), [])],
        ):
            hint = "`a.all() == b.all()` compares two truth values, not the entries. Use "
            yield Habit("reduced_too_soon", hint + "`np.allclose(a, b)`.")


def _misused_calls(node: ast.AST) -> Iterator[Habit]:
    match node:
        case ast.Assign([ast.Attribute(attr=name)]) if name in LABELLERS:
            hint = f'`{name}` is a function: write `{name}("...")`, with no `=`. Then restart the '
            yield Habit("label_assigned", hint + "kernel, as the `=` has replaced the function.")
        case ast.Expr(ast.Call(ast.Attribute(owner, name))) if name in COPYING or (
            _is_numpy(owner) and name in ("append", "insert", "concatenate")
        ):
            hint = (
                f"`{name}` returns a new array and leaves the old one as it was. Keep its result."
            )
            yield Habit("result_dropped", hint)
    for operand in _operands(node):
        match operand:
            case ast.Attribute(ast.Name() as owner, name) if name in METHODS:
                if not _is_numpy(owner):
                    yield Habit("method_not_called", f"`.{name}` needs its brackets: `.{name}()`.")


def _loop_faults(loop: ast.For) -> Iterator[Habit]:
    inside = list(ast.walk(loop))
    if any(isinstance(node, ast.Continue) for node in inside):
        return
    match loop.body[-1]:
        case ast.Return() | ast.If(body=[*_, ast.Return()], orelse=[*_, ast.Return()]):
            hint = "Your loop returns on its first pass. Check the indentation of `return`."
            yield Habit("returns_in_loop", hint)


def _stale_state(function: ast.FunctionDef) -> Iterator[Habit]:
    local = _local(function)
    starts = dict(reversed(list(_assignments(function))))
    for node in ast.walk(function):
        match node:
            case ast.Call(ast.Attribute(ast.Name(name) as owner, "append")):
                if name not in local and not _is_numpy(owner):
                    hint = f"{quoted(name)} is made outside your function, so it keeps what "
                    yield Habit("list_outside", hint + "earlier calls added. Start it inside.")
            case ast.For():
                yield from _not_carried(node, starts)


def _not_carried(loop: ast.For, starts: dict[str, ast.expr]) -> Iterator[Habit]:
    """A running total or record that the loop does not carry from one pass to the next."""
    changed, read = _names(loop, ast.Store), _read(loop)
    for statement in loop.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if name not in read:
                match starts.get(name):
                    case ast.Constant(0) | ast.List([]) as start if start is not value:
                        hint = f"Each pass of your loop replaces {quoted(name)}, so only the last "
                        yield Habit("overwritten_in_loop", hint + "one counts. Add to it instead.")
            case ast.If(ast.Compare() as test):
                for name in sorted(_read(test) - changed):
                    match starts.get(name):
                        case ast.Attribute(attr="inf") | ast.Call(args=[ast.Constant("inf")]):
                            hint = f"Your loop compares with {quoted(name)}, but never updates it."
                            yield Habit("record_not_updated", hint)


def _nodes(source: str) -> list[ast.AST]:
    tree = parse(source)
    nodes = list(ast.walk(tree)) if tree else []
    return nodes if len(nodes) <= MOST_NODES else []


def _functions(source: str, names: Collection[str]) -> list[ast.FunctionDef]:
    return [n for n in _nodes(source) if isinstance(n, ast.FunctionDef) and n.name in names]


def _assignments(function: ast.FunctionDef) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(function):
        match node:
            case ast.Assign([ast.Name(name)], value):
                yield name, value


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
