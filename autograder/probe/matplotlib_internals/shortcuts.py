# mypy: disable-error-code="attr-defined, no-untyped-call"
"""While it lays out and draws one figure, matplotlib works most things out many times over.

Inside `taken` each is worked out once. Outside, matplotlib is as it was.
"""

import math
import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from inspect import getattr_static
from traceback import walk_stack
from typing import Any

import numpy as np
from matplotlib import _api, ft2font, rcParams
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.backends.backend_agg import RendererAgg, get_hinting_flag
from matplotlib.figure import Figure
from matplotlib.font_manager import FontManager, FontProperties, fontManager
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.legend import Legend
from matplotlib.mathtext import MathTextParser
from matplotlib.offsetbox import HPacker, VPacker
from matplotlib.text import Text, _AnnotationBase
from matplotlib.transforms import Bbox, BboxBase, Transform

from autograder.probe.matplotlib_internals import fonts, tick_rows

MAX_TEXTS = 5000
LIBRARY = ("matplotlib.", "mpl_toolkits.", f"{__package__}.")
SHAPES_TEXT = hasattr(RendererAgg, "_draw_text_glyphs_and_boxes")  # since 3.11
TEXT_SETTINGS = [name for name in rcParams if name.startswith(("font.", "text.", "mathtext."))]

Memo = dict[Hashable, Any]
_texts_by_settings: dict[str, Memo] = {}


class _Known(threading.local):
    figure: Memo | None = None  # holds while nobody changes the figure
    texts: Memo  # holds for any figure with the present settings
    finished: bool


_known = _Known()


def is_watched(figure: Figure) -> bool:
    """Whether a callback, or a note that is tied to an artist, sees what drawing it does."""
    artists = [*figure.artists, *_in_axes(figure.axes)]
    notes: list[Any] = [each for each in artists if isinstance(each, _AnnotationBase)]
    is_tied = not all(_is_fixed((note.xycoords, note.anncoords)) for note in notes)
    return is_tied or bool(figure.canvas.callbacks.callbacks.get("draw_event"))


def _in_axes(all_axes: Iterable[Any]) -> Iterator[object]:
    for axes in all_axes:
        yield from axes._children
        yield from _in_axes(axes.child_axes)


def _is_fixed(system: object) -> bool:
    if isinstance(system, tuple):
        return all(map(_is_fixed, system))
    return isinstance(system, str | Transform)


@contextmanager
def taken(figure: Figure | None = None, *, finished: bool = False) -> Iterator[None]:
    """A `finished` figure is not left with a `Tick` for each tick, as no code is to style them."""
    if figure and is_watched(figure):
        yield
        return
    settings = repr([len(fontManager.ttflist), *map(rcParams._get, TEXT_SETTINGS)])
    if sum(map(len, _texts_by_settings.values())) > MAX_TEXTS:
        _texts_by_settings.clear()
    outer = _known.figure
    if outer is None:
        _known.finished = finished
    _known.figure, _known.texts = {}, _texts_by_settings.setdefault(settings, {})
    try:
        yield
    finally:
        _known.figure = None if outer is None else {}


@cache
def install() -> None:
    fonts.install()
    _replace(Axis, "_update_ticks", _in_rows)
    _replace(Axis, "_get_ticklabel_bboxes", tick_rows.label_boxes)
    _replace(Axis, "_update_ticks", _while_unchanged(_tick_inputs))
    _replace(Axis, "_get_ticklabel_bboxes", _while_unchanged(_tick_label_inputs))
    for axis in (XAxis, YAxis):
        _replace(axis, "get_tick_space", _while_unchanged(_place_of_axes))
        _replace(axis, "_update_label_position", _place_label)
    _replace(BboxBase, "union", _union)
    _replace(Legend, "_find_best_position", _while_unchanged(_legend_inputs))
    for packer in (HPacker, VPacker):
        _replace(packer, "_get_bbox_and_child_offsets", _while_unchanged(_packer_inputs))
    _replace(Text, "_get_layout", _for_any_figure(_layout_inputs))
    _replace(RendererAgg, "get_text_width_height_descent", _for_any_figure(_size_inputs))
    _replace(FontManager, "_find_fonts_by_props", _for_any_figure(_font_inputs))
    _replace(MathTextParser, "_parse_cached", _for_any_figure(_formula_inputs))
    if SHAPES_TEXT:
        _replace(RendererAgg, "draw_text", _draw_text)
    lay_out = TightLayoutEngine.execute

    def execute(self: TightLayoutEngine, fig: Any) -> None:
        with taken(fig):
            lay_out(self, fig)

    TightLayoutEngine.execute = execute  # type: ignore[method-assign]
    _api.warn_external = _warn_caller


def learn(labels: Iterable[str]) -> None:
    """Measures and shapes these in the ticks' font, ahead of the figures that will have them."""
    font = FontProperties(size=rcParams["xtick.labelsize"])
    renderer = RendererAgg(1, 1, rcParams["figure.dpi"])
    with taken():
        for label in labels:
            is_formula = label.startswith("$")
            renderer.get_text_width_height_descent(label, font, is_formula)
            if SHAPES_TEXT and not is_formula:
                _shaped(renderer, label, font)


def _replace(owner: type, name: str, shortcut: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        if _known.figure is None:
            return original(*args, **kwargs)
        return shortcut(original, *args, **kwargs)

    is_static = isinstance(getattr_static(owner, name), staticmethod)
    setattr(owner, name, staticmethod(method) if is_static else method)


def _warn_caller(message: str | Warning, category: type[Warning] | None = None) -> None:
    """A warning names the line that called matplotlib, of which this package is then a part."""
    level = 1
    for frame, _ in walk_stack(sys._getframe()):
        if not f"{frame.f_globals.get('__name__')}.".startswith(LIBRARY):
            break
        level += 1
    warnings.warn(message, category, stacklevel=level)


def _while_unchanged(inputs: Callable[..., object]) -> Callable[..., Any]:
    """Repeats an artist's last answer if its `inputs` are the same, and not None."""

    def shortcut(original: Any, artist: object, *args: Any, **kwargs: Any) -> Any:
        known: Any = _known.figure
        now = inputs(artist, *args, **kwargs)
        then, answer = known.get((original, artist), (None, None))
        if now is None or now != then:
            answer = original(artist, *args, **kwargs)
            known[original, artist] = now, answer
        return answer

    return shortcut


def _for_any_figure(inputs: Callable[..., Hashable]) -> Callable[..., Any]:
    """Repeats any earlier answer to the same `inputs`, unless they are None."""

    def shortcut(original: Any, *args: Any, **kwargs: Any) -> Any:
        if (key := inputs(*args, **kwargs)) is None:
            return original(*args, **kwargs)
        if (answer := _known.texts.get((original, key))) is None:
            answer = _known.texts[original, key] = original(*args, **kwargs)
        return answer

    return shortcut


def _place_of_axes(artist: Any) -> object:
    axes = artist.axes
    return axes.bbox.get_points().tobytes(), axes.viewLim.get_points().tobytes()


def _tick_inputs(axis: Any) -> object:
    if type(axis) not in (XAxis, YAxis):  # polar and 3D ticks are moved as they are drawn
        return None
    # A formatter remembers its last ticks, so one that serves unlike axes must be told each time.
    known: Any = _known.figure
    if known.setdefault(formatter := id(axis.major.formatter), axis.major) is not axis.major:
        known[formatter] = None
        return None
    return *axis.get_view_interval(), axis.get_tick_space()


def _in_rows(original: Any, axis: Any) -> Any:
    if _known.finished and type(axis) in (XAxis, YAxis):
        return tick_rows.update_ticks(original, axis)
    return original(axis)


def _tick_label_inputs(axis: Any, ticks: list[Any], renderer: Any = None) -> object:
    if type(axis) not in (XAxis, YAxis):
        return None
    return ticks, renderer, _place_of_axes(axis)


def _place_label(original: Any, axis: Any, renderer: Any) -> None:
    if axis.label.get_text():
        original(axis, renderer)


def _union(original: Any, bboxes: list[BboxBase]) -> Any:
    if not len(bboxes):
        return original(bboxes)
    corners = np.concatenate([box.get_points() for box in bboxes])
    return Bbox([corners.min(axis=0), corners.max(axis=0)])


def _legend_inputs(legend: Any, *size_and_renderer: object) -> object:
    return size_and_renderer, _place_of_axes(legend.parent)  # it may have been moved out of them


def _packer_inputs(packer: Any, renderer: Any) -> object:
    return None if packer.mode == "expand" else (renderer.points_to_pixels(1), packer.width)


def _font(font: FontProperties) -> Hashable:
    return hash(font)


def _font_inputs(_manager: object, font: object, *args: object, **kwargs: object) -> Hashable:
    return _font(font) if type(font) is FontProperties and not args and not kwargs else None


def _size_inputs(renderer: Any, s: str, prop: FontProperties, ismath: object) -> Hashable:
    return s, _font(prop), ismath, renderer.dpi


def _layout_inputs(text: Any, renderer: Any) -> Hashable:
    if type(renderer) is not RendererAgg or text._wrap or type(text).__module__ != Text.__module__:
        return None
    return (
        text.get_text(),
        _font(text._fontproperties),
        text.get_rotation(),
        text._rotation_mode,
        text._horizontalalignment,
        text._verticalalignment,
        text._multialignment,
        text._linespacing,
        text._usetex,
        text._parse_math,
        text.get_figure(root=True).dpi,
        renderer.dpi,
    )


def _formula_inputs(parser: Any, s: str, dpi: float, font: Any, *rest: object) -> Hashable:
    return parser._output_type, s, dpi, _font(font), rest


def _draw_text(
    original: Any,
    renderer: Any,
    gc: Any,
    x: float,
    y: float,
    s: str,
    prop: FontProperties,
    angle: float,
    ismath: object = False,
    mtext: Any = None,
) -> None:
    """Plain text is shaped once, and its font is sized once for all of its glyphs."""
    is_special = ismath or (mtext and (mtext.get_fontfeatures() or mtext.get_language()))
    glyphs = None if is_special or not gc.get_antialiased() else _shaped(renderer, s, prop)
    if glyphs is None:
        original(renderer, gc, x, y, s, prop, angle, ismath, mtext)
        return
    font, flags, height = renderer._prepare_font(prop), get_hinting_flag(), renderer.height
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    turn = [[round(0x10000 * entry) for entry in row] for row in ((cos, -sin), (sin, cos))]
    for glyph, dx, dy in glyphs:
        place = x + dx * cos - dy * sin, height - y + dx * sin + dy * cos
        font._set_transform(turn, (round(64 * place[0]), round(64 * place[1])))
        bitmap = font._render_glyph(glyph, flags, ft2font.RenderMode.NORMAL)
        grey = bitmap.buffer
        bottom = int(height) - bitmap.top + len(grey)
        renderer._renderer.draw_text_image(grey, bitmap.left, bottom, 0, gc)


def _shaped(renderer: Any, s: str, prop: FontProperties) -> list[tuple[int, float, float]] | None:
    """Each glyph and its place. None if some are from another font."""
    key = _shaped, s, _font(prop), renderer.dpi
    if key not in _known.texts:
        font = renderer._prepare_font(prop)
        items = font._layout(s, flags=get_hinting_flag())
        glyphs = [(item.glyph_index, item.x, item.y) for item in items if item.ft_object is font]
        _known.texts[key] = glyphs if len(glyphs) == len(items) else None
    return _known.texts[key]  # type: ignore[no-any-return]
