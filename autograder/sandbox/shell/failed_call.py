"""Reads the call at which the student's code failed, and what it was given."""

import ast
import inspect
import linecache
from itertools import islice
from types import FrameType, TracebackType
from typing import TypeVar

import numpy

from autograder.notebooks.code import parse

Node = TypeVar("Node", bound=ast.expr)

# Functions and methods that change nothing, so that calling them once more is harmless.
PURE = """abs absolute array asarray cos det diag diagonal dot exp eye flatten inv len log lstsq
    matmul max mean min norm ones outer pinv power prod ravel reshape sin solve sqrt square squeeze
    std sum trace transpose var zeros""".split()  # noqa: SIM905
ARITHMETIC = (
    *(ast.Constant, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.List, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop),
)
DATA = (int, float, bool, list, tuple, numpy.ndarray, numpy.matrix, numpy.float64, numpy.int64)


def call_at(step: TracebackType) -> ast.Call | None:
    return node_at(step, ast.Call)


def node_at(step: TracebackType, kind: type[Node]) -> Node | None:
    """The expression that failed, if it is of this kind."""
    code = step.tb_frame.f_code
    first, line, start, column = next(islice(code.co_positions(), step.tb_lasti // 2, None))
    tree = parse("".join(linecache.getlines(code.co_filename)))
    nodes = (node for node in ast.walk(tree) if isinstance(node, kind)) if tree else ()
    for node in nodes:
        # Python may give only the last line of a method's call as its start.
        starts_there = kind is ast.Call or (node.lineno, node.col_offset) == (first, start)
        if starts_there and (node.end_lineno, node.end_col_offset) == (line, column):
            return node
    return None


def look_up(node: ast.expr, frame: FrameType) -> object:
    """The value of a dotted name. None of the student's code is run again to find it."""
    match node:
        case ast.Name(name):
            return {**frame.f_builtins, **frame.f_globals, **frame.f_locals}[name]
        case ast.Attribute(owner, name):
            return inspect.getattr_static(look_up(owner, frame), name)
    raise LookupError


def value_again(node: ast.expr, frame: FrameType) -> object:
    """The value of plain arithmetic on numbers and arrays. None for any other expression."""
    try:
        if not all(_is_harmless(each, frame) for each in ast.walk(node)):
            return None
        code = compile(ast.Expression(node), "<again>", "eval")
        with numpy.errstate(all="ignore"):
            return eval(code, {**frame.f_globals, **frame.f_locals})
    except Exception:
        return None


def _is_harmless(node: ast.AST, frame: FrameType) -> bool:
    match node:
        case ast.Name():
            value = look_up(node, frame)
            home = getattr(value, "__name__" if inspect.ismodule(value) else "__module__", "")
            return type(value) in DATA or home in ("numpy", "numpy.linalg", "math", "builtins")
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name in PURE
        case ast.keyword(name):
            return name != "out"
    return isinstance(node, ARITHMETIC)
