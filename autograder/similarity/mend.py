"""A tree for any code, so that a syntax error hides one line at most."""

import ast
import keyword
import re

from autograder.notebooks.code import parse

TOKEN = re.compile(
    r"""(?P<comment>\#.*)"""
    r"""|(?P<string>"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
    r"""|(?P<name>[^\W\d]\w*)|\d[\w.]*|[<>=!]=|\S"""
)
OPENER = re.compile(r"(if|elif|else|for|while|def|class|with|try|except|finally)\b")
# These cannot stand alone, so each is read as a statement that can.
STAND_INS = {"elif": "if", "else": "if 1", "try": "if 1", "finally": "if 1"}
CLOSERS = {"(": ")", "[": "]", "{": "}"}
# Dashes, quotes, spaces and signs, as a chat or a word processor sets them.
TYPESET = str.maketrans(
    "\u2013\u2014\u2212\u2018\u2019\u201c\u201d\xa0\xd7", "---''\"\" *", "\u200b"
)
MOST_LINES = 300
MOST_CUT = 3  # tokens at the end of a line
LONGEST_STATEMENT = 12  # lines


def tree_of(source: str) -> ast.Module:
    """Its line numbers are those of the source."""
    if tree := parse(source):
        return tree
    plain = source.translate(TYPESET).expandtabs(4)
    return parse(plain) or _line_by_line(plain.split("\n")[:MOST_LINES])


def _line_by_line(lines: list[str]) -> ast.Module:
    module = ast.Module([], [])
    blocks: list[tuple[int, list[ast.stmt]]] = [(-1, module.body)]
    branching: dict[int, ast.If] = {}  # by depth: the `if` that an `else` would belong to
    number = 0
    while number < len(lines):
        indent = len(lines[number]) - len(lines[number].lstrip())
        text, length = _logical_line(lines[number : number + LONGEST_STATEMENT])
        start, number = number, number + length
        if not text:
            continue
        while indent <= blocks[-1][0]:
            blocks.pop()
        opener = match[0] if (match := OPENER.match(text)) else ""
        node, into = _statement(text, opener), blocks[-1][1]
        ast.increment_lineno(node, start)
        earlier = branching.pop(len(blocks), None)
        if earlier and opener in ("elif", "else"):
            into = earlier.orelse
        if isinstance(node, ast.If):
            branching[len(blocks)] = node
        into.append(node)
        if opener and isinstance(body := getattr(node, "body", None), list):
            branching.pop(len(blocks) + 1, None)
            blocks.append((indent, body))
    return module


def _logical_line(lines: list[str]) -> tuple[str, int]:
    """The first statement without comments and with its brackets closed, and its length."""
    tokens: list[str] = []
    owed: list[str] = []
    first = ""
    for length, line in enumerate(lines, start=1):
        for token in TOKEN.finditer(line):
            if token[0] in CLOSERS:
                owed.append(CLOSERS[token[0]])
            elif owed and token[0] == owed[-1]:
                owed.pop()
            elif token.lastgroup == "comment":
                line = line[: token.start()]
        tokens.append(line.strip())
        if not owed and (length == 1 or parse(_completed(" ".join(tokens)))):
            return " ".join(tokens), length
        first = first or tokens[0].removesuffix(":") + "".join(reversed(owed))
    return first, 1


def _completed(text: str) -> str:
    return f"{text} pass" if text.endswith(":") else text


def _statement(text: str, opener: str) -> ast.stmt:
    text = STAND_INS.get(opener, opener) + text[len(opener) :]
    tokens = list(TOKEN.finditer(text))
    attempts = [text, re.sub(r"(?<![<>=!])=(?!=)", "==", text)] if opener else [text]
    attempts += [text[: token.start()] for token in tokens[:1:-1][:MOST_CUT]]
    for attempt in attempts:
        whole = f"{attempt.rstrip(': ')}:" if opener and not parse(attempt) else attempt
        if (tree := parse(_completed(whole))) and tree.body:
            return tree.body[0]
    # What the line returns or assigns still uses the variables in it.
    call = ast.Call(ast.Constant("unparsed"), list(map(_word, tokens)), [])
    node: ast.stmt = ast.Expr(call)
    match [token[0] for token in tokens]:
        case ["return", *_]:
            node = ast.Return(call)
        case [name, "=", *_]:
            node = ast.Assign([ast.Name(name, ast.Store())], call)
        case _ if opener:
            node = ast.If(call, [], [])
    return ast.fix_missing_locations(node)


def _word(token: re.Match[str]) -> ast.expr:
    if token.lastgroup == "name" and not keyword.iskeyword(token[0]):
        return ast.Name(token[0], ast.Load())
    return ast.Constant(token[0])
