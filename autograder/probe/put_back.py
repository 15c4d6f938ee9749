"""Small arrays and generators that a check's calls may change, as putting them back is cheap."""

import threading
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from numpy import copyto, ndarray
from numpy.random import Generator, RandomState

MOST_BYTES = 2**18  # past this, a fork costs less


def can_be_put_back(value: object) -> bool:
    if threading.active_count() > 1:  # what a thread wrote meanwhile would be undone too
        return False
    if type(value) is ndarray:
        is_small = value.dtype.kind in "biufc" and value.nbytes <= MOST_BYTES
        return is_small and 0 not in value.strides and value.flags.writeable  # a broadcast warns
    return type(value) in (Generator, RandomState)


class PutBack:
    def __init__(self) -> None:
        self._steps: dict[int, Callable[[], object]] = {}

    def note(self, value: ndarray | Generator | RandomState) -> None:
        if id(value) in self._steps:
            return
        step: Callable[[], object]
        if isinstance(value, ndarray):
            step = partial(copyto, value, value.copy())
        elif isinstance(value, Generator):
            bits = value.bit_generator
            step = partial(_rewind, bits, bits.state, copy(bits.seed_seq))
        else:
            step = partial(value.set_state, value.get_state(legacy=False))
        self._steps[id(value)] = step

    def restore(self) -> None:
        """The earliest note comes last, as two arrays may share their memory."""
        while self._steps:
            self._steps.popitem()[1]()


def _rewind(bits: Any, state: object, seeds: Any) -> None:
    """A library may have spawned from it, as `scipy.stats.qmc` does, which its seeds count."""
    before, now = (getattr(each, "n_children_spawned", 0) for each in (seeds, bits.seed_seq))
    bits.__setstate__((state, bits.seed_seq if before == now else seeds))
