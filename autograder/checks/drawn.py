"""What a figure holds, as `probe.figures` reads it. It comes from the student's process."""

import re
from collections.abc import Iterator

import msgspec
import numpy as np
from msgspec import Struct

from autograder.checks.observed import Mismatch

MAX_ARRAYS = 20_000
MAX_NUMBERS = 4_000_000

Array = np.ndarray  # `msgspec.convert` needs the bare class


class Axis(Struct, frozen=True):
    label: str = ""  # its own, or else that of an axis it shares, or else the figure's
    scale: str = "linear"
    limits: tuple[float, float] = (0.0, 1.0)
    ticks: tuple[tuple[float, str], ...] = ()  # place and text, where they are not automatic

    def as_ticked(self, places: Array) -> Array:
        """What a reader takes the places for: a bar at 0 over the text "order 3" stands for 3."""
        read = places.copy()
        for place, text in self.ticks[:100]:
            numbers = re.findall(r"-?\d+(?:\.\d+)?", text[:100].replace("−", "-"))
            if len(numbers) == 1:
                read[np.abs(places - place) < 1e-9] = float(numbers[0])
        return read


class Contours(Struct, frozen=True):
    levels: Array
    curves: tuple[Array, ...]  # each lies on one level
    filled: bool
    extent: tuple[float, float, float, float]  # of the grid: left, right, bottom, top

    def transposed(self) -> Iterator[Array]:
        """The curves as they would be if the grid's rows and columns changed places."""
        start, end = np.reshape(self.extent, (2, 2)).T
        return (
            start + ((curve - start) / (end - start))[:, ::-1] * (end - start)
            for curve in self.curves
        )


class Image(Struct, frozen=True):
    values: Array
    extent: tuple[float, float, float, float]  # x of first and last column, y of first and last row


class BarGroup(Struct, frozen=True):
    sides: Array  # (n, 2): where each bar begins and ends, along the axis that it stands on
    lengths: Array  # of a stacked bar, its own part
    horizontal: bool


class Panel(Struct, frozen=True):
    """One axes. Each set of points, line, outline and contour curve is an (n, 2) array."""

    flat: bool = True  # nothing is read from 3D axes
    title: str = ""
    x: Axis = Axis()
    y: Axis = Axis()
    points: tuple[Array, ...] = ()
    lines: tuple[Array, ...] = ()
    bars: tuple[Array, ...] = ()  # the middle of each bar's far end
    patches: tuple[Array, ...] = ()
    contours: tuple[Contours, ...] = ()
    images: tuple[Image, ...] = ()
    bar_groups: tuple[BarGroup, ...] = ()  # the same bars, in full

    @property
    def labelled(self) -> bool:
        return bool(self.x.label and self.y.label)

    @property
    def empty(self) -> bool:
        return not any(np.isfinite(shape).all(axis=1).any() for shape in self.shapes()) and not any(
            np.isfinite(image.values).any() for image in self.images
        )

    @property
    def only_lone_vertices(self) -> bool:
        """All that it holds is lines of one vertex, which leave no ink."""
        others = self.points or self.bars or self.patches or self.contours or self.images
        return not others and all(len(line) < 2 for line in self.lines)

    def shapes(self) -> Iterator[Array]:
        yield from (*self.points, *self.lines, *self.bars, *self.patches)
        for contours in self.contours:
            yield from contours.curves

    def arrays(self) -> Iterator[Array]:
        yield from self.shapes()
        yield from (contours.levels for contours in self.contours)
        yield from (image.values for image in self.images)
        yield from (array for group in self.bar_groups for array in (group.sides, group.lengths))

    def counts(self) -> dict[str, int]:
        return {
            "point": sum(int(np.isfinite(each).all(axis=1).sum()) for each in self.points),
            "line": len(self.lines),
            "bar": sum(map(len, self.bars)),
            "shape": len(self.patches),
            "contour line": sum(len(contours.curves) for contours in self.contours),
            "image": len(self.images),
        }


def read_panels(axes: object) -> tuple[Panel, ...]:
    unreadable = Mismatch("Your plot could not be read. Draw it with matplotlib's own functions.")
    try:
        panels = msgspec.convert(axes, tuple[Panel, ...])
    except (ValueError, TypeError, OverflowError, msgspec.ValidationError) as error:
        raise unreadable from error
    arrays = [array for panel in panels for array in panel.arrays()]
    if len(panels) + len(arrays) > MAX_ARRAYS or sum(array.size for array in arrays) > MAX_NUMBERS:
        raise Mismatch("Your plot holds too much to check. Draw fewer points and lines.")
    if any(array.dtype != np.float64 for array in arrays) or any(
        shape.shape[1:] != (2,) for panel in panels for shape in panel.shapes()
    ):
        raise unreadable
    groups = (group for panel in panels for group in panel.bar_groups)
    if any(g.lengths.ndim != 1 or g.sides.shape != (len(g.lengths), 2) for g in groups):
        raise unreadable
    return panels
