"""Passes over a statement that only the student's machine could run, and notes what it was for."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from copy import copy
from traceback import walk_tb
from types import ModuleType
from typing import Any

from autograder.notebooks.code import bound_by
from autograder.sandbox.messages import ANY_NAME, Obstacle
from autograder.sandbox.shell import cosmetic_libraries
from autograder.sandbox.shell.obstacles import is_students, obstacle_in

HOOK = "_autograder_passes_over"
MAX_PASSES = 1000  # a long loop may fail in every round
MAX_NAMES = 200
MAX_DEPTH = 5  # each guard is a block, and Python compiles only 20 inside one another
CATCHES = re.compile(r"suppress|raises|expect|ignor\w*\(|error|exception", re.IGNORECASE)
CONTAINERS = (list, dict, set)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class PassingOver:
    def __init__(self, shell: Any) -> None:
        self.enabled = True
        self._shell = shell
        self._missing: set[str] = set()  # the names that passed-over statements were to define
        self._guarded: list[ast.stmt] = []
        self._passes = 0
        vars(builtins)[HOOK] = self._passes_guarded

    def guard_within(self, node: ast.stmt) -> None:
        """Lets the statements in the blocks of this one be passed over one by one."""
        self._passes = 0
        self._guard_blocks(node, (), 0)

    def passes(self, node: ast.stmt, error: BaseException) -> bool:
        """Whether the cell goes on after this statement raised this error."""
        if not self.enabled or not (reason := self._reason(error)):
            return False
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._import_the_rest(node, error)
            return True
        if self._defines_unprofiled(node, error):
            return True
        namespace = self._shell.user_ns
        imported = {n for e in ast.walk(node) if isinstance(e, ast.alias) for n in bound_by(e)}
        stored = {
            each.id if isinstance(each, ast.Name) else getattr(each, "name", None)
            for each in ast.walk(node)
            if not isinstance(getattr(each, "ctx", None), ast.Load)
        }
        # An earlier value must not pass for the one that this statement would have given.
        for name in set(bound_by(node)) & stored - imported:
            namespace.pop(name, None)
        self.note(node.lineno, reason, {*bound_by(node), *self._may_change(node, error)}, error)
        return True

    def note(
        self, line: int, reason: str, names: set[str], error: BaseException | None = None
    ) -> None:
        shell, reason = self._shell, reason[:300]
        self._missing |= names - shell.user_ns.keys()
        line += shell.lines_above
        place = f"Line {line}"
        if shell.inside:
            # Which of the other notebook's names depend on it cannot be seen from this one.
            place, line, names = f"A line of {shell.inside[0]}", shell.inside[1], {ANY_NAME, *names}
        module = error.name or "" if isinstance(error, ModuleNotFoundError) else ""
        shell.capture.note(f"{place} was passed over, as {reason}.")
        kept = tuple(name[:200] for name in sorted(names)[:MAX_NAMES])
        shell.capture.meet(Obstacle(reason, shell.cell_number, line, kept, module[:200]))

    def note_guess(self, reason: str) -> None:
        """The running statement goes on, but perhaps not with what it had at home."""
        if node := self._shell.statement:
            self.note(node.lineno, reason, set(bound_by(node)))

    def stands_in_for(self, error: BaseException | None) -> bool:
        """Whether the library that this error misses can now be imported, if only in name."""
        if not isinstance(error, ModuleNotFoundError):
            return False
        if self._shell.home_paths.finds_module(error.name or ""):
            return True
        if not cosmetic_libraries.stand_in(error.name):
            return False
        self._shell.capture.note(f"The grader does not have {error.name}, and did without it.")
        return True

    def _guard_blocks(self, node: ast.stmt, caught: tuple[ast.expr, ...], depth: int) -> None:
        """`caught` are the kinds of error that the student's own `try` is waiting for."""

        def guard(block: list[ast.stmt], kinds: tuple[ast.expr, ...] = caught) -> None:
            if depth < MAX_DEPTH:
                block[:] = (self._guard(each, kinds, depth + 1) for each in block)

        while isinstance(node, ast.If) and [type(each) for each in node.orelse] == [ast.If]:
            guard(node.body)
            node = node.orelse[0]  # an `elif` is no deeper than its `if`
        match node:
            case ast.If() | ast.For():
                guard(node.body)
                guard(node.orelse)
            # What is passed over may be the only way out of a loop that ends by `break`.
            case ast.While() if not any(isinstance(each, ast.Break) for each in ast.walk(node)):
                guard(node.body)
            case ast.With() if not any(CATCHES.search(ast.unparse(item)) for item in node.items):
                guard(node.body)
            case ast.Try():
                kinds = [handler.type for handler in node.handlers]
                if all(kinds):
                    guard(node.body, (*caught, *filter(None, kinds)))
                for block in (*(each.body for each in node.handlers), node.orelse, node.finalbody):
                    guard(block)

    def _guard(self, node: ast.stmt, caught: tuple[ast.expr, ...], depth: int) -> ast.stmt:
        self._guard_blocks(node, caught, depth)
        self._guarded.append(node)
        theirs = "".join(f"except ({ast.unparse(kind)}): raise\n" for kind in caught)
        source = f"try: pass\n{theirs}except:\n if not {HOOK}({len(self._guarded) - 1}): raise"
        (guard,) = ast.parse(source).body
        assert isinstance(guard, ast.Try)
        for part in ast.walk(guard):
            ast.copy_location(part, node)
        guard.body = [node]
        return guard

    def _passes_guarded(self, position: int) -> bool:
        error = sys.exception()
        if error is None or self._passes >= MAX_PASSES:
            return False
        passed = self.passes(self._guarded[position], error)
        self._passes += passed
        return passed

    def _reason(self, error: BaseException) -> str:
        if isinstance(error, NameError) and error.name and self._missing & {error.name, ANY_NAME}:
            return f"`{error.name}` was to come from a line that was passed over"
        if isinstance(error, AttributeError) and error.obj is self._shell:
            return "the grader has no Jupyter server"
        return obstacle_in(error)

    def _import_the_rest(self, node: ast.Import | ast.ImportFrom, error: BaseException) -> None:
        for alias in node.names:
            one = copy(node)
            one.names = [alias]
            failure = self._try(one) if len(node.names) > 1 else error
            while self.stands_in_for(failure):
                failure = self._try(one)
            if failure is None:
                continue
            if not (reason := self._reason(failure)):
                raise failure
            self.note(node.lineno, reason, set(bound_by(alias)), failure)

    def _defines_unprofiled(self, node: ast.stmt, error: BaseException) -> bool:
        """Whether a definition that failed for want of `@profile` works without it."""
        profiler = cosmetic_libraries.PROFILER
        if not (isinstance(error, NameError) and error.name == profiler):
            return False
        if not isinstance(node, DEFINITIONS):
            return False
        for each in ast.walk(node):
            if isinstance(each, DEFINITIONS):
                each.decorator_list = [
                    decorator
                    for decorator in each.decorator_list
                    if ast.unparse(getattr(decorator, "func", decorator)) != profiler
                ]
        if self._try(node):
            return False
        self._shell.capture.note(f"The grader does not have @{profiler}, and did without it.")
        return True

    def _try(self, node: ast.stmt) -> Exception | None:
        try:
            code = compile(ast.Module([node], []), self._shell.code_file, "exec")
            exec(code, self._shell.user_ns)
        except Exception as error:
            return error
        return None

    def _may_change(self, node: ast.stmt, error: BaseException) -> Iterator[str]:
        """The names that the statement might have filled or defined, without assigning to them."""
        namespace = self._shell.user_ns
        frames = [frame for frame, _ in walk_tb(error.__traceback__) if is_students(frame)]
        for name in (
            n for f in frames if f.f_code.co_name != "<module>" for n in f.f_code.co_names
        ):
            if name not in namespace or isinstance(namespace[name], CONTAINERS):
                yield from {name} - vars(builtins).keys()
        for each in ast.walk(node):
            match each:
                case ast.Name(id=name) if isinstance(namespace.get(name), CONTAINERS):
                    yield name
                case ast.Call(ast.Name("globals" | "exec")):
                    yield ANY_NAME
                case ast.Call(ast.Attribute(attr="run_line_magic" | "run_cell_magic"), arguments):
                    magic, *texts = (str(getattr(text, "value", "")) for text in arguments)
                    yield from set(re.findall(r"\w+", " ".join(texts))) - namespace.keys()
                    if magic == "run" or (magic, *texts) == ("store", "-r"):
                        yield ANY_NAME
                case (
                    ast.Expr(ast.Call(ast.Attribute(owner)))
                    | ast.Attribute(owner, ctx=ast.Store())
                    | ast.Subscript(owner, ctx=ast.Store())
                ):
                    while isinstance(owner, ast.Attribute | ast.Subscript):
                        owner = owner.value
                    name = owner.id if isinstance(owner, ast.Name) else ""
                    if name in namespace and not isinstance(namespace[name], ModuleType):
                        yield name
