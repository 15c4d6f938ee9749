"""Edits to a call: which function, and with which arguments."""

import ast
import builtins
from collections.abc import Iterator
from difflib import get_close_matches

from autograder.grading.repair.code import ATOM, PRODUCT, SUM, Code, Edit, binding
from autograder.grading.repair.kin import IN_PLACE, KEYWORDS, KIN, REDUCING, SYMBOLS, WITH_AXIS


def attribute_edits(code: Code, node: ast.Attribute) -> Iterator[Edit]:
    end, name, parent = code.end(node), node.attr, code.parent[node]
    for other in KIN.get(name) or get_close_matches(name, KIN, 1, 0.75):
        patch = end - len(name), end, other
        yield code.edit(node.end_lineno or 0, "function", f"{name} {other}", 1, patch)
    if name == "T":
        yield code.put(node, code.text(node.value, ATOM), "transpose", "", 1)
    elif isinstance(parent, ast.Assign) and parent.targets == [node]:
        call = f"{code.text(node)}({code.text(parent.value)})"
        yield code.put(parent, call, "call", "assigned", 2)
    elif getattr(parent, "func", None) is not node and name in KIN:
        yield code.put(node, f"{code.text(node)}()", "call", "not called", 1)


def call_edits(code: Code, node: ast.Call) -> Iterator[Edit]:
    function = node.func
    name = str(getattr(function, "id", getattr(function, "attr", "")))
    if name == "print" and not isinstance(code.parent[node], ast.Return):
        return
    yield from _arguments(code, node, name)
    yield from _closing_bracket(code, node)
    inside = ", ".join(map(code.text, (*node.args, *node.keywords)))
    if code.numpy and name in ("len", "sum", "abs", "mean", "max") and node.args:
        yield code.put(function, f"{code.numpy}.linalg.norm", "function", f"{name} norm", 2)
    if code.numpy and name == "solve" and len(node.args) == 2:
        matrix, side = code.text(node.args[0]), code.text(node.args[1], ATOM)
        new = f"{code.numpy}.linalg.pinv({matrix}) @ {side}"
        yield code.put(node, new, "function", "solve pinv", 2, PRODUCT)
    if isinstance(function, ast.Name):
        own = (each.name for each in code.tree.body if isinstance(each, ast.FunctionDef))
        for other in KIN.get(name, ()) if hasattr(builtins, name) else own:
            if other != name and (hasattr(builtins, other) or not hasattr(builtins, name)):
                detail = f"{name} {other}" if name in KIN else "own"
                yield code.put(function, other, "function", detail, 2)
        if name in code.variables(node):
            yield code.put(node, f"{name}[{inside}]", "call", "square brackets", 1)
    if isinstance(function, ast.Attribute):
        owner = code.text(function.value, ATOM)
        if name == "split":
            for step in ("lower", "strip"):
                yield code.put(function.value, f"{owner}.{step}()", "missing_step", step, 2)
        yield code.put(node, owner, "extra_step", name if name in KIN else "", 2)
        if not inside:
            yield code.put(node, code.text(function), "call", "called", 3)
        if name in IN_PLACE and not isinstance(code.parent[node], ast.Expr):
            new = IN_PLACE[name].format(owner=owner, comma=", " * bool(inside), arguments=inside)
            yield code.put(node, new, "in_place", "gives None", 1, SUM if "+" in new else ATOM)
        if name == "copy" or (not inside and hasattr(builtins, name)):
            new = f"{'list' if name == 'copy' else name}({owner})"
            yield code.put(node, new, "call", "not a method", 2)
        if len(node.args) == 1 and isinstance(node.args[0], ast.Name):
            yield code.swap(function.value, node.args[0], "order", "owner", 3)
    for kept in node.args[:2]:
        detail = name if name in KIN else ""
        yield code.put(node, code.text(kept), "extra_step", detail, 2, binding(kept))


def _closing_bracket(code: Code, node: ast.Call) -> Iterator[Edit]:
    """The call takes in the operand that follows it, or lets go of its last one."""
    if not node.args:
        return
    first, parent = node.args[0], code.parent[node]
    head = code.source[code.start(node) : code.start(first)]
    tail = code.source[code.end(first) : code.end(node)]
    if isinstance(parent, ast.BinOp) and parent.left is node:
        rest = f"{SYMBOLS[type(parent.op)]} {code.text(parent.right, binding(parent) + 1)}"
        new = f"{head}{code.text(first, binding(parent))} {rest}{tail}"
        yield code.put(parent, new, "brackets", "call", 1)
    if isinstance(first, ast.BinOp):
        symbol, right = SYMBOLS[type(first.op)], code.text(first.right, binding(first) + 1)
        new = f"{head}{code.text(first.left)}{tail} {symbol} {right}"
        yield code.put(node, new, "brackets", "call", 1, binding(first))
        if binding(first) == PRODUCT:  # one call stands for two, as in sum(a / b)
            new = (
                f"{head}{code.text(first.left)}{tail} {symbol} {head}{code.text(first.right)}{tail}"
            )
            yield code.put(node, new, "brackets", "call", 2, PRODUCT)


def _arguments(code: Code, node: ast.Call, name: str) -> Iterator[Edit]:
    given = [*node.args, *node.keywords]
    texts = list(map(code.text, given))

    def called_with(arguments: list[str], kind: str, detail: str, rank: int) -> Edit:
        new = f"{code.text(node.func, ATOM)}({', '.join(arguments)})"
        return code.put(node, new, kind, detail, rank)

    for place, first in enumerate(node.args[:4]):
        for second in node.args[place + 1 : 4]:
            yield code.swap(first, second, "order", "arguments", 1)
    for place, lost in enumerate(
        given if len(given) > 1 or name in ("pop", "split", "sort") else ()
    ):
        kind = "axis" if getattr(lost, "arg", "") == "axis" else "argument"
        yield called_with(texts[:place] + texts[place + 1 :], kind, "dropped", 2)
    used = {keyword.arg for keyword in node.keywords}
    for added in KEYWORDS.get(name, ()):
        if added.partition("=")[0] not in used:
            yield called_with([*texts, added], "argument", added, 2)
    if name in ("min", "max", "sorted") and len(texts) == 1 and isinstance(given[0], ast.Name):
        own = (each.name for each in code.tree.body if isinstance(each, ast.FunctionDef))
        keys = [f"{texts[0]}.get"]
        for helper in own:
            keys += [helper, f"lambda each: {helper}({texts[0]}[each])"]
        for key in keys:
            yield called_with([*texts, f"key={key}"], "argument", "key", 3)
    if (
        name in WITH_AXIS
        and "axis" not in used
        and (code.numpy or isinstance(node.func, ast.Attribute))
    ):
        for axis in (0, 1):
            yield called_with([*texts, f"axis={axis}"], "axis", "", 1)
    if name in REDUCING and "axis" in used and "keepdims" not in used:
        yield called_with([*texts, "keepdims=True"], "axis", "kept", 2)
    if name == "range" and len(texts) == 1:
        yield called_with(["1", *texts], "off_by_one", "", 2)
        yield called_with(["1", f"{texts[0]} + 1"], "off_by_one", "", 2)
        yield called_with([f"{texts[0]} - 1", "-1", "-1"], "loop", "backwards", 3)
    elif name == "range" and len(texts) == 2:
        yield called_with([*texts, "-1"], "loop", "backwards", 3)
    if not node.keywords and not (isinstance(node.func, ast.Name) and hasattr(builtins, name)):
        for variable in code.variables(node)[:6]:
            if variable not in texts:
                yield called_with([*texts, variable], "argument", "added", 4 if texts else 3)
