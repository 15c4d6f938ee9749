"""Checks on how a function's cost grows with its input, in counted steps."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from autograder.checks.observed import Mismatch
from autograder.checks.remote import is_remote, ref
from autograder.checks.shown import quoted

BUDGET = 3_000_000
HINT = (
    "Look for work that is done again for each item. `x in a_list`, `index`, `sum`, `sorted`, a "
    "slice and `+` on lists or text each go through all of their items."
)


class Order(NamedTuple):
    cost: Callable[[int], float]
    sizes: tuple[int, ...]


ORDERS = {
    "1": Order(lambda _: 1, (4, 64, 1024, 16384)),
    "log n": Order(math.log2, (4, 64, 1024, 16384)),
    "sqrt n": Order(math.sqrt, (4, 64, 1024, 16384)),
    "n": Order(float, (4, 16, 64, 256, 1024)),
    "n log n": Order(lambda n: n * math.log2(n), (4, 16, 64, 256, 1024)),
    "n**2": Order(lambda n: n**2, (4, 8, 16, 48, 144)),
    "n**3": Order(lambda n: n**3, (3, 6, 12, 24, 48)),
}


def expect_growth(
    function: Any,
    inputs: Callable[[int], object],
    *,
    at_most: str,
    sizes: Sequence[int] = (),
    budget: int = BUDGET,
    mistake: str = "",
) -> dict[int, int]:
    """The notebook's function takes no more steps than a multiple of `at_most`, such as "n log n".

    `inputs(n)` gives its argument of size n, or a tuple of arguments. `mistake` is the id of the
    known wrong answer whose hint a failure gets. Gives the steps that it took, by size.
    """
    if at_most not in ORDERS:
        raise ValueError(f"at_most={at_most!r} is not one of {', '.join(map(repr, ORDERS))}")
    order, sizes = ORDERS[at_most], sorted(set(sizes or ORDERS[at_most].sizes))
    if len(sizes) < 3 or sizes[0] < 2:
        raise ValueError("expect_growth() needs three or more sizes, each of 2 or more")
    if not is_remote(function) or not callable(function):
        raise Mismatch("Your answer should be a function.", mistake="not_a_function")
    conversation = ref(function).conversation
    counts: dict[int, int] = {}
    stopped_at = 0
    for size in sizes:
        given = inputs(size)
        args = given if type(given) is tuple else (given,)
        steps = conversation.call(function, args, {}, draw=False, budget=budget)
        seen = conversation.seen[-1]
        seen.args = None  # a count is no result, so the call is not shown as an example
        if type(steps) is not int or not 0 <= steps <= budget:
            stopped_at = size
            break
        counts[size] = steps
    # With a large constant, the right growth can use up the budget too.
    if _fits(counts, order) and (not stopped_at or _fits(counts | {stopped_at: budget}, order)):
        return counts
    said = [f"{steps:,} steps for n = {size:,}" for size, steps in list(counts.items())[-3:]]
    if stopped_at:
        said.append(f"more than {budget:,} steps for n = {stopped_at:,}, where it was stopped")
    raise Mismatch(
        f"The cost of {quoted(seen.name)} should grow no faster than `{at_most}`"
        f"{_measured(counts, stopped_at, budget, at_most)}. It took {'; '.join(said)}.",
        mistake=mistake or "grows_too_fast",
        hint="" if mistake else HINT,
    )


def _fits(counts: Mapping[int, int], order: Order) -> bool:
    """Whether the last three counts keep to the order, whatever their constant factor."""
    if len(counts) < 3:
        return False
    sizes = list(counts)[-3:]
    (a, b, c), (x, y, z) = (counts[n] for n in sizes), map(order.cost, sizes)
    rate = max(0, c - 4) / z  # a branch taken or not is no growth
    if rate > 1.5 * max(a / x, b / y) or (rate > 1.2 * a / x and rate > 1.08 * b / y):
        return False
    # A large fixed cost hides growth in the totals, but not in their differences.
    return x == y or c - b <= max(2.5 * (b - a) * (z - y) / (y - x), 0.25 * b, 50)


def _measured(counts: Mapping[int, int], stopped_at: int, budget: int, allowed: str) -> str:
    faster = list(ORDERS)[list(ORDERS).index(allowed) + 1 :]
    every = {**counts, stopped_at: budget} if stopped_at else counts
    if len(every) < 3:
        return ""
    for name in faster:
        if _fits(every, ORDERS[name]):
            return f", but it grows {'at least ' * bool(stopped_at)}like `{name}`"
    return ", but it grows faster than `n**3`"
