"""Whether drawn vertices are given points, lie on a curve, or follow a function's contours."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from autograder.checks.drawn import Array

Curve = Callable[[Array], ArrayLike]
Surface = Callable[[Array, Array], ArrayLike]

UNSEEN = 1e-3  # a difference below this share of the data's range does not show in a plot
FEWEST_VERTICES = 8  # fewer say little about a shape: guide lines, arrows, specks of contour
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
    span = np.ptp(wanted, axis=0)
    size = np.where(span > 0, span, np.abs(wanted).max(axis=0))
    across, up = np.maximum(slack, UNSEEN * size + 1e-12)
    x, y = drawn[np.argsort(drawn[:, 0])].T
    starts = np.searchsorted(x, wanted[:, 0] - across, "left")
    stops = np.searchsorted(x, wanted[:, 0] + across, "right")
    return all(
        (np.abs(y[start:stop] - height) <= up).any()
        for start, stop, height in zip(starts, stops, wanted[:, 1], strict=True)
    )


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
    """Whether joining the vertices stays within a tenth of the curve's height."""
    x = np.linspace(*over, 200)
    heights = np.asarray(curve(x), dtype=float)
    joined = np.interp(x, *vertices[np.argsort(vertices[:, 0])].T)
    return bool(np.abs(joined - heights).max() <= 0.1 * np.abs(heights).max())


def follows_contours(curves: Sequence[Array], surface: Surface, *, gridded: bool) -> bool:
    """Whether the surface is level along the curves, whichever levels they are.

    A few may stray: where a function is flat to rounding error, its contours are noise.
    """
    level = sum(len(curve) for curve in curves if _is_level(curve, surface, gridded))
    return level > 0.75 * sum(map(len, curves))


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
