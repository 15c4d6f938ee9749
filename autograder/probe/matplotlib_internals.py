"""Catches the figures that a function draws, without rendering or showing them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from matplotlib import pyplot
from matplotlib._pylab_helpers import Gcf
from matplotlib.figure import Figure

from autograder.probe.figures import read_figure


def figures_set_aside() -> AbstractContextManager[object]:
    """Inside, no figure is open. After, the same ones are open as before."""
    kept: AbstractContextManager[object] = patch.dict(Gcf.figs, clear=True)
    return kept


def record_drawing(draw: Callable[[], object]) -> list[dict[str, Any]]:
    figures: list[Figure] = []
    create = Figure.__init__

    def create_and_note(figure: Figure, *args: Any, **kwargs: Any) -> None:
        create(figure, *args, **kwargs)
        figures.append(figure)

    def show(*_args: object, **_kwargs: object) -> None:
        Gcf.figs.clear()  # as in a notebook, the next plot starts a new figure

    with (
        figures_set_aside(),
        patch.object(Figure, "__init__", create_and_note),
        patch.object(pyplot._get_backend_mod(), "show", show),
        pyplot.rc_context({"interactive": False}),
    ):
        draw()
    return [axes for figure in figures for axes in read_figure(figure)]
