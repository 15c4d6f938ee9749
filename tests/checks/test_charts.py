import matplotlib
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib import pyplot as plt

from autograder.checks import Mismatch, Plot
from autograder.probe.figures import record_drawing

RNG = np.random.default_rng(0)
DAYS = pd.DataFrame({"day": [*"bac"] * 20, "kind": [*"xy"] * 30, "km": RNG.uniform(1, 9, 60)})
DAYS["hour"] = np.arange(60) % 4 * 3


def drawn(code, table=DAYS):
    matplotlib.use("agg")
    return Plot(record_drawing(lambda: exec(code, {"t": table, "sns": sns, "plt": plt})))


@pytest.mark.parametrize(
    "code",
    [
        "plt.hist(t.km, bins=7, density=True, rwidth=0.8)",
        "plt.hist(t.km, histtype='step')",
        "t.km.plot.hist(orientation='horizontal')",
        "sns.histplot(t, x='km', stat='percent', kde=True)",
        "sns.displot(t, x='km', element='step')",
    ],
)
def test_histograms(code):
    drawn(code).has_histogram(DAYS.km)
    for other in (DAYS.km[1:], DAYS.km + 1):
        with pytest.raises(Mismatch):
            drawn(code).has_histogram(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("sns.barplot(t, x='day', y='km')", "t.groupby('day').km.mean().plot.barh()"),
        (
            "sns.barplot(t, x='hour', y='km')",
            "m = t.groupby('hour').km.mean(); plt.bar(m.index, m)",
        ),
        (
            "sns.catplot(t, x='day', y='km', hue='kind', kind='bar')",
            "t.pivot_table('km', 'day', 'kind').plot.bar(stacked=True)",
        ),
        ("sns.histplot(t, x='km', bins=5)", "t.km.hist(bins=5)"),
        ("sns.stripplot(t, x='day', y='km')", "plt.scatter(t.km, t.day)"),
        ("sns.boxplot(t, x='day', y='km')", "sns.catplot(t[::-1], y='day', x='km', kind='box')"),
        ("sns.relplot(t, x='hour', y='km', hue='kind')", "t.plot.scatter('hour', 'km')"),
        ("sns.lineplot(t, x='hour', y='km')", "t.groupby('hour').km.mean().plot()"),
    ],
)
def test_the_same_data_matches_whoever_drew_it(one, other):
    model = drawn(one)
    drawn(other).matches(model)
    with pytest.raises(Mismatch):
        drawn(other, DAYS.assign(km=DAYS.km**1.1)).matches(model)


def test_bars_by_category():
    plot = drawn("sns.countplot(t[:5], x='day')")
    plot.has_bars(DAYS.day[:5].value_counts())
    for wrong, slip in [
        ({"a": 1, "b": 2, "c": 2}, "wrong_lengths"),
        ({"a": 2}, "other_categories"),
    ]:
        with pytest.raises(Mismatch) as failed:
            plot.has_bars(wrong)
        assert failed.value.mistake == slip


def test_a_category_drawn_twice_is_not_called_the_right_bars():
    with pytest.raises(Mismatch) as failed:
        drawn("sns.barplot(x=['a', ' a', 'b'], y=[1, 1, 2])").has_bars({"a": 2, "b": 2})
    assert failed.value.mistake == "other_categories"
