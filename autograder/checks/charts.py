"""Reads bars, histograms and categories off a panel, whichever library drew them and which way."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from autograder.checks import geometry
from autograder.checks.drawn import Array, Axis, Panel
from autograder.checks.geometry import longest, pooled

Bars = dict[str, list[float]]  # the lengths of each category's bars, in ascending order
FEWEST_BINS = 3


def category(label: object) -> str:
    """The same for 3, 3.0 and "3", and whatever the case."""
    text = str(label).strip().replace("−", "-").casefold()
    try:
        return f"{float(text):.10g}"
    except ValueError:
        return text


def bars_of(panel: Panel) -> Bars:
    """By the tick that each stands at or, on an axis of numbers, by its place."""
    found: Bars = {}
    for group in panel.bar_groups:
        axis = panel.y if group.horizontal else panel.x
        middles = group.sides.mean(axis=1)
        for label, length in zip(_labels(axis, middles), group.lengths, strict=True):
            if np.isfinite(length):
                found.setdefault(label, []).append(float(length))
    return {label: sorted(lengths) for label, lengths in found.items()}


def same_bars(drawn: Bars, wanted: Bars) -> bool:
    """A bar of no length is as good as none."""
    ours, theirs = (
        {label: kept for label, lengths in bars.items() if (kept := [x for x in lengths if x])}
        for bars in (drawn, wanted)
    )
    slack = 1e-3 * max((abs(x) for lengths in theirs.values() for x in lengths), default=0)
    return (
        bool(drawn)
        and ours.keys() == theirs.keys()
        and all(
            len(ours[label]) == len(lengths) and np.allclose(ours[label], lengths, 0, slack)
            for label, lengths in theirs.items()
        )
    )


def histograms_of(panel: Panel) -> Iterator[tuple[Array, Array]]:
    """The edges and heights of whatever may be one: bars side by side, or an outline of steps."""
    for group in panel.bar_groups[: geometry.MOST_SHAPES]:
        order = np.argsort(group.sides.mean(axis=1))
        sides, heights = np.sort(group.sides[order]), group.lengths[order]
        if len(heights):
            gaps = sides[1:, 0] - sides[:-1, 1]  # bars may be drawn narrower than their bins
            half = gaps[0] / 2 if len(gaps) else 0
            yield np.r_[sides[0, 0] - half, sides[:-1, 1] + gaps / 2, sides[-1, 1] + half], heights
    for outline in longest((*panel.patches, *panel.lines)):
        edges = np.unique(outline[:, 0])
        if 1 < len(edges) <= len(outline) // 2 + 1 < 2000:
            tops = dict.fromkeys(edges[:-1], 0.0)
            for (x0, y0), (x1, y1) in pairwise(outline):
                if y0 == y1 and x0 != x1 and min(x0, x1) in tops:
                    tops[min(x0, x1)] = max(tops[min(x0, x1)], y0)
            yield edges, np.array(list(tops.values()))


def is_histogram(edges: Array, heights: Array, values: Array) -> bool:
    """Whether the heights are these sorted values' counts, shares, percentages or density."""
    slack = 1e-6 * np.ptp(edges)
    # A value on an edge may be counted on either side of it.
    fewest, most = (np.searchsorted(values, edges + shift) for shift in (-slack, slack))
    n = len(values)
    scales = (1, n, n / 100, n * np.diff(edges))
    return any(
        abs(totals[-1] - n) < 0.01 and np.all((fewest - 0.01 <= totals) & (totals <= most + 0.01))
        for totals in (np.r_[0, np.cumsum(heights * scale)] for scale in scales)
    )


def difference(panel: Panel, model: Panel) -> str:
    """The kind of thing in the model that the panel does not show alike, if there is one."""
    if model.bar_groups:
        if not same_bars(bars_of(panel), bars_of(model)):
            return "bars"
    elif not _same_lines(panel, model):
        return "lines"
    ours, theirs = (_placed(each, pooled(each.points), model) for each in (panel, model))
    if len(theirs) and not _same_points(ours, theirs):
        return "points"
    if not (model.bar_groups or model.lines or model.points):
        ours, theirs = (_placed(each, pooled(each.patches), model) for each in (panel, model))
        if len(theirs) and not _same_points(ours, theirs):
            return "shapes"
    ours, theirs = (pooled(c for k in p.contours for c in k.curves) for p in (panel, model))
    if len(theirs) and not _same_points(ours, theirs):
        return "contours"
    alike = (
        any(
            own.values.shape == image.values.shape
            and np.allclose(own.values, image.values, equal_nan=True)
            for own in panel.images
        )
        for image in model.images
    )
    return "" if all(alike) else "image"


def _same_lines(panel: Panel, model: Panel) -> bool:
    ours, theirs = (
        [kept for line in each.lines if len(kept := _placed(each, line, model)) > 1]
        for each in (panel, model)
    )
    if _categories(model):  # boxes and whiskers come in other pieces from each library
        return not theirs or geometry.holds_points(pooled(ours), pooled(theirs), (0, 0))
    return all(any(_same_path(own, line) for own in ours) for line in theirs)


def _same_path(ours: Array, theirs: Array) -> bool:
    slack = 1e-3 * np.ptp(theirs, axis=0) + 1e-9
    return ours.shape == theirs.shape and any(
        np.all(np.abs(way - theirs) <= slack) for way in (ours, ours[::-1])
    )


def _same_points(ours: Array, theirs: Array) -> bool:
    return bool(len(ours)) and all(
        geometry.holds_points(a, b, (0, 0)) for a, b in ((ours, theirs), (theirs, ours))
    )


def _placed(panel: Panel, points: Array, model: Panel) -> Array:
    """Where the model has categories, each point as its category's number there, and its value."""
    points = pooled([points])
    if not (names := _categories(model)):
        return points
    upright = len(names.keys() & _names(panel.x)) >= len(names.keys() & _names(panel.y))
    places, values = points.T if upright else points.T[::-1]
    numbers = [names.get(label, -1) for label in _labels(panel.x if upright else panel.y, places)]
    return np.column_stack([np.array(numbers, dtype=float), values])


def _categories(panel: Panel) -> Mapping[str, int]:
    """Those of the first axis whose ticks, one apart, say something other than their places."""
    for axis in (panel.x, panel.y):
        places = [place for place, _ in axis.ticks]
        says_more = any(category(text) != category(place) for place, text in axis.ticks if text)
        if says_more and np.all(np.diff(places) == 1):
            return {name: number for number, name in enumerate(sorted(_names(axis)))}
    return {}


def _names(axis: Axis) -> set[str]:
    return {category(text) for _, text in axis.ticks}


def _labels(axis: Axis, places: Array) -> list[str]:
    """The text of the tick at each place. Where ticks are one apart, bars may stand beside them."""
    ticked = np.array([place for place, _ in axis.ticks])
    digits = 0 if np.all(np.diff(ticked) == 1) and np.all(ticked % 1 == 0) else 6
    ticks = {round(place, digits): text for place, text in axis.ticks}
    return [category(ticks.get(round(x, digits), round(x, 6))) for x in places.tolist()]


def bars_wanted(lengths: Any) -> Bars:
    """From a dict, a Series, or a DataFrame with a category in each row."""
    pairs = lengths.iterrows() if hasattr(lengths, "iterrows") else lengths.items()
    rows = ((label, np.ravel(np.asarray(row, dtype=float))) for label, row in pairs)
    return {category(label): sorted(row[np.isfinite(row)]) for label, row in rows}
