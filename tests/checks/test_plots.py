import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse

from autograder.checks.observed import Mismatch, Opaque
from autograder.checks.plots import Plot
from autograder.probe.figures import read_figure

X, Y = np.array([1, 2, 4, 6]), np.array([56.6, 43.3, 21.2, 1e-13])
T = np.linspace(0, 2 * np.pi, 60)
XS = np.linspace(-6, 8, 100)


def drawn(draw):
    ax = Figure().add_subplot()
    draw(ax)
    return Plot(read_figure(ax.figure))


def mistake(check, *args, **options):
    with pytest.raises(Mismatch) as failure:
        check(*args, **options)
    return failure.value.mistake


def bell(x, sd=2):
    return np.exp(-(((x - 1) / sd) ** 2) / 2) / sd


def distance(x, y):
    """Level on ellipses about (1, -2), three times as long as wide and tilted by 45 degrees."""
    return (x + y + 1) ** 2 / 18 + (x - y - 3) ** 2 / 2


def density(x, y):
    return np.exp(-distance(x, y) / 2)


def grid(surface, n=60, reach=10):
    x, y = np.meshgrid(np.linspace(-reach, reach, n), np.linspace(-reach, reach, n + 3))
    return x, y, surface(x, y)


MARKERS = {
    "scatter": lambda ax: ax.scatter(X, Y),
    "plot": lambda ax: ax.plot(X, Y, "o"),
    "one by one": lambda ax: [ax.scatter(x, y) for x, y in zip(X, Y, strict=True)],
    "with extras": lambda ax: (ax.plot(X, Y, "x-", label="a"), ax.axhline(3), ax.legend()),
    "log axis": lambda ax: ax.semilogy(X, np.maximum(Y, 1e-10), "o"),
    "stems": lambda ax: ax.stem(X, Y),
    "pandas": lambda ax: pd.DataFrame({"x": X, "y": Y}).plot.scatter("x", "y", c="y", ax=ax),
    "two subplots": lambda ax: (ax.scatter(X[:2], Y[:2]), ax.twinx().scatter(X[2:], Y[2:])),
    "categories": lambda ax: ax.scatter([f"order {x}" for x in X], Y),
}
JOINED = {
    "line": lambda ax: ax.plot(X, Y),
    "steps": lambda ax: ax.step(X, Y),
    "bars": lambda ax: ax.bar(X, Y, log=True),
    "vlines": lambda ax: ax.vlines(X, 0, Y),
    "pandas bars": lambda ax: pd.Series(Y, X).plot.bar(ax=ax),
    "relabelled": lambda ax: (ax.plot(Y), ax.set_xticks(range(4), X)),
}


@pytest.mark.parametrize("form", MARKERS)
def test_points_in_any_form(form):
    assert drawn(MARKERS[form]).has_points(X, Y).panels


@pytest.mark.parametrize("form", JOINED)
def test_lines_and_bars_count_only_where_allowed(form):
    plot = drawn(JOINED[form])
    assert plot.has_points(X, Y, joined=True).panels
    assert mistake(plot.has_points, X, Y) == "points_joined"


@pytest.mark.parametrize(
    ("draw", "named"),
    [
        (lambda ax: ax.set(xlabel="x", ylabel="y"), "empty_plot"),
        (lambda ax: ax.scatter(X, Y * np.nan), "empty_plot"),
        (lambda ax: ax.scatter(Y, X), "axes_swapped"),
        (lambda ax: ax.barh(X, Y), "axes_swapped"),
        (lambda ax: ax.plot(Y), "index"),
        (lambda ax: ax.scatter(X[1:], Y[1:]), "other_points"),
        (lambda ax: ax.scatter(X, Y * 1.01), "wrong_heights"),
    ],
)
def test_wrong_points(draw, named):
    assert mistake(drawn(draw).has_points, X, Y, mistakes={"index": (range(4), Y)}) == named


def test_jitter_passes_only_where_allowed():
    plot = drawn(lambda ax: ax.scatter(X, Y + 0.2))
    assert plot.has_points(X, Y, within=(0, 0.25)).panels
    assert mistake(plot.has_points, X, Y) == "wrong_heights"


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: ax.plot(XS, bell(XS)),
        lambda ax: ax.plot(XS[::-7], bell(XS[::-7])),
        lambda ax: ax.semilogy(XS * 9, bell(XS * 9)),
        lambda ax: ax.scatter(XS, bell(XS)),
        lambda ax: ax.fill_between(XS, bell(XS)),
        lambda ax: [ax.plot(half, bell(half)) for half in np.split(XS, 2)],
        lambda ax: (ax.hist(XS, density=True), ax.plot(XS, bell(XS)), ax.axvline(1)),
    ],
)
def test_a_curve_in_any_form(draw):
    assert drawn(draw).has_curve(bell, over=(-2, 4)).panels


@pytest.mark.parametrize(
    ("draw", "named"),
    [
        (lambda ax: ax.plot(XS, bell(XS, 4)), "wide"),
        (lambda ax: ax.plot(XS, 3 * bell(XS, 4)), "wide"),
        (lambda ax: ax.hist(XS), "no_curve"),
        (lambda ax: ax.plot(bell(XS)), "curve_by_index"),
        (lambda ax: ax.plot(4 * np.sin(9 * XS), bell(4 * np.sin(9 * XS)), "o-"), "curve_unsorted"),
        (lambda ax: ax.plot(XS, 1.1 * bell(XS)), "curve_scaled"),
        (lambda ax: ax.plot(bell(XS), XS), "axes_swapped"),
        (lambda ax: ax.plot(XS[50:], bell(XS[50:])), "curve_cut_short"),
        (lambda ax: ax.plot(XS * 25, bell(XS * 25)), "curve_too_coarse"),
        (lambda ax: ax.plot(XS[::24], bell(XS[::24])), "curve_too_coarse"),
        (lambda ax: ax.plot(x := np.linspace(-2, 4, 8), bell(x)), "curve_too_coarse"),
        (lambda ax: ax.plot(x := np.linspace(-3, 5, 12), bell(x)), "curve_too_coarse"),
        (lambda ax: ax.plot(XS, bell(XS - 0.2)), ""),
        (lambda ax: ax.plot(XS, 0 * XS), ""),
    ],
)
def test_wrong_curves(draw, named):
    wide = {"wide": lambda x: bell(x, 4)}
    assert mistake(drawn(draw).has_curve, bell, over=(-2, 4), mistakes=wide) == named


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: ax.clabel(ax.contour(*grid(density))),
        lambda ax: ax.contour(*grid(density, n=20)),
        lambda ax: ax.contour(*grid(density, n=200, reach=60)),
        lambda ax: ax.figure.colorbar(ax.contourf(*grid(density), levels=50)),
        lambda ax: ax.contourf(*grid(distance, reach=3)),
        lambda ax: ax.contour(*grid(distance), levels=[4]),
        lambda ax: ax.contour(*grid(lambda x, y: np.log(density(x, y)))),
        lambda ax: ax.tricontour(*map(np.ravel, grid(density))),
        lambda ax: ax.plot(1 + 3 * np.cos(T) + np.sin(T), -2 + 3 * np.cos(T) - np.sin(T)),
        lambda ax: ax.add_patch(Ellipse((1, -2), 6, 2, angle=45)),
        lambda ax: ax.add_collection(PatchCollection([Ellipse((1, -2), 3, 1, angle=45)])),
    ],
)
def test_contours_in_any_form(draw):
    assert drawn(draw).has_contours(distance).panels


@pytest.mark.parametrize(
    ("draw", "named"),
    [
        (lambda ax: ax.scatter(X, Y), "no_contours"),
        (lambda ax: ax.imshow(grid(density)[2]), "no_contours"),
        (lambda ax: ax.add_patch(Ellipse((-2, 1), 6, 2, angle=45)), "axes_swapped"),
        (
            lambda ax: ax.contourf(XS, XS / 2 - 3, density(XS[:, None], XS / 2 - 3)),
            "grid_transposed",
        ),
        (lambda ax: ax.add_patch(Circle((1, -2), 0.1)), "round"),
        (lambda ax: ax.contour(grid(density)[2]), ""),
        (lambda ax: ax.contour(*grid(lambda x, y: density(x - 0.7, y))), ""),
        (lambda ax: ax.add_patch(Ellipse((1, -2), 9, 1, angle=45)), ""),
        (lambda ax: ax.add_patch(Ellipse((1, -2), 6, 2, angle=35)), ""),
        (lambda ax: ax.plot(XS, XS - 3), ""),
        (lambda ax: ax.plot(XS * 0, XS * 0), ""),
    ],
)
def test_wrong_contours(draw, named):
    circles = {"round": lambda x, y: np.hypot(x - 1, y + 2)}
    assert mistake(drawn(draw).has_contours, distance, mistakes=circles) == named


def test_labels_must_be_on_the_axes_that_hold_the_data():
    figure = Figure()
    bare, labelled = figure.subplots(2)
    bare.scatter(X, Y)
    bare.set(xlabel="x", ylabel=" ")
    labelled.plot(XS)
    labelled.set(xlabel="x", ylabel="y")
    plot = Plot(read_figure(figure))
    assert len(plot.has_labels().panels) == 1
    with pytest.raises(Mismatch, match="vertical axis"):
        plot.has_points(X, Y).has_labels()


def test_a_slip_can_stand_for_a_known_wrong_answer():
    plot = drawn(MARKERS["scatter"])
    with pytest.raises(Mismatch) as failure:
        plot.has_labels(slips={"no_labels": "bare"})
    assert (failure.value.mistake, failure.value.hint) == ("bare", "")
    with pytest.raises(ValueError, match="no_labels"):
        plot.has_labels(slips={"no_label": "bare"})


def test_sameness_is_in_the_data_and_in_having_labels():
    def labelled(text):
        return drawn(lambda ax: (ax.scatter(X, Y), ax.set(xlabel=text, ylabel=text)))

    plot = drawn(MARKERS["scatter"])
    assert plot.same_as(drawn(MARKERS["plot"]))
    assert labelled("a").same_as(labelled("b"))
    assert not plot.same_as(labelled("a"))
    assert not plot.same_as(drawn(JOINED["line"]))
    assert not plot.same_as(drawn(lambda ax: ax.scatter(Y, X)))
    assert not plot.same_as(None)
    assert repr(plot) == "<plot with 4 points>"


@pytest.mark.parametrize(
    "axes",
    [
        None,
        [Opaque("Axes")],
        [{"points": [[1, 2]]}],
        [{"points": [np.zeros(3)]}],
        [{"lines": [np.array([["a", "b"]])]}],
        [{"x": {"label": 3}}],
        [{"x": {"limits": [0, 10**400]}}],
        [{"contours": [{}]}],
        [{1: 2}],
        [{"lines": [np.zeros((1, 2))] * 30_000}],
    ],
)
def test_malformed_data_is_a_mismatch(axes):
    with pytest.raises(Mismatch):
        Plot(axes)


SHAPES = st.lists(arrays(float, st.tuples(st.integers(0, 12), st.just(2))), max_size=2)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=100, deadline=None)
@given(SHAPES, SHAPES, SHAPES, st.lists(st.tuples(st.floats(), st.text()), max_size=2))
def test_arbitrary_shapes_fail_with_nothing_but_a_mismatch(points, lines, curves, ticks):
    contours = [{"levels": np.zeros(1), "curves": curves, "filled": False, "extent": [0] * 4}]
    axes = {"points": points, "lines": lines, "patches": lines, "contours": contours}
    plot = Plot([axes | {"x": {"ticks": ticks}}])
    assert plot.same_as(plot)
    mistake(plot.has_points, X, Y)
    mistake(plot.has_curve, bell, over=(-2, 4))
    mistake(plot.has_contours, distance)


def test_lines_of_one_vertex_show_nothing():
    def lone(ax):
        return [ax.plot(x, y) for x, y in zip(X, Y, strict=True)]

    assert mistake(drawn(lone).has_points, X, Y, joined=True) == "lone_vertices"
    assert mistake(drawn(lambda ax: (lone(ax), ax.axhline(1))).has_points, X, Y, joined=True) == ""


def test_what_belongs_together_is_on_the_same_axes():
    figure = Figure()
    for ax, x, y in zip(figure.subplots(4), X, Y, strict=True):
        ax.scatter(x, y)
    assert mistake(Plot(read_figure(figure)).has_points, X, Y) == "one_point_each"
    figure = Figure()
    first, second = figure.subplots(2)
    first.scatter(X, Y)
    second.contour(*grid(density))
    second.set(xlabel="x", ylabel="y")
    points = Plot(read_figure(figure)).has_points(X, Y)
    assert mistake(points.has_labels) == "labels_elsewhere"
    assert mistake(points.has_contours, density) == "contours_elsewhere"


@pytest.mark.parametrize(
    ("x", "y", "slip"),
    [(X, np.sort(Y), "mispaired"), (X, 2 * Y, "wrong_heights"), (X + 1, Y, "wrong_places")],
)
def test_the_wrong_coordinate_is_named(x, y, slip):
    assert mistake(drawn(lambda ax: ax.scatter(x, y)).has_points, X, Y) == slip


def test_a_range_must_reach_the_input():
    curve = drawn(lambda ax: ax.plot(XS, bell(XS)))
    assert mistake(curve.reaches(1).reaches, 20) == "fixed_range"
    contours = drawn(lambda ax: ax.contour(*grid(density)))
    assert mistake(contours.reaches(1, -2).reaches, 1, 20) == "fixed_range"


def test_points_with_a_gap_are_left_out_and_misplaced_ones_are_not_counted():
    heights = np.array([3, np.nan, 1, 2])
    plot = drawn(lambda ax: ax.scatter(X, heights))
    plot.has_points(X, heights)
    with pytest.raises(Mismatch, match="right number of points, 3, but"):
        plot.has_points(X, heights + 5)


def test_a_few_points_are_enough_for_a_straight_line():
    plot = drawn(lambda ax: ax.plot(range(8), range(0, 16, 2)))
    assert plot.has_curve(lambda x: 2 * x, over=(0, 7)).panels


@pytest.mark.parametrize("kind", ["contour", "contourf"])
@pytest.mark.parametrize("reach", [6, 10, 14])
@pytest.mark.parametrize(("columns", "rows"), [(200, 12), (12, 200), (500, 15)])
def test_contours_on_a_grid_of_long_cells(kind, reach, columns, rows):
    x, y = np.meshgrid(np.linspace(-reach, reach, columns), np.linspace(-reach, reach, rows))

    def plot(surface):
        return drawn(lambda ax: getattr(ax, kind)(x, y, surface(x, y)))

    assert plot(density).has_contours(distance).panels
    for wrong in (lambda x, y: density(x - 1, y), lambda x, y: density(2 - x, y)):
        with pytest.raises(Mismatch):
            plot(wrong).has_contours(distance)


def test_lines_that_follow_no_contour_are_not_called_contours():
    with pytest.raises(Mismatch, match="Nothing in your plot follows"):
        drawn(lambda ax: ax.plot(XS, bell(XS))).has_contours(distance)


def test_other_points_can_be_bounded():
    plot = drawn(lambda ax: (ax.scatter([*X, 8, 9], [*Y, 0, 0]), ax.scatter(X[0], Y[0])))
    assert plot.has_points(X, Y) and plot.has_points(X, Y, others=2)
    assert mistake(plot.has_points, X, Y, others=1) == "further_points"


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax, x, y: ax.plot(x, y),
        lambda ax, x, y: ax.bar(x, y),
        lambda ax, x, y: ax.stem(x, y),
        lambda ax, x, y: pd.Series(y, x).plot.bar(ax=ax),
        lambda ax, x, y: (ax.scatter(x[:2], y[:2]), ax.figure.add_subplot().scatter(x[2:], y[2:])),
    ],
)
def test_the_bound_holds_however_the_points_are_drawn(draw):
    twice = np.tile(X, 2), np.tile(Y, 2)
    assert drawn(lambda ax: draw(ax, X, Y)).has_points(*twice, joined=True, others=0)
    whole = drawn(lambda ax: draw(ax, [*X, 9], [*Y, 5]))
    assert mistake(whole.has_points, *twice, joined=True, others=0) == "further_points"
    known = {"all_rows": ([*X, 9], [*Y, 5])}
    assert mistake(whole.has_points, X, Y, joined=True, others=0, mistakes=known) == "all_rows"
