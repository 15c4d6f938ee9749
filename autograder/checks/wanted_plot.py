"""What each check of a plot asked for, as a panel that can be drawn beside the student's.

Each function takes the panel so far and the student's own, and then the check's arguments.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from autograder.checks import charts
from autograder.checks.drawn import Array, Axis, BarGroup, Contours, Panel
from autograder.checks.geometry import Curve, Surface, pooled

Aim = Callable[[Panel, Panel], Panel]

GRID_SIDE = 61
ENCLOSED = np.array([0.01, 0.04, 0.09, 0.16, 0.25, 0.36])  # by each contour, of the grid's area


@np.errstate(all="ignore")
def wanted_panels(aims: Sequence[Aim], drawn: Sequence[Panel]) -> list[Panel]:
    """On the student's own range where that shows all of it, so that the two compare."""
    own, panel = drawn[0] if drawn else Panel(), Panel()
    for aim in aims:
        panel = aim(panel, own)
    if panel.empty:
        return []
    feet = [
        np.array([[0, g.sides.min()], [0, g.sides.max()]])[:, :: 1 if g.horizontal else -1]
        for g in panel.bar_groups
    ]
    across, up = pooled([*panel.shapes(), *feet]).T if not panel.images else ((), ())
    return [replace(panel, x=_axis(panel.x, own.x, across), y=_axis(panel.y, own.y, up))]


def _axis(axis: Axis, own: Axis, values: Any) -> Axis:
    if axis.limits != Axis().limits or not len(values):
        return axis
    low, high = float(values.min()), float(values.max())
    start, end = own.limits
    if start <= low and high <= end and end - start <= 5 * (high - low):
        return replace(axis, limits=own.limits, scale=own.scale)
    margin = 0.05 * (high - low) or 1
    return replace(axis, limits=(low - margin, high + margin))


def points(panel: Panel, _own: Panel, x: Any, y: Any, **_: object) -> Panel:
    marks = np.column_stack([np.ravel(x), np.ravel(y)]).astype(float)
    return replace(panel, points=(*panel.points, marks))


def curve(panel: Panel, own: Panel, curve: Curve, over: Sequence[float], **_: object) -> Panel:
    start, end = own.x.limits
    fits = start <= over[0] and over[1] <= end and end - start <= 5 * (over[1] - over[0])
    x = np.linspace(start, end, 150) if fits else np.linspace(over[0], over[1], 150)
    line = np.column_stack(np.broadcast_arrays(x, np.asarray(curve(x), dtype=float)))
    return replace(panel, lines=(*panel.lines, line))


def contours(panel: Panel, own: Panel, surface: Surface, **_: object) -> Panel:
    """A surface has no range of its own, so it needs the student's."""
    from contourpy import contour_generator

    if own.empty or not (found := peak(surface, own)):
        return Panel()
    x, y, heights = _grid(surface, own, GRID_SIDE)
    levels = np.nanquantile(heights, 1 - ENCLOSED if found[2] else ENCLOSED)
    tracer = contour_generator(x, y, heights)
    curves = tuple(np.asarray(line) for level in levels for line in tracer.lines(level))
    traced = Contours(levels, curves, False, (*own.x.limits, *own.y.limits))
    return replace(panel, contours=(*panel.contours, traced))


def peak(surface: Surface, own: Panel) -> tuple[float, float, bool] | None:
    """The surface's top or bottom, if that is within the panel, and whether it is the top."""
    x, y, heights = _grid(surface, own, 4 * GRID_SIDE)
    for find in (np.nanargmax, np.nanargmin) if np.isfinite(heights).any() else ():
        at = np.unravel_index(find(heights), heights.shape)
        if min(at) > 0 and max(at) < len(heights) - 1:
            return float(x[at]), float(y[at]), find is np.nanargmax
    return None


def _grid(surface: Surface, own: Panel, side: int) -> tuple[Array, Array, Array]:
    x, y = np.meshgrid(np.linspace(*own.x.limits, side), np.linspace(*own.y.limits, side))
    return x, y, np.asarray(surface(x.ravel(), y.ravel()), dtype=float).reshape(x.shape)


def bars(panel: Panel, _own: Panel, lengths: Any, **_: object) -> Panel:
    wanted = charts.bars_wanted(lengths)
    for place, each in enumerate(wanted.values()):
        panel = _with_bars(panel, place + np.linspace(-0.4, 0.4, len(each) + 1), np.array(each))
    return replace(panel, x=Axis(ticks=tuple(enumerate(map(str, wanted)))))


def histogram(
    panel: Panel, _own: Panel, values: Any, bins: int | None = None, **_: object
) -> Panel:
    data = np.ravel(values).astype(float)
    counts, edges = np.histogram(data[np.isfinite(data)], bins or 10)
    return _with_bars(panel, edges, counts.astype(float))


def _with_bars(panel: Panel, edges: Array, lengths: Array) -> Panel:
    if not len(lengths):
        return panel
    sides = np.column_stack([edges[:-1], edges[1:]])
    tips, group = np.column_stack([sides.mean(axis=1), lengths]), BarGroup(sides, lengths, False)
    return replace(panel, bars=(*panel.bars, tips), bar_groups=(*panel.bar_groups, group))


def model(_panel: Panel, _own: Panel, other: Any, **_: object) -> Panel:
    """Only where there is one panel, as it would be a guess which of several is at fault."""
    return replace(other.panels[0], title="") if len(other.panels) == 1 else Panel()
