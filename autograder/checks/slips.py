"""Slips that can be recognised in any question. No hint holds a number from the answer."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from autograder.checks.arrays import Floats, Shape, fit_shape, read_numbers

Closeness = Callable[[Floats, Floats], bool]

HINTS = {
    "placeholder": "Replace each `...` with your own code.",
    "prints": "Your function prints its result. Use `return`, so that the caller receives it.",
    "no_return": "Your function ends without a value. Check that every path reaches a `return`.",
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
    "for `*` or `/` in place of a matrix operation, a fixed size, or the wrong array.",
    "must be square|expected square|must be at least two-dimensional": "Only a square matrix can "
    "be inverted, or given first to `solve`. Check the shape of what you pass.",
    "singular matrix": "You invert a matrix that has no inverse for this input, because its rows "
    "or columns are dependent.",
    "truth value of an array": "Comparing arrays gives one truth value per entry. Combine them "
    "with `np.all`, or use `np.allclose`, before `if`, `and` or `or`.",
    "all the input array": "The arrays that you join do not fit together. Print their shapes: they "
    "must match along every axis but the one being joined.",
}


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
    return guess_shape_slip(got, wanted.shape)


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
    # Any one number is a multiple of any other, so there only the usual factors count.
    factors = [np.vdot(got, wanted) / np.vdot(wanted, wanted)]
    for factor in factors if np.count_nonzero(wanted) > 1 else [2, 0.5]:
        yield "constant_factor", factor * wanted
