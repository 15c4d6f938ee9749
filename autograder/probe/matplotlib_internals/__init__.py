"""Every use of matplotlib's private names. pyproject.toml bounds the version that has them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from matplotlib import pyplot
from matplotlib._pylab_helpers import Gcf
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axes._base import _AxesBase
from matplotlib.figure import Figure


@contextmanager
def figures_set_aside() -> Iterator[None]:
    """Inside, no figure is open. After, the same ones are open as before."""
    with patch.dict(Gcf.figs, clear=True):
        yield


@contextmanager
def drawing_unseen() -> Iterator[None]:
    """What is drawn inside is never shown, and leaves open figures and settings as they were."""

    def show(*_args: object, **_kwargs: object) -> None:
        Gcf.figs.clear()  # as in a notebook, the next plot starts a new figure

    with (
        figures_set_aside(),
        # Loading the backend changes the settings, so it comes before they are saved.
        patch.object(pyplot._get_backend_mod(), "show", show),
        pyplot.rc_context({"interactive": False}),
    ):
        yield


@contextmanager
def noting_figures() -> Iterator[dict[Figure, set[Artist]]]:
    """Gains each figure that is drawn on inside, whenever it was made, with what is added to it."""
    figures: dict[Figure, set[Artist]] = {}
    adopt = vars(_AxesBase)["_set_artist_props"]  # axes call it for all that is added to them

    def adopt_and_note(axes: Any, artist: Artist) -> None:
        adopt(axes, artist)
        figures.setdefault(axes.get_figure(root=True), set()).add(artist)

    with patch.object(_AxesBase, "_set_artist_props", adopt_and_note):
        yield figures


def is_colour_bar(axes: Axes) -> bool:
    return hasattr(axes, "_colorbar")
