import numpy as np
import pytest

from autograder.checks import drawn_once


def plain(rng, sizes, scale=1):
    return [scale * rng.normal(size=size) for size in sizes]


def test_kept_draws_are_those_of_the_plain_function_and_leave_the_same_state():
    calls, chooser = [], np.random.default_rng(0)
    kept = drawn_once(lambda *args, **kwargs: calls.append(1) or plain(*args, **kwargs))
    for _ in range(200):
        seed, size = chooser.integers(3, size=2).tolist()
        scale = [1, 1.0, -2][chooser.integers(3)]
        ours, theirs = np.random.default_rng(seed), np.random.default_rng(seed)
        for _ in range(2):
            got = kept(ours, [size, 2], scale=scale)
            np.testing.assert_equal(got, plain(theirs, [size, 2], scale=scale))
            got[1][:] = 0  # as a check or a notebook may
        assert ours.random() == theirs.random()
    assert len(calls) <= 3 * 3 * 3 * 2


def test_an_argument_that_could_change_is_refused():
    with pytest.raises(TypeError, match="got ndarray"):
        drawn_once(plain)(np.random.default_rng(0), np.arange(3))
