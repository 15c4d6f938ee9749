"""Draws once in a template whose given cells chose a style, so that its forks need not learn it."""

import logging
import os
import signal
import sys
import warnings
from typing import NoReturn
from unittest.mock import patch

import numpy as np
from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from autograder.probe.matplotlib_internals import ready_made
from autograder.sandbox.shell import figure_png

SECONDS_TO_TRY = 5


def present_style() -> str:
    return repr(dict.items(rcParams))


def learn_style() -> None:
    """Not if that prints anything, as of a missing font: a notebook's first plot has to say it."""
    if not rcParams["text.usetex"] and _is_silent():
        _draw()


@ready_made.eagerly()
def _draw() -> None:
    """Without pyplot, which would keep the figure and its number."""
    x = np.linspace(0, 1, 11)
    figure = Figure()
    FigureCanvasAgg(figure)
    axes = figure.subplots()
    if seaborn := sys.modules.get("seaborn"):
        seaborn.histplot(x, kde=True, ax=axes)
    axes.plot(x, 10 * x, label="a")
    axes.set(xlabel="x", ylabel="y", title="A title")
    axes.legend()
    figure.tight_layout()
    figure_png.render(figure)
    figure_png.learn_tick_labels()


def _is_silent() -> bool:
    ours, theirs = os.pipe()
    if not (trial := os.fork()):
        os.close(ours)
        _try(theirs)
    os.close(theirs)
    printed = os.read(ours, 1)
    os.close(ours)
    return os.waitpid(trial, 0)[1] == 0 and not printed


def _try(output: int) -> NoReturn:
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(SECONDS_TO_TRY)
        # What the given cells have silenced, a notebook may turn on again.
        warnings.simplefilter("error", UserWarning)
        with patch.object(logging.Logger, "warning") as logged:
            _draw()
        os._exit(logged.called)
    finally:
        os._exit(1)
