"""Calls that libraries accepted until lately, and now refuse."""

import ast
import random
from collections.abc import Callable
from traceback import walk_tb
from types import FrameType
from typing import Any

import numpy

from autograder.sandbox.shell.failed_call import call_at, node_at, value_again

AS_ONE_NUMBER = "take an array as one number"
# Each fails with the very error that the student's call got, where this version refuses it.
ONCE_ALLOWED: dict[str, Callable[[], object]] = {
    AS_ONE_NUMBER: lambda: float(numpy.ones(1)),
    "make an array of rows of unequal length": lambda: numpy.array([[0], [0, 0]]),
    "sample from a set": lambda: random.Random(0).sample({0}, 1),  # type: ignore[arg-type]
}
SAME_START = 60  # an error's text may go on to give shapes


def no_longer_done(error: BaseException) -> str:
    """Completes "the grader's version does not ...", if another version does."""
    if not isinstance(error, TypeError | ValueError | KeyError):
        return ""
    # scikit-learn renames its options, such as `loss="log"`.
    if type(error).__name__ == "InvalidParameterError":
        return "take that option" if "Got '" in str(error) else ""
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    if found := next(filter(None, (_refused_in(frame, error) for frame in frames)), ""):
        return found
    what = next((what for what, call in ONCE_ALLOWED.items() if _fails_alike(call, error)), "")
    return "" if what and _was_never_allowed(what, error) else what


def _was_never_allowed(what: str, error: BaseException) -> bool:
    """numpy has the same words for calls that no version took."""
    step = error.__traceback__
    while step and step.tb_next:
        step = step.tb_next
    if step and (operation := node_at(step, ast.BinOp)):
        return _shapes_clash(operation, step.tb_frame)
    if not step or not (call := call_at(step)):
        return False
    if what == AS_ONE_NUMBER:
        given = (value_again(argument, step.tb_frame) for argument in call.args)
        return any(isinstance(each, numpy.ndarray) and each.size != 1 for each in given)
    kinds = (ast.unparse(word.value) for word in call.keywords if word.arg == "dtype")
    return any("float" in kind or "int" in kind for kind in kinds)


def _shapes_clash(operation: ast.BinOp, frame: FrameType) -> bool:
    """Whether it fails even on the array of objects that older versions made of unequal rows."""
    sides = [value_again(side, frame) for side in (operation.left, operation.right)]
    if any(side is None for side in sides):
        return False
    try:
        left, right = (
            side.shape if isinstance(side, numpy.ndarray) else numpy.array(side, object).shape
            for side in sides
        )
        if isinstance(operation.op, ast.MatMult):
            return left[-1:] != right[-2:][:1]
        numpy.broadcast_shapes(left, right)
    except ValueError:
        return True
    return False


def _refused_in(frame: FrameType, error: BaseException) -> str:
    library = str(frame.f_globals.get("__name__")).partition(".")[0]
    match library, frame.f_code.co_qualname, error:
        case _, "pandas._libs.tslibs.offsets.to_offset", ValueError():
            return "take that frequency"
        case "pandas", "Series.__getitem__", KeyError() if _is_a_position(frame.f_locals):
            return "take a position in place of a label"
        case "pandas", "DataFrame._reduce" | "GroupBy._cython_agg_general", TypeError():
            return "leave out the columns that are not numbers"
        case "pandas", "DataFrame.corr" | "DataFrame.cov", ValueError():
            return "leave out the columns that are not numbers"
        case "matplotlib", "RcParams.__setitem__", KeyError():
            return "have that setting"
    return ""


def _is_a_position(names: dict[str, Any]) -> bool:
    key, series = names["key"], names["self"]
    is_in_range = isinstance(key, int | numpy.integer) and -len(series) <= key < len(series)
    return bool(is_in_range and series.index.dtype.kind not in "iuf")


def _fails_alike(call: Callable[[], object], error: BaseException) -> bool:
    try:
        call()
    except Exception as sample:
        if type(sample) is type(error) and error.args and isinstance(error.args[0], str):
            return error.args[0][:SAME_START] == str(sample)[:SAME_START]
    return False
