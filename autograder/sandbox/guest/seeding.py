"""Makes unseeded randomness repeatable."""

import random

import numpy.random


def seed_everything(seed: int) -> None:
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    # This is where `default_rng()` and `RandomState()` get their entropy when given none.
    numpy.random.bit_generator.randbits = random.Random(~seed).getrandbits  # type: ignore[attr-defined]
