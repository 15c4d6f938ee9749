"""Small arrays and generators that a check's calls may change, as putting them back is cheap."""

from collections.abc import Callable
from functools import partial

from numpy import copyto, ndarray
from numpy.random import Generator, RandomState

MOST_BYTES = 2**18  # past this, a fork costs less


def can_be_put_back(value: object) -> bool:
    if type(value) is ndarray:
        return value.dtype.kind in "biufc" and value.nbytes <= MOST_BYTES and value.flags.writeable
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
            step = partial(setattr, value.bit_generator, "state", value.bit_generator.state)
        else:
            step = partial(value.set_state, value.get_state(legacy=False))
        self._steps[id(value)] = step

    def restore(self) -> None:
        """The earliest note comes last, as two arrays may share their memory."""
        while self._steps:
            self._steps.popitem()[1]()
