"""Code in a normal form, which is the same for the many ways of writing one program.

It need not keep the meaning exactly: the order of statements and of operands is given up.
"""

import ast
import builtins
from collections.abc import Iterable, Sequence
from functools import lru_cache
from zlib import crc32

from autograder.similarity.variables import (
    EXITS,
    FUNCTIONS,
    Variables,
    is_print,
    parameters,
    reachable,
    written_by,
)

BUILTINS = frozenset(dir(builtins))
MIRRORED = {"Gt": "Lt", "GtE": "LtE"}
NEGATIVE = {"NotEq": "Eq", "NotIn": "In", "IsNot": "Is"}
UNORDERED = {"Eq", "Is", "Add", "Mult", "BitAnd", "BitOr", "And", "block"}
EMPTY = {"list": "List", "tuple": "Tuple", "dict": "Dict"}
IGNORED_FIELDS = {"ctx", "annotation", "returns", "type_comment", "kind"}


class Node:
    __slots__ = ("children", "key", "label", "line")

    def __init__(self, label: str, children: Sequence["Node"] = (), line: int = 0) -> None:
        if label in UNORDERED:
            children = sorted(children, key=lambda child: child.key)
        self.label, self.children, self.line = label, children, line
        self.key: int = hash((number_of(label), *[child.key for child in children]))


@lru_cache(maxsize=2**16)
def number_of(text: str) -> int:
    """Unlike `hash`, it is the same in every process."""
    return crc32(text.encode(errors="replace"))


def shape_of(body: Sequence[ast.stmt], known: frozenset[str], asked: frozenset[str]) -> Node:
    """`known` are the names in the starter's code, and `asked` those that it defines."""
    variables = Variables(body, None)
    if not asked.isdisjoint(variables.origins) and not known.issuperset(variables.origins):
        variables = Variables(body, known)
    return _Scope(variables, known, {}, keeps_prints=not variables.origins).block(body)


class _Scope:
    def __init__(
        self,
        variables: Variables,
        known: frozenset[str],
        roles: dict[str, Node],
        keeps_prints: bool,
    ) -> None:
        self._variables, self._known, self._keeps_prints = variables, known, keeps_prints
        self._roles = roles  # what stands in the place of each name

    def block(self, body: Sequence[ast.stmt], ending: type[ast.stmt] | None = None) -> Node:
        """`ending` is the bare exit that happens anyway when the block runs out."""
        found: list[Node] = []
        left = [each for each in reachable(body) if not self._is_idle(each)]
        for position, statement in enumerate(left):
            rest = left[position + 1 :]
            if isinstance(statement, ast.If):
                then, otherwise = statement.body, statement.orelse
                # What follows a branch that leaves is the other branch, with or without `else`.
                if _leaves(then):
                    otherwise, rest = [*otherwise, *rest], []
                elif _leaves(otherwise):
                    then, rest = [*then, *rest], []
                end = None if rest else ending
                found += _choice(
                    self.node(statement.test), self.block(then, end), self.block(otherwise, end)
                )
                if not rest:
                    break
            elif not (ending and isinstance(statement, ending) and _is_bare(statement)):
                found += self._statement(statement)
        return Node("block", found)

    def _is_idle(self, statement: ast.stmt) -> bool:
        if name := written_by(statement):
            return self._variables.is_dead(name) or bool(self._variables.stands_for(name))
        return is_print(statement) and not self._keeps_prints

    def _statement(self, statement: ast.stmt) -> list[Node]:
        line = statement.lineno
        match statement:
            case ast.For(target, over, body, otherwise):
                inner = self.block(body, ast.Continue)
                loop = Node("for", [self.node(target), self.node(over), inner], line)
                return [*([loop] if inner.children else []), *self.block(otherwise).children]
            case ast.While(test, body, otherwise):
                loop = Node("while", [self.node(test), self.block(body, ast.Continue)], line)
                return [loop, *self.block(otherwise).children]
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                return [
                    Node("=", self._all(pair), line) for pair in zip(targets, values, strict=True)
                ]
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                return [Node("=", self._all((target, value)), line)]
            case ast.AugAssign(target, operator, value):
                result = Node(type(operator).__name__, self._all((target, value)), line)
                return [Node("=", [self.node(target), result], line)]
            case ast.Return(ast.IfExp(test, one, other)):
                ways = (Node("block", [Node("Return", [self.node(e)], line)]) for e in (one, other))
                return _choice(self.node(test), *ways)
            case _ if isinstance(statement, FUNCTIONS):
                return [self._function(statement)]
        return [self.node(statement)]

    def _function(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> Node:
        names = parameters(function)
        variables = Variables(function.body, names)
        if not variables.has_result:  # then nothing leads to one, and all would be dead
            variables = Variables(function.body, None)
        roles = {
            name: self._name(name)
            for name in (*self._variables.origins, *self._roles)
            if name not in variables.origins
        }
        for position, name in enumerate(names):
            roles[name] = Node(f"parameter {position}")
            variables.origins.pop(name, None)
        inner = _Scope(variables, self._known, roles, keeps_prints=not variables.has_result)
        body = inner.block(function.body, ast.Return)
        return Node("def", [*self._all(function.args.defaults), body], function.lineno)

    def _name(self, name: str) -> Node:
        """A variable is known by how it first gets a value, which no renaming changes."""
        if name not in self._roles:
            self._roles[name] = Node("variable")  # while its own value is read
            if value := self._variables.stands_for(name):
                self._roles[name] = self.node(value)
            elif name in self._variables.origins:
                how, value = self._variables.origins[name]
                self._roles[name] = Node(f"variable {how}")
                self._roles[name].key = hash((number_of(how), self.node(value).key if value else 0))
            elif name in BUILTINS or name in self._known:
                self._roles[name] = Node(f"name {name}")
        return self._roles[name]

    def _all(self, nodes: Iterable[ast.AST]) -> list[Node]:
        return [self.node(each) for each in nodes]

    def node(self, node: ast.AST) -> Node:
        line = getattr(node, "lineno", 0)
        match node:
            case ast.Name(name):
                return self._name(name)
            case ast.Constant(value):
                return Node(_constant(value))
            case ast.Attribute(value, attribute):
                return Node(f".{attribute}", [self.node(value)], line)
            case ast.BinOp(left, operator, right):
                return Node(type(operator).__name__, self._all((left, right)), line)
            case ast.Call(ast.Name(name), [], []) if name in EMPTY:
                return Node(EMPTY[name])
            case ast.Call(function, arguments, keywords):
                match function, arguments:
                    case ast.Name("range"), (
                        [ast.Constant(0), stop] | [ast.Constant(0), stop, ast.Constant(1)]
                    ):
                        arguments = [stop]
                named = [Node(f"{k.arg}=", [self.node(k.value)], line) for k in keywords]
                named.sort(key=lambda each: each.key)
                return Node("call", [*self._all((function, *arguments)), *named], line)
            case ast.Compare(left, operators, rights):
                sides = self._all((left, *rights))
                links = [
                    _comparison(type(operator).__name__, sides[at], sides[at + 1], line)
                    for at, operator in enumerate(operators)
                ]
                return _all_of(links, line)
            case ast.UnaryOp(ast.Not(), operand):
                return _negated(self.node(operand))
            case ast.BoolOp(ast.And(), values):
                return _all_of(self._all(values), line)
            case ast.BoolOp(_, values):
                return _negated(_all_of([_negated(self.node(each)) for each in values], line))
            case ast.IfExp(test, one, other):
                asked, *ways = self._all((test, one, other))
                if asked.label == "not":
                    asked, ways = asked.children[0], ways[::-1]
                return Node("either", [asked, *ways], line)
            case ast.Slice(lower, upper, step):
                ends = [self.node(end) if end else Node("open") for end in (lower, upper, step)]
                return Node("slice", [Node("open") if ends[0].label == "0" else ends[0], *ends[1:]])
        children: list[Node] = []
        for field, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                children.append(self.block(value))
            elif field not in IGNORED_FIELDS:
                values = value if isinstance(value, list) else [value]
                children += self._all(each for each in values if isinstance(each, ast.AST))
        return Node(type(node).__name__, children, line)


def _constant(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and value.bit_length() > 64:
        return hex(value)  # `repr` refuses a very long number
    return repr(value)


def _comparison(operator: str, left: Node, right: Node, line: int) -> Node:
    if operator in MIRRORED:
        operator, left, right = MIRRORED[operator], right, left
    if operator == "LtE":
        return _negated(Node("Lt", [right, left], line))
    if operator in NEGATIVE:
        return _negated(Node(NEGATIVE[operator], [left, right], line))
    return Node(operator, [left, right], line)


def _negated(test: Node) -> Node:
    return test.children[0] if test.label == "not" else Node("not", [test], test.line)


def _all_of(tests: list[Node], line: int) -> Node:
    flat = [each for test in tests for each in (test.children if test.label == "And" else [test])]
    return flat[0] if len(flat) == 1 else Node("And", flat, line)


def _choice(test: Node, then: Node, otherwise: Node) -> list[Node]:
    if not (then.children or otherwise.children):
        return []
    if test.label == "not":
        test, then, otherwise = test.children[0], otherwise, then
    return [Node("if", [test, then, otherwise], test.line)]


def _leaves(body: Sequence[ast.stmt]) -> bool:
    match reachable(body):
        case [*_, ast.If(_, then, otherwise)]:
            return _leaves(then) and _leaves(otherwise)
        case [*_, last]:
            return isinstance(last, EXITS)
    return False


def _is_bare(leaving: ast.stmt) -> bool:
    value = getattr(leaving, "value", None)
    return value is None or (isinstance(value, ast.Constant) and value.value is None)
