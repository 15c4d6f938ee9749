"""Whether drawn vertices are given points, lie on a curve, or follow a function's contours."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from autograder.checks.drawn import Array

Curve = Callable[[Array], ArrayLike]
Surface = Callable[[Array, Array], ArrayLike]

UNSEEN = 1e-3  # a difference below this share of the data's range does not show in a plot
FEWEST_VERTICES = 8  # fewer say little about a shape: guide lines, arrows, specks of contour
SMOOTH_VERTICES = 15  # with fewer, the corners of a bent line are plain to see
FEWEST_CELLS = 60  # that contours must spread over for the grid alone to pin down their shape
MOST_SHAPES = 100  # only the longest are looked at


def pooled(shapes: Iterable[Array]) -> Array:
    """All the vertices that can be drawn, as one (n, 2) array."""
    vertices = np.vstack([np.empty((0, 2)), *shapes])
    return np.compress(np.isfinite(vertices).all(axis=1), vertices, axis=0)


def longest(shapes: Iterable[Array]) -> list[Array]:
    ranked = (pooled([shape]) for shape in sorted(shapes, key=len, reverse=True)[:MOST_SHAPES])
    return [shape for shape in ranked if len(shape) >= FEWEST_VERTICES]


def holds_points(drawn: Array, wanted: Array, slack: ArrayLike) -> bool:
    """Whether every wanted point was drawn. Other points may be there too."""
    return all(_near_any(wanted, drawn, _tolerance(wanted, slack)))


def are_wanted(drawn: Array, wanted: Array, slack: ArrayLike) -> list[bool]:
    return list(_near_any(drawn, wanted, _tolerance(wanted, slack)))


def _tolerance(wanted: Array, slack: ArrayLike) -> Array:
    span = np.ptp(wanted, axis=0)
    size = np.where(span > 0, span, np.abs(wanted).max(axis=0))
    return np.asarray(np.maximum(slack, UNSEEN * size + 1e-12))


def _near_any(points: Array, others: Array, tolerance: Array) -> Iterator[bool]:
    across, up = tolerance
    x, y = others[np.argsort(others[:, 0])].T
    starts = np.searchsorted(x, points[:, 0] - across, "left")
    stops = np.searchsorted(x, points[:, 0] + across, "right")
    for start, stop, height in zip(starts, stops, points[:, 1], strict=True):
        yield bool((np.abs(y[start:stop] - height) <= up).any())


def on_curve(shape: Array, curve: Curve, *, any_scale: bool = False) -> bool:
    x, y = shape.T
    heights = np.asarray(curve(x), dtype=float)
    if any_scale:
        heights = heights * (heights @ y) / (heights @ heights)
    top = np.abs(heights).max()
    return bool(0 < top < np.inf and np.abs(y - heights).max() <= 5 * UNSEEN * top)


def zigzags(line: Array) -> bool:
    """Whether it covers its range of x more often than an outline, there and back, would."""
    return bool(np.abs(np.diff(line[:, 0])).sum() > 2.5 * np.ptp(line[:, 0]))


def traces_curve(vertices: Array, curve: Curve, over: tuple[float, float]) -> bool:
    """Whether joining the vertices stays within a tenth of the curve's height.

    A handful must stay within a hundredth, as they do only where the curve is all but straight.
    """
    x = np.linspace(*over, 200)
    heights = np.asarray(curve(x), dtype=float)
    joined = np.interp(x, *vertices[np.argsort(vertices[:, 0])].T)
    share = 0.1 if len(np.unique(vertices[:, 0])) >= SMOOTH_VERTICES else 0.01
    return bool(np.abs(joined - heights).max() <= share * np.abs(heights).max())


def follows_contours(curves: Sequence[Array], surface: Surface, *, gridded: bool) -> bool:
    """Whether the surface is level along the curves, whichever levels they are.

    A few may stray: where a function is flat to rounding error, its contours are noise.
    """
    enough = 0.75 * sum(map(len, curves))
    if sum(len(curve) for curve in curves if _is_level(curve, surface, gridded)) > enough:
        return True
    grid = _grid_under(pooled(curves)) if gridded and curves else None
    return grid is not None and enough < sum(
        len(curve) for curve in curves if _parts_the_nodes(curve, surface, *grid)
    )


def _grid_under(vertices: Array) -> tuple[Array, Array] | None:
    """A node and the cell size of the even grid on whose lines all the vertices lie, if any."""
    span = np.ptp(vertices, axis=0)
    # Filled bands give each vertex twice, equal up to rounding.
    rough, kept = np.unique((vertices / span).round(9), axis=0, return_index=True)
    node, cell = np.zeros(2), np.zeros(2)
    for axis in (0, 1):
        _, first, counts = np.unique(rough[:, axis], return_index=True, return_counts=True)
        lines = vertices[kept[first[counts > 1]], axis]
        if len(lines) < 3:
            return None
        # On a symmetric surface two vertices can also agree between lines, so take the usual gap.
        gaps = np.diff(lines)
        sizes = (gaps / span[axis]).round(6)
        _, example, tally = np.unique(sizes, return_index=True, return_counts=True)
        node[axis], cell[axis] = lines[example[tally.argmax()]], gaps[example[tally.argmax()]]
    places = (vertices - node) / cell
    on_a_line = (np.abs(places - places.round()) < 1e-6).any(axis=1)
    return (node, cell) if on_a_line.all() and np.prod(1 + span / cell) >= FEWEST_CELLS else None


def _parts_the_nodes(curve: Array, surface: Surface, node: Array, cell: Array) -> bool:
    """Whether one level lies between the two nodes beside each vertex, however long the cells."""
    places = (curve - node) / cell
    ends = (node + cell * each for each in (np.floor(places + 1e-6), np.ceil(places - 1e-6)))
    heights = np.array([surface(*end.T) for end in ends], dtype=float)
    low, high = heights.min(axis=0).max(), heights.max(axis=0).min()
    return bool(low <= high + 1e-9 * abs(high) and np.ptp(heights) > 0)


def _is_level(curve: Array, surface: Surface, gridded: bool) -> bool:
    spread = curve.std(axis=0)
    # In units of the curve's own width and height, so that the axes' units do not matter.
    unit = np.where(spread > 0, spread, spread.max())
    nudges = 1e-4 * unit * np.array([[0, 0], [1, 0], [0, 1]])
    here, right, above = (np.asarray(surface(*(curve + nudge).T), dtype=float) for nudge in nudges)
    slope = np.hypot(right - here, above - here) / 1e-4
    distance = (here - np.median(here)) / slope
    allowed = 0.03
    if gridded:  # matplotlib interpolates within a cell, so it errs by a share of one
        allowed += 0.2 * min(np.hypot(*(np.diff(curve, axis=0) / unit).T).max(), 0.6)
    return bool(np.sqrt(np.mean(distance**2)) <= allowed)
