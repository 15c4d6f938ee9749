"""Makes unseeded randomness repeatable."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy.random

# Its `randbits` is where `default_rng()` and `RandomState()` get entropy when given none.
_bit_generator: Any = numpy.random.bit_generator


def seed_everything(seed: int) -> None:
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    _bit_generator.randbits = random.Random(~seed).getrandbits


@contextmanager
def randomness_kept() -> Iterator[None]:
    """Afterwards the draws go on as if none had been made inside."""
    plain, legacy, entropy = random.getstate(), numpy.random.get_state(), _bit_generator.randbits
    try:
        yield
    finally:
        random.setstate(plain)
        numpy.random.set_state(legacy)
        _bit_generator.randbits = entropy
