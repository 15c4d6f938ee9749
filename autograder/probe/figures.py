"""Reads a matplotlib figure as plain data, in data coordinates, without rendering it.

`checks.drawn` describes what each key holds.
"""

from collections.abc import Callable, Container, Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.category import StrCategoryLocator
from matplotlib.collections import Collection, LineCollection, QuadMesh
from matplotlib.container import BarContainer
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Transform
from numpy.typing import NDArray

from autograder.probe.matplotlib_internals import drawing_unseen, is_colour_bar, noting_figures

Array = NDArray[np.float64]

IMAGE_SIDE = 200  # a larger image is thinned to at most this many rows and columns
NO_STYLE = ("None", "none", "", " ")


def record_drawing(draw: Callable[[], object]) -> list[dict[str, Any]]:
    """The axes of every figure that this function makes, even of one that it closes.

    Of an older figure that it draws on, only what it adds is read.
    """
    figures: list[Figure] = []
    create = Figure.__init__

    def create_and_note(figure: Figure, *args: Any, **kwargs: Any) -> None:
        create(figure, *args, **kwargs)
        figures.append(figure)

    with (
        drawing_unseen(),
        patch.object(Figure, "__init__", create_and_note),
        noting_figures() as added,
    ):
        draw()
    older = (read_figure(figure, only=added[figure]) for figure in added if figure not in figures)
    return [axes for each in (*map(read_figure, figures), *older) for axes in each]


def read_figure(figure: Figure, only: Container[Artist] | None = None) -> list[dict[str, Any]]:
    """One dict for each visible axes, insets included and colour bars left out."""
    every = [axes for outer in figure.axes for axes in (outer, *outer.child_axes)]
    return [
        _read_axes(axes, only)
        for axes in every
        if isinstance(axes, Axes) and axes.get_visible() and not is_colour_bar(axes)
    ]


def _read_axes(axes: Axes, only: Container[Artist] | None) -> dict[str, Any]:
    if axes.name == "3d":  # its artists hold a projection that changes with each rendering
        return {"flat": False}
    found: dict[str, Any] = {
        kind: [] for kind in ("points", "lines", "bars", "patches", "contours", "images")
    }
    bars = [group for group in axes.containers if isinstance(group, BarContainer)]
    bars = [group for group in bars if only is None or any(bar in only for bar in group)]
    found["bars"] = [_bar_tips(group) for group in bars]
    found["bar_groups"] = [_bar_group(group) for group in bars]
    in_bars = {bar for group in bars for bar in group}
    for artist in (*axes.lines, *axes.collections, *axes.patches, *axes.images):
        if _shows(artist) and artist not in in_bars and (only is None or artist in only):
            for kind, data in _read_artist(artist, axes):
                found[kind].append(data)
    title = " ".join(axes.get_title(side) for side in ("left", "center", "right")).strip()
    return found | {"title": title, "x": _read_axis(axes, "x"), "y": _read_axis(axes, "y")}


def _shows(artist: Artist) -> bool:
    alpha = artist.get_alpha()
    return artist.get_visible() and (alpha is None or bool(np.any(alpha)))


def _read_axis(axes: Axes, name: str) -> dict[str, Any]:
    axis: Axis = getattr(axes, f"{name}axis")
    sharing = getattr(axes, f"get_shared_{name}_axes")().get_siblings(axes)
    owners = [getattr(other, f"{name}axis") for other in (axes, *sharing) if other.axison]
    labels = [owner.get_label_text() for owner in owners if _shows(owner) and _shows(owner.label)]
    labels += [getattr(axes.get_figure(root), f"get_sup{name}label")() for root in (False, True)]
    ticks = []
    if isinstance(locator := axis.get_major_locator(), FixedLocator | StrCategoryLocator):
        places = [float(place) for place in locator()]
        texts = axis.get_major_formatter().format_ticks(places)
        ticks = [(place, str(text)) for place, text in zip(places, texts, strict=True)]
    return {
        "label": next(filter(None, map(str.strip, labels)), ""),
        "scale": axis.get_scale(),
        "limits": [float(limit) for limit in getattr(axes, f"get_{name}lim")()],
        "ticks": ticks,
    }


def _read_artist(artist: Artist, axes: Axes) -> Iterator[tuple[str, object]]:
    def placed(vertices: object, transform: Transform | None = None) -> Array:
        to_data = (transform or artist.get_transform()) - axes.transData
        return _floats(to_data.transform(_floats(vertices).reshape(-1, 2)))

    match artist:
        case Line2D():
            if str(artist.get_marker()) not in NO_STYLE and artist.get_markersize():
                yield "points", placed(artist.get_xydata())
            if artist.get_linestyle() not in NO_STYLE and artist.get_linewidth():
                yield "lines", placed(artist.get_xydata())
        case ContourSet():
            contours = {
                "levels": _floats(artist.levels),
                "curves": [placed(curve) for curve in _level_curves(artist)],
                "filled": bool(artist.filled),
                "extent": placed(np.transpose(artist.sticky_edges)).T.ravel().tolist(),
            }
            yield "contours", contours
        case QuadMesh():
            corners = _floats(artist.get_coordinates())
            (left, bottom), (right, top) = placed([corners[0, 0], corners[-1, -1]])
            yield "images", _image(artist.get_array(), left, right, bottom, top)
        case AxesImage():
            left, right, bottom, top = artist.get_extent()
            first, last = (top, bottom) if artist.origin == "upper" else (bottom, top)
            yield "images", _image(artist.get_array(), left, right, first, last)
        case Collection() if artist.get_offset_transform().contains_branch(axes.transData):
            if np.any(getattr(artist, "get_sizes", lambda: 1)()):
                yield "points", placed(artist.get_offsets(), artist.get_offset_transform())
        case Collection():
            kind = "lines" if isinstance(artist, LineCollection) else "patches"
            yield from ((kind, placed(_outline(path))) for path in artist.get_paths())
        case Patch():
            yield "patches", placed(_outline(artist.get_path()))


def _floats(values: Any) -> Array:
    return np.asarray(np.ma.filled(np.ma.asarray(values, dtype=float), np.nan))


def _bar_tips(bars: BarContainer) -> Array:
    tip = (1, 0.5) if bars.orientation == "horizontal" else (0.5, 1)
    tips = [bar.get_patch_transform().transform(tip) for bar in bars if _shows(bar)]
    return _floats(tips).reshape(-1, 2)


def _bar_group(bars: BarContainer) -> dict[str, object]:
    horizontal = bars.orientation == "horizontal"
    boxes = _floats([bar.get_bbox().bounds for bar in bars if _shows(bar)]).reshape(-1, 4)
    start, _, width, length = (boxes[:, [1, 0, 3, 2]] if horizontal else boxes).T
    sides = np.column_stack([start, start + width])
    return {"sides": sides, "lengths": length.copy(), "horizontal": horizontal}


def _outline(path: Path) -> Array:
    """Points on the path itself: the vertices of a curved one are only control points."""
    if path.codes is None:
        return _floats(path.vertices)
    codes = np.asarray(path.codes)
    if not np.isin(codes, (Path.CURVE3, Path.CURVE4)).any():
        return _floats(path.vertices).compress(codes != Path.CLOSEPOLY, axis=0)
    steps = np.linspace(0.25, 1, 4)
    parts: Any = path.iter_bezier()  # its stub leaves out the codes
    return np.vstack([part(steps if part.degree > 1 else [1.0]) for part, _ in parts])


def _level_curves(contours: ContourSet) -> Iterator[Array]:
    """Each unbroken piece of each contour. Filled bands are cut where they follow the border."""
    for path in contours.get_paths():
        if path.codes is None:
            continue
        vertices, codes = _floats(path.vertices), np.asarray(path.codes)
        border = np.zeros(len(vertices), dtype=bool)
        if contours.filled:
            for along, edges in zip(vertices.T, contours.sticky_edges, strict=True):
                border |= (np.abs(along[:, None] - edges) <= 1e-9 * np.ptp(edges)).any(axis=1)
        starts = np.flatnonzero((codes == Path.MOVETO) | border)
        for piece in np.split(np.arange(len(vertices)), starts):
            if len(inside := piece[~border[piece]]):
                yield vertices[inside]


def _image(values: Any, *extent: float) -> dict[str, object]:
    values = np.ma.atleast_2d(values)
    rows, columns = (-(-side // IMAGE_SIDE) or 1 for side in values.shape[:2])
    return {"values": _floats(values[::rows, ::columns]), "extent": [float(e) for e in extent]}
