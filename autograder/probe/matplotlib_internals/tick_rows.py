"""Ticks that are all alike are drawn with one `Tick`, where matplotlib builds one for each.

It builds them as copies of an axis's first, so they are alike unless the notebook asked for them.
"""

from functools import partial
from itertools import groupby
from typing import Any

from matplotlib.transforms import Bbox


class Row:
    """Stands for many ticks in the list of those that an axis draws."""

    def __init__(self, axis: Any, major: bool) -> None:
        self._first = (axis.majorTicks if major else axis.minorTicks)[0]
        self._tick = axis._get_tick(major=major)
        axis._copy_tick_props(self._first, self._tick)
        self._along = axis.axis_name
        self.places: list[Place] = []

    # A spine looks for a drawn tick among the axis's own, to read its length.
    def __hash__(self) -> int:
        return hash(self._first)

    def __eq__(self, other: object) -> bool:
        return other is self._first or other is self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tick, name)

    def draw(self, renderer: Any) -> None:
        tick = self._tick
        if not tick.get_visible():
            return
        labels = [label for label in (tick.label1, tick.label2) if label.get_visible()]
        # The order of drawing shows only where one tick can touch the next.
        if tick.gridline.get_visible() or tick._base_pad < 1 or any(x._rotation for x in labels):
            for place in self.places:
                tick.update_position(place.loc)
                for label in labels:
                    label.set_text(place.text)
                tick.draw(renderer)
            return
        for marks in (tick.tick1line, tick.tick2line):
            if marks.get_visible():
                getattr(marks, f"set_{self._along}data")([place.loc for place in self.places])
                marks.draw(renderer)
        for place in self.places:
            for label in labels if place.text else ():
                setattr(label, f"_{self._along}", place.loc)
                label._text = place.text
                label.draw(renderer)

    def boxes(self, label: Any, renderer: Any) -> list[Bbox]:
        if not (label.get_visible() and label.get_in_layout()):
            return []
        x, y = label.get_position()
        anchors = [(p.loc, y) if self._along == "x" else (x, p.loc) for p in self.places]
        boxes = []
        for place, at in zip(self.places, label.get_transform().transform(anchors), strict=True):
            label._text = place.text
            corners = label._get_layout(renderer)[0].get_points() + at if place.text else [at, at]
            boxes.append(Bbox(corners))
        return boxes


class Place:
    """Takes down what an axis tells a tick and its labels."""

    def __init__(self, row: Row) -> None:
        self.row, self.loc, self.text = row, 0.0, ""

    label1 = label2 = property(lambda self: self)

    def update_position(self, loc: float) -> None:
        self.loc = loc

    def get_loc(self) -> float:
        return self.loc

    def set_text(self, text: object) -> None:
        self.text = "" if text is None else str(text)


def update_ticks(original: Any, axis: Any) -> list[Any]:
    """The ticks to draw, with a row for those that are not built yet."""
    stand_ins = {
        "get_major_ticks": partial(_ticks, axis, True, axis.get_major_ticks),
        "get_minor_ticks": partial(_ticks, axis, False, axis.get_minor_ticks),
    }
    vars(axis).update(stand_ins)
    try:
        in_view = original(axis)
    finally:
        for name in stand_ins:
            delattr(axis, name)
    ticks: list[Any] = []
    for row, members in groupby(in_view, lambda tick: tick.row if type(tick) is Place else None):
        if row is None:
            ticks += members
        else:
            row.places = list(members)
            ticks.append(row)
    return ticks


def label_boxes(original: Any, axis: Any, ticks: list[Any], renderer: Any) -> Any:
    near, far = original(axis, [tick for tick in ticks if type(tick) is not Row], renderer)
    for row in (tick for tick in ticks if type(tick) is Row):
        near += row.boxes(row.label1, renderer)
        far += row.boxes(row.label2, renderer)
    return near, far


def _ticks(axis: Any, major: bool, build: Any, count: int) -> Any:
    if count <= 2 or len(built := axis.majorTicks if major else axis.minorTicks) != 1:
        return build(count)
    row = Row(axis, major)
    return [*built, *(Place(row) for _ in range(count - 1))]
