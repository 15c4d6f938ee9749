from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from autograder.checks import Mismatch, expect
from autograder.checks.shown import show

DAYS = pd.DataFrame({"place": list("abab"), "temp": [0.3, 0.3, np.nan, 7], "rides": [9, 4, 6, 1]})


def refusal(value, expected):
    with pytest.raises(Mismatch) as raised:
        expect(value).close_to(expected)
    return raised.value


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.integers(1, 3)] * 3), min_size=1, max_size=6), st.integers(0, 99))
def test_numbered_rows_match_in_any_order_despite_rounding(rows, seed):
    table, rng = pd.DataFrame(rows, columns=list("abc")), np.random.default_rng(seed)
    shuffled = table.sample(frac=1, random_state=rng).reset_index(drop=True)
    shuffled *= 1 + rng.normal(0, 1e-9, table.shape)
    expect(shuffled[list("cab")]).close_to(table)
    shuffled.iloc[0, 1] += 1
    refusal(shuffled, table)


def test_a_leftover_index_means_nothing_but_rows_stay_whole():
    top = DAYS.nlargest(3, "rides")
    expect(top.reset_index(drop=True)).close_to(top)
    expect(top.rides.reset_index(drop=True)).close_to(top.rides)
    expect(DAYS.rides[::-1]).close_to(DAYS.rides)
    refusal(DAYS.rides[::-1].reset_index(drop=True), DAYS.rides)
    refusal(DAYS.assign(rides=[4, 9, 6, 1]), DAYS)
    assert "has 3 rows" in refusal(top, DAYS).message
    assert ",," not in refusal(DAYS.assign(place="c"), DAYS).message


def test_wrong_columns_and_kinds_are_named():
    renamed = refusal(DAYS.rename(columns={"temp": "t"}), DAYS).message
    assert "lacks the column `'temp'`, and has the extra column `'t'`" in renamed
    assert "reset_index" in refusal(DAYS.set_index("rides"), DAYS).hint
    assert "set_index" in refusal(DAYS, DAYS.set_index("rides")).hint
    assert refusal(DAYS.rides, DAYS).message.endswith("DataFrame, but it is a Series.")


def test_binned_and_dated_labels():
    binned = DAYS.groupby(pd.cut(DAYS.rides, [0, 5, 10]), observed=True).temp.sum()
    expect(binned[::-1]).close_to(binned)
    dated = pd.Series([1, 2], pd.date_range("2020", periods=2))
    expect(dated.set_axis(dated.index.date)).close_to(dated)
    expect(csr_array(np.eye(2))).close_to(np.eye(2))


FORMS = [date(2020, 1, 2), datetime(2020, 1, 2), pd.Timestamp("2020-01-02")]


@pytest.mark.parametrize("expected", [*FORMS, np.datetime64("2020-01-02", "ns")])
def test_every_form_of_a_date_is_alike(expected):
    for form in (*FORMS, np.datetime64("2020-01-02")):
        expect(form).equals(expected)
    expect(np.array(["2020-01-02"], "M8[ns]")).close_to([expected])
    assert "is `2020-01-03`" in refusal(date(2020, 1, 3), expected).message
    assert "should be a date" in refusal("2020-01-02", expected).message


def test_an_object_is_compared_by_its_attributes():
    with pytest.raises(TypeError, match="compare its attributes"):
        expect(1).close_to(object())


def test_a_table_that_is_cut_says_so():
    assert "first 8 of 12 rows" in show(pd.concat([DAYS] * 3))
