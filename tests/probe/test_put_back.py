"""What a check's call changes in the kernel itself is put back whole, or gets a fork."""

import threading
import warnings

import numpy as np
import pytest
from scipy.stats import qmc

from autograder.probe.put_back import PutBack, can_be_put_back


@pytest.fixture(autouse=True)
def only_one_thread(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 1)


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.random(), lambda r: qmc.Halton(1, seed=r).random()]
)
def test_a_generator_gives_the_same_again(draw):
    put_back, rng = PutBack(), np.random.default_rng(0)
    put_back.note(rng)
    first = draw(rng)
    put_back.restore()
    assert draw(rng) == first


def test_a_broadcast_array_gets_a_fork_and_no_warning():
    with warnings.catch_warnings(action="error"):
        assert not can_be_put_back(np.broadcast_arrays(np.ones(3), np.ones((2, 1)))[0])


def test_an_array_that_a_thread_may_be_filling_gets_a_fork(monkeypatch):
    assert can_be_put_back(np.zeros(3))
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    assert not can_be_put_back(np.zeros(3))
