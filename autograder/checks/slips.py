"""Slips that can be recognised in any question. No hint holds a number from the answer."""

from collections.abc import Callable, Iterator

import numpy as np

from autograder.checks.arrays import Floats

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
    "off_by_one": "You are off by one. Is it a position counted from 0, or the value itself?",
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


def find_slip(got: Floats, wanted: Floats, close: Callable[[Floats, Floats], bool]) -> str:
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
    if wanted.size > 2:
        yield "truncated", np.trunc(wanted)
    if wanted.ndim == 1:
        yield "reordered", np.sort(wanted)[got.argsort().argsort()]
    # Any one number is a multiple of any other, so there only the usual factors count.
    factors = [np.vdot(got, wanted) / np.vdot(wanted, wanted)]
    for factor in factors if np.count_nonzero(wanted) > 1 else [2, 0.5]:
        yield "constant_factor", factor * wanted
