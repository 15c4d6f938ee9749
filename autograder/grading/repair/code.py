"""An answer's code as edits see it, and the edit itself: a change to the text, not to the tree."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from autograder.grading.repair.kinds import SENTENCES

Patch = tuple[int, int, str]  # from, to, and the new text
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")
# How tightly each kind of expression binds. Anything else is an atom.
BINDING: dict[type, int] = {
    **dict.fromkeys((ast.Lambda, ast.IfExp, ast.NamedExpr, ast.Yield), 0),
    **{ast.Or: 1, ast.And: 2, ast.Not: 3, ast.Compare: 4},
    **dict.fromkeys((ast.BitOr, ast.BitXor, ast.BitAnd, ast.LShift, ast.RShift), 5),
    **dict.fromkeys((ast.Add, ast.Sub), 6),
    **dict.fromkeys((ast.Mult, ast.MatMult, ast.Div, ast.FloorDiv, ast.Mod), 7),
    **{ast.USub: 8, ast.UAdd: 8, ast.Invert: 8, ast.Pow: 9},
}
LOGIC, SUM, PRODUCT, ATOM = 1, 6, 7, 10
# The kinds of edit that may be made in several places at once.
REPEATED = {"operator", "comparison", "function", "axis", "name", "missing_step", "term", "call"}


class Edit(NamedTuple):
    line: int  # in `before`, from 1
    kind: str  # a key of `SENTENCES`
    detail: str  # tells edits of a kind apart, and holds none of the student's names
    rank: int  # from 1, for a common slip, to 4, for a long shot
    before: str
    patches: tuple[Patch, ...]  # in order

    @property
    def sentence(self) -> str:
        return SENTENCES[self.kind]

    @property
    def lines(self) -> list[int]:
        if self.kind not in REPEATED or len(self.patches) == 1:
            return [self.line]
        return sorted({self.before.count("\n", 0, start) + 1 for start, _, _ in self.patches})

    @property
    def source(self) -> str:
        """The edited code."""
        text = self.before
        for start, end, new in reversed(self.patches):
            text = text[:start] + new + text[end:]
        return text


def binding(node: ast.AST) -> int:
    is_operation = isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp)
    return BINDING.get(type(getattr(node, "op", None) if is_operation else node), ATOM)


class Code:
    def __init__(self, source: str) -> None:
        """Raises what `ast.parse` does."""
        self.source = source if source.endswith("\n") else source + "\n"
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(self.source)
        self.lines: list[str] = LINE.findall(self.source)
        self.starts = [0]
        for line in self.lines:
            self.starts.append(self.starts[-1] + len(line))
        self._is_ascii = source.isascii()
        self.parent: dict[ast.AST, Any] = {}
        self.scope: dict[ast.AST, Any] = {self.tree: self.tree}
        self.nodes: list[ast.AST] = []
        self._variables: dict[ast.AST, dict[str, int]] = {}
        self._walk(self.tree)

    def _walk(self, node: ast.AST) -> None:
        scope = node if isinstance(node, ast.FunctionDef) else self.scope[node]
        found = self._variables.setdefault(scope, {})
        for child in ast.iter_child_nodes(node):
            if not child._fields and not isinstance(child, ast.stmt):
                continue
            if child is getattr(node, "annotation", None) or child is getattr(
                node, "returns", None
            ):
                continue
            self.parent[child], self.scope[child] = node, scope
            self.nodes.append(child)
            if isinstance(child, ast.arg):
                found.setdefault(child.arg, 0)
            elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
                is_inner = any(isinstance(n, ast.comprehension) for n in self.around(child))
                found.setdefault(child.id, 0 if is_inner else child.lineno)
            if not isinstance(child, ast.JoinedStr):  # whose parts have no reliable places
                self._walk(child)

    def around(self, node: ast.AST) -> Iterator[Any]:
        """What holds the node, innermost first."""
        while node in self.parent:
            node = self.parent[node]
            yield node

    def variables(self, node: ast.AST, line: int = 0) -> list[str]:
        """The names of the node's own scope that are bound by its line, or by `line`."""
        line = line or getattr(node, "lineno", 0)
        return [name for name, at in self._variables[self.scope[node]].items() if at <= line]

    def parameters(self, node: ast.AST) -> list[str]:
        scope = node if isinstance(node, ast.FunctionDef) else self.scope[node]
        names = [each.arg for each in scope.args.args] if scope is not self.tree else []
        return [name for name in names if name != "self"]

    @cached_property
    def numpy(self) -> str:
        """The name under which the code uses numpy, if it seems to work on arrays."""
        if "numpy." in self.source:
            return "numpy"
        return "np" if re.search(r"\bnp\.|\s@\s|\.T\b|\.shape\b|axis=", self.source) else ""

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", self.source))

    def start(self, node: Any) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, column: int) -> int:
        if not self._is_ascii:  # the parser counts bytes
            column = len(self.lines[line - 1].encode()[:column].decode())
        return self.starts[line - 1] + column

    def text(self, node: Any, binds: int = 0) -> str:
        """The node's code, in brackets if it binds less tightly than `binds`."""
        text = self.source[self.start(node) : self.end(node)]
        return f"({text})" if binding(node) < binds else text

    def edit(self, line: int, kind: str, detail: str, rank: int, *patches: Patch) -> Edit:
        return Edit(line, kind, detail, rank, self.source, tuple(sorted(patches)))

    def put(
        self, node: Any, new: str, kind: str, detail: str, rank: int, binds: int = ATOM
    ) -> Edit:
        """Replaces the node with code that binds as tightly as `binds`."""
        start, end = self.start(node), self.end(node)
        if binds < ATOM and self.source[start - 1] + self.source[end] != "()":
            parent = self.parent[node]
            if binding(parent) < ATOM:
                is_first = getattr(parent, "left", None) is node
                new = f"({new})" if binds + is_first <= binding(parent) else new
            elif isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node:
                new = f"({new})"
        return Edit(node.lineno, kind, detail, rank, self.source, ((start, end, new),))

    def between(self, left: Any, right: Any, new: str) -> Patch:
        """Replaces the operator between two nodes, and keeps their brackets."""
        start = self.end(left)
        gap = self.source[start : self.start(right)]
        gap = re.sub(r"#.*", lambda comment: " " * len(comment[0]), gap)
        found = re.search(r"[^\s()\\]+(?:\s+(?:not|in)\b)?", gap)
        assert found
        is_spaced = gap[: found.start()].endswith(" ") and gap[found.end() :].startswith(" ")
        padded = f" {new} " if new[0].isalpha() and not is_spaced else new
        return start + found.start(), start + found.end(), padded

    def swap(self, a: Any, b: Any, kind: str, detail: str, rank: int, binds: int = 0) -> Edit:
        first = self.start(a), self.end(a), self.text(b, binds)
        second = self.start(b), self.end(b), self.text(a, binds)
        return self.edit(a.lineno, kind, detail, rank, first, second)

    def indent(self, node: Any) -> str:
        line: str = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def has_own_lines(self, node: Any) -> bool:
        rest = self.source[self.end(node) : self.starts[node.end_lineno]].strip()
        return node.col_offset == len(self.indent(node)) and rest[:1] in ("", "#")

    def span(self, first: Any, last: Any = None) -> tuple[int, int]:
        """The whole lines of these statements."""
        return self.starts[first.lineno - 1], self.starts[(last or first).end_lineno]

    def shifted(self, indent: str, first: Any, last: Any = None) -> str:
        """The lines of these statements, at another indent."""
        old = self.indent(first)
        lines = self.lines[first.lineno - 1 : (last or first).end_lineno]
        return "".join(indent + s[len(old) :] if s.startswith(old) else s for s in lines)
