"""Names the mistake behind a plot or a sample, which seldom equals a known wrong answer's own."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from autograder.checks.observed import Mismatch

T = TypeVar("T")


class Slips:
    """Makes the Mismatch for a general slip, or for the known wrong answer that stands for it."""

    def __init__(self, hints: Mapping[str, str], known: Mapping[str, str] | None):
        self._hints = hints
        self._known = known or {}
        if unknown := self._known.keys() - hints.keys():
            raise ValueError(f"No slip is called {min(unknown)!r}: choose from {', '.join(hints)}")

    def __call__(self, slip: str, message: str) -> Mismatch:
        if slip in self._known:
            return Mismatch(message, mistake=self._known[slip])
        return Mismatch(message, mistake=slip, hint=self._hints[slip])


def name_known(message: str, mistakes: Mapping[str, T] | None, fits: Callable[[T], object]) -> None:
    """Fails with the first known mistake whose alternative fits, if any does."""
    for mistake, alternative in (mistakes or {}).items():
        if fits(alternative):
            raise Mismatch(message, mistake=mistake)
