"""Keeps costly inputs, since a whole class is scored on the same ones."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from copy import deepcopy
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from numpy.random import Generator

P = ParamSpec("P")
T = TypeVar("T")

MOST_KEPT = 512  # for each function. An example has a draw of its own, which never comes again
PLAIN = (type(None), bool, int, float, str)


def drawn_once(
    draw: Callable[Concatenate[Generator, P], T],
) -> Callable[Concatenate[Generator, P], T]:
    """For a function of `rng` and plain arguments, whose result depends on nothing else.

    Called again in the same state, it gives a copy of its result, and moves `rng` on as before.
    """
    kept = OrderedDict[Hashable, tuple[T, Mapping[str, Any]]]()

    @wraps(draw)
    def recalled(rng: Generator, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = repr(rng.bit_generator.state), _key(args), _key(list(kwargs.items()))
        if key not in kept:
            kept[key] = deepcopy(draw(rng, *args, **kwargs)), rng.bit_generator.state
        kept.move_to_end(key)
        result, rng.bit_generator.state = kept[key]
        if len(kept) > MOST_KEPT:
            kept.popitem(last=False)
        return deepcopy(result)

    return recalled


def _key(value: object) -> Hashable:
    if isinstance(value, list | tuple):
        return type(value), *map(_key, value)
    if type(value) in PLAIN:
        return repr(value)
    if type(value) is type(_key):
        return value
    raise TypeError(
        "A function with @drawn_once takes only numbers, strings, functions and lists of them "
        f"after `rng`, and got {type(value).__name__}."
    )
