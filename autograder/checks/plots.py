"""Checks on what a student drew. They compare data, never pixels or style."""

from collections import Counter
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial, wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from autograder.checks import charts, geometry, shapes, wanted_plot
from autograder.checks.drawn import Array, Panel, read_panels
from autograder.checks.general_hints import Slips, name_known
from autograder.checks.geometry import Curve, Surface, longest, pooled
from autograder.checks.observed import Mismatch

HINTS = {
    "empty_plot": "Draw with matplotlib, on ordinary 2D axes, in the function if there is one. "
    "Values that are NaN show nothing, nor do contours of heights that are all equal, as in an "
    "integer array.",
    "axes_swapped": "The axes are swapped: what belongs across the plot runs up it.",
    "no_labels": "Say what each axis shows, with `plt.xlabel(...)` and `plt.ylabel(...)`.",
    "labels_elsewhere": "Your labels are on other axes. `plt.show()` finishes a picture and "
    "`plt.figure()` starts one, so do neither between drawing and labelling.",
    "contours_elsewhere": "Your contours are on other axes. `plt.show()` finishes a picture and "
    "`plt.figure()` starts one, also inside a function that you call.",
    "one_point_each": "Each point is in a picture of its own. Keep `plt.figure()` and `plt.show()` "
    "outside your loop.",
    "fixed_range": "You draw over a range that does not suit this input. Work it out from the "
    "arguments.",
    "lone_vertices": "A line through a single point shows nothing. Collect the values, and give "
    "them all to one call of `plt.plot`.",
    "no_contours": "Contours are lines of equal height. `plt.contour` draws them from a grid.",
    "grid_transposed": "The heights are transposed. In `plt.contour(xs, ys, Z)`, each row of `Z` "
    "belongs to a y and each column to an x.",
    "centred_on_origin": "The contours have the right shape, but lie about (0, 0). Where should "
    "their centre be?",
    "no_curve": "Work out the height at many values of x, and join them with `plt.plot`.",
    "points_joined": "A line suggests an order that these points lack. Draw a marker for each.",
    "other_points": "Each point needs one marker. Print the lengths of the x values and the y "
    "values that you plot.",
    "further_points": "Check which rows you plot. In a function, plot its arguments, and not a "
    "variable from outside it.",
    "mispaired": "The right values are on each axis, but not in the right pairs. Did you sort one "
    "list without the other?",
    "wrong_heights": "The horizontal values are right. Check what you plot on the vertical axis.",
    "wrong_places": "The vertical values are right. Check what you plot on the horizontal axis.",
    "curve_by_index": "Your horizontal axis counts positions in a list. Give `plt.plot` the x "
    "values as well as the heights.",
    "curve_unsorted": "A line joins points in the order given. Put the x values in order first.",
    "curve_scaled": "The shape is right, but every height is off by the same factor.",
    "curve_cut_short": "What you drew is right, but it stops too soon. Use a wider range of x.",
    "curve_too_coarse": "The points are right, but too far apart to show the shape. Use more.",
    "other_categories": "Check which column names the bars, and which rows you keep.",
    "wrong_lengths": "The right bars are there. Check what their lengths measure: a count, a sum "
    "and a mean all differ.",
    "few_bins": "So few bins hide the shape of the data. Use more.",
}

Method = TypeVar("Method", bound=Callable[..., Any])


def _asks_for(part: Callable[..., Panel] | None) -> Callable[[Method], Method]:
    """Lets the method's Mismatch give a picture and a general hint, if either is ever wanted."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def judge(plot: "Plot", *args: Any, **options: Any) -> "Plot":
            aims = plot._aims
            if part:
                aims += (lambda panel, own: part(panel, own, *args, **options),)
            try:
                found: Plot = copy(method(plot, *args, **options))
            except Mismatch as mismatch:
                general = {k: v for k, v in options.items() if k not in ("mistakes", "slips")}
                mismatch.general_hint = partial(_hint_of, method, plot, *args, **general)
                mismatch.aims = aims if part else ()
                raise
            found._aims = aims
            return found

        return cast(Method, judge)

    return decorate


def _hint_of(method: Callable[..., object], /, *args: Any, **options: Any) -> str:
    try:
        method(*args, **options)
    except Mismatch as mismatch:
        return mismatch.hint
    return ""


class Plot:
    """All that one call or cell drew. `panels` holds each axes that has something on it.

    Each `has_` method raises Mismatch, or returns the plot narrowed to the axes that passed, so
    chained calls must hold on the same axes. `mistakes` maps the id of a known wrong answer to
    what it would draw. `slips` maps a key of HINTS to the id of a known wrong answer.
    """

    def __init__(self, axes: object):
        panels = read_panels(axes)
        self.panels = tuple(panel for panel in panels if not panel.empty)
        self._has_3d = not all(panel.flat for panel in panels)
        self._every_panel = panels
        self._aims: tuple[wanted_plot.Aim, ...] = ()  # what a chain of calls has found so far

    def __repr__(self) -> str:
        return f"<plot with {self._contents()}>"

    def same_as(self, other: object) -> bool:
        """Whether both hold the same data, and are alike in having labels or not."""
        return (
            isinstance(other, Plot)
            and len(self.panels) == len(other.panels)
            and self._any_labelled() == other._any_labelled()
            and all(map(shapes.same_panel, self.panels, other.panels))
        )

    @_asks_for(None)
    def has_labels(self, *, slips: Mapping[str, str] | None = None) -> Self:
        """Both axes have a label, whatever it says."""
        slip = self._begin(slips)
        if found := self._where(lambda panel: panel.labelled):
            return found
        first = self.panels[0]
        if first.x.label or first.y.label:
            bare = "vertical" if first.x.label else "horizontal"
            raise slip("no_labels", f"The {bare} axis of your plot has no label.")
        if self._any_labelled():
            raise slip("labels_elsewhere", "The axes that you drew on have no labels.")
        raise slip("no_labels", "The axes of your plot have no labels.")

    @_asks_for(wanted_plot.model)
    def matches(self, other: "Plot", *, slips: Mapping[str, str] | None = None) -> Self:
        """It shows the data that the other plot does, whichever library drew it, in any style."""
        self._begin(slips)
        if not other.panels:
            raise ValueError("matches() was given an empty plot to compare with")
        found: list[Panel] = []
        for model in other.panels:
            kinds = [charts.difference(panel, model) for panel in self.panels]
            if all(kinds) and kinds[0] == "bars":
                raise self._wrong_bars(charts.bars_of(model), slips)
            if all(kinds):
                raise Mismatch(
                    f"Your plot does not show the {kinds[0]} that it should. {self._seen()}"
                )
            found += [panel for panel, kind in zip(self.panels, kinds, strict=True) if not kind]
        return self._where(lambda panel: any(panel is each for each in found)) or self

    @_asks_for(wanted_plot.bars)
    def has_bars(self, lengths: Any, *, slips: Mapping[str, str] | None = None) -> Self:
        """Just these bars are drawn, in any order, upright or not.

        `lengths` is a dict or a Series, from each category to its bar's length, or to a list of
        them where it has several. A DataFrame gives a category in each row.
        """
        self._begin(slips)
        wanted = charts.bars_wanted(lengths)
        if not wanted:
            raise ValueError("has_bars() was given no bars")
        if found := self._where(lambda panel: charts.same_bars(charts.bars_of(panel), wanted)):
            return found
        raise self._wrong_bars(wanted, slips)

    @_asks_for(wanted_plot.histogram)
    @np.errstate(all="ignore")
    def has_histogram(
        self, values: ArrayLike, *, bins: int | None = None, slips: Mapping[str, str] | None = None
    ) -> Self:
        """A histogram of all these values is drawn: of counts, shares, percentages or a density."""
        slip = self._begin(slips)
        data = np.sort(shapes.drawable((values, values))[:, 0])
        if not len(data):
            raise ValueError("has_histogram() was given no value that can be drawn")

        def bin_counts(panel: Panel) -> list[int]:
            drawn = charts.histograms_of(panel)
            return [len(tops) for edges, tops in drawn if charts.is_histogram(edges, tops, data)]

        fewest = min(charts.FEWEST_BINS, len(np.unique(data)))
        if found := self._where(
            lambda panel: any(n == bins if bins else n >= fewest for n in bin_counts(panel))
        ):
            return found
        if counts := [n for panel in self.panels for n in bin_counts(panel)]:
            if bins:
                raise Mismatch(f"Your histogram should have {bins} bins, but has {counts[0]}.")
            raise slip("few_bins", "Your histogram has too few bins.")
        raise Mismatch(f"Your plot is not a histogram of the right values. {self._seen()}")

    def _wrong_bars(self, wanted: charts.Bars, slips: Mapping[str, str] | None) -> Mismatch:
        slip, drawn = Slips(HINTS, slips), [charts.bars_of(panel) for panel in self.panels]
        if not any(drawn):
            return Mismatch(f"Your plot should have bars. {self._seen()}")
        counts = {label: len(lengths) for label, lengths in wanted.items()}
        if any({label: len(each) for label, each in bars.items()} == counts for bars in drawn):
            return slip("wrong_lengths", "The bars of your plot do not have the right lengths.")
        return slip("other_categories", f"Your plot does not have the right bars. {self._seen()}")

    @_asks_for(None)
    def reaches(
        self, x: float, y: float | None = None, *, slips: Mapping[str, str] | None = None
    ) -> Self:
        """What is drawn passes `x`. With `y`, any contours have that point on their grid."""
        slip = self._begin(slips)

        def passes(panel: Panel) -> bool:
            if y is None:
                across = pooled(panel.shapes())[:, 0]
                return bool((across <= x).any() and (across >= x).any())
            grids = [contours.extent for contours in panel.contours]
            return not grids or any(a <= x <= b and c <= y <= d for a, b, c, d in grids)

        if found := self._where(passes):
            return found
        place = f"{x:.3g}" if y is None else f"({x:.3g}, {y:.3g})"
        raise slip("fixed_range", f"The range that you draw over does not include {place}.")

    @_asks_for(wanted_plot.points)
    @np.errstate(all="ignore")
    def has_points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        joined: bool = False,
        within: tuple[float, float] = (0, 0),
        others: int | None = None,
        mistakes: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
        slips: Mapping[str, str] | None = None,
    ) -> Self:
        """Each (x, y) has a marker or, with `joined`, is a line's vertex or a bar's or stem's end.

        `within` allows that much jitter, across and up. `others` is the most places that those
        axes may mark besides, which is any number unless it is given.
        """
        slip = self._begin(slips)
        x, y = shapes.drawable((x, y)).T
        if not np.size(x):
            raise ValueError("has_points() was given no point that can be drawn")

        def find(
            xy: tuple[ArrayLike, ArrayLike],
            joined: bool = joined,
            swap: bool = False,
            most: int | None = None,
        ) -> Self | None:
            wanted = shapes.drawable(xy)

            def holds(*panels: Panel) -> bool:
                drawn = pooled(shapes.marks(panel, joined) for panel in panels)
                if not geometry.holds_points(drawn[:, ::-1] if swap else drawn, wanted, within):
                    return False
                further = (shapes.further_marks(panel, joined, wanted, within) for panel in panels)
                return most is None or sum(further) <= most

            return self._where(holds) or (self if holds(*self.panels) else None)

        if found := find((x, y), most=others):
            if len(found.panels) >= np.size(x) > 2 and all(map(shapes.has_one_mark, found.panels)):
                raise slip("one_point_each", "Your points are not on the same axes.")
            return found
        if others is not None and find((x, y)):
            message = f"Your plot shows the points that it should, but also others. {self._seen()}"
            name_known(message, mistakes, partial(find, most=others))
            raise slip("further_points", message)
        message = f"Your plot does not show the {np.size(x)} points that it should. {self._seen()}"
        count = sum(panel.counts()["point"] for panel in self.panels)
        if count == np.size(x):
            message = f"Your plot has the right number of points, {count}, but not in their places."
        swapped = find((x, y), joined=True, swap=True)
        # A mistake with fewer places than the swap explains may fit by chance.
        least = len(np.unique(shapes.drawable((x, y)), axis=0)) if swapped else 0
        name_known(
            message,
            mistakes,
            lambda xy: (
                len(np.unique(shapes.drawable(xy), axis=0)) >= least and find(xy, joined=True)
            ),
        )
        if swapped:
            raise slip("axes_swapped", message)
        if find((x, y), joined=True):
            raise slip("points_joined", message)
        if not joined and count != np.size(x):
            raise slip("other_points", message)
        marks = pooled(shapes.marks(panel, joined) for panel in self.panels)
        across, up = map(shapes.same_values, shapes.drawable((marks[:, 0], marks[:, 1])).T, (x, y))
        if across or up:
            which = "mispaired" if across and up else "wrong_heights" if across else "wrong_places"
            raise slip(which, message)
        raise Mismatch(message)

    @_asks_for(wanted_plot.curve)
    @np.errstate(all="ignore")
    def has_curve(
        self,
        curve: Curve,
        *,
        over: tuple[float, float],
        mistakes: Mapping[str, Curve] | None = None,
        slips: Mapping[str, str] | None = None,
    ) -> Self:
        """The graph of `curve(x)` is drawn, on any grid that shows its shape and spans `over`."""
        slip = self._begin(slips)

        def vertices(panel: Panel, curve: Curve = curve) -> Array:
            return pooled(
                shape for shape in shapes.graphs(panel) if geometry.on_curve(shape, curve)
            )

        def spans(panel: Panel) -> bool:
            x = vertices(panel)[:, 0]
            return bool(len(x) and x.min() <= over[0] and x.max() >= over[1])

        lines = [line for panel in self.panels for line in panel.lines if len(line) > 2]
        if any(
            geometry.zigzags(line) and geometry.on_curve(line, curve) for line in longest(lines)
        ):
            raise slip("curve_unsorted", "Your line runs back and forth across the plot.")
        if wide := self._where(spans):
            if found := wide._where(lambda p: geometry.traces_curve(vertices(p), curve, over)):
                return found
            raise slip("curve_too_coarse", "Your curve is too jagged.")
        if self._where(lambda panel: len(vertices(panel)) > 0):
            span = f"from {over[0]:.3g} to {over[1]:.3g}"
            raise slip("curve_cut_short", f"Your curve should reach at least {span}.")
        message = "Your plot does not show the curve that it should."
        if not lines:  # beside a wrong curve, a count of lines would read as the fault
            message += f" {self._seen()}"
        graphs = [shape for panel in self.panels for shape in shapes.graphs(panel)]

        def is_multiple(curve: Curve) -> bool:
            return any(geometry.on_curve(shape, curve, any_scale=True) for shape in graphs)

        name_known(message, mistakes, lambda f: any(geometry.on_curve(s, f) for s in graphs))
        if any(geometry.on_curve(shape[:, ::-1], curve) for shape in graphs):
            raise slip("axes_swapped", message)
        if is_multiple(curve):
            raise slip("curve_scaled", message)
        name_known(message, mistakes, is_multiple)
        if any(geometry.on_curve(line, curve) for line in lines):
            raise slip("curve_too_coarse", "Your curve is too jagged.")
        if any(len(line) >= 20 and np.all(line[:, 0] == np.arange(len(line))) for line in lines):
            raise slip("curve_by_index", message)
        raise Mismatch(message) if lines else slip("no_curve", message)

    @_asks_for(wanted_plot.contours)
    @np.errstate(all="ignore")
    def has_contours(
        self,
        surface: Surface,
        *,
        mistakes: Mapping[str, Surface] | None = None,
        slips: Mapping[str, str] | None = None,
    ) -> Self:
        """Level curves of `surface(x, y)` are drawn: as contours, filled or not, lines or patches.

        Any levels do, so the contours of its logarithm or its square pass too.
        """
        slip = self._begin(slips)

        def find(surface: Surface) -> Self | None:
            return self._where(
                lambda panel: any(
                    geometry.follows_contours(curves, surface, gridded=gridded)
                    for curves, gridded in shapes.contour_groups(panel)
                )
            )

        if found := find(surface):
            return found
        if not any(curves for panel in self.panels for curves, _ in shapes.contour_groups(panel)):
            if any(panel.contours for panel in self._every_panel) and not any(
                panel.contours for panel in self.panels
            ):
                raise slip("contours_elsewhere", "Your contours are not with the rest of the plot.")
            raise slip("no_contours", f"Your plot has no contours to check. {self._seen()}")
        grids = [contours for panel in self.panels for contours in panel.contours]
        message = "The contours in your plot have the wrong shape, or are in the wrong place."
        if not grids:  # its lines may be meant as contours, or as something else
            message = f"Nothing in your plot follows the contours that it should. {self._seen()}"
        name_known(message, mistakes, find)
        for contours in grids[: geometry.MOST_SHAPES]:
            if geometry.follows_contours(longest(contours.transposed()), surface, gridded=True):
                raise slip("grid_transposed", message)
        if find(lambda x, y: surface(y, x)):
            raise slip("axes_swapped", message)
        centre = wanted_plot.peak(surface, self.panels[0])
        if centre and find(lambda x, y: surface(x + centre[0], y + centre[1])):
            raise slip("centred_on_origin", message)
        raise Mismatch(message)

    def _begin(self, slips: Mapping[str, str] | None) -> Slips:
        slip = Slips(HINTS, slips)
        if not self.panels:
            message = "Your plot has only 3D axes." if self._has_3d else "Your plot is empty."
            raise slip("empty_plot", message)
        if all(panel.only_lone_vertices for panel in self.panels):
            raise slip("lone_vertices", "Your plot looks empty.")
        return slip

    def _where(self, passes: Callable[[Panel], bool]) -> Self | None:
        narrowed = copy(self)
        narrowed.panels = tuple(filter(passes, self.panels))
        return narrowed if narrowed.panels else None

    def _any_labelled(self) -> bool:
        return any(panel.labelled for panel in self._every_panel)

    def _contents(self) -> str:
        counts = sum((Counter(panel.counts()) for panel in self.panels), Counter[str]())
        return ", ".join(f"{n} {kind}{'s' * (n > 1)}" for kind, n in counts.items()) or "nothing"

    def _seen(self) -> str:
        return f"It has {self._contents()}."
