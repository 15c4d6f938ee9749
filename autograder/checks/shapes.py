"""What on a plot's axes may be a point, a graph or a contour, whichever call drew it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from autograder.checks import geometry
from autograder.checks.drawn import Array, Panel
from autograder.checks.geometry import longest, pooled


def drawable(xy: tuple[ArrayLike, ArrayLike]) -> Array:
    """Matplotlib leaves out a point with a gap in it."""
    points: Array = np.column_stack([np.ravel(values) for values in xy]).astype(float)
    return points.compress(np.isfinite(points).all(axis=1), axis=0)


def marks(panel: Panel, joined: bool) -> Array:
    return pooled(_readings(panel, _places(panel, joined, least_vertices=2)))


def further_marks(panel: Panel, joined: bool, wanted: Array, slack: ArrayLike) -> int:
    """The places that are marked and not wanted. A stem or a guide of two vertices marks none."""
    drawn = _places(panel, joined, least_vertices=3)
    readings = _readings(panel, np.unique(drawable((drawn[:, 0], drawn[:, 1])), axis=0))
    fits = [geometry.are_wanted(reading, wanted, slack) for reading in readings]
    return int(np.sum(~np.any(fits, axis=0)))


def _places(panel: Panel, joined: bool, *, least_vertices: int) -> Array:
    lines = (line for line in panel.lines if len(line) >= least_vertices)
    return pooled((*panel.points, *lines, *panel.bars) if joined else panel.points)


def _readings(panel: Panel, drawn: Array) -> list[Array]:
    """The points by their places, and by the numbers in the tick labels."""
    if not (panel.x.ticks or panel.y.ticks):
        return [drawn]
    x, y = drawn.T
    return [drawn, *map(np.column_stack, ((panel.x.as_ticked(x), y), (x, panel.y.as_ticked(y))))]


def same_values(drawn: Array, wanted: ArrayLike) -> bool:
    ours, theirs = (np.unique(np.asarray(values, float).round(6)) for values in (drawn, wanted))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-5)


def has_one_mark(panel: Panel) -> bool:
    return len(pooled((*panel.points, *panel.bars))) == 1


def graphs(panel: Panel) -> list[Array]:
    """Whatever may be the graph of a function. A filled area counts without its baseline."""
    areas = (outline[outline[:, 1] > outline[:, 1].min()] for outline in longest(panel.patches))
    return longest((*panel.lines, *panel.points, pooled(panel.points), *panel.bars, *areas))


def contour_groups(panel: Panel) -> Iterator[tuple[list[Array], bool]]:
    """Curves that stand or fall together, and whether they were traced on a grid."""
    for contours in panel.contours[: geometry.MOST_SHAPES]:
        yield longest(contours.curves), True
    for shape in longest((*panel.lines, *panel.patches)):
        yield [shape], False


@np.errstate(all="ignore")
def same_panel(one: Panel, other: Panel) -> bool:
    ours, theirs = list(one.arrays()), list(other.arrays())
    return (
        one.labelled == other.labelled
        and one.counts() == other.counts()
        and [array.shape for array in ours] == [array.shape for array in theirs]
        and all(map(partial(np.allclose, rtol=1e-6, atol=1e-9, equal_nan=True), ours, theirs))
    )
