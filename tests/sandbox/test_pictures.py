"""A picture has the pixels that the student saw in Jupyter."""

import io

import pytest
from IPython.core.pylabtools import print_figure
from matplotlib import font_manager, pyplot
from matplotlib.figure import Figure
from PIL import Image

from autograder.probe.matplotlib_internals import figures_set_aside, fonts, shortcuts
from autograder.sandbox.shell.figure_png import MAX_PIXELS_A_SIDE, learn_tick_labels, render
from tests.sandbox.plots import PRELUDE, VARIED


@pytest.fixture(scope="module", autouse=True)
def as_in_a_kernel():
    shortcuts.install()
    learn_tick_labels()


def drawn(cell, draw):
    with figures_set_aside(), pyplot.rc_context():
        exec(PRELUDE + cell, {})
        return seen(draw(pyplot.gcf()))


def seen(png):
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    return picture.size, hash(picture.tobytes())


@pytest.mark.parametrize("cell", VARIED.values(), ids=VARIED)
def test_shortcuts_change_no_pixel(cell, monkeypatch):
    ours = drawn(cell, render)
    monkeypatch.setattr(shortcuts, "_known", Forgetful())
    assert ours == drawn(cell, print_figure)


class Forgetful:
    """Turns the shortcuts off, in `tight_layout` too."""

    figure = property(lambda _: None, lambda *_: None)


def test_a_changed_figure_is_drawn_anew():
    figure = Figure()
    axes = figure.subplots()
    render(figure)
    axes.set_xticks([0, 1], ["a", "b"])
    assert seen(render(figure)) == seen(print_figure(figure))


def test_fonts_in_memory_draw_as_those_in_files(monkeypatch):
    figure = Figure()
    figure.subplots().text(0.1, 0.5, r"Zoë → $\sqrt{x_1}$", family=["DejaVu Serif", "DejaVu Sans"])
    ours = seen(print_figure(figure))
    assert font_manager.get_font(path := font_manager.findfont("serif")).fname == path
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"DejaVuSerif" in pdf.getvalue()
    monkeypatch.setattr(font_manager, "_get_font", fonts._open_font)
    assert ours == seen(print_figure(figure))


def test_a_warning_names_the_line_that_called_matplotlib():
    figure = Figure(figsize=(0.2, 0.2))
    figure.subplots()
    with pytest.warns(UserWarning, match="Tight layout not applied") as caught:
        figure.tight_layout()
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "label_at"), [({"dpi": 2000}, 1), ({"figsize": (90, 3)}, 1), ({}, 4), ({}, 100)]
)
def test_a_huge_picture_is_scaled_down(options, label_at):
    figure = Figure(**options)
    figure.subplots().text(label_at, 0.5, "label")
    picture = Image.open(io.BytesIO(render(figure)))
    assert MAX_PIXELS_A_SIDE / 2 < picture.width <= MAX_PIXELS_A_SIDE
    assert picture.convert("L").getextrema()[0] < 128


@pytest.mark.parametrize(
    "choice",
    [
        "%config InlineBackend.figure_format = 'svg'",
        "%config InlineBackend.figure_formats = ['retina']",
        "import matplotlib_inline.backend_inline as b\nb.set_matplotlib_formats('pdf')",
    ],
)
def test_the_format_of_the_students_screen_changes_nothing(grade, choice):
    plot = "import matplotlib.pyplot as plt\nplt.plot([1]);"
    before, chosen, after = grade(plot, choice, plot).cells
    assert chosen.error is None
    assert [output.kind for output in after.outputs] == ["png"]
    assert after.outputs == before.outputs


def test_a_figure_that_cannot_be_drawn_says_why(grade):
    (cell,) = grade("import matplotlib.pyplot as plt\nplt.title(r'$\\nosuch$');").cells
    assert "png" not in [output.kind for output in cell.outputs]
    (note,) = cell.notes
    assert note.startswith("A figure could not be drawn: ValueError") and "nosuch" in note
