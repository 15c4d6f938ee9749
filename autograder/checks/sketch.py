"""A small SVG picture of a plot's data. It costs a fraction of what matplotlib's would."""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from autograder.checks.drawn import Array, Axis, Image, Panel
from autograder.checks.geometry import pooled

WIDTH, HEIGHT = 300, 230  # of one panel
LEFT, TOP, ACROSS, UP = 52, 20, 236, 170  # of the box that holds its data
MOST_PANELS = 4
MOST_SHAPES = 300  # of one kind in a panel
MOST_VERTICES = 2000  # likewise
IMAGE_SIDE = 24
COLOURS = ("#1f77b4", "#e8710a", "#2ca02c", "#d62728", "#9467bd")


@np.errstate(all="ignore")
def sketch(panels: Sequence[Panel]) -> str:
    """Empty if there is nothing to draw. A student's panels may hold anything."""
    shown = panels[:MOST_PANELS]
    if not shown:
        return ""
    width, height = WIDTH * min(len(shown), 2), HEIGHT * ((len(shown) + 1) // 2)
    body = "".join(
        f'<g transform="translate({n % 2 * WIDTH} {n // 2 * HEIGHT})">{"".join(_panel(panel))}</g>'
        for n, panel in enumerate(shown)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}"><rect width="{width}" height="{height}" fill="#fff"/>'
        f'<g font-family="sans-serif" font-size="11" text-anchor="middle">{body}</g></svg>'
    )


class _Scale:
    """From one axis's values to distances from its start."""

    def __init__(self, axis: Axis, length: int) -> None:
        self._axis, self._length = axis, length
        self._is_log = axis.scale == "log" and min(axis.limits) > 0
        start, end = map(float, self._even(np.array(axis.limits)))
        is_fit = 1e-200 < abs(end - start) < 1e200
        self._start, self._end = (start, end) if is_fit else (0.0, 1.0)

    def _even(self, values: Array) -> Array:
        return np.log10(values) if self._is_log else values

    def __call__(self, values: Array) -> Array:
        share = (self._even(values) - self._start) / (self._end - self._start)
        return np.asarray(np.clip(share, -100, 100) * self._length)

    def ticks(self) -> Iterator[tuple[float, str]]:
        from matplotlib.ticker import MaxNLocator

        ticks = self._axis.ticks[:: len(self._axis.ticks) // 8 + 1]
        if not ticks:
            locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=self._is_log)
            places = np.asarray(locator.tick_values(*sorted((self._start, self._end))))
            ticks = tuple((at, f"{at:.6g}") for at in (10**places if self._is_log else places + 0))
        for place, text in ticks:
            if -0.5 <= (at := float(self(np.array(place)))) <= self._length + 0.5:
                yield at, text[:9]


def _panel(panel: Panel) -> Iterator[str]:
    x, y = _Scale(panel.x, ACROSS), _Scale(panel.y, UP)
    yield f'<svg x="{LEFT}" y="{TOP}" width="{ACROSS}" height="{UP}">'  # which clips
    yield from _data(panel, x, y)
    yield f'</svg><path d="M{LEFT} {TOP}h{ACROSS}v{UP}h-{ACROSS}z" fill="none" stroke="#555"/>'
    for at, text in x.ticks():
        yield f'<path d="M{LEFT + at:.1f} {TOP + UP}v4" stroke="#555"/>'
        yield _text(text, LEFT + at, TOP + UP + 15)
    for at, text in y.ticks():
        yield f'<path d="M{LEFT} {TOP + UP - at:.1f}h-4" stroke="#555"/>'
        yield _text(text, LEFT - 6, TOP + UP - at + 4, ' text-anchor="end"')
    yield _text(panel.title, LEFT + ACROSS / 2, 14)
    yield _text(panel.x.label, LEFT + ACROSS / 2, HEIGHT - 8)
    yield _text(panel.y.label, -TOP - UP / 2, 12, ' transform="rotate(-90)"')


def _data(panel: Panel, x: _Scale, y: _Scale) -> Iterator[str]:
    def placed(shapes: Sequence[Array]) -> Iterator[list[list[float]]]:
        shapes = shapes[:: len(shapes) // MOST_SHAPES + 1]
        step = sum(map(len, shapes)) // MOST_VERTICES + 1
        for shape in shapes:
            kept = np.vstack([shape[:-1:step], shape[-1:]])
            yield np.column_stack([x(kept[:, 0]), UP - y(kept[:, 1])]).tolist()

    for image in panel.images[:2]:
        yield from _image(image, x, y)
    for outline in placed((*panel.patches, *_bars(panel))):
        yield f'<path d="{_path(outline)}z" fill="#1f77b4" fill-opacity=".3" stroke="#1f77b4"/>'
    curves = placed([curve for contours in panel.contours for curve in contours.curves])
    yield f'<path d="{"".join(map(_path, curves))}" fill="none" stroke="#6a3d9a"/>'
    for n, line in enumerate(placed(panel.lines)):
        colour = COLOURS[n % len(COLOURS)]
        yield f'<path d="{_path(line)}" fill="none" stroke="{colour}" stroke-width="1.5"/>'
    for points in placed([pooled(panel.points)]):
        dots = (f'<circle cx="{a:.1f}" cy="{b:.1f}" r="2.5"/>' for a, b in points if a + b == a + b)
        yield f'<g fill="{COLOURS[0]}">{"".join(dots)}</g>'


def _bars(panel: Panel) -> Iterator[Array]:
    for tips, group in zip(panel.bars, panel.bar_groups, strict=False):
        tops = tips[:MOST_SHAPES, int(not group.horizontal)]
        for (a, b), top, length in zip(group.sides, tops, group.lengths, strict=False):
            foot = top - length or 1e-300  # a log scale has no 0
            corners = np.array([[a, foot], [a, top], [b, top], [b, foot]])
            yield corners[:, ::-1] if group.horizontal else corners


def _image(image: Image, x: _Scale, y: _Scale) -> Iterator[str]:
    if image.values.ndim not in (2, 3) or not np.isfinite(image.values).any():
        return
    rows, columns = (side // IMAGE_SIDE + 1 for side in image.values.shape[:2])
    values = np.atleast_3d(image.values)[::rows, ::columns].mean(axis=2)
    known = image.values[np.isfinite(image.values)]
    shades = (values - known.min()) / (np.ptp(known) or 1)
    across = x(np.linspace(*image.extent[:2], values.shape[1] + 1))
    up = UP - y(np.linspace(*image.extent[2:], values.shape[0] + 1))
    for row, column in np.argwhere(shades > 0.01):
        cell = f"M{across[column]:.0f} {up[row]:.0f}H{across[column + 1]:.0f}V{up[row + 1]:.0f}"
        yield f'<path d="{cell}H{across[column]:.0f}z" opacity="{0.7 * shades[row, column]:.2f}"/>'


def _path(vertices: list[list[float]]) -> str:
    """As in matplotlib, a gap breaks the line."""
    steps, pen = [], "M"
    for a, b in vertices:
        is_gap = a != a or b != b
        steps.append("" if is_gap else f"{pen}{a:.1f} {b:.1f}")
        pen = "M" if is_gap else "L"
    return "".join(steps)


def _text(text: str, x: float, y: float, more: str = "") -> str:
    text = escape("".join(filter(str.isprintable, text[:40])))
    return f'<text x="{x:.1f}" y="{y:.1f}"{more}>{text}</text>' if text else ""
