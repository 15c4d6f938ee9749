"""Slips that can be recognised in any question. No hint holds a number from the answer."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import numpy as np

from autograder.checks.arrays import Floats, Shape, fit_shape, read_numbers
from autograder.checks.observed import Mismatch

T = TypeVar("T")
Closeness = Callable[[Floats, Floats], bool]

HINTS = {
    "placeholder": "Replace each `...` with your own code.",
    "prints": "Your function prints its result. Use `return`, so that the caller receives it.",
    "no_return": "Your function gives nothing back for this input. Check that every path reaches "
    "a `return` with a value.",
    "none": "Something on the right of `=` gives nothing back, as `print(...)` does.",
    "not_called": "This is a function, not its result. Call it, with brackets.",
    "text": "Give the value itself, without quotes or formatting.",
    "not_finite": "Look for a division by zero, or the root or logarithm of a negative number.",
    "many_truths": "You have one truth value per entry. Combine them into one, as `np.all` does.",
    "spelling": "Only capitals or spaces differ. Spell it exactly as the task does.",
    "other_word": "This is not one of the results that the task allows. Copy their spelling.",
    "extra_results": "The right answer is in there, with other things. Give only what was asked "
    "for: some library functions return several results.",
    "flattened": "The right entries are there, but not in rows and columns. Check how you stack "
    "or join them, and along which axis.",
    "not_reduced": "You have several values where one is wanted. Is a last step missing, such as "
    "a sum, a mean or a norm?",
    "only_one": "This is only one of the values that were asked for. Collect them all.",
    "reduced": "You give one number that sums up the answer, such as its length or its total. "
    "Give the entries themselves.",
    "too_few": "What is there is right, but the first or the last part is missing. Check where "
    "your range or slice starts and stops.",
    "too_many": "The right entries are there, with more before or after them. Check where your "
    "range or slice starts and stops.",
    "unfilled": "Some entries are right, and the rest are zero. Check that your loop or your "
    "indices reach every entry.",
    "signs_lost": "The sizes are right, but not all the signs. Look for a lost minus, or an `abs`.",
    "reciprocal": "This is one over what was asked for. Is a fraction upside down?",
    "logarithm": "This is the logarithm of what was asked for.",
    "exponential": "What was asked for is the logarithm of this.",
    "outer_shape": "A matrix in place of a vector often comes from `*` or `/`, which work entry by "
    "entry, or from mixing a column with a 1-D array.",
    "transposed": "Rows and columns are swapped. Is a transpose missing, or is there one too many?",
    "sign": "The size is right and the sign is not. Look for a lost minus or a swapped difference.",
    "reversed": "The right values are there, in reverse order.",
    "reordered": "The right values are there, in another order.",
    "squared": "This is the square of what was asked for. Is a square root missing?",
    "square_root": "This is the square root of what was asked for. Is there one root too many?",
    "percentage": "A percentage and a fraction are mixed up.",
    "constant_factor": "The result is off by a constant factor. Check what you multiply or "
    "divide by.",
    "truncated": "The decimals were cut off. An array of integers does that to whatever you "
    "store in it.",
    "rounded": "This is close, but not close enough. Keep full precision: do not round, and do "
    "not retype printed numbers.",
}
# Words in numpy's commonest errors, and what they say about the code.
ERROR_HINTS = {
    "mismatch in its core dimension|not aligned": "The shapes in a matrix product do not fit: the "
    "left factor needs as many columns as the right one has rows. Check order and transposes.",
    "could not be broadcast": "Two arrays of different shapes are combined entry by entry. Look "
    "for `*` or `/` in place of a matrix operation, factors or arguments in the wrong order, a "
    "fixed size, or the wrong array.",
    "must be square|expected square|must be at least two-dimensional": "Only a square matrix can "
    "be inverted, or given first to `solve`. Check the shape of what you pass.",
    "singular matrix": "You invert a matrix that has no inverse for this input, because its rows "
    "or columns are dependent.",
    "truth value of an array": "Comparing arrays gives one truth value per entry. Combine them "
    "with `np.all`, or use `np.allclose`, before `if`, `and` or `or`.",
    "all the input array": "The arrays that you join do not fit together. Print their shapes: they "
    "must match along every axis but the one being joined.",
    r"bitwise_xor|for \^": "Python writes a power as `**`. `^` means something else.",
    r"operand type.*(function|method)'|(function|method)' object (is not|has no)": "A function "
    "stands where its result should. Call it, with round brackets.",
    "does not have enough dimensions|for @: '(float|int|numpy.float)": "`@` needs an array on "
    "each side. To multiply by a single number, use `*`.",
    "'str' object is not callable": "A function's name now holds text, as after "
    '`plt.xlabel = "x"`. Remove that line, call the function instead, and restart the kernel.',
    "(int|float|float64)' object is not callable": "A number is followed by a bracket. Write `*` "
    "to multiply, and do not give a variable the name of a function such as `sum`.",
    "(ndarray|tuple|list)' object is not callable": "Round brackets call a function. Indexing "
    "takes square ones, `.T` and `.shape` take none, and a product needs `*` or `@`.",
    "operand type.*'(list|tuple|range)'|multiply sequence|'list' object has no attribute|"
    "list indices must be integers or slices, not tuple": "A list or a tuple is used as if it "
    "were an array. Convert it with `np.array`, or pick out the item that you need.",
    "'NoneType'": "One of your values is `None`. It may come from a function with no `return`, or "
    "from a method such as `append` or `sort`, which gives nothing back.",
    "'ellipsis'": "A `...` is still in place, here or in an answer that this one uses.",
    "out of bounds|index out of range": "An index runs past the end. Positions go from 0 to one "
    "less than the length, and sizes should come from the arguments. Are rows and columns swapped?",
    "too many indices|invalid index to scalar|(int|float)' object is not (subscriptable|iterable)|"
    "has no len|unsized object": "A value has fewer dimensions than your code expects. Print its "
    "shape.",
    "values to unpack|cannot unpack": "The names on the left of `=` are not as many as the values "
    "on the right. Print what the right side gives.",
    "cannot reshape": "The new shape does not hold the same number of entries. Take sizes from the "
    "arguments, not from the example.",
    "cannot interpret .* as a data type": "A shape or a list of rows is one argument, so it needs "
    "brackets of its own, as in `np.ones((n, 1))`.",
    "only integer scalar arrays|cannot be interpreted as an integer|indices must be integers|"
    "only integers, slices": "A size, an axis or an index must be one whole number. Check the "
    "order of the arguments, and that arrays to be joined are together in one list.",
    "arrays can be converted to Python scalars": "A whole array is given where one number is "
    "expected. The functions of `math` take single numbers, and those of numpy take arrays.",
    "with a sequence": "Items of different sizes are put into one array. One of them may be an "
    "array where you expect a single number.",
    "x and y must|x and y to have same": "The x values and the y values differ in number. Print "
    "the shape of each.",
    "must match number of (columns|rows) in z|input z must be|shapes of . .* and z": "The heights "
    "must be a 2-D table, with a row for each y and a column for each x.",
    "expected 2D array": "scikit-learn wants one row for each sample. Make a 1-D array into a "
    "column with `.reshape(-1, 1)`.",
    "module '.*' has no attribute|object has no attribute": "That name does not exist there. Check "
    "its spelling, and which module or object it belongs to.",
    "positional argument|unexpected keyword argument": "A call does not match its function's "
    "parameters. Keep the `def` line as it was given, and check the arguments of each call.",
    "cannot access local variable": "For this input, no line gives that variable a value before "
    "it is used. Check that your branches cover every case.",
    "name '.*' is not defined": "Check the spelling of that name, and that it is imported or "
    "defined in a cell above. It may have survived only from a cell that you have since changed.",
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
    if got.size == 1 and any(close(got, entry) for entry in wanted.reshape(-1, 1)[:100]):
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
