"""What each variable of a function, or of the top level, is for."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
CONTAINERS = (ast.List, ast.Dict, ast.Set)
MUTATORS = {"append", "extend", "add", "insert", "remove", "pop", "sort", "reverse", "update"}
EQUAL = (ast.Eq, ast.LtE, ast.GtE)


class Variables:
    """With `wanted`, a name that is none of these and leads to no result is dead."""

    def __init__(self, body: Sequence[ast.stmt], wanted: Iterable[str] | None) -> None:
        self.origins: dict[str, tuple[str, ast.AST | None]] = {}  # how each is first bound
        self.has_result = False
        self._stores, self._changed = Counter[str](), set[str]()
        self._reads: dict[str, list[str]] = defaultdict(list)  # by the name that they go into
        self._block(body)
        results = [n for into, ns in self._reads.items() if into not in self._stores for n in ns]
        self._live = self._reached([*results, *(self._stores if wanted is None else wanted)])
        self._loads = Counter(results)
        self._loads.update(
            n for into in self._live & self._stores.keys() for n in self._reads[into]
        )

    def is_dead(self, name: str) -> bool:
        return name in self._stores and name not in self._live

    def stands_for(self, name: str) -> ast.AST | None:
        """The value of a variable that only gives that value a name."""
        how, value = self.origins.get(name, ("", None))
        if how != "=" or self._stores[name] > 1 or name in self._changed or not self._loads[name]:
            return None
        if name in self._reached(self._reads[name]):  # as in `table = table.dropna()`
            return None
        return None if isinstance(value, CONTAINERS) and self._loads[name] > 1 else value

    def _reached(self, names: list[str]) -> set[str]:
        found: set[str] = set()
        names = list(names)
        while names:
            if (name := names.pop()) not in found:
                found.add(name)
                names += self._reads.get(name, ())
        return found

    def _block(self, body: Sequence[ast.stmt]) -> None:
        for statement in reachable(body):
            self._visit(statement, written_by(statement))

    def _visit(self, node: ast.AST, into: str) -> None:
        match node:
            case ast.Name(name, ast.Load()):
                self._reads[into].append(name)
                return
            case ast.Name(name):
                self._stores[name] += 1
                self.origins.setdefault(name, ("other", None))
                return
            case ast.Constant():
                return
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._bind(target, "=", value)
            case ast.For(target, value) | ast.comprehension(target, value):
                self._bind(target, "in", value)
            case ast.AugAssign(ast.Name(name)) | ast.Subscript(ast.Name(name), _, ast.Store()):
                self._changed.add(name)
            case ast.Attribute(ast.Name(name), method) if method in MUTATORS:
                self._changed.add(name)
            case ast.Return(ast.expr()):
                self.has_result = True
            case ast.Lambda(arguments):
                for position, argument in enumerate(arguments.args):
                    self.origins.setdefault(argument.arg, (f"lambda {position}", None))
            case ast.Expr() if is_print(node):
                return
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._stores[node.name] += 1
                self.origins.setdefault(node.name, ("def", None))
                inner = Variables(node.body, None)
                own = {*inner.origins, *(parameters(node) if isinstance(node, FUNCTIONS) else ())}
                self._reads[into] += [n for ns in inner._reads.values() for n in ns if n not in own]
                return
        for field in node._fields:
            child = getattr(node, field, None)
            if isinstance(child, list):
                if child and isinstance(child[0], ast.stmt):
                    self._block(child)
                    continue
                for each in child:
                    if isinstance(each, ast.AST):
                        self._visit(each, into)
            elif isinstance(child, ast.AST) and child._fields:
                self._visit(child, into)

    def _bind(self, target: ast.expr, how: str, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self.origins.setdefault(target.id, (how, value))
        elif isinstance(target, ast.Tuple | ast.List):
            for position, each in enumerate(target.elts):
                self._bind(each, f"{how} {position}", value)


def parameters(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[str]:
    given = function.args
    every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [argument.arg for argument in every if argument]


def written_by(statement: ast.stmt) -> str:
    """The one variable that a statement does nothing but change, if there is one."""
    match statement:
        case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)):
            return name
        case ast.AnnAssign(ast.Name(name)) | ast.FunctionDef(name):
            return name
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if method in MUTATORS:
            return name
    return ""


def is_print(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("print" | "display"))):
            return True
    return False


def reachable(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    """Without what never runs or does nothing, and without wrappers that change nothing."""
    found: list[ast.stmt] = []
    for statement in body:
        match statement:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.Import() | ast.ImportFrom():
                pass
            case ast.Assign([ast.Name(name)], ast.Name(same)) if name == same:
                pass
            case ast.Assert(test) if _truth(test):
                pass
            case ast.If(test, then, otherwise) if (truth := _truth(test)) is not None:
                found += reachable(then if truth else otherwise)
            case ast.If(_, [ast.Pass()], []) | ast.For(_, _, [ast.Pass()], []):
                pass
            case ast.While(test) if _truth(test) is False:
                pass
            case ast.For(_, ast.List([]) | ast.Call(ast.Name("range"), [ast.Constant(0)])):
                pass
            case ast.Try(inner, [ast.ExceptHandler(body=[ast.Raise(None)])], [], []):
                found += reachable(inner)
            case _:
                found.append(statement)
        if found and isinstance(found[-1], EXITS):
            break
    return found


def _truth(test: ast.expr) -> bool | None:
    """Of a test that is the same on every run."""
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.UnaryOp(ast.Not(), inner) if (truth := _truth(inner)) is not None:
            return not truth
        case ast.Compare(ast.Constant(int(a)), [operator], [ast.Constant(int(b))]):
            less, more = (ast.Lt, ast.LtE, ast.NotEq), (ast.Gt, ast.GtE, ast.NotEq)
            return isinstance(operator, less if a < b else more if a > b else EQUAL)
    return None
