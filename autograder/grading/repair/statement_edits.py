"""Edits to whole statements: what they do with a value, and where they stand."""

import ast
from collections.abc import Iterator
from typing import Any

from autograder.grading.repair.code import ATOM, PRODUCT, Code, Edit
from autograder.grading.repair.expression_edits import simple_values
from autograder.grading.repair.kin import OPERATORS, SYMBOLS

LOOPS = ast.For, ast.While
EMPTY_RESULTS = ("0", "[]", "None", "False", "True", "()", "''", "{}", "1", "-1")


def is_filler(node: ast.stmt) -> bool:
    """A docstring, or a `pass`."""
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, ast.Pass)


def statement_edits(code: Code, node: ast.stmt) -> Iterator[Edit]:
    if is_filler(node):
        return
    yield from _rewritten(code, node)
    if isinstance(node, ast.FunctionDef):
        yield from _function(code, node)
    elif code.has_own_lines(node) and not code.text(node).startswith("elif"):
        yield from _placed(code, node)
    if isinstance(node, ast.If):
        yield from _branches(code, node)


def _rewritten(code: Code, node: ast.stmt) -> Iterator[Edit]:
    in_loop = any(isinstance(each, LOOPS) for each in code.around(node))
    in_function = code.scope[node] is not code.tree
    match node:
        case ast.AugAssign(target, op, value):
            for new in (*OPERATORS[SYMBOLS[type(op)]].split(",")[:2], ""):
                patch = code.between(target, value, f"{new}=")
                yield code.edit(node.lineno, "operator", f"{new}=", 2, patch)
            name = code.text(target)
            new = f"{name} = {name} {SYMBOLS[type(op)]} {code.text(value, 8)}"
            yield code.put(node, new, "in_place", "copy", 3)
            if isinstance(target, ast.Subscript) and isinstance(op, ast.Add):
                old = f"{code.text(target.value, ATOM)}.get({code.text(target.slice)}, 0)"
                new = f"{name} = {old} + {code.text(value, PRODUCT)}"
                yield code.put(node, new, "start_value", "missing key", 2)
        case ast.Assign([target], value) if in_loop:
            for new in ("+=", "*="):
                patch = code.between(target, value, new)
                yield code.edit(node.lineno, "operator", new, 2 + (new == "*="), patch)
        case ast.Expr(ast.Compare(left, [ast.Eq()], [right])):
            yield code.edit(node.lineno, "operator", "=", 1, code.between(left, right, "="))
        case ast.Expr(ast.Call(ast.Name("print"), [*shown])):
            for each in shown[-1:] if in_function else ():
                yield code.put(node, f"return {code.text(each)}", "result", "printed", 1)
        case ast.Expr(value):
            text = code.text(value)
            if in_function:
                yield code.put(node, f"return {text}", "result", "not returned", 2)
            names = (n.id for n in ast.walk(value) if isinstance(n, ast.Name))
            for name in dict.fromkeys(n for n in names if n in code.variables(node)):
                yield code.put(node, f"{name} = {text}", "result", "not kept", 2)
        case ast.Break() | ast.Continue() | ast.Return() if in_loop:
            for word in ("break", "continue"):
                yield code.put(node, word, "control", word, 2)
            for result in simple_values(code, node, node.lineno):
                if not isinstance(node, ast.Return):
                    yield code.put(node, f"return {result}", "control", "return", 3)
        case ast.While() | ast.If() if not code.text(node).startswith("elif") and not node.orelse:
            old, new = ("if", "while") if isinstance(node, ast.If) else ("while", "if")
            patch = code.start(node), code.start(node) + len(old), new
            yield code.edit(node.lineno, "control", new, 3, patch)
    match node:
        case ast.Return(None):
            for result in simple_values(code, node, node.lineno):
                yield code.put(node, f"return {result}", "value", "", 2)
        case ast.Assign() | ast.AugAssign() | ast.Return() if isinstance(node.value, ast.Call):
            if isinstance(method := node.value.func, ast.Attribute):
                new = code.text(node.value)
                if isinstance(node, ast.Return):
                    new += f"; return {code.text(method.value, ATOM)}"
                yield code.put(node, new, "in_place", "gives None", 1)


def _function(code: Code, node: ast.FunctionDef) -> Iterator[Edit]:
    body = [each for each in node.body if not is_filler(each)]
    if not body or not code.has_own_lines(body[0]):
        return
    first, last = body[0], body[-1]
    indent, top, bottom = code.indent(first), code.span(first)[0], code.span(last)[1]

    def opening(text: str, kind: str, detail: str, rank: int) -> Edit:
        return code.edit(first.lineno, kind, detail, rank, (top, top, f"{indent}{text}\n"))

    if _may_end(last):
        for value in simple_values(code, last, last.end_lineno or 0):
            patch = bottom, bottom, f"{indent}return {value}\n"
            yield code.edit(last.lineno, "missing_return", "", 1, patch)
    for name in code.parameters(node):
        for value in EMPTY_RESULTS:
            guard = f"if len({name}) == 0:\n{indent}{indent[:4]}return {value}"
            yield opening(guard, "empty_input", "", 2 if value in EMPTY_RESULTS[:4] else 3)
        yield opening(f"{name} = {name}.copy()", "in_place", "copy", 2)
        yield opening(f"{name} = list({name})", "conversion", "container", 3)
    for name in _changed_names(code, node):
        for value in ("[]", "0", "{}", "()", "''", "1"):
            yield opening(f"{name} = {value}", "start_value", "", 2)
    for a, b in zip(node.args.args, node.args.args[1:], strict=False):
        yield code.swap(a, b, "order", "parameters", 3)


def _may_end(node: ast.stmt) -> bool:
    if isinstance(node, ast.If) and node.orelse:
        return _may_end(node.body[-1]) or _may_end(node.orelse[-1])
    return not isinstance(node, ast.Return | ast.Raise)


def _changed_names(code: Code, function: ast.FunctionDef) -> list[str]:
    """Names that the function adds to or assigns, but not at its top level."""
    started, found = set(code.parameters(function)), []
    for node in (each for each in code.nodes if code.scope[each] is function):
        match node:
            case ast.Assign([ast.Name(name)]) if code.parent[node] is function:
                started.add(name)
            case (
                ast.AugAssign(ast.Name(name))
                | ast.Assign([ast.Name(name) | ast.Subscript(ast.Name(name))])
                | ast.Attribute(ast.Name(name), "append" | "extend")
            ) if name not in started:
                found.append(name)
    return list(dict.fromkeys(found))


def _block(code: Code, node: ast.stmt) -> list[ast.stmt]:
    blocks = (getattr(code.parent[node], name, []) for name in ("body", "orelse", "finalbody"))
    return next(block for block in blocks if node in block)


def _placed(code: Code, node: ast.stmt) -> Iterator[Edit]:
    """The statement is dropped, indented or moved."""
    block, line, indent = _block(code, node), node.lineno, code.indent(node)
    place, (start, end) = block.index(node), code.span(node)
    gone = start, end, f"{indent}pass\n" if len(block) == 1 else ""
    yield code.edit(line, "extra_statement", type(node).__name__, 2, gone)
    holders = [each for each in code.around(node) if isinstance(each, (*LOOPS, ast.If))]
    for holder in holders:
        if code.scope[holder] is not code.scope[node] or code.text(holder).startswith("elif"):
            continue
        moved, (above, below) = code.shifted(code.indent(holder), node), code.span(holder)
        kind = "indent" if below == end else "moved"
        yield code.edit(line, kind, "out", 1 if below == end else 3, gone, (below, below, moved))
        if isinstance(node, ast.Assign | ast.If):
            yield code.edit(line, "moved", "up", 2, (above, above, moved), gone)
    earlier: Any = block[place - 1] if place else None
    if earlier and code.has_own_lines(earlier) and not is_filler(earlier):
        above = code.span(earlier)[0]
        yield code.edit(line, "moved", "up", 2, (above, above, code.source[start:end]), gone)
    while isinstance(earlier, (*LOOPS, ast.If)):
        earlier = (earlier.orelse or earlier.body)[-1]
        if code.has_own_lines(earlier) and not code.text(earlier).startswith("elif"):
            inside = code.shifted(code.indent(earlier), node)
            yield code.edit(line, "indent", "in", 2, (start, end, inside))
    later = block[place + 1] if place + 1 < len(block) else None
    if isinstance(node, ast.Assign) and isinstance(later, LOOPS):
        at = code.span(later.body[0])[0]
        inside = code.shifted(code.indent(later.body[0]), node)
        yield code.edit(line, "moved", "in", 3, gone, (at, at, inside))
    if not later and _may_end(node):
        for step, rank in _closing_steps(code, node, holders):
            detail = "break" if step == "break" else "step"
            patch = end, end, f"{indent}{step}\n"
            yield code.edit(line, "missing_statement", detail, rank, patch)


def _closing_steps(code: Code, node: ast.stmt, holders: list[Any]) -> Iterator[tuple[str, int]]:
    """What is often left off the end of a block."""
    loop = next((each for each in holders if isinstance(each, LOOPS)), None)
    if loop and code.parent[node] is not loop:
        yield "break", 2
    if isinstance(loop, ast.While):
        tested = (n.id for n in ast.walk(loop.test) if isinstance(n, ast.Name))
        for name in dict.fromkeys(n for n in tested if n in code.variables(node)):
            yield from ((f"{name} += 1", 2), (f"{name} -= 1", 3))
    match code.parent[node]:
        case ast.If(ast.Compare(left, [ast.Lt() | ast.Gt() | ast.LtE() | ast.GtE()], [right])):
            for record, value in ((left, right), (right, left)):
                if loop and isinstance(record, ast.Name):
                    yield f"{record.id} = {code.text(value)}", 3
    if not holders and "plt." in code.source:
        yield "plt.legend()", 2


def _branches(code: Code, node: ast.If) -> Iterator[Edit]:
    start, indent = code.start(node), code.indent(node)
    is_elif = code.text(node).startswith("elif")
    if is_elif:
        yield code.edit(node.lineno, "control", "if", 3, (start, start + 2, ""))
        if not node.orelse:
            patch = start, code.end(node.test), "else"
            yield code.edit(node.lineno, "logic", "else", 2, patch)
        below = code.span(node.body[-1])[1]
        yield code.edit(node.lineno, "extra_statement", "If", 2, (code.span(node)[0], below, ""))
    else:
        block = _block(code, node)
        if block.index(node) and isinstance(block[block.index(node) - 1], ast.If):
            yield code.edit(node.lineno, "control", "elif", 2, (start, start, "el"))
        if code.has_own_lines(node.body[0]) and not node.orelse:
            always = code.shifted(indent, node.body[0], node.body[-1])
            yield code.edit(node.lineno, "logic", "always", 3, (*code.span(node), always))
    if not node.orelse:
        return
    first, last = node.orelse[0], node.orelse[-1]
    above, below = code.span(node.body[-1])[1], code.span(last)[1]
    if code.text(first).startswith("elif"):
        if not is_elif:
            patch = start, code.start(first) + 2, ""
            yield code.edit(node.lineno, "extra_statement", "If", 2, patch)
        return
    lines = range(node.body[-1].end_lineno or 0, first.lineno)
    line = next((n + 1 for n in lines if code.lines[n].lstrip().startswith("else")), first.lineno)
    yield code.edit(line, "extra_statement", "else", 2, (above, below, ""))
    if code.has_own_lines(first):
        always = code.shifted(indent, first, last)
        yield code.edit(line, "control", "no else", 2, (above, below, always))
        loop = next((each for each in code.around(node) if isinstance(each, LOOPS)), None)
        if loop and loop.end_lineno == last.end_lineno:
            after = code.shifted(code.indent(loop), first, last)
            yield code.edit(first.lineno, "indent", "out", 1, (above, below, after))
