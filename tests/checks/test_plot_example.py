import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest

from autograder.checks.observed import Mismatch
from autograder.checks.plots import HINTS
from autograder.checks.sketch import sketch
from autograder.checks.wanted_plot import wanted_panels
from autograder.model.records import Cell
from autograder.reports import student_report
from autograder.reports.templating import render
from tests.checks.test_plots import JOINED, MARKERS, XS, X, Y, bell, density, distance, drawn, grid
from tests.tiny import grading, make_course, question

HIDDEN = '''
from autograder.checks import check

@check("dots", points=1)
def test_dots(nb, rng):
    """Marks the points"""
    x, y = rng.integers(1000, 9999, (2, 5))
    try:
        nb.dots.draw(x, y).has_points(x, y)
    except AssertionError as error:
        error.args = (f"drew {x[0]}",)
        raise
'''
DOTS = "import matplotlib.pyplot as plt\ndef dots(x, y):\n    plt.title(x[0]); plt.scatter(x, y)"


def failure_of(check, *args, **options):
    with pytest.raises(Mismatch) as failure:
        check(*args, **options)
    return failure.value


def test_the_pictures_come_from_the_shown_draw_and_reach_the_report(tmp_path):
    master = [Cell("markdown", "# Tiny"), *question("dots", 1, "dots", DOTS)]
    with grading(
        make_course(tmp_path, master, "", HIDDEN, "", cell_seconds=20, call_seconds=20)
    ) as grade:
        (result,) = grade(DOTS.replace("scatter(x, y)", "scatter(y, x)")).questions
    example = result.failure.example
    shown = re.search(r"x=np.array\(\[(\d+)", example.call)[1]
    scored = re.search(r"drew (\d+)", result.failure.staff)[1]
    assert f">{shown}<" in example.yours_svg and f">{scored}<" not in example.yours_svg
    assert example.yours_svg.count("<circle") == example.expected_svg.count("<circle") == 5
    page = render("checks.html", checks=student_report.checks(result, {}, True)).decode()
    pictures = [b64decode(each) for each in re.findall(r'svg\+xml;base64,(.*?)"', page)]
    assert [len(ElementTree.fromstring(p).findall(".//{*}circle")) for p in pictures] == [5, 5]


@pytest.mark.parametrize(
    "draw",
    [
        *MARKERS.values(),
        *JOINED.values(),
        lambda ax: ax.imshow(np.random.default_rng(0).random((300, 300, 3))),
        lambda ax: ax.contourf(*grid(density, n=300), levels=200),
        lambda ax: (ax.plot([0, np.nan, 1e300, 2], "o-"), ax.set_title("<script>\0&")),
        lambda ax: ax.scatter(*np.random.default_rng(0).random((2, 100_000))),
    ],
)
def test_any_plot_gives_a_small_and_sound_picture(draw):
    picture = sketch(drawn(draw).panels)
    assert len(picture) < 100_000 and not re.search("nan|inf|<script", picture)
    assert any(
        e.get("d") or e.get("r") for e in ElementTree.fromstring(picture).find(".//{*}svg").iter()
    )


def test_the_wanted_plot_passes_the_check_that_the_students_failed():
    plot = drawn(lambda ax: (ax.scatter(X, X), ax.contour(*grid(lambda x, y: density(y, x)))))
    for method, args, options in [
        ("has_points", (X, Y), {}),
        ("has_curve", (bell,), {"over": (-2, 4)}),
        ("has_contours", (distance,), {}),
        ("has_contours", (density,), {}),
        ("has_bars", ({"a": 1, "b": 3},), {}),
        ("has_histogram", (XS**2,), {}),
        ("matches", (drawn(JOINED["line"]),), {}),
    ]:
        aims = failure_of(getattr(plot, method), *args, **options).aims
        wanted = drawn(lambda ax: None)
        wanted.panels = tuple(wanted_panels(aims, plot.panels))
        assert getattr(wanted, method)(*args, **options) and sketch(wanted.panels)
    assert not failure_of(plot.has_labels).aims


def test_a_known_mistake_has_a_general_hint_for_the_handout():
    def centred(x, y):
        return distance(x + 1, y - 2)

    plot = drawn(lambda ax: ax.contour(*grid(lambda x, y: np.exp(-centred(x, y) / 2))))
    failure = failure_of(plot.has_contours, distance, mistakes={"mine": centred})
    assert (failure.hint, failure.general_hint()) == ("", HINTS["centred_on_origin"])
