"""Counts the steps of a call, by running the notebook's functions in a form that reports each one.

Steps are read from the source, and not from bytecode, so every version of Python counts alike.
"""

import ast
import builtins
import gc
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from autograder.probe.side_effects import MAX_REACHED, names_in
from autograder.probe.step_costs import Meter, OverBudget

METER = "_autograder_meter"
RECURSION_LIMIT = 5000  # a right answer may recurse once for each item of the largest input
COMPARISONS = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
CACHED = type(lru_cache(len))


def count_steps(function: object, call: Callable[[], object], budget: int) -> object:
    """The steps of this call of the function, or one more than the budget if it was stopped."""
    meter, result = Meter(budget), None
    with ExitStack() as undo:
        sourceless: set[str] = set()
        for each in list(_reached(function)):
            if isinstance(each, CACHED):
                each.cache_clear()  # or the count would depend on earlier calls
            elif counted := _counted(each.__code__):
                undo.callback(setattr, each, "__code__", each.__code__)
                each.__code__ = counted
            else:
                sourceless.add(each.__code__.co_filename)
        undo.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        sys.setrecursionlimit(max(RECURSION_LIMIT, sys.getrecursionlimit()))
        # Counted code can outlive the call, as a closure does, and must still run.
        undo.callback(vars(builtins).update, {METER: Meter(sys.maxsize)})
        vars(builtins)[METER] = meter
        if sourceless:
            undo.callback(sys.settrace, sys.gettrace())
            sys.settrace(_line_counter(meter, sourceless))
        with suppress(OverBudget):
            result = call()
            if isinstance(result, Iterator):  # its work is still to do
                for _ in result:
                    meter.step()
    return result if result is ... else min(meter.steps, budget + 1)


def _line_counter(meter: Meter, files: set[str]) -> Any:
    """For code that has no source, as one made by `exec`."""

    def trace(frame: FrameType, _event: str, _arg: object) -> Any:
        return trace if frame.f_code.co_filename in files and meter.step() else None

    return trace


def _reached(root: object) -> Iterator[Any]:
    """The student's functions that this can lead to, and the caches around them."""
    waiting, seen, folder = [root], set[int](), Path.cwd()

    def is_students(names: dict[str, Any]) -> bool:
        file = Path(str(names.get("__file__")))
        is_beside = file.is_relative_to(folder) and "site-packages" not in file.parts
        is_ours = str(names.get("__name__")).startswith("autograder")
        return names.get("__name__") == "__main__" or (is_beside and not is_ours)

    while waiting and len(seen) < MAX_REACHED:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, FunctionType):
            waiting += [value.__closure__, value.__defaults__, vars(value)]
            if is_students(value.__globals__):
                waiting += map(value.__globals__.get, names_in(value))
                yield value
        elif isinstance(value, ModuleType):
            waiting += vars(value).values() if is_students(vars(value)) else ()
        elif isinstance(value, type):
            if is_students(getattr(sys.modules.get(value.__module__), "__dict__", {})):
                waiting += [*vars(value).values(), *value.__bases__]
        else:
            waiting += filter(gc.is_tracked, gc.get_referents(value))
            if isinstance(value, CACHED):
                yield value


def _counted(code: CodeType) -> CodeType | None:
    def key(each: CodeType) -> tuple[object, ...]:
        return each.co_name, each.co_firstlineno, each.co_freevars, each.co_argcount

    source = "".join(linecache.getlines(code.co_filename))
    alike = [each for each in _compiled(source, code.co_filename) if key(each) == key(code)]
    places = set(code.co_positions())  # two lambdas may share a line
    return max(alike, key=lambda each: len(places & set(each.co_positions())), default=None)


@lru_cache(maxsize=64)
def _compiled(source: str, file: str) -> list[CodeType]:
    try:
        tree = ast.fix_missing_locations(_Counting().visit(ast.parse(source)))
        codes = [compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)]
    except (SyntaxError, ValueError, RecursionError):
        return []
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return codes


def _meter(method: str, at: ast.AST, *args: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(METER, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, list(args), []), at)


def _read_again(node: ast.expr) -> ast.expr | None:
    """The expression as a value, if working it out a second time can change nothing."""
    if any(isinstance(each, ast.Call | ast.NamedExpr | ast.Yield) for each in ast.walk(node)):
        return None
    again: Any = deepcopy(node)
    again.ctx = ast.Load()
    return again  # type: ignore[no-any-return]


class _Counting(ast.NodeTransformer):
    """Rewrites code to do the same, and to tell the `Meter`."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.pattern):
            return node
        again = None
        if isinstance(node, ast.AugAssign | ast.Subscript):
            again = _read_again(node.target if isinstance(node, ast.AugAssign) else node.value)
        match node:
            case ast.AugAssign(ast.Name(), ast.Add()) if again:
                node.value = _meter("appended", node, again, self.visit(node.value))
                return node
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(first), ast.Add()) as total) if (
                name == first
            ):
                node.value = _meter("joined", node, total.left, self.visit(total.right))
                return node
        match node := self.generic_visit(node):
            case ast.FunctionDef() | ast.For() | ast.While():
                node.body.insert(0, ast.copy_location(ast.Expr(_meter("step", node)), node))
            case ast.Lambda():
                node.body = ast.BoolOp(ast.And(), [_meter("step", node), node.body])
            case ast.comprehension():
                node.ifs.insert(0, _meter("step", node.iter))
            case ast.Call():
                node.func = _meter("calling", node.func, node.func)
            case ast.BinOp() | ast.Dict():
                return _meter("made", node, node)
            case ast.FormattedValue():
                node.value = _meter("sliced", node, node.value)
            case ast.Starred(ctx=ast.Load()):
                node.value = _meter("unpacked", node, node.value)
            case ast.Assign(targets=[ast.Tuple(parts) | ast.List(parts)]):
                if any(isinstance(part, ast.Starred) for part in parts):
                    node.value = _meter("unpacked", node, node.value)
            case ast.AugAssign():
                node.value = _meter("added", node, again or ast.Constant(None), node.value)
            case ast.Subscript(slice=ast.Slice(), ctx=ast.Load()):
                return _meter("sliced", node, node)
            case ast.Subscript(ctx=ast.Del()) | ast.Subscript(slice=ast.Slice()) if again:
                deletes = ast.Constant(isinstance(node.ctx, ast.Del))
                node.slice = _meter("changed", node, again, node.slice, deletes)
            case ast.Compare(left, [ast.In() | ast.NotIn() as how], [right]):
                found = _meter("contains", node, left, right)
                return found if isinstance(how, ast.In) else ast.UnaryOp(ast.Not(), found)
            case ast.Compare(left, [other], [right]) if type(other) in COMPARISONS:
                return _meter("compare", node, ast.Constant(COMPARISONS[type(other)]), left, right)
        return node
