"""Inline figures as PNG, drawn once each. IPython's tight box would draw them twice."""

import io
from typing import Any

import matplotlib
from IPython.core.pylabtools import activate_matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator
from matplotlib.transforms import Bbox
from matplotlib_inline.backend_inline import configure_inline_support
from PIL import Image, ImageChops

from autograder.probe.matplotlib_internals import rendered_size

DPI = 80
MAX_PIXELS_A_SIDE = 1600
MARGIN_INCHES = 0.5  # room for labels that reach past the figure's edge
BORDER_PIXELS = 6
TICK_INTERVALS = 4


def install(shell: Any) -> None:
    activate_matplotlib("inline")
    configure_inline_support(shell, "inline")
    shell.display_formatter.formatters["image/png"].for_type(Figure, render)
    # Students pick the backend of their own screen.
    matplotlib.use = lambda *_args, **_kwargs: None


def render(figure: Figure) -> bytes | None:
    if not figure.axes and not figure.lines:
        return None
    # Ticks are most of the time that a figure takes, and a picture this small needs few.
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if type(locator := axis.get_major_locator()) is AutoLocator:
            locator.set_params(nbins=TICK_INTERVALS)
    box = Bbox.from_bounds(0, 0, *figure.get_size_inches()).padded(MARGIN_INCHES)
    dpi = min(DPI, MAX_PIXELS_A_SIDE / max(box.size))
    pixels = io.BytesIO()
    figure.savefig(pixels, format="rgba", dpi=dpi, bbox_inches=box, transparent=False)
    size = rendered_size(figure)
    image = Image.frombuffer("RGBA", size, pixels.getvalue()).convert("RGB")
    background = Image.new("RGB", size, image.getpixel((0, 0)))
    if drawn := ImageChops.difference(image, background).getbbox():
        left, top, right, bottom = drawn
        corner = (max(left - BORDER_PIXELS, 0), max(top - BORDER_PIXELS, 0))
        far_corner = (min(right + BORDER_PIXELS, size[0]), min(bottom + BORDER_PIXELS, size[1]))
        image = image.crop((*corner, *far_corner))
    png = io.BytesIO()
    image.save(png, format="png", compress_level=1)
    return png.getvalue()
