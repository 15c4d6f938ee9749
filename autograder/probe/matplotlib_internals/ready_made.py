"""Axes and ticks are copied from a template, when matplotlib would build just the same again."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import wraps
from operator import is_
from typing import Any
from unittest.mock import patch

from matplotlib import RcParams, rcParams
from matplotlib.axes import Axes
from matplotlib.axes._base import _AxesBase
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from autograder.probe.matplotlib_internals.template import Template

MODULES = """artist axes axes._base axis cbook font_manager lines markers patches path scale spines
    text ticker transforms"""
PLAIN = {bool, int, float, str, type(None)}
HARMLESS = {
    *("__slotnames__", "__annotations__"),  # Python and matplotlib set these on first use
    *("_unit_circle", "_unit_circle_righthalf", "_unit_rectangle"),
    "_set_artist_props",  # `noting_figures` replaces it
}

_classes_at_first: dict[type, dict[str, Any]] = {}


def note_classes() -> None:
    """Call it before any notebook's code has run."""
    for name in MODULES.split():
        for owner in vars(sys.modules[f"matplotlib.{name}"]).values():
            if isinstance(owner, type):
                _classes_at_first[owner] = dict(vars(owner))


class Settings:
    """The rcParams that an action reads, as they are now."""

    def __init__(self, action: Callable[[], object]) -> None:
        names, read = set[Any](), RcParams.__getitem__

        def note_and_read(params: RcParams, name: Any) -> Any:
            names.add(name)
            return read(params, name)

        with patch.object(RcParams, "__getitem__", note_and_read):
            action()
        self._names = sorted(names)
        values = self._read()
        self._values = deepcopy(values)
        self._lists = [value for value in values if type(value) is list]  # artists keep these

    def _read(self) -> list[Any]:
        return list(map(rcParams.__getitem__, self._names))

    def hold(self) -> bool:
        values = self._read()
        lists = [value for value in values if type(value) is list]
        try:
            return values == self._values and all(map(is_, lists, self._lists))
        except ValueError:  # a colour is an array
            return False


class Templates:
    """Those of one class of artist. One that a kernel makes for its own style ends with it."""

    def __init__(self, patience: int) -> None:
        self.patience = patience  # builds of one kind before a template, which costs a few more
        self._made: defaultdict[Hashable, list[tuple[Settings, Template]]] = defaultdict(list)
        self._built: Counter[Hashable] = Counter()
        self._classes: dict[type, dict[str, Any]] = {}

    def fill(
        self, blank: Any, build: Callable[[Any], None], kind: Hashable, around: Sequence[object]
    ) -> bool:
        """Does to `blank` what `build` does. True if it was done by copying."""
        if not self._classes_are_unchanged():
            build(blank)
            return False
        for settings, template in reversed(self._made[kind]):
            if settings.hold():
                template.fill(blank, around)
                return True
        build(blank)
        self._built[kind] += 1
        times, rest = divmod(self._built[kind], self.patience)
        if not rest and times.bit_count() == 1:  # ever more rarely, if settings keep changing
            twin = object.__new__(type(blank))
            with suppress(Exception):  # the settings are the notebook's, and may hold anything
                settings, template = Settings(lambda: build(twin)), Template(blank, twin, around)
                self._made[kind].append((settings, template))
                for owner in template.classes:
                    self._classes.setdefault(owner, _classes_at_first.get(owner, dict(vars(owner))))
        return False

    def _classes_are_unchanged(self) -> bool:
        for owner, before in self._classes.items():
            if (now := vars(owner)) != before:
                names = (now.keys() | before.keys()) - HARMLESS
                if any(now.get(name) is not before.get(name) for name in names):
                    return False
                self._classes[owner] = dict(now)
        return True


AXES, TICKS = Templates(patience=3), Templates(patience=8)
_init_axes: Any = _AxesBase.__init__
_get_tick: Any = vars(Axis)["_get_tick"]


@contextmanager
def eagerly() -> Iterator[None]:
    """For the warm parent, whose templates serve every notebook."""
    with patch.object(AXES, "patience", 1), patch.object(TICKS, "patience", 1):
        yield


@wraps(_init_axes)
def init_axes(axes: Any, fig: Any, *args: Any, **kwargs: Any) -> None:
    in_grid = len(args) == 3 or (len(args) == 1 and type(args[0]) is SubplotSpec)
    is_plain = kwargs.keys() <= {"label", "sharex", "sharey"}
    if (type(axes), type(fig)) != (Axes, Figure) or not (in_grid and is_plain):
        _init_axes(axes, fig, *args, **kwargs)
        return
    place = vars(SubplotSpec)["_from_subplot_args"](fig, args)
    # seaborn changes what the names of colours mean.
    colours = to_rgba(rcParams["axes.facecolor"]), to_rgba(rcParams["axes.edgecolor"])
    around = fig, fig.transSubfigure, fig.dpi_scale_trans, place
    if AXES.fill(axes, lambda blank: _init_axes(blank, fig, place), colours, around):
        _finish(axes, place)
    axes.set_label(kwargs.get("label", ""))
    if sharing := [name for name in ("sharex", "sharey") if kwargs.get(name) is not None]:
        for name in sharing:
            getattr(axes, name)(kwargs[name])
        axes._update_transScale()


def _finish(axes: Any, place: SubplotSpec) -> None:
    axes.set_subplotspec(place)
    axes._set_artist_props(axes.title)  # which `noting_figures` watches for
    for name, axis in axes._axis_map.items():
        axis.callbacks._connect_picklable("units", axes._unit_change_handler(name))


@wraps(_get_tick)
def get_tick(axis: Any, major: bool) -> Any:
    axes, options = axis.axes, axis._major_tick_kw if major else axis._minor_tick_kw
    types = tuple(map(type, options.values()))
    if (type(axes), type(axis)) not in ((Axes, XAxis), (Axes, YAxis)) or set(types) - PLAIN:
        return _get_tick(axis, major)
    transform = getattr(axes, f"get_{axis.axis_name}axis_transform")
    along, *others = map(transform, ("tick1", "tick2", "grid"))
    if any(other is not along for other in others):  # a spine was moved
        return _get_tick(axis, major)
    figure, tick = axes.get_figure(root=False), object.__new__(axis._tick_class)
    TICKS.fill(
        tick,
        lambda blank: blank.__init__(axes, 0, major=major, **options),
        (type(tick), major, type(along), types, *options.items()),
        (axes, figure, figure.dpi_scale_trans, along),
    )
    tick.stale = True
    return tick
