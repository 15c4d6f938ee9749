"""Keeps the plot that a question's cells draw, as plain data under a name that checks read."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

# An assignment that never plots has no matplotlib loaded, so it is imported only where it is used.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = ("points", "lines", "bars", "patches", "contours", "images")


class CellPlots:
    """A question's plot is all that its last drawing cell drew. Its later cells may add labels."""

    def __init__(self) -> None:
        self._figures: dict[str, list[Figure]] = {}

    @contextmanager
    def recording(self, names: Sequence[str], namespace: dict[str, Any]) -> Iterator[None]:
        """Around one cell, which answers the questions whose plots have these names."""
        if not names:
            yield
            return
        from autograder.probe.matplotlib_internals import noting_figures

        with noting_figures() as figures:
            yield
        drew = is_drawn(drawn := read_figures(figures))
        for name in names:
            if drew or (figures and name not in self._figures):
                self._figures[name], namespace[name] = list(figures), drawn
            elif name in self._figures:
                namespace[name] = read_figures(self._figures[name])


def read_figures(figures: Iterable["Figure"]) -> list[dict[str, Any]] | None:
    """None if they cannot be read, which the check then says."""
    from autograder.probe.figures import read_figure

    try:
        return [axes for figure in figures for axes in read_figure(figure)]
    except Exception:  # the artists are the notebook's, and may hold anything
        return None


def is_drawn(axes: list[dict[str, Any]] | None) -> bool:
    return axes is None or any(
        not each.get("flat", True) or any(each[kind] for kind in SHOWN) for each in axes
    )
