# mypy: disable-error-code="attr-defined, no-untyped-call"
"""Draws a figure as `savefig(bbox_inches="tight")` does, with one pass where that takes two."""

import io
from typing import Any

import numpy as np
from matplotlib import cbook, pyplot, rcParams
from matplotlib._pylab_helpers import Gcf
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import PlaceHolderLayoutEngine
from matplotlib.legend import Legend
from matplotlib.patches import Rectangle
from matplotlib.spines import Spine
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from autograder.probe.matplotlib_internals import shortcuts

# These know where they will be before they are drawn.
PLACED = (Annotation, Axes, Legend, Rectangle, Spine, Text)


def tight_box(figure: Figure, dpi: float) -> Bbox:
    """The part of the plane, in inches, that the picture is to show."""
    renderer = RendererAgg(1, 1, dpi)
    with cbook._setattr_cm(figure, dpi=dpi):
        figure._get_draw_artists(renderer)  # which applies each aspect ratio
        if _needs_rehearsal(figure):
            with renderer._draw_disabled():
                figure.draw(renderer)
        return figure.get_tightbbox(renderer).padded(rcParams["savefig.pad_inches"])


def pixels(figure: Figure, box: Bbox, dpi: float, facecolor: Any) -> NDArray[np.uint8]:
    """Rows of RGBA, for a figure that `tight_box` has laid out."""
    file = _Buffer()
    with cbook._setattr_cm(figure, _layout_engine=None):
        figure.canvas.print_figure(
            file,
            format="rgba",
            dpi=dpi,
            bbox_inches=box,
            facecolor=facecolor,
            edgecolor=figure.get_edgecolor(),
        )
    return file.rgba


def skip_drawing_for_the_screen() -> None:
    """After a cell pyplot draws each open figure, unseen. That changes few of them."""

    def draw_all(force: bool = False) -> None:
        for manager in Gcf.get_all_fig_managers():
            figure = manager.canvas.figure
            if force or (figure.stale and _changes_when_drawn(figure)):
                with shortcuts.taken(figure):
                    manager.canvas.draw_idle()

    pyplot.draw_all = draw_all


def _changes_when_drawn(figure: Figure) -> bool:
    lays_itself_out = not isinstance(figure.get_layout_engine(), PlaceHolderLayoutEngine | None)
    return lays_itself_out or shortcuts.is_watched(figure)


def _needs_rehearsal(figure: Figure) -> bool:
    return (
        _changes_when_drawn(figure)
        or any(axes.child_axes for axes in figure.axes)
        or any(
            type(artist) not in PLACED or (type(artist) is Legend and artist._mode == "expand")
            for artist in figure.get_default_bbox_extra_artists()
        )
    )


class _Buffer(io.BytesIO):
    """A file that keeps the canvas's buffer, with its shape, and copies nothing."""

    def write(self, buffer: Any) -> int:
        self.rgba = np.asarray(buffer)
        return self.rgba.nbytes
