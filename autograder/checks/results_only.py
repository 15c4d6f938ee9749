"""Tells from a check's source whether it uses the kit to judge results, and does nothing else.

Such a check gives the notebook copies of its arguments, so an answer that works in place cannot
move what it is compared with. Any doubt leaves the check as plain Python, which shares them.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

MAX_HELPER_DEPTH = 5
UNNAMED = "?"  # an argument that another function passed


class _MayWatchArguments(Exception):
    pass


@lru_cache(maxsize=1024)
def judges_only_results(check: Callable[..., object]) -> bool:
    try:
        return _Reader(inspect.unwrap(check), {"nb"}, MAX_HELPER_DEPTH).read()
    except (_MayWatchArguments, OSError, SyntaxError):
        return False


class _Reader:
    """Follows the names that hold what came from the notebook through one function."""

    def __init__(self, function: Any, theirs: set[str], depth: int) -> None:
        self._function, self._theirs, self._depth = function, theirs, depth
        self._passed: set[str] = set()  # the arguments of calls to the notebook, as written
        self._judges: set[str] = set()  # the names that hold an expectation or a plot
        self._uses_kit = False

    def read(self) -> bool:
        """Whether it judges anything."""
        definition = ast.parse(textwrap.dedent(inspect.getsource(self._function))).body[0]
        if not isinstance(definition, ast.FunctionDef):
            raise _MayWatchArguments
        for statement in definition.body:
            self._visit(statement)
        return self._uses_kit

    def _visit(self, node: ast.AST) -> None:
        match node:
            case (
                ast.For(target, value)
                | ast.comprehension(target, value)
                | ast.Assign([target], value)
            ):
                if self._is_theirs(value):
                    self._theirs |= {e.id for e in ast.walk(target) if isinstance(e, ast.Name)}
                if isinstance(value, ast.Call) and (self._is_kit(value) or _draws(value)):
                    self._judges.add(ast.unparse(target))
            case ast.ExceptHandler(name=str(name)):
                self._theirs.add(name)
            case ast.ListComp() | ast.GeneratorExp():
                for loop in node.generators:
                    self._visit(loop)
        was_called = bool(self._passed)
        for child in ast.iter_child_nodes(node):
            self._visit(child)
        if isinstance(node, ast.Call):
            self._note_call(node)
        elif self._may_watch(node, was_called):
            raise _MayWatchArguments

    def _may_watch(self, node: ast.AST, was_called: bool) -> bool:
        match node:
            case ast.Assert():
                return True
            case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[other]):
                return not isinstance(other, ast.Constant)
            case ast.If(test):
                raises = any(isinstance(each, ast.Raise) for each in ast.walk(node))
                return raises and bool(self._passed) and not self._is_result(test)
            case ast.Subscript(value, ctx=ast.Store() | ast.Del()) | ast.AugAssign(value):
                return ast.unparse(value) in self._passed or self._is_theirs(value)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item])) if (
                name not in self._passed and name not in self._theirs
            ):
                self._theirs |= {name} if self._is_theirs(item) else set()
            case ast.Expr(ast.Call() as call):  # a call that is made for its effect
                is_read = self._is_kit(call) or self._helper(call)
                return not is_read and (was_called or self._is_theirs(call))
        return False

    def _note_call(self, call: ast.Call) -> None:
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        if self._is_kit(call):
            self._uses_kit = True
            is_first = isinstance(call.func, ast.Name) and call.func.id != "Mismatch"
            if is_first and self._passed and given and not self._is_result(given[0]):
                raise _MayWatchArguments
        elif self._is_theirs(call.func):
            self._passed |= {ast.unparse(each) for each in given}
        elif helper := self._helper(call):
            if not self._depth:
                raise _MayWatchArguments
            names = [*inspect.signature(helper).parameters][: len(call.args)]
            pairs = [
                *zip(names, call.args, strict=False),
                *((k.arg, k.value) for k in call.keywords),
            ]
            theirs = {str(name) for name, value in pairs if self._is_theirs(value)}
            if theirs or self._passed:  # it may look at what an earlier call was given
                inner = _Reader(helper, theirs, self._depth - 1)
                inner._passed |= {UNNAMED} if self._passed else set()
                self._uses_kit |= inner.read()
                self._passed |= {
                    ast.unparse(e) for _, e in pairs if inner._passed and not self._is_theirs(e)
                }

    def _is_kit(self, call: ast.Call) -> bool:
        """Whether it is a function of the kit, or a method of what one gave."""
        match call.func:
            case ast.Name(name):
                module = getattr(self._function.__globals__.get(name), "__module__", "")
                return str(module).startswith("autograder.checks")
            case ast.Attribute(ast.Call() as earlier):
                return _draws(earlier) or self._is_kit(earlier)
            case ast.Attribute(ast.Name(name)):
                return name in self._judges
        return False

    def _helper(self, call: ast.Call) -> Any:
        found = self._function.__globals__.get(getattr(call.func, "id", ""))
        is_own = inspect.isfunction(found) and found.__globals__ is self._function.__globals__
        return found if is_own else None

    def _is_theirs(self, node: ast.AST) -> bool:
        return any(isinstance(e, ast.Name) and e.id in self._theirs for e in ast.walk(node))

    def _is_result(self, node: ast.expr) -> bool:
        """Whether each part comes from the notebook, and is not also one of its arguments."""
        match node:
            case ast.Tuple(parts) | ast.List(parts) | ast.BoolOp(_, parts):
                return all(map(self._is_result, parts))
        passed = (each for each in self._outside_calls(node) if ast.unparse(each) in self._passed)
        return self._is_theirs(node) and not any(map(self._is_theirs, passed))

    def _outside_calls(self, node: ast.AST) -> Iterator[ast.AST]:
        yield node
        is_theirs = isinstance(node, ast.Call) and self._is_theirs(node.func)
        for child in [node.func] if is_theirs else ast.iter_child_nodes(node):  # type: ignore[attr-defined]
            yield from self._outside_calls(child)


def _draws(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr == "draw"
