import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from autograder.probe.figures import read_figure, record_drawing

GRID = np.linspace(-2, 2, 41)
BOWL = GRID[None, :] ** 2 + GRID[:, None] ** 2


@pytest.fixture
def ax():
    return Figure().add_subplot()


def read(ax):
    (axes,) = read_figure(ax.figure)
    return axes


def test_markers_are_points_and_strokes_are_lines(ax):
    ax.plot([1, 2], [3, 4], "o")
    ax.plot([5, 6], [7, 8])
    ax.scatter([9], [10])
    axes = read(ax)
    assert [p.tolist() for p in axes["points"]] == [[[1, 3], [2, 4]], [[9, 10]]]
    assert [line.tolist() for line in axes["lines"]] == [[[5, 7], [6, 8]]]


def test_log_axes_keep_data_coordinates(ax):
    ax.semilogy([1, 2], [100, 0], "o")
    ax.bar([3], [1e-13])
    axes = read(ax)
    assert axes["y"]["scale"] == "log"
    assert axes["points"][0].tolist() == [[1, 100], [2, 0]]
    assert axes["bars"][0].tolist() == [[3, 1e-13]]


@pytest.mark.parametrize("filled", [False, True])
def test_each_contour_curve_lies_on_one_level(ax, filled):
    (ax.contourf if filled else ax.contour)(GRID, GRID, BOWL, levels=[1, 3, 5])
    (contours,) = read(ax)["contours"]
    assert (contours["filled"], contours["levels"].tolist()) == (filled, [1, 3, 5])
    heights = [(curve**2).sum(axis=1) for curve in contours["curves"]]
    assert max(map(np.ptp, heights)) < 0.01
    assert {round(height[0]) for height in heights} == {1, 3, 5}


def test_an_ellipse_is_read_along_its_outline(ax):
    ax.add_patch(Ellipse((1, 2), 6, 2))
    x, y = read(ax)["patches"][0].T
    assert ((x - 1) / 3) ** 2 + (y - 2) ** 2 == pytest.approx(1, abs=1e-4)


def test_images_and_meshes_are_read_and_their_colour_bars_are_not(ax):
    ax.figure.colorbar(ax.imshow(np.ones((1000, 3)), extent=(0, 1, 2, 3)))
    ax.figure.colorbar(ax.pcolormesh([0, 1, 2], [5, 6], [[7, 8]]), cax=ax.inset_axes((1, 0, 1, 1)))
    mesh, image = read(ax)["images"]
    assert (mesh["values"].tolist(), mesh["extent"]) == ([[7, 8]], [0, 2, 5, 6])
    assert (image["values"].shape, image["extent"]) == ((200, 3), [0, 1, 3, 2])


def test_invisible_things_are_left_out(ax):
    ax.plot([1, 2], [1, 2], visible=False)
    ax.plot([1, 2], [1, 2], alpha=0)
    ax.plot([1, 2], [1, 2], linestyle="")
    ax.scatter([1], [1], s=0)
    ax.set_xlabel("x", visible=False)
    ax.figure.add_subplot(visible=False)
    axes = read(ax)
    assert (axes["points"], axes["lines"], axes["x"]["label"]) == ([], [], "")


def test_labels_come_from_shared_axes_and_from_the_figure():
    figure = Figure()
    figure.subplots(2, sharex=True)[1].set_xlabel("across")
    figure.supylabel("up")
    labels = [(axes["x"]["label"], axes["y"]["label"]) for axes in read_figure(figure)]
    assert labels == [("across", "up")] * 2


def test_other_kinds_of_plot_are_read_without_rendering(monkeypatch):
    figure = Figure()
    monkeypatch.setattr(Figure, "draw", None)
    figure.add_subplot(projection="3d").plot_surface(*np.meshgrid(GRID, GRID), BOWL)
    figure.add_subplot(projection="polar").plot(GRID, GRID)
    ax = figure.add_subplot()
    ax.hexbin(GRID, GRID, gridsize=3)
    ax.hist(GRID, histtype="step")
    ax.hist2d(GRID, GRID)
    ax.boxplot(GRID)
    ax.violinplot(GRID)
    ax.errorbar(GRID, GRID, 1)
    ax.quiver([0], [0], [1], [1])
    ax.axline((0, 0), slope=1)
    ax.axvspan(0, 1)
    ax.arrow(0, 0, 1, 1)
    ax.tricontourf(GRID, GRID**2, GRID)
    ax.scatter([], [])
    ax.plot([], [])
    ax.secondary_xaxis("top")
    solid, polar, busy = read_figure(figure)
    assert solid == {"flat": False}
    assert len(polar["lines"]) == len(busy["contours"]) == 1


def test_of_older_axes_only_what_the_call_adds_is_read(ax):
    ax.scatter([1], [2])
    ax.bar([1], [5])
    ax.set_xlabel("day")
    assert record_drawing(lambda: None) == []
    (axes,) = record_drawing(lambda: (ax.scatter([3], [4]), ax.bar([2], [6])))
    assert [each.tolist() for each in (*axes["points"], *axes["bars"])] == [[[3, 4]], [[2, 6]]]
    assert axes["x"]["label"] == "day"
