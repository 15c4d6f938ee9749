# mypy: disable-error-code="attr-defined, no-untyped-call"
"""While it lays out and draws one figure, matplotlib works most things out many times over.

Inside `taken()` each is worked out once. Outside, matplotlib is as it was.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

from matplotlib import rcParams
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontManager, FontProperties, fontManager
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.legend import Legend
from matplotlib.offsetbox import HPacker, VPacker
from matplotlib.text import Text

MAX_TEXTS = 5000
TEXT_SETTINGS = [name for name in rcParams if name.startswith(("font.", "text.", "mathtext."))]

Memo = dict[Hashable, Any]
_texts_by_settings: dict[str, Memo] = {}


class _Known:
    figure: Memo | None = None  # holds while nobody changes the figure
    texts: Memo  # holds for any figure with the present settings


@contextmanager
def taken() -> Iterator[None]:
    settings = repr([len(fontManager.ttflist), *map(rcParams._get, TEXT_SETTINGS)])
    if sum(map(len, _texts_by_settings.values())) > MAX_TEXTS:
        _texts_by_settings.clear()
    outer = _Known.figure
    _Known.figure, _Known.texts = {}, _texts_by_settings.setdefault(settings, {})
    try:
        yield
    finally:
        _Known.figure = None if outer is None else {}


@cache
def install() -> None:
    _replace(Axis, "_update_ticks", _while_unchanged(_tick_inputs))
    _replace(Axis, "_get_ticklabel_bboxes", _while_unchanged(_tick_label_inputs))
    for axis in (XAxis, YAxis):
        _replace(axis, "_update_label_position", _place_label)
    _replace(Legend, "_find_best_position", _while_unchanged(_legend_inputs))
    for packer in (HPacker, VPacker):
        _replace(packer, "_get_bbox_and_child_offsets", _while_unchanged(_packer_inputs))
    _replace(Text, "_get_layout", _for_any_figure(_layout_inputs))
    _replace(RendererAgg, "get_text_width_height_descent", _for_any_figure(_size_inputs))
    _replace(FontManager, "_find_fonts_by_props", _for_any_figure(_font_inputs))
    TightLayoutEngine.execute = taken()(TightLayoutEngine.execute)  # type: ignore[method-assign]


def _replace(owner: type, name: str, shortcut: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        if _Known.figure is None:
            return original(*args, **kwargs)
        return shortcut(original, *args, **kwargs)

    setattr(owner, name, method)


def _while_unchanged(inputs: Callable[..., object]) -> Callable[..., Any]:
    """Repeats an artist's last answer if its `inputs` are the same, and not None."""

    def shortcut(original: Any, artist: object, *args: Any, **kwargs: Any) -> Any:
        known: Any = _Known.figure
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
        if (answer := _Known.texts.get((original, key))) is None:
            answer = _Known.texts[original, key] = original(*args, **kwargs)
        return answer

    return shortcut


def _tick_inputs(axis: Any) -> object:
    if type(axis) not in (XAxis, YAxis):  # polar and 3D ticks are moved as they are drawn
        return None
    return *axis.get_view_interval(), axis.get_tick_space()


def _tick_label_inputs(axis: Any, ticks: list[Any], renderer: Any = None) -> object:
    if type(axis) not in (XAxis, YAxis):
        return None
    return ticks, renderer, axis.axes.bbox.bounds, *axis.axes.viewLim.bounds


def _place_label(original: Any, axis: Any, renderer: Any) -> None:
    if axis.label.get_text():
        original(axis, renderer)


def _legend_inputs(legend: Any, *size_and_renderer: object) -> object:
    return size_and_renderer, legend.axes.bbox.bounds, legend.axes.viewLim.bounds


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
