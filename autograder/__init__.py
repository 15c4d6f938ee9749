"""Grades Jupyter notebooks with hidden pytest checks."""

# A handout may be opened with any Python, so this file keeps to what old ones understand.
import sys

__version__ = "0.1.0"

OLDEST_PYTHON = (3, 11)


class CannotStart(ImportError):
    """IPython shows this as its message, with no traceback."""

    def _render_traceback_(self) -> "list[str]":
        return [str(self)]


def __getattr__(name: str) -> object:
    """`Notebook` is imported on demand, as it brings pytest and matplotlib with it."""
    if name != "Notebook":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if sys.version_info < OLDEST_PYTHON:
        needed, have = (".".join(map(str, v[:2])) for v in (OLDEST_PYTHON, sys.version_info))
        raise CannotStart(
            f"The checks need Python {needed} or later, and this kernel is Python {have}. "
            "Install a newer Python, and follow the handout's README.md with it."
        )
    try:
        from autograder.selfcheck.notebook import Notebook
    except ImportError as error:
        raise CannotStart(
            f"The checks lack a library in this kernel ({error}). Run `%pip install -r "
            "requirements.txt` in a new cell, in the handout's folder, and restart the kernel."
        ) from error
    return Notebook
