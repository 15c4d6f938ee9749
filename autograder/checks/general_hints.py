"""Slips that can be recognised in any question. No hint holds a number from the answer."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import numpy as np

from autograder.checks.arrays import Floats, Shape, fit_shape, read_numbers
from autograder.checks.observed import Mismatch

T = TypeVar("T")
Closeness = Callable[[Floats, Floats], bool]

# Each states what was seen, and offers a cause only as one that may apply.
HINTS = {
    "placeholder": "Replace each `...` with your own code.",
    "untouched": "Write your answer in the function's body, and run that cell.",
    "prints": "Your function prints something and gives back `None`. The caller receives only "
    "what follows `return`.",
    "no_return": "Your function gives back `None` for this input. That happens when no `return` "
    "is reached, or when what is returned is itself `None`, as the result of `sort()` is.",
    "none": "A call that gives nothing back, such as `print(...)`, has the value `None`.",
    "not_called": "This is a function, not its result. Call it, with brackets.",
    "text": "This is text. Give the value itself, without quotes or formatting.",
    "not_finite": "Usual causes are a division by zero, an overflow, the root or logarithm of a "
    "negative number, and a gap in the data.",
    "many_truths": "There are several truth values here. Combine them into one.",
    "spelling": "Only capitals or spaces differ. Spell it exactly as the task does.",
    "other_word": "None of this check's cases has that result. Compare it with the task's wording.",
    "extra_results": "The right answer is in there, with other things. Give only what was asked "
    "for.",
    "flattened": "The right entries are there, but in one flat sequence, not in rows and columns.",
    "not_reduced": "There are several values where one is wanted. Find the step at which they "
    "should have become one.",
    "only_one": "This equals one of the values that were asked for. All of them are wanted.",
    "reduced": "This one number equals the norm, the total or the mean of the entries that were "
    "asked for. Give the entries themselves.",
    "too_few": "What is there matches one end of the right answer, and the rest is missing.",
    "too_many": "The right entries are there, with more before or after them.",
    "unfilled": "Some entries are right, and the rest are zero. Find where those should get their "
    "values.",
    "signs_lost": "The sizes are right, but not all the signs.",
    "reciprocal": "This is one over what was asked for.",
    "logarithm": "This is the logarithm of what was asked for.",
    "exponential": "What was asked for is the logarithm of this.",
    "outer_shape": "This has rows and columns where a single row of values is wanted. Find the "
    "step at which the second dimension comes in, or should go.",
    "transposed": "Rows and columns are the other way round.",
    "sign": "The size is right and the sign is not.",
    "reversed": "The right values are there, in reverse order.",
    "reordered": "The right values are there, in another order.",
    "timeout": "Usual causes are a `while` loop whose condition stays true, a loop that adds to "
    "what it runs over, and a method that is too slow for this input.",
    "repeated": "The right items are there, but some of them too often.",
    "key_spelling": "Apart from capitals and spaces, these are the right keys.",
    "missing_key": "That key is not there when this line looks it up. Print the keys at that "
    "moment. `in` tells whether one is there, and `get` gives a default if it is not.",
    "squared": "This is the square of what was asked for.",
    "square_root": "This is the square root of what was asked for.",
    "percentage": "This is off by a factor of 100, as a percentage is from a fraction.",
    "constant_factor": "For this input, the result is a multiple of the right one.",
    "truncated": "These are the right values with their decimals cut off. `int`, `//` and storing "
    "in an array of integers all do that.",
    "rounded": "This is close, but not close enough. If you round or retype a number on the way, "
    "keep its full precision instead.",
}
NUMBER = r"'(int|float|bool|numpy\.\w+\d)'"
# Words in the commonest errors, and what follows from those words alone. The first match counts.
# A hint speaks of arrays only where the words are numpy's own.
ERROR_HINTS = {
    "mismatch in its core dimension|shapes .* not aligned": "The shapes do not fit. A matrix "
    "product needs as many columns on its left as rows on its right, and `solve` needs as many "
    "rows in both arguments.",
    "could not be broadcast|could not broadcast": "Arrays whose shapes do not fit are paired entry "
    "by entry. Print the shape of each array on that line.",
    "must be square|expected square": "This operation needs a square matrix. Check the shape of "
    "what it is given.",
    "must be at least two-dimensional": "This operation needs a matrix, and is given a vector or a "
    "single number. `inv`, `det` and `solve` take a square one first.",
    "singular matrix": "A matrix that is inverted or solved with has no inverse for this input, "
    "because its rows or columns are dependent.",
    "truth value of an array with more": "An array of several entries stands where one truth value "
    "is needed, as in `if`, `and`, `or` or `max`. `np.all` and `np.any` combine its entries.",
    "all the input array": "The arrays that are joined do not fit together. Print their shapes: "
    "they must match along every axis but the one being joined.",
    r"bitwise_xor|for \^": "`^` does not work on these values. If you meant a power, write `**`.",
    "'NoneType'": "A value here is `None`. It may come from a function with no `return`, or "
    "from a method such as `append` or `sort`, which gives nothing back.",
    "'ellipsis'": "A `...` is still in place, here or in an answer that this one uses.",
    r"(function|method)' object is not subscriptable": "Square brackets follow a function. Call "
    "it with round ones.",
    r"(operand type|not supported between).*(function|method)'|(function|method)' object "
    "(is not|has no)": "A function is used as if it were a value. Call it, with round brackets, "
    "if you meant its result.",
    "does not have enough dimensions|for @: '(float|int|numpy.float)": "`@` needs an array on "
    "each side. To multiply by a single number, use `*`.",
    "'str' object is not callable": "Round brackets follow a value that is text. Indexing takes "
    "square ones. If you gave a function's name a value with `=`, undo it and restart the kernel.",
    f"{NUMBER} object is not callable": "A number is followed by a round bracket. Write `*` if "
    "you meant to multiply. A variable with the name of a function, such as `sum`, does this too.",
    "ndarray' object is not callable": "Round brackets follow an array. Indexing takes square "
    "ones, `.T` takes none, and a product needs `*` or `@`.",
    "'(tuple|list|dict|set)' object is not callable": "Round brackets follow a value that is not a "
    "function. Indexing takes square ones. A variable with the name of a function, such as `list`, "
    "does this too.",
    "can only concatenate": "`+` joins a list only to a list, a tuple to a tuple, and text to "
    "text. A list of one item is `[x]`, and a tuple of one is `(x,)`.",
    "'(list|tuple)' object has no attribute '(shape|T|ndim|reshape|dot|mean|flatten|astype)'|"
    "for @: .*'(list|tuple)'": "That works on an array, and this is a list or a tuple. `np.array` "
    "converts one.",
    rf"for \+=?: {NUMBER} and '(list|tuple)'": "A single number is added to a whole list or tuple. "
    "To join them, make the number one too: `[x]` or `(x,)`. For arithmetic, work on the items.",
    rf"for [-+]=?: ({NUMBER} and 'str'|'str' and {NUMBER})": "One side of this arithmetic is a "
    "number and the other is text, as in a `sum` over text. Print the values on that line, and "
    "see where the text comes from.",
    "operand type.*'(list|tuple|range)'|multiply sequence": "This arithmetic does not work on a "
    "whole list, tuple or text. Work on its items, or convert numbers with `np.array` if the task "
    "uses numpy.",
    "not supported between instances": "These two kinds of value cannot be put in order. Print "
    "both sides of the comparison.",
    "'(tuple|str)' object (does not support item|doesn't support item|has no attribute "
    "'(append|extend|insert|pop|remove|sort|reverse)')": "A tuple or a text cannot be changed. "
    "Build a new one, or work on a list.",
    "is out of bounds for axis": "An index runs past the end of that axis. Positions go from 0 to "
    "one less than its length.",
    "index out of range": "An index runs past the end. Positions go from 0 to one less than the "
    "length at that moment, and an empty sequence has none.",
    "too many indices for array|invalid index to scalar|unsized object": "A numpy value has fewer "
    "dimensions than this line needs. Print its shape.",
    f"{NUMBER} (object )?is not iterable|non-iterable (int|float)": "A single value stands where "
    "several items are needed, as after `in`, in `sum(...)`, or after `+=` on a list.",
    f"{NUMBER} (object is not subscriptable|has no len)": "A single value is used as if it had "
    "items. Print the values on that line.",
    "values to unpack": "The names that are assigned are not as many as the values. Print what "
    "is being unpacked.",
    "cannot reshape array": "The new shape does not hold the same number of entries as the array.",
    r"cannot interpret '[\d\[(].* as a data type": "numpy took an argument for the type of the "
    "entries. A shape or a list of rows is one argument, so it needs brackets of its own, as in "
    "`np.ones((n, 1))`.",
    "only integer scalar arrays": "An array stands where one whole number is needed, such as an "
    "axis, a size or a position in a list.",
    "cannot be interpreted as an integer": "A whole number is needed here, as in `range(...)`. "
    "The message names the kind of value that was given.",
    "indices must be integers|only integers, slices": "What stands in the square brackets is not "
    "a position. Print it: a position is a whole number.",
    "arrays can be converted to Python scalars": "An array is given where one number is "
    "expected. `float` and the functions of `math` take single numbers.",
    "setting an array element with a sequence": "Several values are put where an array has room "
    "for one, or its rows differ in length.",
    "x and y must|x and y to have same": "The x values and the y values do not fit together. Print "
    "the shape of each.",
    "must match number of (columns|rows) in z|input z must be|shapes of . .* and z": "The heights "
    "must be a 2-D table, with a row for each y and a column for each x.",
    "expected 2D array": "scikit-learn wants a row for each sample and a column for each feature. "
    "`.reshape(-1, 1)` makes a 1-D array into one feature.",
    "module '.*' has no attribute|object has no attribute": "That name does not exist there. Check "
    "its spelling, and which module or kind of value it belongs to.",
    "positional argument|unexpected keyword argument": "A call does not match its function's "
    "parameters. Compare the arguments that are given with those that the function takes.",
    "cannot access local variable": "For this input, that variable is used before any line of the "
    "function has given it a value.",
    "name '.*' is not defined": "Nothing has that name when this line runs. Check its spelling, "
    "and that it is imported or given a value first.",
}


class Slips:
    """Makes the Mismatch for a general slip, or for the known wrong answer that stands for it."""

    def __init__(self, hints: Mapping[str, str], known: Mapping[str, str] | None):
        self._hints = hints
        self._known = known or {}
        if unknown := self._known.keys() - hints.keys():
            raise ValueError(f"No slip is called {min(unknown)!r}: choose from {', '.join(hints)}")

    def __call__(self, slip: str, message: str) -> Mismatch:
        if slip in self._known:
            return Mismatch(message, mistake=self._known[slip])
        return Mismatch(message, mistake=slip, hint=self._hints[slip])


def name_known(message: str, mistakes: Mapping[str, T] | None, fits: Callable[[T], object]) -> None:
    """Fails with the first known mistake whose alternative fits, if any does."""
    for mistake, alternative in (mistakes or {}).items():
        if fits(alternative):
            raise Mismatch(message, mistake=mistake)


def explain_error(message: str) -> str:
    """A hint for an exception that the student's code raised, or else ""."""
    found = (hint for words, hint in ERROR_HINTS.items() if re.search(words, message, re.I))
    return next(found, "")


def holds_answer(results: tuple[object, ...], wanted: Floats, close: Closeness) -> bool:
    """Whether the answer is one of several results."""
    arrays = [array for array in map(read_numbers, results[:8]) if array is not None]
    fitted = (fit_shape(array, wanted.shape) for array in arrays)
    return len(results) > 1 and any(each is not None and close(each, wanted) for each in fitted)


def guess_shape_slip(got: Floats, shape: Shape) -> str:
    """The id of the slip that usually gives the shape of `got` in place of `shape`, or else ""."""
    if got.ndim == len(shape) == 2 and fit_shape(got.T, shape) is not None:
        return "transposed"
    if not shape and got.size > 2:
        return "not_reduced"
    return "outer_shape" if len(shape) == 1 and got.shape == shape * 2 else ""


def find_shape_slip(got: Floats, wanted: Floats, close: Closeness) -> str:
    """The id of the slip that gave `got` another shape than `wanted`, or else ""."""
    if got.T.shape == wanted.shape:
        return "transposed" if close(got.T, wanted) else ""
    if got.shape == (wanted.size,) and any(close(got, w.ravel()) for w in (wanted, wanted.T)):
        return "flattened"
    if (
        got.size == 1
        and got.any()
        and any(close(got, entry) for entry in wanted.reshape(-1, 1)[:100])
    ):
        return "only_one"
    summaries = np.linalg.norm(wanted), wanted.sum(), wanted.mean()
    if got.size == 1 and got.any() and any(close(got, np.array(each)) for each in summaries):
        return "reduced"
    if _is_end_of(wanted, got, close):
        return "too_few"
    if _is_end_of(got, wanted, close):
        return "too_many"
    return guess_shape_slip(got, wanted.shape)


def _is_end_of(whole: Floats, part: Floats, close: Closeness) -> bool:
    if whole.ndim != part.ndim or part.size < 2 or np.less(whole.shape, part.shape).any():
        return False
    first = tuple(slice(size) for size in part.shape)
    last = tuple(slice(-size, None) for size in part.shape)
    return close(whole[first], part) or close(whole[last], part)


def find_slip(got: Floats, wanted: Floats, close: Closeness) -> str:
    """The id of the slip that turns `wanted` into `got`, of the same shape, or else ""."""
    if not got.any():  # zeros are a multiple, a rounding and often a square of anything
        return ""
    if np.ptp(got) == 0 < np.ptp(wanted):  # a constant fits a slip only by chance
        return ""
    with np.errstate(all="ignore"):
        for slip, result in _slipped(got, wanted):
            if np.isfinite(result).all() and close(got, result):
                return slip
        if np.allclose(got, wanted, rtol=1e-3, atol=1e-6 * abs(wanted).max()):
            return "rounded"
    return ""


def _slipped(got: Floats, wanted: Floats) -> Iterator[tuple[str, Floats]]:
    """What each slip would have made of the right answer, the most telling first."""
    if wanted.ndim == 2 and wanted.shape[0] == wanted.shape[1]:
        yield "transposed", wanted.T
    yield "sign", -wanted
    for axis in range(wanted.ndim):
        yield "reversed", np.flip(wanted, axis)
    yield "squared", wanted**2
    yield "square_root", np.sqrt(wanted)
    yield "percentage", wanted * 100
    yield "percentage", wanted / 100
    if np.allclose(got, wanted, rtol=0.05, atol=0.005 * abs(wanted).max()):
        for decimals in range(9):
            yield "rounded", wanted.round(decimals)
    if wanted.size > 1:
        yield "truncated", np.trunc(wanted)
    if wanted.ndim == 1:
        yield "reordered", np.sort(wanted)[got.argsort().argsort()]
    yield "signs_lost", np.copysign(wanted, got)
    if np.any(wanted % 1):  # 0 and 1 turn into each other by chance
        yield "reciprocal", 1 / wanted
        yield "logarithm", np.log(wanted)
        yield "exponential", np.exp(wanted)
    yield "unfilled", np.where(got == 0, 0, wanted)
    # Any one number is a multiple of any other, so there only the usual factors count.
    factors = [np.vdot(got, wanted) / np.vdot(wanted, wanted)]
    for factor in factors if np.count_nonzero(wanted) > 1 else [2, 0.5]:
        yield "constant_factor", factor * wanted
