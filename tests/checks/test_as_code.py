import datetime
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as nps

from autograder.checks import expect
from autograder.checks.as_code import MOST_VALUES
from autograder.checks.counterexample import counterexample
from autograder.checks.nb_fixture import Conversation, NotebookNames
from autograder.checks.observed import Mismatch, observations
from autograder.checks.shown import quoted_error
from autograder.checks.told_apart import told_apart
from autograder.model.failure_text import example_text
from autograder.model.records import Counterexample
from autograder.probe.namespace import Answers

SINGLES = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.complex_numbers(), st.text(),
    st.binary(), st.dates(), st.datetimes(), st.timedeltas(), st.fractions(),
    st.floats(width=32).map(np.float32), st.floats().map(np.float64),
)  # fmt: skip
ARRAYS = nps.arrays(
    st.sampled_from(["float64", "float32", "int64", "uint8", "bool", "complex128", "U3"]),
    nps.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
)
VALUES = st.recursive(
    SINGLES | ARRAYS | st.sets(st.integers()) | st.lists(st.floats(), min_size=9, max_size=30),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)
DAYS = pd.date_range("2024-01-01", periods=12)
TABLE = pd.DataFrame(
    {
        "day": DAYS,
        "zoned": DAYS.tz_localize("Europe/Paris"),
        "wait": DAYS - DAYS[0],
        "x": [np.nan, *np.arange(11) / 7],
        "name": [None, *"abcdefghijk"],
        "kind": pd.Categorical([*"ba"] * 6, [*"bac"], ordered=True),
        "n": pd.array([None, *range(11)], dtype="Int64"),
        "mixed": [1, "a"] * 6,
    }
)


def example_of(source, use):
    """The example of a check that fails, and the notebook's names."""
    names = {}
    exec(source, names)
    conversation = Conversation(Answers(names))
    token = observations.set(conversation.seen)
    with pytest.raises(Mismatch) as failed:
        use(NotebookNames(conversation))
    observations.reset(token)
    return counterexample(conversation.seen, failed.value), names


def assert_same(one, other):
    assert type(one) is type(other)
    if isinstance(one, pd.DataFrame):
        pd.testing.assert_frame_equal(one, other, check_exact=True)
    elif isinstance(one, pd.Series):
        pd.testing.assert_series_equal(one, other, check_exact=True)
    elif isinstance(one, np.ndarray):
        np.testing.assert_array_equal(one, other, strict=True)
    elif isinstance(one, dict):
        assert_same(list(one.items()), list(other.items()))
    elif isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    else:
        assert one == other if isinstance(one, set) else repr(one) == repr(other)


def assert_pastes(value):
    source = "got = []\ndef f(mine, other, flag=0): got.append((mine, other, flag))"
    example, names = example_of(source, lambda nb: expect(nb.f(value, 2, flag=True)).equals(1))
    assert "mine=" in example.call and "other=2" in example.call
    exec(example.call, names)
    assert_same(*names["got"])


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(VALUES)
def test_a_pasted_input_makes_the_call_that_the_check_made(value):
    assert_pastes(value)


@pytest.mark.parametrize(
    "value",
    [
        TABLE,
        TABLE.iloc[[7, 2, 2]],
        TABLE.iloc[:0],
        TABLE.set_index(["kind", "day"]),
        TABLE.set_index(DAYS).rename_axis(columns="what"),
        *(column for _, column in TABLE.set_index("day").items()),
        DAYS.to_numpy(),
        np.random.default_rng(0).normal(size=(MOST_VALUES // 2, 2)),
        [Counter("aab"), frozenset(), Fraction(1, 3), Decimal("0.10"), range(3)],
    ],
)
def test_tables_and_other_values_paste_too(value):
    assert_pastes(value)


@pytest.mark.parametrize("value", [np.zeros(MOST_VALUES + 1), "a" * 20_000, len])
def test_an_input_that_cannot_be_pasted_says_so(value):
    example, _ = example_of("def f(v): pass", lambda nb: expect(nb.f(value)).equals(1))
    assert "cannot be run as it stands" in example.call and len(example.call) < 800


@pytest.mark.parametrize("head", ["a, /", "*a"])
def test_arguments_that_take_no_name_get_none(head):
    example, _ = example_of(f"def f({head}): pass", lambda nb: expect(nb.f(3)).equals(1))
    assert example.call == "f(3)"


def test_the_example_is_the_call_that_was_judged():
    def use(nb):
        first, _ = nb.f(1.5), nb.f(2.5)
        expect(first).close_to(3)

    assert example_of("f = lambda n: n", use)[0] == Counterexample("f(n=1.5)", "1.5", "3")


def test_dates_left_as_text_are_told_from_dates():
    wanted = TABLE[["day"]]
    source = "def f(table): return table.astype(str)"
    example, _ = example_of(source, lambda nb: expect(nb.f(wanted)).close_to(wanted))
    assert example.yours.endswith("where ['day'].iloc[0] is '2024-01-01'")
    assert example.expected.endswith("where ['day'].iloc[0] is pd.Timestamp('2024-01-01')")


@pytest.mark.parametrize(
    ("yours", "expected", "ends"),
    [
        ("2024-01-01", datetime.date(2024, 1, 1), ("'2024-01-01'", "date(2024, 1, 1)")),
        (0.1 + 0.2, 0.3, ("0.30000000000000004", "0.3")),
        ([1 + 1e-12] * 20 + [5], [1] * 20 + [6], ("[20] is 5", "[20] is 6")),
        ([0] * 20, [0] * 21, ("the length is 20", "the length is 21")),
        ("a" * 99 + "b" + "a" * 99, "a" * 199, ("b" + "a" * 29 + "'", "a" * 60 + "'")),
        (set(range(20)), set(range(21)), ("set()", "{20}")),
        ([1, 2], [1, 3], ("[1, 2]", "[1, 3]")),
    ],
)
def test_values_that_print_alike_are_told_apart(yours, expected, ends):
    assert all(map(str.endswith, told_apart(yours, expected), ends))


def test_a_table_keeps_its_header_over_its_columns():
    table = pd.DataFrame({"a": [100]}).to_string()
    assert f"Yours:\n{table}" in example_text(Counterexample("f()", table))


@pytest.mark.parametrize(("words", "shown"), [("Bad.\n", "E: Bad"), ("", "E"), ("a...", "E: a...")])
def test_an_error_brings_no_second_full_stop(words, shown):
    assert quoted_error("E", words) == f"`{shown}`"
