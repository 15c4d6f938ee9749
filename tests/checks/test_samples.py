import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from autograder.checks import chance
from autograder.checks.observed import Mismatch
from autograder.checks.samples import expect_samples

N = 100_000
MEAN, COV = np.array([-1, 2]), np.array([[9, 0.9], [0.9, 1]])
L = np.linalg.cholesky(COV)
DIE = dict.fromkeys(range(1, 7), 1 / 6)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def z(rng):
    return rng.standard_normal((N, 2))


def mistake(check, *args, **options):
    with pytest.raises(Mismatch) as failure:
        check(*args, **options)
    return failure.value.mistake


@pytest.mark.parametrize("form", [np.array, np.float32, pd.DataFrame, lambda a: a[:500].tolist()])
def test_right_draws_pass_in_any_form(z, form):
    draws = form(MEAN + z @ L.T)
    assert expect_samples(draws, len(draws)).normal(MEAN, COV) is None


@pytest.mark.parametrize(
    ("sample", "named"),
    [
        (lambda z: MEAN + z @ L, "factor_transposed"),
        (lambda z: z @ L.T, "wrong_mean"),
        (lambda z: MEAN + 1.03 * z @ L.T, "wrong_spread"),
        (lambda z: MEAN + z * [3, 1], "wrong_dependence"),
        (lambda z: MEAN + z @ np.linalg.cholesky([[9, 0.5], [0.5, 1]]).T, "wrong_dependence"),
        (lambda z: MEAN + np.c_[z[:, 0], z[:, 0] * np.sign(z[:, 1])] @ L.T, "wrong_dependence"),
        (lambda z: MEAN + z.clip(-2.9, 2.9) @ L.T, "wrong_distribution"),
        (lambda z: MEAN + stats.norm.cdf(z) @ L.T, "uniform_noise"),
        (lambda z: MEAN + (stats.norm.cdf(z) - 0.5) * 12**0.5 @ L.T, "uniform_noise"),
        (lambda z: MEAN + z[:, :1] * [3, 1], "shared_noise"),
        (lambda z: MEAN + np.tile(z[: N // 2], (2, 1)) @ L.T, "repeated_draws"),
        (lambda z: MEAN + 0 * z, "repeated_draws"),
        (lambda z: np.sort(MEAN + z @ L.T, axis=0), "ordered_draws"),
        (lambda z: (MEAN + z @ L.T).T, "transposed"),
        (lambda z: z * np.nan, "not_finite"),
        (lambda z: z[1:], ""),
    ],
)
def test_wrong_draws_are_named(z, sample, named):
    known = {"factor_transposed": (MEAN, L.T @ L)}
    assert mistake(expect_samples(sample(z), N).normal, MEAN, COV, mistakes=known) == named


def test_one_dimension_and_many(rng):
    expect_samples(rng.normal(-1, 2**0.5, (N, 1)), N).normal(-1, 2)
    expect_samples(rng.normal(size=(N, 5)), N).normal(np.zeros(5), np.eye(5))
    wide = expect_samples(rng.normal(-1, 2, N), N)
    assert mistake(wide.normal, -1, 2, slips={"wrong_spread": "wide"}) == "wide"
    with pytest.raises(Mismatch, match=r"with mean `-1` and variance `2`\.$"):
        wide.normal(-1, 2)


@pytest.mark.parametrize(
    ("roll", "named"),
    [
        (lambda rng: rng.integers(1, 6, 6000), "missing_value"),
        (lambda rng: rng.integers(0, 6, 6000), "from_zero"),
        (lambda rng: rng.integers(1, 8, 6000), "impossible_value"),
        (lambda rng: rng.uniform(1, 6, 6000).round(), "wrong_distribution"),
        (lambda rng: [1, 2, 3, 4, 5, 6] * 1000, "ordered_draws"),
    ],
)
def test_unfair_dice(rng, roll, named):
    expect_samples(rng.integers(1, 7, 6000), 6000).discrete(DIE)
    known = {"from_zero": dict.fromkeys(range(6), 1 / 6)}
    assert mistake(expect_samples(roll(rng), 6000).discrete, DIE, mistakes=known) == named


def test_any_continuous_distribution(rng):
    cdf, known = stats.expon(scale=0.5).cdf, {"rate_as_scale": stats.expon(scale=2).cdf}
    expect_samples(rng.exponential(0.5, N), N).continuous(cdf)
    for scale, named in [(2, "rate_as_scale"), (0.55, "wrong_distribution")]:
        samples = expect_samples(rng.exponential(scale, N), N)
        assert mistake(samples.continuous, cdf, mistakes=known) == named


@pytest.mark.parametrize("n", [3, 50, 2000])
def test_false_failures_stay_below_the_stated_rate(rng, n):
    def fails(draws, method, *distribution):
        try:
            getattr(expect_samples(draws, n, false_failures=0.1), method)(*distribution)
        except Mismatch:
            return True
        return False

    for draw, *judged in [
        (lambda: rng.multivariate_normal(MEAN, COV, n), "normal", MEAN, COV),
        (lambda: rng.integers(1, 7, n), "discrete", DIE),
        (lambda: rng.random(n), "continuous", lambda x: x),
    ]:
        assert sum(fails(draw(), *judged) for _ in range(200)) <= 20


@pytest.mark.parametrize("n", [10, 1000])
@np.errstate(all="ignore")
def test_the_bounds_hold_against_exact_tail_chances(n):
    counts = [k for k in range(n + 1) if not chance.counts_fit(k, 0.02, n, 1e-7)]
    assert 0 < stats.binom(n, 0.02).pmf(counts).sum() <= 1e-7
    passing = [v for v in np.geomspace(1e-4, 20, 4000) if chance.variances_fit(v, n, 1e-7)]
    variance = stats.chi2(n - 1, scale=1 / (n - 1))
    assert 1e-9 < variance.cdf(passing[0]) + variance.sf(passing[-1]) <= 1e-7


def test_an_authors_slip_is_not_the_students():
    with pytest.raises(ValueError, match="add up to 1"):
        expect_samples([1, 2], 2).discrete({1: 0.5, 2: 0.2})
    with pytest.raises(ValueError, match="at least 2"):
        expect_samples([1], 1)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=60, deadline=None)
@given(arrays(float, 2, elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_draws_of_any_size_fail_with_nothing_but_a_mismatch(scales):
    draws = np.random.default_rng(0).uniform(-1, 1, (1000, 2)) * scales
    mistake(expect_samples(draws, 1000).normal, MEAN, COV)
    mistake(expect_samples(draws[:, 0], 1000).normal, 5, 1)
    mistake(expect_samples(draws[:, 0], 1000).discrete, DIE)
    mistake(expect_samples(draws[:, 0], 1000).continuous, stats.expon.cdf)
