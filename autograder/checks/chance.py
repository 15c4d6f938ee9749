"""Whether a statistic is within what chance allows.

Each test fails independent draws from the right distribution with probability at most `risk`,
at any sample size: the bounds are exact inequalities, not large-sample approximations. `risk` is
shared evenly among the entries of an array.
"""

from math import log, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from autograder.checks.arrays import Floats


def means_fit(means: Floats, n: int, risk: float) -> bool:
    """Means of n standard normal draws."""
    reach = -NormalDist().inv_cdf(risk / (2 * means.size)) / sqrt(n)
    return bool(np.all(np.abs(means) <= reach))


def variances_fit(variances: Floats, n: int, risk: float) -> bool:
    """Unbiased variances of n standard normal draws, by Chernoff's bound for chi-squared."""
    surprise = (n - 1) / 2 * (variances - 1 - np.log(variances))
    return bool(np.all(surprise <= log(2 * variances.size / risk)))


def counts_fit(counts: ArrayLike, chances: ArrayLike, n: int, risk: float) -> bool:
    """How often, in n trials, events with these chances came up, by Chernoff's binomial bound."""
    seen, due = np.asarray(counts) / max(n, 1), np.clip(chances, 0, 1)
    surprise = n * (_entropy_term(seen, due) + _entropy_term(1 - seen, 1 - due))
    return bool(np.all(surprise <= log(2 * max(seen.size, 1) / risk)))


def histogram_fits(counts: ArrayLike, chances: ArrayLike, n: int, risk: float) -> bool:
    """Single bins show gaps and heavy tails. Running totals show a slight lean to one side."""
    return counts_fit(counts, chances, n, risk / 2) and counts_fit(
        np.cumsum(counts)[:-1], np.cumsum(chances)[:-1], n, risk / 2
    )


def order_fits(draws: Floats, risk: float) -> bool:
    """Of two unequal independent draws, each is the larger half of the time."""
    first, second = draws[:-1:2], draws[1::2]
    return counts_fit(np.sum(first < second), 0.5, int(np.sum(first != second)), risk)


def _entropy_term(seen: Floats, due: Floats) -> Floats:
    return np.where(seen > 0, seen * np.log(seen / due), 0)
