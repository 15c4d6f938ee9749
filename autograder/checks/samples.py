"""Judges random draws, with tolerances that follow from a stated rate of false failures."""

from collections.abc import Callable, Mapping
from itertools import combinations
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from autograder.checks import chance
from autograder.checks.arrays import Floats
from autograder.checks.general_hints import Slips, name_known
from autograder.checks.shown import quote
from autograder.checks.values import as_array

Cdf = Callable[[Floats], ArrayLike]

FALSE_FAILURES = 1e-7  # so a question may judge ten samples and stay within one in a million

HINTS = {
    "repeated_draws": "Every draw needs fresh random numbers. Do not copy or round draws, and do "
    "not set the seed again between them.",
    "ordered_draws": "Each draw should be independent of the one before. Do not sort them.",
    "uniform_noise": "These draws are spread evenly between hard edges, as those of `rand`, "
    "`random` and `uniform` are. A normal distribution has a peak and tails.",
    "shared_noise": "The draws have no spread in some direction. Each coordinate needs random "
    "numbers of its own.",
    "wrong_mean": "The spread is right, but the draws are centred on the wrong place.",
    "wrong_spread": "The draws are spread too widely or too narrowly. Check where a variance is "
    "needed and where a standard deviation.",
    "wrong_dependence": "Each coordinate has the right spread, but they do not vary together as "
    "they should.",
    "wrong_distribution": "Compare a histogram of your draws with the distribution in the task.",
    "impossible_value": "Check both ends of your range: is each one included or left out?",
    "missing_value": "Check both ends of your range. NumPy's generators leave out the upper one.",
}

# Bins for a standard normal: half a unit wide from -4 to 4, and one more for each tail.
NORMAL_BINS = np.diff([0, *map(NormalDist().cdf, np.linspace(-4, 4, 17)), 1])
# Bins for any distribution, by the chance of a smaller draw: finer towards the tails.
QUANTILES = np.array([0, 0.001, 0.01, *np.linspace(0.05, 0.95, 19), 0.99, 0.999, 1])


def expect_samples(value: object, n: int, *, false_failures: float = FALSE_FAILURES) -> "Samples":
    """Start judging n independent draws. Right ones fail with chance at most `false_failures`."""
    if n < 2 or not 0 < false_failures < 1:
        raise ValueError("Judging samples needs n of at least 2 and false_failures between 0 and 1")
    return Samples(value, n, false_failures)


class Samples:
    """Each method returns if the draws fit the distribution and raises Mismatch if they do not.

    `mistakes` maps the id of a known wrong answer to the distribution that it draws from.
    `slips` maps a key of HINTS to the id of a known wrong answer.
    """

    def __init__(self, value: object, n: int, risk: float):
        self._value = value
        self._n = n
        self._risk = risk

    @np.errstate(all="ignore")
    def normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        *,
        mistakes: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
        slips: Mapping[str, str] | None = None,
    ) -> None:
        """Numbers with this mean and variance, or rows with this mean vector and covariance."""
        slip = Slips(HINTS, slips)
        draws = as_array(self._value, (self._n, *np.shape(mean)))
        columns = np.ascontiguousarray(draws.reshape(self._n, -1).T)
        self._require_independent(columns.sum(axis=0), slip)
        fault = _normal_fault(columns, mean, cov, self._risk / 2)
        if not fault:
            return
        spread = "covariance" if np.ndim(mean) else "variance"
        message = (
            f"Your {self._n:,} draws have mean {_about(draws.mean(axis=0))} and {spread} "
            f"{_about(np.cov(columns))}. They do not come from the normal distribution with "
            f"mean {_about(mean)} and {spread} {_about(cov)}."
        )
        name_known(message, mistakes, lambda m: not _normal_fault(columns, *m, self._risk))
        raise slip(_noise_fault(columns) or fault, message)

    @np.errstate(all="ignore")
    def continuous(
        self,
        cdf: Cdf,
        *,
        mistakes: Mapping[str, Cdf] | None = None,
        slips: Mapping[str, str] | None = None,
    ) -> None:
        """Numbers for which `cdf(x)` is the chance of a draw below x."""
        slip = Slips(HINTS, slips)
        draws = as_array(self._value, self._n)
        self._require_independent(draws, slip)

        def fits(cdf: Cdf) -> bool:
            counts, _ = np.histogram(np.asarray(cdf(draws)), QUANTILES)
            return counts.sum() == self._n and chance.histogram_fits(
                counts, np.diff(QUANTILES), self._n, self._risk / 2
            )

        if not fits(cdf):
            message = (
                f"Your {self._n:,} draws, with mean {_about(draws.mean())} and standard deviation "
                f"{_about(draws.std())}, do not come from the right distribution."
            )
            name_known(message, mistakes, fits)
            raise slip("wrong_distribution", message)

    @np.errstate(all="ignore")
    def discrete(
        self,
        chances: Mapping[float, float],
        *,
        mistakes: Mapping[str, Mapping[float, float]] | None = None,
        slips: Mapping[str, str] | None = None,
    ) -> None:
        """Numbers that take each listed value with its chance, and no other value."""
        slip = Slips(HINTS, slips)
        draws = as_array(self._value, self._n)
        values, counts = np.unique(draws, return_counts=True)
        tally = dict(zip(values.tolist(), counts.tolist(), strict=True))

        def fits(chances: Mapping[float, float]) -> bool:
            if not np.isclose(sum(chances.values()), 1):
                raise ValueError(f"These chances do not add up to 1: {chances}")
            seen = [tally.get(value, 0) for value in chances]
            return sum(seen) == self._n and chance.histogram_fits(
                seen, list(chances.values()), self._n, self._risk / 2
            )

        if fits(chances):
            self._require_unordered(draws, slip)
            return
        gaps = {value: tally.get(value, 0) - self._n * due for value, due in chances.items()}
        value = max(gaps, key=lambda value: abs(gaps[value]))
        fault = "wrong_distribution" if value in tally else "missing_value"
        verdict = "too often" if gaps[value] > 0 else "too seldom"
        if strays := [value for value in tally if not chances.get(value)]:
            value, fault, verdict = strays[0], "impossible_value", "not possible"
        message = f"{quote(value)} makes up {tally.get(value, 0):,} of your {self._n:,} draws, "
        message += f"which is {verdict}."
        name_known(message, mistakes, fits)
        raise slip(fault, message)

    def _require_independent(self, draws: Floats, slip: Slips) -> None:
        """For a continuous distribution, where only single precision makes a few draws equal."""
        distinct = 1 + np.count_nonzero(np.diff(np.sort(draws)))
        if distinct < 0.8 * self._n:
            message = f"Your {self._n:,} draws repeat themselves: the number of different ones is"
            raise slip("repeated_draws", f"{message} {distinct:,}.")
        self._require_unordered(draws, slip)

    def _require_unordered(self, draws: Floats, slip: Slips) -> None:
        if not chance.order_fits(draws, self._risk / 2):
            raise slip("ordered_draws", "Your draws rise or fall in a pattern.")


def _normal_fault(columns: Floats, mean: ArrayLike, cov: ArrayLike, risk: float) -> str:
    """The first thing that is wrong with these draws, one in each column, or else ""."""
    size, n = columns.shape
    risk /= 4  # one share for each verdict below
    cov = np.atleast_2d(np.asarray(cov, dtype=float))
    seen = np.atleast_2d(np.cov(columns))
    if not chance.variances_fit(seen.diagonal() / cov.diagonal(), n, risk):
        return "wrong_spread"
    # Once whitened, the variances along the axes and their diagonals fix the whole covariance.
    axes = np.eye(size)
    diagonals = [(a + sign * b) / 2**0.5 for a, b in combinations(axes, 2) for sign in (1, -1)]
    directions = np.array([*axes, *diagonals]) @ _whitener(cov)
    if not chance.variances_fit(np.diagonal(directions @ seen @ directions.T), n, risk):
        return "wrong_dependence"
    white = _whitener(cov) @ (columns - np.reshape(mean, (-1, 1)))
    if not chance.means_fit(white.mean(axis=1), n, risk):
        return "wrong_mean"
    width = len(NORMAL_BINS)
    bins = np.clip(2 * white + width / 2, 0, width - 1).astype(np.int16)
    pairs = list(combinations(bins, 2))
    risk /= size + len(pairs)
    for row in bins:
        if not chance.histogram_fits(np.bincount(row, minlength=width), NORMAL_BINS, n, risk):
            return "wrong_distribution"
    for one, other in pairs:
        counts = np.bincount(one * width + other, minlength=width**2)
        if not chance.counts_fit(counts, np.outer(NORMAL_BINS, NORMAL_BINS).ravel(), n, risk):
            return "wrong_dependence"
    return ""


def _whitener(cov: Floats) -> Floats:
    """The matrix that makes centred draws with this covariance uncorrelated, with variance 1."""
    return np.asarray(np.linalg.inv(np.linalg.cholesky(cov)), dtype=float)


def _noise_fault(columns: Floats) -> str:
    """Names a wrong source of noise, however it was shifted and stretched. It fails nobody."""
    size, n = columns.shape
    cov = np.atleast_2d(np.cov(columns))
    if n < 1000 or not np.isfinite(cov).all():
        return ""
    spreads = np.linalg.eigvalsh(cov)
    if spreads[0] <= 1e-10 * spreads[-1]:
        return "shared_noise" if size > 1 else ""
    # Mardia's kurtosis: each uniform coordinate takes 1.2 from the normal distribution's value.
    white = _whitener(cov) @ (columns - columns.mean(axis=1, keepdims=True))
    kurtosis = np.mean(np.sum(white**2, axis=0) ** 2)
    return "uniform_noise" if abs((size * (size + 2) - kurtosis) / size - 1.2) < 0.2 else ""


def _about(values: ArrayLike) -> str:
    return quote(np.vectorize(lambda v: float(f"{v:.3g}"))(values).tolist())
