"""Inline figures as PNG, with the pixels that Jupyter shows."""

import struct
import zlib
from typing import Any

import matplotlib
from IPython.core import pylabtools
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from matplotlib_inline import backend_inline
from PIL import Image

from autograder.probe.matplotlib_internals import drawing, shortcuts
from autograder.probe.namespace import describe

MAX_PIXELS_A_SIDE = 1600
REACH_INCHES = 20  # a label further than this from the figure would shrink the rest to a dot
OPAQUE = 0xFF000000


def install(shell: Any) -> None:
    pylabtools.activate_matplotlib("inline")
    backend_inline.configure_inline_support(shell, "inline")
    _always_png(shell, "png")
    shortcuts.install()
    drawing.skip_drawing_for_the_screen()
    # Students pick the backend and the format of their own screen.
    matplotlib.use = lambda *_args, **_kwargs: None
    for module in (pylabtools, backend_inline):
        vars(module)["select_figure_formats"] = _always_png


def learn_tick_labels() -> None:
    """For a parent of many kernels: the round numbers that most axes show."""
    numbers = [f"{n}" for n in (*range(-10, 11), *range(12, 21, 2), *range(15, 101, 5))]
    numbers += [f"{n / 10:.1f}" for n in (*range(-10, 11), *range(-30, 51, 5))]
    numbers += [f"{n / 100:.2f}" for n in (*range(0, 41, 5), *range(-100, 101, 25))]
    powers = [f"$\\mathdefault{{10^{{{n}}}}}$" for n in range(-6, 7)]
    shortcuts.learn([*(number.replace("-", "\N{MINUS SIGN}") for number in numbers), *powers])


def _always_png(shell: Any, _formats: object, facecolor: Any = None, **_options: object) -> None:
    def render_or_say_why(figure: Figure) -> bytes | None:
        try:
            return render(figure, facecolor)
        except Exception as error:  # Jupyter shows it in the picture's place, and the cell goes on
            cause = " ".join(describe(error).split())[:300]
            shell.capture.note(f"A figure could not be drawn: {type(error).__name__}: {cause}")
            raise

    shell.display_formatter.formatters["image/png"].for_type(Figure, render_or_say_why)


def render(figure: Figure, facecolor: Any = None) -> bytes | None:
    if not figure.axes and not figure.lines:
        return None  # Jupyter shows none either
    dpi = min(figure.dpi, MAX_PIXELS_A_SIDE / max(figure.get_size_inches()))
    reach = figure.bbox_inches.padded(REACH_INCHES)
    with shortcuts.taken(figure, finished=True):
        box = (
            Bbox.intersection(drawing.tight_box(figure, dpi), reach) or figure.bbox_inches.frozen()
        )
        dpi = min(dpi, MAX_PIXELS_A_SIDE / max(box.size))
        rgba = drawing.pixels(figure, box, dpi, facecolor or figure.get_facecolor())
    image = Image.fromarray(rgba)
    if rgba.view("<u4").min() < OPAQUE:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _page_colour(figure)), image)
    return _png(image)


def _png(image: Image.Image) -> bytes:
    """Pillow tries each filter on each row. With none, a plot packs smaller and much faster."""
    rows = image.tobytes("raw", "RGB", 3 * image.width + 1)  # a 0 after each: the next one's filter
    packer = zlib.compressobj(1)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", *image.size, 8, 2, 0, 0, 0),  # 8 bits, RGB
        b"IDAT" + packer.compress(b"\0") + packer.compress(memoryview(rows)[:-1]) + packer.flush(),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _page_colour(figure: Figure) -> str:
    """Jupyter puts a dark page behind a transparent figure whose tick labels are all light."""
    axes = (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis))
    colours = [to_rgb(axis.majorTicks[0].label1.get_color()) for axis in axes]
    light = [0.299 * red + 0.587 * green + 0.114 * blue > 0.5 for red, green, blue in colours]
    return "black" if light and all(light) else "white"
