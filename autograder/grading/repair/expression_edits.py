"""Edits within one expression: its operators, numbers, names and indices."""

import ast
import builtins
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from autograder.grading.repair.code import ATOM, LOGIC, PRODUCT, SUM, Code, Edit, binding
from autograder.grading.repair.kin import OPERATORS, SYMBOLS

LIBRARIES = "np", "numpy", "plt", "math"
MOST_NAMES = 8  # that are tried in the place of one


def expression_edits(code: Code, node: ast.expr) -> Iterator[Edit]:
    match node:
        case ast.Compare():
            yield from _comparison(code, node)
        case ast.BinOp():
            yield from _arithmetic(code, node)
        case ast.BoolOp():
            yield from _logic(code, node)
        case ast.UnaryOp(op, inner):
            kind = "logic" if isinstance(op, ast.Not) else "sign"
            yield code.put(node, code.text(inner), kind, "dropped", 1, binding(inner))
        case ast.Constant():
            yield from _constant(code, node)
        case ast.Name():
            yield from _name(code, node)
        case ast.Subscript():
            yield from _subscript(code, node)
        case ast.Tuple(parts, ast.Load()) | ast.List(parts, ast.Load()):
            yield from _collection(code, node, parts)
        case ast.Tuple([a, b]):
            yield code.swap(a, b, "order", "targets", 2)
        case ast.IfExp(_, a, b):
            yield code.swap(a, b, "order", "branches", 2)
        case ast.Dict([]):
            yield code.put(node, "[]", "conversion", "container", 2)
            yield code.put(node, "set()", "conversion", "container", 2)
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    if is_read and getattr(code.parent[node], "func", None) is not node:
        yield from _by_its_place(code, node)


def _comparison(code: Code, node: ast.Compare) -> Iterator[Edit]:
    sides = [node.left, *node.comparators]
    for left, op, right in zip(sides, node.ops, sides[1:], strict=False):
        old = SYMBOLS[type(op)]
        for place, new in enumerate(OPERATORS[old].split(",")):
            detail = "boundary" if {old, new} in ({"<", "<="}, {">", ">="}) else "other"
            patch = code.between(left, right, new)
            yield code.edit(left.end_lineno or 0, "comparison", detail, 1 + (place > 1), patch)
    match node:
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.NotEq() as op], [right]):
            if code.text(right) in ("[]", "()", "''", '""', "{}", "None", "0", "False"):
                test = f"len({code.text(left)}) {'!=' if isinstance(op, ast.NotEq) else '=='} 0"
                yield code.put(node, test, "empty_input", "", 1, binding(node))
        case ast.Compare(left, [ast.In() | ast.NotIn()], [right]):
            yield code.swap(left, right, "order", "operands", 3)
        case ast.Compare(left, [_, _], [middle, _]):
            patch = (
                code.start(left),
                code.end(middle),
                f"({code.source[code.start(left) : code.end(middle)]})",
            )
            yield code.edit(node.lineno, "brackets", "", 3, patch)


def _arithmetic(code: Code, node: ast.BinOp) -> Iterator[Edit]:
    old, left, right = SYMBOLS[type(node.op)], node.left, node.right
    for place, new in enumerate(OPERATORS[old].split(",")):
        patch = code.between(left, right, new)
        yield code.edit(left.end_lineno or 0, "operator", f"{old} {new}", 1 + (place > 1), patch)
    if old != "*":
        yield code.swap(left, right, "order", "operands", 2 + (old == "+"), binding(node) + 1)
    for kept, lost in ((left, right), (right, left)):
        is_one = old in "+-" and code.text(lost) == "1"
        kind = "off_by_one" if is_one else "term"
        yield code.put(node, code.text(kept), kind, "", 1 if is_one else 2, binding(kept))
    if isinstance(left, ast.BinOp):
        inner = f"({code.text(left.right, binding(node))} {old} {code.text(right, binding(node))})"
        new = f"{code.text(left.left, binding(left))} {SYMBOLS[type(left.op)]} {inner}"
        yield code.put(node, new, "brackets", "", 2, binding(left))
    if isinstance(right, ast.BinOp):
        inner = f"({code.text(left, binding(node))} {old} {code.text(right.left, binding(node))})"
        new = f"{inner} {SYMBOLS[type(right.op)]} {code.text(right.right, binding(right) + 1)}"
        yield code.put(node, new, "brackets", "", 2, binding(right))


def _logic(code: Code, node: ast.BoolOp) -> Iterator[Edit]:
    word, other = ("and", "or") if isinstance(node.op, ast.And) else ("or", "and")
    for left, right in pairwise(node.values):
        yield code.edit(node.lineno, "logic", "and or", 1, code.between(left, right, other))
        yield code.swap(left, right, "order", "conditions", 2)
        if isinstance(left, ast.Compare) and not isinstance(right, ast.Compare | ast.BoolOp):
            whole = f"{code.text(left.left)} {SYMBOLS[type(left.ops[0])]} {code.text(right)}"
            yield code.put(right, whole, "logic", "half a comparison", 1)
    for lost in node.values:
        kept = (code.text(each, binding(node)) for each in node.values if each is not lost)
        yield code.put(node, f" {word} ".join(kept), "logic", "part", 2, LOGIC)


def _constant(code: Code, node: ast.Constant) -> Iterator[Edit]:
    value, parent = node.value, code.parent[node]
    if isinstance(value, bool):
        yield code.put(node, str(not value), "constant", "truth", 1)
    elif isinstance(value, int | float):
        is_axis = getattr(parent, "arg", "") == "axis"
        if isinstance(value, int):
            for near in (value + 1, value - 1):
                yield code.put(node, str(near), "axis" if is_axis else "off_by_one", "", 1)
        for other in () if is_axis else (0, 1, 2, -1, 0.5, value * 2, value * 10, -value):
            if other != value and (code.numpy or other in (0, 1, 2, -1) or abs(value) > 2):
                yield code.put(node, str(other), "constant", "number", 3)
        if value == 0 and isinstance(parent, ast.Assign):
            for far in ("float('inf')", "-float('inf')"):
                yield code.put(node, far, "constant", "start", 3)
    elif isinstance(value, str) and len(value) < 20 and not isinstance(parent, ast.Expr):
        others = (value.lower(), value.upper(), value.capitalize(), value.strip(), "", " ")
        for text in (each for each in dict.fromkeys(others) if each != value):
            yield code.put(node, repr(text), "constant", "text", 3)
    if isinstance(parent, ast.BinOp | ast.Compare | ast.Call | ast.Subscript | ast.Slice):
        for name in code.variables(node)[:MOST_NAMES] if type(value) in (int, float) else ():
            yield code.put(node, name, "constant", "variable", 4)


def _name(code: Code, node: ast.Name) -> Iterator[Edit]:
    known, parent = code.variables(node), code.parent[node]
    if isinstance(node.ctx, ast.Store):
        for name in known[-MOST_NAMES:] if isinstance(parent, ast.Assign | ast.AugAssign) else ():
            if name != node.id:
                yield code.put(node, name, "name", "target", 3)
        return
    is_unknown = node.id not in known and node.id not in vars(builtins) and node.id not in LIBRARIES
    if is_unknown:
        functions = [each.name for each in code.nodes if isinstance(each, ast.FunctionDef)]
        words = [*known, *functions, "True", "False", "None", "len", "range", "sorted", "list"]
        uses = [n for n in code.nodes if isinstance(n, ast.Name) and n.id == node.id]
        uses = [n for n in uses if code.scope[n] is code.scope[node]]
        close = get_close_matches(node.id, words, 2)
        for name in dict.fromkeys((*close, *code.parameters(node))) if uses[0] is node else ():
            patches = ((code.start(use), code.end(use), name) for use in uses)
            if name != node.id:
                yield code.edit(node.lineno, "name", "unknown", 1, *patches)
    if getattr(parent, "func", None) is not node and node.id not in LIBRARIES:
        for name in known[-MOST_NAMES:]:
            if name != node.id:
                yield code.put(node, name, "name", "variable", 2)


def _subscript(code: Code, node: ast.Subscript) -> Iterator[Edit]:
    owner, index = code.text(node.value, ATOM), node.slice
    if isinstance(node.ctx, ast.Load):
        yield code.put(node, owner, "index", "dropped", 2)
    match index:
        case ast.Slice():
            low, high, step = (
                code.text(each) if each else "" for each in (index.lower, index.upper, index.step)
            )
            tail = f":{step}" if step else ""
            others = [f"{high}:{low}{tail}", f":{high}{tail}", f"{low}:{tail}", f"{low}:{high}"]
            others += [f"{low or 1}:{high}{tail}", f"{low}:{high or -1}{tail}"]
            if isinstance(index.lower, ast.BinOp):  # what follows an item, for what precedes it
                others.append(f":{code.text(index.lower.left)}")
            for other in (*others, f"{low}:{high}:-1", low, high):
                if other:
                    yield code.put(index, other, "index", "slice", 2)
        case ast.Tuple([a, b]):
            yield code.swap(a, b, "transpose", "index", 1)
        case _ if isinstance(node.ctx, ast.Load):
            at = code.text(index)
            yield code.put(node, at, "index", "position", 3, binding(index))
            yield code.put(node, f"{owner}({at})", "call", "round brackets", 3)
            for other in (f":{at}", f"{at}:", *([f":, {at}"] if code.numpy else [])):
                yield code.put(index, other, "index", "slice", 3)
            if not isinstance(index, ast.Constant):
                yield code.put(node, f"{owner}.get({at}, 0)", "index", "missing key", 3)


def _collection(code: Code, node: ast.expr, parts: list[ast.expr]) -> Iterator[Edit]:
    if isinstance(code.parent[node], ast.Subscript):
        return
    inside = ", ".join(map(code.text, parts))
    other = f"[{inside}]" if isinstance(node, ast.Tuple) else f"({inside}{',' * (len(parts) == 1)})"
    yield code.put(node, other, "conversion", "container", 1)
    if not parts:
        yield code.put(node, "{}", "conversion", "container", 2)
    if len(parts) == 1:
        yield code.put(node, inside, "conversion", "item", 2, binding(parts[0]))
    for a, b in pairwise(parts[:4]):
        yield code.swap(a, b, "order", "items", 2)


def _by_its_place(code: Code, node: ast.expr) -> Iterator[Edit]:
    """Edits that suit any value in this place."""
    parent: Any = code.parent[node]
    text, atom = code.text(node), code.text(node, ATOM)
    is_result = isinstance(parent, ast.Return | ast.Assign | ast.AugAssign)
    is_plain = isinstance(node, ast.Name | ast.Call | ast.Subscript | ast.Attribute)
    called = code.text(parent.func) if isinstance(parent, ast.Call) else ""
    is_index = isinstance(parent, ast.Slice) or getattr(parent, "slice", None) is node
    if isinstance(parent, ast.Expr) or isinstance(node, ast.Slice | ast.Starred | ast.Lambda):
        return
    if getattr(parent, "test", None) is node or getattr(parent, "ifs", None) == [node]:
        yield code.put(node, f"not {code.text(node, 3)}", "logic", "not", 2)
        return
    if getattr(parent, "iter", None) is node:
        yield from _looped_over(code, node)
        return
    is_operand = isinstance(parent, ast.BinOp | ast.Compare)
    if is_plain or isinstance(node, ast.BinOp):
        is_position = is_index or called.endswith("range") or isinstance(parent, ast.Return)
        if is_position or is_result or is_operand or called:
            for step in ("+ 1", "- 1"):
                new = f"{code.text(node, SUM)} {step}"
                yield code.put(node, new, "off_by_one", "", 2 if is_position else 3, SUM)
        if (is_result or is_operand or called) and not isinstance(node, ast.BinOp):
            yield from _items_and_wholes(code, node)
    if is_result:
        yield from _results(code, node)
    is_array = code.numpy and text not in (code.numpy, "plt") and not text.endswith("linalg")
    if is_array and (is_plain or is_result) and not isinstance(parent, ast.Attribute):
        yield code.put(node, f"{atom}.T", "transpose", "", 2)
    if is_array and (is_result or is_operand or called) and not isinstance(node, ast.Constant):
        rank = 2 if is_result else 3
        yield code.put(node, f"-{code.text(node, 8)}", "sign", "added", rank, 8)
        yield code.put(node, f"{atom} ** 2", "missing_step", "square", rank, 9)
        for step in ("sqrt", "abs", "sum", "mean", "linalg.inv", "diag", "exp", "log"):
            rank += step in ("sum", "diag")
            yield code.put(node, f"{code.numpy}.{step}({text})", "missing_step", step, min(rank, 4))
        yield code.put(node, f"{atom}[:, None]", "axis", "new", 3)
        yield from _missing_terms(code, node, is_result)
        for scale in ("/ 2", "* 2"):
            yield code.put(node, f"{code.text(node, PRODUCT)} {scale}", "term", "", 3, PRODUCT)


def _missing_terms(code: Code, node: ast.expr, is_result: bool) -> Iterator[Edit]:
    names = code.variables(node, node.lineno - 1)[:MOST_NAMES] or code.parameters(node)
    unused = [name for name in names if code.words[name] == 1]
    for name in names if is_result else unused:
        rank = 2 if name in unused else 3
        for op, binds in (("+", SUM), ("-", SUM), ("@", PRODUCT), ("*", PRODUCT), ("/", PRODUCT)):
            yield code.put(node, f"{code.text(node, binds)} {op} {name}", "term", "", rank, binds)
        for first in (f"{name} @", f"{name}.T @", f"{name} -") if is_result else ():
            yield code.put(node, f"{first} {code.text(node, PRODUCT + 1)}", "term", "", 3, SUM)
    if is_result:
        text, product = code.text(node), code.text(node, PRODUCT)
        for name in names:
            for tail in (f"@ {name}.T", f"/ len({name})", f"* len({name})"):
                yield code.put(node, f"{product} {tail}", "term", "", 3, PRODUCT)
        yield code.put(node, f"1 / {code.text(node, ATOM)}", "missing_step", "1/", 3, PRODUCT)
        yield code.put(node, f"{code.numpy}.linalg.norm({text})", "missing_step", "norm", 3)


def _looped_over(code: Code, node: ast.expr) -> Iterator[Edit]:
    text = code.text(node)
    if text.startswith("range(len(") and text.endswith("))"):
        yield code.put(node, text[10:-2], "loop", "items", 2)
    for form in ("range({})", "range(len({}))", "enumerate({})", "reversed({})", "sorted({})"):
        yield code.put(node, form.format(text), "loop", form, 2)
    if not text.startswith(("range", "enumerate", "zip")):
        yield code.put(node, f"list({text})", "in_place", "copy", 2)
        for tail in ("[1:]", "[:-1]", ".items()", ".values()", ".split()"):
            yield code.put(node, code.text(node, ATOM) + tail, "loop", tail, 3)


def _items_and_wholes(code: Code, node: ast.expr) -> Iterator[Edit]:
    """An item was taken for its list, a list for its item, or either for a position."""
    text, parent = code.text(node), code.parent[node]
    if isinstance(getattr(parent, "op", None), ast.Add):
        yield code.put(node, f"[{text}]", "conversion", "item", 1)
        yield code.put(node, f"({text},)", "conversion", "item", 2)
        for kind in ("str", "int", "list", "tuple"):
            yield code.put(node, f"{kind}({text})", "conversion", "container", 3)
    elif isinstance(parent, ast.Assign | ast.Return):
        yield code.put(node, f"[{text}]", "conversion", "item", 2)
    if isinstance(parent, ast.Compare):
        yield code.put(node, f"{text}.lower()", "missing_step", "case", 4)
        yield code.put(node, f"abs({text})", "missing_step", "abs", 4)
    if isinstance(node, ast.Name):
        yield code.put(node, f"len({text})", "missing_step", "len", 3)
    if not code.numpy and not isinstance(node, ast.Call):
        for index in ("0", "1", "-1"):
            yield code.put(node, f"{text}[{index}]", "index", "added", 3 + (index == "-1"))
    loops = (n for n in code.around(node) if isinstance(n, ast.For))
    counters = [code.text(n.target) for n in loops if code.text(n.iter).startswith("range")]
    if isinstance(node, ast.Name) and text in counters:
        for name in code.variables(node)[:MOST_NAMES]:
            if name not in counters:
                yield code.put(node, f"{name}[{text}]", "index", "position", 2)
    elif isinstance(node, ast.Name):
        for counter in counters:
            yield code.put(node, f"{text}[{counter}]", "index", "added", 3)


def _results(code: Code, node: ast.expr) -> Iterator[Edit]:
    text, is_returned = code.text(node), isinstance(code.parent[node], ast.Return)
    is_literal = isinstance(node, ast.Constant | ast.List | ast.Tuple)
    for value in simple_values(code, node, node.lineno):
        if value != text:
            is_likely = is_literal or (value == "[]" and not is_returned)
            yield code.put(node, value, "value", "", 2 if is_likely else 3)
    if isinstance(node, ast.Constant):
        return
    if isinstance(node, ast.Name) and not is_returned:
        yield code.put(node, f"{text}.copy()", "in_place", "copy", 2)
    for kind in ("list", "tuple", *(("int", "float", "str", "bool") if is_returned else ())):
        yield code.put(node, f"{kind}({text})", "conversion", "container", 2 + (kind[0] in "sb"))
    for step in ("sorted", "abs", "sum", "len", "''.join") if is_returned else ():
        yield code.put(node, f"{step}({text})", "missing_step", step, 3)
    if is_returned:
        yield code.put(node, f"{code.text(node, ATOM)}[::-1]", "missing_step", "reverse", 3)
        yield code.put(node, f"not {code.text(node, 3)}", "logic", "not", 3)


def simple_values(code: Code, node: ast.AST, line: int) -> list[str]:
    """What a statement on this line might well return or assign."""
    names = code.variables(node, line)[::-1][:MOST_NAMES]
    sizes = [f"len({name})" for name in code.parameters(node)]
    return [*names, *sizes, "0", "[]", "False", "True", "None", "1", "-1", "()", "''"]
