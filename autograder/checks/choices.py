"""Multiple choice: reading what a student chose, and the checks that a master's `options` get."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from autograder.checks.fixtures import check
from autograder.checks.observed import Mismatch
from autograder.checks.shown import quoted
from autograder.model.records import Record

SEPARATORS = re.compile(r"[\s,;/&+()\[\]{}]+")
FILLERS = ("", "and", "option", "options", "answer", "choice")
ILL_FORMED = "not_a_valid_choice"

Checks = dict[str, Callable[..., None]]  # by the name under which pytest collects each


class Choice(Record, frozen=True):
    """What students may know of a multiple-choice question."""

    question: str
    name: str  # that the student defines
    options: tuple[str, ...]
    several: bool = False

    def read(self, value: object) -> list[str]:
        """The options that the value names, in the question's order. Raises Mismatch."""
        known = {option.casefold(): option for option in self.options}
        said: set[str] = set()
        for word in _words(value):
            if word in known or word not in FILLERS:
                is_run = word not in known and self.several and set(word) <= known.keys()
                said.update(word if is_run else [word])  # a run is as in "ac"
        if not said:
            raise self._ill_formed("names no option")
        if not said <= known.keys():
            raise self._ill_formed("holds something that is not an option")
        if len(said) > 1 and not self.several:
            raise self._ill_formed("names more than one option")
        return [option for word, option in known.items() if word in said]

    def _ill_formed(self, fault: str) -> Mismatch:
        how_many = "one or more" if self.several else "one"
        form = '["…", "…"]' if self.several else '"…"'
        hint = f"Choose {how_many} of {_listed(self.options)}, as in `{self.name} = {form}`."
        return Mismatch(f"{quoted(self.name)} {fault}.", hint=hint, mistake=ILL_FORMED)


def share(right: int, wrong: int, of_right: int, of_wrong: int) -> Fraction:
    """The share of the right options that were chosen, less the share of the wrong ones."""
    return max(Fraction(0), Fraction(right, of_right) - Fraction(wrong, of_wrong or 1))


def public_checks(choice: Choice) -> Checks:
    def well_formed(nb: Any) -> None:
        """Is a valid choice (this does not say whether it is right)"""
        choice.read(getattr(nb, choice.name))

    return {f"test_{choice.question}_form": check(choice.question, points=0)(well_formed)}


def hidden_checks(
    choice: Choice, key: Collection[str], points: float, hints: Mapping[str, str], partial: bool
) -> Checks:
    """A check passes or fails whole, so partial credit has one for each share that can be got."""
    sizes = len(key), len(choice.options) - len(key)
    ways = [(right, wrong) for right in range(sizes[0] + 1) for wrong in range(sizes[1] + 1)]
    shares = sorted({share(*way, *sizes) for way in ways} if partial else map(Fraction, (0, 1)))

    def reaching(least: Fraction) -> Callable[..., None]:
        def is_right(nb: Any) -> None:
            """Is the right choice"""
            chosen = choice.read(getattr(nb, choice.name))
            wrong = [option for option in chosen if option not in key]
            if share(len(chosen) - len(wrong), len(wrong), *sizes) < least:
                verdict = "not the right set of options" if choice.several else "not right"
                raise Mismatch(
                    f"You chose {_listed(chosen)}, which is {verdict}.",
                    hint="\n\n".join(hints[option] for option in wrong if option in hints),
                    mistake=f"chose_{'_and_'.join(chosen)}",
                )

        return is_right

    return {
        f"test_{choice.question}_step_{number}": check(
            choice.question, points=points * float(least - below)
        )(reaching(least))
        for number, (below, least) in enumerate(pairwise(shares), start=1)
    }


def _words(value: object) -> list[str]:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple | set | frozenset):
        return [word for each in value for word in _words(each)]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int):
        return [] if value is None else ["?"]
    return [word.strip(".:'\"*`") for word in SEPARATORS.split(str(value).casefold())]


def _listed(options: Sequence[str]) -> str:
    *others, last = map(quoted, options)
    return f"{', '.join(others)} and {last}" if others else last
