from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from autograder.checks import Mismatch
from autograder.checks.choices import Choice, hidden_checks

ONE = Choice("q", "x", tuple("abcde"))
SEVERAL = Choice("q", "x", tuple("abcde"), several=True)


@pytest.mark.parametrize(
    "value", ["b", "B", "(b)", " b. ", "b)", "Option B", ["b"], {"B"}, ("b", "b"), np.array(["b"])]
)
def test_any_spelling_of_one_option(value):
    assert ONE.read(value) == SEVERAL.read(value) == ["b"]


@pytest.mark.parametrize("value", ["a, c", "C and A", "ac", "(a)(c)", ["c", "(A)"], {"a", "c"}])
def test_any_spelling_of_several(value):
    assert SEVERAL.read(value) == ["a", "c"]
    with pytest.raises(Mismatch):
        ONE.read(value)


@pytest.mark.parametrize("value", ["", [], None, "z", "not b", "a or b", 1, {"b": False}, [...]])
def test_what_names_no_option_is_ill_formed(value):
    with pytest.raises(Mismatch):
        SEVERAL.read(value)


def test_numbers_and_truth_values():
    assert Choice("q", "x", ("1", "2"), several=True).read([2.0, np.int64(1)]) == ["1", "2"]
    assert Choice("q", "x", ("true", "false")).read(np.False_) == ["false"]


@pytest.mark.parametrize("partial", [True, False])
def test_every_choice_gets_its_share_of_every_key(partial):
    subsets = [set(each) for size in range(1, 6) for each in combinations("abcde", size)]
    for key in subsets:
        checks = hidden_checks(SEVERAL, key, 3, {}, partial).values()
        for chosen in subsets:
            earned = 0
            for check in checks:
                try:
                    check(SimpleNamespace(x=chosen))
                except Mismatch:
                    continue
                earned += check.pytestmark[0].kwargs["points"]
            share = len(chosen & key) / len(key) - len(chosen - key) / max(1, 5 - len(key))
            assert earned == pytest.approx(3 * (max(0, share) if partial else chosen == key))
            assert not (len(chosen) == 5 and chosen != key and earned)
