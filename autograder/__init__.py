"""Grades Jupyter notebooks with hidden pytest checks."""

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """`Notebook` is imported on demand, as it brings pytest and matplotlib with it."""
    if name != "Notebook":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from autograder.student.notebook import Notebook

    return Notebook
